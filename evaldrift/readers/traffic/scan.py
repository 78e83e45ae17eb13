"""One pass over the files of a log, which keeps a few numbers about each row in memory.

Which rows count is only known at the end, because a trace's root may come last or in another file.
"""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from evaldrift.errors import InputError
from evaldrift.readers.fields import Row, fields_used, group_by_keys
from evaldrift.readers.formats.opening import RowSource, as_row
from evaldrift.readers.formats.streams import Broken, Place
from evaldrift.readers.limits import MAX_LOG_ROWS
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.field_hints import field_hint
from evaldrift.readers.shapes.queries import QueryFinder
from evaldrift.readers.timestamps import TimeParser
from evaldrift.readers.traffic import row_kinds
from evaldrift.readers.traffic.identity import IdentityReader
from evaldrift.readers.traffic.rating_fields import RatingColumns
from evaldrift.readers.traffic.row_reader import (
    Columns,
    FirstProblems,
    RowReader,
    SharedByFiles,
    time_getters,
)
from evaldrift.readers.traffic.row_store import RowStore
from evaldrift.readers.traffic.traces import SpanReader
from evaldrift.readers.traffic.where import WhereFilter

# This is enough rows to spread the cost of a call, and few enough to hold if they are long.
_BATCH_ROWS = 256


