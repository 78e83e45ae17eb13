"""Keep one user, such as a script or a tester, from deciding the verdict."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from hashlib import blake2b
from zlib import crc32

import numpy as np

from evaldrift.readers.traffic.log import Log

# A heavy user sends over this share of the queries, over this many, and over twice as many as an
# ordinary busy user. The user at this place among the busiest is taken to be an ordinary one.
_HEAVY_SHARE = 0.05
_HEAVY_QUERIES = 20
_ORDINARY_PLACE = 5
# A heavy user keeps as many queries as that user sends, or this share of what the others send.
_KEPT_SHARE = 0.02
# Ids that send this much between them are the product's traffic: a backend, or a few big clients.
_SHARED_ACCOUNT_SHARE = 0.8
# An id stands for everyone who is logged out if it has this many conversations, of no more than
# this many queries on average, and if its queries vary as a crowd's do.
_CROWD_CONVERSATIONS = 20
_CROWD_CONVERSATION_QUERIES = 10


@dataclass(frozen=True)
class UserCap:
    dropped_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    capped_users: int = 0
    top_user_share: float = 0.0
    shared_ids: tuple[int, ...] = ()  # Each stands for many people.
    crowd_queries: int = 0  # These were not capped, since their id stands for a crowd.

    def opaque_id(self, user: int) -> str | None:
        """Return a user's id for the sample, or None if it does not stand for one person."""
        if user in (0, *self.shared_ids):
            return None
        return blake2b(str(user).encode(), digest_size=8).hexdigest()


def cap_heavy_users(log: Log, rows: np.ndarray) -> UserCap:
    users = log.users[rows]
    ids, counts = np.unique(users[users != 0], return_counts=True)
    if not len(ids):
        return UserCap()
    top_share = float(counts.max() / len(rows))
    if top_share > _SHARED_ACCOUNT_SHARE:
        return UserCap(top_user_share=top_share, shared_ids=(int(ids[counts.argmax()]),))
    busy = ids[counts > _HEAVY_SHARE * len(rows)].tolist()
    crowds = tuple(
        user for user in busy if _is_crowd(log, rows[users == user], rows[users != user])
    )
    is_person = ~np.isin(ids, crowds)
    cap = _cap_people(log, rows, ids[is_person], counts[is_person])
    return replace(cap, shared_ids=crowds, crowd_queries=int(counts[~is_person].sum()))


def _is_crowd(log: Log, own: np.ndarray, others: np.ndarray) -> bool:
    """A script may open a session for each request too, but it repeats itself more."""
    conversations = np.count_nonzero(np.unique(log.conversations.ids[own]))
    if conversations < max(_CROWD_CONVERSATIONS, len(own) / _CROWD_CONVERSATION_QUERIES):
        return False
    return 2 * _variety(log, own) >= _variety(log, others)


def _variety(log: Log, rows: np.ndarray) -> float:
    return len(np.unique(log.scan.text_hashes[rows])) / len(rows)


def _cap_people(log: Log, rows: np.ndarray, ids: np.ndarray, counts: np.ndarray) -> UserCap:
    if not len(ids):
        return UserCap()
    users, total = log.users[rows], len(rows)
    top_share = float(counts.max() / total)
    ordinary = _ordinary_count(counts, total)
    is_heavy = counts > max(_HEAVY_SHARE * total, _HEAVY_QUERIES, 2 * ordinary)
    heavy_queries = counts[is_heavy].sum()
    if not is_heavy.any() or heavy_queries > _SHARED_ACCOUNT_SHARE * total:
        return UserCap(top_user_share=top_share)
    keep = max(ordinary, int(_KEPT_SHARE * (total - heavy_queries)))
    dropped = [_rows_to_drop(log, rows[users == user], keep) for user in ids[is_heavy]]
    return UserCap(np.concatenate(dropped), len(dropped), top_share)


def _ordinary_count(counts: np.ndarray, total: int) -> int:
    """Return what an ordinary busy user sends. A query without a user counts as another user."""
    without_user = np.ones(min(total - counts.sum(), _ORDINARY_PLACE), int)
    ascending = np.sort(np.r_[counts, without_user])
    if len(ascending) < _ORDINARY_PLACE:
        return total
    return int(ascending[-_ORDINARY_PLACE])


def _rows_to_drop(log: Log, rows: np.ndarray, keep: int) -> np.ndarray:
    """Keep evenly spaced rows in order of content, so the user's mix stays in any order of rows."""
    content = np.array([crc32(log.store.raw_bytes(row)) for row in rows.tolist()])
    by_content_then_time = rows[np.lexsort((log.times[rows], content))]
    kept = ((np.arange(keep) + 0.5) * len(rows) / keep).astype(int)
    return np.delete(by_content_then_time, kept)
