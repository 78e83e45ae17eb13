"""Which rows of a log fall in a span of time. Times are epoch seconds, NaN where unknown."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

import numpy as np

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers.shapes.logs import Log
from evaldrift.readers.shapes.times import as_datetime

# Local times logged without a zone read as up to 14 hours ahead.
_CLOCK_SLACK = timedelta(days=1)
_WEEK = 7 * 86_400
# A week is real traffic if it has this share of a usual week's rows, or this many.
_REAL_SHARE, _REAL_ROWS = 0.2, 100


class NoTimestamps(InputError):
    """A window was asked for, and no row says when it happened."""


def within(times: np.ndarray, start: datetime | None, end: datetime | None) -> np.ndarray:
    inside = times >= _epoch(start) if start else np.ones(len(times), bool)
    return inside & ~(times > _epoch(end)) if end else inside


def _epoch(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def positions_in_window(
    log: Log, name: str, times: np.ndarray, start: datetime | None, end: datetime | None
) -> np.ndarray:
    """The positions of the `times` in the window, of which there must be some."""
    first, last = span(times)
    if start and first is None:
        raise NoTimestamps(
            f"{name}: window needs timestamps, and no row has one that can be read. "
            f"Name their field with time-field, or leave window out.{log.tables[0].field_hint()}"
        )
    positions = np.flatnonzero(within(times, start, end))
    if not len(positions):
        raise Unavailable(
            f"{name}: no row is in the window from {_shown(start)} to {_shown(end)}. Its rows run "
            f"from {_shown(first)} to {_shown(last)}. Export newer rows, or change window or as-of."
        )
    return positions


def _shown(moment: datetime | None) -> str:
    return f"{as_datetime(_epoch(moment)):%Y-%m-%d %H:%M} UTC" if moment else "any time"


def span(times: np.ndarray) -> tuple[datetime | None, datetime | None]:
    if np.isnan(times).all():
        return None, None
    return as_datetime(np.nanmin(times)), as_datetime(np.nanmax(times))


def without_future(times: np.ndarray, now: datetime | None) -> np.ndarray:
    """A time that has not come yet says nothing of when its row happened."""
    return np.where(times > _epoch(now + _CLOCK_SLACK), np.nan, times) if now else times


def newest(times: np.ndarray) -> datetime | None:
    """When the log really ends: a few rows long after the rest are tests or a wrong clock."""
    ordered = np.sort(times[~np.isnan(times)])
    if not len(ordered):
        return None
    in_week = np.arange(1, len(ordered) + 1) - np.searchsorted(ordered, ordered - _WEEK)
    # Not the median, since the weeks at the start of a log are not full.
    needed = min(_REAL_SHARE * np.quantile(in_week, 0.75), _REAL_ROWS)
    return as_datetime(ordered[in_week >= needed][-1])


def latest_start(times: np.ndarray, length: timedelta) -> datetime | None:
    """Where the log's own latest days begin. None if that is all of it, or few rows have times."""
    last = newest(times)
    if last is None or np.isnan(times).mean() > 0.5 or np.nanmin(times) >= _epoch(last - length):
        return None
    return last - length
