"""Keep each row's text in a temporary file, so that memory does not grow with the rows' length."""

from __future__ import annotations

import tempfile
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, NamedTuple

import numpy as np
import orjson

from evaldrift.readers.fields import Row


class StoredRow(NamedTuple):
    text: str
    label: str | None
    answer_fields: Row


class RowStore:
    """All rows must be added before any is read back by its number."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.clear()

    @property
    def sizes(self) -> np.ndarray:
        """The number of bytes that each row takes."""
        return np.frombuffer(self._sizes, np.uint32)

    def add(
        self,
        texts: Sequence[str],
        labels: Sequence[str | None],
        answer_fields: Sequence[Row | None],
    ) -> None:
        try:
            encoded = list(map(orjson.dumps, zip(texts, labels, answer_fields, strict=True)))
        except TypeError:
            entries = zip(texts, labels, answer_fields, strict=True)
            encoded = [_encode_leniently(*entry) for entry in entries]
        self._sizes.fromlist(list(map(len, encoded)))
        self._file.write(b"".join(encoded))

    def clear(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        self._sizes = array("I")
        self._ends: np.ndarray | None = None

    def get(self, row: int) -> StoredRow:
        text, label, answer_fields = orjson.loads(self.raw_bytes(row))
        return StoredRow(text, label, answer_fields or {})

    def raw_bytes(self, row: int) -> bytes:
        if self._ends is None:
            self._ends = self.sizes.cumsum(dtype=np.int64)
        self._file.seek(int(self._ends[row]) - self._sizes[row])
        return self._file.read(self._sizes[row])


@contextmanager
def temporary_row_store() -> Iterator[RowStore]:
    """The file has no name, so no query is left on the disk if the process is killed."""
    with tempfile.TemporaryFile() as file:
        yield RowStore(file)


def _encode_leniently(text: str, label: str | None, answer_fields: Row | None) -> bytes:
    try:
        return orjson.dumps((text, label, answer_fields), default=str)
    except TypeError:  # For example, a number has more than 64 bits.
        return orjson.dumps((text, label, None))
