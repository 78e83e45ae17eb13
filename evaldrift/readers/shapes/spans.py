"""Where each row of a log stands in its trace."""

from __future__ import annotations

import re
from array import array
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from evaldrift.readers import names
from evaldrift.readers.fields import Keys, Row
from evaldrift.readers.shapes.lookups import Lookup

ROOT, MODEL_CALL, OTHER_SPAN, NOT_ASKED = range(4)

# With tracing off, every row gets the same placeholder.
_NO_ID = re.compile(r"(0x)?[0\s-]*|none|null|nan|n/a|unknown|undefined", re.I)
_MODEL_KIND = re.compile(r"llm|generat|chat|completion", re.I)
_NOT_ASKED_KIND = re.compile(r"embed|tool", re.I)
_ASKED_KIND = re.compile(rf"{_MODEL_KIND.pattern}|agent|chain", re.I)


class Spans:
    def __init__(self) -> None:
        self.trace, self._parent = Lookup(names.TRACE), Lookup(names.PARENT)
        self._id = Lookup(["span_id", "context.span_id", "run_id", "observation_id", "id"])
        self._kind = Lookup(names.SPAN_KIND)
        self._columns = [array(code) for code in "iqqqb"]

    def columns(self) -> list[np.ndarray]:
        """The number of each traced row, its trace, id and parent (0 for none), and its rank."""
        found = [np.frombuffer(column, column.typecode) for column in self._columns]
        return found if found[1].all() else [column[found[1] != 0] for column in found]

    def note(
        self, keys: Keys, rows: Sequence[Row], numbers: Sequence[int], *, tools_ask: bool
    ) -> list[int]:
        """Returns the rank of each row."""
        if not (traces := self.trace.column(keys, rows)):
            return [ROOT] * len(rows)
        none = [0] * len(rows)
        parents = _numbers(self._parent.column(keys, rows)) or none
        kinds = self._kind.column(keys, rows) or none
        ranks = [
            _rank(str(kind or "llm"), parent != 0, tools_ask)
            for kind, parent in zip(kinds, parents, strict=True)
        ]
        found = numbers, _numbers(traces), _numbers(self._id.column(keys, rows)) or none, parents
        for column, values in zip(self._columns, (*found, ranks), strict=True):
            column.extend(values)
        return ranks

    def asks_nothing(self, row: Row) -> bool:
        """An export of spans also holds web requests and database calls."""
        keys = tuple(row)
        is_span = any(names.fold(key).startswith(("attributes", "spanid")) for key in keys)
        kind = self._kind.first(self._kind.places(keys), row)
        return is_span and bool(self.trace.places(keys)) and not _ASKED_KIND.search(str(kind))


def _numbers(ids: Sequence[Any]) -> list[int]:
    return [0 if _NO_ID.fullmatch(text) else hash(text) for text in map(str, ids)]


@lru_cache(maxsize=256)
def _rank(kind: str, has_parent: bool, tools_ask: bool) -> int:
    if _NOT_ASKED_KIND.search(kind) and not tools_ask:
        return NOT_ASKED
    if not has_parent:
        return ROOT
    return MODEL_CALL if _MODEL_KIND.search(kind) else OTHER_SPAN
