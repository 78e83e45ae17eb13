"""Read ranked documents and relevance judgements, whether in one row or one to a line."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers import field_names
from evaldrift.readers.fields import Field, Row, fields_used
from evaldrift.readers.formats.detection import RUN
from evaldrift.readers.formats.opening import format_names, input_name, open_tables
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.values import BadRow, as_id, as_list, number_or_none, unwrap
from evaldrift.records import ReadStats, Source

_DOCUMENT = Field(field_names.LISTED_DOCUMENT)
_GRADE = Field(field_names.GRADE)
_RANK = Field(field_names.LISTED_RANK)
_QUERY = Field(field_names.JUDGED_QUERY)


def by_score(scores: Mapping[str, float]) -> tuple[str, ...]:
    """Rank documents as trec_eval does: by score, and among ties by id, both descending."""
    return tuple(sorted(scores, key=lambda document: (scores[document], document), reverse=True))


def required_number(value: Any, what: str) -> float:
    number = number_or_none(value)
    if number is None:
        raise BadRow(f"a document's {what} is missing or not a number. Write it like 1 or 0.5")
    return number


def document_id(item: Any) -> str:
    if isinstance(item, dict):
        item = _DOCUMENT.get(item)
    elif isinstance(item, list) and item:  # [id, score]
        item = item[0]
    if (id_ := as_id(item)) is None:
        raise BadRow('a document has no id. Write documents like ["d1", "d2"]')
    return id_


def as_ranking(value: Any) -> tuple[str, ...] | None:
    """A list is in rank order, unless its items have ranks. An object maps ids to scores."""
    value = unwrap(value)
    if not isinstance(value, str | list | dict):  # It is absent, or a count of documents.
        return None
    if isinstance(value, dict):
        scores = _numbers_by_document(value, "score")
        _refuse_possible_ranks(list(scores.values()))
        return by_score(scores)
    items = as_list(value)
    if _are_plain_ids(items):
        return tuple(items)
    if items and all(isinstance(item, dict) and _DOCUMENT.get(item) is None for item in items):
        return None  # These are passages without ids.
    if all(isinstance(item, dict) and _RANK.get(item) is not None for item in items):
        items = sorted(items, key=lambda item: required_number(_RANK.get(item), "rank"))
    return tuple(map(document_id, items))


def _refuse_possible_ranks(numbers: list[float]) -> None:
    """Numbers that count down as they are written give the same order either way it is meant."""
    ascending = sorted(numbers)
    counts_up = ascending in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
    if counts_up and numbers != ascending[::-1]:
        raise BadRow(
            "the documents' numbers could be ranks, where low is best, or scores, where high is. "
            'Write the documents as a list, best first, like ["d1", "d2"]'
        )


def as_judgements(value: Any) -> dict[str, float]:
    value = unwrap(value)
    if isinstance(value, dict):
        return _numbers_by_document(value, "grade")
    items = as_list(value)
    if _are_plain_ids(items):
        return dict.fromkeys(items, 1.0)
    return {document_id(item): _grade(item) for item in items}


def _are_plain_ids(items: list[Any]) -> bool:
    """Whether no id needs cleaning. That is usual, and much quicker to see for all at once."""
    try:
        text = " ".join(items)
    except TypeError:
        return False
    return text.isascii() and text.split() == items


def _numbers_by_document(cells: Row, what: str) -> dict[str, float]:
    return {document_id(key): required_number(value, what) for key, value in cells.items()}


def _grade(item: Any) -> float:
    if isinstance(item, list) and len(item) == 2:
        return required_number(item[1], "grade")
    if isinstance(item, dict) and _GRADE.keys_in(item):
        return required_number(_GRADE.get(item), "grade")
    return 1.0


def read_qrels(
    files: Sequence[Source], *, private: bool = False
) -> tuple[dict[str, dict[str, float]], ReadStats]:
    """Return the grade of each document for each query id."""
    tables = open_tables(files, ReadOptions(), private=private)
    # A header that may be a user's words is never made a field's name.
    query, document = ([], []) if private else _query_and_document_columns(tables[0].first_row())
    roles = {
        "id": Field([*_QUERY.paths, *query]),
        "document": Field([*field_names.DOCUMENT, *field_names.SHORT_DOCUMENT, *document]),
        "grade": Field(field_names.GRADE),
        "relevant": Field([*field_names.RELEVANT, field_names.RANKING]),
    }
    qrels: dict[str, dict[str, float]] = {}
    records, skipped = 0, Counter[str]()
    for table in tables:
        if table.format == RUN:
            raise InputError(f"{table.file.name}: this is a run, not qrels. Give it as results.")
        for place, row in table.rows():
            records += 1
            with table.locating_errors(place):
                id_, grades = _judgements_in(row, roles)
                known = qrels.setdefault(id_, {})
                if any(known.get(document, grade) != grade for document, grade in grades.items()):
                    raise BadRow("the document was given another grade before. Keep one of them")
                if grades and grades.keys() <= known.keys():
                    skipped["repeated judgement"] += 1
                known.update(grades)
    if not qrels:
        raise Unavailable(f"{input_name(files)}: it has no judgements. Add some.")
    fields = fields_used((role, field.used) for role, field in roles.items())
    return qrels, ReadStats(format_names(tables), fields, records, len(qrels), dict(skipped))


def _query_and_document_columns(row: Row) -> tuple[list[str], list[str]]:
    """In three columns of which one is the grade, the others are a query and then a document."""
    others = [key for key in row if key not in _GRADE.keys_in(row)]
    if (
        len(row) != 3
        or len(others) != 2
        or Field([*field_names.RELEVANT, *field_names.ANSWER]).keys_in(row)
    ):
        return [], []
    document_is_first = _DOCUMENT.keys_in(row) - _QUERY.keys_in(row) == {others[0]}
    query_is_second = _QUERY.keys_in(row) == {others[1]}
    if document_is_first or query_is_second:
        others.reverse()
    return others[:1], others[1:]


def _judgements_in(row: Row, roles: dict[str, Field]) -> tuple[str, dict[str, float]]:
    query = as_id(roles["id"].get(row))
    if query is not None and (document := roles["document"].get(row)) is not None:
        graded = roles["grade"].keys_in(row)
        grade = required_number(roles["grade"].get(row), "grade") if graded else 1.0
        return query, {document_id(document): grade}
    if query is not None and (relevant := roles["relevant"].get(row)) is not None:
        return query, as_judgements(relevant)
    raise BadRow(
        "not a judgement. Write lines like `q1 0 d7 2`, a table with the columns query-id, "
        'corpus-id and score, or JSON like {"q1": {"d7": 2}}'
    )
