"""What the gate remembers of a run. state.json stores these types as they are."""

import datetime
from dataclasses import dataclass
from typing import Literal

from evaldrift.gate.matching import Key

Track = Literal["branch", "release"]


@dataclass(frozen=True)
class Scored:
    id: str
    text_hash: str | None
    judgements_hash: str | None
    cluster: str | None
    score: float | None  # in the units that the results had
    wording_hash: str | None = None  # if the text has punctuation

    @property
    def key(self) -> Key:
        return Key(self.id, self.text_hash, self.wording_hash or self.text_hash)


@dataclass(frozen=True)
class Baseline:
    metric: str
    scorer: str
    queries: list[Scored]
    date: datetime.date | None = None
    track: Track | None = None  # None for a file given as `baseline`
    sha: str | None = None
    accepted: str | None = None  # why a regression was let in
    # The level that small falls add up against. None when it is this baseline itself.
    anchor: list[Scored] | None = None


@dataclass(frozen=True)
class Grouping:
    k: int | None  # None when the clusters are the user's own
    members: dict[str, str]  # text hash to cluster name
    peaks: dict[str, int]  # each cluster's largest size, so that deletions cannot ungate it
