"""Rows waiting in a nameless temporary file, so that memory does not grow with their length."""

from __future__ import annotations

from array import array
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

    def add(self, text: str, label: str | None, rest: Row | None) -> None:
        try:
            packed = orjson.dumps((text, label, rest), str)
        except TypeError:  # such as a number of more than 64 bits
            packed = orjson.dumps((text, label, None))
        self.sizes.append(self.file.write(packed))

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.frombuffer(self.sizes, np.uint32).cumsum(dtype=np.int64)

    def packed(self, number: int) -> bytes:
        self.file.seek(int(self._ends[number]) - self.sizes[number])
        return self.file.read(self.sizes[number])

    def get(self, number: int) -> tuple[str, str | None, dict[str, Any]]:
        text, label, rest = orjson.loads(self.packed(number))
        return text, label, rest or {}
