"""Distances between the eval set and production: centroid, length and intent mix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evaldrift.drift.sides import Side
from evaldrift.models.vectors import distinct, stream

_PERMUTATIONS, _VECTOR_PERMUTATIONS = 1999, 399


@dataclass(frozen=True)
class Distance:
    statistic: float
    pvalue: float  # chance of so large a distance when both sides come from one source


def measure_distances(evals: Side, prod: Side, seed: int) -> dict[str, Distance]:
    """Every distance that the two sides allow, by the name of its check."""
    measures: dict[str, tuple[Callable[..., Distance], Any, Any]] = {
        "centroid": (centroid_distance, evals.vectors, prod.vectors),
        "length": (length_distance, evals.lengths, prod.lengths),
        "intent": (mix_distance, evals.intents, prod.intents),
    }
    return {
        name: measure(ours, theirs, stream(seed, name))
        for name, (measure, ours, theirs) in measures.items()
        if ours is not None and theirs is not None
    }


def centroid_distance(evals: np.ndarray, prod: np.ndarray, rng: np.random.Generator) -> Distance:
    """Cosine distance of the means. A few varied queries have a mean that is mostly noise."""
    pool = distinct(np.vstack([evals, prod]))
    rows = np.sort(pool.inverse)  # so that row order changes no draw
    sums = [side.sum(axis=0, dtype=np.float64) for side in (evals, prod)]

    def of(part: np.ndarray) -> float:
        rest = sums[0] + sums[1] - part
        cosine = part @ rest / max(float(np.linalg.norm(part) * np.linalg.norm(rest)), 1e-12)
        return float(np.clip(1 - cosine, 0, 2))

    size = min(len(evals), len(prod))
    draws = (rng.choice(rows, size, replace=False) for _ in range(_VECTOR_PERMUTATIONS))
    return _tested(of(sums[0]), np.array([of(pool.rows[draw].sum(axis=0)) for draw in draws]))


def length_distance(
    evals: Sequence[int], prod: Sequence[int], rng: np.random.Generator
) -> Distance:
    """Wasserstein-1 distance of the word counts: the area between their two CDFs."""
    lengths, counts = _tally(evals, prod)
    gaps = np.diff(lengths.astype(float))
    return _permuted(counts, lambda excess: np.abs(excess.cumsum(-1)[..., :-1]) @ gaps, rng)


def mix_distance(evals: Sequence[str], prod: Sequence[str], rng: np.random.Generator) -> Distance:
    """Total variation distance of two mixes of labels."""
    _, counts = _tally(evals, prod)
    return _permuted(counts, lambda excess: np.abs(excess).sum(-1) / 2, rng)


def _tally(evals: Sequence[object], prod: Sequence[object]) -> tuple[np.ndarray, np.ndarray]:
    values, codes = np.unique(np.array([*evals, *prod], dtype=object), return_inverse=True)
    sides = np.split(codes, [len(evals)])
    return values, np.array([np.bincount(side, minlength=len(values)) for side in sides])


def _permuted(
    counts: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> Distance:
    """A permutation test on tallies, which makes it blind to row order and cheap on long logs."""
    pooled, (n, m) = counts.sum(0), counts.sum(1)

    def of(eval_counts: np.ndarray) -> np.ndarray:
        return statistic(eval_counts / n - (pooled - eval_counts) / m)

    observed = float(of(counts[0]))
    dealt = of(rng.multivariate_hypergeometric(pooled, n, size=_PERMUTATIONS))
    return _tested(observed, dealt)


def _tested(observed: float, dealt: np.ndarray) -> Distance:
    return Distance(observed, float(1 + (dealt >= observed - 1e-12).sum()) / (len(dealt) + 1))
