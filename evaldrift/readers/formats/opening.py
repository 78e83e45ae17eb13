"""Open a file of any format as rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.formats import json_files, line_files, parquet, sniffing, tables, xlsx
from evaldrift.readers.formats.sniffing import NUMBERS, QRELS, RUN, TOPICS
from evaldrift.readers.formats.streams import (
    Broken,
    CutOff,
    Place,
    Rows,
    check_unpacked_size,
    open_bytes,
)
from evaldrift.readers.limits import MAX_HELD_BYTES
from evaldrift.readers.names import COLUMNS, folded, looks_like_name
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.values import BadRow, unwrap
from evaldrift.records import HeldRows, Source, SourceFile

IN_MEMORY = "in memory"


@dataclass(frozen=True)
class RowSource:
    """A file as rows, which can be gone through any number of times."""

    file: Source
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

    def if_present(self, setting: str | None) -> str | None:
        """A field setting, unless no row has it: then it was meant for another of the inputs."""
        field = Field((), setting)
        rows = (as_row(value) for _, value in self.values())
        return setting if setting and any(field.get(row) is not None for row in rows) else None

    def first_row(self) -> Row:
        rows = (value for _, value in self.values() if not isinstance(value, Broken))
        return as_row(next(rows, {}))

    def field_hint(self) -> str:
        """A sentence that lists the fields, leaving out any that may be a user's words."""
        found: dict[str, None] = {}
        for _, value in islice(self.values(), 20):
            for key, item in (value if isinstance(value, dict) else {}).items():
                inner = item if isinstance(item := unwrap(item), dict) else {}
                found |= dict.fromkeys([f"{key}.{name}" for name in inner] or [key])
        # Unless some name is a usual one, the "header" may be a row of queries.
        trusted = folded(found) & COLUMNS
        shown = [n for n in found if looks_like_name(n.lstrip("_")) and (trusted or " " not in n)]
        hint = f" Its fields are: {', '.join(shown[:20])}." if shown else ""
        if self.format in ("CSV", "TSV", "xlsx") and not trusted:
            return hint + " If its first row is not a header, add one."
        return hint


def as_row(value: Any) -> Row:
    if isinstance(value, dict):
        return value
    return {"messages" if isinstance(value, list) else "text": value}


def format_names(opened: Sequence[RowSource]) -> str:
    return ", ".join(dict.fromkeys(table.format for table in opened))


def input_name(files: Sequence[Source]) -> str:
    return files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")


def open_tables(
    files: Sequence[Source], options: ReadOptions, limit: int = MAX_HELD_BYTES
) -> list[RowSource]:
    """One table for each shard that has something in it."""
    if not files:
        raise Unavailable("There is no file to read. Check the path.")
    wanted = tables.wanted_columns(options.named_fields())
    opened = [table for file in files if (table := _open(file, wanted, limit))]
    if not opened:
        raise Unavailable(f"{input_name(files)}: empty. Check the step that writes it.")
    return opened


def _open(file: Source, wanted: frozenset[str], limit: int) -> RowSource | None:
    if isinstance(file, HeldRows):
        return RowSource(file, IN_MEMORY, partial(enumerate, file.rows, 1))
    check_unpacked_size(file, limit)
    with open_bytes(file) as stream:
        magic = stream.read(4)
    if magic == b"PAR1":
        return RowSource(file, "Parquet", partial(parquet.parquet_rows, file, limit))
    if magic == b"PK\x03\x04":
        return RowSource(file, "xlsx", partial(xlsx.xlsx_rows, file, wanted))
    head = sniffing.read_head(file)
    if not head:
        return None
    found, delimiter = sniffing.text_format(file, head, wanted)
    if found in _PARSERS:
        return RowSource(file, found, partial(_PARSERS[found], file))
    return RowSource(file, found, partial(tables.csv_rows, file, delimiter, wanted), delimiter)


def _yaml_rows(file: SourceFile) -> Rows:
    from evaldrift.readers.formats.yaml_files import yaml_rows

    return yaml_rows(file)


_PARSERS: dict[str, Callable[[SourceFile], Rows]] = {
    "JSONL": json_files.jsonl_rows,
    "JSON": json_files.json_rows,
    "YAML": _yaml_rows,
    "text": line_files.text_rows,
    NUMBERS: line_files.text_rows,
    TOPICS: line_files.topic_rows,
    RUN: line_files.run_rows,
    QRELS: line_files.qrels_rows,
}
