"""Which production queries to label next."""

from collections.abc import Sequence

import numpy as np

from evaldrift.drift.coverage import measure_coverage
from evaldrift.models.vectors import centred, distinct, nearest, thin, toward_topic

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
    doubt = max(coverage.high - coverage.share, 0.01)  # that a query taken for covered is not
    need = traffic / len(prod) * (coverage.uncovered[rows] + doubt)
    similarities, served = _similarities(distinct(evals).rows, prod[rows])
    gains = need @ np.maximum(similarities - served, 0)

    picks: list[int] = []
    free = np.ones(len(rows), dtype=bool)
    for _ in range(min(count, len(rows))):
        allowed = free
        if strata and gains[free].max() < _GAP:
            shortage = _shortage(strata, len(evals), picks)[rows]
            worst = shortage[free].max()
            allowed = free & (shortage >= min(worst, worst / 2))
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


def _similarities(known: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Among the candidates, and from each to its two nearest eval queries: one may be a stray."""
    pool = toward_topic(np.vstack(centred(known, candidates)))
    known, candidates = np.split(pool, [len(known)])
    return candidates @ candidates.T, nearest(candidates, known, 2)[1].mean(axis=1, keepdims=True)


def _shortage(strata: Sequence[np.ndarray], eval_n: int, picks: list[int]) -> np.ndarray:
    """For each production row, how far its labels' shares of the eval set are below traffic's."""
    total = np.zeros(len(strata[0]) - eval_n)
    for labels in strata:
        theirs, size = labels[eval_n:], labels.max() + 1
        ours = np.concatenate([labels[:eval_n], theirs[picks]])
        wanted, held = (np.bincount(side, minlength=size) / len(side) for side in (theirs, ours))
        total += (wanted - held)[theirs]
    return total
