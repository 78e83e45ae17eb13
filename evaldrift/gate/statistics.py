"""Means, changes between two runs, and the chance that noise explains them.

This is only arithmetic: `noise.py` says which test is used where, and at what level. In every
array, NaN marks a query without a score. Values are sorted before they are summed, so that the
order of rows cannot change a figure.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

# Means of floats miss an exact limit by a rounding error.
TOLERANCE = 1e-9

_POWER = 0.9
_MOST_POOLED_DEGREES = 8
_SIGN_TEST_SHARE = 0.1  # of the level; it comes on top of the t test's
_LEAST_ERROR = 1e-12  # keeps identical scores from dividing by zero


@dataclass(frozen=True)
class MeanScore:
    n: int
    scored: int
    mean: float | None = None
    worst_case: float | None = None  # the mean if every unscored query had failed outright
    p_value: float = 1.0  # the chance of so bad a mean, if the true one were at the limit


@dataclass(frozen=True)
class Change:
    """The later scores minus the earlier ones, on the queries that both runs scored."""

    n: int
    before: float  # the earlier mean
    mean: float
    low: float | None = None  # the paired t interval at the test's level
    high: float | None = None
    detectable: float | None = None  # the smallest change that is caught nine times in ten
    # The chance of so large a fall, and of so large a rise, if nothing has changed.
    p_fall: float = 1.0
    p_rise: float = 1.0

    def p_value(self, direction: int) -> float:
        return self.p_rise if direction > 0 else self.p_fall

    @property
    def queries_needed(self) -> int | None:
        """About how many paired queries would show a change of this size."""
        if not self.detectable or abs(self.mean) < TOLERANCE:
            return None
        needed = max(self.n * (self.detectable / self.mean) ** 2, 1.5 * self.n)
        # Round up to two significant digits, and at least to tens.
        step = 10 ** max(int(math.log10(needed)) - 1, 1)
        return math.ceil(needed / step) * step


@dataclass(frozen=True)
class PooledVariance:
    """The variance of the changes within clusters, taken over all of them."""

    variance: float
    degrees: int


def measure_mean(scores: np.ndarray, limit: float | None, sign: int, *, exact: bool) -> MeanScore:
    """`sign` is −1 where lower is better. `exact` is for true/false scores."""
    from scipy.special import stdtr

    scored = np.sort(scores[~np.isnan(scores)])
    n = len(scored)
    if not n:
        return MeanScore(len(scores), 0)
    mean = float(scored.mean())
    p_value = 1.0
    if limit is not None and exact:
        p_value = _binomial_mid_p(scored, limit, sign)
    elif limit is not None and n > 1:
        error = max(float(scored.std(ddof=1)) / math.sqrt(n), _LEAST_ERROR)
        p_value = float(stdtr(n - 1, sign * (mean - limit) / error))
    worst_score = min(scored[0], 0.0) if sign > 0 else max(scored[-1], 1.0)
    worst_case = float(scored.sum() + worst_score * (len(scores) - n)) / len(scores)
    return MeanScore(len(scores), n, mean, worst_case, p_value)


def _binomial_mid_p(scored: np.ndarray, limit: float, sign: int) -> float:
    """The plain binomial p-value would excuse five failures out of five."""
    from scipy.special import bdtr

    n = len(scored)
    if sign > 0:
        good, rate = scored.sum(), limit
    else:
        good, rate = n - scored.sum(), 1 - limit
    tails = [bdtr(k, n, np.clip(rate, 0, 1)) if k >= 0 else 0 for k in (good - 1, good)]
    return float(np.mean(tails))


def differences(after: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Return the change of each query that both runs scored, sorted."""
    changes = after - before
    return np.sort(changes[~np.isnan(changes)])


def are_true_or_false(*runs: np.ndarray) -> bool:
    return all(np.isin(scores[~np.isnan(scores)], (0, 1)).all() for scores in runs)


def pooled_variance(changes_by_cluster: Sequence[np.ndarray]) -> PooledVariance:
    clusters = [changes for changes in changes_by_cluster if len(changes)]
    degrees = sum(len(changes) - 1 for changes in clusters)
    return PooledVariance(sum(map(_sum_of_squares, clusters)) / max(degrees, 1), degrees)


