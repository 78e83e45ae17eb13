"""Production logs: the queries in a window, sampled, and the reranker's scores."""

from __future__ import annotations

import tempfile
from collections import Counter, deque
from collections.abc import Sequence
from datetime import datetime
from itertools import compress, islice

import numpy as np
import orjson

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
from evaldrift.readers.shapes import logs
from evaldrift.readers.shapes.logs import Log
from evaldrift.readers.shapes.windows import positions_in_window, span, within
from evaldrift.records import ReadStats, RerankerScores, Source, Traffic

NO_TIME = "no time, so not in the window"


def read_traffic(
    files: Sequence[Source],
    options: ReadOptions,
    *,
    start: datetime | None = None,
    end: datetime | None = None,
    sample_size: int | None = None,
    seed: int | None = None,
) -> Traffic:
    """A uniform sample of the queries from `start` to `end`. Without a `seed`, the first ones."""
    name = input_name(files)
    log = Log(open_tables(files, options, MAX_LOG_BYTES), options, names.RERANKER)
    for table in log.tables:
        _refuse_other_data(table)
    # Texts wait in a nameless temporary file, so memory does not grow with their length.
    with tempfile.TemporaryFile() as spool:
        spool.writelines(orjson.dumps(query) + b"\n" for query in log.queries())
        _check_rows(log, name, timed=bool(start or end or log.scores))
        counted, skipped = _counted_queries(log, name)
        times = np.frombuffer(log.times)[counted]
        positions = positions_in_window(log, name, times, start, end)
        in_window = len(positions)
        positions = _sample(positions, sample_size, seed)
        chosen = np.zeros(len(log.times), bool)
        chosen[counted[positions]] = True
        spool.seek(0)
        sample = [orjson.loads(line) for line in compress(spool, chosen.tobytes())]
    if start:
        skipped[NO_TIME] = int(np.isnan(times).sum())
    digests = np.sort(np.frombuffer(log.digests, np.int64)[counted])
    repeats = float((digests[1:] == digests[:-1]).sum() / len(digests))
    ranks = np.flatnonzero(np.bincount(np.frombuffer(log.ranks, np.int8)[counted])).tolist()
    return Traffic(
        texts=tuple(text for text, _ in sample),
        positions=tuple(positions.tolist()),
        labels=tuple(label for _, label in sample),
        in_window=in_window,
        reranker=_reranker_scores(log, start, end),
        stats=_stats(log, times, skipped, repeats, ranks),
    )


def read_reranker_scores(
    files: Sequence[Source],
    options: ReadOptions,
    *,
    start: datetime | None,
    end: datetime | None,
) -> tuple[RerankerScores, ReadStats]:
    """The scores in a file of bare numbers, or of rows that need no query."""
    name = input_name(files)
    tables = open_tables(files, options, MAX_LOG_BYTES)
    # A bare number is a row whose "text" is that number.
    log = Log(tables, options, (*names.RERANKER, "score", "relevance_score", "text"))
    deque(log.queries(), maxlen=0)
    _check_rows(log, name, timed=True)
    if not log.scores:
        raise Unavailable(
            f"{name}: no reranker scores found. Name their field with reranker-field."
            + tables[0].field_hint()
        )
    times = np.frombuffer(log.score_times)
    positions_in_window(log, name, times, start, end)
    scores = _reranker_scores(log, start, end)
    assert scores is not None
    unscored = log.records - log.broken.total() - len(times)
    skipped = log.broken + Counter({"no score, or dropped by where": unscored})
    return scores, _stats(log, times, skipped, None, [])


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


def _counted_queries(log: Log, name: str) -> tuple[np.ndarray, Counter[str]]:
    """The indices of the rows that count as queries, and why the others do not."""
    if not log.times:
        if not log.records:
            raise Unavailable(f"{name}: it has no rows. Check the step that writes it.")
        raise Unavailable(
            f"{name}: no query in any of its {log.records:,} rows. "
            f"Name the field that holds it with query-field.{log.tables[0].field_hint()}"
        )
    states = np.frombuffer(log.states, np.int8)
    speaks = _speaks_for_trace(log)
    if (speaks & (states == logs.AMBIGUOUS)).any():
        raise InputError(log.first_ambiguous)
    counted = np.flatnonzero(speaks & (states == logs.KEPT))
    if not len(counted):
        raise Unavailable(f"{name}: where keeps none of its {speaks.sum():,} queries. Loosen it.")
    skipped = log.skipped + log.broken
    skipped["another span of the same trace"] = int((~speaks).sum())
    skipped["dropped by where"] = int(speaks.sum()) - len(counted)
    return counted, skipped


def _speaks_for_trace(log: Log) -> np.ndarray:
    """One trace is one query: its root's, or failing that its first model call's."""
    traces = np.frombuffer(log.traces, np.int64)
    speaks = traces == 0
    if not speaks.all():
        order = np.lexsort((np.frombuffer(log.times), np.frombuffer(log.ranks, np.int8), traces))
        grouped = traces[order]
        speaks[order[np.r_[True, grouped[1:] != grouped[:-1]]]] = True
    return speaks


def _sample(positions: np.ndarray, size: int | None, seed: int | None) -> np.ndarray:
    if size is None or size >= len(positions) or seed is None:
        return positions[:size]
    return np.sort(np.random.default_rng(seed).choice(positions, size, replace=False))


def _reranker_scores(
    log: Log, start: datetime | None, end: datetime | None
) -> RerankerScores | None:
    values, times = np.frombuffer(log.scores), np.frombuffer(log.score_times)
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
    log: Log, times: np.ndarray, skipped: Counter[str], repeats: float | None, ranks: list[int]
) -> ReadStats:
    first, last = span(times)
    no_later_than = None
    if log.first_unclear_date:
        # The dates that could be read would give a false span, but an old log is old either way.
        bound = span(np.append(times, log.clock.latest_reading or np.nan))[1]
        first, last, no_later_than = None, None, bound
    return ReadStats(
        format=format_names(log.tables),
        fields=log.fields(ranks),
        records=log.records,
        count=len(times),
        skipped=dict(+skipped),
        first_time=first,
        last_time=last,
        repeat_share=repeats,
        no_later_than=no_later_than,
    )
