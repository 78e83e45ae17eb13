"""The format of state.json. It holds hashes and scores, never a query or an embedding.

Users keep these files, so a change must still open every released version.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from evaldrift.gate.baselines import Baseline, Grouping
from evaldrift.reranker import Level

VERSION = 2  # 1 had no anchors, which is the same as each baseline being its own

Writer = Literal["branch", "release", "change"]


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


# From an entry, and whether it is the state that the run was judged against, to the new entry.
Update = Callable[[EvalState, bool], EvalState]
