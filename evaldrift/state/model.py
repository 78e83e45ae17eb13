"""The format of state.json. It holds hashes and scores, never a query or an embedding.

Users keep these files, so a change must still open every released version.
"""

import datetime
from dataclasses import dataclass, field
from typing import Any, Literal

from evaldrift.measures.reranker import Level

VERSION = 1

Track = Literal["branch", "release"]
Writer = Literal["branch", "release", "change"]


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


@dataclass(frozen=True)
class EvalState:
    history: list[dict[str, Any]] = field(default_factory=list)
    baselines: list[Baseline] = field(default_factory=list)
    grouping: Grouping | None = None
    launch: Level | None = None
    open_alerts: list[str] = field(default_factory=list)
    claude_replies: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class State:
    version: int
    writer: Writer
    eval_sets: dict[str, EvalState]
