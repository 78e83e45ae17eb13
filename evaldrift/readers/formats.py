"""Tell a file's format from its content, and open it as rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import Any

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers import binary_files, json_files, line_files, tables
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.limits import MAX_HELD_BYTES
from evaldrift.readers.names import looks_like_name
from evaldrift.readers.options import ReadOptions, alternatives
from evaldrift.readers.streams import (
    Broken,
    CutOff,
    Place,
    Rows,
    check_unpacked_size,
    not_utf8,
    numbered_lines,
    open_bytes,
)
from evaldrift.readers.values import BadRow, unwrap
from evaldrift.records import SourceFile

RUN, QRELS, TOPICS = "TREC run", "TREC qrels", "TREC topics"

_NUMBER = r"[-+]?[\d.,]++(?:[eE][-+]?\d+)?"
_RUN_LINE = re.compile(rf"\S+\s+(?:[Qq]0|\d)\s+\S+\s+\d+\s+(?:{_NUMBER}|nan)(?:\s.*)?")
_QRELS_LINE = re.compile(r"\S+\s+(?:[Qq]?\d{1,2}\s+)\S+\s+-?[\d.]+|\S+\t\S+\t-?\d{1,2}")
_TOPIC_LINE = re.compile(r"\S+ ?\t[^\t]+")
_OBJECT_LINE = re.compile(r'\{\s*".*\},?')
_JSON_START = re.compile(rf'\{{\s*(?:["}}]|$)|\[\s*(?:[{{\["]|\]?\s*$|{_NUMBER}(?:\s|\]\s*$))')
_YAML_START = re.compile(
    r"---|- [\w-]+:\s|(?:description|prompts|providers|tests|queries):(?:\s|$)"
)
_WEB_PAGE = re.compile(r"<(?:!doctype|!--|\?xml|html|head|body|meta|script|title|error)", re.I)
_HTTP_ERROR = re.compile(
    r"(?:error\W*)?(?:[45]\d\d\b.*|not found|unauthori[sz]ed|forbidden|access denied|bad gateway"
    r"|internal server error|service unavailable|too many requests)\W*",
    re.I,
)


@dataclass(frozen=True)
class Table:
    """A file as rows, which can be gone through any number of times."""

    file: SourceFile
    format: str
    parse: Callable[[], Rows]
    delimiter: str = ","

    def values(self) -> Rows:
        """Each row as it was stored, or a Broken."""
        try:
            yield from self.parse()
        except CutOff as cut:
            yield cut.line, Broken("cut off in the middle of a character")

    def rows(self) -> Iterator[tuple[Place, Row]]:
        """Each row as an object. A broken row is an error."""
        for place, value in self.values():
            if isinstance(value, Broken):
                raise InputError(f"{self.where(place)}: {value.reason}. Mend or remove the row.")
            yield place, as_row(value)

    def where(self, place: Place) -> str:
        return f"{self.file.name}:{place}"

    @contextmanager
    def blaming(self, place: Place) -> Iterator[None]:
        try:
            yield
        except BadRow as error:
            raise InputError(f"{self.where(place)}: {error}.") from None

    def paths_for(self, setting: str | None, usual: Sequence[str] = ()) -> Sequence[str]:
        """The paths in `setting` if any row has one of them, and otherwise the usual ones."""
        field = Field(alternatives(setting))
        if field.paths and any(field.get(as_row(row)) is not None for _, row in self.values()):
            return field.paths
        return usual

    def first_row(self) -> Row:
        rows = (value for _, value in self.values() if not isinstance(value, Broken))
        return as_row(next(rows, {}))

    def field_hint(self) -> str:
        """A sentence that lists the fields, leaving out any that may be a user's words."""
        found = {}
        for _, value in islice(self.values(), 20):
            for key, item in (value if isinstance(value, dict) else {}).items():
                inner = item if isinstance(item := unwrap(item), dict) else {}
                found |= dict.fromkeys([f"{key}.{name}" for name in inner] or [key])
        shown = [name for name in found if looks_like_name(name.lstrip("_"))]
        return f" Its fields are: {', '.join(shown[:20])}." if shown else ""


def as_row(value: Any) -> Row:
    if isinstance(value, dict):
        return value
    return {"messages" if isinstance(value, list) else "text": value}


def format_names(opened: Sequence[Table]) -> str:
    return ", ".join(dict.fromkeys(table.format for table in opened))


def input_name(files: Sequence[SourceFile]) -> str:
    return files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")


def open_tables(
    files: Sequence[SourceFile], options: ReadOptions, limit: int = MAX_HELD_BYTES
) -> list[Table]:
    """One table for each shard that has something in it."""
    if not files:
        raise Unavailable("There is no file to read. Check the path.")
    wanted = tables.wanted_columns(options.named_fields())
    opened = [table for file in files if (table := _open(file, wanted, limit))]
    if not opened:
        raise Unavailable(f"{input_name(files)}: empty. Check the step that writes it.")
    return opened


