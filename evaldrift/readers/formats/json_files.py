"""Read the rows of JSONL and JSON files, without holding a whole file in memory."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import IO, Any

import orjson

from evaldrift.errors import InputError
from evaldrift.readers import limits
from evaldrift.readers.formats.documents import ENVELOPE_KEYS, FoldedNames, document_rows, spans_in
from evaldrift.readers.formats.streams import FENCE, Broken, Rows, numbered_lines, open_text
from evaldrift.readers.values import parse_json, without_surrogates
from evaldrift.records import SourceFile

NOT_DATA = (FENCE, "//", "#")
PIECE_CHARS = 2**20
_BETWEEN_VALUES = re.compile(r"(?:[\s,]++|(?:```|//|#)[^\n]*+)*+")
_HALF_CHARACTER = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder(strict=False)


def jsonl_rows(file: SourceFile, query_keys: FoldedNames) -> Rows:
    loads = orjson.loads
    longest_shallow_line = 2 * limits.MAX_DEPTH  # Each level takes two brackets.
    for number, line in numbered_lines(file):
        try:
            try:
                row = loads(line)  # parse_json does this too, but would cost a call for each row.
            except orjson.JSONDecodeError:
                row = parse_json(line)
        except ValueError:
            if not line.strip() or line.lstrip().startswith(NOT_DATA):
                continue
            row = _without_trailing_comma(line)
        except RecursionError:
            raise limits.too_deep(f"{file.name}:{number}") from None
        # Searching for one inner bracket is much faster than counting them.
        is_nested = "[" in line or line.rfind("{") > 0
        if is_nested and len(line) > longest_shallow_line and _is_too_deep(row, line):
            raise limits.too_deep(f"{file.name}:{number}")
        if type(row) is dict and not ENVELOPE_KEYS.isdisjoint(row):
            rows = document_rows(row, file.name, alone=False, query_keys=query_keys)
            if rows is not None:
                yield from _numbered(rows, number)
                continue
        yield number, row


def _without_trailing_comma(line: str) -> Any:
    try:
        return parse_json(line.strip().removesuffix(","))
    except (ValueError, RecursionError):
        return Broken("not valid JSON")


def _is_too_deep(value: Any, text: str) -> bool:
    return text.count("{") + text.count("[") > limits.MAX_DEPTH and limits.is_too_deep(value)


def _numbered(rows: list[Any], line: int) -> Rows:
    return ((f"{line} (row {number})", row) for number, row in enumerate(rows, 1))


def json_rows(file: SourceFile, query_keys: FoldedNames) -> Rows:
    """An array is streamed row by row. An object is parsed whole and searched for its rows."""
    with open_text(file) as stream:
        scanner = Scanner(stream, file.name)
        while start := scanner.peek():
            if start == "[":
                for place, row in scanner.array():
                    for each in spans_in(row) or (row,):
                        yield place, each
                continue
            line, before = scanner.line, scanner.chars_read
            document = scanner.value(limits.MAX_DOCUMENT_BYTES)
            size = scanner.chars_read - before
            alone = scanner.values_read == 1 and not scanner.peek()
            rows = document_rows(document, file.name, alone=alone, query_keys=query_keys)
            if rows is None and size > limits.MAX_ROW_CHARS:
                raise limits.row_too_long(f"{file.name}:{line}")
            if rows is None:
                yield line, document
            else:
                yield from _numbered(rows, line)


class Scanner:
    """Takes JSON values off a stream one at a time, counting lines.

    Streaming parsers refuse the NaN that Python writes for a missing score; `json` does not.
    """

    def __init__(self, stream: IO[str], name: str) -> None:
        self.stream = stream
        self.name = name
        self.buffer = ""
        self.offset = 0  # This is where the unread part of the buffer starts.
        self.line = 1
        self.chars_read = 0
        self.values_read = 0

    def peek(self) -> str:
        """Return the first character of the next value, or "" at the end."""
        while True:
            gap = _BETWEEN_VALUES.match(self.buffer, self.offset)
            assert gap is not None  # The pattern matches the empty string.
            if gap.end() - self.offset > limits.MAX_ROW_CHARS:
                raise limits.row_too_long(f"{self.name}:{self.line}")
            if gap.end() < len(self.buffer) or not self._read_more():
                self._advance(gap.end())
                return self.buffer[self.offset : self.offset + 1]

    def array(self) -> Iterator[tuple[int | str, Any]]:
        self._advance(self.offset + 1)
        number, previous = 0, self.line
        while (start := self.peek()) != "]":
            if not start:
                raise self._invalid(self.line, "the array is cut off")
            number, line = number + 1, self.line
            place = f"{line} (row {number})" if line == previous else line
            yield place, self.value(limits.MAX_ROW_CHARS)
            previous = line
        self._advance(self.offset + 1)

    def value(self, limit: int) -> Any:
        where = f"{self.name}:{self.line}"
        while True:
            try:
                value, end = _DECODER.raw_decode(self.buffer, self.offset)
                # A number at the end of the buffer may go on in the next piece.
                if end + 2 < len(self.buffer) or not self._read_more(limit):
                    break
            except json.JSONDecodeError as error:
                may_go_on = "Unterminated" in error.msg or error.pos + 16 > len(self.buffer)
                if not (may_go_on and self._read_more(limit)):
                    line = self.line + self.buffer.count("\n", self.offset, error.pos)
                    raise self._invalid(line, error.msg.lower().removesuffix(" at")) from None
            except ValueError:
                raise self._invalid(self.line, "a number has too many digits") from None
            except RecursionError:
                raise limits.too_deep(where) from None
        text = self.buffer[self.offset : end]
        if _is_too_deep(value, text):
            raise limits.too_deep(where)
        self._advance(end)
        self.values_read += 1
        return without_surrogates(value) if _HALF_CHARACTER.search(text) else value

    def _read_more(self, limit: int = limits.MAX_ROW_CHARS) -> bool:
        held = len(self.buffer) - self.offset
        if limit == limits.MAX_ROW_CHARS and held > limit:
            raise limits.row_too_long(f"{self.name}:{self.line}")
        limits.check_size(self.name, held, limit)
        # Doubling keeps the repeated attempts at a long value linear in its length.
        more = self.stream.read(min(max(held, PIECE_CHARS), limit + 1 - held))
        if more:
            self.buffer, self.offset = self.buffer[self.offset :] + more, 0
        return bool(more)

    def _advance(self, to: int) -> None:
        self.line += self.buffer.count("\n", self.offset, to)
        self.chars_read += to - self.offset
        self.offset = to

    def _invalid(self, line: int, cause: str) -> InputError:
        return InputError(
            f"{self.name}:{line}: not valid JSON ({cause}). Mend it, or export the file again."
        )
