"""K-Means over query vectors."""

import zlib
from collections.abc import Sequence

import numpy as np

from evaldrift.measures.vectors import unit
from evaldrift.measures.words import words_of

_MOST_IN_TREE, _MOST_STEPS = 2000, 100
_WORD_DIMENSIONS = 1024


def k_means(vectors: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's cluster, numbered from the largest. Equal rows share a cluster.

    Lloyd's steps start from Ward's tree (1963), which minimises the same sum of squares. That
    needs no random restarts, nor scikit-learn, whose import would double a cached run's time.
    """
    from scipy.cluster.hierarchy import fcluster, ward

    # Sorting the rows makes the result independent of their order.
    distinct, rows, counts = np.unique(vectors, axis=0, return_inverse=True, return_counts=True)
    if len(distinct) == 1:
        return np.zeros(len(vectors), dtype=int)
    start = distinct[np.sort(rng.permutation(len(distinct))[:_MOST_IN_TREE])]
    labels = nearest_cluster(start, fcluster(ward(start), k, "maxclust"), distinct)
    repeated = np.repeat(distinct, counts, axis=0)
    for _ in range(_MOST_STEPS):
        before, labels = labels, nearest_cluster(repeated, np.repeat(labels, counts), distinct)
        if (labels == before).all():
            break
    _, labels, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[labels]


def nearest_cluster(members: np.ndarray, labels: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """For each vector, the label whose members' centroid is nearest."""
    names = np.unique(labels)
    centroids = np.array([members[labels == name].mean(axis=0) for name in names])
    return names[(vectors @ centroids.T - (centroids**2).sum(axis=1) / 2).argmax(axis=1)]


def word_vectors(texts: Sequence[str]) -> np.ndarray:
    """Hashed bags of words, to cluster on when there is no model."""
    vectors = np.zeros((len(texts), _WORD_DIMENSIONS), dtype=np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        vector[[zlib.crc32(word.encode()) % _WORD_DIMENSIONS for word in words_of(text)]] = 1
    return unit(vectors)
