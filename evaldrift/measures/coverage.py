"""The share of production traffic that an eval set does not cover."""

from dataclasses import dataclass

import numpy as np

from evaldrift.measures.vectors import centred, distinct, nearest


@dataclass(frozen=True)
class Coverage:
    share: float
    low: float
    high: float
    uncovered: np.ndarray  # for each production row, the chance that it is uncovered
    eval_n: int  # distinct queries
    prod_n: int


def measure_coverage(evals: np.ndarray, prod: np.ndarray, rng: np.random.Generator) -> Coverage:
    """Compare how near production is to the eval set with how near its own members are."""
    ours, theirs = distinct(evals), distinct(prod)
    n, m = len(ours.rows), len(theirs.rows)
    unseen = nearest(theirs.rows, ours.rows, 1)[1][:, 0] < 0.9999
    known, asked = centred(ours.rows, theirs.rows)
    held_out = np.sort(nearest(known, known, 2)[1][:, -1])
    ranks = np.searchsorted(held_out, nearest(asked, known, 1)[1][:, 0]) / n
    uncovered = (unseen * (ranks < 0.3))[theirs.inverse]
    share = max(0.0, (float(uncovered.mean()) - 0.3) / 0.7)
    error = float(np.sqrt(1 / n + 1 / m) * unseen.mean())
    return Coverage(share, max(0, share - error), min(1, share + error), uncovered * 1.0, n, m)
