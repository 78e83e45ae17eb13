"""Topics that one side has and the other lacks."""

from dataclasses import dataclass

import numpy as np

from evaldrift.drift.coverage import Coverage
from evaldrift.models.vectors import centred, distinct, nearest, sum_of, thin, unit

_MAX_EVALS, _MAX_TRAFFIC = 1000, 2000  # distinct queries clustered; the rest join their nearest
_NEIGHBOURS = 8
_CUT = 0.3  # cosine distance between topics
_LEAST_ROWS, _LEAST_SHARE = 3, 0.005
_FALSE_ALARMS = 0.02  # chance of listing a topic when both sides are samples of one source
_WIDE = 0.22  # an interval this wide cannot tell which queries are uncovered


@dataclass(frozen=True)
class Group:
    prod_rows: tuple[int, ...]
    eval_rows: tuple[int, ...]


@dataclass(frozen=True)
class Topics:
    missing: tuple[Group, ...]  # uncovered, largest first
    retired: tuple[Group, ...]  # in the eval set, but no longer asked about


def find_topics(
    evals: np.ndarray, prod: np.ndarray, coverage: Coverage, rng: np.random.Generator
) -> Topics:
    """Cluster both sides together, and keep the clusters that are nearly all from one side."""
    ours, theirs = np.split(_cluster(evals, prod, rng), [len(evals)])
    groups = [
        Group(_rows(theirs == label), _rows(ours == label)) for label in np.union1d(ours, theirs)
    ]
    level = _FALSE_ALARMS / len(groups)
    missing = [group for group in groups if _is_missing(group, len(evals), coverage, level)]
    retired = [group for group in groups if _is_retired(group, len(evals), len(prod), level)]
    return Topics(
        tuple(sorted(missing, key=lambda group: -len(group.prod_rows))),
        tuple(sorted(retired, key=lambda group: -len(group.eval_rows))),
    )


def _cluster(evals: np.ndarray, prod: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A topic number for each eval row, then each production row."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    pool = distinct(np.vstack([evals, prod]))
    if len(pool.rows) == 1:
        return pool.inverse
    (rows,) = centred(pool.rows)
    sampled = np.zeros(len(rows), dtype=bool)
    for side, limit in zip(
        np.split(pool.inverse, [len(evals)]), (_MAX_EVALS, _MAX_TRAFFIC), strict=True
    ):
        present, counts = np.unique(side, return_counts=True)
        sampled[present[thin(counts, limit, rng)[0]]] = True

    modes = _modes(rows[sampled], pool.counts[sampled])
    distances = squareform(np.maximum(1 - modes @ modes.T, 0), checks=False)
    labels = np.empty(len(rows), dtype=int)
    labels[sampled] = fcluster(linkage(distances, "average"), _CUT, "distance")
    if not sampled.all():
        labels[~sampled] = labels[sampled][nearest(rows[~sampled], rows[sampled], 1)[0][:, 0]]
    return labels[pool.inverse]


def _modes(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Move each query toward the middle of its topic. A much repeated one is a middle already."""
    near, _ = nearest(rows, rows, 1 + min(_NEIGHBOURS, len(rows) // 20))
    repeats = (counts[:, None] / np.median(counts) - 1).clip(0).astype(rows.dtype)
    for _ in range(2):
        rows = unit(repeats * rows + sum_of(rows, near))
    return rows


def _is_missing(group: Group, eval_n: int, coverage: Coverage, level: float) -> bool:
    asked, tested = len(group.prod_rows), len(group.eval_rows)
    share = asked / coverage.prod_n
    if asked < _LEAST_ROWS or share < _LEAST_SHARE or tested / eval_n > share / 5:
        return False
    if coverage.low > 0 and coverage.uncovered[list(group.prod_rows)].mean() >= 0.5:
        return True
    if coverage.high - coverage.low > _WIDE and not tested:
        return True
    # More than one eval query makes a busy topic thinly tested, not missing.
    return tested <= 1 and _chance_of_so_few(tested, asked, eval_n, coverage.prod_n) < level


def _is_retired(group: Group, eval_n: int, prod_n: int, level: float) -> bool:
    asked, tested = len(group.prod_rows), len(group.eval_rows)
    faded = asked / prod_n <= tested / eval_n / 10
    return faded and _chance_of_so_few(asked, tested, prod_n, eval_n) < level


def _chance_of_so_few(few: int, many: int, side_n: int, other_n: int) -> float:
    """The binomial chance that a topic of this size takes `few` or fewer rows from one side."""
    from scipy.special import bdtr

    return float(bdtr(few, few + many, side_n / (side_n + other_n)))


def _rows(chosen: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(chosen).tolist())
