"""Make the new contents of one file of an eval set."""

from collections.abc import Collection, Sequence
from typing import Any

from evaldrift.curation.edits import Edits, Labels, NewRow
from evaldrift.publishers.blank_rows import fresh_ids, rows_like
from evaldrift.publishers.eval_edits.label_fields import LabelFields
from evaldrift.publishers.eval_edits.reading_back import queries_in
from evaldrift.publishers.eval_edits.row_edits import CannotEdit
from evaldrift.publishers.eval_edits.stored_file import StoredFile
from evaldrift.publishers.proposals import format_named_by, new_file_content
from evaldrift.readers import field_names
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.formats.opening import as_row
from evaldrift.readers.formats.tables import header_score
from evaldrift.records import HeldRows


def edited_eval_file(
    file: StoredFile, query_count: int, edits: Edits, taken_ids: Collection[str]
) -> bytes:
    """The positions in `edits` count within this file."""
    if file.table is None:
        has_room = format_named_by(file.path) != "text"
    else:
        has_room = file.has_room_for_fields()
    all_labels = [*edits.relabelled.values(), *(new.labels for new in edits.added)]
    if not has_room and any(labels != Labels() for labels in all_labels):
        raise CannotEdit(
            "its rows have no room for these labels. Convert it to JSONL with lines like "
            '{"id": "q1", "query": "..."}, or keep to relevant documents and set qrels'
        )
    fixed_nesting = file.table is not None and file.table.format == "Parquet"
    fields = LabelFields(file.example_rows(), file.options, fixed_nesting=fixed_nesting)
    added = _blank_rows(file, edits.added, taken_ids)
    if has_room:
        added = [
            fields.with_origin(fields.labelled(row, new.labels), new)
            for row, new in zip(added, edits.added, strict=True)
        ]
    if file.table is None:
        return new_file_content(file.path, added)

    row_of_query = _row_of_each_query(file, query_count)
    changed: dict[int, Row] = {}
    for position, labels in edits.relabelled.items():
        index = _own_row(file, row_of_query, position)
        row = as_row(file.rows[index])
        if (labelled := fields.labelled(row, labels)) != row:
            changed[index] = labelled
    removed = {_own_row(file, row_of_query, position) for position in edits.removed}
    return file.edited(added, removed, changed)


def _blank_rows(file: StoredFile, new: Sequence[NewRow], taken_ids: Collection[str]) -> list[Any]:
    texts = [row.query for row in new]
    if file.table and file.rows:
        return rows_like(file.table, texts, file.options, taken_ids)
    ids = fresh_ids(list(taken_ids) or ["q0"], texts)
    header = next(iter(file.example_rows()), {})
    id_key = min(Field(field_names.ID, file.options.id_field).keys_in(header), default="id")
    query_keys = (key for key in header if header_score([key], file.query_keys()).names_query)
    query_key = next(query_keys, "query")
    return [{id_key: id_, query_key: text} for id_, text in zip(ids, texts, strict=True)]


def _row_of_each_query(file: StoredFile, query_count: int) -> list[int]:
    """A promptfoo test may hold several queries, and a span below a trace's root holds none."""
    if query_count == len(file.rows):
        return list(range(query_count))
    indices = []
    for index, row in enumerate(file.rows):
        indices += [index] * len(queries_in(HeldRows([row], file.source.name), file.options))
    return indices


def _own_row(file: StoredFile, row_of_query: list[int], position: int) -> int:
    index = row_of_query[position]
    if index in row_of_query[max(position - 1, 0) : position] + row_of_query[position + 1 :][:1]:
        raise CannotEdit(
            f"the row at line {file.places[index]} holds several queries. "
            "Give each a row of its own"
        )
    return index
