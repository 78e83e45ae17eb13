"""Choose the span of time that is judged, and find the queries in it.

Times are epoch seconds, and NaN where they are unknown.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers.shapes.field_hints import field_hint
from evaldrift.readers.timestamps import as_datetime, as_seconds
from evaldrift.readers.traffic.log import Log
from evaldrift.readers.traffic.scan import Scan

_WEEK_SECONDS = 7 * 86_400
# A week is real traffic if it has this share of a usual week's rows, or this many.
_REAL_WEEK_SHARE = 0.2
_REAL_WEEK_ROWS = 100


class NoTimestamps(InputError):
    """A window was asked for, and no row says when it happened."""


@dataclass(frozen=True)
class Window:
    rows: np.ndarray  # These are the queries in the window.
    asked_start: datetime | None
    default_start: datetime | None  # The log's latest days start here, if that leaves any out.
    end: datetime | None
    older_queries: int  # These come before `default_start`.
    latest_days_unknown: bool  # They were wanted, but the dates could be in either order.

    @property
    def start(self) -> datetime | None:
        return self.asked_start or self.default_start


def choose_window(
    log: Log, start: datetime | None, end: datetime | None, latest: timedelta | None
) -> Window:
    """Use `start` if it is given, and otherwise the log's own `latest` days up to `end`."""
    times = log.times[log.query_rows]
    default_start, older_queries = None, 0
    if latest and not start and not log.scan.problems.unclear_date:
        until_end = times_until(times, end)
        default_start = _start_of_latest_days(until_end, latest)
        if default_start:
            older_queries = int((until_end < default_start.timestamp()).sum())
    check_window_has_rows(log.scan, times, start or default_start, end)
    rows = log.query_rows[is_within(times, start or default_start, end)]
    is_unclear = bool(latest and log.scan.problems.unclear_date)
    has_one_date = len(log.scan.time_parser.unclear_dates) == 1 and np.isnan(times).all()
    return Window(rows, start, default_start, end, older_queries, is_unclear and not has_one_date)


def rows_before_short_window(log: Log, window: Window) -> np.ndarray:
    """Return the four weeks of queries before a window too short to hold its own past."""
    if not window.asked_start:
        return np.zeros(0, int)
    start = as_seconds(window.asked_start)
    if np.nanmax(log.times[window.rows]) - start >= 2 * _WEEK_SECONDS:
        return np.zeros(0, int)
    times = log.times[log.query_rows]
    return log.query_rows[(times < start) & (times >= start - 4 * _WEEK_SECONDS)]


def is_within(times: np.ndarray, start: datetime | None, end: datetime | None) -> np.ndarray:
    """Mark the times in a window. An unknown time is in it unless the window has a start."""
    inside = np.ones(len(times), bool)
    if start:
        inside &= times >= as_seconds(start)
    if end:
        inside &= ~(times > as_seconds(end))
    return inside


def times_until(times: np.ndarray, end: datetime | None) -> np.ndarray:
    return times[is_within(times, None, end)]


def check_window_has_rows(
    scan: Scan, times: np.ndarray, start: datetime | None, end: datetime | None
) -> None:
    first, last = first_and_last(times)
    if start and first is None:
        raise NoTimestamps(
            f"{scan.name}: window needs timestamps, and no row has one that can be read. "
            f"Name their field with time-field, or leave window out.{field_hint(scan.tables[0])}"
        )
    if not is_within(times, start, end).any():
        raise Unavailable(
            f"{scan.name}: no row is in the window from {_shown(start)} to {_shown(end)}. "
            f"Its rows run from {_shown(first)} to {_shown(last)}. "
            "Export newer rows, or change window or as-of."
        )


def first_and_last(times: np.ndarray) -> tuple[datetime | None, datetime | None]:
    if np.isnan(times).all():
        return None, None
    return as_datetime(np.nanmin(times)), as_datetime(np.nanmax(times))


def real_end(times: np.ndarray) -> datetime | None:
    """Return when the log really ends. A few rows long after the rest are tests or a bad clock."""
    ordered = np.sort(times[~np.isnan(times)])
    if not len(ordered):
        return None
    rows_so_far = np.arange(1, len(ordered) + 1)
    rows_in_past_week = rows_so_far - np.searchsorted(ordered, ordered - _WEEK_SECONDS)
    # The median would be too low, since the weeks at the start of a log are not full.
    usual_week = np.quantile(rows_in_past_week, 0.75)
    needed = min(_REAL_WEEK_SHARE * usual_week, _REAL_WEEK_ROWS)
    return as_datetime(ordered[rows_in_past_week >= needed][-1])


def _start_of_latest_days(times: np.ndarray, length: timedelta) -> datetime | None:
    """Return None if those days are the whole log, or if most rows have no time."""
    end = real_end(times)
    if end is None or np.isnan(times).mean() > 0.5:
        return None
    start = end - length
    if np.nanmin(times) >= as_seconds(start):
        return None
    return start


def _shown(moment: datetime | None) -> str:
    if moment is None:
        return "any time"
    return f"{as_datetime(as_seconds(moment)):%Y-%m-%d %H:%M} UTC"
