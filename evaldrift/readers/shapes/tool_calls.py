"""Read calls of tools, as DeepEval, Ragas, OpenAI and Anthropic write them."""

from __future__ import annotations

import re
from typing import Any

from evaldrift.readers import field_names
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.values import BadRow, as_label, is_blank, objects_in, unwrap
from evaldrift.records import ToolCall

_NAME = Field(field_names.TOOL_NAME)
_ARGUMENTS = Field(field_names.TOOL_ARGUMENTS)
_CALLS_IN_TURN = Field(field_names.TOOL_CALLS_IN_TURN)
_CALL_TYPES = ("function", "function_call", "tool_use", "tool_call")


def as_tool_calls(value: Any) -> tuple[ToolCall, ...] | None:
    """A cell may hold calls, or only the tools' names: "search, refund"."""
    value = unwrap(value)
    if is_blank(value) or isinstance(value, int | float):  # It is absent, or a count of calls.
        return None
    if isinstance(value, str):
        value = [name for name in re.split(r"[,;|\n]", value) if name.strip()]
    return tuple(map(_as_call, value if isinstance(value, list) else [value]))


def called_tools(row: Row, named: Field, transcripts: Field) -> tuple[ToolCall, ...] | None:
    """Take them from their own field, or else from the turns of a transcript or a reply."""
    calls = as_tool_calls(named.get(row))
    if calls is not None:
        return calls
    if named.keys_in(row):
        return ()  # OpenAI writes null where no tool was called.
    for _, turns in transcripts.all_values(row):
        if found := _calls_in(unwrap(turns)):
            return tuple(found)
    return None


def _calls_in(turns: Any) -> list[ToolCall]:
    calls: list[ToolCall] = []
    for turn in objects_in([turns] if isinstance(turns, dict) else turns):
        if turn.get("type") in _CALL_TYPES:
            calls.append(_as_call(turn))
        else:
            calls += as_tool_calls(_CALLS_IN_TURN.get(turn)) or _calls_in(turn.get("content"))
    return calls


def _as_call(item: Any) -> ToolCall:
    name, arguments = item, None
    if isinstance(item, dict):
        name, arguments = _NAME.get(item), unwrap(_ARGUMENTS.get(item))
    if not isinstance(name, str) or not name.strip():
        raise BadRow(
            'a tool call has no name. Write calls like [{"name": "find", "args": {"id": 7}}]'
        )
    return ToolCall(as_label(name) or "", arguments if isinstance(arguments, dict) else {})
