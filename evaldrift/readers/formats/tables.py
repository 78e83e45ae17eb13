"""Read the rows of CSV and TSV files, and find the header of any table, including a workbook's.

Throughout, `wanted` holds the folded names of the columns that the settings point to. The columns
of a table without a header are named by their numbers, from 1.
"""

from __future__ import annotations

import importlib.util
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from evaldrift.errors import InputError
from evaldrift.metrics import is_score_name
from evaldrift.readers import field_names
from evaldrift.readers.field_names import fold, folded, key_parts, looks_like_name
from evaldrift.readers.formats.streams import FENCE, Broken, Rows, numbered_lines
from evaldrift.readers.limits import MAX_ROW_CHARS, row_too_long
from evaldrift.readers.publishable import publishable
from evaldrift.readers.values import is_prose
from evaldrift.readers.variant_columns import blocks, is_variant_column, number_repeats
from evaldrift.records import SourceFile

Cells = tuple[int, list[str] | Broken]  # This is a line's number and its cells.

HEADER_WITHIN = 30  # This many rows allow for a title and export details above the header.
ONE_COLUMN = "\x1f"  # This delimiter is in no text, so commas stay in the cell.
_TOTALS = re.compile(r"(?:(?:grand )?total|sum|average|mean):?[\d\s.,%]*", re.I)
# An empty row, a code fence and a row of totals start with these.
_STARTS_OF_NON_DATA = {"", "```", "gra", "tot", "sum", "ave", "mea"}
_STARTS_OF_NOTES = (FENCE, "sep=", "# ")
_FORMULA = re.compile(r"""['"]*[=+\-@]""")


class HeaderScore(NamedTuple):
    """How much a row looks like a header. Scores compare by their first field, then the second."""

    names_query: bool  # It names the query, or a column that a setting points to.
    known_columns: int


def _own_csv_parser() -> Any:
    """The limit on a cell is module state, so a copy of the module leaves the host's alone."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    parser = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(2 * MAX_ROW_CHARS)
    return parser


csv = _own_csv_parser()


def escape_formula(text: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell


def header_score(cells: Sequence[str], wanted: frozenset[str]) -> HeaderScore:
    short = {cell for cell in cells if 0 < len(cell) < 80 and "?" not in cell}
    for_query = set(filter(_names_query, short)) | _named_by_settings(cells, wanted)
    usual = {cell for cell in short if fold(cell) in field_names.COLUMNS or is_score_name(cell)}
    return HeaderScore(bool(for_query), len(for_query | usual))


def _named_by_settings(cells: Sequence[str], wanted: frozenset[str]) -> set[str]:
    names = [fold(cell) for cell in cells if cell.strip()]
    # pandas numbers the columns that have no name. In any other row, a small number is data.
    numbers = [str(number) for number in range(len(names) + 1)]
    if names not in (numbers[:-1], numbers[1:]):
        wanted = wanted - column_numbers(wanted)
    return {cell for cell in cells if fold(cell) in wanted}


def column_numbers(wanted: frozenset[str]) -> set[str]:
    return {name for name in wanted if re.fullmatch(r"[0-9]{1,2}", name)}


def _names_query(cell: str) -> bool:
    is_path = " " not in cell.strip() and "://" not in cell
    return fold(cell) in field_names.QUERY or (
        is_path and fold(key_parts(cell)[-1]) in field_names.QUERY
    )


def find_header(head: Sequence[Cells], wanted: frozenset[str]) -> tuple[HeaderScore, int]:
    """Return the score and index of the row that is most like a header, or -1 if all are empty."""
    best_score, best_index = HeaderScore(False, 0), -1
    start = _start_of_table(head)
    after_gap = True
    for index, (_, cells) in enumerate(head):
        filled = [] if isinstance(cells, Broken) else [cell for cell in cells if cell.strip()]
        # A lone word further down is a query, unless a gap sets it off from a title.
        if filled and (after_gap or len(filled) > 1):
            score = header_score(filled, wanted)
            if score > best_score or (best_index < 0 and index >= start):
                best_score, best_index = score, index
        after_gap = not filled or filled[0].startswith(_STARTS_OF_NOTES)
    return best_score, best_index


def _start_of_table(head: Sequence[Cells]) -> int:
    """Return the index of the first row of several cells if only notes are above it, or else 0.

    A lone cell is a note if an empty row follows it, as a title is.
    """
    after_lone_cell = False
    for index, (_, cells) in enumerate(head):
        if isinstance(cells, Broken):
            break
        filled = _count_filled(cells)
        if not filled or cells[0].startswith(_STARTS_OF_NOTES):
            after_lone_cell = False
        elif after_lone_cell:
            break
        elif filled > 1:
            return index
        else:
            after_lone_cell = True
    return 0


def choose_delimiter(lines: Sequence[str], wanted: frozenset[str]) -> str:
    """Choose the delimiter that gives the best header, and among equals the most columns."""

    def score_and_columns(delimiter: str) -> tuple[HeaderScore, int]:
        head = split_head(lines, delimiter)
        score, index = find_header(head, wanted)
        rows = rows_from(head, index)
        if rows and (score.known_columns or is_header(rows[0]) or is_regular(rows)):
            return score, len(rows[0])
        return score, 0

    # On a tie the first wins, which is when no delimiter splits the header.
    return max((ONE_COLUMN, ",", "\t", ";", "|"), key=score_and_columns)


def rows_from(head: Sequence[Cells], index: int) -> list[list[str]]:
    rows = (cells for _, cells in head[max(index, 0) :] if isinstance(cells, list))
    return [cells for cells in rows if "".join(cells).strip() not in ("", FENCE)]


def is_regular(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether nine rows in ten are as wide as the first."""
    return 10 * sum(len(cells) == len(rows[0]) for cells in rows) >= 9 * len(rows)


