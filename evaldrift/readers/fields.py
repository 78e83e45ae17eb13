"""Follow a path such as `request.messages[-1].content` into a row, and read a row's fields.

A log has millions of rows but only a few sets of keys, so whatever can be worked out from the
keys alone is cached.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

from evaldrift.readers.field_names import fold
from evaldrift.readers.options import alternatives
from evaldrift.readers.publishable import publishable
from evaldrift.readers.values import is_blank, unwrap

Row = dict[str, Any]
Keys = tuple[str, ...]
Getter = Callable[[Row], Any]
NamedGetters = Sequence[tuple[str, Getter]]  # Each has the name under which it is reported.

_MOST_FIELDS_SHOWN = 5


@lru_cache(maxsize=1024)
def steps_of(path: str) -> Keys:
    """Split `request.messages[-1]["content"]` into request, messages, -1 and content."""
    steps = re.findall(r"[^.\[\]\"']+", path.removeprefix("$."))
    return tuple(step.strip() for step in steps) or (path,)


@lru_cache(maxsize=1024)
def by_folded_name(keys: Keys) -> dict[str, str]:
    """Map each folded name to its key. The shortest spelling wins: "id" rather than "_id"."""
    longest_first = sorted(sorted(keys), key=len, reverse=True)
    return {fold(key): key for key in longest_first}


@lru_cache(maxsize=4096)
def first_steps(keys: Keys, steps: Keys) -> tuple[tuple[str, Keys], ...]:
    """Return each key that a path can start with, and the steps that are left after it.

    There may be several, because a key can have dots of its own. The longest comes first.
    """
    starts = []
    for taken in range(len(steps), 0, -1):
        name = ".".join(steps[:taken])
        key = name if name in keys else by_folded_name(keys).get(fold(name))
        if key is not None:
            starts.append((key, steps[taken:]))
    return tuple(starts)


def follow(value: Any, steps: Keys) -> Any:
    """Return the value at a path, or None. Strings that hold JSON are opened on the way."""
    if not steps:
        return value
    if isinstance(value, str):
        value = unwrap(value)
    if isinstance(value, dict):
        for key, rest in first_steps(tuple(value), steps):
            found = follow(value[key], rest) if rest else value[key]
            if found is not None:
                return found
    elif isinstance(value, list):
        return _follow_into_list(value, steps[0], steps[1:])
    return None


def _follow_into_list(items: list[Any], index: str, rest: Keys) -> Any:
    if index == "*":
        values = (follow(item, rest) for item in items)
        return [value for value in values if value is not None] or None
    if re.fullmatch(r"-?\d+", index) and -len(items) <= int(index) < len(items):
        return follow(items[int(index)], rest)
    return None


def flattened_list_at(row: Row, steps: Keys) -> Row:
    """Return the entries of a list that was flattened into keys like `gen_ai.prompt.0.role`."""
    for taken in range(len(steps)):
        parent = unwrap(follow(row, steps[:taken]))
        if not isinstance(parent, dict):
            continue
        prefix = ".".join(steps[taken:]) + "."
        entries = {
            key: value
            for key, value in parent.items()
            if key.startswith(prefix) and key.removeprefix(prefix)[:1].isdigit()
        }
        if entries:
            return entries
    return {}


class Field:
    """A value that a row may hold at any of several paths, in order of preference.

    The paths of a `setting` replace the `usual` ones. `used` collects those that gave a value.
    """

    def __init__(self, usual: Sequence[str], setting: str | None = None) -> None:
        self.named = alternatives(setting)
        self.paths = self.named or usual
        self.used: dict[str, None] = {}
        self.getters = lru_cache(maxsize=1024)(self._find_getters)
        self._whole_keys = lru_cache(maxsize=1024)(self._find_whole_keys)

    def get(self, row: Row) -> Any:
        """Return the first value that is not blank. Else return "" if one is an empty text."""
        blank = None
        for name, getter in self.getters(tuple(row)):
            value = getter(row)
            if not is_blank(value):
                self.used[name] = None
                return value
            if isinstance(value, str):
                blank = ""
        return blank

    def column(self, keys: Keys, rows: Sequence[Row]) -> list[Any]:
        """Return each row's first value that is not blank, or None. All rows must have `keys`.

        The list is empty if no path starts at any of the keys.
        """
        getters = self.getters(keys)
        if not getters:
            return []
        return [self._first_filled(getters, row) for row in rows]

    def all_values(self, row: Row) -> Iterator[tuple[str, Any]]:
        """Yield the name and the value of every path that the row has."""
        for name, getter in self.getters(tuple(row)):
            value = getter(row)
            if value is not None:
                yield name, value

    def keys_in(self, row: Row) -> set[str]:
        """Return the top-level keys that this field takes up."""
        return self._whole_keys(tuple(row))

    def _first_filled(self, getters: NamedGetters, row: Row) -> Any:
        for name, getter in getters:
            value = getter(row)
            if value is not None and not is_blank(value):
                self.used[name] = None
                return value
        return None

    def _find_getters(self, keys: Keys) -> NamedGetters:
        getters: list[tuple[str, Getter]] = []
        for path in self.paths:
            for key, rest in first_steps(keys, steps_of(path)):
                if rest:
                    getters.append((path, _nested_getter(key, rest)))
                elif self.named:
                    getters.append((path, itemgetter(key)))
                else:
                    getters.append((key, itemgetter(key)))
        return tuple(getters)

    def _find_whole_keys(self, keys: Keys) -> set[str]:
        starts = (start for path in self.paths for start in first_steps(keys, steps_of(path)))
        return {key for key, rest in starts if not rest}


def _nested_getter(key: str, rest: Keys) -> Getter:
    return lambda row: follow(row[key], rest)


def group_by_keys(rows: Sequence[Row]) -> dict[Keys, Sequence[int]]:
    """Return the indices of the rows that have each set of keys."""
    keys_of_rows = list(map(tuple, rows))
    if rows and keys_of_rows.count(keys_of_rows[0]) == len(rows):
        return {keys_of_rows[0]: range(len(rows))}
    groups: dict[Keys, list[int]] = {}
    for index, keys in enumerate(keys_of_rows):
        groups.setdefault(keys, []).append(index)
    return dict(groups)


def fields_used(roles: Iterable[tuple[str, Iterable[str]]]) -> dict[str, str]:
    """Map each role to the first few fields that filled it, for ReadStats."""
    merged: dict[str, dict[str, None]] = {}
    for role, used in roles:
        # Only the query is found by its shape. Any other field has a usual name or a setting's.
        shown = map(publishable, used) if role == "query" else used
        merged.setdefault(role, {}).update(dict.fromkeys(shown))
    return {
        role: ", ".join(list(used)[:_MOST_FIELDS_SHOWN]) for role, used in merged.items() if used
    }
