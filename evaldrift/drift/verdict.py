"""From the uncovered share to a verdict."""

import math
from enum import StrEnum

from evaldrift.drift.coverage import Coverage
from evaldrift.wording import queries


class Verdict(StrEnum):
    FRESH = "fresh"
    AGING = "aging"
    STALE = "stale"
    ROTTING = "rotting"
    UNKNOWN = "unknown"


_LEAST_OVERLAP = {Verdict.FRESH: 0.75, Verdict.AGING: 0.60, Verdict.STALE: 0.40}
# These narrow the interval to about 11 points either way, which is the gap from Fresh to Stale.
_ENOUGH_EVALS, _ENOUGH_TRAFFIC = 400, 1500


def overlap_of(share: float) -> float:
    """The Jaccard index of two equal bodies of traffic that each miss `share` of the other."""
    return (1 - share) / (1 + share)


def verdict_of_overlap(overlap: float) -> Verdict:
    earned = (verdict for verdict, least in _LEAST_OVERLAP.items() if overlap >= least)
    return next(earned, Verdict.ROTTING)


def verdict_of(coverage: Coverage) -> Verdict:
    """The estimate's verdict, unless the interval runs from Fresh to Stale.

    Aging lies between those two and claims neither, so it stands until Rotting is possible too.
    """
    best, verdict, worst = (
        verdict_of_overlap(overlap_of(share))
        for share in (coverage.low, coverage.share, coverage.high)
    )
    too_far = {Verdict.ROTTING} if verdict is Verdict.AGING else {Verdict.STALE, Verdict.ROTTING}
    return Verdict.UNKNOWN if best is Verdict.FRESH and worst in too_far else verdict


def wanted_for_verdict(coverage: Coverage) -> tuple[int, int]:
    """How many more eval and production queries would do, besides the much repeated ones."""
    evals = max(_ENOUGH_EVALS - coverage.eval_n - coverage.busy_n, 0)
    traffic = max(_ENOUGH_TRAFFIC - coverage.prod_n, 0)
    if not (evals or traffic or coverage.busy_n):
        evals = coverage.eval_n // 2
    return _round_up(evals, 10), _round_up(traffic, 100)


def advice_for_unknown(coverage: Coverage) -> str:
    """Say what would narrow the interval enough for a verdict."""
    evals, traffic = wanted_for_verdict(coverage)
    steps = []
    if coverage.busy_n:
        busy = queries(coverage.busy_n, "much repeated production ")
        steps.append(f"add the {busy} that the eval set lacks")
    if evals:
        steps.append(f"add about {evals:,} more distinct eval queries")
    if traffic:
        steps.append(f"give about {traffic:,} more production queries")
    return f"To get a verdict, {', and '.join(steps)}."


def _round_up(number: int, step: int) -> int:
    return math.ceil(number / step) * step
