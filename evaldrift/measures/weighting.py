"""The score that production would see."""

from dataclasses import dataclass

import numpy as np

from evaldrift.measures.coverage import Coverage
from evaldrift.measures.vectors import centred, distinct, nearest, thin

_NEIGHBOURS = 3
_MAX_TRAFFIC = 5000


@dataclass(frozen=True)
class WeightedScore:
    mean: float
    low: float
    high: float
    unspoken_share: float  # of traffic: uncovered, or nearest to unscored eval queries


def weighted_score(
    evals: np.ndarray,
    scores: np.ndarray,
    prod: np.ndarray,
    coverage: Coverage,
    rng: np.random.Generator,
) -> WeightedScore | None:
    """Average `scores` (NaN where unscored), each weighted by the covered traffic near it."""
    ours, theirs = distinct(evals), distinct(prod)
    kept, traffic = thin(theirs.counts, _MAX_TRAFFIC, rng)
    covered = traffic / traffic.sum() * (1 - coverage.uncovered[theirs.first[kept]])
    known, asked = centred(ours.rows, theirs.rows[kept])
    near, _ = nearest(asked, known, _NEIGHBOURS)
    served = np.bincount(near.ravel(), np.repeat(covered, near.shape[1]), len(known))
    scored = ~np.isnan(scores)
    weights = (served / near.shape[1] / ours.counts)[ours.inverse][scored]
    if not weights.any():
        return None
    spoken, values = weights.sum(), scores[scored]
    mean = float(weights @ values / spoken)
    error = 1.96 * float(np.linalg.norm(weights / spoken * (values - mean)))
    return WeightedScore(mean, mean - error, mean + error, float(1 - spoken))
