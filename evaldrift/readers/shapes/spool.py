"""Rows waiting in a nameless temporary file, so that memory does not grow with their length."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from functools import cached_property
from typing import IO, Any

import numpy as np
import orjson

from evaldrift.readers.fields import Row


class Spool:
    """Everything is added first, and then read by its number."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.sizes = array("I")

    def add(
        self, texts: Sequence[str], labels: Sequence[str | None], details: Sequence[Row | None]
    ) -> None:
        entries = list(zip(texts, labels, details, strict=True))
        try:
            packed = list(map(orjson.dumps, entries))
        except TypeError:
            packed = list(map(_packed, entries))
        self.sizes.extend(map(len, packed))
        self.file.write(b"".join(packed))

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.frombuffer(self.sizes, np.uint32).cumsum(dtype=np.int64)

    def packed(self, number: int) -> bytes:
        self.file.seek(int(self._ends[number]) - self.sizes[number])
        return self.file.read(self.sizes[number])

    def get(self, number: int) -> tuple[str, str | None, dict[str, Any]]:
        text, label, rest = orjson.loads(self.packed(number))
        return text, label, rest or {}


def _packed(entry: tuple[str, str | None, Row | None]) -> bytes:
    try:
        return orjson.dumps(entry, str)
    except TypeError:  # such as a number of more than 64 bits
        return orjson.dumps((*entry[:2], None))
