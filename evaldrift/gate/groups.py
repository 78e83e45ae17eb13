"""The mean score of a group of queries, and how surely it is past a limit."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class GroupScore:
    n: int
    scored: int
    mean: float | None = None
    worst: float | None = None  # the mean if every unscored query had failed outright
    chance: float = 1.0  # of so bad a mean, if the true one were at the limit


def measure_group(scores: np.ndarray, limit: float | None, sign: int, *, exact: bool) -> GroupScore:
    """NaN is unscored. `sign` is −1 where lower is better. `exact` is for true/false scores."""
    from scipy.special import bdtr, stdtr

    scored = np.sort(scores[~np.isnan(scores)])
    if not (n := len(scored)):
        return GroupScore(len(scores), 0)
    mean, chance = float(scored.mean()), 1.0
    failure = min(scored[0], 0.0) if sign > 0 else max(scored[-1], 1.0)
    if limit is not None and exact:
        good, rate = (scored.sum(), limit) if sign > 0 else (n - scored.sum(), 1 - limit)
        # The mid-p value: the plain one would excuse five failures out of five.
        tails = [bdtr(k, n, np.clip(rate, 0, 1)) if k >= 0 else 0 for k in (good - 1, good)]
        chance = float(np.mean(tails))
    elif limit is not None and n > 1:
        error = max(float(scored.std(ddof=1)) / math.sqrt(n), 1e-12)
        chance = float(stdtr(n - 1, sign * (mean - limit) / error))
    worst = float(scored.sum() + failure * (len(scores) - n)) / len(scores)
    return GroupScore(len(scores), n, mean, worst, chance)
