"""The ledger: each of production's topics is covered, missing or out of scope.

A query's *fit* to a topic is its cosine with the topic's middle. A topic is covered when an eval
query's fit clears one bar, which is the same for all topics; when the eval set holds one of the
topic's own queries; or when eval queries mingle with its own, as those of a large sample would.
The uncovered share is the missing topics' shares plus the scattered figure.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist

import numpy as np

from evaldrift.drift.topics import LEAST_ROWS, MAX_CLUSTERED, SCATTERED, common_part, sums_by
from evaldrift.models.vectors import distinct, largest, nearest, unit

LEVEL = 0.9  # of the interval
LEAST_TRAFFIC = 150  # rows in scope; with fewer, topics blur together and the share reads low

_SOFTNESS = 0.1  # fits this far apart are hard to tell apart
_THINNESS = 1.57  # the fit that eval queries lose to thin traffic, for each topic per query
_SLOPE = 2.17  # how fast the bar rises with what the eval set can be expected to reach
_HIGHEST_BAR = 0.78  # a fit this good belongs, however large the eval set
_MINGLED = 2 / 3  # of the eval neighbours that a topic would have if both sides had one source
_MARGIN = 0.46  # makes the interval hold at `LEVEL`

_STALE = 0.25  # the verdict's line; a share surely over it needs no more traffic
_NEAREST = 3  # eval queries shown beside a topic


class Cover(StrEnum):
    COVERED = "covered"
    MISSING = "missing"
    OUT_OF_SCOPE = "out_of_scope"


@dataclass(frozen=True)
class Ruling:
    """The team's word on the topic that a phrase belongs to. Embed the phrase as a query is."""

    vector: np.ndarray
    status: Cover


@dataclass(frozen=True)
class Finding:
    status: Cover
    share: float  # of the traffic in scope; for a topic that is out of scope, of all traffic
    prod_rows: tuple[int, ...]  # most typical first, then the repeats in the same order
    distinct_n: int  # so many of `prod_rows`, from the start, are different queries
    eval_rows: tuple[int, ...]  # those that belong, best first; none unless it is covered
    nearest_eval_rows: tuple[int, ...]
    fit: float  # of the nearest eval query
    chance_missing: float  # 0 or 1 once settled; otherwise a ranking, not a calibrated chance
    ruling: int | None  # which of the rulings decided it

    @property
    def doubt(self) -> float:
        """The share of traffic that may be misjudged here. Review the largest first."""
        return self.share * min(self.chance_missing, 1 - self.chance_missing)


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
    chance_uncovered: np.ndarray  # for each row, as `Finding.chance_missing`
    in_scope: np.ndarray  # a flag for each row
    bar: float | None  # None without topics
    ruled_topics: tuple[int | None, ...]  # for each ruling, the topic its phrase belongs to

    @property
    def out_of_scope(self) -> float:
        """As a share of all traffic."""
        return 1 - float(self.in_scope.mean())


@dataclass(frozen=True)
class _Survey:
    """How the distinct queries of both sides lie, before anything is judged."""

    origin: np.ndarray
    known: np.ndarray  # eval queries
    asked: np.ndarray  # production queries
    eval_first: np.ndarray  # the first row of each
    prod_first: np.ndarray
    eval_query: np.ndarray  # for each row, which distinct query it is
    prod_query: np.ndarray
    copy: np.ndarray  # for each production query, the eval query that it repeats, or -1
    partner: np.ndarray  # the same, for the eval query that it mingles with
    topic: np.ndarray  # for each production query
    sizes: np.ndarray  # for each topic, its distinct queries
    middles: np.ndarray
    fits: np.ndarray  # topics by eval queries
    follows: np.ndarray  # for each production query, the topic whose status it takes, or -1


