"""The public query sets, and their embeddings, kept on disk between benchmark runs."""

import hashlib
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evaldrift.models import DEFAULT_MODEL
from evaldrift.models.encoder import ModelEncoder

CACHE = Path(tempfile.gettempdir(), "evaldrift-benchmark-vectors")


def read(path: Path, field: str = "text") -> np.ndarray:
    """One field of every row of a JSONL file."""
    with path.open(encoding="utf-8") as lines:
        return np.array([json.loads(line)[field] for line in lines], dtype=object)


class CachedEncoder:
    """Loads the model only when a text has not been embedded before."""

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        self._name = model
        self._model: ModelEncoder | None = None
        self._folder = CACHE / model.replace("/", "--")
        self._vectors: dict[str, np.ndarray] = {}
        for path in sorted(self._folder.glob("*.npz")):
            with np.load(path) as saved:
                self._vectors.update(zip(saved["keys"].tolist(), saved["vectors"], strict=True))

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        keys = [hashlib.sha256(text.encode()).hexdigest()[:20] for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._vectors}
        if new:
            self._model = self._model or ModelEncoder(self._name)
            vectors = self._model.encode(list(new.values()))
            self._vectors.update(zip(new, vectors, strict=True))
            self._folder.mkdir(parents=True, exist_ok=True)
            np.savez(self._folder / f"{min(new)}.npz", keys=list(new), vectors=vectors)
        return np.array([self._vectors[key] for key in keys])
