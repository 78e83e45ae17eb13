"""The encoder for a named model: ONNX Runtime for a default one, or else sentence-transformers."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from evaldrift.errors import InputError
from evaldrift.models.cache import DiskCache
from evaldrift.models.defaults import default_embedding
from evaldrift.models.hub import model_folder
from evaldrift.models.inference import Batch, CachedNetwork, Network
from evaldrift.records import Progress


class ModelEncoder:
    def __init__(
        self, name: str, cache: DiskCache | None = None, progress: Progress | None = None
    ) -> None:
        network: Network = default_embedding(name) or _SentenceTransformerNetwork(name)
        self._network = CachedNetwork(network, cache, progress)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        return self._network.outputs(texts)


class _SentenceTransformerNetwork:
    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def version(self) -> str:
        """Changes with the hub revision, which is in the path, and with any file of a folder."""
        files = [(path, path.stat()) for path in sorted(self._folder.resolve().rglob("*"))]
        stamps = [(str(path), stat.st_size, stat.st_mtime_ns) for path, stat in files]
        return hashlib.sha256(repr((self._name, stamps)).encode()).hexdigest()

    def tokenise(self, inputs: list[Any]) -> list[list[int]]:
        limit = self._model.max_seq_length
        return self._model.tokenizer(inputs, truncation=True, max_length=limit)["input_ids"]

    def run(self, batches: list[Batch]) -> Iterator[np.ndarray]:
        for texts, _ in batches:
            yield self._model.encode(
                texts, batch_size=len(texts), normalize_embeddings=True, show_progress_bar=False
            )

    @cached_property
    def _folder(self) -> Path:
        if not find_spec("sentence_transformers"):
            raise InputError(
                f"`{self._name}` needs torch, which the light image does not hold. In the step's "
                "`uses:` line, change `/evaldrift@` to `/evaldrift/full@`. Outside GitHub, add "
                "`/full` to the image's name."
            )
        return model_folder(self._name)

    @cached_property
    def _model(self) -> Any:
        try:
            return _load(self._folder, self.version)
        except (OSError, ValueError) as error:
            raise InputError(
                f"`{self._name}` did not load as a sentence-transformers model "
                f"({type(error).__name__}). Set `model` to a hub name or to a saved model's folder."
            ) from error


@lru_cache(maxsize=1)
def _load(folder: Path, version: str) -> Any:
    """Kept for the next call from a notebook or a test, until the version changes."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    showed_progress = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        return SentenceTransformer(str(folder), device="cpu", local_files_only=True)
    finally:
        if showed_progress:  # Leave the setting as the host had it.
            logging.enable_progress_bar()
