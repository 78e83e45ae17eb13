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
    losses = losses.copy()
    found: list[FoundSlice] = []
    while len(found) < MOST_SLICES and (best := _best_slice(losses, alike, seed)):
        found.append(best)
        losses[best.group.rows] = np.nan
    return found


def _best_slice(losses: np.ndarray, alike: AlikeQueries, seed: int) -> FoundSlice | None:
    rows = [i for i in alike.in_order_of_ids if not np.isnan(losses[i])]
    has_lost = losses > TOLERANCE
    if has_lost.sum() < _LEAST_SIZE or np.ptp(losses[rows]) < TOLERANCE:
        return None
    # The root keeps one great loss from making a slice of whatever is near it.
    values = np.sign(losses[rows]) * np.sqrt(np.abs(losses[rows]).round(9))
    table = _membership(alike.groups, len(losses))[:, rows]
    sizes = table.sum(axis=1)
    usable = np.flatnonzero((sizes >= _LEAST_SIZE) & (2 * sizes <= len(rows)))
    table, sizes = table[usable], sizes[usable]
    is_candidate = table @ has_lost[rows].astype(np.float32) >= _LEAST_SIZE
    if not is_candidate.any():
        return None
    errors = np.sqrt(sizes * (1 - sizes / len(rows)))
    table = table.multiply(1 / errors[:, None]).tocsr()
    values = (values - values.mean()).astype(np.float32)
    totals = np.where(is_candidate, table @ values, -np.inf)
    best = int(totals.argmax())
    p_value = _chance_of(float(totals[best]), table, values, seed)
    if p_value > noise.SLICE_SHOWN:
        return None
    group = alike.groups[usable[best]]
    return FoundSlice(replace(group, rows=[i for i in group.rows if has_lost[i]]), p_value)


def _membership(groups: Sequence[Group], n: int) -> Any:
    """Return a sparse table with a row for each group, and a 1 for each of its queries."""
    from scipy.sparse import csr_array

    columns = np.array([i for group in groups for i in group.rows], dtype=np.int32)
    starts = np.cumsum([0, *(len(group.rows) for group in groups)])
    return csr_array((np.ones(len(columns), np.float32), columns, starts), (len(groups), n))


def _chance_of(total: float, table: Any, values: np.ndarray, seed: int) -> float:
    """Return how often some group has so large a total, when the values are dealt at random."""
    rng = random_generator(seed, "slices")
    most = np.clip(_MOST_LOSSES_DEALT // len(values), _LEAST_DEALS, _MOST_DEALS)
    deals = as_large = 0
    while deals < most:
        dealt = rng.permuted(np.tile(values, (_DEALS_AT_ONCE, 1)), axis=1)
        as_large += int(((table @ dealt.T).max(axis=0) >= total * (1 - 1e-5)).sum())
        deals += _DEALS_AT_ONCE
        if as_large >= _ENOUGH_AS_LARGE and as_large > 2 * noise.SLICE_SHOWN * deals:
            break
    return (as_large + 1) / (deals + 1)
