"""Turn the uncovered share into the verdict: Fresh, Aging, Stale or Rotting."""

from enum import StrEnum

from evaldrift.drift.coverage import Coverage


class Verdict(StrEnum):
    FRESH = "fresh"
    AGING = "aging"
    STALE = "stale"
    ROTTING = "rotting"
    UNKNOWN = "unknown"


LEAST_OVERLAP = {Verdict.FRESH: 0.75, Verdict.AGING: 0.60, Verdict.STALE: 0.40}


def overlap_of(share: float) -> float:
    """Return the Jaccard index of two equal bodies of traffic that each miss `share` of the other.

    It is its own inverse, so it gives the share for an overlap too.
    """
    return (1 - share) / (1 + share)


def verdict_of_overlap(overlap: float) -> Verdict:
    earned = (verdict for verdict, least in LEAST_OVERLAP.items() if overlap >= least - 1e-9)
    return next(earned, Verdict.ROTTING)


def verdict_of(coverage: Coverage) -> Verdict:
    if coverage.estimate is None:
        return Verdict.UNKNOWN
    return verdict_of_overlap(overlap_of(coverage.estimate.share))
