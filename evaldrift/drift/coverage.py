"""Decide which of production's topics the eval set tests, and what share of traffic is left.

The whole method:

1. Production's queries are grouped into topics (`topics.py`). A query in no topic is *scattered*.
2. Each eval query's *fit* to each topic is its cosine with the topic's centre (`topic_fit.py`).
3. One *required fit* is set for the run (`required_fit.py`). It is lower for an eval set that was
   written than for one sampled from traffic, and higher for a large set, where some query fits any
   topic by luck.
4. A topic is *covered* if an eval query reaches the required fit; if the eval set holds one of the
   topic's own queries; or if eval queries *mingle* with the topic, which means that they are the
   nearest neighbours of many of its queries. Otherwise it is *missing*.
5. The team's rulings overrule that, and can put a topic *out of scope* (`rulings.py`).
6. A scattered query takes the status of its nearest neighbour. The *uncovered share* is the traffic
   of the missing topics plus the uncovered scattered queries.
7. Its interval widens with the traffic whose fit is close to the required one, and with sampling.

The method is this project's own and rests on no theorem. Its constants are fitted to labelled
public data by `benchmarks/tuning.py`, and docs/method.md says how well it does.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from evaldrift.drift.required_fit import (
    Tuning,
    best_fits,
    chance_missing,
    expected_fit,
    required_fit,
)
from evaldrift.drift.rulings import Ruling, TopicStatus, ruled_topics
from evaldrift.drift.topic_fit import NO_EVAL_QUERY, EvalFit, find_centres, measure_fit
from evaldrift.drift.topics import SCATTERED
from evaldrift.models.vectors import distinct, largest

LEVEL = 0.9  # of the interval
LEAST_TRAFFIC = 150  # rows in scope; with fewer, topics blur together and the share reads low
FRESH_SHARE, STALE_SHARE = 1 / 7, 0.25  # the most that is Fresh, and the most that is not Stale

_AMPLE_TRAFFIC = 2 * LEAST_TRAFFIC  # from here on, topics blur too little to fake a Fresh
_MOST_SCATTERED = 0.2  # with less traffic than that, a Fresh may have this much in no topic
_NEAREST = 3  # eval queries shown beside a topic


@dataclass(frozen=True)
class Topic:
    """One group of production queries, and whether the eval set tests it."""

    status: TopicStatus
    share: float  # of the traffic in scope; for a topic that is out of scope, of all traffic
    prod_rows: tuple[int, ...]  # most typical first, then the repeats in the same order
    distinct_n: int  # this many of `prod_rows`, from the start, are different queries
    eval_rows: tuple[int, ...]  # those that cover it, best first; none unless it is covered
    nearest_eval_rows: tuple[int, ...]
    chance_missing: float  # 0 or 1 once settled; otherwise a ranking, not a calibrated chance
    ruling: TopicStatus | None  # the team's, if that decided its status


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
    wanted_rows: int  # about this many more production rows, in scope, would then give one
    topics: tuple[Topic, ...]  # by topic number, so the busiest is first
    uncovered: np.ndarray  # a flag for each production row
    in_scope: np.ndarray  # a flag for each production row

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
    return coverage_of(measure_fit(evals, find_centres(prod, topic)), rulings, Tuning())


def coverage_of(fit: EvalFit, rulings: Sequence[Ruling], tuning: Tuning) -> Coverage:
    ruled = ruled_topics(rulings, fit, tuning)
    row_topic = fit.topics.row_topic
    out_of_scope = [n for n, status in ruled.items() if status is TopicStatus.OUT_OF_SCOPE]
    in_scope = ~np.isin(row_topic, out_of_scope)
    rows_in_scope = int(in_scope.sum())

    fits = best_fits(fit, tuning.highest_required)
    # A topic that is out of scope keeps its fit, which its scattered neighbours still follow.
    for number, status in ruled.items():
        if status is TopicStatus.COVERED:
            fits[number] = np.inf
        elif status is TopicStatus.MISSING:
            fits[number] = -np.inf
    expected = expected_fit(fit)
    required = required_fit(expected, tuning)
    chances = chance_missing(fits, required)
    topics = _topics(fit, chances, ruled, required, rows_in_scope)
    row_chances = fit.by_row(chances, 0) * in_scope
    uncovered = row_chances > 0.5

    if rows_in_scope:
        is_scattered = row_topic[in_scope] == SCATTERED
        error = error_of(row_chances[in_scope], expected.thinness, tuning.margin)
        estimate = _estimate(uncovered[in_scope], is_scattered, error)
        all_are_copies = NO_EVAL_QUERY not in fit.copy_of
        if all_are_copies or rows_in_scope >= _rows_needed(estimate, is_scattered):
            return Coverage(estimate, 0, topics, uncovered, in_scope)
    return Coverage(None, _AMPLE_TRAFFIC - rows_in_scope, topics, uncovered, in_scope)


def error_of(chances: np.ndarray, thinness: float, margin: float) -> float:
    """Return half of the interval's width, from each row's chance of being uncovered."""
    # Sorted, so that the row order cannot reach the last digit of the sum.
    share_in_doubt = float(np.sort(np.minimum(chances, 1 - chances)).mean())
    sampling_error = NormalDist().inv_cdf((1 + LEVEL) / 2) / (2 * math.sqrt(len(chances)))
    return margin * math.sqrt(share_in_doubt * thinness) + sampling_error


def _topics(
    fit: EvalFit,
    chances: np.ndarray,
    ruled: dict[int, TopicStatus],
    required: float,
    rows_in_scope: int,
) -> tuple[Topic, ...]:
    nearest_evals = fit.queries.first[largest(fit.fits, _NEAREST)[0]]
    topics = []
    for number, rows in enumerate(fit.topics.rows):
        chance = float(chances[number])
        status = ruled.get(number, TopicStatus.MISSING if chance > 0.5 else TopicStatus.COVERED)
        if status is TopicStatus.OUT_OF_SCOPE:
            share, chance = len(rows) / len(fit.topics.queries.inverse), 0.0
        else:
            share = len(rows) / rows_in_scope
        eval_rows: tuple[int, ...] = ()
        if status is TopicStatus.COVERED:
            eval_rows = _covering_eval_rows(fit, number, required)
        topics.append(
            Topic(
                status,
                share=share,
                prod_rows=rows,
                distinct_n=int(fit.topics.sizes[number]),
                eval_rows=eval_rows,
                nearest_eval_rows=tuple(nearest_evals[number].tolist()),
                chance_missing=chance,
                ruling=ruled.get(number),
            )
        )
    return tuple(topics)


def _rows_needed(estimate: Estimate, is_scattered: np.ndarray) -> int:
    """Thin traffic hides gaps and does not invent them, so a good answer needs the most rows."""
    if estimate.low > STALE_SHARE:
        return 0
    if estimate.share <= FRESH_SHARE and is_scattered.mean() > _MOST_SCATTERED:
        return _AMPLE_TRAFFIC
    return LEAST_TRAFFIC


def _without_topics(evals: np.ndarray, prod: np.ndarray) -> Coverage:
    """No three queries are alike, so all that can be told is which ones are in the eval set."""
    both = distinct(np.vstack([evals, prod]))
    unseen = both.first[both.inverse[len(evals) :]] >= len(evals)
    every_row = np.ones(len(prod), dtype=bool)
    if unseen.any():
        wanted_rows = max(_AMPLE_TRAFFIC - len(prod), len(prod))
        return Coverage(None, wanted_rows, (), unseen, every_row)
    estimate = _estimate(unseen, every_row, error_of(np.zeros(len(prod)), 0, 0))
    return Coverage(estimate, 0, (), unseen, every_row)


def _covering_eval_rows(fit: EvalFit, number: int, required: float) -> tuple[int, ...]:
    """Return the eval rows that cover a topic in any of the three ways. One may cover several."""
    fits, is_member = fit.fits[number], fit.topics.topic == number
    linked = np.concatenate([fit.copy_of[is_member], fit.mingles_with[is_member]])
    covers = fits >= required
    covers[linked[linked != NO_EVAL_QUERY]] = True
    rows = np.flatnonzero(covers[fit.queries.inverse])
    best_first = np.argsort(-fits[fit.queries.inverse[rows]], kind="stable")
    return tuple(rows[best_first].tolist())


def _estimate(uncovered: np.ndarray, is_scattered: np.ndarray, error: float) -> Estimate:
    share, scattered = float(uncovered.mean()), float((uncovered & is_scattered).mean())
    return Estimate(share, max(share - error, 0.0), min(share + error, 1.0), scattered)
