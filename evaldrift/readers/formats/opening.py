"""Open a file of any format as rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers.fields import Field, Row, flattened_list_at, steps_of
from evaldrift.readers.formats import (
    detection,
    inspect_logs,
    intent_lists,
    json_files,
    junit,
    parquet,
    promptfoo,
    tables,
    trec,
    xlsx,
)
from evaldrift.readers.formats.chat_exports import with_plain_chats
from evaldrift.readers.formats.detection import NUMBERS, QRELS, RUN, TAGGED_TOPICS, TOPICS
from evaldrift.readers.formats.documents import FoldedNames
from evaldrift.readers.formats.json_encoded_cells import decode_cells
from evaldrift.readers.formats.openai_evals import with_events_joined
from evaldrift.readers.formats.streams import (
    Broken,
    CutOff,
    Place,
    Rows,
    check_unpacked_size,
    open_bytes,
    text_rows,
)
from evaldrift.readers.limits import MAX_HELD_BYTES
from evaldrift.readers.options import ReadOptions, alternatives
from evaldrift.readers.values import BadRow
from evaldrift.records import HeldRows, Source, SourceFile

IN_MEMORY = "in memory"


@dataclass(frozen=True)
class RowSource:
    """A file as rows, which can be gone through any number of times."""

    file: Source
    format: str
    parse: Callable[[], Rows]
    delimiter: str = ","
    private: bool = True  # It may be production data, so its field names may not be quoted.
    query_field: str | None = None

    def values(self) -> Rows:
        """Yield each row as it was stored, or a Broken in its place."""
        if self.format in _LINE_PARSERS:
            return self._stored()
        rows = with_events_joined(self._stored(), self.file.name)
        return with_plain_chats(decode_cells(rows))

    def _stored(self) -> Rows:
        try:
            yield from self.parse()
        except CutOff as cut:
            yield cut.line, Broken("cut off in the middle of a character")

    def rows(self) -> Iterator[tuple[Place, Row]]:
        """Yield each row as an object. A broken row is an error."""
        for place, value in self.values():
            if isinstance(value, Broken):
                raise InputError(f"{self.where(place)}: {value.reason}. Mend or remove the row.")
            yield place, as_row(value)

    def where(self, place: Place) -> str:
        return f"{self.file.name}:{place}"

    @contextmanager
    def locating_errors(self, place: Place) -> Iterator[None]:
        """Turn a BadRow into an InputError that names the file and the line."""
        try:
            yield
        except BadRow as error:
            raise InputError(f"{self.where(place)}: {error}.") from None

    def setting_if_present(self, setting: str | None) -> str | None:
        """Return a field setting, or None if no row has it and so it is meant for another input."""
        if not setting:
            return None
        field = Field((), setting)
        nested_paths = [steps_of(path) for path in field.paths if "." in path]
        for _, value in self.values():
            row = as_row(value)
            if field.get(row) is not None:
                return setting
            if any(flattened_list_at(row, steps) for steps in nested_paths):
                return setting
        return None

    def first_row(self) -> Row:
        rows = (value for _, value in self.values() if not isinstance(value, Broken))
        return as_row(next(rows, {}))


def as_row(value: Any) -> Row:
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        return {"messages": value}
    return {"text": value}


def format_names(opened: Sequence[RowSource]) -> str:
    return ", ".join(dict.fromkeys(table.format for table in opened))


def input_name(files: Sequence[Source]) -> str:
    if len(files) == 1:
        return files[0].name
    return f"{files[0].name} and {len(files) - 1} more"


def open_tables(
    files: Sequence[Source],
    options: ReadOptions,
    limit: int = MAX_HELD_BYTES,
    *,
    private: bool = True,
    every_sheet: bool = False,
) -> list[RowSource]:
    """Return a table for each of the files that is not empty."""
    if not files:
        raise Unavailable("There is no file to read. Check the path.")
    opener = _Opener(
        wanted=tables.columns_named_by(options.named_fields()),
        query_keys=tables.columns_named_by(alternatives(options.query_field)),
        limit=limit,
        sheets=xlsx.SheetChoice(options.variant, every_sheet, private),
    )
    opened = [
        replace(table, private=private, query_field=options.query_field)
        for file in files
        if (table := opener.open(file))
    ]
    if not opened:
        raise Unavailable(f"{input_name(files)}: empty. Check the step that writes it.")
    return opened


@dataclass(frozen=True)
class _Opener:
    wanted: FoldedNames  # Some setting names these columns.
    query_keys: FoldedNames  # `query-field` names these.
    limit: int
    sheets: xlsx.SheetChoice

    def open(self, file: Source) -> RowSource | None:
        if isinstance(file, HeldRows):
            return RowSource(file, IN_MEMORY, partial(enumerate, file.rows, 1))
        table = self._open_without_references(file)
        if table and table.format in ("JSON", "YAML"):
            return replace(table, parse=partial(promptfoo.expanded, file, table.parse, self._rows))
        return table

    def _rows(self, file: SourceFile) -> Rows:
        table = self._open_without_references(file)
        return table.values() if table else iter(())

    def _open_without_references(self, file: SourceFile) -> RowSource | None:
        """Open the file's own rows, without those of the files that it refers to."""
        check_unpacked_size(file, self.limit)
        with open_bytes(file) as stream:
            magic = stream.read(4)
        if magic == b"PAR1":
            return RowSource(file, "Parquet", partial(parquet.parquet_rows, file, self.limit))
        if magic == b"PK\x03\x04":
            if inspect_logs.is_zipped_log(file):
                return RowSource(file, ".eval", partial(inspect_logs.zipped_rows, file, self.limit))
            return RowSource(file, "xlsx", partial(xlsx.xlsx_rows, file, self.wanted, self.sheets))
        head = detection.read_head(file)
        if not head:
            return None
        found, delimiter = detection.text_format(file, head, self.wanted)
        if found in _DOCUMENT_PARSERS:
            return RowSource(file, found, partial(_DOCUMENT_PARSERS[found], file, self.query_keys))
        if found in _LINE_PARSERS:
            return RowSource(file, found, partial(_LINE_PARSERS[found], file))
        parse = partial(tables.csv_rows, file, delimiter, self.wanted)
        return RowSource(file, found, parse, delimiter)


def _yaml_rows(file: SourceFile, query_keys: FoldedNames) -> Rows:
    from evaldrift.readers.formats.yaml_files import yaml_rows

    return yaml_rows(file, query_keys)


_DOCUMENT_PARSERS: dict[str, Callable[[SourceFile, FoldedNames], Rows]] = {
    "JSONL": json_files.jsonl_rows,
    "JSON": json_files.json_rows,
    "YAML": _yaml_rows,
}
_LINE_PARSERS: dict[str, Callable[[SourceFile], Rows]] = {
    "text": text_rows,
    NUMBERS: text_rows,
    TOPICS: trec.topic_rows,
    TAGGED_TOPICS: trec.tagged_topic_rows,
    detection.RASA_MARKDOWN: intent_lists.markdown_rows,
    junit.JUNIT: junit.junit_rows,
    RUN: trec.run_rows,
    QRELS: trec.qrels_rows,
}
