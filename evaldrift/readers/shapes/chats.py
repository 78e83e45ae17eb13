"""Read the turns of a chat that one row holds: who speaks in each, and what they say."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from evaldrift.readers import field_names
from evaldrift.readers.chat_roles import ASSISTANT_ROLES, ROLES_THAT_IDENTIFY_A_CHAT, USER_ROLES
from evaldrift.readers.field_names import fold
from evaldrift.readers.fields import Field, Keys, Row, follow
from evaldrift.readers.values import clean, unwrap

_ROLE = Field(field_names.TURN_ROLE)
_CONTENT = Field(field_names.TURN_CONTENT)
_LONGEST_ROLE = 19  # characters
# Images, documents and tool results are parts of other types.
_QUERY_PART_TYPES = (None, "text", "input_text")
_TEXT_PART_TYPES = (*_QUERY_PART_TYPES, "output_text")


def role_of(turn: Any) -> str:
    """Return a turn's folded role, or "" if it has none."""
    if isinstance(turn, dict):
        role = turn.get("role") or _ROLE.get(turn)
    elif isinstance(turn, list) and len(turn) == 2:  # ["human", "text"]
        role = turn[0]
    else:
        return ""
    if isinstance(role, str) and len(role) <= _LONGEST_ROLE:
        return fold(role)
    return ""


def is_chat(value: Any) -> bool:
    if not isinstance(value, list):
        return False
    return any(role_of(turn) in ROLES_THAT_IDENTIFY_A_CHAT for turn in value)


def turns_in(row: Row, path: Keys) -> list[Any]:
    """Return the chat at `path`, which is a list or attributes like `gen_ai.prompt.0.role`."""
    turns = unwrap(follow(row, path))
    if isinstance(turns, list):
        return without_batch(turns)
    parent = unwrap(follow(row, path[:-1]))
    if turns is None and isinstance(parent, dict):
        return unflatten(parent, path[-1])
    return []


def without_batch(turns: list[Any]) -> list[Any]:
    """Take a chat out of a batch that holds only that chat."""
    if len(turns) == 1 and isinstance(turns[0], list):
        return turns[0]
    return turns


def unflatten(attributes: Row, prefix: str) -> list[Row]:
    """Rebuild the list that a span flattened into `prefix.0.key`, `prefix.1.key` and so on."""
    items: dict[int, Row] = {}
    for key, value in attributes.items():
        if not key.startswith(prefix):
            continue
        rest = key.removeprefix(prefix)
        if index := re.match(r"\.(\d{1,6})\.", rest):
            items.setdefault(int(index[1]), {})[rest[index.end() :]] = value
    return [items[number] for number in sorted(items)]


def text_of(turn: Any) -> str:
    """Return the text of any speaker's turn."""
    texts = []
    for part in _parts_of(turn):
        if isinstance(part, dict) and part.get("type") in _TEXT_PART_TYPES:
            part = part.get("text") or part.get("content")
        if isinstance(part, str):
            texts.append(part)
    return clean("\n".join(texts))


def query_in_parts(parts: list[Any]) -> str:
    """Return the text that a user wrote in a message's parts.

    This is stricter than `text_of`, because the list may not be a message at all. An object with
    a "content" and no type may be a retrieved document.
    """
    texts = []
    for part in parts:
        if isinstance(part, dict) and part.get("type") in _QUERY_PART_TYPES:
            if part.get("text"):
                part = part["text"]
            elif part.get("type"):
                part = part.get("content")
        if isinstance(part, str):
            texts.append(part)
    return clean("\n".join(texts))


def last_user_text(turns: list[Any]) -> str:
    for turn in reversed(turns):
        if role_of(turn) in USER_ROLES and (text := query_in_parts(_parts_of(turn))):
            return text
    return ""


def exchanges(turns: list[Any]) -> Iterator[tuple[str, str | None]]:
    """Yield each thing that the user said with the last reply to it, the latest first."""
    reply = None
    for turn in reversed(turns):
        role = role_of(turn)
        if role in ASSISTANT_ROLES:
            reply = reply or text_of(turn) or None
        elif role in USER_ROLES and (text := text_of(turn)):
            yield text, reply
            reply = None


def _parts_of(turn: Any) -> list[Any]:
    content = turn[1] if isinstance(turn, list) else _CONTENT.get(turn)
    return content if isinstance(content, list) else [content]
