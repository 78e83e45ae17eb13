"""K-Means, and a tree, over query vectors."""

import zlib
from collections.abc import Sequence

import numpy as np

from evaldrift.models.vectors import distinct, unit
from evaldrift.text.words import words_of

MOST_IN_TREE = 2000
_WORD_DIMENSIONS = 1024


def k_means(vectors: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's cluster, numbered from the largest. Equal rows share a cluster.

    It starts from Ward's tree (1963), which minimises the same sum of squares, and so needs no
    random restarts.
    """
    from scipy.cluster.hierarchy import fcluster, ward
    from sklearn.cluster import KMeans

    unique = distinct(vectors)
    if len(unique.rows) == 1:
        return np.zeros(len(vectors), dtype=int)
    sample = unique.rows[np.sort(rng.permutation(len(unique.rows))[:MOST_IN_TREE])]
    tree = ward(_distances(sample))
    _, first_centres = _centroids(sample, fcluster(tree, k, "maxclust"))
    model = KMeans(len(first_centres), init=first_centres, n_init=1, tol=0, copy_x=False)
    labels = model.fit_predict(unique.rows, sample_weight=unique.counts)
    _, labels, sizes = np.unique(labels[unique.inverse], return_inverse=True, return_counts=True)
    rank_by_size = np.argsort(np.argsort(-sizes, kind="stable"))
    return rank_by_size[labels]


def branches(vectors: np.ndarray) -> list[list[int]]:
    """Return the rows under each branch of Ward's tree, from pairs up to the whole."""
    from scipy.cluster.hierarchy import ward

    members = [[row] for row in range(len(vectors))]
    for left, right in ward(_distances(vectors).round(4))[:, :2].astype(int):
        members.append(members[left] + members[right])
    return members[len(vectors) :]


def nearest_cluster(members: np.ndarray, labels: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """For each vector, the label whose members' centroid is nearest."""
    names, centroids = _centroids(members, labels)
    # This is largest where the Euclidean distance is smallest, and takes one matrix product.
    closeness = vectors @ centroids.T - (centroids**2).sum(axis=1) / 2
    return names[closeness.argmax(axis=1)]


def _distances(rows: np.ndarray) -> np.ndarray:
    """What scipy's `pdist` gives, but by one matrix product."""
    from scipy.spatial.distance import squareform
    from sklearn.metrics import euclidean_distances

    return squareform(euclidean_distances(rows.astype(np.float64)), checks=False)


def _centroids(members: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    names = np.unique(labels)
    return names, np.array([members[labels == name].mean(axis=0) for name in names])


def word_vectors(texts: Sequence[str]) -> np.ndarray:
    """Hashed bags of words, to cluster on when there is no model."""
    vectors = np.zeros((len(texts), _WORD_DIMENSIONS), dtype=np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        vector[[zlib.crc32(word.encode()) % _WORD_DIMENSIONS for word in words_of(text)]] = 1
    return unit(vectors)
