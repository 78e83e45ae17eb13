"""Rows of Parquet files and Excel workbooks."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers import limits
from evaldrift.readers.streams import Rows, open_bytes
from evaldrift.readers.tables import HEADER_WITHIN, Cells, find_header, under_header
from evaldrift.records import SourceFile

_BATCH_BYTES = 128 * limits.MIB


def parquet_rows(file: SourceFile, limit: int) -> Rows:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with open_bytes(file) as stream:
            parquet = pq.ParquetFile(stream)
            groups = [parquet.metadata.row_group(n) for n in range(parquet.num_row_groups)]
            stated = sum(group.total_byte_size for group in groups)
            limits.check_size(file.name, stated, limit, packed=file.path.stat().st_size)
            number = unpacked = 0
            for batch in parquet.iter_batches(_batch_rows(groups), use_threads=False):
                size = batch.nbytes
                unpacked += size
                limits.check_size(file.name, unpacked, limit)
                if size > limits.MAX_ROW_CHARS * batch.num_rows:
                    raise limits.row_too_long(f"{file.name}:{number + 1}")
                yield from enumerate(_python_rows(batch), number + 1)
                number += batch.num_rows
    except (pa.ArrowException, OSError, ValueError):
        raise InputError(
            f"{file.name}: the Parquet data is damaged or cut off. Export or download it again."
        ) from None


def _batch_rows(groups: list[Any]) -> int:
    """A repeated value is stored once, so each row may unpack to a column's whole dictionary."""
    largest = 1.0
    for chunk in (group.column(n) for group in groups for n in range(group.num_columns)):
        if chunk.has_dictionary_page and chunk.total_compressed_size:
            packed = chunk.data_page_offset - chunk.dictionary_page_offset
            ratio = chunk.total_uncompressed_size / chunk.total_compressed_size
            largest = max(largest, packed * ratio)
    return max(1, min(1024, int(_BATCH_BYTES / largest)))


def _python_rows(batch: Any) -> Iterator[dict[str, Any]]:
    import pyarrow as pa

    columns = []
    for column in batch.columns:
        if pa.types.is_timestamp(column.type):  # a datetime has no nanoseconds
            column = column.cast(pa.timestamp("us"), safe=False)
        columns.append(column.to_pylist(maps_as_pydicts="lossy"))
    names = batch.schema.names
    return (dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True))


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
