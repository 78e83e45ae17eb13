"""Find the turn that came before another in the same conversation of a log."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# This many seconds is the usual end of a session in web analytics.
_LONGEST_PAUSE = 30 * 60


@dataclass(frozen=True)
class Conversations:
    """Each array has an item for each row of the log. An id of 0 stands for none.

    Where rows have no conversation id, a user's turns belong together until a long pause.
    """

    ids: np.ndarray
    users: np.ndarray
    times: np.ndarray

    def previous(self, is_candidate: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the latest candidate before each of `rows` in its conversation, or -1."""
        previous = np.full(len(rows), -1)
        groups = np.where(self.ids != 0, self.ids, self.users)
        if not groups[rows].any():
            return previous
        candidates = np.flatnonzero(is_candidate & np.isin(groups, groups[rows]) & (groups != 0))

        # Put the candidates and the rows in one line: by conversation, then by time, and then by
        # their order in the log. Each row then takes the last candidate before it in the line.
        turns = np.r_[candidates, rows]
        order = np.lexsort((turns, self.times[turns], groups[turns]))
        is_one_of_rows = order >= len(candidates)
        candidate_places = np.where(is_one_of_rows, -1, np.arange(len(turns)))
        last_candidate = np.maximum.accumulate(candidate_places)[is_one_of_rows]
        later = turns[order[is_one_of_rows]]
        earlier = turns[order[last_candidate]]

        together = (last_candidate >= 0) & (groups[later] == groups[earlier])
        paused = self.times[later] - self.times[earlier] > _LONGEST_PAUSE
        together &= (self.ids[later] != 0) | ~paused
        previous[order[is_one_of_rows] - len(candidates)] = np.where(together, earlier, -1)
        return previous

    def has_simultaneous(self, is_candidate: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return whether each of `rows` has the conversation id and the time of some candidate.

        Two rows without a time count as having the same one.
        """
        if not self.ids[rows].any():
            return np.zeros(len(rows), bool)
        id_and_time = self.ids ^ np.nan_to_num(self.times).view(np.int64)
        return np.isin(id_and_time[rows], id_and_time[is_candidate]) & (self.ids[rows] != 0)
