"""Show what a change will do to a file."""

import difflib
import json

from evaldrift.errors import Unavailable
from evaldrift.publishers.eval_edits.changes import FileChange, as_file
from evaldrift.publishers.eval_edits.splices import GZIP_START, lines_of
from evaldrift.readers.formats.opening import as_row, open_tables
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.values import is_blank

_BINARY_STARTS = (GZIP_START, b"PK\x03\x04", b"PAR1")
_MOST_LINES = 400
_LONGEST_LINE = 1000


def describe_change(change: FileChange) -> str:
    """Return a unified diff of the file's lines or, if it is not text, of its rows."""
    before = change.before or b""
    if change.after.startswith(_BINARY_STARTS):
        old, new = _row_lines(change, before), _row_lines(change, change.after)
        context = 0
    else:
        old, new = _text_lines(before), _text_lines(change.after)
        context = 2
    if len(old) == len(new) == 1:
        # All the rows share a line, whose start would show nothing of the change.
        old, new = (
            old[0].replace("},", "},\n").split("\n"),
            new[0].replace("},", "},\n").split("\n"),
        )
    name = str(change.path)
    lines = list(difflib.unified_diff(old, new, name, name, n=context, lineterm=""))
    shown = [_shortened(line) for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        shown.append(f"… and {len(lines) - _MOST_LINES:,} more lines")
    return "\n".join(shown)


def _text_lines(content: bytes) -> list[str]:
    return [line.rstrip("\r\n") for line in lines_of(content.decode("utf-8-sig"))]


def _row_lines(change: FileChange, content: bytes) -> list[str]:
    """Blank cells are left out, so that a new column does not show as a change to every row."""
    lines = []
    with as_file(change.path, content) as file:
        try:
            (table,) = open_tables([file], ReadOptions(), every_sheet=True)
        except Unavailable:  # The file is empty.
            return []
        for _, value in table.values():
            filled = {key: cell for key, cell in as_row(value).items() if not is_blank(cell)}
            lines.append(json.dumps(filled, ensure_ascii=False, default=str))
    return lines


def _shortened(line: str) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    half = _LONGEST_LINE // 2
    return f"{line[:half]} … {line[-half:]}"
