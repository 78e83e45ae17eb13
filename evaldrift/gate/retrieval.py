"""Retrieval metrics under trec_eval's rules.

A grade of 1 or more is relevant. nDCG (Järvelin and Kekäläinen, 2002) takes the grade itself as
the gain. A document listed twice counts once, at its first rank.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from evaldrift.metrics import Metric, metric_named

Gains = tuple[tuple[int, float], ...]  # the rank and grade of each document that has one


def retrieval_scores(
    metrics: Iterable[Metric], retrieved: Sequence[str], grades: Mapping[str, float]
) -> Sequence[float]:
    ranking = dict.fromkeys(retrieved)
    found = [(rank, grades[d]) for rank, d in enumerate(ranking, 1) if grades.get(d, 0) > 0]
    ideal = enumerate(sorted([grade for grade in grades.values() if grade > 0], reverse=True), 1)
    return _scores(tuple([x.name for x in metrics]), tuple(found), tuple(ideal), len(ranking))


@lru_cache(maxsize=2**14)
def _scores(names: tuple[str, ...], found: Gains, ideal: Gains, listed: int) -> Sequence[float]:
    """Many queries find their documents at the same ranks, and so have the same scores."""
    return tuple(_score(metric_named(name), found, ideal, listed) for name in names)


def _score(metric: Metric, found: Gains, ideal: Gains, listed: int) -> float:
    cutoff = metric.cutoff
    if cutoff:
        found = tuple((rank, gain) for rank, gain in found if rank <= cutoff)
    if metric.kind == "ndcg":
        return _discounted(found) / _discounted(ideal[:cutoff]) if found else 0.0
    ranks = [rank for rank, gain in found if gain >= 1]
    if not ranks:
        return 0.0
    if metric.kind == "hit":
        return 1.0
    if metric.kind == "mrr":
        return 1 / ranks[0]
    if metric.kind == "precision":
        return len(ranks) / (cutoff or listed)
    relevant = len([gain for _, gain in ideal if gain >= 1])
    if metric.kind == "recall":
        return len(ranks) / relevant
    # What remains is average precision.
    return sum(count / rank for count, rank in enumerate(ranks, 1)) / relevant


def _discounted(gains: Gains) -> float:
    return sum([gain / math.log2(rank + 1) for rank, gain in gains])
