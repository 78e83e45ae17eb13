"""The rows inside a JSON or YAML document."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from evaldrift.metrics import is_score_name
from evaldrift.readers import names
from evaldrift.readers.fields import Keys, Row
from evaldrift.readers.names import fold, folded

# Keys that hold a document's rows. The first that is present wins.
CONTAINERS = (
    *("resourceSpans", "testRunData", "testCases", "tests", "results", "goldens", "examples"),
    *("queries", "questions", "data", "rows", "records", "items", "traces", "spans", "runs"),
)
_IDS = folded(names.ID)
_ERRORS = {"error", "errors"}
_ROW_FIELDS = names.COLUMNS | folded(names.ANSWER, ["scores", "metrics"])


def locate_rows(document: Any, *, alone: bool) -> tuple[Keys, Any]:
    """The keys that lead to a document's rows, and what is there.

    A document that is not `alone` in its file is a line of JSONL, and most likely a row itself.
    """
    path: Keys = ()
    while isinstance(document, dict) and (key := _container_key(document, alone)):
        path, document = (*path, key), document[key]
    return path, document


def _container_key(document: Row, alone: bool) -> str | None:
    present = folded(document)
    if present & names.QUERY or (present & _IDS and (not alone or "results" in present)):
        return None
    if isinstance(document.get("tests"), str):  # promptfoo's "tests: file://..."
        return "tests"
    for key in CONTAINERS:
        value = document.get(key)
        if isinstance(value, list) or (alone and isinstance(value, dict)):
            return key
    lists = [key for key, value in document.items() if isinstance(value, list) and value]
    if not alone or len(lists) != 1 or present & (_ROW_FIELDS - _IDS | _ERRORS):
        return None
    first = document[lists[0]][0]
    has_queries = isinstance(first, dict) and folded(first) & names.QUERY
    return lists[0] if has_queries or lists[0] == "prompts" else None


def rows_in(document: Any, *, alone: bool) -> list[Any] | None:
    """The rows of a document, or None if it is one row itself."""
    path, found = locate_rows(document, alone=alone)
    if path[-1:] == ("resourceSpans",):
        return list(_otlp_spans(found))
    if isinstance(found, list):
        return found
    if alone and isinstance(found, dict):
        if is_columns(found):
            columns = [list(c.values()) if isinstance(c, dict) else c for c in found.values()]
            return [dict(zip(found, cells, strict=True)) for cells in zip(*columns, strict=True)]
        if is_keyed_by_id(found, path):
            return [_keyed_row(key, value) for key, value in found.items()]
    return [found] if path else None


def is_columns(document: Row) -> bool:
    """{"question": [...], "answer": [...]}, as pandas and Hugging Face datasets write it."""
    if not all(isinstance(column, dict | list) for column in document.values()):
        return False
    texts = [column for key, column in document.items() if fold(key) in names.TEXT | {"input"}]
    if not texts or len({len(column) for column in document.values()}) > 1:
        return False
    if isinstance(texts[0], dict):
        return all(key.isdigit() for key in texts[0])
    return any(isinstance(cell, str) for cell in texts[0])


def is_keyed_by_id(document: Row, path: Keys) -> bool:
    if not document or folded(document) & (_ROW_FIELDS | _ERRORS):
        return False
    if all(isinstance(value, dict | list) for value in document.values()):
        return True
    # An error page is an object of strings too, but its keys have no digits.
    return path[-1:] == ("queries",) or all(re.search(r"\d", key) for key in document)


def _keyed_row(key: str, value: Any) -> Row:
    if not isinstance(value, dict | list):
        return {"id": key, "text" if isinstance(value, str) else "score": value}
    if isinstance(value, dict) and any(
        fold(name) in _ROW_FIELDS or is_score_name(name) for name in value
    ):
        return {"id": key, **value}
    return {"id": key, names.RANKING: value}


def _otlp_spans(resources: Any) -> Iterator[Row]:
    for resource in _objects(resources):
        about = resource.get("resource")
        shared = _otlp_pairs(about.get("attributes")) if isinstance(about, dict) else {}
        for scope in _objects(resource.get("scopeSpans")):
            for span in _objects(scope.get("spans")):
                yield {**span, "attributes": shared | _otlp_pairs(span.get("attributes"))}


def _objects(value: Any) -> list[Row]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _otlp_pairs(pairs: Any) -> Row:
    return {str(pair.get("key")): _otlp_value(pair.get("value")) for pair in _objects(pairs)}


def _otlp_value(typed: Any) -> Any:
    """OTLP wraps each value in an object that names its type: {"stringValue": "..."}."""
    if not isinstance(typed, dict) or not typed:
        return None
    kind, value = next(iter(typed.items()))
    if not isinstance(value, dict):
        return value
    if kind == "kvlistValue":
        return _otlp_pairs(value.get("values"))
    return [_otlp_value(item) for item in _objects(value.get("values"))]
