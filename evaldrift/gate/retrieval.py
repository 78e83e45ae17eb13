"""Retrieval metrics under trec_eval's rules.

A grade of 1 or more is relevant. nDCG (Järvelin and Kekäläinen, 2002) takes the grade itself as
the gain. A document listed twice counts once, at its first rank.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

from evaldrift.metrics import Metric


def retrieval_score(metric: Metric, retrieved: Sequence[str], grades: Mapping[str, float]) -> float:
    kind, k = metric.kind, metric.cutoff
    gains = [max(grades.get(document, 0), 0) for document in dict.fromkeys(retrieved)][:k]
    if kind == "ndcg":
        ideal = _discounted(sorted((g for g in grades.values() if g > 0), reverse=True)[:k])
        return _discounted(gains) / ideal if ideal else 0.0

    ranks = [rank for rank, gain in enumerate(gains, 1) if gain >= 1]
    if not ranks:
        return 0.0
    relevant = sum(grade >= 1 for grade in grades.values())
    return {
        "recall": len(ranks) / relevant,
        "precision": len(ranks) / (k or len(gains)),
        "hit": 1.0,
        "mrr": 1 / ranks[0],
        "map": sum(found / rank for found, rank in enumerate(ranks, 1)) / relevant,
    }[kind]


def _discounted(gains: Iterable[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))
