"""Read the reranker's scores, from the production log or from a file of their own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from evaldrift.errors import Unavailable
from evaldrift.readers import field_names
from evaldrift.readers.formats.opening import input_name, open_tables
from evaldrift.readers.limits import MAX_LOG_BYTES
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.field_hints import field_hint
from evaldrift.readers.timestamps import without_future
from evaldrift.readers.traffic.read_stats import SkippedRows, scan_stats
from evaldrift.readers.traffic.scan import Scan
from evaldrift.readers.traffic.window import check_window_has_rows, is_within, times_until
from evaldrift.records import ReadStats, RerankerScores, Source


def read_reranker_scores(
    files: Sequence[Source],
    options: ReadOptions,
    *,
    start: datetime | None,
    end: datetime | None,
    now: datetime | None = None,
) -> tuple[RerankerScores, ReadStats]:
    """Read the scores in a file of bare numbers, or of rows that need no query."""
    name = input_name(files)
    tables = open_tables(files, options, MAX_LOG_BYTES)
    scan = Scan(name, tables, options, field_names.RERANKER_IN_OWN_FILE)
    scan.run(store=None)
    scan.check_readable(needs_times=True)
    if not len(scan.scores):
        raise Unavailable(
            f"{name}: no reranker scores found. Name their field with reranker-field."
            + field_hint(tables[0])
        )
    times = without_future(scan.score_times, now)
    check_window_has_rows(scan, times, start, end)
    scores = scores_in_window(scan, start, end, now)
    if scores is None:
        raise Unavailable(f"{name}: no score has a time before as-of. Change or remove it.")
    unscored = Counter({"no score, or dropped by where": len(scan.kinds) - len(times)})
    stats = scan_stats(
        scan,
        logged_times=scan.score_times,
        past_times=times_until(times, end),
        skipped=SkippedRows(by_design=unscored, unread=scan.broken),
        span_types=[],
    )
    return scores, stats


def scores_in_window(
    scan: Scan, start: datetime | None, end: datetime | None, now: datetime | None
) -> RerankerScores | None:
    """Return the scores, oldest first. One without a time is left out unless none has a time."""
    times = without_future(scan.score_times, now)
    is_timed = ~np.isnan(times)
    is_inside = is_within(times, start, end)
    if is_timed.any():
        is_inside &= is_timed
    if not is_inside.any():
        return None
    if not is_timed.any():
        return RerankerScores(scan.scores.copy(), None)
    values, times = scan.scores[is_inside], times[is_inside]
    # Scores that share a time are sorted, to forget the row order, and then shuffled in a
    # fixed way, so that the sorting does not look like a trend.
    order = np.lexsort((values, times))
    np.random.default_rng(0).shuffle(order)
    order = order[np.argsort(times[order], kind="stable")]
    return RerankerScores(values[order], times[order])
