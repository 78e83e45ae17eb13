"""Each of production's topics is covered, missing or out of scope.

A topic is covered when an eval query's fit clears the bar; when the eval set holds one of the
topic's own queries; or when eval queries mingle with its own, as those of a large sample would.
The uncovered share is the missing topics' shares plus the scattered figure.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from evaldrift.drift.bar import Tuning, bar_for, best_fits, chance_missing, reach_of
from evaldrift.drift.layout import lay_out
from evaldrift.drift.rulings import Cover, Ruling, ruled_topics
from evaldrift.drift.survey import Survey, survey_of
from evaldrift.drift.topics import SCATTERED
from evaldrift.models.vectors import distinct, largest

LEVEL = 0.9  # of the interval
LEAST_TRAFFIC = 150  # rows in scope; with fewer, topics blur together and the share reads low

_AMPLE_TRAFFIC = 2 * LEAST_TRAFFIC  # from here on, they blur too little to fake a Fresh
_MOST_SCATTERED = 0.2  # with less traffic than that, a Fresh may have this much in no topic
_FRESH, _STALE = 1 / 7, 0.25  # the verdict's lines
_NEAREST = 3  # eval queries shown beside a topic


@dataclass(frozen=True)
class Finding:
    status: Cover
    share: float  # of the traffic in scope; for a topic that is out of scope, of all traffic
    prod_rows: tuple[int, ...]  # most typical first, then the repeats in the same order
    distinct_n: int  # so many of `prod_rows`, from the start, are different queries
    eval_rows: tuple[int, ...]  # those that belong, best first; none unless it is covered
    nearest_eval_rows: tuple[int, ...]
    chance_missing: float  # 0 or 1 once settled; otherwise a ranking, not a calibrated chance
    ruling: Cover | None  # the team's, if that decided it


@dataclass(frozen=True)
class Estimate:
    """The uncovered share of the traffic in scope, with an interval at `LEVEL`."""

    share: float  # the missing topics' shares, plus `scattered`
    low: float
    high: float
    scattered: float  # uncovered traffic that is in no topic


@dataclass(frozen=True)
class Coverage:
    estimate: Estimate | None  # None when there is too little traffic
    wanted_rows: int  # about so many more production rows, in scope, would then give one
    topics: tuple[Finding, ...]  # by topic number, so the busiest is first
    uncovered: np.ndarray  # a flag for each production row
    in_scope: np.ndarray  # likewise

    @property
    def out_of_scope(self) -> float:
        """As a share of all traffic."""
        return 1 - float(self.in_scope.mean())


def measure_coverage(
    evals: np.ndarray, prod: np.ndarray, topic: np.ndarray, rulings: Sequence[Ruling] = ()
) -> Coverage:
    """Rows are unit vectors, one or more a side. `topic` is what `find_topics(prod)` gave."""
    if topic.max() == SCATTERED:
        return _without_topics(evals, prod)
    return coverage_of(survey_of(evals, lay_out(prod, topic)), rulings, Tuning())


def coverage_of(survey: Survey, rulings: Sequence[Ruling], tuning: Tuning) -> Coverage:
    layout, ruled = survey.layout, ruled_topics(rulings, survey, tuning)
    topic = layout.row_topic
    in_scope = ~np.isin(topic, [n for n, status in ruled.items() if status is Cover.OUT_OF_SCOPE])
    total = int(in_scope.sum())

    reach, fits = reach_of(survey), best_fits(survey, tuning.highest_bar)
    for number, status in ruled.items():
        # Out of scope excuses the topic alone, and not the scattered queries that follow it.
        if status is not Cover.OUT_OF_SCOPE:
            fits[number] = np.inf if status is Cover.COVERED else -np.inf
    bar = bar_for(reach, tuning)
    chances = chance_missing(fits, bar)
    by_row = survey.by_row(chances, 0) * in_scope
    nearest_evals = survey.pool.first[largest(survey.fits, _NEAREST)[0]]
    topics = []
    for number, rows in enumerate(layout.rows):
        status = ruled.get(number, Cover.MISSING if chances[number] > 0.5 else Cover.COVERED)
        out = status is Cover.OUT_OF_SCOPE
        topics.append(
            Finding(
                status,
                share=len(rows) / (len(topic) if out else total),
                prod_rows=rows,
                distinct_n=int(layout.sizes[number]),
                eval_rows=_belonging(survey, number, bar) if status is Cover.COVERED else (),
                nearest_eval_rows=tuple(nearest_evals[number].tolist()),
                chance_missing=0.0 if out else float(chances[number]),
                ruling=ruled.get(number),
            )
        )
    estimate = None
    if total:
        strays = topic[in_scope] == SCATTERED
        error = error_of(by_row[in_scope], reach.thinness, tuning.margin)
        found = _estimate(by_row[in_scope] > 0.5, strays, error)
        all_copies = survey.copy.min() >= 0
        estimate = found if all_copies or total >= _rows_needed(found, strays) else None
    wanted = 0 if estimate else _AMPLE_TRAFFIC - total
    return Coverage(estimate, wanted, tuple(topics), by_row > 0.5, in_scope)


def error_of(chances: np.ndarray, thinness: float, margin: float) -> float:
    """Half of the interval, from each row's chance of being uncovered.

    It grows with the traffic near the bar, with thin topics, and by the most that sampling adds.
    """
    # Sorted, so that the row order cannot reach the last digit of the sum.
    doubt = float(np.sort(np.minimum(chances, 1 - chances)).mean())
    noise = NormalDist().inv_cdf((1 + LEVEL) / 2) / (2 * math.sqrt(len(chances)))
    return margin * math.sqrt(doubt * thinness) + noise


def _rows_needed(found: Estimate, is_scattered: np.ndarray) -> int:
    """Thin traffic hides gaps and does not invent them, so a good answer needs the most."""
    if found.low > _STALE:
        return 0
    unearned = found.share <= _FRESH and is_scattered.mean() > _MOST_SCATTERED
    return _AMPLE_TRAFFIC if unearned else LEAST_TRAFFIC


def _without_topics(evals: np.ndarray, prod: np.ndarray) -> Coverage:
    """No three queries are alike, so all that can be told is which are in the eval set."""
    pool = distinct(np.vstack([evals, prod]))
    unseen = pool.first[pool.inverse[len(evals) :]] >= len(evals)
    every = np.ones(len(prod), dtype=bool)
    estimate = (
        None if unseen.any() else _estimate(unseen, every, error_of(np.zeros(len(prod)), 0, 0))
    )
    wanted = 0 if estimate else max(_AMPLE_TRAFFIC - len(prod), len(prod))
    return Coverage(estimate, wanted, (), unseen, every)


def _belonging(survey: Survey, number: int, bar: float) -> tuple[int, ...]:
    """Eval rows that cover the topic in any of the three ways. One may serve several topics."""
    fits, members = survey.fits[number], survey.layout.topic == number
    vouched = np.concatenate([survey.copy[members], survey.partner[members]])
    belongs = fits >= bar
    belongs[vouched[vouched >= 0]] = True
    rows = np.flatnonzero(belongs[survey.pool.inverse])
    return tuple(rows[np.argsort(-fits[survey.pool.inverse[rows]], kind="stable")].tolist())


def _estimate(uncovered: np.ndarray, is_scattered: np.ndarray, error: float) -> Estimate:
    share, scattered = float(uncovered.mean()), float((uncovered & is_scattered).mean())
    return Estimate(share, max(share - error, 0.0), min(share + error, 1.0), scattered)
