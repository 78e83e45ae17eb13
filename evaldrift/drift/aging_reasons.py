"""Explain a verdict of Aging that the share alone would not give, and say what would settle it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from evaldrift.drift.coverage import FRESH_SHARE, STALE_SHARE, Coverage
from evaldrift.drift.fair_sample import MOST_LEFT_BY_CHANCE
from evaldrift.drift.rulings import TopicStatus
from evaldrift.report import Theme
from evaldrift.wording import counted, listed, percent

_NEARLY_CERTAIN = 0.9  # as a chance of being missing
_THEMES_NAMED = 3


@dataclass(frozen=True)
class AgingReason:
    headline: str | None  # follows "Aging: "
    sentence: str
    needs_review: bool = False  # whether a review would settle it, rather than more queries


def aging_reason(coverage: Coverage, themes: Sequence[Theme], eval_n: int) -> AgingReason | None:
    assert coverage.estimate
    share = coverage.estimate.share
    if share <= FRESH_SHARE:
        return AgingReason(
            None, "It stays Aging until the share is under the limit for Fresh beyond noise."
        )
    thin = thinly_tested(coverage, themes, eval_n)
    more = 10 * math.ceil(queries_to_add(coverage) / 10)
    could_be_chance = coverage.left_out.share <= MOST_LEFT_BY_CHANCE
    if thin and (could_be_chance or share <= STALE_SHARE):
        return AgingReason(
            f"the eval set tests its busiest topics too little, so add about {more}",
            describe_thin_themes(thin, eval_n),
        )
    if share <= STALE_SHARE:
        return None
    if could_be_chance and 3 * _missed_by_chance(coverage, eval_n) > share:
        return AgingReason(
            f"a random {eval_n:,} would miss as much, so add about {more}",
            f"A fresh sample of {eval_n:,} queries would do no better, so the eval set is too "
            "small rather than out of date.",
        )
    return _in_doubt(coverage)


def thinly_tested(coverage: Coverage, themes: Sequence[Theme], eval_n: int) -> list[Theme]:
    """Return the themes with far more of the traffic than of the eval set, if that matters."""
    left_out = coverage.left_out
    if left_out.share_if_even - left_out.share < MOST_LEFT_BY_CHANCE / 2:
        return []
    return [
        theme for theme in themes if theme.uncovered and 0 < 2 * theme.eval_n < theme.share * eval_n
    ][:_THEMES_NAMED]


def describe_thin_themes(themes: Sequence[Theme], eval_n: int) -> str:
    names = listed(theme.name for theme in themes)
    verb = "has" if len(themes) == 1 else "have"
    traffic = percent(sum(theme.share for theme in themes))
    tested_by = sum(theme.eval_n for theme in themes)
    return f"{names} {verb} {traffic} of traffic and only {tested_by} of {eval_n:,} eval queries."


def _missed_by_chance(coverage: Coverage, eval_n: int) -> float:
    """Return the least that a random sample would miss: the topics that it never draws from."""
    shares = [x.share for x in coverage.topics if x.status is not TopicStatus.OUT_OF_SCOPE]
    one_row = 1 / int(coverage.in_scope.sum())
    scattered = (1 - sum(shares)) * (1 - one_row) ** eval_n
    return scattered + sum(share * (1 - share) ** eval_n for share in shares)


def _in_doubt(coverage: Coverage) -> AgingReason:
    missing = [x for x in coverage.topics if x.status is TopicStatus.MISSING and x.ruling is None]
    doubtful = [topic for topic in missing if topic.chance_missing < _NEARLY_CERTAIN] or missing
    headline = f"{counted(len(doubtful), 'topic')} are in doubt, so review them"
    if len(doubtful) == 1:
        headline = "1 topic is in doubt, so review it"
    return AgingReason(
        headline,
        "Some of that may be tested after all, by eval queries that are worded unlike users' own.",
        needs_review=True,
    )


def queries_to_add(coverage: Coverage) -> int:
    """Count a query for each missing topic, busiest first, until the rest is well inside Fresh."""
    assert coverage.estimate
    rows_in_scope = int(coverage.in_scope.sum())
    of_missing_kinds = 1 - coverage.share_judged_by_topic
    left, count = coverage.estimate.share - of_missing_kinds - FRESH_SHARE / 3, 0
    for topic in coverage.topics:
        if left > 0 and topic.status is TopicStatus.MISSING:
            left -= topic.share
            count += 1
    # What is still left is scattered, and takes a query for each row.
    return count + round(max(left, 0) * rows_in_scope)
