"""How far a group's scores moved against the baseline, and how much of that could be noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# One-sided, shared among all the groups that a run tests.
_FALSE_ALARMS = 0.025
_POWER = 0.9
# A cluster of five says little about its own noise, so it borrows this much from the others.
_BORROWED_DEGREES = 8


@dataclass(frozen=True)
class Change:
    """`low` to `high` is a paired t interval, 95% across all tests together (Bonferroni)."""

    mean: float
    low: float | None = None
    high: float | None = None
    detectable: float | None = None  # the smallest drop that is caught nine times in ten


def pooled_variance(groups: Sequence[np.ndarray]) -> tuple[float, int]:
    """Variance of the differences within groups, and its degrees of freedom."""
    filled = [group for group in groups if len(group)]
    degrees = sum(len(group) - 1 for group in filled)
    return sum(map(_squares, filled)) / max(degrees, 1), degrees


def measure_change(
    differences: np.ndarray, *, tests: int, pooled: tuple[float, int] = (0.0, 0)
) -> Change:
    """A moderated t interval (Smyth, 2004), with a fixed weight for the pooled variance."""
    from scipy.special import stdtrit

    n, mean = len(differences), float(differences.mean())
    variance, pooled_degrees = pooled
    borrowed = int(np.clip(pooled_degrees - (n - 1), 0, _BORROWED_DEGREES))
    degrees = n - 1 + borrowed
    if not degrees:
        return Change(mean)
    error = np.sqrt((_squares(differences) + borrowed * variance) / degrees / n)
    margin = float(error * stdtrit(degrees, 1 - _FALSE_ALARMS / tests))
    return Change(mean, mean - margin, mean + margin, margin + error * stdtrit(degrees, _POWER))


def _squares(values: np.ndarray) -> float:
    return float(((values - values.mean()) ** 2).sum())
