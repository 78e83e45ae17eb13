"""The share of production traffic that an eval set does not cover.

Traffic is of three kinds. A query that is in the eval set is covered. A query repeated often
enough to sway the verdict is judged alone. The rest is estimated as a whole.
"""

from dataclasses import dataclass

import numpy as np

from evaldrift.drift.estimators import NEIGHBOURS, estimate
from evaldrift.models.vectors import centred, distinct, mean_distance, nearest, thin

_MAX_EVALS, _MAX_TRAFFIC = 4000, 2000  # distinct queries; more are sampled
_HEAVY_SHARE, _BUSY_SHARE, _REPEATS = 0.05, 0.005, 4
_CLOSED = 0.9  # share of eval rows that recur, at which traffic is a fixed list of queries
# A query judged alone is uncovered if so few eval queries are as far from the rest.
_PROBABLY, _SURELY, _POSSIBLY = 0.1, 0.05, 0.25
_NEAR_COPY = 0.15  # of the mean distance between queries


@dataclass(frozen=True)
class Coverage:
    """The uncovered share of traffic, with a rough 95% interval."""

    share: float
    low: float
    high: float
    uncovered: np.ndarray  # for each production row, from 0 to 1; its mean is about `share`
    eval_n: int  # distinct queries
    prod_n: int  # rows
    busy_n: int  # much repeated production queries that the eval set lacks


def measure_coverage(evals: np.ndarray, prod: np.ndarray, rng: np.random.Generator) -> Coverage:
    """Rows are unit vectors. Repeated production rows count as traffic."""
    pool = distinct(np.vstack([evals, prod]))
    in_eval = np.bincount(pool.inverse[: len(evals)], minlength=len(pool.rows))
    in_prod = pool.counts - in_eval
    traffic = in_prod / len(prod)
    members = np.flatnonzero(in_eval)
    members = members[thin(np.ones(len(members)), _MAX_EVALS, rng)[0]]
    known = pool.rows[members]

    few = len(members) <= NEIGHBOURS
    recurring = (in_eval > 1) & ((in_prod > 0) | few)
    closed = in_eval[recurring].sum() >= _CLOSED * len(evals)
    unseen = in_eval == 0
    repeated = unseen & (in_prod >= _REPEATS)
    alone = repeated & ((traffic >= _HEAVY_SHARE) | closed)
    if few or np.count_nonzero(unseen & ~alone) <= NEIGHBOURS:
        alone = unseen
    rest = unseen & ~alone

    bounds, uncovered = np.zeros(3), np.zeros(len(pool.rows))
    if alone.any():
        chance = _chance_of_so_far(pool.rows[alone], known, (in_eval * recurring)[members])
        chance[few & (chance > _POSSIBLY)] = _POSSIBLY  # so few eval queries clear nothing
        chance[_is_near_copy(pool.rows[alone], known, pool.rows)] = 1
        bounds += traffic[alone] @ (chance[:, None] <= [_PROBABLY, _SURELY, _POSSIBLY])
        uncovered[alone] = chance <= _PROBABLY
    if rest.any():
        of_rest, uncovered[rest] = _estimate_rest(known, pool.rows[rest], in_prod[rest], rng)
        bounds += traffic[rest].sum() * of_rest

    share, low, high = np.clip(bounds, 0, 1).tolist()
    least, most = _wilson(share, len(prod))
    return Coverage(
        share,
        min(low, least, share),
        max(high, most, share),
        uncovered[pool.inverse[len(evals) :]],
        eval_n=int(np.count_nonzero(in_eval)),
        prod_n=len(prod),
        busy_n=int(np.count_nonzero(repeated & (traffic >= _BUSY_SHARE))),
    )


def _chance_of_so_far(queries: np.ndarray, known: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """The conformal p-value: how often an eval query is as far from the others as each query.

    A recurring eval query counts once for each of its `repeats`, and is never far from its copy.
    """
    known, queries = centred(known, queries)
    held_out = np.sort(nearest(known, known, 2)[1][repeats == 0, -1])
    further = np.searchsorted(held_out, nearest(queries, known, 1)[1][:, 0])
    return (1 + further) / (1 + len(held_out) + repeats.sum())


def _is_near_copy(queries: np.ndarray, known: np.ndarray, pool: np.ndarray) -> np.ndarray:
    return 1 - nearest(queries, known, 1)[1][:, 0] < _NEAR_COPY * mean_distance(pool)


def _estimate_rest(
    known: np.ndarray, queries: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Share, low and high, and the share dealt out to the queries furthest from the eval set."""
    kept, weights = thin(counts, _MAX_TRAFFIC, rng)
    weights /= weights.sum()
    found = estimate(known, queries[kept], weights)

    order = np.argsort(found.nearness)
    position = np.empty(len(kept))
    position[order] = np.cumsum(weights[order]) - weights[order] / 2
    fade = max(min(found.share, 1 - found.share), 1e-9)
    uncovered = np.clip(0.5 + (found.share - position) / fade, 0, 1)
    if len(kept) < len(queries):
        uncovered = uncovered[nearest(queries, queries[kept], 1)[0][:, 0]]
    return np.array([found.share, found.low, found.high]), uncovered


def _wilson(share: float, rows: int) -> tuple[float, float]:
    """Wilson's (1927) 95% interval: the doubt that remains when every row is judged rightly."""
    extra = 1.96**2 / rows
    spread = np.sqrt(extra * share * (1 - share) + extra**2 / 4)
    low, high = np.clip((share + extra / 2 + np.array([-spread, spread])) / (1 + extra), 0, 1)
    return float(low), float(high)
