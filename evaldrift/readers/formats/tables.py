"""Rows of CSV and TSV files, and the header rules that workbooks share."""

from __future__ import annotations

import importlib.util
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from evaldrift.errors import InputError
from evaldrift.metrics import is_score_name
from evaldrift.readers import field_names
from evaldrift.readers.field_names import fold, folded, key_parts, looks_like_name
from evaldrift.readers.formats.streams import FENCE, Broken, Rows, numbered_lines
from evaldrift.readers.limits import MAX_ROW_CHARS, row_too_long
from evaldrift.readers.publishable import publishable
from evaldrift.readers.variant_columns import blocks, is_variant_column, number_repeats
from evaldrift.records import SourceFile

Cells = tuple[int, list[str] | Broken]  # a line and its cells

HEADER_WITHIN = 30  # rows, to allow for a title and export details above it
ONE_COLUMN = "\x1f"  # a delimiter that is in no text, so that commas stay in the cell
_TOTALS = re.compile(r"(?:(?:grand )?total|sum|average|mean):?[\d\s.,%]*", re.I)
_ODD_START = {"", "```", "gra", "tot", "sum", "ave", "mea"}  # an empty row, a fence or a total
_FORMULA = re.compile(r"""['"]*[=+\-@]""")


def _own_csv_parser() -> Any:
    """The limit on a cell is module state, so a copy of the module leaves the host's alone."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    parser = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(2 * MAX_ROW_CHARS)
    return parser


csv = _own_csv_parser()


def defuse(text: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def restore(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell


def header_merit(cells: Sequence[str], wanted: frozenset[str]) -> tuple[bool, int]:
    """Whether a row names a query or a `wanted` column, and how many known columns in all."""
    short = [cell for cell in cells if 0 < len(cell) < 80 and "?" not in cell]
    asked = [cell for cell in short if _names_query(cell) or fold(cell) in wanted]
    known = [c for c in short if fold(c) in field_names.COLUMNS or is_score_name(c)]
    return bool(asked), len({*asked, *known})


def _names_query(cell: str) -> bool:
    is_path = " " not in cell.strip() and "://" not in cell
    return fold(cell) in field_names.QUERY or (
        is_path and fold(key_parts(cell)[-1]) in field_names.QUERY
    )


def find_header(head: Sequence[Cells], wanted: frozenset[str]) -> tuple[tuple[bool, int], int]:
    """The merit and the index of the row that is most like a header."""
    best, after_gap = ((False, 0), -1), True
    for index, (_, cells) in enumerate(head):
        filled = [] if isinstance(cells, Broken) else [cell for cell in cells if cell.strip()]
        # A lone word further down is a query, unless a gap sets it off from a title.
        if filled and (after_gap or len(filled) > 1):
            merit = header_merit(filled, wanted)
            if merit > best[0] or best[1] < 0:
                best = merit, index
        after_gap = not filled or filled[0].startswith((FENCE, "sep=", "# "))
    return best


def choose_delimiter(lines: Sequence[str], wanted: frozenset[str]) -> str:
    def fit(delimiter: str) -> tuple[tuple[bool, int], int]:
        head = split_head(lines, delimiter)
        merit, index = find_header(head, wanted)
        rows = rows_from(head, index)
        fits = rows and (merit[1] or is_header(rows[0]) or is_regular(rows))
        return merit, len(rows[0]) if fits else 0

    # On a tie the first wins, which is when no delimiter splits the header.
    return max((ONE_COLUMN, ",", "\t", ";", "|"), key=fit)


def rows_from(head: Sequence[Cells], index: int) -> list[list[str]]:
    return [cells for _, cells in head[max(index, 0) :] if isinstance(cells, list) and cells]


def is_regular(rows: Sequence[Sequence[str]]) -> bool:
    return 10 * sum(len(cells) == len(rows[0]) for cells in rows) >= 9 * len(rows)


def is_header(cells: Sequence[str]) -> bool:
    filled = filter(None, map(str.strip, cells))
    return all(looks_like_name(c) or (is_variant_column(c) and c != cells[0]) for c in filled)


def split_head(lines: Sequence[str], delimiter: str) -> list[Cells]:
    return list(islice(split_lines(enumerate(lines, 1), delimiter, ""), HEADER_WITHIN))


def split_lines(lines: Iterable[tuple[int, str]], delimiter: str, name: str) -> Iterator[Cells]:
    pending: list[tuple[int, str]] = []  # the lines of the row being read

    def feed() -> Iterator[str]:
        size = 0
        for number, line in lines:
            size = size + len(line) if pending else len(line)
            pending.append((number, line))
            if size > MAX_ROW_CHARS and name:
                raise row_too_long(f"{name}:{pending[0][0]}")
            yield line

    reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        try:
            for cells in reader:
                yield pending[0][0], cells
                pending.clear()
            return
        except csv.Error:
            # A stray quote must not swallow the rows after it.
            yield from ((number, _split_alone(line, delimiter)) for number, line in pending)
            pending.clear()


def _split_alone(line: str, delimiter: str) -> list[str] | Broken:
    try:
        return next(csv.reader([line.rstrip()], delimiter=delimiter, strict=True), [])
    except csv.Error:
        if delimiter != "\t" and line.count('"') % 2:
            return Broken("a quote is not closed")
        return line.rstrip("\n").split(delimiter)


def csv_rows(file: SourceFile, delimiter: str, wanted: frozenset[str]) -> Rows:
    rows = split_lines(numbered_lines(file), delimiter, file.name)
    restored = (
        (
            number,
            list(map(restore, cells)) if type(cells) is list and "'" in "".join(cells) else cells,
        )
        for number, cells in rows
    )
    return under_header(restored, file.name, wanted)


def under_header(rows: Iterator[Cells], name: str, wanted: frozenset[str]) -> Rows:
    """The rows below the header, as objects. Empty rows and unnamed columns are dropped."""
    head = list(islice(rows, HEADER_WITHIN))
    merit, index = find_header(head, wanted)
    if index < 0:
        return
    line, cells = head[index]
    assert not isinstance(cells, Broken)
    header = [cell.strip() for cell in cells]
    if not merit[1] and not is_header(header):
        if len(header) > 1:
            raise InputError(
                f'{name}:{line}: no header row. Add one that names the query column "query".'
            )
        header, index = ["text"], index - 1  # a bare column of queries
    _refuse_repeats(header, f"{name}:{line}", wanted)
    yield from _body(chain(head[index + 1 :], rows), header)


def _body(rows: Iterable[Cells], header: list[str]) -> Rows:
    keys = number_repeats(header)
    plain_width = len(keys) if all(keys) else -1
    totals: list[tuple[int, Any]] = []  # held back: at the very end they are no data
    for line, cells in rows:
        if isinstance(cells, Broken):
            yield line, cells
            continue
        text = " ".join(cells).strip()
        # Nearly every row is like this, and a log has millions.
        plain = len(cells) == plain_width and text[:3].lower() not in _ODD_START
        if plain and not totals and cells != header:
            yield line, dict(zip(keys, cells))  # noqa: B905 (the lengths are equal)
            continue
        if text in ("", FENCE) or cells == header:  # joined exports repeat their header
            continue
        if len(header) > 1 and len(totals) < 5 and _TOTALS.fullmatch(text):
            totals.append((line, _as_object(keys, cells)))
            continue
        yield from totals
        totals.clear()
        yield line, _as_object(keys, cells)


def _refuse_repeats(header: list[str], where: str, wanted: frozenset[str]) -> None:
    """A column may come again only in the blocks of variants that stand side by side."""
    keys, counts = tuple(number_repeats(header)), Counter(header)
    of_variants = {key for block in blocks(keys).values() for key in block}
    for column, key in zip(header, keys, strict=True):
        if counts[column] > 1 and key not in of_variants and header_merit([column], wanted)[1]:
            raise InputError(
                f'{where}: two columns are called "{publishable(column)}". Rename one of them.'
            )


def _as_object(header: list[str], cells: list[str]) -> dict[str, str] | Broken:
    if len(cells) != len(header):
        if "".join(cells[len(header) :]).strip():
            return Broken("more cells than the header has")
        cells = cells + [""] * (len(header) - len(cells))
    row = dict(zip(header, cells, strict=False))
    row.pop("", None)
    return row


def wanted_columns(paths: Iterable[str]) -> frozenset[str]:
    """The columns that path expressions may start at."""
    return folded(name for path in paths for name in (path, re.split(r"[.\[]", path)[0])) - {""}
