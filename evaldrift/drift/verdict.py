"""Turn the uncovered share into the verdict: Fresh, Aging, Stale or Rotting.

The share sets the verdict, with two exceptions.

- **Red only when sure.** Stale and Rotting need a gap that is worse than a random sample's
  (`fair_sample.py`) and beyond the doubt about style, or else enough traffic that is new and
  untested (`new_traffic.py`). Without that, the verdict stops at Aging.
- **No flicker.** While the eval set is unchanged, the verdict improves only when the figures are
  past the line by more than sampling could move them. It worsens as soon as they cross it.
"""

from dataclasses import dataclass, replace
from enum import StrEnum

from evaldrift.drift.coverage import FRESH_SHARE, STALE_SHARE, Coverage, sampling_error
from evaldrift.drift.fair_sample import MOST_LEFT_BY_CHANCE


class Verdict(StrEnum):
    FRESH = "fresh"
    AGING = "aging"
    STALE = "stale"
    ROTTING = "rotting"
    UNKNOWN = "unknown"

    @property
    def severity(self) -> int:
        return list(Verdict).index(self)

    @property
    def is_red(self) -> bool:
        return self in (Verdict.STALE, Verdict.ROTTING)


LEAST_OVERLAP = {Verdict.FRESH: 0.75, Verdict.AGING: 0.60, Verdict.STALE: 0.40}


@dataclass(frozen=True)
class Gap:
    """The uncovered share, and the evidence that it is real. All are shares of traffic."""

    share: float
    beyond_style: float  # the part that a difference in wording cannot explain
    left_out: float  # to compare with what a random sample leaves
    untested_new: float

    def grown_by(self, more: float) -> "Gap":
        return replace(
            self,
            share=self.share + more,
            beyond_style=self.beyond_style + more,
            left_out=self.left_out + more,
            untested_new=self.untested_new + more,
        )


def overlap_of(share: float) -> float:
    """Return the Jaccard index of two equal bodies of traffic that each miss `share` of the other.

    It is its own inverse, so it gives the share for an overlap too.
    """
    return (1 - share) / (1 + share)


def verdict_of_overlap(overlap: float) -> Verdict:
    earned = (verdict for verdict, least in LEAST_OVERLAP.items() if overlap >= least - 1e-9)
    return next(earned, Verdict.ROTTING)


def gap_of(coverage: Coverage) -> Gap:
    estimate = coverage.estimate
    assert estimate
    beyond_style = max(estimate.share - estimate.style_doubt, estimate.low)
    return Gap(estimate.share, beyond_style, coverage.left_out.share, estimate.untested_new)


def verdict_of(coverage: Coverage, last: Verdict | None = None) -> Verdict:
    """`last` is the previous verdict on this same eval set."""
    if coverage.estimate is None:
        return Verdict.UNKNOWN
    gap = gap_of(coverage)
    verdict = verdict_of_gap(gap)
    if last is None or last.severity <= verdict.severity:
        return verdict
    within_noise = verdict_of_gap(gap.grown_by(sampling_error(int(coverage.in_scope.sum()))))
    if gap.share <= STALE_SHARE:  # A red beside a share that is within the limit is not believable.
        within_noise = _milder(within_noise, Verdict.AGING)
    return _milder(last, within_noise)


def verdict_of_gap(gap: Gap) -> Verdict:
    return _milder(_verdict_of_share(gap.share), _worst_that_is_sure(gap))


def _worst_that_is_sure(gap: Gap) -> Verdict:
    # New traffic is measured without the eval set, so neither its style nor its size is in play.
    sure = [Verdict.AGING, _verdict_of_share(gap.untested_new)]
    if gap.untested_new > FRESH_SHARE:
        sure.append(Verdict.STALE)
    if gap.left_out > 2 * MOST_LEFT_BY_CHANCE:
        sure.append(_verdict_of_share(gap.beyond_style))
    elif gap.left_out > MOST_LEFT_BY_CHANCE:
        sure.append(_milder(_verdict_of_share(gap.beyond_style), Verdict.STALE))
    return max(sure, key=lambda verdict: verdict.severity)


def _verdict_of_share(share: float) -> Verdict:
    return verdict_of_overlap(overlap_of(share))


def _milder(first: Verdict, second: Verdict) -> Verdict:
    return min(first, second, key=lambda verdict: verdict.severity)
