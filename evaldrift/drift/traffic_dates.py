"""Tell which rows of a log are earlier, which the memory has already seen, and when a topic began.

Times are epoch seconds, and NaN where a row has none.
"""

import hashlib
import math
from collections.abc import Sequence
from datetime import UTC, date, datetime

import numpy as np

from evaldrift.drift.query_means import LEAST_WORDINGS
from evaldrift.drift.sides import Side

DAY = 86_400.0

_PRESENT_DAYS = 7
_LEAST_EARLIER_DAYS = 3  # a few hours, such as one night, are no fair picture of the past
_MOST_DIGESTS = 500


def times_of(side: Side) -> np.ndarray:
    if not side.times:
        return np.full(len(side.positions), np.nan)
    return np.array(side.times, dtype=float)


def day_of(time: float) -> date:
    return datetime.fromtimestamp(time, UTC).date()


def rows_before_last_week(side: Side, newest: float | None) -> np.ndarray:
    """Return the rows of a dated log that can serve as the past of its last seven days."""
    times = times_of(side)
    if newest is None or np.isnan(times).all():
        return np.zeros(0, dtype=int)
    rows = np.flatnonzero(times <= newest - _PRESENT_DAYS * DAY)
    if not len(rows) or np.ptp(times[rows]) < _LEAST_EARLIER_DAYS * DAY:
        return np.zeros(0, dtype=int)
    return rows


def row_digests(side: Side) -> list[str]:
    """Return digests by which a later run can know these rows, if they have no times.

    One covers all the rows in any order. The others each cover ten different queries in a row, so
    that no single query can be guessed from them.
    """
    if not side.texts or not np.isnan(times_of(side)).any():
        return []
    starts = range(0, len(side.texts), LEAST_WORDINGS)
    runs = (side.texts[start : start + LEAST_WORDINGS] for start in starts)
    digests = [_digest(run) for run in runs if len(set(run)) == LEAST_WORDINGS]
    return [_digest(sorted(side.texts)), *digests[:_MOST_DIGESTS]]


def already_seen(side: Side, until: float | None, digests: Sequence[str]) -> np.ndarray:
    """Flag the rows that an earlier run remembered: by their times, or else by `row_digests`."""
    times = times_of(side)
    seen = times <= until if until is not None else np.zeros(len(times), dtype=bool)
    if not digests or not side.texts:
        return seen
    known = set(digests)
    if _digest(sorted(side.texts)) in known:
        return np.ones(len(times), dtype=bool)
    for start in range(len(times)):
        if _digest(side.texts[start : start + LEAST_WORDINGS]) in known:
            seen[start : start + LEAST_WORDINGS] = True
    return seen


def day_it_began(topic_times: np.ndarray, all_times: np.ndarray, today: date) -> date:
    """Return the day from which a topic's rows are most over-represented among all rows.

    That is the one-sided Kolmogorov-Smirnov statistic, which a few misplaced rows do not move.
    """
    own = np.sort(topic_times[~np.isnan(topic_times)])
    if not len(own):
        return today
    every = np.sort(all_times[~np.isnan(all_times)])
    lead = np.searchsorted(every, own) / len(every) - np.searchsorted(own, own) / len(own)
    could_be_chance = lead.max() < 1.22 / math.sqrt(len(own))  # at the 5% level
    return day_of(own[0] if could_be_chance else own[lead.argmax()])


def _digest(texts: Sequence[str]) -> str:
    return hashlib.sha256(ascii(list(texts)).encode()).hexdigest()[:10]
