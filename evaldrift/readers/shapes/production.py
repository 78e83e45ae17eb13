"""Production logs: the queries in a window, sampled, and the reranker's scores."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from hashlib import blake2b
from itertools import islice

import numpy as np

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers import names
from evaldrift.readers.formats.opening import (
    RowSource,
    as_row,
    format_names,
    input_name,
    open_tables,
)
from evaldrift.readers.formats.sniffing import NUMBERS, QRELS, RUN
from evaldrift.readers.limits import MAX_LOG_BYTES
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes import windows
from evaldrift.readers.shapes.attribution import sampled_details, voted_on
from evaldrift.readers.shapes.conversations import Threads, follow_ups
from evaldrift.readers.shapes.heavy_users import Cap, cap_users
from evaldrift.readers.shapes.logs import Log
from evaldrift.readers.shapes.marks import CONVERSATION, USER
from evaldrift.readers.shapes.ratings import scale_votes
from evaldrift.readers.shapes.row_reading import AMBIGUOUS, FILTERED
from evaldrift.readers.shapes.skips import Skips, count_skips
from evaldrift.readers.shapes.spans import ROOT
from evaldrift.readers.shapes.spool import Spool
from evaldrift.readers.shapes.traces import shared_by_trace, speakers
from evaldrift.readers.shapes.windows import positions_in_window, span, within
from evaldrift.records import ReadStats, RerankerScores, SetAside, Source, Traffic


def read_traffic(
    files: Sequence[Source],
    options: ReadOptions,
    *,
    start: datetime | None = None,
    end: datetime | None = None,
    latest: timedelta | None = None,
    now: datetime | None = None,
    sample_size: int | None = None,
    seed: int | None = None,
) -> Traffic:
    """A uniform sample of the queries from `start` to `end`, or of the log's own `latest` days.

    Without a `seed` it is a listing: the first queries, with none set aside and no details.
    """
    name = input_name(files)
    log = Log(open_tables(files, options, MAX_LOG_BYTES), options, names.RERANKER)
    for table in log.tables:
        _refuse_other_data(table)
    with tempfile.TemporaryFile() as file:
        spool = Spool(file)
        log.read(spool)
        _check_rows(log, name, timed=bool(start or end or log.scores))
        speaker = speakers(log, spool)
        speaks = speaker == np.arange(len(speaker))
        counted = _counted_queries(log, name, speaks)
        times = windows.without_future(np.frombuffer(log.times), now)
        users, conversations = (
            shared_by_trace(*log.marks.column(role), speaker) for role in (USER, CONVERSATION)
        )
        threads = Threads(conversations, users, times)

        so_far = times[counted][within(times[counted], None, end)]
        since = None
        if latest and not start and not log.first_unclear_date:
            since = windows.latest_start(so_far, latest)
        rows = counted[positions_in_window(log, name, times[counted], start or since, end)]
        aside = SetAside(since, int((so_far < since.timestamp()).sum()) if since else 0)
        following = follow_ups(log, speaks, threads)
        # Someone whose whole log is small talk means it to be judged.
        if seed is None or following[rows].all():
            following[:] = False
        aside = replace(aside, follow_ups=int(following[rows].sum()))
        rows = rows[~following[rows]]
        cap = Cap() if seed is None else cap_users(rows, users[rows], times[rows], spool)
        aside = replace(
            aside, capped_users=cap.users, capped=len(cap.dropped), top_user_share=cap.top_share
        )
        rows = rows[~np.isin(rows, cap.dropped)]

        sample = _sample(rows, sample_size, seed)
        own = [spool.get(row)[:2] for row in sample.tolist()]
        details = [] if seed is None else sampled_details(log, spool, sample, speaker, threads)

    votes = scale_votes(log.marks.feedback)
    inside, windowed = within(times, start or since, end), bool(start or since)
    skips = count_skips(log, speaks, inside, np.isnan(times), windowed, aside)
    stats = _stats(log, np.frombuffer(log.times)[counted], so_far, skips, _ranks(log, counted))
    digests = np.sort(np.frombuffer(log.digests, np.int64)[counted])
    return Traffic(
        texts=tuple(text for text, _ in own),
        positions=tuple(np.searchsorted(counted, sample).tolist()),
        labels=tuple(label for _, label in own),
        in_window=len(rows),
        # The watch needs the scores from launch on, so only a window that was asked for cuts them.
        reranker=_reranker_scores(log, start, end, now),
        stats=replace(
            stats, repeat_share=float((digests[1:] == digests[:-1]).sum() / len(digests))
        ),
        users=tuple(_opaque(user, cap) for user in users[sample].tolist()),
        times=tuple(None if np.isnan(time) else time for time in times[sample].tolist()),
        answers=tuple(found.answer for found in details),
        contexts=tuple(found.contexts for found in details),
        retrieved=tuple(found.retrieved for found in details),
        ratings=votes.of(voted_on(log, votes.rows, speaker, following, threads), sample),
        ratings_doubt=votes.doubt,
        set_aside=aside,
    )


def read_reranker_scores(
    files: Sequence[Source],
    options: ReadOptions,
    *,
    start: datetime | None,
    end: datetime | None,
    now: datetime | None = None,
) -> tuple[RerankerScores, ReadStats]:
    """The scores in a file of bare numbers, or of rows that need no query."""
    name = input_name(files)
    tables = open_tables(files, options, MAX_LOG_BYTES)
    # A bare number is a row whose "text" is that number.
    log = Log(tables, options, (*names.RERANKER, "score", "relevance_score", "text"))
    log.read(None)
    _check_rows(log, name, timed=True)
    if not log.scores:
        raise Unavailable(
            f"{name}: no reranker scores found. Name their field with reranker-field."
            + tables[0].field_hint()
        )
    times = windows.without_future(np.frombuffer(log.score_times), now)
    positions_in_window(log, name, times, start, end)
    scores = _reranker_scores(log, start, end, now)
    if scores is None:
        raise Unavailable(f"{name}: no score has a time before as-of. Change or remove it.")
    unscored = Counter({"no score, or dropped by where": len(log.states) - len(times)})
    so_far = times[within(times, None, end)]
    return scores, _stats(
        log, np.frombuffer(log.score_times), so_far, Skips(unscored, log.broken), []
    )


def _refuse_other_data(table: RowSource) -> None:
    head = [as_row(value) for _, value in islice(table.values(), 2)]
    row = head[0] if head else {}
    if table.format in (RUN, QRELS, NUMBERS) or {"testIdx", "metricsData"} & row.keys():
        raise InputError(
            f"{table.file.name}: these are scores or judgements, not production queries. "
            "Give the file as results, qrels or reranker-scores."
        )
    if len(head) == 1 and (row.get("error") or row.get("errors")):
        raise InputError(
            f"{table.file.name}: this is an error reply and not data. "
            "Check the address and auth-header."
        )


def _check_rows(log: Log, name: str, *, timed: bool) -> None:
    if 2 * log.broken.total() > log.records:
        raise InputError(
            f"{log.first_broken}, and {log.broken.total():,} of the {log.records:,} rows of {name} "
            "are broken. Export it again."
        )
    if log.first_unclear_date and timed:
        raise InputError(log.first_unclear_date)


def _counted_queries(log: Log, name: str, speaks: np.ndarray) -> np.ndarray:
    """The rows that have a position, which are those that `inspect` lists."""
    states = np.frombuffer(log.states, np.int8)
    if not (found := int((speaks & (states <= FILTERED)).sum())):
        if not log.records:
            raise Unavailable(f"{name}: it has no rows. Check the step that writes it.")
        raise Unavailable(
            f"{name}: no query in any of its {log.records:,} rows. "
            f"Name the field that holds it with query-field.{log.tables[0].field_hint()}"
        )
    if (speaks & (states == AMBIGUOUS)).any():
        raise InputError(log.first_ambiguous)
    counted = np.flatnonzero(speaks & (states < AMBIGUOUS))
    if not len(counted):
        raise Unavailable(f"{name}: where keeps none of its {found:,} queries. Loosen it.")
    return counted


def _ranks(log: Log, counted: np.ndarray) -> list[int]:
    """The ranks of the spans that gave queries."""
    ranks = np.full(len(log.states), ROOT, np.int8)
    rows, *_, of_spans = log.spans.columns()
    ranks[rows] = of_spans
    return np.flatnonzero(np.bincount(ranks[counted])).tolist()


def _opaque(user: int, cap: Cap) -> str | None:
    if user in (0, cap.shared_account):
        return None
    return blake2b(str(user).encode(), digest_size=8).hexdigest()


def _sample(rows: np.ndarray, size: int | None, seed: int | None) -> np.ndarray:
    if size is None or size >= len(rows) or seed is None:
        return rows[:size]
    return np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))


def _reranker_scores(
    log: Log, start: datetime | None, end: datetime | None, now: datetime | None
) -> RerankerScores | None:
    values = np.frombuffer(log.scores)
    times = windows.without_future(np.frombuffer(log.score_times), now)
    untimed = np.isnan(times)
    inside = within(times, start, end) & (untimed.all() | ~untimed)
    if not inside.any():
        return None
    if untimed.all():
        return RerankerScores(values.copy(), None)
    values, times = values[inside], times[inside]
    # Scores that share a time are sorted, to forget the row order, and then shuffled in a
    # fixed way, so that the sorting does not look like a trend.
    order = np.lexsort((values, times))
    np.random.default_rng(0).shuffle(order)
    order = order[np.argsort(times[order], kind="stable")]
    return RerankerScores(values[order], times[order])


def _stats(
    log: Log, times: np.ndarray, so_far: np.ndarray, skips: Skips, ranks: list[int]
) -> ReadStats:
    """`so_far` are the `times` that are not in the future."""
    first, last = span(times)
    newest, no_later_than = windows.newest(so_far), None
    if log.first_unclear_date:
        # The dates that could be read would give a false span, but an old log is old either way.
        bound = span(np.append(times, log.clock.latest_reading or np.nan))[1]
        first, last, newest, no_later_than = None, None, None, bound
    return ReadStats(
        format=format_names(log.tables),
        fields=log.fields(ranks),
        records=log.records,
        count=len(times),
        skipped=dict(skips.by_design + skips.unread),
        first_time=first,
        last_time=last,
        no_later_than=no_later_than,
        newest=newest,
        unread=dict(skips.unread),
        unread_share=skips.unread_share,
    )
