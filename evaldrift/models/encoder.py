"""The sentence-transformers encoder. It embeds no text twice, and loads only if it must."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from evaldrift.errors import InputError
from evaldrift.models.cache import DiskCache
from evaldrift.models.hub import model_folder, quietly
from evaldrift.records import Progress

# Small batches of equally long texts waste no padding and stay in the processor's cache.
_BATCH_TOKENS = 1024


class ModelEncoder:
    def __init__(
        self, name: str, cache: DiskCache | None = None, progress: Progress | None = None
    ) -> None:
        self._name, self._cache, self._progress = name, cache, progress
        self._known: dict[str, np.ndarray] = {}

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        new = sorted(set(texts) - self._known.keys())
        if new and self._cache:
            keys = {self._key(text): text for text in new}
            for key, stored in self._cache.get(keys).items():
                self._known[keys[key]] = np.frombuffer(stored, dtype=np.float32)
            new = [text for text in new if text not in self._known]
        if new:
            self._embed(new)
            if self._cache:
                self._cache.put({self._key(text): self._known[text].tobytes() for text in new})
        return np.array([self._known[text] for text in texts], dtype=np.float32)

    def _embed(self, texts: list[str]) -> None:
        done = 0
        for batch in self._batches(texts):
            vectors = self._model.encode(
                batch, batch_size=len(batch), normalize_embeddings=True, show_progress_bar=False
            )
            self._known.update(zip(batch, vectors.astype(np.float32), strict=True))
            done += len(batch)
            if self._progress:
                self._progress(done, len(texts))

    def _batches(self, texts: list[str]) -> Iterator[list[str]]:
        limit = self._model.max_seq_length
        tokens = self._model.tokenizer(texts, truncation=True, max_length=limit)["input_ids"]
        batch: list[str] = []
        for length, text in sorted(zip(map(len, tokens), texts, strict=True)):
            if batch and (len(batch) + 1) * length > _BATCH_TOKENS:
                yield batch
                batch = []
            batch.append(text)
        yield batch

    def _key(self, text: str) -> str:
        return hashlib.sha256(f"{self._revision}\0{text}".encode()).hexdigest()[:32]

    @cached_property
    def _folder(self) -> Path:
        return model_folder(self._name)

    @cached_property
    def _revision(self) -> str:
        """Changes with the hub revision, which is in the path, and with any file of a folder."""
        files = [(path, path.stat()) for path in sorted(self._folder.resolve().rglob("*"))]
        stamps = [(str(path), stat.st_size, stat.st_mtime_ns) for path, stat in files]
        return hashlib.sha256(repr((self._name, stamps)).encode()).hexdigest()

    @cached_property
    def _model(self) -> Any:
        try:
            return _load(self._folder, self._revision)
        except (OSError, ValueError) as error:
            raise InputError(
                f"`{self._name}` did not load as a sentence-transformers model "
                f"({type(error).__name__}). Set `model` to a hub name or to a saved model's folder."
            ) from error


@lru_cache(maxsize=1)
def _load(folder: Path, revision: str) -> Any:
    """Kept for the next call from a notebook or a test, until the revision changes."""
    from sentence_transformers import SentenceTransformer

    with quietly():
        return SentenceTransformer(str(folder), device="cpu", local_files_only=True)
