"""Write the queries that `refresh` proposes, in the format that the file's name says."""

import csv
import gzip
import io
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evaldrift.errors import InputError
from evaldrift.files import check_writable, write_output
from evaldrift.publishers.blank_rows import rows_like
from evaldrift.readers.fields import Row
from evaldrift.readers.formats import documents, tables
from evaldrift.readers.formats.detection import TOPICS
from evaldrift.readers.formats.json_files import Scanner
from evaldrift.readers.formats.opening import RowSource, as_row, open_tables
from evaldrift.readers.formats.streams import open_bytes, open_text
from evaldrift.readers.limits import MAX_DOCUMENT_BYTES
from evaldrift.readers.options import ReadOptions
from evaldrift.records import Source, SourceFile

# No reader knows a field that starts with this, so a note pasted into the eval set is ignored.
_NOTE_PREFIX = "proposed_"
# A suffix is written in the eval set's own format if that is listed for it, or else in the first.
_FORMATS = {
    ".jsonl": ("JSONL",),
    ".ndjson": ("JSONL",),
    ".json": ("JSON",),
    ".yaml": ("YAML",),
    ".yml": ("YAML",),
    ".csv": ("CSV",),
    ".tsv": ("TSV", TOPICS),
    ".txt": ("text", TOPICS),
    ".xlsx": ("xlsx",),
    ".parquet": ("Parquet",),
}


@dataclass(frozen=True)
class _Draft:
    texts: Sequence[str]
    rows: list[Any]
    template: SourceFile | None  # This is the eval set, if it is in the format being written.
    delimiter: str


def check_destination(to: Path, like: Source, inputs: Collection[Path]) -> None:
    """Refuse, before the work is done, whatever `write_proposals` would."""
    suffixes = [*_FORMATS, ""]
    if isinstance(like, SourceFile):
        inputs = [*inputs, like.path]
        suffixes.append(_suffix(like.path))
    check_writable(to, "to", inputs)
    if _suffix(to) not in suffixes:
        raise InputError(f"`to` names no format that is written. End it in {', '.join(_FORMATS)}.")


def write_proposals(
    to: Path,
    like: Source,
    texts: Sequence[str],
    options: ReadOptions,
    inputs: Collection[Path],
    extras: Sequence[Mapping[str, str | float]] = (),
) -> None:
    """`extras` has notes for each row. One called `topic` is written as `proposed_topic`."""
    check_destination(to, like, inputs)
    (table,) = open_tables([like], options)
    rows = rows_like(table, texts, options)
    if any(extras):
        rows = [_as_object(row) | notes for row, notes in zip(rows, _notes(extras), strict=True)]
    chosen = _format(to, table)
    template = like if isinstance(like, SourceFile) and chosen == table.format else None
    delimiter = "\t" if chosen == "TSV" else ","
    if template and table.delimiter != tables.ONE_COLUMN:
        delimiter = table.delimiter
    content = _content(to, chosen, _Draft(texts, rows, template, delimiter))
    write_output(to, content, "to", inputs)


def format_named_by(path: Path) -> str:
    """Return the format in which to write a file that has no eval set to go by."""
    if _suffix(path) not in _FORMATS:
        raise InputError(
            f"{path}: its name gives no format that is written. End it in {', '.join(_FORMATS)}."
        )
    return _FORMATS[_suffix(path)][0]


def new_file_content(path: Path, rows: Sequence[Row]) -> bytes:
    """Write rows in the format that the file's name says. Plain text takes only their `query`."""
    chosen = format_named_by(path)
    keys = dict.fromkeys(key for row in rows for key in row)
    full_rows = [{key: row.get(key) for key in keys} for row in rows]
    texts = [row.get("query", "") for row in rows]
    delimiter = "\t" if chosen == "TSV" else ","
    return _content(path, chosen, _Draft(texts, full_rows, None, delimiter))


def _content(to: Path, chosen: str, draft: _Draft) -> bytes:
    content = _WRITERS[chosen](draft)
    if to.suffix.lower() == ".gz":
        return gzip.compress(content, mtime=0)
    return content


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _format(to: Path, table: RowSource) -> str:
    allowed = _FORMATS.get(_suffix(to), tuple(_WRITERS))
    return table.format if table.format in allowed else allowed[0]


def _notes(extras: Sequence[Mapping[str, str | float]]) -> list[Row]:
    """Give every row every column of notes."""
    names = dict.fromkeys(name for notes in extras for name in notes)
    return [
        {_NOTE_PREFIX + name.removeprefix(_NOTE_PREFIX): notes.get(name) for name in names}
        for notes in extras
    ]


def _as_object(row: Any) -> Row:
    return {"query": row} if isinstance(row, str) else as_row(row)


