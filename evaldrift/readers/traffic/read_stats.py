"""Report how a log was read: its fields, its span of time, and the rows that were skipped.

A row is skipped either by design or because it could not be read. Only the second is a problem.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from evaldrift.readers.formats.opening import format_names
from evaldrift.readers.traffic import identity, row_kinds, traces
from evaldrift.readers.traffic.log import Log
from evaldrift.readers.traffic.scan import Scan
from evaldrift.readers.traffic.set_aside import Selection
from evaldrift.readers.traffic.window import (
    Window,
    first_and_last,
    is_within,
    real_end,
    times_until,
)
from evaldrift.records import BLANK_QUERY, NO_QUERY_FIELD, NO_TIME, PLACEHOLDER, ReadStats

_DAY_SECONDS = 86_400
_LEAST_LATEST_ROWS = 30


@dataclass(frozen=True)
class SkippedRows:
    """The number of skipped rows for each reason."""

    by_design: Counter[str]
    unread: Counter[str]
    unread_share: float = 0.0
    latest_unread_share: float = 0.0


def traffic_stats(log: Log, window: Window, selection: Selection) -> ReadStats:
    users_rows = log.query_rows[~selection.is_not_from_users[log.query_rows]]
    stats = scan_stats(
        log.scan,
        logged_times=log.scan.times[log.query_rows],
        # Replays and health checks go on after the export of users' queries has stopped.
        past_times=times_until(log.times[users_rows], window.end),
        skipped=_count_skipped(log, window, selection),
        span_types=_span_types_with_queries(log),
    )
    hashes = np.sort(log.scan.text_hashes[log.query_rows])
    repeats = (hashes[1:] == hashes[:-1]).sum()
    return replace(stats, repeat_share=float(repeats / len(hashes)))


def scan_stats(
    scan: Scan,
    *,
    logged_times: np.ndarray,
    past_times: np.ndarray,
    skipped: SkippedRows,
    span_types: list[int],
) -> ReadStats:
    """`past_times` are the `logged_times` that are neither in the future nor after the window."""
    stats = ReadStats(
        format=format_names(scan.tables),
        fields=scan.fields(span_types),
        records=scan.records,
        count=len(logged_times),
        skipped=dict(skipped.by_design + skipped.unread),
        unread=dict(skipped.unread),
        unread_share=skipped.unread_share,
        latest_unread_share=skipped.latest_unread_share,
    )
    if scan.problems.unclear_date:
        # The dates that could be read would give a false span, but an old log is old either way.
        latest_unclear = scan.time_parser.latest_unclear_date or np.nan
        _, no_later_than = first_and_last(np.append(logged_times, latest_unclear))
        return replace(stats, no_later_than=no_later_than)
    first, last = first_and_last(logged_times)
    return replace(stats, first_time=first, last_time=last, newest=real_end(past_times))


def _count_skipped(log: Log, window: Window, selection: Selection) -> SkippedRows:
    is_inside = is_within(log.times, window.start, window.end)
    is_untimed = np.isnan(log.times)
    is_placeholder = log.is_main_row_of_kind(row_kinds.PLACEHOLDER)
    is_query = log.is_main_row_of_kind(*row_kinds.KEPT_QUERY) & ~is_placeholder
    lacks_query = log.is_main_row_of_kind(*row_kinds.MISSING_QUERY)
    is_other_event = lacks_query & _is_event_without_queries(log, is_query)
    is_unreadable = (lacks_query & ~is_other_event) | is_placeholder
    is_traffic = is_query | is_unreadable
    # A field that was renamed long ago says nothing against this month's traffic.
    is_lost = is_unreadable & (is_inside | is_untimed)
    # Once the window has a start, a query without a time cannot be placed in it.
    lacks_time = is_query & is_untimed & (window.start is not None)

    by_design = _count(
        {
            "another span of the same trace": ~log.is_main_row,
            "dropped by where": log.is_main_row_of_kind(
                row_kinds.FILTERED_QUERY, row_kinds.FILTERED_WITHOUT_QUERY
            ),
            "not the user's turn": log.is_main_row_of_kind(row_kinds.REPLY),
            "a call or score that asks nothing": log.is_main_row_of_kind(row_kinds.ASKS_NOTHING),
            "another kind of event": is_other_event,
            "outside the window": is_traffic & ~is_inside & ~is_untimed,
        }
    )
    by_design["a follow-up"] = selection.follow_ups
    by_design["over one user's share"] = len(selection.user_cap.dropped_rows)
    by_design["a repeat of one text"] = sum(text.count - text.kept for text in selection.repeated)
    by_design.update({reason.value: n for reason, n in selection.not_from_users.items()})
    unread = _count(
        {
            PLACEHOLDER: is_lost & is_placeholder,
            BLANK_QUERY: is_lost & (log.kinds == row_kinds.BLANK_QUERY),
            NO_QUERY_FIELD: is_lost & (log.kinds == row_kinds.NO_QUERY_FIELD),
            NO_TIME: lacks_time,
        }
    )

    # Rows without a time are taken to be spread over the whole log, not to be all in the window.
    broken = log.scan.broken.total()
    unplaced = broken + (is_lost & ~is_inside).sum() + lacks_time.sum()
    placed_share = 1 - unplaced / (broken + is_traffic.sum())
    # Replays and health checks must not make the unread rows look few.
    is_counted = is_traffic & ~selection.is_not_from_users
    read_share = is_query[is_counted & is_inside].mean()
    return SkippedRows(
        by_design,
        unread + log.scan.broken,
        unread_share=float(1 - placed_share * read_share),
        latest_unread_share=_latest_unread_share(
            log.times, is_counted & (is_inside | is_untimed), is_lost | lacks_time
        ),
    )


def _latest_unread_share(times: np.ndarray, is_counted: np.ndarray, is_unread: np.ndarray) -> float:
    """Return the share of the log's last day that is unread. A slow log gets more than a day."""
    if not is_unread.any():
        return 0.0
    times, is_unread = times[is_counted], is_unread[is_counted]
    timed = np.flatnonzero(~np.isnan(times))
    if not len(timed):
        return 0.0
    # A row without a time is taken to be as old as the rows around it.
    times = np.interp(np.arange(len(times)), timed, times[timed])
    start_of_last_rows = np.sort(times)[-_LEAST_LATEST_ROWS:][0]
    is_latest = times >= min(times.max() - _DAY_SECONDS, start_of_last_rows)
    return float(is_unread[is_latest].mean())


def _count(masks: dict[str, np.ndarray]) -> Counter[str]:
    return Counter({reason: int(mask.sum()) for reason, mask in masks.items()})


def _is_event_without_queries(log: Log, is_query: np.ndarray) -> np.ndarray:
    """Mark the rows whose type of event, such as "click", never has a query.

    None is marked unless the queries have a type of event too.
    """
    rows, events = log.scan.identities.column(identity.EVENT)
    marked = np.zeros(len(is_query), bool)
    events_with_queries = np.unique(events[is_query[rows]])
    if len(events_with_queries):
        marked[rows[~np.isin(events, events_with_queries)]] = True
    return marked


def _span_types_with_queries(log: Log) -> list[int]:
    spans = log.scan.spans.table()
    types = np.full(len(log.kinds), traces.ROOT, np.int8)
    types[spans.rows] = spans.types
    return np.flatnonzero(np.bincount(types[log.query_rows])).tolist()
