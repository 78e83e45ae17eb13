"""Production's topics. The eval set plays no part, so editing it never redraws them."""

import math

import numpy as np

from evaldrift.models.vectors import distinct, nearest, sum_of, thin, unit

SCATTERED = -1
LEAST_ROWS = 3  # a pair may be a coincidence
MAX_CLUSTERED = 2000  # distinct queries; the rest join the nearest cluster

_CUT = 0.25  # cosine distance between topics
_SPARSITY = 20  # neighbours are the root of the queries over this: 2 for 100, 10 for 2,000


def find_topics(prod: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A topic number for each row: 0 for the busiest topic, `SCATTERED` for a row in none.

    Rows are unit vectors. Repeats count as traffic, so one much repeated query can be a topic.
    """
    pool = distinct(prod)
    rows = unit(pool.rows - common_part(pool.rows))
    kept, _ = thin(pool.counts, MAX_CLUSTERED, rng)
    sampled = _cluster(_modes(rows[kept], pool.counts[kept]))

    cluster = np.empty(len(rows), dtype=np.intp)
    cluster[kept] = sampled
    rest = np.setdiff1d(np.arange(len(rows)), kept)
    if len(rest):
        cluster[rest] = nearest(rows[rest], unit(sums_by(sampled, rows[kept])), 1)[0][:, 0]

    # Size is judged in the sample, or in a large log every stray would gather a topic round it.
    is_topic = np.bincount(sampled, pool.counts[kept]) >= LEAST_ROWS
    size = np.bincount(cluster, pool.counts) * is_topic
    rank = np.argsort(np.argsort(-size, kind="stable"))
    return np.where(size > 0, rank, SCATTERED)[cluster][pool.inverse]


def common_part(rows: np.ndarray) -> np.ndarray:
    """What all queries share, which differs by model and domain and hides the topics.

    It falls just short of the mean, so that taking it from a lone query leaves something.
    """
    return rows.sum(axis=0) / (len(rows) + 1)


def sums_by(group: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sum of each group's rows. A row in a negative group is left out."""
    from scipy.sparse import csr_array

    at = np.flatnonzero(group >= 0)
    ones = np.ones(len(at), dtype=rows.dtype)
    return csr_array((ones, (group[at], at)), shape=(group.max() + 1, len(rows))) @ rows


def _modes(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Move each query toward its neighbours, which keeps its topic and averages out its wording."""
    # Among a handful of distinct queries, even the nearest is likely to be on another topic.
    k = min(round(math.sqrt(len(rows) / _SPARSITY)), len(rows) // _SPARSITY)
    if not k:
        return rows
    near = nearest(rows, rows, 1 + k)[0][:, 1:]
    # A much repeated query stays put, so that it is not absorbed by a topic it has no part in.
    inertia = np.maximum(counts / np.median(counts) / k, 1 / 2).astype(rows.dtype)
    for _ in range(2):
        rows = unit(inertia[:, None] * rows + sum_of(rows, near) / k)
    return rows


def _cluster(rows: np.ndarray) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(rows) == 1:
        return np.zeros(1, dtype=np.intp)
    distances = squareform(np.maximum(1 - rows @ rows.T, 0), checks=False)
    return fcluster(linkage(distances, "average"), _CUT, "distance") - 1
