"""Group production queries so that only each group's mean embedding need be kept.

The state can be public, so a group has ten or more differently worded queries, from five or more
users where the log has ids. Queries that cannot fill one are left out.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from evaldrift.models.vectors import largest

LEAST_WORDINGS = 10
_LEAST_USERS = 5


def find_groups(
    vectors: np.ndarray, wordings: Sequence[Hashable], users: Sequence[Hashable | None]
) -> list[np.ndarray]:
    """Return the row numbers of each group of alike queries, the tightest group first.

    Each argument has an entry for each query. Queries with equal `wordings` count as one, and a
    query without a user counts as a user of its own.
    """
    if len(vectors) < LEAST_WORDINGS:
        return []
    similarities = vectors @ vectors.T
    tightness = largest(similarities, LEAST_WORDINGS)[1][:, -1]
    senders = [user or row for row, user in enumerate(users)]
    is_free = np.ones(len(vectors), dtype=bool)
    groups = []
    for row in np.argsort(-tightness, kind="stable").tolist():
        if not is_free[row]:
            continue
        free = np.flatnonzero(is_free)
        nearest_first = free[np.argsort(-similarities[row, free], kind="stable")]
        group = _smallest_group(nearest_first.tolist(), wordings, senders)
        if group is None:
            break
        is_free[group] = False
        groups.append(group)
    return groups


def _smallest_group(
    rows: list[int], wordings: Sequence[Hashable], senders: Sequence[Hashable]
) -> np.ndarray | None:
    """Take rows from the start until there are enough.

    No wording may weigh more than another in the mean, and no user more than a fifth of it.
    """
    group: list[int] = []
    for row in rows:
        is_repeat = any(wordings[row] == wordings[member] for member in group)
        from_same_user = sum(senders[row] == senders[member] for member in group)
        if not is_repeat and from_same_user < LEAST_WORDINGS // _LEAST_USERS:
            group.append(row)
        if len(group) == LEAST_WORDINGS:
            return np.array(group)
    return None
