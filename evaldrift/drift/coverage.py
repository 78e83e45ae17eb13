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

Rows of a missing kind of query are taken out first (`kinds.py`), and count as scattered.

That judges one body of traffic alone. With a past to compare with, `following.py` replaces steps 1
to 4 for the rows that it knows more about, and `verdict.py` says when a gap is sure.

The method is this project's own and rests on no theorem. Its constants are fitted to labelled
public data by `benchmarks/tuning.py`, and docs/method.md says how well it does.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from evaldrift.drift.fair_sample import LeftOut, left_out
from evaldrift.drift.required_fit import (
    LOWEST_REQUIRED,
    ExpectedFit,
    Tuning,
    best_fits,
    chance_missing,
    expected_fit,
    lenient_fit,
    poor_style_doubt,
    required_fit,
)
from evaldrift.drift.rulings import Ruling, TopicStatus, ruled_topics
from evaldrift.drift.topic_fit import NO_EVAL_QUERY, EvalFit, find_centres, measure_fit
from evaldrift.drift.topics import SCATTERED
from evaldrift.models.vectors import distinct, largest

LEVEL = 0.9  # of the interval
STANDARD_ERRORS = NormalDist().inv_cdf((1 + LEVEL) / 2)  # on each side of such an interval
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
    ruling: TopicStatus | None = None  # the team's, if that decided its status
    is_ruled_by_claude: bool = False


@dataclass(frozen=True)
class Estimate:
    """The uncovered share of the traffic in scope, with an interval at `LEVEL`."""

    share: float  # the missing topics' shares, plus `scattered`
    low: float
    high: float
    scattered: float  # uncovered traffic that is in no topic
    style_doubt: float = 0.0  # the part of `share` that may only be worded unlike the eval set
    untested_new: float = 0.0  # the part of `share` that the product's past did not have


@dataclass(frozen=True)
class RowJudgement:
    """How likely each production row is to be uncovered, before the team's rulings."""

    chances: np.ndarray
    is_new: np.ndarray  # a flag for each row that the product's past did not have
    lost_eval_queries: np.ndarray  # a flag for each row whose topic lost its nearest ones
    expected: ExpectedFit
    required_fit: float
    part_in_doubt: float  # of the uncovered rows, the part that style could explain


@dataclass(frozen=True)
class Coverage:
    estimate: Estimate | None  # None when there is too little traffic
    wanted_rows: int  # about this many more production rows, in scope, would then give one
    topics: tuple[Topic, ...]  # by topic number, so the busiest is first
    uncovered: np.ndarray  # a flag for each production row
    in_scope: np.ndarray  # a flag for each production row
    fit: EvalFit | None = None  # None when the traffic has no topics
    ended_rulings: int = 0  # topics that were ruled covered, and whose eval queries are gone
    by_topic: "Coverage | None" = None  # of the other rows, if some were taken out for their kind

    @cached_property
    def left_out(self) -> LeftOut:
        """The traffic in scope that no eval query speaks for, to compare with a random sample."""
        if self.by_topic:
            part, rest = self.by_topic.left_out, self.share_judged_by_topic
            return LeftOut(1 - rest + rest * part.share, 1 - rest + rest * part.share_if_even)
        if self.fit is None:
            return LeftOut(0.0, 0.0)
        queries = self.fit.topics.queries
        # Sorted, so that the order of the log cannot change which rows are sampled.
        asked = np.sort(queries.inverse[self.in_scope])
        evals = np.sort(self.fit.queries.inverse)
        evals = evals[self.fit.is_near_traffic[evals]]
        return left_out(self.fit.queries.rows[evals], queries.rows[asked])

    @property
    def share_judged_by_topic(self) -> float:
        """The traffic in scope that is not of a missing kind."""
        if self.by_topic is None:
            return 1.0
        return int(self.by_topic.in_scope.sum()) / max(int(self.in_scope.sum()), 1)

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
    return with_rulings(judge_rows(fit, tuning), fit, rulings, tuning)


def judge_rows(fit: EvalFit, tuning: Tuning) -> RowJudgement:
    expected = expected_fit(fit)
    required = required_fit(expected, tuning)
    fits = fit.by_row(best_fits(fit, tuning.highest_required), np.inf)
    share = float(np.mean(fits < required))
    sure_share = float(np.mean(fits < lenient_fit(expected, tuning))) - poor_style_doubt(expected)
    part_in_doubt = 1 - sure_share / share if sure_share > 0 else 1.0
    no_rows = np.zeros(len(fits), dtype=bool)
    chances = chance_missing(fits, required)
    return RowJudgement(chances, no_rows, no_rows, expected, required, part_in_doubt)


