"""The steps from a production log to a sample of its traffic: read, window, set aside, sample."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from evaldrift.errors import Unavailable
from evaldrift.readers import field_names
from evaldrift.readers.fields import Field
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.traffic.answers import Answer, answers_of
from evaldrift.readers.traffic.log import Log, read_log
from evaldrift.readers.traffic.ratings import ratings_of
from evaldrift.readers.traffic.read_stats import traffic_stats
from evaldrift.readers.traffic.reranker_scores import scores_in_window
from evaldrift.readers.traffic.row_store import temporary_row_store
from evaldrift.readers.traffic.set_aside import Selection, keep_all, set_aside
from evaldrift.readers.traffic.window import Window, choose_window, rows_before_short_window
from evaldrift.readers.values import as_label
from evaldrift.records import EarlierTraffic, SetAside, Source, Traffic

_EARLIER_SAMPLE = 2000
_ID = re.compile(r"[\w.:/-]{1,200}")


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
    eval_texts: Sequence[str] = (),
    with_ids: bool = False,
) -> Traffic:
    """Draw a uniform sample of the queries from `start` to `end`, or of the log's `latest` days.

    Runs of the eval set, whose queries are `eval_texts`, are among what is set aside first.
    Without a `seed`, list the first queries instead, with none set aside and no answers.
    `with_ids` reads the log once more, for the id of each sampled row's trace.
    """
    with temporary_row_store() as store:
        log = read_log(files, options, store, needs_times=bool(start or end), now=now)
        window = choose_window(log, start, end, latest)
        earlier = None
        if seed is None:
            selection = keep_all(log, window.rows)
            sample = selection.rows[:sample_size]
            answers = []
        else:
            selection = set_aside(log, window.rows, eval_texts)
            sample = _draw_sample(selection.rows, sample_size, seed)
            answers = answers_of(log, sample)
            earlier = _sample_before_window(log, window, eval_texts, seed)
        traffic = _as_traffic(log, window, selection, sample, answers, now)
        if with_ids:
            traffic = replace(traffic, trace_ids=_trace_ids(log, sample))
        return replace(traffic, before_window=earlier)


def _trace_ids(log: Log, sample: np.ndarray) -> tuple[str | None, ...]:
    field, ids = Field(field_names.SOURCE_ID), dict.fromkeys(sample.tolist())
    for number, row in log.scan.reread_rows():
        if number in ids:
            text = as_label(field.get(row)) or ""
            # An address or a sentence in that field is not an id, and must not be committed.
            ids[number] = text if _ID.fullmatch(text) else None
    return tuple(ids.values())


def _sample_before_window(
    log: Log, window: Window, eval_texts: Sequence[str], seed: int
) -> EarlierTraffic | None:
    rows = rows_before_short_window(log, window)
    if not len(rows):
        return None
    try:
        selection = set_aside(log, rows, eval_texts)
    except Unavailable:  # Those weeks hold no user's question, so the window has no past.
        return None
    if selection.has_no_users:
        return None
    sample = _draw_sample(selection.rows, _EARLIER_SAMPLE, seed)
    return EarlierTraffic(
        texts=tuple(log.store.get(row).text for row in sample.tolist()),
        positions=tuple(np.searchsorted(log.query_rows, sample).tolist()),
        users=tuple(map(selection.user_cap.opaque_id, log.users[sample].tolist())),
        times=tuple(log.times[sample].tolist()),
    )


def _draw_sample(rows: np.ndarray, size: int | None, seed: int) -> np.ndarray:
    if size is None or size >= len(rows):
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))


def _as_traffic(
    log: Log,
    window: Window,
    selection: Selection,
    sample: np.ndarray,
    answers: list[Answer],
    now: datetime | None,
) -> Traffic:
    stored = [log.store.get(row) for row in sample.tolist()]
    ratings, ratings_doubt = ratings_of(log, sample, selection.is_follow_up)
    cap = selection.user_cap
    return Traffic(
        texts=tuple(row.text for row in stored),
        positions=tuple(np.searchsorted(log.query_rows, sample).tolist()),
        labels=tuple(row.label for row in stored),
        in_window=len(selection.rows),
        # The reranker is compared with its scores since launch, so only a window that was asked
        # for cuts them.
        reranker=scores_in_window(log.scan, window.asked_start, window.end, now),
        stats=traffic_stats(log, window, selection),
        users=tuple(map(cap.opaque_id, log.users[sample].tolist())),
        times=tuple(None if np.isnan(time) else time for time in log.times[sample].tolist()),
        answers=tuple(answer.text for answer in answers),
        contexts=tuple(answer.contexts for answer in answers),
        retrieved=tuple(answer.retrieved for answer in answers),
        ratings=ratings,
        ratings_doubt=ratings_doubt,
        set_aside=SetAside(
            since=window.default_start,
            older=window.older_queries,
            follow_ups=selection.follow_ups,
            capped_users=cap.capped_users,
            capped=len(cap.dropped_rows),
            top_user_share=cap.top_user_share,
            crowd_queries=cap.crowd_queries,
            not_from_users=dict(selection.not_from_users),
            repeated=selection.repeated,
            has_no_users=selection.has_no_users,
            latest_days_unknown=window.latest_days_unknown,
        ),
    )
