"""Compare users' ratings with the eval score, topic by topic."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaldrift.drift.ledger import NamedTopic
from evaldrift.drift.rulings import TopicStatus
from evaldrift.report import Correlation

_FALSE_ALARMS = 0.05  # of naming any topic, when users rate all alike
_CLEARLY_WORSE = 0.2
_LEAST_TOPICS = 5
_TOPIC_SPREAD = 0.1  # the variance between topics, as a share of that between single outcomes


@dataclass(frozen=True)
class Ratings:
    """What users and the eval set each say of one topic."""

    topic: NamedTopic
    rated: int
    good: int
    score: float | None  # the mean of its eval queries'
    scored: float  # those queries, each split among the topics that it covers

    @property
    def rated_good(self) -> float | None:
        return self.good / self.rated if self.rated else None


def good_or_bad(ratings: Sequence[float | None]) -> np.ndarray:
    """1, 0, or NaN for a row with no rating. Three stars of five is not good."""
    values = np.array(ratings, dtype=float)
    return np.where(np.isnan(values), np.nan, values > 0.5)


def mean_of(values: np.ndarray) -> float | None:
    known = np.sort(values[~np.isnan(values)])
    return float(known.mean()) if len(known) else None


def ratings_by_topic(
    topics: Sequence[NamedTopic], good: np.ndarray, scores: np.ndarray
) -> list[Ratings]:
    """`good` has a value for each production row, and `scores` one for each eval row."""
    eval_rows = [row for topic in topics for row in topic.eval_rows]
    topics_covered = np.bincount(eval_rows, minlength=len(scores))
    by_topic = []
    for topic in topics:
        own = good[topic.prod_rows]
        scored_rows = [row for row in topic.eval_rows if not np.isnan(scores[row])]
        by_topic.append(
            Ratings(
                topic,
                rated=int((~np.isnan(own)).sum()),
                good=int(np.nansum(own)),
                score=mean_of(scores[scored_rows]),
                scored=math.fsum(1 / topics_covered[scored_rows]),
            )
        )
    return by_topic


def rated_worse(by_topic: Sequence[Ratings]) -> list[Ratings]:
    """Return the covered topics that users rate clearly worse than the others, worst first."""
    covered = [own for own in by_topic if own.topic.status is TopicStatus.COVERED and own.rated]
    rated, good = sum(own.rated for own in covered), sum(own.good for own in covered)
    worse = []
    for own in covered:
        if own.rated == rated:
            continue
        gap = (good - own.good) / (rated - own.rated) - own.good / own.rated
        # Each topic gets a share of the false alarms by its number of ratings.
        level = _FALSE_ALARMS * own.rated / rated
        if gap >= _CLEARLY_WORSE and _chance_of_so_few(own, rated, good) <= level:
            worse.append(own)
    return sorted(worse, key=lambda own: own.good - own.rated)


def _chance_of_so_few(own: Ratings, rated: int, good: int) -> float:
    """The mid-p value of Fisher's exact test, against all `rated` answers of which `good` are."""
    from scipy.stats import hypergeom

    return float(hypergeom.cdf([own.good - 1, own.good], rated, good, own.rated).mean())


def correlation_of(by_topic: Sequence[Ratings], sign: int) -> Correlation | None:
    """Return Pearson's correlation across topics, each weighted by how much evidence it has.

    The interval is Fisher's, on Kish's effective sample size.
    """
    known = [x for x in by_topic if x.rated and x.score is not None]
    scores = np.array([sign * (x.score or 0) for x in known])
    good = np.array([x.good / x.rated for x in known])
    if len(known) < _LEAST_TOPICS or np.ptp(scores) < 1e-9 or np.ptp(good) < 1e-9:
        return None
    # How much of a mean of n outcomes is the topic's own level, and not their noise.
    weights = np.array([math.sqrt(_reliability(x.rated) * _reliability(x.scored)) for x in known])
    covariance = np.cov(scores, good, aweights=weights)
    r = float(np.clip(covariance[0, 1] / math.sqrt(covariance[0, 0] * covariance[1, 1]), -1, 1))
    effective = weights.sum() ** 2 / (weights @ weights)
    margin = 1.96 / math.sqrt(max(effective - 3, 1e-6))
    middle = math.atanh(np.clip(r, -0.999999, 0.999999))
    return Correlation(
        r, min(math.tanh(middle - margin), r), max(math.tanh(middle + margin), r), len(known)
    )


def harm_by_row(topics: Sequence[NamedTopic], bad: np.ndarray) -> np.ndarray | None:
    """Return each row's chance of a bad outcome: its topic's, as if it had two more usual rows."""
    usual = mean_of(bad)
    if not usual:
        return None
    harm = np.full(len(bad), usual)
    for topic in topics:
        own = bad[topic.prod_rows]
        harm[topic.prod_rows] = (np.nansum(own) + 2 * usual) / ((~np.isnan(own)).sum() + 2)
    return harm


def _reliability(n: float) -> float:
    return n * _TOPIC_SPREAD / (n * _TOPIC_SPREAD + 1)
