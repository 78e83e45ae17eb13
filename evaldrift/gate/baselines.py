"""What the gate remembers of a run. state.json stores these types as they are."""

import datetime
from dataclasses import dataclass
from typing import Literal

Track = Literal["branch", "release"]


@dataclass(frozen=True)
class Scored:
    id: str
    text_hash: str | None
    judgements_hash: str | None
    cluster: str | None
    score: float | None


@dataclass(frozen=True)
class Baseline:
    metric: str
    scorer: str
    queries: list[Scored]
    date: datetime.date | None = None
    track: Track | None = None  # None for a file given as `baseline`
    sha: str | None = None
    accepted: str | None = None  # why a regression was let in


@dataclass(frozen=True)
class Grouping:
    k: int | None  # None when the clusters are the user's own
    members: dict[str, str]  # text hash to cluster name
    peaks: dict[str, int]  # each cluster's largest size, so that deletions cannot ungate it
