"""Open a file of any format as rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers.field_names import COLUMNS, RANKING, SHEET, folded, looks_like_name
from evaldrift.readers.fields import Field, Row, flattened_list_at, steps_of
from evaldrift.readers.formats import (
    inspect_logs,
    intent_lists,
    json_files,
    line_files,
    parquet,
    promptfoo,
    sniffing,
    tables,
    trec_topics,
    xlsx,
)
from evaldrift.readers.formats.documents import Names
from evaldrift.readers.formats.encoded_cells import decoded
from evaldrift.readers.formats.sniffing import NUMBERS, QRELS, RUN, TAGGED_TOPICS, TOPICS
from evaldrift.readers.formats.streams import (
    Broken,
    CutOff,
    Place,
    Rows,
    check_unpacked_size,
    open_bytes,
)
from evaldrift.readers.limits import MAX_HELD_BYTES
from evaldrift.readers.options import ReadOptions, alternatives
from evaldrift.readers.publishable import HIDDEN, listing, publishable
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
    private: bool = True  # it may be production data, whose names are screened

    def values(self) -> Rows:
        """Each row as it was stored, or a Broken."""
        return self._stored() if self.format in _LINE_PARSERS else decoded(self._stored())

    def _stored(self) -> Rows:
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
        for _, value in self.values() if setting else ():
            row = as_row(value)
            flattened = (flattened_list_at(row, steps_of(p)) for p in field.paths if "." in p)
            if field.get(row) is not None or any(flattened):
                return setting
        return None

    def first_row(self) -> Row:
        rows = (value for _, value in self.values() if not isinstance(value, Broken))
        return as_row(next(rows, {}))

    def field_hint(self) -> str:
        """A sentence that lists the fields, leaving out any that may be a user's words."""
        rows = (value for _, value in islice(self.values(), 20) if isinstance(value, dict))
        found = dict.fromkeys(path for row in rows for path in _paths_in(row))
        # Unless some name is a usual one, the "header" may be a row of queries.
        trusted = folded(found) & COLUMNS
        shown = [
            name if looks_like_name(name.lstrip("_")) and (trusted or " " not in name) else HIDDEN
            for name in found
        ]
        hint = f" Its fields are: {listing(shown, private=self.private)}." if found else ""
        if self.format in ("CSV", "TSV", "xlsx") and not trusted:
            return hint + " If its first row is not a header, add one."
        return hint


def _paths_in(row: Row) -> Iterator[str]:
    for key, item in row.items():
        inner = list(opened) if isinstance(opened := unwrap(item), dict) else []
        if opened is not item:  # in any input, JSON inside a string may have been pasted
            inner = list(map(publishable, inner))
        if key not in (RANKING, SHEET):  # no file has these
            yield from [f"{key}.{name}" for name in inner if name != HIDDEN] or [key]


def as_row(value: Any) -> Row:
    if isinstance(value, dict):
        return value
    return {"messages" if isinstance(value, list) else "text": value}


def format_names(opened: Sequence[RowSource]) -> str:
    return ", ".join(dict.fromkeys(table.format for table in opened))


def input_name(files: Sequence[Source]) -> str:
    return files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")


def open_tables(
    files: Sequence[Source],
    options: ReadOptions,
    limit: int = MAX_HELD_BYTES,
    *,
    private: bool = True,
    every_sheet: bool = False,
) -> list[RowSource]:
    """One table for each shard that has something in it."""
    if not files:
        raise Unavailable("There is no file to read. Check the path.")
    opener = _Opener(
        wanted=tables.wanted_columns(options.named_fields()),
        asked=tables.wanted_columns(alternatives(options.query_field)),
        limit=limit,
        sheets=xlsx.SheetChoice(options.variant, every_sheet, private),
    )
    opened = [replace(table, private=private) for file in files if (table := opener.open(file))]
    if not opened:
        raise Unavailable(f"{input_name(files)}: empty. Check the step that writes it.")
    return opened


@dataclass(frozen=True)
class _Opener:
    wanted: Names  # the columns that any setting names
    asked: Names  # those that query-field names
    limit: int
    sheets: xlsx.SheetChoice

    def open(self, file: Source) -> RowSource | None:
        if isinstance(file, HeldRows):
            return RowSource(file, IN_MEMORY, partial(enumerate, file.rows, 1))
        table = self._alone(file)
        if table and table.format in ("JSON", "YAML"):
            return replace(table, parse=partial(promptfoo.expanded, file, table.parse, self._rows))
        return table

    def _rows(self, file: SourceFile) -> Rows:
        return table.values() if (table := self._alone(file)) else iter(())

    def _alone(self, file: SourceFile) -> RowSource | None:
        """The file's own rows, without those of the files that it names."""
        check_unpacked_size(file, self.limit)
        with open_bytes(file) as stream:
            magic = stream.read(4)
        if magic == b"PAR1":
            return RowSource(file, "Parquet", partial(parquet.parquet_rows, file, self.limit))
        if magic == b"PK\x03\x04":
            if inspect_logs.is_zipped_log(file):
                return RowSource(file, ".eval", partial(inspect_logs.zipped_rows, file, self.limit))
            return RowSource(file, "xlsx", partial(xlsx.xlsx_rows, file, self.wanted, self.sheets))
        head = sniffing.read_head(file)
        if not head:
            return None
        found, delimiter = sniffing.text_format(file, head, self.wanted)
        if found in _DOCUMENT_PARSERS:
            return RowSource(file, found, partial(_DOCUMENT_PARSERS[found], file, self.asked))
        if found in _LINE_PARSERS:
            return RowSource(file, found, partial(_LINE_PARSERS[found], file))
        parse = partial(tables.csv_rows, file, delimiter, self.wanted)
        return RowSource(file, found, parse, delimiter)


def _yaml_rows(file: SourceFile, asked: Names) -> Rows:
    from evaldrift.readers.formats.yaml_files import yaml_rows

    return yaml_rows(file, asked)


_DOCUMENT_PARSERS: dict[str, Callable[[SourceFile, Names], Rows]] = {
    "JSONL": json_files.jsonl_rows,
    "JSON": json_files.json_rows,
    "YAML": _yaml_rows,
}
_LINE_PARSERS: dict[str, Callable[[SourceFile], Rows]] = {
    "text": line_files.text_rows,
    NUMBERS: line_files.text_rows,
    TOPICS: line_files.topic_rows,
    TAGGED_TOPICS: trec_topics.tagged_topic_rows,
    sniffing.RASA_MARKDOWN: intent_lists.markdown_rows,
    RUN: line_files.run_rows,
    QRELS: line_files.qrels_rows,
}
