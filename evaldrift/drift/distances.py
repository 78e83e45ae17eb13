"""Compare the eval set with production as a whole: mean embedding, query length and intent mix.

Each distance comes with a permutation test. Lengths and intents are also tallied for the charts.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evaldrift.drift.sides import Side
from evaldrift.models.vectors import distinct, random_generator
from evaldrift.report import Bar

_PERMUTATIONS, _VECTOR_PERMUTATIONS = 1999, 399
_LENGTH_LIMITS = (3, 7, 15, 30, 100)
_LENGTH_LABELS = ("1–3", "4–7", "8–15", "16–30", "31–100", "over 100")
_MOST_INTENTS_CHARTED = 8


@dataclass(frozen=True)
class Distance:
    statistic: float
    pvalue: float  # the chance of so large a distance when both sides come from one source


def measure_distances(evals: Side, prod: Side, seed: int) -> dict[str, Distance]:
    """Return every distance that the two sides allow, by the name of its check."""
    measures: dict[str, tuple[Callable[..., Distance], Any, Any]] = {
        "centroid": (centroid_distance, evals.vectors, prod.vectors),
        "length": (length_distance, evals.lengths, prod.lengths),
        "intent": (mix_distance, evals.intents, prod.intents),
    }
    return {
        name: measure(of_evals, of_prod, random_generator(seed, name))
        for name, (measure, of_evals, of_prod) in measures.items()
        if of_evals is not None and of_prod is not None
    }


def centroid_distance(evals: np.ndarray, prod: np.ndarray, rng: np.random.Generator) -> Distance:
    """Return the cosine distance of the means. The mean of a few varied queries is mostly noise."""
    both = distinct(np.vstack([evals, prod]))
    rows = np.sort(both.inverse)  # so that row order changes no draw
    eval_sum = evals.sum(axis=0, dtype=np.float64)
    total = eval_sum + prod.sum(axis=0, dtype=np.float64)

    def distance_to_rest(part: np.ndarray) -> float:
        rest = total - part
        cosine = part @ rest / max(float(np.linalg.norm(part) * np.linalg.norm(rest)), 1e-12)
        return float(np.clip(1 - cosine, 0, 2))

    size = min(len(evals), len(prod))
    draws = (rng.choice(rows, size, replace=False) for _ in range(_VECTOR_PERMUTATIONS))
    by_chance = np.array([distance_to_rest(both.rows[draw].sum(axis=0)) for draw in draws])
    return _with_pvalue(distance_to_rest(eval_sum), by_chance)


def length_distance(
    evals: Sequence[int], prod: Sequence[int], rng: np.random.Generator
) -> Distance:
    """Return the Wasserstein-1 distance of the word counts: the area between their two CDFs."""
    lengths, counts = _count_values(evals, prod)
    gaps = np.diff(lengths.astype(float))
    return _permutation_test(counts, lambda excess: np.abs(excess.cumsum(-1)[..., :-1]) @ gaps, rng)


def mix_distance(evals: Sequence[str], prod: Sequence[str], rng: np.random.Generator) -> Distance:
    """Return the total variation distance of two mixes of labels."""
    _, counts = _count_values(evals, prod)
    return _permutation_test(counts, lambda excess: np.abs(excess).sum(-1) / 2, rng)


def length_bin(words: int) -> int:
    return bisect_left(_LENGTH_LIMITS, words)


def length_bars(evals: Sequence[int], prod: Sequence[int]) -> list[Bar]:
    eval_labels = [_LENGTH_LABELS[length_bin(words)] for words in evals]
    prod_labels = [_LENGTH_LABELS[length_bin(words)] for words in prod]
    return _bars(eval_labels, prod_labels, _LENGTH_LABELS)


def intent_bars(evals: Sequence[str], prod: Sequence[str], *, public: set[str]) -> list[Bar]:
    """Chart the intents that differ most. A label that only production has is not shown."""
    publishable = public | set(evals)
    prod = [label if label in publishable else "(not in the eval set)" for label in prod]
    every = _bars(evals, prod, sorted({*evals, *prod}))
    every.sort(key=lambda bar: -abs(bar.prod_share - bar.eval_share))
    shown, rest = [bar.label for bar in every[:_MOST_INTENTS_CHARTED]], "(the rest)"
    eval_labels = [label if label in shown else rest for label in evals]
    prod_labels = [label if label in shown else rest for label in prod]
    return _bars(eval_labels, prod_labels, [*shown, rest])


def _bars(evals: Sequence[str], prod: Sequence[str], order: Sequence[str]) -> list[Bar]:
    in_evals, in_prod = Counter(evals), Counter(prod)
    return [
        Bar(label, in_evals[label] / len(evals), in_prod[label] / len(prod))
        for label in order
        if in_evals[label] or in_prod[label]
    ]


def _count_values(evals: Sequence[object], prod: Sequence[object]) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct values, and a row of their counts for each side."""
    values, codes = np.unique(np.array([*evals, *prod], dtype=object), return_inverse=True)
    sides = np.split(codes, [len(evals)])
    return values, np.array([np.bincount(side, minlength=len(values)) for side in sides])


def _permutation_test(
    counts: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> Distance:
    """Deal out the counts instead of the rows, which ignores row order and is cheap on long logs.

    `statistic` takes each value's share of the eval set less its share of production.
    """
    pooled = counts.sum(axis=0)
    eval_n, prod_n = counts.sum(axis=1)

    def distance(eval_counts: np.ndarray) -> np.ndarray:
        return statistic(eval_counts / eval_n - (pooled - eval_counts) / prod_n)

    by_chance = distance(rng.multivariate_hypergeometric(pooled, eval_n, size=_PERMUTATIONS))
    return _with_pvalue(float(distance(counts[0])), by_chance)


def _with_pvalue(observed: float, by_chance: np.ndarray) -> Distance:
    as_large = int((by_chance >= observed - 1e-12).sum())
    return Distance(observed, (1 + as_large) / (len(by_chance) + 1))
