"""Two estimates of the uncovered share of distinct queries, and the blend of them.

`_held_out` is the sharper one when the eval set is a large sample of traffic. It fails on
eval sets as people write them: paraphrases make all traffic look new, and two queries per topic
make none of it look new. `_holes` holds up on those. docs/method.md has the measurements.

An estimate is an array of three: the share, and the low and high end of its interval.
"""

from dataclasses import dataclass

import numpy as np

from evaldrift.models.vectors import centred, largest, mean_distance, sum_of, unit

NEIGHBOURS = 10
_Z = 1.96
# Ranks among held-out eval queries, from "may be new" to "surely covered".
_RAMP, _LATE_RAMP = (0.2, 0.6), (0.3, 1.0)
_NEIGHBOURHOOD = 0.005  # of traffic, so that reach does not depend on the sample's size
_REACH, _FAR = 0.8, 0.5  # of the similarity between a query and its neighbours
_COPIES, _COPIES_OF_USUAL = 0.1, 0.3  # cosine distance, and the same over the mean distance
_FAMILY = 300  # paraphrases are nearer to each other than one in this many production queries
_LEAK = 0.22  # some new topics lie so near old ones that both estimates take them for covered
_SPARSE = (0.1, 0.3)  # traffic in holes by chance, from a dense eval set's to a sparse one's
_EVENNESS = 0.225  # the most that an eval set written evenly over its topics hides
_BARE, _BARE_FOUND = 0.65, 0.78  # of the best regions' reach; how much new traffic is below it
_ISLAND_CHANCE = 0.01
_CLUMPED = (0.15, 0.45)  # from a sample's clumping to that of paraphrase families
# In a small sample of traffic, a new topic has too few queries to form a hole.
_HIDDEN_QUERIES, _AMPLE_TRAFFIC = 80, 1500


@dataclass(frozen=True)
class Estimate:
    share: float
    low: float
    high: float
    nearness: np.ndarray  # for each production query; the lowest are the likeliest to be new


