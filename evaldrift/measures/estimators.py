"""Two estimates of the uncovered share of distinct queries, and the blend of them.

`_held_out` is the sharper one when the eval set is a large sample of traffic. It fails on
eval sets as people write them: paraphrases make all traffic look new, and two queries per topic
make none of it look new. `_holes` holds up on those. docs/method.md has the measurements.
"""

from dataclasses import dataclass

import numpy as np

from evaldrift.measures.vectors import centred, largest, sum_of, unit

NEIGHBOURS = 10
_Z = 1.96
_RAMP = (0.2, 0.6)  # ranks among held-out eval queries, from "may be new" to "surely covered"
_NEIGHBOURHOOD = 0.005  # of traffic, so that reach does not depend on the sample's size
_REACH = 0.8  # of the similarity between a query and its neighbours
_LEAK = 0.22  # some new topics lie so near old ones that both estimates take them for covered
_SPARSE = (0.1, 0.3)  # traffic in holes by chance, from a dense eval set's to a sparse one's
_EVENNESS = 0.225  # what an eval set written evenly over its topics can hide from both
_CLUMPED = (0.15, 0.45)  # from a sample's clumping to that of paraphrase families
# In a small sample of traffic, a new topic has too few queries to form a hole.
_HIDDEN_QUERIES, _AMPLE_TRAFFIC = 80, 1500


@dataclass(frozen=True)
class Estimate:
    share: float
    low: float
    high: float
    nearness: np.ndarray  # for each production query; the lowest are the likeliest to be new


@dataclass(frozen=True)
class _Pool:
    """Eval queries, then production queries, and how they lie among each other."""

    rows: np.ndarray
    n: int  # eval queries
    weights: np.ndarray  # each production query's share of traffic
    similarities: np.ndarray
    near: np.ndarray


def estimate(evals: np.ndarray, prod: np.ndarray, weights: np.ndarray) -> Estimate:
    """Each side needs more than `NEIGHBOURS` rows, and no row may occur twice."""
    rows = np.vstack(centred(evals, prod))
    similarities = _to_others(rows, rows)
    near, _ = largest(similarities, NEIGHBOURS)
    pool = _Pool(rows, len(evals), weights, similarities, near)

    holes, by_chance, nearness = _holes(pool)
    held_out, clumped = _held_out(pool), _clumping(pool)
    trust_in_holes = max(clumped, np.interp(by_chance, _SPARSE, [0, 1]))
    share, low, high = held_out + trust_in_holes * (holes - held_out)
    low = max(low, (1 - clumped) * held_out[1])
    high += clumped * _HIDDEN_QUERIES * max(1 / len(prod) - 1 / _AMPLE_TRAFFIC, 0)
    bounds = np.clip([share, low, high], 0, 1)
    share, low, high = (bounds + _LEAK * bounds * (1 - bounds)).tolist()
    return Estimate(share, low, high, nearness)


def _held_out(pool: _Pool) -> np.ndarray:
    """Share, low and high, from how near production is to the eval set and its members are.

    Only covered traffic comes as near as the nearer members do, so its amount there gives its
    amount in all. This is Storey's (2002) estimate of the share of true nulls, with a ramp in
    place of his cut, which lowers the variance.
    """
    n, (start, end) = pool.n, _RAMP
    near, _ = largest(pool.similarities[:, n:], NEIGHBOURS // 2)
    anchors = unit(pool.rows + sum_of(pool.rows[n:], near) / NEIGHBOURS)
    members, traffic = np.split(_to_others(anchors, pool.rows[:n]).max(axis=1), [n])
    ramp = np.interp(np.arange(n + 1) / n, [start, end], [0, 1])
    share = 1 - pool.weights @ ramp[np.searchsorted(np.sort(members), traffic)] / ramp.mean()

    # The delta method, halfway to "nothing new" so that a lucky draw does not narrow its own
    # interval. Eval queries count half, as nearest neighbours come in pairs with one similarity.
    covered, moment = 1 - max(share, 0) / 2, np.mean(ramp**2) / ramp.mean() ** 2
    from_evals = covered**2 * (moment - 1) * 2 / n
    from_traffic = covered * (moment - covered) * (pool.weights @ pool.weights)
    error = _Z * np.sqrt(from_evals + from_traffic)
    return np.array([share, share - error, share + error])


def _holes(pool: _Pool) -> tuple[np.ndarray, float, np.ndarray]:
    """Share, low and high, from the traffic that has no eval query within reach.

    A small eval set leaves holes even where it covers the traffic, and those are taken off.
    Also returns their share, and each production query's nearness.
    """
    n, m, weights = pool.n, len(pool.weights), pool.weights
    # Moving a query toward its neighbours keeps its topic and averages out its wording.
    anchors = unit(pool.rows[n:] + sum_of(pool.rows, pool.near[n:, : NEIGHBOURS // 2]) / 3)
    closeness = anchors @ pool.rows.T
    np.fill_diagonal(closeness[:, n:], -1)
    near = pool.near[n:, : np.clip(round(_NEIGHBOURHOOD * m), 3, NEIGHBOURS)]
    usual = np.maximum(np.take_along_axis(closeness, near, axis=1).mean(axis=1), 1e-3)
    within_reach = np.count_nonzero(closeness >= _REACH * usual[:, None], axis=1)
    to_eval = closeness[:, :n].max(axis=1)
    seen = float(weights @ (to_eval < _REACH * usual))

    def by_chance(share: float) -> float:
        """How much covered traffic a random eval set would leave in holes."""
        return float(weights @ (1 - n / (n + m * (1 - share))) ** within_reach)

    def beyond_chance(holes: float) -> float:
        share = 0.0
        for _ in range(10):  # the more is new, the denser the eval set is on the rest
            expected = min(by_chance(float(np.clip(share, 0, 1))), 0.99)
            share = (holes - expected) / (1 - expected)
        return share

    error = np.sqrt(seen * (1 - seen) * (1 / n + _Z**2 * (weights @ weights)))
    share, low, high = (beyond_chance(seen + shift) for shift in (0, -error, error))
    # An even spread leaves fewer holes than chance does, so too much may have been taken off.
    even = share + min(by_chance(0), _EVENNESS) * (1 - max(share, 0))
    bounds = np.array([share, low, max(high, even)])
    return bounds, by_chance(0), _smoothed(to_eval / usual + to_eval / 2, pool)


def _smoothed(values: np.ndarray, pool: _Pool) -> np.ndarray:
    """Average each production query's value with those of the production queries near it."""
    near = pool.near[pool.n :] - pool.n
    around = np.where(near >= 0, values[np.maximum(near, 0)], values[:, None])
    return (values + around.mean(axis=1)) / 2


def _clumping(pool: _Pool) -> float:
    """0 for a sample, 1 when eval queries come in families of close paraphrases."""
    n, nearest = pool.n, pool.near[:, 0]
    similarity = pool.similarities[np.arange(len(nearest)), nearest]
    has_sibling = (nearest < n) & (similarity > np.median(similarity))
    eval_share = n / len(nearest)
    excess = (2 * has_sibling[:n].mean() - eval_share) / np.sqrt(1 - eval_share)
    return float(np.interp(excess - 1 / np.sqrt(n), _CLUMPED, [0, 1]))


def _to_others(rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Similarities, where row i is never compared with target i, which is the same query."""
    similarities = rows @ targets.T
    np.fill_diagonal(similarities, -1)
    return similarities