def is_header(cells: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    return all(
        looks_like_name(cell) or (is_variant_column(cell) and cell != cells[0]) for cell in filled
    )


def split_head(lines: Sequence[str], delimiter: str) -> list[Cells]:
    return list(islice(split_lines(enumerate(lines, 1), delimiter, ""), HEADER_WITHIN))


def split_lines(lines: Iterable[tuple[int, str]], delimiter: str, name: str) -> Iterator[Cells]:
    pending: list[tuple[int, str]] = []  # These are the lines of the row being read.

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
    return rows_under_header(_unescaped(rows), file.name, wanted)


def _unescaped(rows: Iterable[Cells]) -> Iterator[Cells]:
    for number, cells in rows:
        if type(cells) is list and "'" in "".join(cells):
            cells = list(map(unescape_formula, cells))
        yield number, cells


def rows_under_header(rows: Iterator[Cells], name: str, wanted: frozenset[str]) -> Rows:
    """Yield the rows below the header as objects. Empty rows and unnamed columns are dropped."""
    head = list(islice(rows, HEADER_WITHIN))
    score, index = find_header(head, wanted)
    if index < 0:
        return
    line, cells = head[index]
    assert not isinstance(cells, Broken)
    header = [cell.strip() for cell in cells]
    start = _start_of_table(head)
    if len(header) == 1 and not score.known_columns and not is_header(header):
        header, index = ["text"], index - 1  # It is a bare column of queries.
    elif len(header) > 1 and not _heads_the_table(header, rows_from(head[:index], start), wanted):
        header, index = _numbered_columns(head[start:], name, wanted), start - 1
    _refuse_repeats(header, f"{name}:{line}", wanted)
    yield from _body(chain(head[index + 1 :], rows), header)


def _heads_the_table(cells: list[str], above: list[list[str]], wanted: frozenset[str]) -> bool:
    """Return whether the row that is most like a header is one."""
    score = header_score(cells, wanted)
    expects_no_header = bool(column_numbers(wanted))
    if score.known_columns > 1 or _named_by_settings(cells, wanted):
        return True
    if not score.known_columns:
        return is_header(cells) and not expects_no_header
    if is_header(cells):
        return True
    # One usual name beside a sentence may be a query's label, such as "time" or "text".
    follows_data = any(_count_filled(row) >= _count_filled(cells) for row in above)
    return not follows_data and (score.names_query or not expects_no_header)


def _count_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _numbered_columns(head: list[Cells], name: str, wanted: frozenset[str]) -> list[str]:
    """Return the names of a table's columns if it has no header. A setting must pick from them."""
    rows = rows_from(head, 0)
    numbers = [str(index + 1) for index in range(max(map(len, rows), default=0))]
    sentences = dict.fromkeys(
        (numbers[index], cell) for row in rows for index, cell in enumerate(row) if is_prose(cell)
    )
    counts = Counter(number for number, _ in sentences)
    # The settings serve every input, so a number that picks no sentences may be another file's.
    if wanted.intersection(counts or numbers):
        return numbers
    likeliest = max(counts, key=counts.__getitem__, default="1")
    line, _ = head[0]
    raise InputError(
        f"{name}:{line}: this row does not look like a header. If it is one, set query-field to "
        "the name of the queries' column. If not, add one, or give that column's number, which "
        f"seems to be `query-field: {likeliest}`."
    )


def _body(rows: Iterable[Cells], header: list[str]) -> Rows:
    keys = number_repeats(header)
    plain_width = len(keys) if all(keys) else -1
    totals: list[tuple[int, Any]] = []  # These wait, since at the very end they are not data.
    for line, cells in rows:
        if isinstance(cells, Broken):
            yield line, cells
            continue
        text = " ".join(cells).strip()
        # Nearly every row is like this, and a log has millions.
        plain = len(cells) == plain_width and text[:3].lower() not in _STARTS_OF_NON_DATA
        if plain and not totals and cells != header:
            yield line, dict(zip(keys, cells))  # noqa: B905 (the lengths are equal)
            continue
        if text in ("", FENCE) or cells == header:  # Joined exports repeat their header.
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
        is_repeat = counts[column] > 1 and key not in of_variants
        if is_repeat and header_score([column], wanted).known_columns:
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


def columns_named_by(paths: Iterable[str]) -> frozenset[str]:
    """Return the folded names of the columns that these paths may start at."""
    return folded(name for path in paths for name in (path, re.split(r"[.\[]", path)[0])) - {""}
