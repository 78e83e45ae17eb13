"""Edit CSV and TSV files.

A new column is added to the header alone. The readers, spreadsheets and pandas all take the cells
that a shorter row lacks as blank, so the other rows stay as they were.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evaldrift.publishers.eval_edits.row_edits import RowEdits
from evaldrift.publishers.eval_edits.splices import Splice, edit_spans, line_offsets, lines_of
from evaldrift.publishers.proposals import as_cell
from evaldrift.readers.formats import tables
from evaldrift.readers.formats.opening import RowSource
from evaldrift.readers.variant_columns import number_repeats

# A spreadsheet that is set to another delimiter must not split a formula off.
_NEEDS_QUOTES = re.compile(r"""["\r\n]|[,;\t]\s*[=+\-@]""")


@dataclass(frozen=True)
class _Record:
    start: int
    end: int  # before the line ending
    cells: list[str]


def can_gain_columns(text: str, table: RowSource, wanted: frozenset[str]) -> bool:
    """A lone column may have no header, or unquoted commas that would then split its cells."""
    if table.delimiter != tables.ONE_COLUMN:
        return True
    records = _records(text, _delimiter(table))
    header = _header_line(records, wanted)
    has_header = header != next((line for line, _ in table.values()), None)
    return has_header and all(len(record.cells) <= 1 for record in records.values())


def header_of(text: str, table: RowSource, wanted: frozenset[str]) -> list[str]:
    records = _records(text, table.delimiter)
    return [cell.strip() for cell in records[_header_line(records, wanted)].cells]


def edit_csv(text: str, table: RowSource, wanted: frozenset[str], edits: RowEdits) -> str:
    delimiter = _delimiter(table)
    records = _records(text, table.delimiter)
    header = records[_header_line(records, wanted)]
    rows = [records[line] for line in edits.places] or [header]
    if rows[0] is header and edits.rows:  # It is a bare column of queries.
        columns = ["text"]
    else:
        columns = number_repeats([cell.strip() for cell in header.cells])
    new_columns = edits.new_columns(columns)
    columns = [*columns, *new_columns]

    def raw_cells(record: _Record) -> list[str]:
        return _raw_cells(text[record.start : record.end], delimiter)

    def written(values: Sequence[Any], like: _Record) -> list[str]:
        quote_all = all(cell.lstrip().startswith('"') for cell in raw_cells(like))
        return [_cell(value, delimiter, quote_all) for value in values]

    changes = []
    names = "".join(delimiter + name for name in written(new_columns, header))
    for record in records.values():
        if record.cells == header.cells:  # Joined exports repeat their header.
            changes.append(Splice(record.end, record.end, names))
    for index in edits.changed:
        record = rows[index]
        cells = raw_cells(record)
        cells += [""] * (len(columns) - len(cells))
        for column, value in edits.changed_cells(index).items():
            if column in columns:
                (cells[columns.index(column)],) = written([value], record)
        changes.append(Splice(record.start, record.end, delimiter.join(cells)))
    lines = [
        delimiter.join(written([row.get(column) for column in columns], rows[-1]))
        for row in edits.added
    ]
    spans = [(record.start, record.end) for record in rows]
    return edit_spans(text, spans, lines, edits.removed, changes)


def _delimiter(table: RowSource) -> str:
    if table.delimiter != tables.ONE_COLUMN:
        return table.delimiter
    return "\t" if ".tsv" in table.file.name.lower() else ","


def _records(text: str, delimiter: str) -> dict[int, _Record]:
    """Return each record by the line on which it starts. A quoted cell may span several lines."""
    offsets = line_offsets(text)
    split = list(tables.split_lines(enumerate(lines_of(text), 1), delimiter, ""))
    next_lines = [line for line, _ in split[1:]] + [len(offsets)]
    records = {}
    for (line, cells), next_line in zip(split, next_lines, strict=True):
        start = offsets[line - 1]
        end = start + len(text[start : offsets[next_line - 1]].rstrip("\r\n"))
        records[line] = _Record(start, end, cells if isinstance(cells, list) else [])
    return records


def _header_line(records: dict[int, _Record], wanted: frozenset[str]) -> int:
    head: list[tables.Cells] = [(line, record.cells) for line, record in records.items()]
    _, index = tables.find_header(head[: tables.HEADER_WITHIN], wanted)
    return head[index][0]


def _raw_cells(record: str, delimiter: str) -> list[str]:
    """Split a record into its cells as they were typed, quotes and all."""
    mark = re.escape(delimiter)
    return re.findall(rf'( *"(?:[^"]|"")*+"|[^{mark}]*){mark}', record + delimiter)


def _cell(value: Any, delimiter: str, quote_all: bool) -> str:
    if value is None:
        value = ""
    if isinstance(value, bool):
        value = str(value).lower()
    text = tables.escape_formula(str(as_cell(value)).lstrip())
    if quote_all or delimiter in text or _NEEDS_QUOTES.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text
