"""Path expressions, and the field of a row that plays a role."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

from evaldrift.readers.names import fold
from evaldrift.readers.options import alternatives
from evaldrift.readers.publishable import publishable
from evaldrift.readers.values import is_blank, unwrap

Row = dict[str, Any]
Keys = tuple[str, ...]


@lru_cache(maxsize=1024)
def steps_of(path: str) -> Keys:
    """`request.messages[-1]["content"]` is request, messages, -1, content."""
    steps = re.findall(r"[^.\[\]\"']+", path.removeprefix("$."))
    return tuple(step.strip() for step in steps) or (path,)


@lru_cache(maxsize=1024)
def by_folded_name(keys: Keys) -> dict[str, str]:
    # The shortest spelling comes last and wins: "id" rather than "_id".
    return {fold(key): key for key in sorted(keys, key=lambda key: (-len(key), key))}


def first_steps(keys: Keys, steps: Keys) -> Iterator[tuple[str, Keys]]:
    """Keys that a path can start with, and the rest of it. A key may have dots of its own."""
    for taken in range(len(steps), 0, -1):
        name = ".".join(steps[:taken])
        key = name if name in keys else by_folded_name(keys).get(fold(name))
        if key is not None:
            yield key, steps[taken:]


def follow(value: Any, steps: Keys) -> Any:
    """The value at a path, or None. Strings that hold JSON are opened on the way."""
    if not steps:
        return value
    value = unwrap(value)
    if isinstance(value, dict):
        found = (follow(value[key], rest) for key, rest in first_steps(tuple(value), steps))
        return next((item for item in found if item is not None), None)
    if isinstance(value, list):
        if steps[0] == "*":
            return [item for x in value if (item := follow(x, steps[1:])) is not None] or None
        if re.fullmatch(r"-?\d+", steps[0]) and -len(value) <= int(steps[0]) < len(value):
            return follow(value[int(steps[0])], steps[1:])
    return None


def numbered_under(row: Row, steps: Keys) -> Row:
    """The keys of a list that was flattened at a path: `gen_ai.prompt.0.role` and so on."""
    for taken in range(len(steps)):
        parent, start = unwrap(follow(row, steps[:taken])), ".".join(steps[taken:]) + "."
        items = parent.items() if isinstance(parent, dict) else ()
        if found := {
            k: v for k, v in items if k.startswith(start) and k[len(start) :][:1].isdigit()
        }:
            return found
    return {}


class Field:
    """The first of several paths that has a value in a row. It remembers which were used."""

    def __init__(self, usual: Sequence[str], setting: str | None = None) -> None:
        self.named = alternatives(setting)
        self.paths = self.named or usual
        self.used: dict[str, None] = {}
        # A log has millions of rows but few sets of keys.
        self.places = lru_cache(maxsize=1024)(self._places)
        self._whole_keys = lru_cache(maxsize=1024)(self._find_whole_keys)

    def _places(self, keys: Keys) -> tuple[tuple[str, Callable[[Row], Any]], ...]:
        places: list[tuple[str, Callable[[Row], Any]]] = []
        for path in self.paths:
            for key, rest in first_steps(keys, steps_of(path)):
                getter = partial(follow, steps=(key, *rest)) if rest else itemgetter(key)
                places.append((path if rest or self.named else key, getter))
        return tuple(places)

    def _find_whole_keys(self, keys: Keys) -> set[str]:
        starts = (start for path in self.paths for start in first_steps(keys, steps_of(path)))
        return {key for key, rest in starts if not rest}

    def get(self, row: Row) -> Any:
        """The value; a blank one only if no path has better; None if the field is absent."""
        blank = None
        for name, getter in self.places(tuple(row)):
            value = getter(row)
            if not is_blank(value):
                self.used[name] = None
                return value
            if isinstance(value, str):
                blank = ""
        return blank

    def keys_in(self, row: Row) -> set[str]:
        """The top-level keys that this field takes up."""
        return self._whole_keys(tuple(row))


def fields_used(roles: Iterable[tuple[str, Iterable[str]]]) -> dict[str, str]:
    """Role to field, for ReadStats. A role that several fields filled lists the first few."""
    merged: dict[str, dict[str, None]] = {}
    for role, used in roles:
        # Only the query is found by its shape. Any other field has a usual name or a setting's.
        shown = map(publishable, used) if role == "query" else used
        merged.setdefault(role, {}).update(dict.fromkeys(shown))
    return {role: ", ".join(list(used)[:5]) for role, used in merged.items() if used}