def with_rulings(
    judged: RowJudgement,
    fit: EvalFit,
    rulings: Sequence[Ruling],
    tuning: Tuning,
    by_claude: Mapping[int, TopicStatus] | None = None,
) -> Coverage:
    """Apply the rulings, and add the rows up. The rows of one topic must have the same chance.

    `by_claude` has statuses by topic number, and yields to the team's `rulings`.
    """
    all_ruled = ruled_topics(rulings, fit, tuning)
    ruled = {
        number: status
        for number, status in all_ruled.items()
        if status is not TopicStatus.COVERED or _has_eval_queries_left(number, fit, judged)
    }
    ended = len(all_ruled) - len(ruled)
    by_team, ruled = ruled, {**(by_claude or {}), **ruled}
    row_topic = fit.topics.row_topic
    in_scope = np.ones(len(row_topic), dtype=bool)
    ruled_chances = np.full(len(fit.topics.sizes), np.nan)
    for number, status in ruled.items():
        if status is TopicStatus.OUT_OF_SCOPE:
            # Its scattered neighbours stay in scope, and keep the chance that they had.
            in_scope[row_topic == number] = False
        else:
            ruled_chances[number] = float(status is TopicStatus.MISSING)
    row_rulings = fit.by_row(ruled_chances, np.nan)
    is_ruled = ~np.isnan(row_rulings)
    chances = np.where(is_ruled, row_rulings, judged.chances) * in_scope
    uncovered = chances > 0.5
    rows_in_scope = int(in_scope.sum())
    topics = _topics(fit, chances, ruled, judged.required_fit, rows_in_scope)
    topics = tuple(replace(topic, ruling=by_team.get(n)) for n, topic in enumerate(topics))

    if rows_in_scope:
        is_scattered = row_topic == SCATTERED
        share = float(uncovered.sum() / rows_in_scope)
        error = error_of(chances[in_scope], judged.expected.thinness, tuning.margin)
        may_be_style = uncovered & ~is_ruled & ~judged.is_new
        estimate = Estimate(
            share,
            low=max(share - error, 0.0),
            high=min(share + error, 1.0),
            scattered=float((uncovered & is_scattered).sum() / rows_in_scope),
            style_doubt=judged.part_in_doubt * float(may_be_style.sum() / rows_in_scope),
            untested_new=float((uncovered & judged.is_new).sum() / rows_in_scope),
        )
        all_are_copies = NO_EVAL_QUERY not in fit.copy_of
        if all_are_copies or rows_in_scope >= _rows_needed(estimate, is_scattered[in_scope]):
            return Coverage(estimate, 0, topics, uncovered, in_scope, fit, ended)
    return Coverage(None, _AMPLE_TRAFFIC - rows_in_scope, topics, uncovered, in_scope, fit)


def error_of(chances: np.ndarray, thinness: float, margin: float) -> float:
    """Return half of the interval's width, from each row's chance of being uncovered."""
    # Sorted, so that the row order cannot reach the last digit of the sum.
    share_in_doubt = float(np.sort(np.minimum(chances, 1 - chances)).mean())
    return margin * math.sqrt(share_in_doubt * thinness) + sampling_error(len(chances))


def sampling_error(rows: int) -> float:
    """Return how far sampling alone can move a share of so many rows, at `LEVEL`."""
    return STANDARD_ERRORS / (2 * math.sqrt(rows))


def _has_eval_queries_left(number: int, fit: EvalFit, judged: RowJudgement) -> bool:
    first_row = fit.topics.rows[number][0]
    return fit.fits[number].max() >= LOWEST_REQUIRED and not judged.lost_eval_queries[first_row]


def _topics(
    fit: EvalFit,
    row_chances: np.ndarray,
    ruled: dict[int, TopicStatus],
    required: float,
    rows_in_scope: int,
) -> tuple[Topic, ...]:
    nearest_evals = fit.queries.first[largest(fit.fits, _NEAREST)[0]]
    topics = []
    for number, rows in enumerate(fit.topics.rows):
        chance = float(row_chances[rows[0]])
        status = ruled.get(number, TopicStatus.MISSING if chance > 0.5 else TopicStatus.COVERED)
        if status is TopicStatus.OUT_OF_SCOPE:
            share = len(rows) / len(row_chances)
        else:
            share = len(rows) / rows_in_scope
        eval_rows: tuple[int, ...] = ()
        if status is TopicStatus.COVERED:
            eval_rows = _covering_eval_rows(fit, number, required)
            if not eval_rows and number not in ruled:  # Its status is held from earlier weeks.
                eval_rows = (int(nearest_evals[number][0]),)
        topics.append(
            Topic(
                status,
                share=share,
                prod_rows=rows,
                distinct_n=int(fit.topics.sizes[number]),
                eval_rows=eval_rows,
                nearest_eval_rows=tuple(nearest_evals[number].tolist()),
                chance_missing=chance,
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
    estimate = Estimate(0.0, 0.0, min(sampling_error(len(prod)), 1.0), scattered=0.0)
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
