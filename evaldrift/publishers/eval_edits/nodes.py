"""Find where each value of a JSON or YAML text starts and ends."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

# The reader of JSON allows commas, comments and code fences between rows.
_GAP = re.compile(r"(?:[\s,:\ufeff]++|(?:```|//|#)[^\r\n]*+)*+")
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class Entry:
    """An item of a list or a member of an object. It starts at its dash or key, if it has one."""

    key: str | None
    start: int
    value: Node


@dataclass(frozen=True)
class Node:
    start: int
    end: int
    find_entries: Callable[[], list[Entry]] = list
    is_object: bool = False
    is_block: bool = False  # YAML lays it out by indentation, without brackets.

    @cached_property
    def entries(self) -> list[Entry]:
        return self.find_entries()

    def member(self, key: str) -> Entry | None:
        return next((entry for entry in reversed(self.entries) if entry.key == key), None)


def json_nodes(text: str, start: int = 0) -> list[Node]:
    """Return the values from `start` up to a closing bracket or the end of the text."""
    nodes: list[Node] = []
    while True:
        gap = _GAP.match(text, start)
        assert gap is not None  # The pattern matches the empty string.
        start = gap.end()
        if text[start : start + 1] in ("", "]", "}"):
            return nodes
        _, end = _DECODER.raw_decode(text, start)
        nodes.append(Node(start, end, partial(_json_entries, text, start), text[start] == "{"))
        start = end


def json_value(text: str, node: Node) -> Any:
    return _DECODER.raw_decode(text, node.start)[0]


def _json_entries(text: str, start: int) -> list[Entry]:
    if text[start] not in "[{":
        return []
    nodes = json_nodes(text, start + 1)
    if text[start] == "[":
        return [Entry(None, node.start, node) for node in nodes]
    pairs = zip(nodes[::2], nodes[1::2], strict=True)
    return [Entry(json_value(text, key), key.start, value) for key, value in pairs]


def yaml_nodes(text: str) -> list[Node]:
    """Return each document. Events are used, since a composed alias has its anchor's place."""
    import yaml

    events = yaml.parse(text, Loader=yaml.SafeLoader)
    starts = (event for event in events if isinstance(event, yaml.NodeEvent))
    return [_yaml_node(text, event, events) for event in starts]


def _yaml_node(text: str, first: Any, events: Iterator[Any]) -> Node:
    import yaml

    start = first.start_mark.index
    if not isinstance(first, yaml.CollectionStartEvent):
        # A block of text takes in the blank lines after it.
        return Node(start, start + len(text[start : first.end_mark.index].rstrip()))
    is_object, is_block = isinstance(first, yaml.MappingStartEvent), not first.flow_style
    entries = []
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        node = _yaml_node(text, event, events)
        if is_object:
            value = _yaml_node(text, next(events), events)
            entries.append(Entry(getattr(event, "value", ""), node.start, value))
        elif is_block:
            entries.append(Entry(None, text.rindex("-", 0, node.start), node))
        else:
            entries.append(Entry(None, node.start, node))
    last: Any = event
    end = entries[-1].value.end if is_block else last.end_mark.index
    return Node(start, end, lambda: entries, is_object, is_block)