def as_cell(value: Any) -> Any:
    """Make a value fit a table by writing a nested one as JSON, which the readers open again."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def _flat(rows: list[Any]) -> list[Row]:
    return [{key: as_cell(value) for key, value in _as_object(row).items()} for row in rows]


def _lines(lines: Sequence[str]) -> bytes:
    return "".join(line + "\n" for line in lines).encode()


def _text(draft: _Draft) -> bytes:
    return _lines([" ".join(text.split()) for text in draft.texts])


def _topics(draft: _Draft) -> bytes:
    return _lines([topic_line(row) for row in draft.rows])


def topic_line(row: Row) -> str:
    text = tables.escape_formula(" ".join(row["text"].split()))
    return f"{row['id']}\t{text}"


def _records(draft: _Draft) -> list[Any]:
    """A bare string leaves no room for a label, so it stays bare only to match the eval set."""
    return draft.rows if draft.template else list(map(_as_object, draft.rows))


def _jsonl(draft: _Draft) -> bytes:
    return _lines([json.dumps(row, ensure_ascii=False) for row in _records(draft)])


def _json(draft: _Draft) -> bytes:
    document: Any = []
    if draft.template:
        with open_text(draft.template) as stream:
            scanner = Scanner(stream, draft.template.name)
            if scanner.peek() != "[":
                document = scanner.value(MAX_DOCUMENT_BYTES)
    if isinstance(document, dict) and documents.rows_in(document, alone=True) is None:
        document = []  # The eval set is a single row, and several need a list.
    nested = _nested_like(document, _records(draft))
    return _lines([json.dumps(nested, ensure_ascii=False, indent=2)])


def _yaml(draft: _Draft) -> bytes:
    import yaml

    from evaldrift.readers.formats.yaml_files import load_yaml

    document: Any = []
    if draft.template:
        loaded, _ = load_yaml(draft.template)
        document = loaded[0]
    nested = _nested_like(document, list(map(without_nulls, _records(draft))))
    return yaml.safe_dump(nested, allow_unicode=True, sort_keys=False).encode()


def without_nulls(row: Any) -> Any:
    """promptfoo refuses a null where it expects a list."""
    if not isinstance(row, dict):
        return row
    return {key: value for key, value in row.items() if value is not None}


def _nested_like(document: Any, rows: list[Any]) -> Any:
    """Put `rows` under the same keys, and in the same layout, as the document's own."""
    path, found = documents.locate_rows(document, alone=True)
    nested: Any = rows
    if isinstance(found, dict) and documents.is_columns(found):
        keys = dict.fromkeys([*found, *(key for row in rows for key in row)])
        nested = {key: [row.get(key) for row in rows] for key in keys}
    elif isinstance(found, dict) and documents.is_keyed_by_id(found, path) and "id" in rows[0]:
        bare = isinstance(next(iter(found.values())), str)
        nested = {row["id"]: row["text"] if bare else row for row in rows}
    for key in reversed(path):
        nested = {key: nested}
    return nested


def _csv(draft: _Draft) -> bytes:
    rows, stream = _flat(draft.rows), io.StringIO()
    csv.writer(stream, delimiter=draft.delimiter).writerows(rows[:1])  # This writes the keys.
    # Cells are quoted, so that a spreadsheet set to another delimiter cannot split a formula off.
    csv.writer(stream, delimiter=draft.delimiter, quoting=csv.QUOTE_ALL).writerows(
        [
            tables.escape_formula(cell.lstrip()) if isinstance(cell, str) else cell
            for cell in row.values()
        ]
        for row in rows
    )
    has_bom = not stream.getvalue().isascii()  # Excel needs a byte order mark to see UTF-8.
    if draft.template:
        with open_bytes(draft.template) as start:
            has_bom = start.read(3) == b"\xef\xbb\xbf"
    return stream.getvalue().encode("utf-8-sig" if has_bom else "utf-8")


def _xlsx(draft: _Draft) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    def legal(cell: Any) -> Any:
        if isinstance(cell, str):
            return ILLEGAL_CHARACTERS_RE.sub(" ", cell) or None
        return cell

    rows = _flat(draft.rows)
    book = Workbook()
    sheet = book.worksheets[0]
    if rows:
        sheet.append([legal(name) for name in rows[0]])
    for row in rows:
        sheet.append([legal(value) for value in row.values()])
    for cells in sheet.iter_rows():
        for cell in cells:
            if isinstance(cell.value, str):
                cell.data_type = "s"  # It is text, even if it starts with "=".
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def _parquet(draft: _Draft) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    fields = {}
    if draft.template:
        rows = draft.rows
        with open_bytes(draft.template) as template:
            fields = {field.name: field.with_nullable(True) for field in pq.read_schema(template)}
    else:
        rows = _flat(draft.rows)
    columns = list(rows[0]) if rows else []
    for key in columns:
        if key not in fields or key.startswith(_NOTE_PREFIX):
            fields[key] = pa.field(key, pa.array([row[key] for row in rows]).type)
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows, pa.schema(fields.values())), stream)
    return stream.getvalue()


_WRITERS: dict[str, Callable[[_Draft], bytes]] = {
    "JSONL": _jsonl,
    "JSON": _json,
    "YAML": _yaml,
    "CSV": _csv,
    "TSV": _csv,
    "xlsx": _xlsx,
    "Parquet": _parquet,
    "text": _text,
    TOPICS: _topics,
}
