"""Say when the eval set will be Stale, if its uncovered share keeps rising at the same pace.

The weeks are fitted with a level stretch followed by a straight rise, since drift has a beginning.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from evaldrift.drift.coverage import STANDARD_ERRORS
from evaldrift.drift.memory import Week
from evaldrift.drift.verdict import Gap, verdict_of_gap

_LEAST_WEEKS, _MOST_WEEKS = 5, 16
_LEAST_RISING_WEEKS = 3
_LEAST_NOISE = 0.04  # of one week's share; overlapping windows look steadier than they are
_SURE_RISE = 2.5  # standard errors, which allows for having tried every beginning
_MOST_DAYS_AHEAD = 365


@dataclass(frozen=True)
class Expiry:
    expected: date
    earliest: date
    latest: date


@dataclass(frozen=True)
class _Trend:
    level: float  # on the last date
    slope: float  # for each day
    slope_error: float
    noise: float
    squared_error: float


def expiry_of(weeks: Sequence[Week], gap: Gap) -> Expiry | None:
    """The last of `weeks` is this run's, and `gap` is its gap. Return None with no trend."""
    weeks = _since_last_refresh(weeks)[-_MOST_WEEKS:]
    if len(weeks) < _LEAST_WEEKS or verdict_of_gap(gap).is_red:
        return None
    today = date.fromisoformat(weeks[-1].date)
    days = np.array([(date.fromisoformat(week.date) - today).days for week in weeks], dtype=float)
    shares = np.array([week.uncovered for week in weeks])
    trends = [_fit(days, shares, start) for start in days[:-_LEAST_RISING_WEEKS]]
    trend = min(trends, key=lambda trend: trend.squared_error)
    if trend.slope < _SURE_RISE * trend.slope_error:
        return None

    # This week's share is noisy, so the distance is taken from the fitted level.
    distance = _rise_until_red(gap) + shares[-1] - trend.level
    slope_doubt = STANDARD_ERRORS * trend.slope_error
    if distance / trend.slope > _MOST_DAYS_AHEAD:
        return None

    def day_after(rise: float, slope: float) -> date:
        return today + timedelta(days=min(max(math.ceil(rise / slope), 1), 2 * _MOST_DAYS_AHEAD))

    return Expiry(
        expected=day_after(distance, trend.slope),
        earliest=day_after(distance - trend.noise, trend.slope + slope_doubt),
        latest=day_after(distance + trend.noise, trend.slope - slope_doubt),
    )


def _since_last_refresh(weeks: Sequence[Week]) -> Sequence[Week]:
    """A fall far beyond noise means that the eval set was mended, and the old pace says nothing."""
    for number in range(len(weeks) - 1, 0, -1):
        if weeks[number - 1].uncovered - weeks[number].uncovered > 3 * _LEAST_NOISE:
            return weeks[number:]
    return weeks


def _fit(days: np.ndarray, shares: np.ndarray, start: float) -> _Trend:
    rising = np.maximum(days - start, 0)
    slope, level = np.polyfit(rising, shares, 1)
    squared_error = float(((shares - level - slope * rising) ** 2).sum())
    noise = max(math.sqrt(squared_error / (len(days) - 2)), _LEAST_NOISE)
    slope_error = noise / math.sqrt(((rising - rising.mean()) ** 2).sum())
    return _Trend(level + slope * rising[-1], slope, slope_error, noise, squared_error)


def _rise_until_red(gap: Gap) -> float:
    rises = (step / 200 for step in range(201))
    return next(rise for rise in rises if verdict_of_gap(gap.grown_by(rise)).is_red)
