"""Putting two pasts of one eval set together."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evaldrift.state.model import EvalState


def lines_beyond(entry: EvalState, other: EvalState) -> list[dict[str, Any]]:
    if entry.history == other.history[: len(entry.history)]:
        return []
    lines = Counter(map(json.dumps, entry.history)) - Counter(map(json.dumps, other.history))
    return list(map(json.loads, lines.elements()))


def with_lines_of(entry: EvalState, other: EvalState) -> EvalState:
    history = lines_beyond(other, entry) + entry.history
    return replace(entry, history=sorted(history, key=lambda line: str(line.get("date"))))


def merged(entry: EvalState, other: EvalState) -> EvalState:
    """`entry`, and whatever only `other` has."""
    baselines = {(b.track, b.metric, b.scorer): b for b in other.baselines + entry.baselines}
    return replace(
        with_lines_of(entry, other),
        baselines=list(baselines.values()),
        grouping=entry.grouping or other.grouping,
        launch=entry.launch or other.launch,
        open_alerts=(entry if entry.history else other).open_alerts,
        claude_replies=other.claude_replies | entry.claude_replies,
        earlier=entry.earlier or other.earlier,
    )


def with_moved(entry: EvalState, moved: Mapping[str, EvalState]) -> EvalState:
    """Each artifact is taken in once."""
    for artifact, other in moved.items():
        if artifact not in entry.moved_from:
            entry = replace(merged(entry, other), moved_from=[*entry.moved_from, artifact])
    return entry