def measure_change(
    after: np.ndarray,
    before: np.ndarray,
    level: float,
    *,
    pooled: PooledVariance | None = None,
    exact: bool = False,
    signs_count: bool = False,
) -> Change | None:
    """Run a paired t test or, given `pooled`, a moderated one (Smyth, 2004).

    With `exact`, for true/false scores, the p-values are the sign test's on the pairs that differ.
    Given `pooled` too, they may instead come from how few scores flip at all. With `signs_count`,
    a clear sign test serves for other scores too, since one large fall can blunt a t test.
    """
    changes = differences(after, before)
    n = len(changes)
    if not n:
        return None
    squares, degrees, extra_degrees = _sum_of_squares(changes), n - 1, 0
    if pooled:
        extra_degrees = int(np.clip(pooled.degrees - degrees, 0, _MOST_POOLED_DEGREES))
        squares += extra_degrees * pooled.variance
        degrees += extra_degrees
    error = math.sqrt(squares / max(degrees, 1) / n)
    earlier_mean = float(np.sort(before[~np.isnan(after - before)]).mean())
    change = _t_test(n, earlier_mean, float(changes.mean()), error, degrees, level)
    rises, falls = int((changes > TOLERANCE).sum()), int((changes < -TOLERANCE).sum())
    by_signs = _sign_test(falls, rises), _sign_test(rises, falls)
    p_fall, p_rise = change.p_fall, change.p_rise
    if exact:
        p_fall, p_rise = by_signs
    elif signs_count:
        p_fall = min(p_fall, by_signs[0] / _SIGN_TEST_SHARE)
        p_rise = min(p_rise, by_signs[1] / _SIGN_TEST_SHARE)
    if exact and pooled:
        flip_rate = (rises + falls + extra_degrees * pooled.variance) / (n + extra_degrees)
        p_fall = min(p_fall, _chance_of_net_flips(falls - rises, n, flip_rate))
        p_rise = min(p_rise, _chance_of_net_flips(rises - falls, n, flip_rate))
    return replace(change, p_fall=p_fall, p_rise=p_rise)


def _sign_test(one_way: int, other_way: int) -> float:
    from scipy.special import bdtr

    return float(bdtr(other_way, one_way + other_way, 0.5))


def _chance_of_net_flips(net: int, n: int, flip_rate: float) -> float:
    """Return the chance that `net` more of `n` true/false scores flip one way than the other.

    Even a coin differs between two runs only half of the time, so no rate is higher than that.
    """
    from scipy.special import bdtr

    if net <= 0:
        return 1.0
    flips = np.arange(net, n + 1)
    rate = min(flip_rate, 0.5)
    chances = bdtr(flips, n, rate) - bdtr(flips - 1, n, rate)
    return float(chances @ bdtr((flips - net) // 2, flips, 0.5))


def measure_weighted_change(
    after: np.ndarray, before: np.ndarray, weights: np.ndarray, level: float
) -> Change:
    """Every query is scored in both, and `weights` sum to 1. Degrees of freedom are Kish's."""
    changes = after - before
    mean = float(weights @ changes)
    # The mean sits close to a query that carries much of the weight, which must not hide its error.
    spread = np.mean([(changes - mean) ** 2, np.full(len(changes), changes.var())], axis=0)
    degrees = 1 / float(weights @ weights) - 1
    error = math.sqrt(weights**2 @ spread * (degrees + 1) / max(degrees, 1e-9))
    return _t_test(len(changes), float(weights @ before), mean, error, int(degrees + 0.5), level)


def _t_test(n: int, before: float, mean: float, error: float, degrees: int, level: float) -> Change:
    from scipy.special import stdtr, stdtrit

    if not degrees:
        return Change(n, before, mean)
    margin = float(error * stdtrit(degrees, 1 - level))
    detectable = margin + float(error * stdtrit(degrees, _POWER))
    p_fall = float(stdtr(degrees, mean / max(error, _LEAST_ERROR)))
    return Change(n, before, mean, mean - margin, mean + margin, detectable, p_fall, 1 - p_fall)


def _sum_of_squares(values: np.ndarray) -> float:
    return float(((values - values.mean()) ** 2).sum())
