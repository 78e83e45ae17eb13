"""Which rows of a log fall in a span of time. Times are epoch seconds, NaN where unknown."""

from __future__ import annotations

from datetime import UTC, datetime

import numpy as np

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers.shapes.logs import Log
from evaldrift.readers.shapes.times import as_datetime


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
