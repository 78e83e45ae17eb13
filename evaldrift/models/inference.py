"""Run a model on texts in batches, and cache its outputs so that no text is run twice."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from evaldrift.models.cache import DiskCache
from evaldrift.records import Progress

Input = str | tuple[str, str]

# Small batches stay in the processor's cache.
_BATCH_TOKENS = 320
# Tokens take far more memory than their text.
_TOKENISED_AT_ONCE = 10_000


class Batch(NamedTuple):
    inputs: list[Any]
    tokens: list[list[int]]  # equally long, so no padding is needed


class Network(Protocol):
    @property
    def version(self) -> str:
        """Changes whenever the outputs may. It is known without loading the weights."""

    def tokenise(self, inputs: list[Any]) -> list[list[int]]: ...

    def run(self, batches: list[Batch]) -> Iterator[np.ndarray]:
        """For each batch in turn, a row per input."""


class CachedNetwork:
    """The network loads only if an input is in neither memory nor the cache."""

    def __init__(
        self, network: Network, cache: DiskCache | None = None, progress: Progress | None = None
    ) -> None:
        self._network = network
        self._cache = cache
        self._progress = progress
        self._known: dict[Input, np.ndarray] = {}

    def outputs(self, inputs: Sequence[Input]) -> np.ndarray:
        new = sorted(set(inputs) - self._known.keys())
        if new and self._cache:
            keys = {self._key(item): item for item in new}
            for key, stored in self._cache.get(keys).items():
                self._known[keys[key]] = np.frombuffer(stored, dtype=np.float32)
            new = [item for item in new if item not in self._known]
        if new:
            self._compute(new)
            if self._cache:
                self._cache.put({self._key(item): self._known[item].tobytes() for item in new})
        return np.array([self._known[item] for item in inputs], dtype=np.float32)

    def _compute(self, inputs: list[Input]) -> None:
        done = 0
        for start in range(0, len(inputs), _TOKENISED_AT_ONCE):
            chunk = inputs[start : start + _TOKENISED_AT_ONCE]
            batches = list(_batches(chunk, self._network.tokenise(chunk)))
            for batch, rows in zip(batches, self._network.run(batches), strict=True):
                self._known.update(zip(batch.inputs, rows.astype(np.float32), strict=True))
                done += len(rows)
                if self._progress:
                    self._progress(done, len(inputs))

    def _key(self, item: Input) -> str:
        return hashlib.sha256(ascii((self._network.version, item)).encode()).hexdigest()[:32]


def _batches(inputs: list[Input], tokens: list[list[int]]) -> Iterator[Batch]:
    """The longest come first, so that the cores finish together."""
    by_length = defaultdict(list)
    for row, ids in enumerate(tokens):
        by_length[len(ids)].append(row)
    for length, rows in sorted(by_length.items(), reverse=True):
        size = max(_BATCH_TOKENS // max(length, 1), 1)
        for start in range(0, len(rows), size):
            chosen = rows[start : start + size]
            yield Batch([inputs[row] for row in chosen], [tokens[row] for row in chosen])
