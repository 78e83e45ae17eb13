"""Arithmetic on query vectors: duplicates, sampling and nearest neighbours.

The order of the rows changes none of the results.
"""

import zlib
from dataclasses import dataclass

import numpy as np

# Batching moves a text's embedding by about 1e-7, so equal texts need not have equal bytes.
_SAME_ROW = 1e-5
_SIMILARITIES_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Distinct:
    """Distinct rows, in an order that depends on their values alone."""

    rows: np.ndarray
    counts: np.ndarray
    first: np.ndarray  # for each distinct row, where the input first has it
    inverse: np.ndarray  # for each input row, which distinct row it is


def random_generator(seed: int, purpose: str) -> np.random.Generator:
    """Return a generator for one purpose, so that drawing from it changes no other figure."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def distinct(rows: np.ndarray) -> Distinct:
    # Sorting along one fixed direction puts equal rows next to each other.
    direction = np.random.default_rng(0).normal(size=rows.shape[1])
    order = np.argsort(np.einsum("ij,j->i", rows, direction), kind="stable")
    steps = np.abs(np.diff(rows[order], axis=0)).max(axis=1)
    starts = np.concatenate([[True], steps > _SAME_ROW])
    inverse = np.empty(len(rows), dtype=np.intp)
    inverse[order] = np.cumsum(starts) - 1
    first = np.minimum.reduceat(order, np.flatnonzero(starts))
    return Distinct(rows[first], np.bincount(inverse), first, inverse)


def sample_by_count(
    counts: np.ndarray, limit: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Sample at most `limit` distinct rows, given how often each occurs.

    Return their row numbers, and how many input rows each then stands for. This is systematic
    sampling in proportion to the counts, so a frequent query is never left out.
    """
    if len(counts) <= limit:
        return np.arange(len(counts)), counts.astype(float)
    step = counts.sum() / limit
    marks = (np.arange(limit) + rng.random()) * step
    kept, hits = np.unique(np.searchsorted(np.cumsum(counts), marks), return_counts=True)
    return kept, hits * step


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def centred(*sides: np.ndarray) -> list[np.ndarray]:
    """Subtract the mean of all sides, which differs by model and domain and hides the topics."""
    mean = np.vstack(sides).mean(axis=0)
    return [unit(side - mean) for side in sides]


def nearest(queries: np.ndarray, targets: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers and similarities of each query's `k` nearest targets, nearest first."""
    step = max(1, _SIMILARITIES_AT_ONCE // len(targets))
    starts = range(0, max(len(queries), 1), step)
    blocks = [largest(queries[i : i + step] @ targets.T, k) for i in starts]
    return np.vstack([rows for rows, _ in blocks]), np.vstack([values for _, values in blocks])


def largest(table: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns and values of each row's `k` largest entries, largest first.

    For a small `k`, repeated passes are several times faster than a partition.
    """
    table = table.copy()
    rows = np.arange(len(table))
    columns, values = [], []
    for _ in range(min(k, table.shape[1])):
        columns.append(table.argmax(axis=1))
        values.append(table[rows, columns[-1]])
        table[rows, columns[-1]] = -np.inf
    return np.stack(columns, axis=1), np.stack(values, axis=1)


def sum_of(rows: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """`rows[neighbours].sum(axis=1)` without the large array in between."""
    total = np.zeros((len(neighbours), rows.shape[1]), dtype=rows.dtype)
    for column in neighbours.T:
        total += rows[column]
    return total


def toward_topic(rows: np.ndarray, k: int = 5) -> np.ndarray:
    """Move each row toward its neighbours, which keeps its topic and averages out its wording.

    A small set gets fewer neighbours, as it has fewer of the same topic.
    """
    near, _ = nearest(rows, rows, 1 + min(k, len(rows) // 50))
    return unit(rows + sum_of(rows, near[:, 1:]) / 3)
