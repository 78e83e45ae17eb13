"""Read an eval set. Every row must be sound, since dropping one would change the score unseen."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers import field_names
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.formats.detection import NUMBERS, QRELS, RUN
from evaldrift.readers.formats.opening import RowSource, format_names, input_name, open_tables
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.publishable import publishable
from evaldrift.readers.shapes.case_fields import CaseFields, case_fields_used, repeat_share
from evaldrift.readers.shapes.field_hints import field_hint
from evaldrift.readers.shapes.log_signs import may_be_log
from evaldrift.readers.values import BadRow, as_label, is_blank
from evaldrift.records import EvalQuery, EvalSet, ReadStats, Source

_PARENT, _TRACE = Field(field_names.PARENT), Field(field_names.TRACE)


def read_eval(files: Sequence[Source], options: ReadOptions, *, private: bool = False) -> EvalSet:
    """`private` is for files that may be production data: no message then quotes them."""
    tables = open_tables(files, options, private=private)
    readers = [CaseFields(table, options, field_names.REFERENCE_IN_EVAL_SET) for table in tables]
    queries: list[EvalQuery] = []
    first_seen: dict[str, str] = {}
    records, skipped = 0, Counter[str]()
    for table, reader in zip(tables, readers, strict=True):
        if table.format in (RUN, QRELS, NUMBERS):
            raise InputError(
                f"{table.file.name}: these are scores or judgements, not queries. "
                "Give the file as results or qrels, and the queries as eval."
            )
        for place, row in table.rows():
            records += 1
            if _PARENT.get(row) and _TRACE.get(row):
                skipped["not the root of its trace"] += 1
                continue
            with table.locating_errors(place):
                if str(row.get("epoch", 1)) != "1" and reader.id(row) in first_seen:
                    skipped["another epoch of the same query"] += 1
                    continue
                for query in _queries_in(row, reader, table):
                    _note_id(query.id, table.where(place), first_seen, private)
                    queries.append(query)
    if not queries:
        raise Unavailable(f"{input_name(files)}: it has no queries. Add some.")
    stats = ReadStats(
        format=format_names(tables),
        fields=case_fields_used(readers),
        records=records,
        count=len(queries),
        skipped=dict(skipped),
        repeat_share=repeat_share([query.text for query in queries]),
    )
    first_rows = [table.first_row() for table in tables]
    names = [file.name for file in files]
    return EvalSet(tuple(queries), stats, may_be_log(queries, first_rows, names))


def _queries_in(row: Row, reader: CaseFields, table: RowSource) -> Iterator[EvalQuery]:
    texts = _texts(row, reader)
    if not all(texts):
        raise BadRow(
            "the query is missing, blank or not text. Fill it in, or name its field with "
            f"query-field.{field_hint(table)}".removesuffix(".")
        )
    if any(text.startswith("file://") for text in texts):
        raise BadRow(
            "the query refers to another file, and only a promptfoo variable's .txt or .md file "
            "inside the workspace is followed. Write the query here"
        )
    id_ = reader.id(row)
    for number, text in enumerate(texts, 1):
        yield EvalQuery(
            text=text,
            id=f"{id_}-{number}" if id_ and len(texts) > 1 else id_,
            label=as_label(reader.get("label", row)),
            has_expected_answer=_holds_anything(reader.get("reference", row)),
            **reader.shared(row),
        )


def _holds_anything(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_anything, value.values()))
    return not is_blank(value) and value != []


def _texts(row: Row, reader: CaseFields) -> list[str]:
    """Return the row's queries. promptfoo runs a test for each item of a list-valued variable."""
    text = reader.finder.text(row)
    variables = row.get("vars")
    if text or not isinstance(variables, dict):
        return [text]
    for name, values in variables.items():
        if isinstance(values, list) and values:
            rows = (row | {"vars": variables | {name: value}} for value in values)
            texts = [reader.finder.text(each) for each in rows]
            if all(texts):
                return texts
    return [""]


def _note_id(id_: str | None, where: str, first_seen: dict[str, str], private: bool) -> None:
    if id_ in first_seen:
        shown = publishable(id_) if private else id_[:80]
        raise BadRow(
            f'the id "{shown}" is also used at {first_seen[id_]}. '
            "Give each query its own, or name another field with id-field"
        )
    if id_ is not None:
        first_seen[id_] = where
