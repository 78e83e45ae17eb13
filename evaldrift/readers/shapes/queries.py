"""The shape rules that find the query in a row, whoever wrote the row."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers import names
from evaldrift.readers.fields import (
    Field,
    Keys,
    Row,
    by_folded_name,
    follow,
    numbered_under,
    steps_of,
)
from evaldrift.readers.names import fold
from evaldrift.readers.options import alternatives
from evaldrift.readers.publishable import Given, publishable
from evaldrift.readers.shapes.parents import unusual_places
from evaldrift.readers.values import BadRow, clean, unwrap

Found = list[tuple[Keys, str]]  # the path to each candidate, and its text

USER_ROLES = {"user", "human", "humanmessage", "customer"}
_OTHER_ROLES = {"assistant", "system", "developer", "tool", "ai", "bot", "gpt", "model"}
_ROLE = Field(["role", "from", "message.role", "kwargs.type", "id[-1]", "speaker", "type"])
_CONTENT = Field(
    ["content", "value", "parts", "text", "message.content", "kwargs.content", "data.content"]
)
_NUMBERED_TURN = re.compile(
    r"(.*(?:gen_ai\.prompt|llm\.input_messages))\.(\d{1,6})\.(?:message\.)?(role|content)"
)
_NOT_ASKED = re.compile(r"context|history|document|system|expected|reference|mimetype|language|id$")
_FIRST_WRAPPED_TIER = 3
_DEEPEST_QUERY = 8


class Ambiguous(BadRow):
    """Several fields could be the query."""

    def __init__(self, found: Found) -> None:
        choices = " and ".join(sorted(f'"{_shown(path)}"' for path, _ in found))
        super().__init__(f"{choices} could each be the query. Choose one with query-field")


class QueryFinder:
    """Finds each row's query, where `setting` says or else by the usual names."""

    def __init__(self, setting: str | None, strip_pattern: str | None) -> None:
        self.paths: list[str] = list(map(Given, alternatives(setting)))
        self.template = _compile_template(strip_pattern)
        self.used: dict[str, None] = {}

    def plain_key(self, keys: Keys) -> str | None:
        """The one key that can hold the query in rows with these keys, if it is that simple."""
        if self.paths:
            return self.paths[0] if self.paths[0] in keys else None
        direct = _tiers(keys)[0]
        plain = len(direct) == 1 and fold(direct[0]) not in names.CHAT
        return direct[0] if plain and "role" not in by_folded_name(keys) else None

    def candidates(self, row: Row) -> Found:
        for named in self.paths:
            steps = steps_of(named)
            found = [(steps + path, text) for path, text in _at(row, steps)]
            if found:
                self.used[named] = None
                return found
        return [] if self.paths else _search(row, 0) or _under_any_parent(row, ())

    def text(self, row: Row) -> str:
        """The query, or "" if the row has none."""
        found = self.candidates(row)
        if not found:
            return ""
        if len({text for _, text in found}) > 1:
            raise Ambiguous(found)
        path, text = found[0]
        if not self.paths:
            self.used[_shown(path)] = None
        return self.strip(text)

    def strip(self, text: str) -> str:
        if self.template is None:
            return text
        if "query" not in self.template.groupindex:
            return self.template.sub("", text).strip()
        match = self.template.search(text)
        return (match["query"] or "").strip() if match else text


def _compile_template(pattern: str | None) -> re.Pattern[str] | None:
    try:
        return re.compile(pattern, re.DOTALL) if pattern else None
    except re.error as error:
        raise InputError(f"strip-pattern is not a valid regular expression: {error}.") from None


def _shown(path: Keys) -> str:
    return publishable(".".join(path))


def _at(row: Row, steps: Keys) -> Found:
    """The queries where query-field says, which may be any field that `inspect` shows."""
    if (value := follow(row, steps)) is not None:
        return _within(value, "text", 0)
    return [((), text) for _, text in _numbered_turns(numbered_under(row, steps))]


@lru_cache(maxsize=1024)
def _tiers(keys: Keys) -> tuple[Keys, ...]:
    """The keys that may hold the query. A later tier counts only if earlier ones hold none."""
    tiers = (names.QUERY, names.SPAN_CHAT, names.SPAN_INPUT, names.WRAPPER)
    flattened = tuple(
        key
        for key in keys
        if fold(key.partition(".")[0]) in names.INPUT | names.WRAPPER
        and fold(key.rpartition(".")[2]) in names.QUERY
    )
    return (*(tuple(key for key in keys if _name(key) in tier) for tier in tiers), flattened)


def _name(key: str) -> str:
    return fold(key.removeprefix("attributes."))


