"""Eval and production samples with a known share of new traffic, cut from a labelled set."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.query_sets import CachedEncoder, read
from evaldrift.text.prepare import prepare

DESIGNS = ("random", "skewed", "paraphrase", "sparse")
SETS = ("banking77", "clinc150")
HIDDEN_LABELS = 0.3


@dataclass(frozen=True)
class Scenario:
    """Row numbers in the labelled set, and which production rows have a hidden label."""

    evals: np.ndarray
    prod: np.ndarray
    is_new: np.ndarray


class LabelledSet:
    """A set's texts, their labels as numbers, and the vectors that evaldrift would use."""

    def __init__(self, path: Path, encoder: CachedEncoder, rows: np.ndarray | slice = slice(None)):
        self.texts = read(path)[rows]
        names = read(path, "label")[rows].astype(str)
        self.label_names, self.labels = np.unique(names, return_inverse=True)
        self.vectors = encoder.encode(prepare(self.texts.tolist())[0])

    def draw(self, design: str, new_share: float, seed: int) -> Scenario:
        return scenario(self.vectors, self.labels, design, new_share, seed)

    def sides(self, drawn: Scenario) -> tuple[np.ndarray, np.ndarray]:
        return self.vectors[drawn.evals], self.vectors[drawn.prod]


def scenario(
    vectors: np.ndarray, labels: np.ndarray, design: str, new_share: float, seed: int
) -> Scenario:
    """Hide 30% of the labels from the eval set, and draw `new_share` of the traffic from them.

    random      500 eval queries, drawn as the 2,000 production queries are
    skewed      the same eval set; 1,000 production queries whose labels follow Zipf's law
    sparse      two or more eval queries per label, 100 to 200 in all, as people write them
    paraphrase  the sparse set, each query with its three nearest of the same label
    """
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(np.unique(labels))
    known = shuffled[round(HIDDEN_LABELS * len(shuffled)) :]
    hidden = ~np.isin(labels, known)
    pool = rng.permutation(np.flatnonzero(~hidden))
    evals = _eval_rows(vectors, [pool[labels[pool] == label] for label in known], pool, design)

    pool = pool[~np.isin(pool, evals)]
    size, chances = 2000, None
    if design == "skewed":
        rank = dict(zip(known, range(1, len(known) + 1), strict=True))
        zipf = 1 / np.array([rank[label] for label in labels[pool]])
        size, chances = 1000, zipf / zipf.sum()
    new = round(new_share * size)
    old_rows = rng.choice(pool, size - new, replace=False, p=chances)
    prod = np.concatenate([old_rows, rng.choice(np.flatnonzero(hidden), new, replace=False)])
    return Scenario(evals, prod, hidden[prod])


def _eval_rows(
    vectors: np.ndarray, by_label: list[np.ndarray], pool: np.ndarray, design: str
) -> np.ndarray:
    if design in ("random", "skewed"):
        return pool[:500]
    each = max(2, 100 // len(by_label))
    if design == "sparse":
        return np.concatenate([rows[:each] for rows in by_label])
    return np.unique(
        [
            rows[np.argsort(-vectors[rows] @ vectors[written])[:4]]
            for rows in by_label
            for written in rows[:each]
        ]
    )
