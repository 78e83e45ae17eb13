"""Rows of Excel workbooks."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers import limits
from evaldrift.readers.formats.streams import Rows, open_bytes
from evaldrift.readers.formats.tables import HEADER_WITHIN, Cells, find_header, under_header
from evaldrift.records import SourceFile


def xlsx_rows(file: SourceFile, wanted: frozenset[str]) -> Rows:
    import zipfile

    import openpyxl

    try:
        with open_bytes(file) as stream:
            # zipfile unpacks no more than a member's stated size.
            stated = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            packed = file.path.stat().st_size
            limits.check_size(file.name, stated, limits.MAX_DOCUMENT_BYTES, packed=packed)
            with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            yield from under_header(_cells(_data_sheet(book, file.name, wanted)), file.name, wanted)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError, TypeError):
        raise InputError(
            f"{file.name}: not a readable Excel workbook. Save it again as .xlsx or CSV."
        ) from None


def _data_sheet(book: Any, name: str, wanted: frozenset[str]) -> Any:
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    merits = [find_header(list(islice(_cells(s), HEADER_WITHIN)), wanted)[0] for s in sheets]
    titles = [sheet.title for sheet, merit in zip(sheets, merits, strict=True) if merit[0]]
    if len(titles) > 1:
        raise InputError(
            f"{name}: the sheets {', '.join(titles)} each have a query column. "
            "Hide the others, or save the one to read as its own file."
        )
    return sheets[merits.index(max(merits))]


def _cells(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some writers state a wrong size
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if cell is None else str(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells
