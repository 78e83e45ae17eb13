"""The rows inside a JSON or YAML document."""

from __future__ import annotations

import re
from typing import Any

from evaldrift.errors import InputError
from evaldrift.metrics import is_score_name
from evaldrift.readers import field_names
from evaldrift.readers.field_names import fold, folded
from evaldrift.readers.fields import Keys, Row
from evaldrift.readers.formats import inspect_logs, intent_lists, jaeger, otlp, promptfoo
from evaldrift.readers.values import BadRow

Names = frozenset[str]

# Keys that hold a document's rows. The first that is present wins.
CONTAINERS = (
    *("testRunData", "testCases", "tests", "results", "goldens", "examples", "queries"),
    *("questions", "data", "rows", "records", "items", "traces", "spans", "runs"),
    *("rasa_nlu_data", "common_examples", "resourceSpans"),
)
ENVELOPE_KEYS = frozenset((*CONTAINERS, *otlp.KEYS))
_OF_ONE_REQUEST = ("traces", "spans", "runs")  # their inputs derive from the request's own
_OF_ANYTHING = ("results", "data", "rows", "records", "items")  # may be what a search returned
_IDS = folded(field_names.ID)
_ERRORS = {"error", "errors"}
_ROW_FIELDS = field_names.COLUMNS | folded(field_names.ANSWER, ["scores", "metrics"])
_ONLY_ASKED = field_names.QUERY - {"text", "contents"}  # which retrieved passages have too
_BESIDE = folded(
    field_names.RELEVANT, field_names.RETRIEVED, field_names.REFERENCE_CONTEXTS, field_names.CLUSTER
)
_PAGING = re.compile(r".*(next|prev|cursor|token|page|url).*|object|status|kind|type|version")


def document_rows(document: Any, where: str, *, alone: bool, asked: Names) -> list[Any] | None:
    try:
        return rows_in(document, alone=alone, asked=asked)
    except BadRow as error:
        raise InputError(f"{where}: {error}.") from None


def rows_in(document: Any, *, alone: bool, asked: Names = frozenset()) -> list[Any] | None:
    """The rows of a document, or None if it is one row itself.

    `asked` has the keys that query-field starts at.
    """
    if alone and (rows := inspect_logs.samples_in(document) or intent_lists.examples_in(document)):
        return rows
    if (spans := spans_in(document)) is not None:
        return spans
    path, found = locate_rows(document, alone=alone, asked=asked)
    if isinstance(found, list):
        return [row for item in found for row in spans_in(item) or [item]]
    if alone and isinstance(found, dict):
        if spans := spans_in(found):
            return spans
        if is_columns(found, asked):
            columns = [list(c.values()) if isinstance(c, dict) else c for c in found.values()]
            return [dict(zip(found, cells, strict=True)) for cells in zip(*columns, strict=True)]
        if is_keyed_by_id(found, path) and not folded(found) & asked:
            beside = _columns_beside(document, path)
            return [
                _keyed_row(key, value) | {name: cells.get(key) for name, cells in beside.items()}
                for key, value in found.items()
            ]
    return [found] if path else None


def spans_in(value: Any) -> list[Row] | None:
    if type(value) is not dict:
        return None
    if len(value) <= 3:  # Tempo's and Jaeger's newer APIs wrap OTLP once more
        inner = value.get("trace") or value.get("result")
        value = inner if isinstance(inner, dict) else value
    return (
        None if ENVELOPE_KEYS.isdisjoint(value) else otlp.spans_in(value) or jaeger.spans_in(value)
    )


def locate_rows(document: Any, *, alone: bool, asked: Names = frozenset()) -> tuple[Keys, Any]:
    """The keys that lead to a document's rows, and what is there.

    A document that is not `alone` in its file is a line of JSONL, and most likely a row itself.
    """
    if alone and isinstance(document, dict) and promptfoo.is_config(document):
        return ("tests",), promptfoo.entries_of(document)
    path: Keys = ()
    while isinstance(document, dict) and (key := _container_key(document, alone, asked)):
        path, document = (*path, key), document[key]
    return path, document


