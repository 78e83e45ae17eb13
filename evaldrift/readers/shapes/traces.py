"""One trace is one query. This finds the span that speaks for each."""

from __future__ import annotations

import numpy as np

from evaldrift.readers.shapes.logs import Log
from evaldrift.readers.shapes.row_reading import AMBIGUOUS, FILTERED
from evaldrift.readers.shapes.spans import ROOT
from evaldrift.readers.shapes.spool import Spool

_DEEPEST = 50  # also ends a loop of spans that are each other's parents


def speakers(log: Log, spool: Spool) -> np.ndarray:
    """For each row, the row that speaks for its trace: itself, if it is in none.

    That is the highest span with a query, and among equals a model call, and then the earliest.
    In a trace with no query, it is the span that best tells why.
    """
    speaker = np.arange(len(log.states))
    rows, traces, ids, parents, ranks = log.spans.columns()
    ordered = np.sort(traces)
    if (ordered[1:] != ordered[:-1]).all():
        return speaker
    states, times = np.frombuffer(log.states, np.int8)[rows], np.frombuffer(log.times)[rows]
    # The size only keeps the order of rows from deciding a tie.
    sizes = np.frombuffer(spool.sizes, np.uint32)[rows]
    depths = _depths(traces, ids, parents)
    order = np.lexsort((sizes, times, ranks, depths, states.clip(FILTERED), traces))
    rows, traces, ranks = rows[order], traces[order], ranks[order]
    states, times = states[order], times[order]
    leads = np.r_[True, traces[1:] != traces[:-1]]
    lead = np.flatnonzero(leads)[leads.cumsum() - 1]

    # Below the root, the leader may hold a prompt, built around the question of a span beside it.
    has_text = (states <= FILTERED) & (states != AMBIGUOUS)
    rivals = ~leads & has_text & (ranks[lead] != ROOT) & ~(times > times[lead])
    digests = np.frombuffer(log.digests, np.int64)[rows]
    chosen = rows.copy()
    for rival in np.flatnonzero(rivals & (digests != digests[lead]))[::-1].tolist():
        if spool.get(rows[rival])[0] in spool.get(rows[lead[rival]])[0]:
            chosen[lead[rival]] = rows[rival]
    speaker[rows] = chosen[lead]
    return speaker


def _depths(traces: np.ndarray, ids: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """0 for a root. A span whose parent was not exported is 1, as high as can be known."""
    keys, wanted = traces ^ ids, traces ^ parents  # span ids need only differ within a trace
    order = np.argsort(keys)
    above = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    above[(keys[above] != wanted) | (parents == 0)] = -1
    depths = (parents != 0).astype(np.int8)
    climbing = np.flatnonzero(above >= 0)
    at = above[climbing]
    for _ in range(_DEEPEST):
        depths[climbing] += parents[at] != 0
        goes_on = above[at] >= 0
        climbing, at = climbing[goes_on], above[at[goes_on]]
    return depths


def shared_by_trace(rows: np.ndarray, values: np.ndarray, speaker: np.ndarray) -> np.ndarray:
    """A value for each row, or 0. A speaker with none takes one from another of its spans."""
    found = np.zeros(len(speaker), np.int64)
    found[speaker[rows]] = values
    found[rows] = values
    return found
