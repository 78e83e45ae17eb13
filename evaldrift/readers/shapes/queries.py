"""Find the query in a row, whichever tool wrote the row.

Without `query-field`, the search tries the usual names, then the attributes of spans, then objects
that wrap a request, a usual name under any other parent, rarer names, and last the row's spans.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers import field_names
from evaldrift.readers.chat_roles import NON_USER_ROLES
from evaldrift.readers.field_names import fold, key_parts
from evaldrift.readers.fields import (
    Field,
    Keys,
    Row,
    by_folded_name,
    flattened_list_at,
    follow,
    steps_of,
)
from evaldrift.readers.options import alternatives
from evaldrift.readers.publishable import TrustedName, publishable
from evaldrift.readers.shapes.chats import is_chat, last_user_text, query_in_parts, without_batch
from evaldrift.readers.shapes.nested_spans import spans_inside
from evaldrift.readers.values import BadRow, clean, unwrap

Candidates = list[tuple[Keys, str]]  # The path to each possible query, and its text.

_FLATTENED_TURN = re.compile(
    r"(?P<chat>.*(?:gen_ai\.prompt|llm\.input_messages))"
    r"\.(?P<index>\d{1,6})\.(?:message\.)?(?P<key>role|content)"
)
_NOT_A_QUERY_ARGUMENT = re.compile(
    r"context|history|document|system|expected|reference|mimetype|language|id$"
)
# What is under these is an answer, a setting, or a query to something other than the product.
_NOT_A_QUERY_PARENT = re.compile(
    r"output|respon|result|answer|reply|completion|expect|referen|gold|document|passage|chunk"
    r"|retriev|history|previous|rewrit|error|exception|feedback|score|metric|usage|token|cost"
    r"|price|config|setting|default|option|templat|system|schema|judge|grading|tool|header|sql"
    r"|graphql|(?:^|[\W_])(?:db|url|uri|http|model|labels?|plan|eval)(?:$|[\W_])"
)
_PLACES_FOR_A_QUERY = field_names.TEXT | field_names.CHAT | {"role"}
_KEYS_OF_AN_UNTYPED_PART = {"text", "thought", "cache_control"}
_RARE_QUERY = Field(field_names.RARE_QUERY)
_TICKET_TEXT = Field(field_names.TICKET_TEXT)
_MAX_DEPTH = 8
_MAX_UNKNOWN_PARENTS = 4


class AmbiguousQuery(BadRow):
    """Several fields could be the query."""

    def __init__(self, candidates: Candidates) -> None:
        choices = " and ".join(sorted(f'"{_shown(path)}"' for path, _ in candidates))
        super().__init__(f"{choices} could each be the query. Choose one with query-field")


class QueryFinder:
    """Finds each row's query, where `setting` says or else by the usual names."""

    def __init__(self, setting: str | None, strip_pattern: str | None) -> None:
        self.paths: list[str] = list(map(TrustedName, alternatives(setting)))
        self.strip_pattern = _compile_strip_pattern(strip_pattern)
        self.used: dict[str, None] = {}

    def plain_key(self, keys: Keys) -> str | None:
        """Return the one key that can hold the query in rows with these keys, if there is one."""
        if self.paths:
            return self.paths[0] if self.paths[0] in keys else None
        usual = _keys_named(keys, field_names.QUERY)
        if len(usual) != 1 or fold(usual[0]) in field_names.CHAT or "role" in by_folded_name(keys):
            return None
        return usual[0]

    def candidates(self, row: Row) -> Candidates:
        return self._own_candidates(row) or self._in_spans(row)

    def _in_spans(self, trace: Row) -> Candidates:
        found = [(span, self._own_candidates(span.row)) for span in spans_inside(trace)]
        found = [(span, candidates) for span, candidates in found if candidates]
        if not found:
            return []
        best, chosen = found[0]
        # A prompt may be a template around the whole input of a span that started no later.
        for span, candidates in found[1:]:
            if span.start <= best.start and candidates[0][1] in chosen[0][1]:
                best, chosen = span, candidates
        return [(best.path + path, text) for path, text in chosen]

    def _own_candidates(self, row: Row) -> Candidates:
        if not self.paths:
            return _search(row, depth=0) or _search_unknown_parents(row, ()) or _in_rare_field(row)
        for named in self.paths:
            steps = steps_of(named)
            found = [(steps + path, text) for path, text in _at_named_path(row, steps)]
            if found:
                self.used[named] = None
                return found
        return []

    def text(self, row: Row) -> str:
        """Return the query, or "" if the row has none."""
        found = self.candidates(row)
        if not found:
            return ""
        if len({text for _, text in found}) > 1:
            raise AmbiguousQuery(found)
        path, text = found[0]
        if not self.paths:
            self.used[_shown(path)] = None
        return self.strip(text)

    def strip(self, text: str) -> str:
        """Remove what `strip-pattern` matches, or keep only its group called "query"."""
        if self.strip_pattern is None:
            return text
        if "query" not in self.strip_pattern.groupindex:
            return self.strip_pattern.sub("", text).strip()
        match = self.strip_pattern.search(text)
        if not match:
            return text
        return (match["query"] or "").strip()


def _compile_strip_pattern(pattern: str | None) -> re.Pattern[str] | None:
    if not pattern:
        return None
    try:
        return re.compile(pattern, re.DOTALL)
    except re.error as error:
        raise InputError(f"strip-pattern is not a valid regular expression: {error}.") from None


def _shown(path: Keys) -> str:
    return publishable(".".join(path))


def _at_named_path(row: Row, steps: Keys) -> Candidates:
    """Return the queries where `query-field` points, which may be any field `inspect` shows."""
    value = follow(row, steps)
    if value is not None:
        return _in_value(value, "text", depth=0)
    return [((), text) for _, text in _in_flattened_chat(flattened_list_at(row, steps))]


def _search(row: Row, depth: int) -> Candidates:
    keys = tuple(row)
    role = row.get(by_folded_name(keys).get("role", ""))
    if isinstance(role, str):  # The log has a row for each turn.
        if fold(role) in NON_USER_ROLES:
            return []
        if "content" in row and (text := last_user_text([row])):
            return [(("content",), text)]
    direct, wrapped = _key_groups(keys)
    return (
        _in_first_group(row, direct, depth)
        or _in_flattened_chat(row)
        or _in_first_group(row, wrapped, depth)
    )


@lru_cache(maxsize=1024)
def _key_groups(keys: Keys) -> tuple[list[Keys], list[Keys]]:
    """Return the groups of keys that may hold the query itself, and those that may wrap it."""
    direct = [
        _keys_named(keys, names)
        for names in (field_names.QUERY, field_names.SPAN_CHAT, field_names.SPAN_INPUT)
    ]
    flattened = tuple(
        key
        for key in keys
        if fold(key.partition(".")[0]) in field_names.INPUT | field_names.WRAPPER
        and fold(key.rpartition(".")[2]) in field_names.QUERY
    )
    wrapped = [_keys_named(keys, field_names.WRAPPER), flattened]
    return [group for group in direct if group], [group for group in wrapped if group]


def _keys_named(keys: Keys, names: frozenset[str]) -> Keys:
    return tuple(key for key in keys if _name_of(key) in names)


def _name_of(key: str) -> str:
    return fold(key.removeprefix("attributes."))


def _in_first_group(row: Row, groups: list[Keys], depth: int) -> Candidates:
    """Return the queries under the first group of keys that has any."""
    for group in groups:
        found = [
            ((key, *path), text)
            for key in group
            for path, text in _in_value(row[key], _name_of(key), depth)
        ]
        if found:
            return found
    return []


def _in_value(value: Any, name: str, depth: int) -> Candidates:
    """Return the queries in the value of a field whose folded name is `name`."""
    opened = unwrap(value)
    found: Candidates = []
    if isinstance(opened, dict) and depth < _MAX_DEPTH:
        found = _search(opened, depth + 1)
        if not found and (name in field_names.INPUT or name in field_names.SPAN_INPUT):
            found = _sole_argument(opened)
    elif name == "data" and not is_chat(opened):  # A list there is what a search returned.
        return []
    elif isinstance(opened, list) and (text := _in_list(opened, from_string=opened is not value)):
        found = [((), text)]
    if not isinstance(value, str) or name in field_names.CHAT:
        return found
    # People paste JSON into a chat box, so in a text field it may be the query itself.
    is_pasted = name in field_names.TEXT and len(found) != 1 and not is_chat(opened)
    is_plain_text = opened is value and name not in field_names.WRAPPER
    if is_pasted or is_plain_text:
        return _candidate((), value)
    return found


def _candidate(path: Keys, text: str) -> Candidates:
    text = clean(text)
    return [(path, text)] if text else []


def _sole_argument(arguments: Row) -> Candidates:
    """Return the only argument of a chain or a test, whatever its author called it."""
    keys = [
        key
        for key, value in arguments.items()
        if value is not None and not _NOT_A_QUERY_ARGUMENT.search(fold(key))
    ]
    if len(keys) != 1 or not isinstance(arguments[keys[0]], str):
        return []
    return _candidate((keys[0],), arguments[keys[0]])


def _in_list(items: list[Any], *, from_string: bool) -> str:
    items = without_batch(items)
    if is_chat(items):
        return last_user_text(items)
    if sum(map(_is_record_with_text, items)) > 1:
        return ""  # These are turns of unknown speakers, or documents, and not parts of one text.
    if any(isinstance(item, dict) for item in items) or (len(items) == 1 and not from_string):
        return query_in_parts(items)
    return ""


def _is_record_with_text(item: Any) -> bool:
    if not isinstance(item, dict) or "text" not in item or "type" in item:
        return False
    return any(
        value is not None for key, value in item.items() if key not in _KEYS_OF_AN_UNTYPED_PART
    )


def _in_rare_field(row: Row) -> Candidates:
    for field in _rare_fields(tuple(row)):
        for name, value in field.all_values(row):
            if found := _in_value(value, "text", depth=0):
                return [(steps_of(name) + path, text) for path, text in found]
    return []


@lru_cache(maxsize=1024)
def _rare_fields(keys: Keys) -> tuple[Field, ...]:
    if not _PLACES_FOR_A_QUERY.isdisjoint(map(fold, keys)):
        return ()  # The row has a place for its query, and left it empty.
    if "subject" in by_folded_name(keys):
        return _RARE_QUERY, _TICKET_TEXT
    return (_RARE_QUERY,)


def _in_flattened_chat(row: Row) -> Candidates:
    """Return the query of a chat that was flattened into keys like `gen_ai.prompt.0.role`."""
    matches = _flattened_turn_keys(tuple(row))
    if not matches:
        return []
    turns: dict[int, Row] = {}
    for match in matches:
        turn = turns.setdefault(int(match["index"]), {})
        turn[match["key"]] = _unwrap_parts(row[match.string])
    text = last_user_text([turns[index] for index in sorted(turns)])
    return [((matches[0]["chat"],), text)] if text else []


@lru_cache(maxsize=1024)
def _flattened_turn_keys(keys: Keys) -> list[re.Match[str]]:
    return [match for match in map(_FLATTENED_TURN.fullmatch, keys) if match]


def _unwrap_parts(content: Any) -> Any:
    opened = unwrap(content)
    is_parts = isinstance(opened, list) and all(isinstance(part, dict) for part in opened)
    return opened if is_parts else content


def _search_unknown_parents(row: Row, parents: Keys) -> Candidates:
    """Look for a usual name under a parent that is not known, whether flattened or nested."""
    found: Candidates = []
    for key, name in _keys_worth_searching(tuple(row), parents):
        if name in ("prompt", "input") and str(row[key]).isdigit():  # It is a count of tokens.
            continue
        if name:
            inner = _in_value(row[key], name, depth=0)
        elif isinstance(opened := unwrap(row[key]), dict):
            inner = _in_flattened_chat(opened) or _search_unknown_parents(opened, (*parents, key))
        else:
            continue
        found += [((key, *path), text) for path, text in inner]
    return found


@lru_cache(maxsize=1024)
def _keys_worth_searching(keys: Keys, parents: Keys) -> list[tuple[str, str]]:
    """Return each key with the usual name that it ends in, or with "" to look inside it."""
    if not parents and not _PLACES_FOR_A_QUERY.isdisjoint(map(fold, keys)):
        return []  # The row has a place for its query, and left it empty.
    worth_searching = []
    for key in keys:
        steps = key_parts(".".join((*parents, key)).lower())
        name = _usual_name_at_end([fold(step) for step in steps])
        parent_steps = steps[:-1] if name else steps
        if any(map(_NOT_A_QUERY_PARENT.search, parent_steps)):
            continue
        if name or len(parents) < _MAX_UNKNOWN_PARENTS:
            worth_searching.append((key, name))
    return worth_searching


def _usual_name_at_end(steps: list[str]) -> str:
    if len(steps) < 2:
        return ""
    parent, last = steps[-2:]
    if parent + last in field_names.SPAN_INPUT:
        return parent + last
    is_vague = last == "contents" or (last == "text" and parent not in field_names.PARENT_OF_TEXT)
    if last in field_names.QUERY and not is_vague:
        return last
    return ""
