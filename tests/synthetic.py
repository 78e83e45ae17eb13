"""Made-up embeddings: each topic is a direction, and each query is that plus noise."""

import numpy as np

from evaldrift.drift.coverage import measure_coverage
from evaldrift.drift.topics import find_topics

_CENTRES = np.random.default_rng(0).normal(size=(60, 96))


def queries(topics, each, seed, noise=0.7):
    """`each` queries of every topic, one topic after another."""
    rows = np.repeat(_CENTRES[list(topics)], each, axis=0)
    return reworded(rows / np.sqrt(96), seed, noise)


def reworded(rows, seed, noise):
    rows = rows + noise * np.random.default_rng(seed).normal(size=rows.shape) / np.sqrt(96)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def rng():
    return np.random.default_rng(0)


def measure(evals, prod, rulings=()):
    return measure_coverage(evals, prod, find_topics(prod, rng()), rulings)
