"""Tell whether an eval set leaves out more traffic than a random sample of its size would.

Each of n eval queries is allowed to speak for the 2/n of traffic that is nearest to it. A random
sample of the traffic then leaves about e^-2 of it, or 14%, whatever the domain, the model or n.
This needs no notion of a topic. An eval set that leaves clearly more has a gap that a fresh sample
would not have, so rebuilding it is good advice.
"""

import math
from dataclasses import dataclass

import numpy as np

from evaldrift.drift.topics import MAX_CLUSTERED
from evaldrift.models.vectors import nearest, sum_of, unit

MOST_LEFT_BY_CHANCE = 0.18  # tuned: about 98 in 100 random samples leave less

_NEARBY_EVAL_QUERIES = 10  # enough to tell how thinly the eval set covers a region


@dataclass(frozen=True)
class LeftOut:
    """Shares of traffic that no eval query speaks for."""

    # Where eval queries are few for the traffic around them, each may speak for more of it. So this
    # counts subjects that the eval set lacks, and not those that it tests too little.
    share: float
    share_if_even: float  # with no such allowance


def left_out(evals: np.ndarray, prod: np.ndarray) -> LeftOut:
    """Rows are unit vectors, and a repeated query has a row for each time."""
    evals, prod = _evenly_spaced(evals), _evenly_spaced(prod)
    origin = prod.mean(axis=0)
    similarities = unit(evals - origin) @ _smoothed(unit(prod - origin)).T
    nearest_first = -np.sort(-similarities, axis=1)

    def share_left(rows_spoken_for: np.ndarray) -> float:
        last = np.minimum(rows_spoken_for.astype(int), len(prod) - 1)
        least_similarity = nearest_first[np.arange(len(evals)), last]
        # Repeats of one query differ by rounding, and must be spoken for together.
        is_spoken_for = (similarities >= least_similarity[:, None] - 1e-5).any(axis=0)
        return 1 - float(is_spoken_for.mean())

    even = np.full(len(evals), 2 * len(prod) / len(evals))
    local = 2 * _rows_per_eval_query_nearby(evals, prod)
    return LeftOut(share_left(np.maximum(even, local)), share_left(even))


def _evenly_spaced(rows: np.ndarray) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), MAX_CLUSTERED), dtype=int)]


def _smoothed(rows: np.ndarray) -> np.ndarray:
    """Average each row with its neighbours, so that a whole subject is near or far together."""
    count = 1 + max(3, round(math.sqrt(len(rows) / 20)))
    for _ in range(2):
        rows = unit(sum_of(rows, nearest(rows, rows, count)[0]))
    return rows


def _rows_per_eval_query_nearby(evals: np.ndarray, prod: np.ndarray) -> np.ndarray:
    radius = nearest(evals, evals, 1 + _NEARBY_EVAL_QUERIES)[1][:, -1]
    return (evals @ prod.T >= radius[:, None] - 1e-5).sum(axis=1) / _NEARBY_EVAL_QUERIES
