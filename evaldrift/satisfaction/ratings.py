"""Users' ratings against the eval score, topic by topic."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaldrift.drift.coverage import Cover
from evaldrift.drift.ledger import Account
from evaldrift.report import Correlation

_FALSE_ALARMS = 0.03  # of naming any topic, when users rate all alike
_CLEARLY_WORSE = 0.2
_LEAST_TOPICS = 5
_TOPIC_SPREAD = 0.1  # the variance between topics, as a share of that between single outcomes


@dataclass(frozen=True)
class Tally:
    """One topic's evidence."""

    account: Account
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


def tallies_of(accounts: Sequence[Account], good: np.ndarray, scores: np.ndarray) -> list[Tally]:
    """`good` has a value for each production row, and `scores` one for each eval row."""
    uses = np.bincount([row for x in accounts for row in x.eval_rows], minlength=len(scores))

    def tally(account: Account) -> Tally:
        ratings, rows = (
            good[account.prod_rows],
            [i for i in account.eval_rows if not np.isnan(scores[i])],
        )
        rated, scored = int((~np.isnan(ratings)).sum()), math.fsum(1 / uses[rows])
        return Tally(account, rated, int(np.nansum(ratings)), mean_of(scores[rows]), scored)

    return list(map(tally, accounts))


def rated_worse(tallies: Sequence[Tally]) -> list[Tally]:
    """The covered topics that users rate clearly worse than the other covered ones, worst first."""
    from scipy.stats import hypergeom

    covered = [x for x in tallies if x.account.status is Cover.COVERED and x.rated]
    rated, good = sum(x.rated for x in covered), sum(x.good for x in covered)
    apart = [
        x
        for x in covered
        if x.rated < rated
        and (good - x.good) / (rated - x.rated) - x.good / x.rated >= _CLEARLY_WORSE
    ]
    # Fisher's exact test. Each topic gets a share of the false alarms by its number of ratings.
    worse = [
        x
        for x in apart
        if hypergeom.cdf(x.good, rated, good, x.rated) <= _FALSE_ALARMS * x.rated / rated
    ]
    return sorted(worse, key=lambda x: x.good - x.rated)


def correlation_of(tallies: Sequence[Tally], sign: int) -> Correlation | None:
    """Pearson's, weighted by each topic's evidence. Fisher's interval, on Kish's effective n."""
    known = [x for x in tallies if x.rated and x.score is not None]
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


def harm_by_row(accounts: Sequence[Account], bad: np.ndarray) -> np.ndarray | None:
    """Each row's chance of a bad outcome: its topic's, drawn toward the usual one by two rows."""
    if (usual := mean_of(bad)) is None or usual == 0:
        return None
    harm = np.full(len(bad), usual)
    for account in accounts:
        own = bad[account.prod_rows]
        harm[account.prod_rows] = (np.nansum(own) + 2 * usual) / ((~np.isnan(own)).sum() + 2)
    return harm


def _reliability(n: float) -> float:
    return n * _TOPIC_SPREAD / (n * _TOPIC_SPREAD + 1)