def _search(row: Row, depth: int) -> Found:
    keys = tuple(row)
    role = row.get(by_folded_name(keys).get("role", ""))
    if isinstance(role, str):  # a log with one turn per row
        if fold(role) in _OTHER_ROLES:
            return []
        if "content" in row and (text := _last_user_text([row])):
            return [(("content",), text)]
    for number, tier in enumerate(_tiers(keys)):
        if number == _FIRST_WRAPPED_TIER and (found := _numbered_turns(row)):
            return found
        found = [
            ((key, *path), text)
            for key in tier
            for path, text in _within(row[key], _name(key), depth)
        ]
        if found:
            return found
    return []


def _under_any_parent(row: Row, parents: Keys) -> Found:
    """The last resort: a usual name under a parent that is not known, flattened or nested."""
    found: Found = []
    for key, name in unusual_places(tuple(row), parents):
        if name in ("prompt", "input") and str(row[key]).isdigit():  # a count of tokens
            continue
        if name:
            inner = _within(row[key], name, 0)
        elif isinstance(opened := unwrap(row[key]), dict):
            inner = _numbered_turns(opened) or _under_any_parent(opened, (*parents, key))
        else:
            continue
        found += [((key, *path), text) for path, text in inner]
    return found


def _within(value: Any, name: str, depth: int) -> Found:
    """The queries in the value of a field called `name`."""
    opened = unwrap(value)
    found: Found = []
    if isinstance(opened, dict) and depth < _DEEPEST_QUERY:
        found = _search(opened, depth + 1)
        if not found and (name in names.INPUT or name in names.SPAN_INPUT):
            found = _sole_argument(opened)
    elif name == "data" and not _is_chat(opened):  # a list there is what a search returned
        return []
    elif isinstance(opened, list) and (text := _list_text(opened, typed=opened is not value)):
        found = [((), text)]
    if not isinstance(value, str) or name in names.CHAT:
        return found
    # People paste JSON into a chat box, so in a text field it may be the query itself.
    pasted = name in names.TEXT and len(found) != 1 and not _is_chat(opened)
    if pasted or (opened is value and name not in names.WRAPPER):
        return [((), text)] if (text := clean(value)) else []
    return found


def _sole_argument(arguments: Row) -> Found:
    """The only argument of a chain or a test, whatever its author called it."""
    keys = [k for k, v in arguments.items() if v is not None and not _NOT_ASKED.search(fold(k))]
    if len(keys) != 1 or not isinstance(value := arguments[keys[0]], str):
        return []
    return [((keys[0],), text)] if (text := clean(value)) else []


def _list_text(items: list[Any], *, typed: bool) -> str:
    if len(items) == 1 and isinstance(items[0], list):  # a batch of one conversation
        items = items[0]
    if _is_chat(items):
        return _last_user_text(items)
    if any(isinstance(item, dict) for item in items) or (len(items) == 1 and not typed):
        return _parts_text(items)
    return ""


def _is_chat(value: Any) -> bool:
    turns = value if isinstance(value, list) else []
    return any(role_of(turn) in USER_ROLES or role_of(turn) in _OTHER_ROLES for turn in turns)


def role_of(turn: Any) -> str:
    if isinstance(turn, list) and len(turn) == 2:  # ["human", "text"]
        role = turn[0]
    else:
        role = (turn.get("role") or _ROLE.get(turn)) if isinstance(turn, dict) else None
    return fold(role) if isinstance(role, str) and len(role) < 20 else ""


def _last_user_text(turns: list[Any]) -> str:
    for turn in reversed(turns):
        if role_of(turn) in USER_ROLES:
            content = turn[1] if isinstance(turn, list) else _CONTENT.get(turn)
            if text := _parts_text(content if isinstance(content, list) else [content]):
                return text
    return ""


def _parts_text(parts: list[Any]) -> str:
    """The text parts of a message. Images, documents and tool results are not text."""
    texts = []
    for part in parts:
        if isinstance(part, dict) and part.get("type") in (None, "text", "input_text"):
            part = part.get("text") or (part.get("type") and part.get("content"))
        if isinstance(part, str):
            texts.append(part)
    return clean("\n".join(texts))


@lru_cache(maxsize=1024)
def _numbered_keys(keys: Keys) -> list[re.Match[str]]:
    return [match for key in keys if (match := _NUMBERED_TURN.fullmatch(key))]


def _numbered_turns(row: Row) -> Found:
    """A conversation flattened into span attributes: gen_ai.prompt.0.role and so on."""
    matches = _numbered_keys(tuple(row))
    turns: dict[int, Row] = {}
    for match in matches:
        turns.setdefault(int(match[2]), {})[match[3]] = _unwrap_parts(row[match[0]])
    text = _last_user_text([turns[number] for number in sorted(turns)])
    return [((matches[0][1],), text)] if text else []


def _unwrap_parts(content: Any) -> Any:
    opened = unwrap(content)
    is_parts = isinstance(opened, list) and all(isinstance(part, dict) for part in opened)
    return opened if is_parts else content
