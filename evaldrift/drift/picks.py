"""Choose the production queries that would add most to the eval set, for `refresh` and `label`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from evaldrift.drift.coverage import Coverage
from evaldrift.drift.rulings import TopicStatus
from evaldrift.models.vectors import centred, distinct, nearest, sample_by_count, toward_topic

NO_ROW = -1

_MAX_CANDIDATES = 3000
_LEAST_GAIN = 0.0005  # a pick that gains less (share of traffic times similarity) fills no gap


@dataclass(frozen=True)
class Candidates:
    """Distinct production queries that the eval set lacks: all of them, or a large sample."""

    rows: np.ndarray  # a production row for each, or NO_ROW if none of its rows may be picked
    need: np.ndarray  # the share of traffic that each stands for, weighted by how much it matters
    similarities: np.ndarray  # of each to each other
    nearness: np.ndarray  # of each to the eval set, as a column
    other_rows: np.ndarray  # those that the sample left out

    def gains(self, need: np.ndarray, nearness: np.ndarray) -> np.ndarray:
        """Return how much traffic each would bring nearer to the eval set, and by how much."""
        return need.astype(np.float32) @ np.maximum(self.similarities - nearness, 0)


def candidates_among(
    evals: np.ndarray,
    prod: np.ndarray,
    in_scope: np.ndarray,
    eligible: np.ndarray,
    worth: np.ndarray,
    rng: np.random.Generator,
) -> Candidates | None:
    """`in_scope`, `eligible` and `worth` have a value for each production row."""
    pool = distinct(np.vstack([evals, prod]))
    query = pool.inverse[len(evals) :]
    is_open = (pool.first[query] >= len(evals)) & in_scope
    allowed = is_open & eligible
    if not allowed.any():
        return None
    # Each distinct query's first row that may be picked. Writing backwards lets the first win.
    row_of = np.full(len(pool.rows), NO_ROW)
    row_of[query[allowed][::-1]] = np.flatnonzero(allowed)[::-1]
    open_queries = np.unique(query[is_open])
    kept, traffic = sample_by_count(pool.counts[open_queries], _MAX_CANDIDATES, rng)
    queries = open_queries[kept]
    need = traffic * np.bincount(query, worth)[queries] / pool.counts[queries]
    need /= max(need.sum(), 1e-12)
    similarities, nearness = _similarities(pool.rows[pool.first < len(evals)], pool.rows[queries])
    others = row_of[np.setdiff1d(open_queries, queries)]
    return Candidates(row_of[queries], need, similarities, nearness, others[others != NO_ROW])


def pick_for_gaps(
    evals: np.ndarray,
    prod: np.ndarray,
    coverage: Coverage,
    count: int,
    rng: np.random.Generator,
    *,
    weights: np.ndarray | None = None,
    eligible: np.ndarray | None = None,
    strata: Sequence[np.ndarray] = (),
) -> list[int]:
    """Up to `count` production rows, uncovered ones first: distinct, in scope and not in `evals`.

    `weights` say how much each row matters, such as by the harm done. A row that is not
    `eligible`, such as a fragment, counts as traffic but is never picked. Once the gaps are
    filled, picks come from the `strata` that the eval set is shortest of. Each stratum labels
    the eval rows, then the production rows.
    """
    picks = islice(_best_picks_first(evals, prod, coverage, rng, weights, eligible, strata), count)
    return sorted(picks, key=lambda row: not coverage.uncovered[row])


def pick_until(
    evals: np.ndarray,
    prod: np.ndarray,
    coverage_with: Callable[[Sequence[int]], Coverage],
    target: float,
    rng: np.random.Generator,
    *,
    weights: np.ndarray | None = None,
    eligible: np.ndarray | None = None,
) -> list[int]:
    """Picks that bring this traffic's uncovered share down to `target`, or as near as any can.

    `coverage_with` measures it with some picks added. Other traffic will read a little higher,
    as these picks were made for this.
    """
    first = coverage = coverage_with(())
    offered = _best_picks_first(evals, prod, first, rng, weights, eligible, ())
    pickable = first.in_scope if eligible is None else first.in_scope & eligible
    picks: list[int] = []
    while True:
        left, before = coverage.uncovered.copy(), len(picks)
        topic_of_row = {row: topic for topic in coverage.topics for row in topic.prod_rows}
        while left.sum() > target * first.in_scope.sum() and (left & pickable).any():
            row = next(offered, None)
            if row is None:
                break
            picks.append(row)
            left[row] = False
            if row in topic_of_row:
                left[list(topic_of_row[row].prod_rows)] = False
        if len(picks) == before:
            return sorted(picks, key=lambda row: not first.uncovered[row])
        # Picks move the required fit too, so the count above is checked against a new ledger.
        coverage = coverage_with(picks)


def pick_sample(
    evals: np.ndarray, prod: np.ndarray, count: int, rng: np.random.Generator
) -> list[int]:
    """Production rows drawn at random, so a repeated query is likelier, but is picked only once."""
    pool = distinct(np.vstack([evals, prod]))
    unseen = pool.first >= len(evals)
    rows, counts = pool.first[unseen] - len(evals), pool.counts[unseen]
    return rows[np.argsort(rng.exponential(size=len(rows)) / counts)[:count]].tolist()


def _best_picks_first(
    evals: np.ndarray,
    prod: np.ndarray,
    coverage: Coverage,
    rng: np.random.Generator,
    weights: np.ndarray | None,
    eligible: np.ndarray | None,
    strata: Sequence[np.ndarray],
) -> Iterator[int]:
    """Greedy facility location: each pick brings the most traffic nearer to the eval set.

    That favours the typical queries of large missing topics. It is not confined to them, because
    a small new subject often hides inside a covered topic. The team's rulings do bind it.
    """
    if eligible is None:
        eligible = np.ones(len(prod), dtype=bool)
    pool = distinct(np.vstack([evals, prod]))
    allowed = (pool.first[pool.inverse[len(evals) :]] >= len(evals)) & eligible
    worth = np.ones(len(prod)) if weights is None else weights.astype(float)
    picks: list[int] = []
    for topic in coverage.topics:
        if topic.ruling is not None and topic.status is TopicStatus.MISSING:
            picks += islice(filter(allowed.item, topic.prod_rows), 1)
        elif topic.ruling is not None:
            worth[list(topic.prod_rows)] = 0
    yield from picks

    known = np.vstack([evals, prod[picks]])
    candidates = candidates_among(known, prod, coverage.in_scope, eligible, worth, rng)
    if candidates is None:
        return
    rows, need, similarities = candidates.rows, candidates.need, candidates.similarities
    nearness = candidates.nearness.copy()
    gains = candidates.gains(need, nearness).astype(float)
    free = rows != NO_ROW
    while free.any():
        choices = free
        if strata and gains[free].max() < _LEAST_GAIN:
            shortage = _shortage(strata, len(evals), picks)[rows]
            worst = shortage[free].max()
            choices = free & (shortage >= min(worst, worst / 2))
        best = int(np.where(choices, gains, -np.inf).argmax())
        picks.append(int(rows[best]))
        yield picks[-1]
        free[best] = False
        helped = similarities[:, best] > nearness[:, 0]
        before, after = nearness[helped], similarities[helped, best, None]
        gains -= need[helped] @ (np.clip(similarities[helped], before, after) - before)
        nearness[helped] = after

    yield from rng.permutation(candidates.other_rows).tolist()


def _similarities(known: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the candidates' similarities to each other, and to the eval set.

    The second is the mean over the two nearest eval queries, since one may be near by chance.
    """
    pool = toward_topic(np.vstack(centred(known, candidates)))
    known, candidates = np.split(pool, [len(known)])
    if not len(known):
        return candidates @ candidates.T, np.zeros((len(candidates), 1), dtype=np.float32)
    return candidates @ candidates.T, nearest(candidates, known, 2)[1].mean(axis=1, keepdims=True)


def _shortage(strata: Sequence[np.ndarray], eval_n: int, picks: list[int]) -> np.ndarray:
    """For each production row, how far its labels' shares of the eval set are below traffic's."""
    total = np.zeros(len(strata[0]) - eval_n)
    for labels in strata:
        of_prod, label_count = labels[eval_n:], labels.max() + 1
        of_evals = np.concatenate([labels[:eval_n], of_prod[picks]])
        wanted = np.bincount(of_prod, minlength=label_count) / len(of_prod)
        held = np.bincount(of_evals, minlength=label_count) / max(len(of_evals), 1)
        total += (wanted - held)[of_prod]
    return total
