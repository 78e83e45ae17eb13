"""Following the same paths through millions of rows, which have only a few sets of keys."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

from evaldrift.readers.fields import Keys, Row, first_steps, follow, steps_of
from evaldrift.readers.options import alternatives
from evaldrift.readers.values import is_blank, unwrap

Places = Sequence[tuple[str, Callable[[Row], Any]]]


class Lookup:
    """Like a `Field`, but it also remembers what the keys of nested objects lead to."""

    def __init__(self, usual: Sequence[str], setting: str | None = None) -> None:
        self._named = alternatives(setting)
        self._paths = self._named or usual
        self.used: dict[str, None] = {}
        self.places = lru_cache(maxsize=1024)(self._places)

    def _places(self, keys: Keys) -> Places:
        places: list[tuple[str, Callable[[Row], Any]]] = []
        for path in self._paths:
            for key, rest in first_steps(keys, steps_of(path)):
                getter = partial(_inside, key, rest) if rest else itemgetter(key)
                places.append((path if rest or self._named else key, getter))
        return places

    def first(self, places: Places, row: Row) -> Any:
        for name, getter in places:
            if (value := getter(row)) is not None and not is_blank(value):
                self.used[name] = None
                return value
        return None

    def column(self, keys: Keys, rows: Sequence[Row]) -> list[Any]:
        """The first value of each row with these keys. Empty if they cannot have one."""
        places = self.places(keys)
        return [self.first(places, row) for row in rows] if places else []

    def all(self, row: Row) -> Iterator[tuple[str, Any]]:
        found = ((name, getter(row)) for name, getter in self.places(tuple(row)))
        return ((name, value) for name, value in found if value is not None)


def by_keys(rows: Sequence[Row]) -> dict[Keys, Sequence[int]]:
    """The indices of the rows that have each set of keys."""
    found = list(map(tuple, rows))
    if found and found.count(found[0]) == len(found):
        return {found[0]: range(len(found))}
    groups: dict[Keys, list[int]] = {}
    for at, keys in enumerate(found):
        groups.setdefault(keys, []).append(at)
    return dict(groups)


def _inside(key: str, steps: Keys, row: Row) -> Any:
    value = row[key]
    if type(value) is not dict and type(value := unwrap(value)) is not dict:
        return follow(value, steps) if type(value) is list else None
    for inner, rest in _starts(tuple(value), steps):
        if (found := _inside(inner, rest, value) if rest else value[inner]) is not None:
            return found
    return None


@lru_cache(maxsize=4096)
def _starts(keys: Keys, steps: Keys) -> tuple[tuple[str, Keys], ...]:
    return tuple(first_steps(keys, steps))
