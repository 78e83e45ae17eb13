"""Set aside the queries in the window that are not judged: follow-ups and heavy users' excess."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from evaldrift.readers.traffic import row_kinds
from evaldrift.readers.traffic.heavy_users import UserCap, cap_heavy_users
from evaldrift.readers.traffic.log import Log


@dataclass(frozen=True)
class Selection:
    rows: np.ndarray  # These queries are left to be sampled.
    is_follow_up: np.ndarray  # This covers the whole log, not only the window.
    follow_ups: int  # This counts those in the window.
    user_cap: UserCap


def keep_all(log: Log, rows: np.ndarray) -> Selection:
    return Selection(rows, np.zeros(len(log.kinds), bool), follow_ups=0, user_cap=UserCap())


def set_aside(log: Log, rows: np.ndarray) -> Selection:
    is_follow_up = _find_follow_ups(log)
    # Someone whose whole log is small talk means it to be judged.
    if is_follow_up[rows].all():
        is_follow_up[:] = False
    questions = rows[~is_follow_up[rows]]
    user_cap = cap_heavy_users(log, questions)
    return Selection(
        rows=questions[~np.isin(questions, user_cap.dropped_rows)],
        is_follow_up=is_follow_up,
        follow_ups=len(rows) - len(questions),
        user_cap=user_cap,
    )


def _find_follow_ups(log: Log) -> np.ndarray:
    """Mark the rows that ask nothing of their own."""
    is_follow_up = log.is_main_row_of_kind(row_kinds.FOLLOW_UP)
    is_question = log.is_main_row_of_kind(row_kinds.QUESTION)
    possible = np.flatnonzero(log.is_main_row_of_kind(row_kinds.POSSIBLE_FOLLOW_UP))
    after_question = log.conversations.previous(is_question, possible) >= 0
    # A question at the same time counts as earlier, so that the order of rows decides nothing.
    beside_question = log.conversations.has_simultaneous(is_question, possible)
    is_follow_up[possible] = after_question | beside_question
    is_follow_up[_chats_that_repeat_a_row(log)] = True
    return is_follow_up


def _chats_that_repeat_a_row(log: Log) -> np.ndarray:
    """Return the chats that end in a follow-up to a question that has a row of its own.

    A log of requests repeats the history in each, so most such questions have a row. In a log of
    whole conversations few do, and then only because someone else asked the same.
    """
    chats = np.flatnonzero(log.is_main_row_of_kind(row_kinds.EARLIER_QUESTION))
    if not len(chats):
        return chats
    hashes = log.scan.text_hashes
    is_own_row = log.is_main_row_of_kind(row_kinds.QUESTION, row_kinds.POSSIBLE_FOLLOW_UP)
    repeating = chats[np.isin(hashes[chats], hashes[is_own_row])]
    is_log_of_requests = 2 * len(np.unique(hashes[repeating])) > len(np.unique(hashes[chats]))
    if is_log_of_requests:
        return repeating
    return np.zeros(0, int)