def measure_coverage(
    evals: np.ndarray, prod: np.ndarray, topic: np.ndarray, rulings: Sequence[Ruling] = ()
) -> Coverage:
    """Rows are unit vectors, one or more a side. `topic` is what `find_topics(prod)` gave."""
    if topic.max() == SCATTERED:
        return _without_topics(evals, prod, len(rulings))
    survey = _survey(evals, prod, topic)
    bar, members = _bar(*_reach(survey)), _members(survey)
    homes, deciding = _apply(rulings, survey, members)
    ruled = {number: rulings[index].status for number, index in deciding.items()}
    excused = [number for number, status in ruled.items() if status is Cover.OUT_OF_SCOPE]
    in_scope = ~np.isin(topic, excused)
    total = int(in_scope.sum())

    chances = _chance_missing(_best_fits(survey, ruled), bar)
    # The appended entry serves the queries that follow no topic, which are covered.
    by_row = np.append(chances, 0)[survey.follows][survey.prod_query] * in_scope
    rows, nearest_evals = _rows_by_topic(survey, members), largest(survey.fits, _NEAREST)[0]
    topics = []
    for number, queries in enumerate(members):
        status = ruled.get(number, Cover.MISSING if chances[number] > 0.5 else Cover.COVERED)
        out = status is Cover.OUT_OF_SCOPE
        topics.append(
            Finding(
                status,
                share=len(rows[number]) / (len(prod) if out else total),
                prod_rows=rows[number],
                distinct_n=len(queries),
                eval_rows=_belonging(survey, number, bar) if status is Cover.COVERED else (),
                nearest_eval_rows=tuple(survey.eval_first[nearest_evals[number]].tolist()),
                fit=min(float(survey.fits[number].max()), 1.0),
                chance_missing=0.0 if out else float(chances[number]),
                ruling=deciding.get(number),
            )
        )
    estimate = _estimate(by_row[in_scope], topic[in_scope] == SCATTERED) if total else None
    # Thin traffic hides gaps and does not invent them, so a plain answer stands without more.
    if estimate and total < LEAST_TRAFFIC and estimate.low <= _STALE and survey.copy.min() < 0:
        estimate = None
    wanted = 0 if estimate else LEAST_TRAFFIC - total
    return Coverage(estimate, wanted, tuple(topics), by_row > 0.5, by_row, in_scope, bar, homes)


def _without_topics(evals: np.ndarray, prod: np.ndarray, rulings: int) -> Coverage:
    """No three queries are alike, so all that can be told is which are in the eval set."""
    pool = distinct(np.vstack([evals, prod]))
    unseen = pool.first[pool.inverse[len(evals) :]] >= len(evals)
    chances, every = unseen.astype(float), np.ones(len(prod), dtype=bool)
    estimate = None if unseen.any() else _estimate(chances, every)
    wanted = 0 if estimate else max(LEAST_TRAFFIC - len(prod), len(prod))
    return Coverage(estimate, wanted, (), unseen, chances, every, None, (None,) * rulings)


def _survey(evals: np.ndarray, prod: np.ndarray, row_topic: np.ndarray) -> _Survey:
    pool = distinct(np.vstack([evals, prod]))
    ours, theirs = np.split(pool.inverse, [len(evals)])
    ours, eval_first, eval_query = np.unique(ours, return_index=True, return_inverse=True)
    theirs, prod_first, prod_query = np.unique(theirs, return_index=True, return_inverse=True)
    copy = np.where(np.isin(theirs, ours), np.searchsorted(ours, theirs), -1)
    topic, asked = row_topic[prod_first], prod[prod_first]
    origin = common_part(asked)
    known, asked = unit(evals[eval_first] - origin), unit(asked - origin)
    sizes = np.bincount(topic[topic != SCATTERED])
    middles = _middles(sums_by(topic, asked), sizes)
    return _Survey(
        origin=origin,
        known=known,
        asked=asked,
        eval_first=eval_first,
        prod_first=prod_first,
        eval_query=eval_query,
        prod_query=prod_query,
        copy=copy,
        partner=_partners(known, asked, topic),
        topic=topic,
        sizes=sizes,
        middles=middles,
        fits=middles @ known.T,
        follows=_follows(known, asked, topic, copy),
    )


