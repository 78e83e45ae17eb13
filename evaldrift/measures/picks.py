"""Which production queries to label next."""

from collections.abc import Sequence

import numpy as np

from evaldrift.measures.vectors import centred, distinct, nearest


def pick_for_gaps(
    evals: np.ndarray,
    prod: np.ndarray,
    count: int,
    rng: np.random.Generator,
    *,
    strata: Sequence[np.ndarray] = (),
) -> list[int]:
    rows = np.array(pick_sample(evals, prod, 2000, rng), dtype=int)
    if not len(rows):
        return []
    known, asked = centred(evals, prod[rows])
    served, similarities = nearest(asked, known, 1)[1][:, 0], asked @ asked.T
    picks = []
    for _ in range(min(count, len(rows))):
        gains = np.maximum(similarities - served, 0).sum(axis=1)
        picks.append(int(gains.argmax()))
        served = np.maximum(served, similarities[picks[-1]])
    return [int(rows[pick]) for pick in dict.fromkeys(picks)]


def pick_sample(
    evals: np.ndarray, prod: np.ndarray, count: int, rng: np.random.Generator
) -> list[int]:
    theirs = distinct(prod)
    order = np.argsort(rng.exponential(size=len(theirs.rows)) / theirs.counts)
    unseen = nearest(theirs.rows, evals, 1)[1][:, 0] < 0.9999
    return theirs.first[order[unseen[order]][:count]].tolist()
