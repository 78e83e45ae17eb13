"""Which query a reply, a span or a vote on another row belongs to."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evaldrift.readers.fields import Field, Row
from evaldrift.readers.formats.opening import as_row
from evaldrift.readers.formats.streams import Broken
from evaldrift.readers.shapes.conversations import Threads
from evaldrift.readers.shapes.details import Details, details_of
from evaldrift.readers.shapes.logs import Log
from evaldrift.readers.shapes.row_reading import FILTERED, PLUMBING, RECALLED, REPLY
from evaldrift.readers.shapes.spool import Spool

_LINKS = ["trace_id", "run_id", "span_id", "request_id", "message_id", "response_id", "query_id"]
_REFERS_TO, _KNOWN_AS = Field(_LINKS), Field([*_LINKS, "context.span_id", "id"])


def sampled_details(
    log: Log, spool: Spool, sample: np.ndarray, speaker: np.ndarray, threads: Threads
) -> list[Details]:
    """From each query's own row, the other spans of its trace, and the replies logged after it."""
    states, sampled = np.frombuffer(log.states, np.int8), np.zeros(len(speaker), bool)
    sampled[sample] = True
    speaks = speaker == np.arange(len(speaker))
    owner, replies = speaker.copy(), np.flatnonzero(speaks & (states == REPLY))
    owner[replies] = threads.latest(speaks & (states <= FILTERED), replies)
    others = np.flatnonzero(sampled[owner] & (owner >= 0) & ~sampled)
    found: dict[int, tuple[list[Row], list[Row]]] = {
        row: ([spool.get(row)[2]], []) for row in sample.tolist()
    }
    for row in others[np.argsort(threads.times[others], kind="stable")][::-1].tolist():
        if states[owner[row]] != RECALLED:
            found[owner[row]][int(states[row] == REPLY)].append(spool.get(row)[2])
    return [details_of(*rows) for rows in found.values()]


def voted_on(
    log: Log, rows: np.ndarray, speaker: np.ndarray, following: np.ndarray, threads: Threads
) -> np.ndarray:
    """For each of `rows`, the question that its vote is about, or -1."""
    if not len(rows):
        return rows
    states = np.frombuffer(log.states, np.int8)
    owners = speaker[rows]
    if linked := _linked(log, set(rows[states[owners] == PLUMBING].tolist())):
        owners = speaker[[linked.get(row, row) for row in rows.tolist()]]
    questions = (speaker == np.arange(len(speaker))) & (states <= FILTERED) & ~following
    # A request that repeats the history names its question, with no need of an id.
    by_text = replace(threads, conversations=np.frombuffer(log.digests, np.int64))
    later = following[owners] | (states[owners] >= REPLY)
    found = np.where(later, -1, owners)
    for lookup, sought in ((threads, later), (by_text, states[owners] == RECALLED)):
        sought = sought & (found < 0)
        found[sought] = lookup.latest(questions, owners[sought])
    return found


def _linked(log: Log, votes: set[int]) -> dict[int, int]:
    """Votes exported apart name their query by an id. Only a log that has any is read again."""
    if not votes:
        return {}
    named = {n: _ids(_REFERS_TO, row) for n, row in _rows(log) if n in votes}
    wanted = {id_ for ids in named.values() for id_ in ids}
    queries = (item for item in _rows(log) if log.states[item[0]] <= FILTERED and wanted)
    row_of = {id_: n for n, row in queries for id_ in _ids(_KNOWN_AS, row) if id_ in wanted}
    return {n: row_of[id_] for n, ids in named.items() for id_ in ids if id_ in row_of}


def _rows(log: Log) -> Iterator[tuple[int, Row]]:
    values = (value for table in log.tables for _, value in table.values())
    return enumerate(as_row(value) for value in values if not isinstance(value, Broken))


def _ids(field: Field, row: Row) -> list[str]:
    return [str(value) for _, getter in field.places(tuple(row)) if (value := getter(row))]
