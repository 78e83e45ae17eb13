"""Read the rows of Parquet files, in batches that fit in memory."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers import limits
from evaldrift.readers.formats.streams import Rows, open_bytes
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
        if pa.types.is_timestamp(column.type):  # A datetime has no nanoseconds.
            column = column.cast(pa.timestamp("us"), safe=False)
        with warnings.catch_warnings(action="ignore"):  # One would quote a map's repeated key.
            columns.append(column.to_pylist(maps_as_pydicts="lossy"))
    names = batch.schema.names
    return (dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True))
