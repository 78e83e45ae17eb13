"""Write new queries in the shape of an existing eval set."""

from __future__ import annotations

import csv
import json
import re
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from evaldrift.readers.fields import Keys, Row, first_steps, follow, steps_of
from evaldrift.readers.formats import documents, tables
from evaldrift.readers.formats.json_files import Scanner
from evaldrift.readers.formats.opening import RowSource, as_row, open_tables
from evaldrift.readers.formats.sniffing import TOPICS
from evaldrift.readers.formats.streams import open_bytes, open_text
from evaldrift.readers.limits import MAX_DOCUMENT_BYTES
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.case_fields import CaseFields
from evaldrift.readers.shapes.evalset import read_eval
from evaldrift.readers.shapes.queries import USER_ROLES, role_of
from evaldrift.readers.values import unwrap
from evaldrift.records import Source, SourceFile

_ID_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_OID, "evaldrift")


def write_like(eval_file: Source, texts: Sequence[str], to: Path, options: ReadOptions) -> None:
    """Write `texts` as rows like those of `eval_file`, with fresh ids and every label empty."""
    eval_set = read_eval([eval_file], options)
    (table,) = open_tables([eval_file], options)
    reader = CaseFields(table, options)
    model, query_path = _model_row(table, reader)
    rows = [_put(_emptied(as_row(model)), as_row(model), query_path, text) for text in texts]
    if (old_id := reader.get("id", as_row(model))) not in (None, ""):
        id_path = steps_of(next(iter(reader.roles["id"].used)))
        ids = _fresh_ids([query.id for query in eval_set.queries if query.id], texts)
        for row, id_ in zip(rows, ids, strict=True):
            typed = int(id_) if isinstance(old_id, int | float) and id_.isdigit() else id_
            _put(row, as_row(model), id_path, typed)
    to.parent.mkdir(parents=True, exist_ok=True)
    values = rows if isinstance(model, dict) else [row[query_path[0]] for row in rows]
    _WRITERS.get(table.format, _write_jsonl)(table, values, to)


def _model_row(table: RowSource, reader: CaseFields) -> tuple[Any, Keys]:
    """The first row with one query, and the path to it."""
    for _, value in table.values():
        if isinstance(value, dict) and isinstance(variables := value.get("vars"), dict):
            first = {k: v[0] if isinstance(v, list) and v else v for k, v in variables.items()}
            value = value | {"vars": first}
        if found := reader.finder.candidates(as_row(value)):
            return value, found[0][0]
    raise AssertionError("read_eval accepted a set without a query")


def _emptied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _emptied(item) for key, item in value.items()}
    # An empty list of relevant ids would say "nothing is relevant", not "not labelled yet".
    return "" if isinstance(value, str) else None


def _put(blank: Any, model: Any, path: Keys, new: Any) -> Any:
    """Fill `blank` so that it has `new` where `model` has its value at `path`."""
    opened = unwrap(model) if path or role_of(_first(unwrap(model))) else model
    if opened is not model:  # JSON inside a string
        return json.dumps(_put(_emptied(opened), opened, path, new), ensure_ascii=False)
    if not path:
        return _conversation(model, new) if isinstance(model, list) else new
    if isinstance(model, dict):
        steps = first_steps(tuple(model), path)
        key, rest = next((k, rest) for k, rest in steps if follow(model[k], rest) is not None)
        blank[key] = _put(blank[key], model[key], rest, new)
        return blank | (
            {"role": model["role"]} if role_of(model) in USER_ROLES and "role" in model else {}
        )
    index = 0 if path[0] == "*" else int(path[0])
    item = _put(_emptied(model[index]), model[index], path[1:], new)
    return [*model[:index], item] if index >= 0 else [item, *model[len(model) + index + 1 :]]


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else None


def _conversation(model: list[Any], text: str) -> list[Any]:
    """The model's system prompt and one user turn."""
    asked = next((turn for turn in model if role_of(turn) in USER_ROLES), None)
    if asked is None:
        return [_conversation(model[0], text) if isinstance(model[0], list) else text]
    turn: Any = [asked[0], text] if isinstance(asked, list) else _turn(asked, text)
    return [*(each for each in model if role_of(each) in ("system", "developer")), turn]


def _turn(model: Row, text: str) -> Row:
    role = next((key for key in ("role", "from", "speaker", "type") if key in model), None)
    if role is None or role_of({role: model[role]}) not in USER_ROLES:
        return {"role": "user", "content": text}
    if "parts" in model:
        return {role: model[role], "parts": [{"text": text}]}
    return {role: model[role], next((k for k in ("value", "text") if k in model), "content"): text}


