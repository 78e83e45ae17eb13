"""K-Means over query vectors."""

import zlib
from collections.abc import Sequence

import numpy as np

from evaldrift.measures.words import words_of

_RESTARTS = 10
_WORD_DIMENSIONS = 1024


def k_means(vectors: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's cluster, numbered from the largest. Equal rows share a cluster."""
    from sklearn.cluster import KMeans

    # Sorting the distinct rows makes the result independent of row order.
    distinct, rows, counts = np.unique(vectors, axis=0, return_inverse=True, return_counts=True)
    model = KMeans(min(k, len(distinct)), n_init=_RESTARTS, random_state=int(rng.integers(2**31)))
    labels = model.fit_predict(distinct, sample_weight=counts)[rows]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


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
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
