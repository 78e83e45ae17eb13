"""The format of state.json. It holds hashes, scores and means of ten queries, but never a query.

Users keep these files, so a change must still open every released version. The fields of these
types are the file's keys, and cannot be renamed.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from evaldrift.drift.memory import TrafficMemory
from evaldrift.errors import InputError
from evaldrift.gate.baseline import Baseline, CommitBaselines, StoredBaselines
from evaldrift.gate.baseline_and_anchor_rules import Writer
from evaldrift.gate.clusters import Clustering
from evaldrift.report import merged_runs
from evaldrift.reranker import Level

# Format 1 has no anchors, which is the same as each baseline being its own. Format 2 has no memory
# of traffic, which then begins with the next run.
VERSION = 3
STATE_FILE = "state.json"
HISTORY_FILE = "history.jsonl"


@dataclass(frozen=True)
class EvalState:
    """One eval set's entry in the state."""

    history: list[dict[str, Any]] = field(default_factory=list)
    baselines: list[Baseline] = field(default_factory=list)
    grouping: Clustering | None = None
    launch: Level | None = None
    open_alerts: list[str] = field(default_factory=list)
    claude_replies: dict[str, str] = field(default_factory=dict)
    earlier: list[CommitBaselines] = field(default_factory=list)  # oldest first
    moved_from: list[str] = field(default_factory=list)  # the artifacts that it has taken in
    traffic: TrafficMemory | None = None
    # Long-lived branches other than the default one. `side_branches.py` says what they hold.
    branches: dict[str, "EvalState"] = field(default_factory=dict)
    # Such a branch's latest scores, if no run of it has passed yet. Only changes to it use these.
    red_baselines: list[Baseline] = field(default_factory=list)

    def has_run(self, sha: str | None) -> bool:
        return sha is not None and sha in self.stored_baselines.commits_run

    @property
    def stored_baselines(self) -> StoredBaselines:
        commits_run = [line.get("sha") for line in merged_runs(self.history)]
        return StoredBaselines(self.baselines, self.earlier, commits_run)

    @property
    def last_verdict(self) -> tuple[str, str] | None:
        """The latest drift verdict that is known, and its date."""
        for line in reversed(merged_runs(self.history)):
            if line.get("verdict") not in (None, "unknown"):
                return str(line["verdict"]), str(line.get("date"))
        return None

    @property
    def red_sha(self) -> str | None:
        """The commit of the latest run, if that run did not pass."""
        history = merged_runs(self.history)
        if history and history[-1].get("exit_code"):
            return history[-1].get("sha")
        return None


@dataclass(frozen=True)
class State:
    version: int
    writer: Writer
    eval_sets: dict[str, EvalState]
    # A token for each of the latest writes to a data branch. Only such a branch has any.
    writes: list[str] = field(default_factory=list)


EvalSets = dict[str, EvalState]


def decode_state(source: Path | bytes, where: str) -> State:
    try:
        raw = msgspec.json.decode(source if isinstance(source, bytes) else source.read_bytes())
        version = raw.get("version") if isinstance(raw, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise InputError(
                f"The state in {where} has format {version}, and this evaldrift reads up to "
                f"{VERSION}. Upgrade evaldrift. The state was left as it is."
            )
        return msgspec.convert(raw, State)
    except (msgspec.MsgspecError, OSError, RecursionError, UnicodeError) as error:
        raise InputError(
            f"The state in {where} is damaged, or not evaldrift's ({error}). It was left as it is. "
            "Restore it, or remove it to start afresh or fall back on an older artifact."
        ) from None


def history_text(eval_sets: Mapping[str, EvalState]) -> str:
    lines = [line for entry in eval_sets.values() for line in entry.history]
    lines.sort(key=lambda line: str(line.get("date")))
    return "".join(json.dumps(line) + "\n" for line in lines)
