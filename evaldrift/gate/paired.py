"""How far a group's scores moved between two runs, and how much of that could be noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

_POWER = 0.9
# A cluster of five says little about its own noise, so it borrows this much from the others.
_BORROWED_DEGREES = 8


@dataclass(frozen=True)
class Change:
    """After less before, on the queries that both runs scored."""

    n: int
    before: float
    mean: float
    low: float | None = None  # the paired t interval at the test's level
    high: float | None = None
    detectable: float | None = None  # the smallest change that is caught nine times in ten
    # The chance of so large a fall, and of so large a rise, if nothing has changed.
    p_fall: float = 1.0
    p_rise: float = 1.0

    def chance(self, direction: int) -> float:
        return self.p_rise if direction > 0 else self.p_fall

    @property
    def enough(self) -> int | None:
        """About how many paired queries would show a change of this size."""
        if not self.detectable or abs(self.mean) < 1e-9:
            return None
        needed = max(self.n * (self.detectable / self.mean) ** 2, 1.5 * self.n)
        step = 10 ** max(int(math.log10(needed)) - 1, 1)
        return math.ceil(needed / step) * step


def differences(after: np.ndarray, before: np.ndarray) -> np.ndarray:
    """NaN marks an unscored or unpaired query. Sorted, so that sums ignore row order."""
    return np.sort((after - before)[~np.isnan(after - before)])


def are_true_or_false(*runs: np.ndarray) -> bool:
    return all(np.isin(scores[~np.isnan(scores)], (0, 1)).all() for scores in runs)


def pooled_variance(groups: Sequence[np.ndarray]) -> tuple[float, int]:
    """Variance of the differences within groups, and its degrees of freedom."""
    filled = [group for group in groups if len(group)]
    degrees = sum(len(group) - 1 for group in filled)
    return sum(map(_squares, filled)) / max(degrees, 1), degrees


def measure_change(
    after: np.ndarray,
    before: np.ndarray,
    level: float,
    *,
    pooled: tuple[float, int] = (0.0, 0),
    exact: bool = False,
) -> Change | None:
    """A moderated t test (Smyth, 2004), with a fixed weight for the pooled variance.

    With `exact`, for true/false scores, the chances are the sign test's on the pairs that differ.
    """
    from scipy.special import bdtr

    moves = differences(after, before)
    if not len(moves):
        return None
    n, variance, pooled_degrees = len(moves), *pooled
    borrowed = int(np.clip(pooled_degrees - (n - 1), 0, _BORROWED_DEGREES))
    degrees = n - 1 + borrowed
    error = math.sqrt((_squares(moves) + borrowed * variance) / max(degrees, 1) / n)
    earlier = float(np.sort(before[~np.isnan(after - before)]).mean())
    change = _tested(n, earlier, float(moves.mean()), error, degrees, level)
    if not exact:
        return change
    rises, differing = int((moves > 0).sum()), int((moves != 0).sum())
    p_fall, p_rise = (float(bdtr(k, differing, 0.5)) for k in (rises, differing - rises))
    return replace(change, p_fall=p_fall, p_rise=p_rise)


def measure_weighted_change(
    after: np.ndarray, before: np.ndarray, weights: np.ndarray, level: float
) -> Change:
    """Every query is scored in both, and `weights` sum to 1. Degrees of freedom are Kish's."""
    moves = after - before
    mean = float(weights @ moves)
    # The mean sits close to a query that carries much of the weight, which must not hide its error.
    spread = np.mean([(moves - mean) ** 2, np.full(len(moves), moves.var())], axis=0)
    degrees = 1 / float(weights @ weights) - 1
    error = math.sqrt(weights**2 @ spread * (degrees + 1) / max(degrees, 1e-9))
    return _tested(len(moves), float(weights @ before), mean, error, int(degrees + 0.5), level)


def _tested(n: int, before: float, mean: float, error: float, degrees: int, level: float) -> Change:
    from scipy.special import stdtr, stdtrit

    if not degrees:
        return Change(n, before, mean)
    margin = float(error * stdtrit(degrees, 1 - level))
    detectable = margin + float(error * stdtrit(degrees, _POWER))
    p_fall = float(stdtr(degrees, mean / max(error, 1e-12)))
    return Change(n, before, mean, mean - margin, mean + margin, detectable, p_fall, 1 - p_fall)


def _squares(values: np.ndarray) -> float:
    return float(((values - values.mean()) ** 2).sum())
