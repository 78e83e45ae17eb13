"""Keeping one user, such as a script or a tester, from deciding the verdict."""

from __future__ import annotations

from dataclasses import dataclass, field
from zlib import crc32

import numpy as np

from evaldrift.readers.shapes.spool import Spool

# A heavy user sends this share of the queries, this many, and twice what the fifth busiest does.
_HEAVY_SHARE, _HEAVY_ROWS, _CROWD = 0.05, 20, 5
_KEPT_SHARE = 0.02  # of what the others send
# Ids that send this much between them are the product's traffic: a backend, or a few big clients.
_SHARED = 0.8


@dataclass(frozen=True)
class Cap:
    dropped: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # rows
    users: int = 0
    top_share: float = 0.0
    shared_account: int = 0  # the id that stands for nearly everyone, if any


def cap_users(rows: np.ndarray, users: np.ndarray, times: np.ndarray, spool: Spool) -> Cap:
    """`users` and `times` have an item for each of `rows`. A row with user 0 counts as a user."""
    ids, counts = np.unique(users[users != 0], return_counts=True)
    if not len(ids):
        return Cap()
    total = len(rows)
    top_share = float(counts.max() / total)
    if top_share > _SHARED:
        return Cap(top_share=top_share, shared_account=int(ids[counts.argmax()]))
    crowd = np.sort(np.r_[counts, np.ones(min(total - counts.sum(), _CROWD), int)])
    usual = crowd[-_CROWD] if len(crowd) >= _CROWD else total
    heavy = counts > max(_HEAVY_SHARE * total, _HEAVY_ROWS, 2 * usual)
    if not heavy.any() or counts[heavy].sum() > _SHARED * total:
        return Cap(top_share=top_share)
    keep = max(int(usual), int(_KEPT_SHARE * (total - counts[heavy].sum())))
    dropped = [_thinned(rows[users == u], times[users == u], keep, spool) for u in ids[heavy]]
    return Cap(np.concatenate(dropped), len(dropped), top_share)


def _thinned(rows: np.ndarray, times: np.ndarray, keep: int, spool: Spool) -> np.ndarray:
    """The rows to drop. Even steps in order of content keep the user's mix, in any row order."""
    content = np.array([crc32(spool.packed(row)) for row in rows.tolist()])
    kept = ((np.arange(keep) + 0.5) * len(rows) / keep).astype(int)
    return np.delete(rows[np.lexsort((times, content))], kept)
