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

from evaldrift.drift.bar import SOFTNESS, Tuning, bar_for
from evaldrift.drift.layout import lay_out
from evaldrift.drift.rulings import Cover, Ruling, ruled_topics
from evaldrift.drift.survey import Survey, survey_of
from evaldrift.drift.topics import SCATTERED
from evaldrift.models.vectors import distinct, largest

LEVEL = 0.9  # of the interval
LEAST_TRAFFIC = 150  # rows in scope; with fewer, topics blur together and the share reads low

_STALE = 0.25  # the verdict's line; a share surely over it needs no more traffic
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
    layout, ruled = survey.layout, ruled_topics(rulings, survey)
    topic = layout.topic[layout.pool.inverse]
    in_scope = ~np.isin(topic, [n for n, status in ruled.items() if status is Cover.OUT_OF_SCOPE])
    total = int(in_scope.sum())

    bar = bar_for(survey, tuning)
    chances = _chance_missing(survey, ruled, bar, tuning)
    # The appended entry serves the queries that follow no topic, which are covered.
    by_row = np.append(chances, 0)[survey.follows][layout.pool.inverse] * in_scope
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
    estimate = _estimate(by_row[in_scope], topic[in_scope] == SCATTERED, tuning) if total else None
    # Thin traffic hides gaps and does not invent them, so a plain answer stands without more.
    if estimate and total < LEAST_TRAFFIC and estimate.low <= _STALE and survey.copy.min() < 0:
        estimate = None
    wanted = 0 if estimate else LEAST_TRAFFIC - total
    return Coverage(estimate, wanted, tuple(topics), by_row > 0.5, in_scope)


def _without_topics(evals: np.ndarray, prod: np.ndarray) -> Coverage:
    """No three queries are alike, so all that can be told is which are in the eval set."""
    pool = distinct(np.vstack([evals, prod]))
    unseen = pool.first[pool.inverse[len(evals) :]] >= len(evals)
    every = np.ones(len(prod), dtype=bool)
    estimate = None if unseen.any() else _estimate(np.zeros(len(prod)), every, Tuning())
    wanted = 0 if estimate else max(LEAST_TRAFFIC - len(prod), len(prod))
    return Coverage(estimate, wanted, (), unseen, every)


def _chance_missing(
    survey: Survey, ruled: dict[int, Cover], bar: float, tuning: Tuning
) -> np.ndarray:
    """A logistic curve in each topic's best fit, which is one half at the bar."""
    best, mingled = survey.fits.max(axis=1).astype(float), survey.topics_with(survey.partner)
    best[mingled] = np.maximum(best[mingled], tuning.highest_bar)
    best[survey.topics_with(survey.copy)] = np.inf
    for number, status in ruled.items():
        # Out of scope excuses the topic alone, and not the scattered queries that follow it.
        if status is not Cover.OUT_OF_SCOPE:
            best[number] = np.inf if status is Cover.COVERED else -np.inf
    return (1 + np.tanh((bar - best) / SOFTNESS / 2)) / 2


def _belonging(survey: Survey, number: int, bar: float) -> tuple[int, ...]:
    """Eval rows that cover the topic in any of the three ways. One may serve several topics."""
    fits, members = survey.fits[number], survey.layout.topic == number
    vouched = np.concatenate([survey.copy[members], survey.partner[members]])
    belongs = fits >= bar
    belongs[vouched[vouched >= 0]] = True
    rows = np.flatnonzero(belongs[survey.pool.inverse])
    return tuple(rows[np.argsort(-fits[survey.pool.inverse[rows]], kind="stable")].tolist())


def _estimate(chances: np.ndarray, is_scattered: np.ndarray, tuning: Tuning) -> Estimate:
    """The interval widens with the traffic near the bar, and by the most that sampling can add."""
    uncovered = chances > 0.5
    share = float(uncovered.mean())
    # Sorted, so that the row order cannot reach the last digit of the sum.
    doubt = float(np.sort(np.minimum(chances, 1 - chances)).mean())
    noise = NormalDist().inv_cdf((1 + LEVEL) / 2) / (2 * math.sqrt(len(chances)))
    error = tuning.margin * math.sqrt(doubt) + noise
    scattered = float((uncovered & is_scattered).mean())
    return Estimate(share, max(share - error, 0.0), min(share + error, 1.0), scattered)
