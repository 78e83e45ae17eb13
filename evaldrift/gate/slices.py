"""Find the slices: groups of alike queries that lost more together than chance would give.

This is a scan statistic (Kulldorff, 1997). Each group's total loss is put in standard errors, and
the largest is compared with the largest that any group has when the losses are dealt out at
random. So one test covers all the groups that were looked at.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evaldrift.gate import noise
from evaldrift.gate.alike import AlikeQueries, Group
from evaldrift.gate.statistics import TOLERANCE
from evaldrift.models.vectors import random_generator

MOST_SLICES = 5
_LEAST_SIZE = 2
_ROUNDING = 1e-5
_DEALS_AT_ONCE = 50
_MOST_DEALS = 2000
# A large eval set gets fewer deals, but enough to reach any level that is used.
_MOST_LOSSES_DEALT = 4_000_000
_LEAST_DEALS = 250
_ENOUGH_AS_LARGE = 10  # Dealing stops early once chance is plain (Besag and Clifford, 1991).


@dataclass(frozen=True)
class FoundSlice:
    group: Group  # with only its queries that lost
    p_value: float


def find_slices(losses: np.ndarray, alike: AlikeQueries, seed: int) -> list[FoundSlice]:
    """`losses` has a number for each query, or NaN for one that is not to be looked at."""
    rows = np.array([i for i in alike.in_order_of_ids if not np.isnan(losses[i])], int)
    has_lost = losses[rows] > TOLERANCE
    if has_lost.sum() < _LEAST_SIZE or np.ptp(losses[rows]) < TOLERANCE:
        return []
    # The root keeps one great loss from making a slice of whatever is near it.
    values = np.sign(losses[rows]) * np.sqrt(np.abs(losses[rows]).round(9))
    values = (values - values.mean()).astype(np.float32)
    members = _membership(alike.groups, len(losses))[:, rows]
    sizes = members.sum(axis=1)
    usable = np.flatnonzero((sizes >= _LEAST_SIZE) & (2 * sizes <= len(rows)))
    members, sizes = members[usable], sizes[usable]
    errors = np.sqrt(sizes * (1 - sizes / len(rows)))
    weights = members.multiply(1 / errors[:, None]).tocsr()

    found: list[FoundSlice] = []
    by_chance = None
    while len(found) < MOST_SLICES:
        is_candidate = members @ has_lost.astype(np.float32) >= _LEAST_SIZE
        if not is_candidate.any():
            break
        totals = np.where(is_candidate, weights @ values, -np.inf)
        best = int(totals.argmax())
        total = float(totals[best]) * (1 - _ROUNDING)
        if by_chance is None:
            by_chance = _largest_totals_by_chance(weights, values, total, seed)
        p_value = (int((by_chance >= total).sum()) + 1) / (len(by_chance) + 1)
        if p_value > noise.SLICE_SHOWN:
            break
        taken = has_lost & (members[[best]].toarray()[0] > 0)
        group = replace(alike.groups[usable[best]], rows=rows[taken].tolist())
        found.append(FoundSlice(group, p_value))
        has_lost[taken], values[taken] = False, 0
    return found


def _membership(groups: Sequence[Group], n: int) -> Any:
    """Return a sparse table with a row for each group, and a 1 for each of its queries."""
    from scipy.sparse import csr_array

    columns = np.array([i for group in groups for i in group.rows], dtype=np.int32)
    starts = np.cumsum([0, *(len(group.rows) for group in groups)])
    return csr_array((np.ones(len(columns), np.float32), columns, starts), (len(groups), n))


def _largest_totals_by_chance(
    weights: Any, values: np.ndarray, observed: float, seed: int
) -> np.ndarray:
    """Deal the values out at random many times, and return the largest total of each deal."""
    rng = random_generator(seed, "slices")
    most = np.clip(_MOST_LOSSES_DEALT // len(values), _LEAST_DEALS, _MOST_DEALS)
    largest = np.zeros(0)
    while len(largest) < most:
        dealt = rng.permuted(np.tile(values, (_DEALS_AT_ONCE, 1)), axis=1)
        largest = np.append(largest, (weights @ dealt.T).max(axis=0))
        as_large = largest >= observed
        if as_large.sum() >= _ENOUGH_AS_LARGE and as_large.mean() > 2 * noise.SLICE_SHOWN:
            break
    return largest
