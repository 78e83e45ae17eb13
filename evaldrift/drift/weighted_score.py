"""Weight each eval query's score by traffic, to give the score that users would see.

The weights make the eval set as like the traffic as they can, while staying close to equal. That is
kernel mean matching (Huang et al., 2007), with a ridge penalty in place of their bounds. An eval
set that differs from the traffic no more than a random sample would keeps equal weights. To give
each production query to its nearest eval queries would favour the typical ones, which are easy.

A production query that is itself in the eval set gives its traffic to that query alone.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evaldrift.drift.coverage import Coverage
from evaldrift.drift.fair_sample import MOST_LEFT_BY_CHANCE
from evaldrift.models.vectors import (
    centred,
    distinct,
    nearest,
    random_generator,
    sample_by_count,
    toward_topic,
)
from evaldrift.report import Weighted

_RIDGE = 0.3  # tuned: less follows the traffic more closely, and makes the score noisier
_APART_BY_CHANCE = 1.2  # times the usual distance between two samples
_MAX_TRAFFIC = 2000
_MOST_EVALS_AT_ONCE = 2000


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
        """Each eval query's share of the traffic in scope. They add up to the covered share."""
        rng = random_generator(self.seed, "weights")
        weights = np.zeros(max(self.total, len(self.evals)))
        rows = slice(None) if self.positions is None else list(self.positions)
        weights[rows] = _traffic_by_eval_row(self.evals, self.prod, self.coverage, rng)
        return weights

    def share_nearest(self, rows: Collection[int]) -> float:
        """Return the share of traffic that is covered, and nearest to one of these eval queries."""
        is_served = np.isin(self._nearest_eval_rows, list(rows)) & ~self.coverage.uncovered
        in_scope = self.coverage.in_scope
        return float((is_served & in_scope).sum() / max(in_scope.sum(), 1))

    @cached_property
    def _nearest_eval_rows(self) -> np.ndarray:
        found = nearest(self.prod, self.evals, 1)[0][:, 0]
        return found if self.positions is None else np.array(self.positions)[found]


def weighted_score(scores: np.ndarray, traffic: TrafficWeights) -> Weighted | None:
    """Average `scores` (NaN where unscored), each weighted by the covered traffic it stands for.

    None when the scored queries stand for none.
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
    standard_error = np.sqrt((weights**2 + weights / len(traffic.prod)) @ spread)
    error = 1.96 * float(standard_error)
    # The ridge penalty keeps the weights near equal, so the true mean may be twice as far from
    # the plain mean as the weighted one is.
    further = 2 * mean - float(values.mean())
    ends = [min(mean, further) - error, max(mean, further) + error]
    low, high = np.clip(ends, values.min(), values.max()).tolist()
    return Weighted(mean, min(low, mean), max(high, mean), max(1 - scored_share, 0.0))


def _traffic_by_eval_row(
    evals: np.ndarray, prod: np.ndarray, coverage: Coverage, rng: np.random.Generator
) -> np.ndarray:
    eval_queries, prod_queries = distinct(evals), distinct(prod)
    kept, traffic = sample_by_count(prod_queries.counts, _MAX_TRAFFIC, rng)
    rows, asked = prod_queries.first[kept], prod_queries.rows[kept]
    traffic = traffic * coverage.in_scope[rows]
    traffic = traffic / max(traffic.sum(), 1e-12)
    is_covered = ~coverage.uncovered[rows]

    same_query, likeness = nearest(asked, eval_queries.rows, 1)
    is_copy = likeness[:, 0] > 0.9999
    served = np.zeros(len(eval_queries.rows))
    np.add.at(served, same_query[is_copy, 0], (traffic * is_covered)[is_copy])
    others = ~is_copy & (traffic > 0)
    covered_share = float(traffic[others & is_covered].sum())
    # A fair sample seems to miss only the odd queries, and leaving those out would flatter it.
    if coverage.left_out.share > MOST_LEFT_BY_CHANCE:
        others &= is_covered
    if covered_share:
        order = rng.permutation(len(served))
        for part in np.array_split(order, math.ceil(len(order) / _MOST_EVALS_AT_ONCE)):
            weights = _matching_weights(eval_queries.rows[part], asked[others], traffic[others])
            served[part] += weights * covered_share * len(part) / len(order)
    return (served / eval_queries.counts)[eval_queries.inverse]


def _matching_weights(evals: np.ndarray, asked: np.ndarray, traffic: np.ndarray) -> np.ndarray:
    """Return a weight for each eval query. They add up to 1."""
    n = len(evals)
    both = toward_topic(toward_topic(np.vstack(centred(evals, asked))))
    kernel = np.maximum(both @ both.T, 0) ** 2
    gap = np.concatenate([np.full(n, -1 / n), traffic / traffic.sum()])
    shortfall = kernel @ gap
    # How far apart the two sides are, against how far two samples of one traffic would be.
    ratio = (gap @ shortfall) / max((gap @ gap) * (1 - kernel.mean()), 1e-12)
    believed = np.clip(ratio - _APART_BY_CHANCE, 0, 1)

    targets = np.column_stack([believed * shortfall[:n], np.ones(n)])
    change, balance = np.linalg.solve(kernel[:n, :n] + _RIDGE * np.eye(n), targets).T
    weights = np.maximum(1 / n + change - balance * change.sum() / balance.sum(), 0)
    return weights / weights.sum()
