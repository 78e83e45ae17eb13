"""Set aside the queries in the window that are not users' questions, or weigh too much."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from evaldrift.errors import Unavailable
from evaldrift.readers.traffic import identity, row_kinds
from evaldrift.readers.traffic.app_prompts import find_app_prompts
from evaldrift.readers.traffic.heavy_users import UserCap, cap_heavy_users
from evaldrift.readers.traffic.log import Log
from evaldrift.readers.traffic.repeated_texts import cap_repeated_texts
from evaldrift.readers.traffic.replays import find_replays
from evaldrift.records import NotFromUsers, RepeatedText


@dataclass(frozen=True)
class Selection:
    rows: np.ndarray  # These queries are left to be sampled.
    # These two have an item for each row of the log.
    is_follow_up: np.ndarray
    is_not_from_users: np.ndarray
    follow_ups: int = 0
    not_from_users: Counter[NotFromUsers] = field(default_factory=Counter)
    user_cap: UserCap = field(default_factory=UserCap)
    repeated: tuple[RepeatedText, ...] = ()
    has_no_users: bool = False  # No user wrote any query, so `rows` holds those set aside.


def keep_all(log: Log, rows: np.ndarray) -> Selection:
    no_rows = np.zeros(len(log.kinds), bool)
    return Selection(rows, is_follow_up=no_rows, is_not_from_users=no_rows)


def set_aside(log: Log, rows: np.ndarray, eval_texts: Sequence[str]) -> Selection:
    """Raise Unavailable if there are only placeholders, health checks and the like."""
    found = _not_from_users(log, rows, eval_texts)
    counts = +Counter({reason: len(own) for reason, own in found.items()})
    is_not_from_users = log.is_main_row_of_kind(row_kinds.PROBE)
    for own in found.values():
        is_not_from_users[own] = True
    users_rows = rows[~is_not_from_users[rows] & (log.kinds[rows] != row_kinds.PLACEHOLDER)]
    if not len(users_rows):
        if not counts[NotFromUsers.REPLAY]:
            raise Unavailable(
                f"{log.scan.name}: its {len(rows):,} queries are all placeholders, health checks "
                "or the like. Export a log that holds what users wrote."
            )
        no_rows = np.zeros(len(log.kinds), bool)
        replays = np.sort(found[NotFromUsers.REPLAY])
        return Selection(replays, no_rows, no_rows, not_from_users=counts, has_no_users=True)

    is_follow_up = _find_follow_ups(log)
    # Someone whose whole log is small talk means it to be judged.
    if is_follow_up[users_rows].all():
        is_follow_up[:] = False
    questions = users_rows[~is_follow_up[users_rows]]
    user_cap = cap_heavy_users(log, questions)
    capped = _without(questions, user_cap.dropped_rows)
    repeats, repeated = cap_repeated_texts(log, capped, eval_texts)
    # A text that was cut may be a monitor's, which must not make an old log look recent.
    if repeated:
        hashes = log.scan.text_hashes
        is_not_from_users |= np.isin(hashes, hashes[repeats])
    return Selection(
        rows=_without(capped, repeats),
        is_follow_up=is_follow_up,
        is_not_from_users=is_not_from_users,
        follow_ups=len(users_rows) - len(questions),
        not_from_users=counts,
        user_cap=user_cap,
        repeated=repeated,
    )


def _not_from_users(
    log: Log, rows: np.ndarray, eval_texts: Sequence[str]
) -> dict[NotFromUsers, np.ndarray]:
    """Return the rows for each reason. No row has two reasons."""
    kinds = log.kinds[rows]
    found = {NotFromUsers.PROBE: rows[kinds == row_kinds.PROBE]}
    left = rows[row_kinds.is_any_of(kinds, row_kinds.USERS_TURN)]
    marked = rows[kinds == row_kinds.MARKED_AS_BOT]
    # A mark that every row has names the channel, as `"type": "bot"` may.
    if len(left):
        found[NotFromUsers.BOT] = marked
    else:
        left = marked
    found[NotFromUsers.RETRY] = _retries(log, left)
    left = _without(left, found[NotFromUsers.RETRY])
    found[NotFromUsers.APP_PROMPT] = find_app_prompts(log, left)
    left = _without(left, found[NotFromUsers.APP_PROMPT])
    found[NotFromUsers.REPLAY] = find_replays(log, left, eval_texts)
    return found


def _without(rows: np.ndarray, dropped: np.ndarray) -> np.ndarray:
    if not len(dropped):
        return rows
    return rows[~np.isin(rows, dropped)]


def _retries(log: Log, rows: np.ndarray) -> np.ndarray:
    """Return all but the last of the rows that share a request's id and its query."""
    rows_with_id, ids = log.scan.identities.column(identity.REQUEST)
    if not len(ids):
        return rows[:0]
    requests = np.zeros(len(log.kinds), np.int64)
    requests[rows_with_id] = ids
    rows = rows[requests[rows] != 0]
    # Some products count messages from 1 for each user or conversation.
    keys = (requests ^ log.users)[rows] + 3 * log.conversations.ids[rows]
    order = np.argsort(keys, kind="stable")
    rows, keys = rows[order], keys[order]
    texts = log.scan.text_hashes[rows]
    is_repeat = keys[:-1] == keys[1:]
    # An id that different queries share is not one request's.
    shared = keys[:-1][is_repeat & (texts[:-1] != texts[1:])]
    return rows[:-1][is_repeat & ~np.isin(keys[:-1], shared)]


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
