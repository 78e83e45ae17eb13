"""Find the rows inside a JSON or YAML document.

Throughout, `query_keys` holds the folded keys that `query-field` starts at. A document that is not
`alone` in its file is a line of JSONL, and so is most likely a row itself.
"""

from __future__ import annotations

import re
from typing import Any

from evaldrift.errors import InputError
from evaldrift.metrics import is_score_name
from evaldrift.readers import field_names
from evaldrift.readers.field_names import fold, folded
from evaldrift.readers.fields import Field, Keys, Row, follow
from evaldrift.readers.formats import (
    chat_exports,
    inspect_logs,
    intent_lists,
    promptfoo,
    trace_exports,
)
from evaldrift.readers.formats.streams import Broken
from evaldrift.readers.values import BadRow

FoldedNames = frozenset[str]

# These keys hold a document's rows. The first that is present wins.
CONTAINERS = (
    *("testRunData", "testCases", "tests", "results", "goldens", "examples", "queries"),
    *("questions", "data", "rows", "records", "items", "traces", "spans", "runs"),
    *("rasa_nlu_data", "common_examples", "resourceSpans"),
)
ENVELOPE_KEYS = frozenset((*CONTAINERS, *trace_exports.OTLP_KEYS))
_PARTS_OF_A_REQUEST = ("traces", "spans", "runs")  # Their inputs derive from the request's.
_MAY_HOLD_SEARCH_HITS = ("results", "data", "rows", "records", "items")
_IDS = folded(field_names.ID)
_ERRORS = {"error", "errors"}
_ROW_FIELDS = field_names.COLUMNS | folded(field_names.ANSWER, ["scores", "metrics"])
_ROW_FIELDS -= {"outputs"}  # It may also hold a file's rows.
# An object with one of these is a row or an error itself, whatever lists it holds.
_NOT_BESIDE_ROWS = (_ROW_FIELDS - _IDS - field_names.INPUT - {"prompt"}) | _ERRORS
_ONLY_IN_QUERIES = field_names.QUERY - {"text", "contents"}  # Passages have those two.
_COLUMNS_KEYED_BY_ID = folded(
    field_names.RELEVANT, field_names.RETRIEVED, field_names.REFERENCE_CONTEXTS, field_names.CLUSTER
)
_HEADER = Field(("columns", "cols", "headers", "header", "fields"))
_ONLY_IN_RANKINGS = folded(
    field_names.DOCUMENT, field_names.DOCUMENT_SCORE, field_names.LISTED_RANK
)
_TICKET_TEXT = folded(field_names.TICKET_TEXT)
_TIMES = folded(field_names.TIME)
_PAGING = re.compile(r".*(next|prev|cursor|token|page|url).*|object|status|kind|type|version")


def document_rows(
    document: Any, where: str, *, alone: bool, query_keys: FoldedNames
) -> list[Any] | None:
    try:
        return rows_in(document, alone=alone, query_keys=query_keys)
    except BadRow as error:
        raise InputError(f"{where}: {error}.") from None


def rows_in(
    document: Any, *, alone: bool, query_keys: FoldedNames = frozenset()
) -> list[Any] | None:
    """Return the rows of a document, or None if it is one row itself."""
    if alone and (rows := inspect_logs.samples_in(document) or intent_lists.examples_in(document)):
        return rows
    if alone and (rows := chat_exports.turns_as_rows(document)):
        return rows
    if (spans := spans_in(document)) is not None:
        return spans
    path, found = locate_rows(document, alone=alone, query_keys=query_keys)
    if isinstance(found, list):
        if path and (header := _header_beside(found, follow(document, path[:-1]))):
            return [_row_under(header, cells) for cells in found]
        return [row for item in found for row in spans_in(item) or [item]]
    if alone and isinstance(found, dict):
        if spans := spans_in(found):
            return spans
        if is_columns(found, query_keys):
            return _rows_of_columns(found)
        if is_keyed_by_id(found, path) and not folded(found) & query_keys:
            return _rows_keyed_by_id(found, _columns_beside(document, path))
    return [found] if path else None


