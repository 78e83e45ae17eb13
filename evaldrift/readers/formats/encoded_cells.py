"""Exports that write their strings as JSON, so that a cell holds its own quotes and escapes."""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import chain, islice
from typing import Any

from evaldrift.readers.field_names import TEXT, fold
from evaldrift.readers.fields import Keys, Row
from evaldrift.readers.formats.streams import Rows
from evaldrift.readers.values import json_string, unwrap

_ROWS_LOOKED_AT = 30


def decoded(rows: Rows) -> Rows:
    """The rows, with each JSON string opened once.

    In a column that has bare text too, quotes alone are the writer's: a search for "day pass".
    """
    head = list(islice(rows, _ROWS_LOOKED_AT))
    cells = [cell for _, row in head if isinstance(row, dict) for cell in _strings(row, ())]
    bare = {path for path, text in cells if _is_bare(text)}
    encoded = [(path, text) for path, text in cells if _is_encoded(text, path in bare)]
    one_phrase = len(encoded) == 1 and fold(encoded[0][0][-1]) in TEXT and "\\" not in encoded[0][1]
    if not encoded or one_phrase:
        return chain(head, rows)
    return (
        (place, _opened(row, (), bare) if isinstance(row, dict) else row)
        for place, row in chain(head, rows)
    )


def _strings(row: Row, path: Keys) -> Iterator[tuple[Keys, str]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _strings(value, (*path, key))
        elif isinstance(value, str):
            yield (*path, key), value


def _is_bare(text: str) -> bool:
    is_literal = text.strip() in ("", "null", "true", "false") or text.isdigit()
    return not is_literal and json_string(text) is None and unwrap(text) is text


def _is_encoded(text: str, among_bare: bool) -> bool:
    return (not among_bare or '\\"' in text) and json_string(text) is not None


def _opened(value: Any, path: Keys, bare: Container[Keys]) -> Any:
    if isinstance(value, dict):
        return {key: _opened(item, (*path, key), bare) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if value == "null" and path not in bare:
        return ""
    return json_string(value) if _is_encoded(value, path in bare) else value