def _open(file: SourceFile, wanted: frozenset[str], limit: int) -> Table | None:
    check_unpacked_size(file, limit)
    with open_bytes(file) as stream:
        magic = stream.read(4)
    if magic == b"PAR1":
        return Table(file, "Parquet", partial(binary_files.parquet_rows, file, limit))
    if magic == b"PK\x03\x04":
        return Table(file, "xlsx", partial(binary_files.xlsx_rows, file, wanted))
    head = _head(file)
    lines = [line.strip() for line in head if line.strip()]
    if not lines:
        return None
    _refuse_non_data(file, lines)
    lines = [line for line in lines if not line.startswith(json_files.NOT_DATA)] or lines
    suffix = _suffix(file)
    if found := _self_evident_format(lines, head, suffix):
        return Table(file, found, partial(_PARSERS[found], file))
    delimiter = tables.choose_delimiter(head, wanted)
    found = _plain_format(lines, tables.split_head(head, delimiter), suffix, wanted)
    if found:
        return Table(file, found, partial(_PARSERS[found], file))
    parse = partial(tables.csv_rows, file, delimiter, wanted)
    return Table(file, "TSV" if delimiter == "\t" else "CSV", parse, delimiter)


def _head(file: SourceFile) -> list[str]:
    lines: list[str] = []
    size = filled = 0
    with suppress(CutOff):
        for _, line in numbered_lines(file, clip=True):
            if filled or line.strip():
                lines.append(line)
            size, filled = size + len(line), filled + bool(line.strip())
            if filled > 1 and (len(lines) >= 100 or size > 500_000):
                break
    return lines


def _suffix(file: SourceFile) -> str:
    found = (PurePath(n.lower().removesuffix(".gz")).suffix for n in (file.path.name, file.name))
    known = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".txt")
    return next((suffix for suffix in found if suffix in known), "")


def _refuse_non_data(file: SourceFile, lines: list[str]) -> None:
    if lines[0].count("\0") > len(lines[0]) / 3:  # UTF-16 without its mark, or binary
        raise not_utf8(file.name)
    if _WEB_PAGE.match(lines[0]) or (len(lines) == 1 and _HTTP_ERROR.fullmatch(lines[0])):
        raise InputError(
            f"{file.name}: this is a web, login or error page and not data. "
            "Use a direct download link, and check auth-header."
        )
    if lines[0].startswith("version https://git-lfs"):
        raise InputError(f"{file.name}: this is a Git LFS pointer. Check out with `lfs: true`.")


def _most(pattern: re.Pattern[str], lines: list[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(line)) for line in lines) > len(lines)


def _self_evident_format(lines: list[str], head: list[str], suffix: str) -> str | None:
    if suffix in (".yaml", ".yml"):
        return "YAML"
    if _JSON_START.match(lines[0]):
        if len(lines) == 1:
            return "JSON"
        if unwrap(lines[0].removesuffix(",")) != lines[0].removesuffix(","):
            return "JSONL"
        indented = any(line.startswith((" ", "\t")) for line in head if line.strip())
        broken_first = lines[0][0] == "{" != lines[0] and _most(_OBJECT_LINE, lines[1:])
        if broken_first and not indented and not lines[0].endswith("["):
            return "JSONL"
        if suffix not in (".txt", ".csv", ".tsv") or len(lines[0]) == 1:
            return "JSON"
    if suffix in (".jsonl", ".ndjson", ".json") or _most(_OBJECT_LINE, lines):
        return "JSONL"
    if _most(_RUN_LINE, lines):
        return RUN
    if not suffix and _YAML_START.match(lines[0]):
        return "YAML"
    return None


def _plain_format(
    lines: list[str], head: list[tables.Cells], suffix: str, wanted: frozenset[str]
) -> str | None:
    """The format of a file that has no header row. None means that it has one."""
    merit, index = tables.find_header(head, wanted)
    rows = [cells for _, cells in head[max(index, 0) :] if isinstance(cells, list) and cells]
    width = len(rows[0]) if rows else 0
    regular = 10 * sum(len(cells) == width for cells in rows) >= 9 * len(rows)
    declared = suffix in (".csv", ".tsv")
    if merit[1] and (declared or merit[1] > 1 or (regular and (width > 1 or index == 0))):
        return None
    if _most(_QRELS_LINE, lines) and _QRELS_LINE.fullmatch(lines[0]):
        return QRELS
    named = width > 1 and regular and tables.is_header(rows[0])
    if _most(_TOPIC_LINE, lines) and (not named or re.search(r"\d", rows[0][0])):
        return TOPICS
    return None if declared or (named and len(rows) > 2) else "text"


def _yaml_rows(file: SourceFile) -> Rows:
    from evaldrift.readers.yaml_files import yaml_rows

    return yaml_rows(file)


_PARSERS: dict[str, Callable[[SourceFile], Rows]] = {
    "JSONL": json_files.jsonl_rows,
    "JSON": json_files.json_rows,
    "YAML": _yaml_rows,
    "text": line_files.text_rows,
    TOPICS: line_files.topic_rows,
    RUN: line_files.run_rows,
    QRELS: line_files.qrels_rows,
}
