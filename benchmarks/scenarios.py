"""Eval and production samples with a known share of new traffic, cut from a labelled set."""

from pathlib import Path

import numpy as np

from benchmarks.query_sets import CachedEncoder, read
from evaldrift.text.prepare import prepare

SETS = ("banking77", "clinc150")
HIDDEN_LABELS = 0.3


class LabelledSet:
    """A set's texts, their labels as numbers, and the vectors that evaldrift would use."""

    def __init__(self, path: Path, encoder: CachedEncoder, rows: np.ndarray | slice = slice(None)):
        self.texts = read(path)[rows]
        names = read(path, "label")[rows].astype(str)
        self.label_names, self.labels = np.unique(names, return_inverse=True)
        self.vectors = encoder.encode(prepare(self.texts.tolist())[0])


def sampled(
    labels: np.ndarray, new_share: float, seed: int, *, skewed: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """500 eval rows that lack 30% of the labels, and traffic with `new_share` on those labels.

    The traffic is 2,000 rows drawn as the eval set is, or if `skewed` 1,000 by Zipf's law.
    """
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(np.unique(labels))
    known = shuffled[round(HIDDEN_LABELS * len(shuffled)) :]
    hidden = ~np.isin(labels, known)
    evals, pool = np.split(rng.permutation(np.flatnonzero(~hidden)), [500])
    size, chances = 2000, None
    if skewed:
        rank = dict(zip(known, range(1, len(known) + 1), strict=True))
        zipf = 1 / np.array([rank[label] for label in labels[pool]])
        size, chances = 1000, zipf / zipf.sum()
    new = round(new_share * size)
    old_rows = rng.choice(pool, size - new, replace=False, p=chances)
    return evals, np.concatenate([old_rows, rng.choice(np.flatnonzero(hidden), new, replace=False)])
