"""Which production queries to label next."""

from collections.abc import Sequence

import numpy as np

from evaldrift.measures.coverage import measure_coverage
from evaldrift.measures.vectors import centred, distinct, nearest, thin, toward_topic

_MAX_CANDIDATES = 3000
_GAP = 0.0005  # a pick that gains less (share of traffic times similarity) fills no gap


def pick_for_gaps(
    evals: np.ndarray,
    prod: np.ndarray,
    count: int,
    rng: np.random.Generator,
    *,
    strata: Sequence[np.ndarray] = (),
) -> list[int]:
    """Production rows that bring the most uncovered traffic near an eval query, best first.

    This is greedy facility location. Once the gaps are filled, picks come from the strata that
    the eval set is shortest of. Each stratum labels the eval rows, then the production rows.
    """
    rows, counts = _unseen(evals, prod)
    if not len(rows):
        return []
    kept, traffic = thin(counts, _MAX_CANDIDATES, rng)
    rows = rows[kept]
    coverage = measure_coverage(evals, prod, rng)
    # Where the estimate is unsure, any query may be uncovered.
    need = (
        traffic / len(prod) * (coverage.uncovered[rows] + max(coverage.high - coverage.share, 0.01))
    )
    known, candidates = centred(distinct(evals).rows, prod[rows])
    known, candidates = np.split(toward_topic(np.vstack([known, candidates])), [len(known)])
    similarities = candidates @ candidates.T
    served = nearest(candidates, known, 2)[1].mean(axis=1, keepdims=True)  # one may be a stray
    gains = need @ np.maximum(similarities - served, 0)

    picks: list[int] = []
    free = np.ones(len(rows), dtype=bool)
    for _ in range(min(count, len(rows))):
        allowed = free
        if strata and gains[free].max() < _GAP:
            shortage = sum(_shortage(labels, len(evals), picks) for labels in strata)[rows]
            allowed = free & (shortage >= min(shortage[free].max(), shortage[free].max() / 2))
        best = int(np.where(allowed, gains, -np.inf).argmax())
        picks.append(int(rows[best]))
        free[best] = False
        helped = similarities[:, best] > served[:, 0]
        before, after = served[helped], similarities[helped, best, None]
        gains -= need[helped] @ (np.clip(similarities[helped], before, after) - before)
        served[helped] = after
    if len(picks) < count:  # more were asked for than there were candidates
        picks += pick_sample(np.vstack([evals, prod[picks]]), prod, count - len(picks), rng)
    return picks


def pick_sample(
    evals: np.ndarray, prod: np.ndarray, count: int, rng: np.random.Generator
) -> list[int]:
    """Production rows drawn at random, so a repeated query is likelier, but is picked only once."""
    rows, counts = _unseen(evals, prod)
    return rows[np.argsort(rng.exponential(size=len(rows)) / counts)[:count]].tolist()


def _unseen(evals: np.ndarray, prod: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A production row for each distinct query that the eval set lacks, and its repeats."""
    pool = distinct(np.vstack([evals, prod]))
    unseen = pool.first >= len(evals)
    return pool.first[unseen] - len(evals), pool.counts[unseen]


def _shortage(labels: np.ndarray, eval_n: int, picks: list[int]) -> np.ndarray:
    """For each production row, how far its label's share of the eval set is below production's."""
    theirs = labels[eval_n:]
    ours = np.concatenate([labels[:eval_n], theirs[picks]])
    wanted, held = (
        np.bincount(side, minlength=labels.max() + 1) / len(side) for side in (theirs, ours)
    )
    return (wanted - held)[theirs]