def _header_beside(rows: list[Any], parent: Row) -> list[str] | None:
    """Return the columns of {"columns": [...], "data": [[...]]}, as pandas and MLflow write it."""
    if not all(isinstance(cells, list) for cells in rows):
        return None
    columns = _HEADER.get(parent)
    if not isinstance(columns, list):
        return None
    return [str(column.get("name") if isinstance(column, dict) else column) for column in columns]


def _row_under(header: list[str], cells: list[Any]) -> Row | Broken:
    if len(cells) != len(header):
        return Broken("not as many cells as there are columns")
    return dict(zip(header, cells, strict=True))


def _rows_of_columns(columns: Row) -> list[Row]:
    lists = [column.values() if isinstance(column, dict) else column for column in columns.values()]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*lists, strict=True)]


def _rows_keyed_by_id(values: Row, other_columns: dict[str, Row]) -> list[Row]:
    return [
        _keyed_row(id_, value) | {name: cells.get(id_) for name, cells in other_columns.items()}
        for id_, value in values.items()
    ]


def spans_in(value: Any) -> list[Row] | None:
    if type(value) is not dict:
        return None
    if len(value) <= 3:  # Tempo's and Jaeger's newer APIs wrap OTLP once more.
        inner = value.get("trace") or value.get("result")
        if isinstance(inner, dict):
            value = inner
    if ENVELOPE_KEYS.isdisjoint(value):
        return None
    return trace_exports.otlp_spans(value) or trace_exports.jaeger_spans(value)


def locate_rows(
    document: Any, *, alone: bool, query_keys: FoldedNames = frozenset()
) -> tuple[Keys, Any]:
    """Return the keys that lead to a document's rows, and what is there."""
    if alone and isinstance(document, dict) and promptfoo.is_config(document):
        return ("tests",), promptfoo.entries_of(document)
    path: Keys = ()
    while isinstance(document, dict) and (key := _container_key(document, alone, query_keys)):
        path, document = (*path, key), document[key]
    return path, document


def _container_key(document: Row, alone: bool, query_keys: FoldedNames) -> str | None:
    """Return the key that holds the rows, or None if the document is a row with a list in it."""
    container_types = (list, dict) if alone else list
    key = next((key for key in CONTAINERS if isinstance(document.get(key), container_types)), None)
    if key is None and alone:
        key = _only_list(document, query_keys)
    if key is None:
        return None
    names = folded(document)
    has_query_key = bool(names & (field_names.QUERY | query_keys))
    has_id = bool(names & _IDS)
    if _holds_queries(document[key], query_keys):
        if not has_query_key and not has_id:
            return key
        # Beside a file's list of tests, a prompt or `vars` only says how they were run.
        if alone and key not in _PARTS_OF_A_REQUEST and not _has_own_query(document, query_keys):
            return key
    if has_query_key or (has_id and (not alone or "results" in names)):
        return None
    may_be_hits = key in _MAY_HOLD_SEARCH_HITS and (not alone or key == "results")
    if may_be_hits and _is_search_with_hits(document, key):
        return None
    return key


def _only_list(document: Row, query_keys: FoldedNames) -> str | None:
    """Return the key of the one list that can hold the rows, where it has no usual name."""
    lists = [key for key, value in document.items() if isinstance(value, list) and value]
    any_query_key = query_keys | field_names.QUERY
    with_queries = [key for key in lists if _holds_queries(document[key], any_query_key)]
    candidates = with_queries or lists
    if len(candidates) != 1:
        return None
    key = candidates[0]
    if fold(key) in _ROW_FIELDS | query_keys or folded(document) & _NOT_BESIDE_ROWS:
        return None
    if with_queries:
        is_sole_list = sum(isinstance(value, list) for value in document.values()) == 1
        return key if is_sole_list or _holds_queries(document[key], query_keys) else None
    if _is_list_of_records(key, document[key]) and _has_only_paging_beside(document, key):
        return key
    is_template = any("{{" in str(prompt) for prompt in document[key])
    return key if key == "prompts" and not is_template else None


def _is_list_of_records(key: str, value: Any) -> bool:
    """Tell {"tickets": [{...}]} from {"q1": [{...}]}, which is one query's ranking."""
    if not isinstance(value, list) or not value or not isinstance(value[0], dict):
        return False
    names = folded(value[0])
    if names & _ONLY_IN_RANKINGS or names <= _IDS:
        return False
    may_name_a_query = bool(re.search(r"[\d\s]", key))
    return bool(names & _TIMES) or not may_name_a_query


