"""Undo the quotes and escapes of exports that write each string cell as JSON."""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import chain, islice
from typing import Any

from evaldrift.readers.field_names import TEXT, fold
from evaldrift.readers.fields import Keys, Row
from evaldrift.readers.formats.streams import Rows
from evaldrift.readers.values import json_string, unwrap

_ROWS_LOOKED_AT = 30


def decode_cells(rows: Rows) -> Rows:
    """Return the rows with each JSON string decoded once.

    If a column has unquoted text too, plain quotes are the user's, as in a search for "day pass".
    """
    head = list(islice(rows, _ROWS_LOOKED_AT))
    cells = [cell for _, row in head if isinstance(row, dict) for cell in _strings(row, ())]
    bare_columns = {path for path, text in cells if _is_bare(text)}
    encoded = [(path, text) for path, text in cells if _is_encoded(text, path in bare_columns)]
    if not encoded or _is_one_quoted_query(encoded):
        return chain(head, rows)
    return (
        (place, _decode(row, (), bare_columns) if isinstance(row, dict) else row)
        for place, row in chain(head, rows)
    )


def _is_one_quoted_query(cells: list[tuple[Keys, str]]) -> bool:
    path, text = cells[0]
    return len(cells) == 1 and fold(path[-1]) in TEXT and "\\" not in text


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


def _decode(value: Any, path: Keys, bare_columns: Container[Keys]) -> Any:
    if isinstance(value, dict):
        return {key: _decode(item, (*path, key), bare_columns) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if value == "null" and path not in bare_columns:
        return ""
    return json_string(value) if _is_encoded(value, path in bare_columns) else value
