"""Group production's queries into topics. The eval set plays no part, so editing it moves none.

Each query is first moved toward its nearest neighbours, which keeps its subject and averages out
its wording. Average-linkage clustering then joins queries until the groups are far apart.
"""

import math

import numpy as np

from evaldrift.models.vectors import distinct, nearest, sample_by_count, sum_of, unit

SCATTERED = -1  # the topic number of a query that is in no topic
LEAST_ROWS = 3  # in a topic, since a pair may be a coincidence
MAX_CLUSTERED = 2000  # distinct queries; the rest join the nearest cluster
TOPIC_DISTANCE = 0.25  # groups that are further apart than this cosine distance stay apart
SUBJECT_DISTANCE = 0.4  # topics that are within this of each other are on one subject

_QUERIES_PER_NEIGHBOUR = 20  # sets how many neighbours count: 2 for 100 queries, 10 for 2,000


def find_topics(prod: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a topic number for each row: 0 for the busiest topic, `SCATTERED` for a row in none.

    Rows are unit vectors. Repeats count as traffic, so one much repeated query can be a topic.
    """
    queries = distinct(prod)
    rows = unit(queries.rows - common_part(queries.rows))
    sampled, _ = sample_by_count(queries.counts, MAX_CLUSTERED, rng)
    cluster_of_sampled = _cluster(rows[sampled], queries.counts[sampled])

    cluster = np.empty(len(rows), dtype=np.intp)
    cluster[sampled] = cluster_of_sampled
    rest = np.setdiff1d(np.arange(len(rows)), sampled)
    if len(rest):
        centres = unit(sums_by(cluster_of_sampled, rows[sampled]))
        cluster[rest] = nearest(rows[rest], centres, 1)[0][:, 0]

    # Size is judged in the sample. In a large log, every odd query would otherwise gather a topic.
    is_topic = np.bincount(cluster_of_sampled, queries.counts[sampled]) >= LEAST_ROWS
    size = np.bincount(cluster, queries.counts) * is_topic
    rank = np.argsort(np.argsort(-size, kind="stable"))
    return np.where(size > 0, rank, SCATTERED)[cluster][queries.inverse]


def common_part(rows: np.ndarray) -> np.ndarray:
    """Return what all queries share, which differs by model and domain and hides the topics.

    It falls just short of the mean, so that taking it from a lone query leaves something.
    """
    return rows.sum(axis=0) / (len(rows) + 1)


def sums_by(group: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the sum of each group's rows. A row with a negative group number is left out."""
    from scipy.sparse import csr_array

    grouped = np.flatnonzero(group >= 0)
    ones = np.ones(len(grouped), dtype=rows.dtype)
    membership = csr_array((ones, (group[grouped], grouped)), shape=(group.max() + 1, len(rows)))
    return membership @ rows


def linkage_tree(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Join two or more distinct queries step by step, and return the steps as SciPy lists them."""
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    rows = _moved_toward_neighbours(rows, counts)
    return linkage(squareform(np.maximum(1 - rows @ rows.T, 0), checks=False), "average")


def _moved_toward_neighbours(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    # Among a handful of distinct queries, even the nearest is likely to be on another topic.
    most_neighbours = len(rows) // _QUERIES_PER_NEIGHBOUR
    neighbour_count = min(round(math.sqrt(len(rows) / _QUERIES_PER_NEIGHBOUR)), most_neighbours)
    if not neighbour_count:
        return rows
    neighbours = nearest(rows, rows, 1 + neighbour_count)[0][:, 1:]
    # A much repeated query stays put, so that it is not absorbed by a topic it has no part in.
    own_weight = np.maximum(counts / np.median(counts) / neighbour_count, 1 / 2).astype(rows.dtype)
    for _ in range(2):
        rows = unit(own_weight[:, None] * rows + sum_of(rows, neighbours) / neighbour_count)
    return rows


def _cluster(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster

    if len(rows) == 1:
        return np.zeros(1, dtype=np.intp)
    return fcluster(linkage_tree(rows, counts), TOPIC_DISTANCE, "distance") - 1
