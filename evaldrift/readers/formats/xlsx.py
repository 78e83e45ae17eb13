"""Read the rows of Excel workbooks."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers import limits
from evaldrift.readers.field_names import SHEET
from evaldrift.readers.formats.streams import Rows, open_bytes
from evaldrift.readers.formats.tables import HEADER_WITHIN, Cells, find_header, rows_under_header
from evaldrift.readers.publishable import listing
from evaldrift.records import SourceFile


@dataclass(frozen=True)
class SheetChoice:
    """What to do when several sheets hold rows."""

    title: str | None
    every: bool  # Read them all, as variants.
    private: bool  # Their titles may be users' words.


def xlsx_rows(file: SourceFile, wanted: frozenset[str], choice: SheetChoice) -> Rows:
    import zipfile

    import openpyxl

    try:
        with open_bytes(file) as stream:
            # zipfile unpacks no more than a member's stated size.
            stated = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            packed = file.path.stat().st_size
            limits.check_size(file.name, stated, limits.MAX_DOCUMENT_BYTES, packed=packed)
            with warnings.catch_warnings(
                action="ignore"
            ):  # They are about styles, which are unused.
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            yield from _rows(_data_sheets(book, wanted), file.name, wanted, choice)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError, TypeError):
        raise InputError(
            f"{file.name}: not a readable Excel workbook. Save it again as .xlsx or CSV."
        ) from None


def _data_sheets(book: Any, wanted: frozenset[str]) -> list[Any]:
    """Return the sheets with a query column, the likeliest sheet, and any with its header."""
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    scores, headers = [], []
    for sheet in sheets:
        head = list(islice(_cells(sheet), HEADER_WITHIN))
        score, index = find_header(head, wanted)
        scores.append(score)
        headers.append(head[index][1] if index >= 0 else None)
    best = max(range(len(sheets)), key=lambda index: (scores[index], headers[index] is not None))
    chosen = []
    for index, sheet in enumerate(sheets):
        is_like_best = scores[index].known_columns > 0 and headers[index] == headers[best]
        if scores[index].names_query or index == best or is_like_best:
            chosen.append(sheet)
    return chosen


def _rows(sheets: list[Any], name: str, wanted: frozenset[str], choice: SheetChoice) -> Rows:
    if len(sheets) > 1 and choice.every:
        for number, sheet in enumerate(sheets, 1):
            for line, row in rows_under_header(_cells(sheet), name, wanted):
                titled = row | {SHEET: sheet.title} if isinstance(row, dict) else row
                yield f"{line} (sheet {number})", titled
        return
    title = (choice.title or "").casefold()
    chosen = [sheet for sheet in sheets if sheet.title.casefold() == title] or sheets
    if len(chosen) > 1:
        titles = listing((sheet.title for sheet in sheets), private=choice.private)
        raise InputError(
            f"{name}: the sheets {titles} each have a query column. Set variant to the one to "
            "read, or hide the others."
        )
    yield from rows_under_header(_cells(chosen[0]), name, wanted)


def _cells(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # Some writers state a wrong size.
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if cell is None else str(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells
