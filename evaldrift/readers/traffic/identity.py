"""Find who sent each row of a log, in which conversation, and what type of event it is.

These fields may be nested in objects such as `metadata`, and so may ratings. To open each object
only once, the same walk hands any field that may be a rating to `RatingColumns`.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from evaldrift.readers import field_names
from evaldrift.readers.chat_roles import NON_USER_ROLES
from evaldrift.readers.field_names import fold
from evaldrift.readers.fields import Field, Getter, Keys, Row, group_by_keys
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.traffic.rating_fields import RatingColumns, is_score_row, may_hold_ratings
from evaldrift.readers.values import as_label, unwrap

# The roles that a field can play. ReadStats reports a field under its role.
USER = "user"
CONVERSATION = "conversation"
SPEAKER = "speaker"
EVENT = "event"
FEEDBACK = "feedback"
REQUEST = "request"

_NAMES_BY_ROLE = {
    USER: field_names.USER,
    CONVERSATION: field_names.CONVERSATION,
    SPEAKER: field_names.SPEAKER,
    EVENT: field_names.EVENT,
    REQUEST: field_names.REQUEST,
}
_PREFERENCE_AND_ROLE = {
    fold(name): (preference, role)
    for role, names in _NAMES_BY_ROLE.items()
    for preference, name in enumerate(names)
}
_TOP_LEVEL_ROLES = (SPEAKER, EVENT)  # Inside an object, their names mean something else.
_REPORTED_ROLES = (USER, CONVERSATION, FEEDBACK)
_MAX_NESTING = 2
_METADATA_PREFIX = re.compile(rf"^(?:(?:{'|'.join(field_names.METADATA)})\.)*", re.I)
_PLACEHOLDER_IDS = frozenset(
    {"", "-", "-1", "none", "null", "nil", "nan", "n/a", "na", "unknown", "undefined", "anonymous"}
    | {"anon", "guest", "default", "default_user", "default_user_id", "default-user", "(not set)"}
    | {"anonymous_user", "anonymoususer", "anonymous user", "unauthenticated", "public"}
    | {"redacted", "[redacted]", "<redacted>", "00000000-0000-0000-0000-000000000000"}
    | {"visitor", "logged_out", "logged-out", "loggedout", "nobody", "unregistered", "0.0.0.0"}
)
_PLACEHOLDER_USERS = _PLACEHOLDER_IDS | {"0"}


class _IdField(NamedTuple):
    role: str
    name: str
    getter: Getter


class _RatingField(NamedTuple):
    collect: Callable[[int, str, Any], None]  # It takes the row's number, `name` and the value.
    name: str
    getter: Getter


@dataclass(frozen=True)
class _Plan:
    """Where to look in objects that have a certain set of keys."""

    ids: list[_IdField] = field(default_factory=list)  # The preferred names come first.
    ratings: list[_RatingField] = field(default_factory=list)
    nested: list[tuple[str, str]] = field(default_factory=list)  # Each is a key and its path.


class IdentityReader:
    def __init__(self, options: ReadOptions, ratings: RatingColumns) -> None:
        settings = {USER: options.user_field, CONVERSATION: options.conversation_field}
        self._named = {role: Field((), path) for role, path in settings.items() if path}
        self._named_ratings = Field((), options.feedback_field)
        self._ratings = ratings
        self._used: dict[tuple[str, str], None] = {}
        self._rows = {role: array("i") for role in (USER, CONVERSATION, EVENT, REQUEST)}
        self._ids = {role: array("q") for role in self._rows}
        self._plan = lru_cache(maxsize=1024)(self._make_plan)

    def read(
        self, keys: Keys, rows: Sequence[Row], numbers: Sequence[int]
    ) -> tuple[Container[int], Container[int]]:
        """Note rows that all have `keys`.

        Return the numbers of those that are not the user's turn, and of those with a rating.
        """
        self._ratings.recently_rated = set()
        speakers = self._read_objects(keys, rows, numbers, path="")
        replies = {number for number, name in speakers.items() if name.lower() in NON_USER_ROLES}
        return replies, self._ratings.recently_rated

    def column(self, role: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that have an id in this role, and those ids as numbers.

        A row may come several times. Its preferred id comes last, so that it wins an assignment.
        """
        rows = np.frombuffer(self._rows[role], np.intc)
        ids = np.frombuffer(self._ids[role], np.int64)
        return rows[ids != 0][::-1], ids[ids != 0][::-1]

    def fields_used(self) -> list[tuple[str, list[str]]]:
        return [(role, [name]) for role, name in self._used if role in _REPORTED_ROLES]

    def _read_objects(
        self, keys: Keys, objects: Sequence[Row], numbers: Sequence[int], path: str
    ) -> dict[int, str]:
        """Read rows, or the objects that they hold at `path`. Return the speakers by row."""
        plan = self._plan(keys, path)
        speakers: dict[int, str] = {}
        for role, name, getter in plan.ids:
            ids = list(map(getter, objects))
            if set(map(type, ids)) != {str}:
                ids = [value if type(value) is str else _as_id(value) for value in ids]
            if role == SPEAKER:
                if fold(name) == "role":  # The search for the query folds a role too.
                    ids = list(map(fold, ids))
                named = {number: id_ for number, id_ in zip(numbers, ids, strict=True) if id_}
                speakers = named | speakers
                continue
            id_numbers = _as_numbers(role, ids)
            if any(id_numbers):
                self._used[role, name] = None
                self._rows[role].fromlist(list(numbers))
                self._ids[role].fromlist(id_numbers)
        for collect, name, getter in plan.ratings:
            for number, value in zip(numbers, map(getter, objects), strict=True):
                if value is not None:
                    collect(number, name, value)
        for key, inner_path in plan.nested:
            self._read_nested([unwrap(outer[key]) for outer in objects], numbers, inner_path)
        return speakers

    def _read_nested(self, values: list[Any], numbers: Sequence[int], path: str) -> None:
        objects, their_numbers = [], []
        for number, value in zip(numbers, values, strict=True):
            if value and type(value) is dict:
                objects.append(value)
                their_numbers.append(number)
        for keys, indices in group_by_keys(objects).items():
            alike = [objects[index] for index in indices]
            self._read_objects(keys, alike, [their_numbers[index] for index in indices], path)

    def _make_plan(self, keys: Keys, path: str) -> _Plan:
        plan = _Plan()
        id_keys = []
        for key in keys:
            bare_key = _METADATA_PREFIX.sub("", key)
            prefix = key.removesuffix(bare_key)
            name = fold(bare_key)
            if name in field_names.METADATA and path.count(".") < _MAX_NESTING:
                plan.nested.append((key, f"{path}{prefix}{name}."))
            elif name in _PREFERENCE_AND_ROLE:
                preference, role = _PREFERENCE_AND_ROLE[name]
                # LangSmith calls a whole project a session.
                is_project = name == "sessionid" and "run_type" in keys
                is_too_deep = role in _TOP_LEVEL_ROLES and bool(path or prefix)
                if not (is_project or is_too_deep or role in self._named):
                    id_keys.append((preference, role, key))
            elif may_hold_ratings(bare_key):
                plan.ratings.append(_RatingField(self._ratings.search, bare_key, itemgetter(key)))
        for _, role, key in sorted(id_keys):
            plan.ids.append(_IdField(role, path + key, itemgetter(key)))
        if is_score_row(keys):
            plan.ratings.append(_RatingField(self._ratings.search, "", dict))
        if not path:
            self._add_named_fields(plan, keys)
        return plan

    def _add_named_fields(self, plan: _Plan, keys: Keys) -> None:
        for role, named in self._named.items():
            plan.ids.extend(_IdField(role, name, getter) for name, getter in named.getters(keys))
        for name, getter in self._named_ratings.getters(keys):
            # The column may be empty this week, which is no reason to doubt its name.
            self._used[FEEDBACK, name] = None
            plan.ratings.append(_RatingField(self._ratings.add, name, getter))


def _as_id(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("id") or value.get("user_id") or value.get("role")
    if value is None or isinstance(value, list):
        return ""
    return as_label(value) or ""


def _as_numbers(role: str, ids: list[str]) -> list[int]:
    """Turn ids into numbers, and placeholders such as "anonymous" into 0."""
    # Unlike `hash`, a checksum gives a user the same number on every run.
    numbers = [crc32(id_.encode()) + 1 for id_ in ids] if role == USER else list(map(hash, ids))
    # Conversations may be counted from 0, but a user id of 0 means that nobody is logged in.
    placeholders = _PLACEHOLDER_USERS if role == USER else _PLACEHOLDER_IDS
    if placeholders.isdisjoint(map(str.lower, ids)):
        return numbers
    pairs = zip(ids, numbers, strict=True)
    return [0 if id_.lower() in placeholders else number for id_, number in pairs]