def _container_key(document: Row, alone: bool, asked: Names) -> str | None:
    kinds = (list, dict) if alone else list
    key = next((key for key in CONTAINERS if isinstance(document.get(key), kinds)), None)
    key = key or (_only_list(document, asked) if alone else None)
    if key is None:
        return None
    present = folded(document)
    own = present & (field_names.QUERY | asked)
    if _holds_queries(document[key], asked):
        # Beside a file's list of tests, a prompt or `vars` is how they were run.
        settings = alone and key not in _OF_ONE_REQUEST and not _asks(document, asked)
        if settings or not (own or present & _IDS):
            return key
    if own or (present & _IDS and (not alone or "results" in present)):
        return None
    if key in _OF_ANYTHING and (not alone or key == "results") and _is_reply(document, key):
        return None
    return key


def _only_list(document: Row, asked: Names) -> str | None:
    lists = [key for key, value in document.items() if isinstance(value, list) and value]
    of_rows = [k for k in lists if _holds_queries(document[k], asked | field_names.QUERY)]
    lists = of_rows or lists
    if len(lists) != 1 or fold(lists[0]) in _ROW_FIELDS | asked:
        return None
    if folded(document) & (_ROW_FIELDS - _IDS - field_names.INPUT - {"prompt"} | _ERRORS):
        return None
    if of_rows:
        sure = _holds_queries(document[lists[0]], asked)
        return (
            lists[0] if sure or sum(isinstance(v, list) for v in document.values()) == 1 else None
        )
    is_template = any("{{" in str(prompt) for prompt in document[lists[0]])
    return lists[0] if lists[0] == "prompts" and not is_template else None


def _holds_queries(value: Any, asked: Names) -> bool:
    if isinstance(value, dict):
        return any(_holds_queries(value.get(key), asked) for key in CONTAINERS)
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and not folded(first).isdisjoint(_ONLY_ASKED | asked)


def _asks(document: Row, asked: Names) -> bool:
    """Whether the object has a query of its own, rather than a run's template or input file."""
    for key, value in document.items():
        name = fold(key)
        if name in field_names.INPUT:
            if isinstance(value, str) and " " in value:
                return True
        elif name in (field_names.QUERY - {"prompt"}) | (asked - {"prompt"}) and value:
            return True
    return False


def _is_reply(document: Row, key: str) -> bool:
    """{"q": "...", "results": [...]}: a request under a name that is not known, and its hits."""
    items = document[key]
    if not isinstance(items, list):
        return False
    scored = any(isinstance(item, dict) and any(map(is_score_name, item)) for item in items[:1])
    is_result = scored and not folded(items[0]) & (field_names.QUERY | folded(field_names.DOCUMENT))
    texts = (name for name, value in document.items() if isinstance(value, str))
    return not is_result and any(not _PAGING.fullmatch(fold(name)) for name in texts)


def is_columns(document: Row, asked: Names = frozenset()) -> bool:
    """{"question": [...], "answer": [...]}, as pandas and Hugging Face datasets write it."""
    if not all(isinstance(column, dict | list) for column in document.values()):
        return False
    usual = field_names.TEXT | asked | {"input"}
    texts = [column for key, column in document.items() if fold(key) in usual]
    if not texts or len({len(column) for column in document.values()}) > 1:
        return False
    if isinstance(texts[0], dict):
        return all(key.isdigit() for key in texts[0])
    return any(isinstance(cell, str) for cell in texts[0])


def is_keyed_by_id(document: Row, path: Keys) -> bool:
    if not document or folded(document) & (_ROW_FIELDS | _ERRORS | {"prompts"}):
        return False
    if all(isinstance(value, dict | list) for value in document.values()):
        return True
    # An error page is an object of strings too, but its keys have no digits.
    return path[-1:] in (("queries",), ("questions",)) or all(re.search(r"\d", k) for k in document)


def _columns_beside(document: Any, path: Keys) -> dict[str, Row]:
    """{"queries": {id: text}, "relevant_docs": {id: [...]}}: more fields, keyed by the same ids."""
    for key in path[:-1]:
        document = document[key]
    return {
        name: cells
        for name, cells in (document.items() if path else ())
        if isinstance(cells, dict) and fold(name) in _BESIDE
    }


def _keyed_row(key: str, value: Any) -> Row:
    if not isinstance(value, dict | list):
        return {"id": key, "text" if isinstance(value, str) else "score": value}
    if isinstance(value, dict) and any(
        fold(name) in _ROW_FIELDS or is_score_name(name) or _is_no_number(item)
        for name, item in value.items()
    ):
        return {"id": key, **value}
    return {"id": key, field_names.RANKING: value}


def _is_no_number(value: Any) -> bool:
    """YAML's numbers are still strings."""
    return isinstance(value, dict | list | bool) or bool(re.search(r"[^\d.eE+-]", str(value or 0)))