def _middles(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each topic's mean, scaled so that a query's product with it is the cosine to its true middle.

    The mean of a few queries still holds their wording, which would make every fit look poor.
    The similarity between two members is the true middle's squared length, free of that. It gets
    one pair of the usual similarity, which is all there is for a topic of one repeated query.
    """
    pairs = sizes * (sizes - 1) / 2
    alike = ((sums**2).sum(axis=1) - sizes) / 2
    several = sizes > 1
    usual = np.mean(alike[several] / pairs[several]) if several.any() else 1
    length = np.sqrt(np.maximum((alike + usual) / (pairs + 1), _SOFTNESS))
    return (sums / (sizes * length)[:, None]).astype(sums.dtype)


def _follows(
    known: np.ndarray, asked: np.ndarray, topic: np.ndarray, copy: np.ndarray
) -> np.ndarray:
    """A scattered query goes with its nearest neighbour: an eval query, or one in a topic."""
    follows, strays = topic.copy(), np.flatnonzero((topic == SCATTERED) & (copy < 0))
    if len(strays):
        placed = _sample(np.flatnonzero(topic != SCATTERED))
        theirs = np.concatenate([np.full(len(known), -1), topic[placed]])
        near = nearest(asked[strays], np.vstack([known, asked[placed]]), 1)[0][:, 0]
        follows[strays] = theirs[near]
    return follows


def _partners(known: np.ndarray, asked: np.ndarray, topic: np.ndarray) -> np.ndarray:
    """Eval queries that are a query's nearest neighbour, in topics where that is common.

    A loose topic has no middle that anything fits well, yet two halves of one log must agree.
    """
    kept = _sample(np.arange(len(asked)))
    near = nearest(asked[kept], np.vstack([known, asked[kept]]), 2)[0]
    near = np.where(near[:, 0] == len(known) + np.arange(len(kept)), near[:, 1], near[:, 0])
    _, group, sizes = np.unique(topic[kept], return_inverse=True, return_counts=True)
    is_eval = near < len(known)
    # Held to an even split at the least, or one stray query of a small eval set would do.
    expected = sizes * max(len(known) / (len(known) + len(kept)), 1 / 2)
    mingled = (sizes >= LEAST_ROWS) & (np.bincount(group, is_eval) >= _MINGLED * expected - 1e-9)
    partners = np.full(len(asked), -1)
    partners[kept] = np.where(mingled[group] & is_eval & (topic[kept] != SCATTERED), near, -1)
    return partners


def _sample(queries: np.ndarray) -> np.ndarray:
    """Evenly spaced, in an order that depends on the queries' values alone."""
    return queries[np.linspace(0, len(queries) - 1, min(len(queries), MAX_CLUSTERED), dtype=int)]


def _reach(survey: _Survey) -> tuple[float, float, float]:
    """What sets how well this eval set would fit a topic that it covers.

    style     the fit of eval queries to their nearest topics: lower if written than if sampled
    thinness  topics per query: in thin traffic, many eval queries find no topic of their own
    crowding  the log of how many eval queries vie for a topic: the best of many fits by luck
    """
    # A few much repeated queries say nothing about how wide a topic is.
    wide = survey.sizes >= min(LEAST_ROWS, survey.sizes.max())
    fits, sizes = survey.fits[wide], survey.sizes[wide]
    clustered = sizes.sum() * min(MAX_CLUSTERED / len(survey.asked), 1)
    rivals = np.exp((fits - fits.max(axis=1, keepdims=True)) / _SOFTNESS).sum(axis=1)
    crowding = np.average(np.log(rivals), weights=sizes)
    return float(fits.max(axis=0).mean()), float(len(sizes) / clustered), float(crowding)


def _bar(style: float, thinness: float, crowding: float) -> float:
    # A poor style earns only so much, as an eval set that is off topic looks the same.
    usual = _HIGHEST_BAR - _SOFTNESS / 2
    above_usual = max(style + _THINNESS * thinness - usual, 0)
    return min(_SLOPE * (above_usual + _SOFTNESS * (1 + crowding)), _HIGHEST_BAR)


def _best_fits(survey: _Survey, ruled: dict[int, Cover]) -> np.ndarray:
    """Each topic's best fit, or an infinity where a copy or a ruling leaves no doubt."""
    best = survey.fits.max(axis=1).astype(float)
    mingled = survey.topic[survey.partner >= 0]
    best[mingled] = np.maximum(best[mingled], _HIGHEST_BAR)
    best[survey.topic[(survey.copy >= 0) & (survey.topic != SCATTERED)]] = np.inf
    for number, status in ruled.items():
        # Out of scope excuses the topic alone, and not the scattered queries that follow it.
        if status is not Cover.OUT_OF_SCOPE:
            best[number] = np.inf if status is Cover.COVERED else -np.inf
    return best


def _chance_missing(best_fits: np.ndarray, bar: float) -> np.ndarray:
    """The logistic curve, which is one half at the bar."""
    return (1 + np.tanh((bar - best_fits) / _SOFTNESS / 2)) / 2


def _apply(
    rulings: Sequence[Ruling], survey: _Survey, members: list[np.ndarray]
) -> tuple[tuple[int | None, ...], dict[int, int]]:
    """Each phrase's topic, and for each ruled topic the ruling whose phrase fits it best."""
    if not rulings:
        return (), {}
    phrases = unit(np.array([ruling.vector for ruling in rulings]) - survey.origin)
    homes, fits = (column[:, 0] for column in nearest(phrases, survey.middles, 1))
    # A phrase that customers typed belongs where they were put, however odd it is there.
    twins, typed = _twins(phrases, survey.asked)
    typed &= survey.topic[twins] != SCATTERED
    homes = np.where(typed, survey.topic[twins], homes)
    belongs = typed | (fits >= _HIGHEST_BAR - _SOFTNESS)

    # Being told "missing" overrules the nearest eval queries, so nearness cannot end the ruling.
    # It lapses once the eval set has the phrase, or the query that `refresh` proposes first.
    lapsed = {number for number, queries in enumerate(members) if survey.copy[queries[0]] >= 0}
    lapsed.update(homes[belongs & _twins(phrases, survey.known)[1]].tolist())
    deciding = {}
    for index in sorted(
        np.flatnonzero(belongs).tolist(), key=lambda i: (fits[i], rulings[i].status)
    ):
        if rulings[index].status is not Cover.MISSING or homes[index] not in lapsed:
            deciding[int(homes[index])] = int(index)
    return tuple(int(h) if b else None for h, b in zip(homes, belongs, strict=True)), deciding


def _twins(phrases: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each phrase's nearest query, and whether the two are the same but for rounding."""
    near, similarity = nearest(phrases, queries, 1)
    return near[:, 0], similarity[:, 0] > 0.9999


def _members(survey: _Survey) -> list[np.ndarray]:
    """Each topic's distinct queries, those most like its traffic first."""
    counts = np.bincount(survey.prod_query).astype(survey.asked.dtype)
    members = []
    for number in range(len(survey.sizes)):
        queries = np.flatnonzero(survey.topic == number)
        rows = survey.asked[queries]
        members.append(queries[np.argsort(-(rows @ (counts[queries] @ rows)), kind="stable")])
    return members


def _rows_by_topic(survey: _Survey, members: list[np.ndarray]) -> list[tuple[int, ...]]:
    place = np.zeros(len(survey.topic), dtype=np.intp)
    place[np.concatenate(members)] = np.arange(survey.sizes.sum())
    query = survey.prod_query
    topic, is_repeat = survey.topic[query], survey.prod_first[query] != np.arange(len(query))
    order = np.lexsort((place[query], is_repeat, topic))
    starts = np.searchsorted(topic[order], np.arange(len(members)))
    return [tuple(rows.tolist()) for rows in np.split(order, starts)[1:]]


def _belonging(survey: _Survey, number: int, bar: float) -> tuple[int, ...]:
    """Eval rows that cover the topic in any of the three ways. One may serve several topics."""
    fits, members = survey.fits[number], survey.topic == number
    vouched = np.concatenate([survey.copy[members], survey.partner[members]])
    belongs = fits >= bar
    belongs[vouched[vouched >= 0]] = True
    rows = np.flatnonzero(belongs[survey.eval_query])
    return tuple(rows[np.argsort(-fits[survey.eval_query[rows]], kind="stable")].tolist())


def _estimate(chances: np.ndarray, is_scattered: np.ndarray) -> Estimate:
    """The interval widens with the traffic near the bar, and by the most that sampling can add."""
    uncovered = chances > 0.5
    share = float(uncovered.mean())
    # Sorted, so that the row order cannot reach the last digit of the sum.
    doubt = float(np.sort(np.minimum(chances, 1 - chances)).mean())
    noise = NormalDist().inv_cdf((1 + LEVEL) / 2) / (2 * math.sqrt(len(chances)))
    error = _MARGIN * math.sqrt(doubt) + noise
    scattered = float((uncovered & is_scattered).mean())
    return Estimate(share, max(share - error, 0.0), min(share + error, 1.0), scattered)
