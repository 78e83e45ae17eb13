"""Replace spans of a text, leaving every other character as it was."""

import io
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

GZIP_START = b"\x1f\x8b"
_LINE_ENDING = re.compile(r"\r\n|\n|\r")


class Splice(NamedTuple):
    start: int
    end: int
    new: str = ""


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Insertions at one place stay in the order in which they are given."""
    pieces, done = [], 0
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.end)):
        pieces += [text[done : splice.start], splice.new]
        done = max(done, splice.end)
    return "".join([*pieces, text[done:]])


def lines_of(text: str) -> list[str]:
    """Split where the readers do. `splitlines` would also split at characters inside a query."""
    return io.StringIO(text, newline="").readlines()


def line_offsets(text: str) -> list[int]:
    """Return where each line starts, and then the end of the text."""
    return [0, *accumulate(map(len, lines_of(text)))]


def line_ending(text: str) -> str:
    found = _LINE_ENDING.search(text)
    return found[0] if found else "\n"


def line_start(text: str, offset: int) -> int:
    after_line_feed = text.rfind("\n", 0, offset) + 1
    return max(after_line_feed, text.rfind("\r", after_line_feed, offset) + 1)


def line_end(text: str, offset: int) -> int:
    """Return the end of the line that `offset` is in, before its line ending."""
    found = _LINE_ENDING.search(text, offset)
    return found.start() if found else len(text)


def lines_after(text: str, offset: int, lines: Iterable[str]) -> Splice:
    """Insert lines below the one that `offset` is in."""
    end, ending = line_end(text, offset), line_ending(text)
    return Splice(end, end, "".join(ending + line for line in lines))


def cut(text: str, start: int, end: int) -> Splice:
    """Remove a span, and its lines too if nothing else is on them."""
    first, last = line_start(text, start), line_end(text, end)
    if text[first:start].strip() or text[end:last].strip():
        return Splice(start, end)
    ending = _LINE_ENDING.match(text, last)
    return Splice(first, ending.end() if ending else last)


def edit_spans(
    text: str,
    spans: Sequence[tuple[int, int]],
    new_lines: Iterable[str],
    removed: Iterable[int],
    changes: Iterable[Splice] = (),
) -> str:
    """Add lines below the last span, and cut the spans whose indices are in `removed`."""
    # Adding at the end moves no span, and gives a removed last row a line ending to take along.
    text = spliced(text, [lines_after(text, spans[-1][1], new_lines)])
    return spliced(text, [*changes, *(cut(text, *spans[index]) for index in removed)])