def _fresh_ids(taken: list[str], texts: Sequence[str]) -> list[str]:
    """Go on counting after "q12", or else make up UUIDs."""
    matches = [re.fullmatch(r"(\D*)(\d{1,15})", id_) for id_ in taken]
    counted = [match for match in matches if match]
    if 2 * len(counted) > len(taken):
        prefix, digits = max(counted, key=lambda match: int(match[2])).groups()
        return [f"{prefix}{int(digits) + n:0{len(digits)}}" for n in range(1, len(texts) + 1)]
    # The ids in use go into the seed, so a later refresh makes different ones.
    seed = uuid.uuid5(_ID_NAMESPACE, "\n".join(sorted(taken)))
    return [str(uuid.uuid5(seed, str(number))) for number in range(len(texts))]


def _file(table: RowSource) -> SourceFile:
    assert isinstance(table.file, SourceFile), "rows from memory are written as JSONL"
    return table.file


def _write_lines(lines: Sequence[str], to: Path) -> None:
    to.write_text("".join(line + "\n" for line in lines), encoding="utf-8")


def _write_text(table: RowSource, rows: list[str], to: Path) -> None:
    _write_lines([" ".join(text.split()) for text in rows], to)


def _write_topics(table: RowSource, rows: list[Row], to: Path) -> None:
    _write_lines([f"{r['id']}\t{tables.defuse(' '.join(r['text'].split()))}" for r in rows], to)


def _write_jsonl(table: RowSource, rows: list[Any], to: Path) -> None:
    _write_lines([json.dumps(row, ensure_ascii=False) for row in rows], to)


def _write_json(table: RowSource, rows: list[Any], to: Path) -> None:
    with open_text(_file(table)) as stream:
        scanner = Scanner(stream, table.file.name)
        document = [] if scanner.peek() == "[" else scanner.value(MAX_DOCUMENT_BYTES)
    if isinstance(document, dict) and documents.rows_in(document, alone=True) is None:
        _write_jsonl(table, rows, to)  # the set is a single line of JSONL
    else:
        _write_lines([json.dumps(_nested_like(document, rows), ensure_ascii=False, indent=2)], to)


def _write_yaml(table: RowSource, rows: list[Any], to: Path) -> None:
    import yaml

    from evaldrift.readers.formats.yaml_files import load_yaml

    # promptfoo refuses a null where it expects a list.
    rows = [
        {k: v for k, v in r.items() if v is not None} if isinstance(r, dict) else r for r in rows
    ]
    document = _nested_like(load_yaml(_file(table))[0][0], rows)
    to.write_text(yaml.safe_dump(document, allow_unicode=True, sort_keys=False), encoding="utf-8")


def _nested_like(document: Any, rows: list[Any]) -> Any:
    path, found = documents.locate_rows(document, alone=True)
    nested: Any = rows
    if isinstance(found, dict) and documents.is_columns(found):
        nested = {key: [row[key] for row in rows] for key in found}
    elif isinstance(found, dict) and documents.is_keyed_by_id(found, path):
        bare = isinstance(next(iter(found.values())), str)
        nested = {row["id"]: row["text"] if bare else row for row in rows}
    for key in reversed(path):
        nested = {key: nested}
    return nested


def _write_csv(table: RowSource, rows: list[Row], to: Path) -> None:
    delimiter = "," if table.delimiter == tables.ONE_COLUMN else table.delimiter
    with open_bytes(_file(table)) as stream:
        marked = stream.read(3) == b"\xef\xbb\xbf"  # Excel needs the mark to see UTF-8
    with to.open("w", encoding="utf-8-sig" if marked else "utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter=delimiter)
        writer.writerow(table.first_row())
        # Quoted, so that a spreadsheet set to another delimiter cannot split a formula off.
        writer = csv.writer(stream, delimiter=delimiter, quoting=csv.QUOTE_ALL)
        writer.writerows([tables.defuse(cell) for cell in row.values()] for row in rows)


def _write_xlsx(table: RowSource, rows: list[Row], to: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook()
    sheet = book.worksheets[0]
    for cells in (table.first_row(), *(row.values() for row in rows)):
        sheet.append([ILLEGAL_CHARACTERS_RE.sub(" ", cell) or None for cell in cells])
    for row in sheet.iter_rows():
        for cell in row:
            if cell.value is not None:
                cell.data_type = "s"  # text, even if it starts with "="
    book.save(to)


def _write_parquet(table: RowSource, rows: list[Row], to: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with open_bytes(_file(table)) as stream:
        schema = pa.schema(field.with_nullable(True) for field in pq.read_schema(stream))
    pq.write_table(pa.Table.from_pylist(rows, schema), to)


_WRITERS: dict[str, Callable[[RowSource, list[Any], Path], None]] = {
    "JSON": _write_json,
    "YAML": _write_yaml,
    "CSV": _write_csv,
    "TSV": _write_csv,
    "xlsx": _write_xlsx,
    "Parquet": _write_parquet,
    "text": _write_text,
    TOPICS: _write_topics,
}
