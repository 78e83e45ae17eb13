"""Make the new contents of a qrels file."""

from collections.abc import Mapping, Sequence
from typing import Any

from evaldrift.errors import Unavailable
from evaldrift.publishers.eval_edits.label_values import id_like, ids_like
from evaldrift.publishers.eval_edits.line_files import qrels_line
from evaldrift.publishers.eval_edits.reading_back import reading_back
from evaldrift.publishers.eval_edits.row_edits import CannotEdit
from evaldrift.publishers.eval_edits.stored_file import StoredFile
from evaldrift.publishers.proposals import new_file_content
from evaldrift.readers.fields import Row
from evaldrift.readers.shapes.rankings import read_qrels
from evaldrift.readers.values import as_id
from evaldrift.records import Qrels, SourceFile

# The relevant documents that each query is to have. None drops all of a query's judgements.
Judgements = Mapping[str, Sequence[str] | None]
_Rows = tuple[list[Row], set[int], dict[int, Row]]  # added, removed and changed


def qrels_in(file: SourceFile) -> Qrels:
    try:
        return read_qrels([file])[0]
    except Unavailable:  # It is missing or has no judgements.
        return {}


def edited_qrels(file: StoredFile, old: Qrels, judgements: Judgements) -> bytes:
    if old:
        _, stats = read_qrels([file.source])
        columns = {role: names.split(", ")[0] for role, names in stats.fields.items()}
        if "document" in columns:
            rows = _edit_row_per_document(file.rows, columns, old, judgements)
        else:
            rows = _edit_row_per_query(file.rows, columns, judgements)
        content = file.edited(*rows)
    else:
        content = _first_judgements(file, judgements)
    with reading_back(file.path, content) as copy:
        found = qrels_in(copy)
    for id_ in {*old, *found, *judgements}:
        if id_ in judgements:
            relevant = {document for document, grade in found.get(id_, {}).items() if grade > 0}
            is_right = relevant == set(judgements[id_] or ())
        else:
            is_right = found.get(id_) == old.get(id_)
        if not is_right:
            raise CannotEdit(
                "the judgements would not read back as they should, as when an id has a space. "
                "Convert it to CSV with the columns query-id, corpus-id and score"
            )
    return content


def _first_judgements(file: StoredFile, judgements: Judgements) -> bytes:
    pairs = [(id_, document) for id_, ids in judgements.items() for document in ids or ()]
    is_trec = file.path.suffix.lower() in ("", ".txt", ".qrels", ".trec")
    if is_trec:
        # A file without judgements may still have a comment, which stays.
        start = (file.content or b"").rstrip()
        lines = [qrels_line({"qid": id_, "docno": doc, "grade": 1}).encode() for id_, doc in pairs]
        return b"".join(line + b"\n" for line in (start, *lines) if line)
    if file.table:
        raise CannotEdit("it has no judgement to go by. Add one by hand, or delete the file")
    rows = [{"query-id": id_, "corpus-id": document, "score": 1} for id_, document in pairs]
    return new_file_content(file.path, rows)


def _edit_row_per_document(
    rows: Sequence[Row], columns: Mapping[str, str], old: Qrels, judgements: Judgements
) -> _Rows:
    """A document that stays relevant keeps its grade, and one judged irrelevant stays so."""
    removed = set()
    for index, row in enumerate(rows):
        id_, document = as_id(row.get(columns["id"])), as_id(row.get(columns["document"]))
        if id_ is None or document is None or id_ not in judgements:
            continue
        wanted = judgements[id_]
        if wanted is None or (old[id_][document] > 0) != (document in wanted):
            removed.add(index)
    added = []
    for id_, documents in judgements.items():
        for document in documents or ():
            if old.get(id_, {}).get(document, 0) <= 0:
                values = {"id": id_, "document": document, "grade": "1"}
                added.append(_row_like(rows[-1], columns, values))
    return added, removed, {}


def _edit_row_per_query(
    rows: Sequence[Row], columns: Mapping[str, str], judgements: Judgements
) -> _Rows:
    column = columns["relevant"]
    examples = [row.get(column) for row in rows[:200]]
    unwritten = {id_: documents for id_, documents in judgements.items() if documents}
    removed, changed = set(), {}
    for index, row in enumerate(rows):
        id_ = as_id(row.get(columns["id"]))
        if id_ in unwritten:
            changed[index] = row | {column: ids_like(unwritten.pop(id_), examples, row.get(column))}
        elif id_ in judgements:
            removed.add(index)
    added = [
        _row_like(rows[-1], columns, {"id": id_}) | {column: ids_like(documents, examples)}
        for id_, documents in unwritten.items()
    ]
    return added, removed, changed


def _row_like(example: Row, columns: Mapping[str, str], values: Mapping[str, str]) -> Row:
    row: dict[str, Any] = dict.fromkeys(example)
    for role, value in values.items():
        if role in columns:
            row[columns[role]] = id_like(value, example.get(columns[role]))
    return row
