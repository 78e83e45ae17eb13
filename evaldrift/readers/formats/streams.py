"""Read a file's bytes and lines, gunzipping it and keeping to the size limits."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, cast

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers.limits import MAX_ROW_CHARS, MIB, check_size, row_too_long
from evaldrift.records import SourceFile

Place = int | str  # This is a line's number, or "line (row n)" where rows share a line.
Rows = Iterator[tuple[Place, Any]]

FENCE = "```"  # This is left around text that was copied from a chat or a README.


@dataclass(frozen=True)
class Broken:
    """Stands in for a row that could not be parsed. A log may have a few, other inputs none."""

    reason: str


class CutOff(Exception):
    """The file ends in the middle of a character."""

    def __init__(self, line: int) -> None:
        self.line = line


def open_bytes(file: SourceFile) -> IO[bytes]:
    try:
        with file.path.open("rb") as stream:
            gzipped = stream.read(2) == b"\x1f\x8b"
    except OSError as error:
        raise Unavailable(f"{file.name}: cannot be read ({error.strerror}).") from None
    if gzipped:
        return cast(IO[bytes], gzip.GzipFile(file.path))
    return file.path.open("rb")


def check_unpacked_size(file: SourceFile, limit: int) -> None:
    """Unpack without parsing, which is fast enough to refuse a bomb before any work is done."""
    with open_bytes(file) as stream:
        if not isinstance(stream, gzip.GzipFile):
            check_size(file.name, file.path.stat().st_size, limit)
            return
        try:
            while stream.read(MIB):
                packed = cast(IO[bytes], stream.fileobj).tell()
                check_size(file.name, stream.tell(), limit, packed=packed)
        except (EOFError, OSError, zlib.error):
            raise InputError(
                f"{file.name}: the gzip data is damaged or cut off. Export or download it again."
            ) from None


def not_utf8(where: str) -> InputError:
    return InputError(
        f'{where}: not UTF-8 text. Save the file as UTF-8 (in Excel, as "CSV UTF-8" or .xlsx).'
    )


@contextmanager
def open_text(file: SourceFile) -> Iterator[IO[str]]:
    with io.TextIOWrapper(open_bytes(file), encoding="utf-8-sig") as stream:
        try:
            yield stream
        except UnicodeDecodeError:
            raise not_utf8(file.name) from None


def numbered_lines(file: SourceFile, *, clip: bool = False) -> Iterator[tuple[int, str]]:
    """Yield lines with their ends. With `clip`, yield the start of an overlong one and stop."""
    with open_text(file) as stream:
        number = 1
        try:
            while line := stream.readline(MAX_ROW_CHARS + 1):
                if len(line) > MAX_ROW_CHARS:
                    if not clip:
                        raise row_too_long(f"{file.name}:{number}")
                    yield number, line
                    return
                yield number, line
                number += 1
        except UnicodeDecodeError as error:
            if error.reason == "unexpected end of data":
                raise CutOff(number) from None
            number += error.object.count(b"\n", 0, error.start)
            raise not_utf8(f"{file.name}:{number}") from None


def text_rows(file: SourceFile) -> Rows:
    """Yield each line of a plain text file as a row, unless it is blank or a code fence."""
    for number, line in numbered_lines(file):
        text = line.strip()
        is_fence = text.startswith(FENCE) and " " not in text
        if text and not is_fence:
            yield number, text