def _has_only_paging_beside(document: Row, list_key: str) -> bool:
    for key, value in document.items():
        if key == list_key or key in ("meta", "links") or _PAGING.fullmatch(fold(key)):
            continue
        is_count_or_empty = isinstance(value, int) or not value
        if fold(key) in _IDS or not is_count_or_empty:
            return False
    return True


def _holds_queries(value: Any, query_keys: FoldedNames) -> bool:
    if isinstance(value, dict):
        return any(_holds_queries(value.get(key), query_keys) for key in CONTAINERS)
    first = value[0] if isinstance(value, list) and value else None
    if not isinstance(first, dict):
        return False
    names = folded(first)
    is_ticket = "subject" in names and not names.isdisjoint(_TICKET_TEXT)
    return is_ticket or not names.isdisjoint(_ONLY_IN_QUERIES | query_keys)


def _has_own_query(document: Row, query_keys: FoldedNames) -> bool:
    """Return whether the object has a query, rather than a run's template or input file."""
    for key, value in document.items():
        name = fold(key)
        if name in field_names.INPUT:
            if isinstance(value, str) and " " in value:
                return True
        elif name in field_names.QUERY | query_keys and name != "prompt" and value:
            return True
    return False


def _is_search_with_hits(document: Row, key: str) -> bool:
    """Recognise a query under an unknown name beside its hits: {"q": "...", "results": [...]}."""
    items = document[key]
    if not isinstance(items, list):
        return False
    first = items[0] if items else None
    if isinstance(first, dict) and any(map(is_score_name, first)):
        names_query_or_document = folded(first) & (field_names.QUERY | folded(field_names.DOCUMENT))
        if not names_query_or_document:  # The items are rows of scores.
            return False
    text_keys = (name for name, value in document.items() if isinstance(value, str))
    return any(not _PAGING.fullmatch(fold(name)) for name in text_keys)


def is_columns(document: Row, query_keys: FoldedNames = frozenset()) -> bool:
    """Recognise {"question": [...], "answer": [...]}, as pandas and Hugging Face write it."""
    if not all(isinstance(column, dict | list) for column in document.values()):
        return False
    usual = field_names.TEXT | query_keys | {"input"}
    texts = [column for key, column in document.items() if fold(key) in usual]
    if not texts or len({len(column) for column in document.values()}) > 1:
        return False
    if isinstance(texts[0], dict):
        return all(key.isdigit() for key in texts[0])
    return any(isinstance(cell, str) for cell in texts[0])


def is_keyed_by_id(document: Row, path: Keys) -> bool:
    if not document or folded(document) & (_ROW_FIELDS | _ERRORS | {"prompts"}):
        return False
    if all(_is_list_of_records(key, value) for key, value in document.items()):
        return False
    if all(isinstance(value, dict | list) for value in document.values()):
        return True
    if path and path[-1] in ("queries", "questions"):
        return True
    # An error page is an object of strings too, but its keys have no digits.
    return all(re.search(r"\d", key) for key in document)


def _columns_beside(document: Any, path: Keys) -> dict[str, Row]:
    """Return the other columns of {"queries": {id: text}, "relevant_docs": {id: [...]}}."""
    if not path:
        return {}
    for key in path[:-1]:
        document = document[key]
    return {
        name: cells
        for name, cells in document.items()
        if isinstance(cells, dict) and fold(name) in _COLUMNS_KEYED_BY_ID
    }


def _keyed_row(key: str, value: Any) -> Row:
    if isinstance(value, str):
        return {"id": key, "text": value}
    if not isinstance(value, dict | list):
        return {"id": key, "score": value}
    if isinstance(value, dict) and any(
        fold(name) in _ROW_FIELDS or is_score_name(name) or _is_not_a_number(item)
        for name, item in value.items()
    ):
        return {"id": key, **value}
    return {"id": key, field_names.RANKING: value}


def _is_not_a_number(value: Any) -> bool:
    """This goes by the characters, because numbers that were read from YAML are strings."""
    return isinstance(value, dict | list | bool) or bool(re.search(r"[^\d.eE+-]", str(value or 0)))
