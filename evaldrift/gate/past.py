"""What there is to compare a run with, and each metric's baseline in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from evaldrift.gate.baselines import Baseline, Grouping, Track
from evaldrift.gate.scoring import READY, RETRIEVAL
from evaldrift.metrics import Layer, metric_named
from evaldrift.records import Results


@dataclass(frozen=True)
class Past:
    """A file wins over stored baselines."""

    today: date
    track: Track = "branch"
    file: Results | None = None
    file_date: date | None = None
    stored: Sequence[Baseline] = ()
    grouping: Grouping | None = None
    lost: str | None = None  # why a baseline that was to be expected is not there
    unreadable: str | None = None
    verdict: tuple[str, str] | None = None  # the eval set's latest, with its date

    def stored_for(self, metric: str, scorer: str) -> Baseline | None:
        """Its own track's, or else the branch's."""
        known = {(b.track, b.metric, b.scorer): b for b in map(_by_own_name, self.stored)}
        return known.get((self.track, metric, scorer)) or known.get(("branch", metric, scorer))

    def last_gated(self) -> list[str]:
        """The metrics of the newest stored baselines. Older ones were given up on purpose."""
        own = [b for b in self.stored if b.track == self.track]
        usable = own or [b for b in self.stored if b.track == "branch"]
        newest = max((b.date or date.min for b in usable), default=None)
        return [_by_own_name(b).metric for b in usable if (b.date or date.min) == newest]


def _by_own_name(baseline: Baseline) -> Baseline:
    """A state may hold a metric under an alias, such as `recip_rank`."""
    metric = metric_named(baseline.metric)
    is_ranking = metric.layer is Layer.RANKING and baseline.scorer == READY
    return replace(
        baseline, metric=metric.name, scorer=RETRIEVAL if is_ranking else baseline.scorer
    )