class _Pool:
    """`n` eval queries, then `m` production queries, and how they lie among each other."""

    def __init__(self, evals: np.ndarray, prod: np.ndarray, weights: np.ndarray) -> None:
        self.n, self.m, self.weights = len(evals), len(prod), weights
        self.raw, self.rows = np.vstack([evals, prod]), np.vstack(centred(evals, prod))
        self.similarities = _to_others(self.rows, self.rows)
        self.near, _ = largest(self.similarities, NEIGHBOURS)
        self.near_prod, self.to_prod = largest(self.similarities[:, self.n :], NEIGHBOURS // 2)
        self.variants = _variants(evals, prod, prod[self.near_prod[self.n :, -1]])


def estimate(evals: np.ndarray, prod: np.ndarray, weights: np.ndarray) -> Estimate:
    """Each side needs more than `NEIGHBOURS` distinct rows. `weights` are shares of traffic."""
    pool = _Pool(evals, prod, weights)
    held_out, beyond_family, ranks = _held_out(pool)
    reached, within_reach, ahead = _reach(pool)
    holes, by_chance = _holes(pool, reached, within_reach)
    clumped = _clumping(pool)

    holes[2] += clumped * _HIDDEN_QUERIES * max(1 / pool.m - 1 / _AMPLE_TRAFFIC, 0)
    scarce = np.interp(pool.m, [_AMPLE_TRAFFIC / 3, _AMPLE_TRAFFIC], [1, 0])
    written = holes + clumped * scarce * np.maximum(beyond_family - holes, 0)
    sparse = np.interp(by_chance, _SPARSE, [0, 1])
    share, low, high = held_out + max(clumped, sparse) * (written - held_out)
    high = max(high, sparse * _bare_regions(reached, pool))
    low = max(low, (1 - clumped) * held_out[1])

    bounds = np.clip([share, low, high], 0, 1)
    raised = bounds + _LEAK * bounds * (1 - bounds)
    share, low, high = np.maximum(raised, _islands(pool, reached, ahead)).tolist()
    return Estimate(share, low, high, _smoothed(reached + ranks / 4, pool))


def _held_out(pool: _Pool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compare how near production is to the eval set with how near its own members are.

    Returns that estimate, a cautious one that ignores eval queries near enough to be
    paraphrases, and each production query's rank among the members.
    """
    n = pool.n
    # Not centred: that would pull apart the queries of a topic that dominates the traffic.
    anchors = unit(pool.raw + sum_of(pool.raw[n:], pool.near_prod) / NEIGHBOURS)
    closeness = _to_others(anchors, pool.raw[:n])
    family = pool.to_prod[:, [np.clip(round(pool.m / _FAMILY), 1, NEIGHBOURS // 2) - 1]]
    beyond_family = np.where(pool.similarities[:, :n] < family, closeness, -1)
    ranks, cautious = (
        np.searchsorted(np.sort(best[:n]), best[n:])
        for best in (closeness.max(axis=1), beyond_family.max(axis=1))
    )
    return _storey(ranks, _RAMP, pool), _storey(cautious, _LATE_RAMP, pool), ranks / n


def _storey(ranks: np.ndarray, ends: tuple[float, float], pool: _Pool) -> np.ndarray:
    """Only covered traffic ranks high, so the amount that does gives the amount in all.

    This is Storey's estimate of the share of true nulls (2002, JRSS B 64), with a ramp in place
    of his cut, which lowers the variance.
    """
    ramp = np.interp(np.arange(pool.n + 1) / pool.n, ends, [0, 1])
    ramp /= ramp.mean()
    share = 1 - pool.weights @ np.maximum(ramp[ranks], pool.variants)

    # The delta method, halfway to "nothing new" so that a lucky draw does not narrow its own
    # interval. Eval queries count half, as nearest neighbours come in pairs with one similarity.
    covered, moment = 1 - max(share, 0) / 2, np.mean(ramp**2)
    from_evals = covered**2 * (moment - 1) * 2 / pool.n
    from_traffic = covered * (moment - covered) * (pool.weights @ pool.weights)
    error = _Z * np.sqrt(from_evals + from_traffic)
    return np.array([share, share - error, share + error])


def _holes(pool: _Pool, reached: np.ndarray, within_reach: np.ndarray) -> tuple[np.ndarray, float]:
    """Count the traffic with no eval query in reach, less what a random eval set would leave.

    Returns that estimate, and the share in holes by chance.
    """
    n, m, weights = pool.n, pool.m, pool.weights
    seen = min(float(weights @ (reached < _REACH)), 1)  # the weights can sum to just over 1

    def by_chance(share: float) -> float:
        return float(weights @ (1 - n / (n + m * (1 - share))) ** within_reach)

    def beyond_chance(holes: float) -> float:
        share = 0.0
        for _ in range(10):  # the more is new, the denser the eval set is on the rest
            expected = min(by_chance(min(max(share, 0), 1)), 0.99)
            share = (holes - expected) / (1 - expected)
        return share

    error = np.sqrt(seen * (1 - seen) * (1 / n + _Z**2 * (weights @ weights)))
    share, low, high = (beyond_chance(seen + shift) for shift in (0, -error, error))
    # An even spread leaves fewer holes than chance does, so too much may have been taken off.
    even = share + min(by_chance(0), _EVENNESS) * (1 - max(share, 0))
    far = weights @ (reached < _FAR)
    return np.array([share, low, max(high, even, far)]), by_chance(0)


def _islands(pool: _Pool, reached: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """A floor: traffic far from the eval set, in crowds too large to lack an eval query by chance.

    It decides when whole new topics are plain to see but the eval set is too small to calibrate on.
    """
    unlikely = (pool.m / (pool.m + pool.n)) ** ahead < _ISLAND_CHANCE
    share = min(float(pool.weights @ (unlikely & (reached < _FAR))), 1)
    error = _Z * np.sqrt(share * (1 - share) * (pool.weights @ pool.weights))
    return np.clip([share, share - error - _ISLAND_CHANCE, share + error], 0, 1)


def _reach(pool: _Pool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each production query: its similarity to the eval set over that to its neighbours,
    how many queries of either side are within reach, and how many are nearer than the eval set."""
    n = pool.n
    # Moving a query toward its neighbours keeps its topic and averages out its wording.
    anchors = unit(pool.rows[n:] + sum_of(pool.rows, pool.near[n:, : NEIGHBOURS // 2]) / 3)
    closeness = anchors @ pool.rows.T
    np.fill_diagonal(closeness[:, n:], -1)
    near = pool.near[n:, : max(round(_NEIGHBOURHOOD * pool.m), 3)]
    usual = np.maximum(np.take_along_axis(closeness, near, axis=1).mean(axis=1), 1e-3)
    to_evals = closeness[:, :n].max(axis=1)
    return (
        np.maximum(to_evals / usual, pool.variants),
        np.count_nonzero(closeness >= _REACH * usual[:, None], axis=1),
        np.count_nonzero(closeness > to_evals[:, None], axis=1),
    )


def _bare_regions(reached: np.ndarray, pool: _Pool) -> float:
    """The most that may be uncovered if no hole is put down to chance. It keeps a sparse eval
    set from Fresh while whole neighbourhoods are served far worse than the best ones."""
    around = _smoothed(reached, pool)
    bare = around < _BARE * np.quantile(around, 0.9)
    return float(pool.weights @ bare) / _BARE_FOUND


def _variants(evals: np.ndarray, prod: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Which production queries are an eval query with another number in it.

    Ready-made vectors were not masked. Templates show as traffic that is mostly near copies.
    """
    usual = mean_distance(np.vstack([evals, prod]))
    spacing = np.median(1 - np.sum(prod * neighbours, axis=1))
    if spacing > min(_COPIES, _COPIES_OF_USUAL * usual):
        return np.zeros(len(prod), dtype=bool)
    return 1 - (prod @ evals.T).max(axis=1) < usual / 2


def _clumping(pool: _Pool) -> float:
    """0 for a sample, 1 when eval queries come in families of close paraphrases."""
    n, nearest = pool.n, pool.near[:, 0]
    similarity = pool.similarities[np.arange(len(nearest)), nearest]
    has_sibling = (nearest < n) & (similarity > np.median(similarity))
    eval_share = n / len(nearest)
    excess = (2 * has_sibling[:n].mean() - eval_share) / np.sqrt(1 - eval_share)
    return float(np.interp(excess - 1 / np.sqrt(n), _CLUMPED, [0, 1]))


def _smoothed(values: np.ndarray, pool: _Pool) -> np.ndarray:
    """Average each production query's value with those of the production queries near it."""
    near = pool.near[pool.n :] - pool.n
    around = np.where(near >= 0, values[np.maximum(near, 0)], values[:, None])
    return (values + around.mean(axis=1)) / 2


def _to_others(rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Similarities, where row i is never compared with target i, which is the same query."""
    similarities = rows @ targets.T
    np.fill_diagonal(similarities, -1)
    return similarities
