"""Topics that one side has and the other lacks."""

from dataclasses import dataclass

import numpy as np

from evaldrift.measures.coverage import Coverage
from evaldrift.measures.vectors import centred, distinct, nearest, sum_of, thin, unit


@dataclass(frozen=True)
class Group:
    prod_rows: tuple[int, ...]
    eval_rows: tuple[int, ...]


@dataclass(frozen=True)
class Topics:
    missing: tuple[Group, ...]  # largest first
    retired: tuple[Group, ...]


def find_topics(
    evals: np.ndarray, prod: np.ndarray, coverage: Coverage, rng: np.random.Generator
) -> Topics:
    from scipy.cluster.hierarchy import fcluster, linkage

    pool = distinct(np.vstack([evals, prod]))
    if len(pool.rows) < 2:
        return Topics((), ())
    (rows,) = centred(pool.rows)
    modes = sample = rows[thin(pool.counts, 2500, rng)[0]]
    near, _ = nearest(sample, sample, min(9, 1 + len(sample) // 10))
    for _ in range(2):
        modes = unit(sum_of(modes, near))
    labels = fcluster(linkage(modes, "average", "cosine"), 0.3, "distance")
    labels = labels[nearest(rows, sample, 1)[0][:, 0]][pool.inverse]
    ours, theirs = np.split(labels, [len(evals)])
    groups = [
        Group(*(tuple(np.flatnonzero(side == label).tolist()) for side in (theirs, ours)))
        for label in np.unique(labels)
    ]
    missing = [
        g for g in groups if not g.eval_rows and len(g.prod_rows) * len(evals) > 5 * len(prod)
    ]
    retired = [g for g in groups if not g.prod_rows and len(g.eval_rows) >= 5]
    return Topics(tuple(sorted(missing, key=lambda g: -len(g.prod_rows))), tuple(retired))
