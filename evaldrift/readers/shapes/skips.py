"""Why rows of a log are not judged: by design, or because they could not be read."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from evaldrift.readers.shapes.logs import Log
from evaldrift.readers.shapes.marks import EVENT
from evaldrift.readers.shapes.row_reading import (
    AMBIGUOUS,
    BLANK,
    DROPPED,
    FILTERED,
    NO_FIELD,
    PLUMBING,
    REPLY,
)
from evaldrift.records import BLANK_QUERY, NO_QUERY_FIELD, NO_TIME, SetAside


@dataclass(frozen=True)
class Skips:
    by_design: Counter[str] = field(default_factory=Counter)
    unread: Counter[str] = field(default_factory=Counter)
    unread_share: float = 0.0


def count_skips(
    log: Log,
    speaks: np.ndarray,
    inside: np.ndarray,
    untimed: np.ndarray,
    windowed: bool,
    aside: SetAside,
) -> Skips:
    """Each array has an item for each row. Where `windowed`, a query with no time is lost."""
    states = np.frombuffer(log.states, np.int8)
    queries = speaks & (states < AMBIGUOUS)
    queryless = speaks & ((states == BLANK) | (states == NO_FIELD))
    events = queryless & _other_events(log, queries)
    failed = queryless & ~events
    # A field that was renamed long ago says nothing against this month's traffic.
    lost = failed & (inside | untimed)
    by_design = {
        "another span of the same trace": ~speaks,
        "dropped by where": speaks & ((states == FILTERED) | (states == DROPPED)),
        "not the user's turn": speaks & (states == REPLY),
        "a call or score that asks nothing": speaks & (states == PLUMBING),
        "another kind of event": events,
        "outside the window": (queries | failed) & ~inside & ~untimed,
    }
    unread = {
        BLANK_QUERY: lost & (states == BLANK),
        NO_QUERY_FIELD: lost & (states == NO_FIELD),
        NO_TIME: queries & untimed & windowed,
    }
    # Rows with no time are taken to be spread over the whole log, not all in the window.
    adrift = log.broken.total() + (lost & ~inside).sum() + unread[NO_TIME].sum()
    placed = 1 - adrift / (log.broken.total() + (queries | failed).sum())
    read = (queries & inside).sum() / ((queries | failed) & inside).sum()
    set_aside = {"a follow-up": aside.follow_ups, "over one user's share": aside.capped}
    return Skips(
        _counts(by_design) + Counter(set_aside),
        _counts(unread) + log.broken,
        float(1 - placed * read),
    )


def _other_events(log: Log, queries: np.ndarray) -> np.ndarray:
    """Rows of a kind, such as "click", that never has a query, where queries have a kind too."""
    rows, kinds = log.marks.column(EVENT)
    found = np.zeros(len(queries), bool)
    of_queries = np.unique(kinds[queries[rows]])
    if len(of_queries):
        found[rows[~np.isin(kinds, of_queries)]] = True
    return found


def _counts(masks: dict[str, np.ndarray]) -> Counter[str]:
    return Counter({reason: int(mask.sum()) for reason, mask in masks.items()})
