"""The turns of a conversation that one row holds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from evaldrift.readers.fields import Field, Keys, Row, follow
from evaldrift.readers.shapes.follow_ups import ASKS, EMPTY, standing
from evaldrift.readers.shapes.queries import USER_ROLES, QueryFinder, role_of
from evaldrift.readers.values import clean, unwrap

ASSISTANT_ROLES = {"assistant", "ai", "aimessage", "bot", "chatbot", "gpt", "model"}
_CONTENT = Field(
    ["content", "value", "parts", "text", "message.content", "kwargs.content", "data.content"]
)


def turns_in(row: Row, path: Keys) -> list[Any]:
    """The conversation at `path`, as a list or as attributes like gen_ai.prompt.0.role."""
    turns = unwrap(follow(row, path))
    if isinstance(turns, list):
        return turns[0] if len(turns) == 1 and isinstance(turns[0], list) else turns
    holder = unwrap(follow(row, path[:-1]))
    return numbered(holder, path[-1]) if turns is None and isinstance(holder, dict) else []


def numbered(attributes: Row, prefix: str) -> list[Row]:
    """The list that a span flattened into prefix.0.key, prefix.1.key and so on."""
    items: dict[int, Row] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and (match := re.match(r"\.(\d{1,6})\.", key[len(prefix) :])):
            items.setdefault(int(match[1]), {})[key[len(prefix) + match.end() :]] = value
    return [items[number] for number in sorted(items)]


def text_of(turn: Any) -> str:
    content = turn[1] if isinstance(turn, list) else _CONTENT.get(turn)
    texts = []
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict) and part.get("type") in (
            None,
            "text",
            "input_text",
            "output_text",
        ):
            part = part.get("text") or part.get("content")
        if isinstance(part, str):
            texts.append(part)
    return clean("\n".join(texts))


def exchanges(turns: list[Any]) -> Iterator[tuple[str, str | None]]:
    """Each thing that the user said with the last reply to it, the latest first."""
    reply = None
    for turn in reversed(turns):
        role = role_of(turn)
        if role in ASSISTANT_ROLES:
            reply = reply or text_of(turn) or None
        elif role in USER_ROLES and (text := text_of(turn)):
            yield text, reply
            reply = None


def earlier_question(row: Row, finder: QueryFinder) -> tuple[str, str | None] | None:
    """The question that a row's last turn follows up, and the reply that it got."""
    said = list(exchanges(turns_in(row, finder.candidates(row)[0][0])))[1:]
    said = [(text, reply) for whole, reply in said if (text := finder.strip(whole))]
    asking = [turn for turn in said if standing(turn[0]) == ASKS]
    # "Why was it declined?" leans on nothing when it opens the conversation.
    opening = [turn for turn in reversed(said) if standing(turn[0]) != EMPTY]
    return next(iter(asking + opening), None)
