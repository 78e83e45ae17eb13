"""Merging two entries of one eval set, such as a data branch's and an artifact's."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evaldrift.state.model import EvalState


def history_only_in(entry: EvalState, other: EvalState) -> list[dict[str, Any]]:
    """Return the lines of history that `entry` has and `other` lacks."""
    if entry.history == other.history[: len(entry.history)]:
        return []
    lines = Counter(map(json.dumps, entry.history)) - Counter(map(json.dumps, other.history))
    return list(map(json.loads, lines.elements()))


def with_history_of(entry: EvalState, other: EvalState) -> EvalState:
    history = history_only_in(other, entry) + entry.history
    return replace(entry, history=sorted(history, key=lambda line: str(line.get("date"))))


def merged(entry: EvalState, other: EvalState) -> EvalState:
    """Return `entry` with whatever only `other` has."""
    baselines = {baseline.key: baseline for baseline in other.baselines + entry.baselines}
    return replace(
        with_history_of(entry, other),
        baselines=list(baselines.values()),
        grouping=entry.grouping or other.grouping,
        launch=entry.launch or other.launch,
        open_alerts=entry.open_alerts if entry.history else other.open_alerts,
        claude_replies=other.claude_replies | entry.claude_replies,
        earlier=entry.earlier or other.earlier,
        branches=other.branches | entry.branches,
        traffic=entry.traffic or other.traffic,
    )


def with_artifacts(entry: EvalState, from_artifacts: Mapping[str, EvalState]) -> EvalState:
    """Merge in each artifact's entry, unless that was done before."""
    for artifact, other in from_artifacts.items():
        if artifact not in entry.moved_from:
            entry = replace(merged(entry, other), moved_from=[*entry.moved_from, artifact])
    return entry
