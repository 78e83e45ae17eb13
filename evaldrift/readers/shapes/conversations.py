"""Which turns of a log follow up another, and which question each turn belongs to."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from evaldrift.readers.shapes.follow_ups import ASKS, EMPTY, LEANS
from evaldrift.readers.shapes.logs import Log
from evaldrift.readers.shapes.row_reading import RECALLED

_LONGEST_PAUSE = 30 * 60  # seconds; the usual end of a session in web analytics


@dataclass(frozen=True)
class Threads:
    """The rows of a log, in conversations. With no id for one, a user's visit serves."""

    conversations: np.ndarray
    users: np.ndarray
    times: np.ndarray

    def latest(self, wanted: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each of `rows`, the latest `wanted` row before it in its conversation, or -1."""
        found = np.full(len(rows), -1)
        threads = np.where(self.conversations != 0, self.conversations, self.users)
        if not threads[rows].any():
            return found
        taking_part = wanted & np.isin(threads, threads[rows]) & (threads != 0)
        turns = np.r_[np.flatnonzero(taking_part), rows]
        # Among turns with one time or none, only the order of the rows can tell.
        order = np.lexsort((turns, self.times[turns], threads[turns]))
        asks = order >= len(turns) - len(rows)
        before = np.maximum.accumulate(np.where(asks, -1, np.arange(len(turns))))[asks]
        later, earlier = turns[order[asks]], turns[order[before]]
        paused = self.times[later] - self.times[earlier] > _LONGEST_PAUSE
        together = (before >= 0) & (threads[later] == threads[earlier])
        together &= (self.conversations[later] != 0) | ~paused
        found[order[asks] - (len(turns) - len(rows))] = np.where(together, earlier, -1)
        return found

    def at_once(self, wanted: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Whether each of `rows` shares its conversation, and time or lack of one, with any."""
        if not self.conversations[rows].any():
            return np.zeros(len(rows), bool)
        keys = self.conversations ^ np.nan_to_num(self.times).view(np.int64)
        return np.isin(keys[rows], keys[wanted]) & (self.conversations[rows] != 0)


def follow_ups(log: Log, speaks: np.ndarray, threads: Threads) -> np.ndarray:
    """Which rows ask nothing of their own."""
    states = np.frombuffer(log.states, np.int8)
    found, asking = speaks & (states == EMPTY), speaks & (states == ASKS)
    leaning = np.flatnonzero(speaks & (states == LEANS))
    # A question at the same time counts as earlier, so that the order of rows decides nothing.
    found[leaning] = (threads.latest(asking, leaning) >= 0) | threads.at_once(asking, leaning)

    # A log of requests repeats the history in each, so the question has a row of its own already.
    # In a log of whole conversations it has none, though someone else may have asked the same.
    recalled = np.flatnonzero(speaks & (states == RECALLED))
    if len(recalled):
        digests = np.frombuffer(log.digests, np.int64)
        logged = np.isin(digests[recalled], digests[speaks & (states <= LEANS)])
        if 2 * len(np.unique(digests[recalled[logged]])) > len(np.unique(digests[recalled])):
            found[recalled[logged]] = True
    return found
