"""Open a file of rows for editing, and hand the edits to the editor of its format."""

import gzip
from codecs import BOM_UTF8
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from evaldrift.errors import Unavailable
from evaldrift.publishers.eval_edits import csv_files, document_files, line_files
from evaldrift.publishers.eval_edits.changes import content_of
from evaldrift.publishers.eval_edits.parquet_files import edit_parquet
from evaldrift.publishers.eval_edits.row_edits import AS_A_TABLE, CannotEdit, RowEdits
from evaldrift.publishers.eval_edits.splices import GZIP_START
from evaldrift.publishers.eval_edits.xlsx_files import edit_xlsx, find_sheet
from evaldrift.readers.fields import Row
from evaldrift.readers.formats.detection import QRELS, TAGGED_TOPICS, TOPICS
from evaldrift.readers.formats.opening import RowSource, as_row, open_tables
from evaldrift.readers.formats.tables import columns_named_by
from evaldrift.readers.options import ReadOptions, alternatives
from evaldrift.records import SourceFile


class StoredFile:
    """`table` is None if the file is missing or empty."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        self.options = options
        self.content = content_of(path)
        self.source = SourceFile(path, str(path))
        self.table = self._open()
        placed_rows = list(self.table.values()) if self.table else []
        self.places = [place for place, _ in placed_rows]
        self.rows = [row for _, row in placed_rows]
        self._wanted = columns_named_by(options.named_fields())

    def _open(self) -> RowSource | None:
        if self.content is None:
            return None
        try:
            return open_tables([self.source], self.options, private=False)[0]
        except Unavailable:
            return None

    def example_rows(self) -> list[Row]:
        """Return the rows as objects or, of a table that has only its header, one blank row."""
        if self.rows or self.table is None:
            return list(map(as_row, self.rows))
        header = []
        if self.table.format in ("CSV", "TSV"):
            header = csv_files.header_of(self._text(), self.table, self._wanted)
        elif self.table.format == "xlsx":
            _, _, header = find_sheet(self._unpacked(), self.options.variant, self._wanted)
        return [dict.fromkeys(filter(None, header))]

    def has_room_for_fields(self) -> bool:
        """Whether a row can hold more than a query and its id."""
        assert self.table
        if self.table.format in ("text", TOPICS, TAGGED_TOPICS):
            return False
        if self.table.format in ("CSV", "TSV"):
            return csv_files.can_gain_columns(self._text(), self.table, self._wanted)
        if self.table.format in ("JSON", "YAML") and document_files.holds_bare_texts(
            self._text(), self.table, self.query_keys()
        ):
            return False
        return all(isinstance(row, dict) for row in self.rows[:1])

    def edited(
        self, added: Sequence[Any], removed: Collection[int], changed: Mapping[int, Row]
    ) -> bytes:
        assert self.table and self.content
        edits = RowEdits(self.rows, self.places, added, removed, changed)
        content = self._unpacked()
        if self.table.format == "xlsx":
            content = edit_xlsx(content, self.options.variant, self._wanted, edits)
        elif self.table.format == "Parquet":
            content = edit_parquet(content, edits)
        else:
            encoding = "utf-8-sig" if content.startswith(BOM_UTF8) else "utf-8"
            content = self._edited_text(self.table, edits).encode(encoding)
        if self.content.startswith(GZIP_START):
            return gzip.compress(content, mtime=0)
        return content

    def _edited_text(self, table: RowSource, edits: RowEdits) -> str:
        if table.format in ("JSONL", "JSON"):
            return document_files.edit_json(self._text(), table, self.query_keys(), edits)
        if table.format == "YAML":
            return document_files.edit_yaml(self._text(), table, self.query_keys(), edits)
        if table.format in ("CSV", "TSV"):
            return csv_files.edit_csv(self._text(), table, self._wanted, edits)
        if table.format in ("text", TOPICS, QRELS) and edits.rows:
            return line_files.edit_lines(self._text(), table.format, edits)
        if table.format == TAGGED_TOPICS:
            return line_files.edit_tagged_topics(self._text(), edits)
        raise CannotEdit(f"its format, {table.format}, is read but not written. {AS_A_TABLE}")

    def query_keys(self) -> frozenset[str]:
        return columns_named_by(alternatives(self.options.query_field))

    def _unpacked(self) -> bytes:
        assert self.content
        if self.content.startswith(GZIP_START):
            return gzip.decompress(self.content)
        return self.content

    def _text(self) -> str:
        return self._unpacked().decode("utf-8-sig")