class Scan:
    """After `run`, `kinds`, `times`, `text_hashes` and `text_lengths` cover each whole row.

    `scores` and `score_times` have one for each row with a reranker score.
    """

    def __init__(
        self,
        name: str,
        tables: Sequence[RowSource],
        options: ReadOptions,
        score_fields: Sequence[str],
        template_turns: frozenset[str] = frozenset(),
    ) -> None:
        self.name = name
        self.tables = tables
        self.where = WhereFilter(options.where or "")
        self.time_parser = TimeParser(options.date_order, self._all_time_values)
        self.spans = SpanReader()
        self.ratings = RatingColumns(options.feedback_field, options.feedback_range)
        self.identities = IdentityReader(options, self.ratings)
        self.problems = FirstProblems()
        self.broken: Counter[str] = Counter()  # This counts the broken rows by reason.
        shared = SharedByFiles(
            self.time_parser, self.where, self.spans, self.identities, self.problems, template_turns
        )
        self._readers = [RowReader(table, options, score_fields, shared) for table in tables]
        self._kinds = array("b")
        self._times = array("d")
        self._text_hashes = array("q")
        self._text_lengths = array("I")
        self._scores = array("d")
        self._score_times = array("d")

    @property
    def kinds(self) -> np.ndarray:
        return np.frombuffer(self._kinds, np.int8)

    @property
    def times(self) -> np.ndarray:
        return np.frombuffer(self._times)

    @property
    def text_hashes(self) -> np.ndarray:
        return np.frombuffer(self._text_hashes, np.int64)

    @property
    def text_lengths(self) -> np.ndarray:
        return np.frombuffer(self._text_lengths, np.uint32)

    @property
    def scores(self) -> np.ndarray:
        return np.frombuffer(self._scores)

    @property
    def score_times(self) -> np.ndarray:
        return np.frombuffer(self._score_times)

    @property
    def records(self) -> int:
        return len(self._kinds) + self.broken.total()

    def run(self, store: RowStore | None) -> None:
        """Read every row. Texts, labels and answers go to `store`, if there is one."""
        for reader in self._readers:
            for places, rows in self._batches(reader.table):
                columns = self._read_batch(reader, places, rows)
                self._keep_numbers(columns)
                if store:
                    store.add(columns.texts, columns.labels, columns.answer_fields)
        unseen = self.where.unseen_paths()
        if unseen and row_kinds.is_any_of(self.kinds, row_kinds.WITH_QUERY).any():
            raise InputError(
                f'where: no row of {self.tables[0].file.name} has "{unseen[0]}".'
                + field_hint(self.tables[0])
            )

    def check_readable(self, *, needs_times: bool) -> None:
        broken = self.broken.total()
        if 2 * broken > self.records:
            raise InputError(
                f"{self.problems.broken_row}, and {broken:,} of the {self.records:,} rows of "
                f"{self.name} are broken. Export it again."
            )
        if self.problems.unclear_date and needs_times:
            raise InputError(self.problems.unclear_date)

    def fields(self, span_types: Container[int]) -> dict[str, str]:
        """Return the fields that were used. A query field counts only in these types of span."""
        used: list[tuple[str, Iterable[str]]] = []
        for reader in self._readers:
            for span_type, finder in reader.query_finders.items():
                if span_type in span_types:
                    used.append(("query", finder.used))
            used.append(("time", reader.time.used))
            used.append(("label", reader.label.used))
            used.append(("reranker", reader.score.used))
        used.append(("trace", self.spans.trace.used))
        used += self.identities.fields_used()
        used.append(("feedback", self.ratings.names()))
        return fields_used(used)

    def query_finder(self) -> QueryFinder:
        """Return a finder for rows that are read again, which leaves `fields` as it is."""
        return self._readers[0].new_finder()

    def reread_rows(self) -> Iterator[tuple[int, Row]]:
        """Go through the files again, and yield each whole row with its number."""
        values = (value for table in self.tables for _, value in table.values())
        return enumerate(as_row(value) for value in values if not isinstance(value, Broken))

    def _batches(self, table: RowSource) -> Iterator[tuple[Sequence[Place], Sequence[Row]]]:
        values = table.values()
        while batch := list(islice(values, _BATCH_ROWS)):
            if self.records + len(batch) > MAX_LOG_ROWS:
                raise InputError(
                    f"{table.file.name}: the log has more than the limit of {MAX_LOG_ROWS:,} rows. "
                    "Sample it where it is stored: docs/traffic.md has the query."
                )
            places, rows = zip(*batch, strict=True)
            if set(map(type, rows)) == {dict}:
                yield places, rows
                continue
            whole_places, whole_rows = self._without_broken(table, batch)
            if whole_rows:
                yield whole_places, whole_rows

    def _without_broken(
        self, table: RowSource, batch: list[tuple[Place, Any]]
    ) -> tuple[list[Place], list[Row]]:
        places, rows = [], []
        for place, value in batch:
            if isinstance(value, Broken):
                self.broken[value.reason] += 1
                if not self.problems.broken_row:
                    self.problems.broken_row = f"{table.where(place)}: {value.reason}"
            else:
                places.append(place)
                rows.append(as_row(value))
        return places, rows

    def _read_batch(
        self, reader: RowReader, places: Sequence[Place], rows: Sequence[Row]
    ) -> Columns:
        """Read the rows in groups that have the same keys, and put them back in their order."""
        first = len(self._kinds)
        groups = group_by_keys(rows)
        if len(groups) == 1:
            return reader.read(tuple(rows[0]), rows, range(first, first + len(rows)), places)
        values_by_row: list[Any] = [None] * len(rows)
        for keys, indices in groups.items():
            columns = reader.read(
                keys,
                rows=[rows[index] for index in indices],
                numbers=[first + index for index in indices],
                places=[places[index] for index in indices],
            )
            for index, values in zip(indices, zip(*columns, strict=True), strict=True):
                values_by_row[index] = values
        return Columns(*zip(*values_by_row, strict=True))

    def _keep_numbers(self, columns: Columns) -> None:
        # `extend` grows an array an item at a time, which takes twice as long.
        self._times.fromlist(list(columns.times))
        self._text_hashes.fromlist(list(map(hash, columns.texts)))
        self._text_lengths.fromlist(list(map(len, columns.texts)))
        self._kinds.fromlist(list(columns.kinds))
        if columns.scores.count(None) == len(columns.scores):
            return
        for score, time in zip(columns.scores, columns.times, strict=True):
            if score is not None:
                self._scores.append(score)
                self._score_times.append(time)

    def _all_time_values(self) -> Iterator[Any]:
        for reader in self._readers:
            for _, value in reader.table.values():
                row = as_row(value)
                for _, getter in time_getters(reader.time, tuple(row)):
                    yield getter(row)
