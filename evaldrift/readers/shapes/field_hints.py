"""Tell a user which fields a file has, and which is likely to be the query."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from evaldrift.readers.field_names import (
    COLUMNS,
    QUERY,
    RANKING,
    SHEET,
    fold,
    folded,
    looks_like_name,
)
from evaldrift.readers.fields import Row
from evaldrift.readers.formats.opening import RowSource
from evaldrift.readers.publishable import HIDDEN, listing, publishable
from evaldrift.readers.shapes.queries import QueryFinder
from evaldrift.readers.values import is_prose, unwrap

_ANSWER_NAME = re.compile(r"answer|output|respon|reply|completion|context|expect|referen", re.I)
_MAX_DEPTH = 4
_ROWS_READ = 20


def field_hint(table: RowSource) -> str:
    """Return sentences about a file's first rows. If it is private, they quote no user's words."""
    rows = [value for _, value in islice(table.values(), _ROWS_READ) if isinstance(value, dict)]
    private, is_table = table.private, table.format in ("CSV", "TSV", "xlsx")
    paths = dict.fromkeys(path for row in rows for path in _paths_in(row))
    # Unless some name is a usual one, the "header" may be a row of queries.
    has_usual_name = bool(folded(paths) & COLUMNS)
    shown = [path if _is_name(path, has_usual_name) else HIDDEN for path in paths]
    hint = ""
    if shown:
        hint += f" Its fields are: {listing(shown, private=private)}."
    finders = (QueryFinder(table.query_field, None), QueryFinder(None, None))
    if any(finder.candidates(row) for finder in finders for row in rows):
        return hint
    likeliest = _likeliest_query(rows)
    if all(_is_name(step, has_usual_name) or step == "0" for step in likeliest.split(".")):
        if private and HIDDEN in publishable(likeliest):
            hint += " Outside CI, `evaldrift inspect` names the likeliest."
        else:
            hint += f" The likeliest is `{likeliest}`."
    if is_table and not has_usual_name and rows and likeliest in rows[0]:
        number = list(rows[0]).index(likeliest) + 1
        hint += f" If its first row is not a header, set `query-field: {number}`."
    elif is_table and not has_usual_name:
        hint += " If its first row is not a header, add one."
    return hint


def _is_name(path: str, has_usual_name: bool) -> bool:
    return looks_like_name(path.lstrip("_")) and (has_usual_name or " " not in path)


def _paths_in(row: Row) -> Iterator[str]:
    for key, value in row.items():
        if key in (RANKING, SHEET):  # The readers add these, so the file does not have them.
            continue
        opened = unwrap(value)
        inner = list(opened) if isinstance(opened, dict) else []
        if opened is not value:  # In any input, JSON inside a string may have been pasted.
            inner = list(map(publishable, inner))
        yield from [f"{key}.{name}" for name in inner if name != HIDDEN] or [key]


def _likeliest_query(rows: Sequence[Row]) -> str:
    """Return the first path with the most different sentences that is not an answer's, or ""."""
    sentences = dict.fromkeys(found for row in rows for found in _sentences_in(row, "", 0))
    counts = Counter(path for path, _ in sentences if not _ANSWER_NAME.search(path))
    path = max(counts, key=counts.__getitem__, default="")
    # A lone object may wrap the real rows, which a path into its list would cut to the first.
    parent, _, inner = path.partition(".0.")
    if len(rows) == 1 and inner and parent in rows[0] and fold(parent) not in QUERY:
        return inner
    return path


def _sentences_in(value: Any, path: str, depth: int) -> Iterator[tuple[str, str]]:
    """Yield each text with its path. Of a list, only the first item is looked at."""
    if isinstance(value, str):
        if is_prose(value) and unwrap(value) is value:
            yield path, value
    elif depth < _MAX_DEPTH and isinstance(value, list) and value:
        yield from _sentences_in(value[0], f"{path}.0", depth + 1)
    elif depth < _MAX_DEPTH and isinstance(value, dict):
        for key, inner in value.items():
            if key not in (RANKING, SHEET):
                yield from _sentences_in(inner, f"{path}.{key}" if path else key, depth + 1)
