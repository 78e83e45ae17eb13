"""Weight each eval query's score by the traffic near it, to give the score that users would see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evaldrift.drift.coverage import Coverage
from evaldrift.models.vectors import (
    centred,
    distinct,
    nearest,
    random_generator,
    sample_by_count,
    toward_topic,
)
from evaldrift.report import Weighted

_NEIGHBOURS = 3
_SOFTNESS = 0.05  # an eval query this much less similar than the nearest counts a third as much
_MAX_TRAFFIC = 4000


@dataclass(frozen=True)
class TrafficWeights:
    """What it takes to weight a score by traffic."""

    evals: np.ndarray
    prod: np.ndarray
    coverage: Coverage
    seed: int = 0
    positions: Sequence[int] | None = None  # of `evals`, if the eval set has `total` rows in all
    total: int = 0

    @cached_property
    def weights(self) -> np.ndarray:
        """Each eval query's share of the traffic in scope."""
        rng = random_generator(self.seed, "weights")
        weights = np.zeros(max(self.total, len(self.evals)))
        rows = slice(None) if self.positions is None else list(self.positions)
        weights[rows] = _traffic_by_eval_row(self.evals, self.prod, self.coverage, rng)
        return weights


def weighted_score(scores: np.ndarray, traffic: TrafficWeights) -> Weighted | None:
    """Average `scores` (NaN where unscored), each weighted by the covered traffic near it.

    None when no covered traffic is near a scored query.
    """
    scored = ~np.isnan(scores)
    weights = traffic.weights[scored]
    scored_share, values = float(weights.sum()), scores[scored]
    if scored_share < 1e-6:
        return None
    weights /= scored_share
    mean = float(weights @ values)
    # Each score's error is its distance from the mean, but no less than the usual one: the
    # mean sits close to a score that carries much of the traffic.
    spread = np.maximum((values - mean) ** 2, values.var())
    error = 1.96 * float(np.sqrt((weights**2 + weights / len(traffic.prod)) @ spread))
    low, high = np.clip([mean - error, mean + error], values.min(), values.max()).tolist()
    return Weighted(mean, min(low, mean), max(high, mean), max(1 - scored_share, 0.0))


def _traffic_by_eval_row(
    evals: np.ndarray, prod: np.ndarray, coverage: Coverage, rng: np.random.Generator
) -> np.ndarray:
    """Deal each covered production query's share of traffic to its nearest eval queries."""
    eval_queries, prod_queries = distinct(evals), distinct(prod)
    kept, traffic = sample_by_count(prod_queries.counts, _MAX_TRAFFIC, rng)
    rows = prod_queries.first[kept]
    traffic = traffic * coverage.in_scope[rows]
    covered = traffic / max(traffic.sum(), 1e-12) * ~coverage.uncovered[rows]
    known, asked = centred(eval_queries.rows, prod_queries.rows[kept])
    near, similarities = nearest(toward_topic(asked), known, _NEIGHBOURS)
    parts = np.exp((similarities - similarities[:, :1]) / _SOFTNESS)

    # A query that is in the eval set needs no stand-in.
    same_query, likeness = nearest(prod_queries.rows[kept], eval_queries.rows, 1)
    same = likeness[:, 0] > 0.9999
    near[same] = same_query[same]

    parts = covered[:, None] * parts / parts.sum(axis=1, keepdims=True)
    served = np.bincount(near.ravel(), parts.ravel(), len(known))
    return (served / eval_queries.counts)[eval_queries.inverse]
