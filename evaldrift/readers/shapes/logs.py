"""One pass over a production log, noting a few numbers about each row."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from evaldrift.errors import InputError
from evaldrift.readers.fields import Row, fields_used
from evaldrift.readers.formats.opening import RowSource, as_row
from evaldrift.readers.formats.streams import Broken, Place
from evaldrift.readers.limits import MAX_LOG_ROWS
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.filters import Filter
from evaldrift.readers.shapes.lookups import by_keys
from evaldrift.readers.shapes.marks import Marks
from evaldrift.readers.shapes.row_reading import FILTERED, Columns, RowReader, Shared
from evaldrift.readers.shapes.spans import Spans
from evaldrift.readers.shapes.spool import Spool
from evaldrift.readers.shapes.times import Clock, time_places

_BATCH = 128  # rows; enough to spread the cost of a call, and few enough to hold if they are long


class Log:
    """The numbers of a log, with an item in `times`, `digests` and `states` for each whole row.

    Which rows count is only known at the end, as a trace's root may come last or in another shard.
    """

    def __init__(
        self, tables: Sequence[RowSource], options: ReadOptions, usual_scores: Sequence[str]
    ) -> None:
        self.tables = tables
        self.filter = Filter(options.where or "")
        self.clock = Clock(options.date_order, self._time_values)
        self.spans, self.marks = Spans(), Marks(options)
        shared = Shared(self.clock, self.filter, self.spans, self.marks)
        self._readers = [RowReader(table, options, usual_scores, shared) for table in tables]
        self.broken: Counter[str] = Counter()
        self.first_broken = ""
        self.times, self.digests, self.states = array("d"), array("q"), array("b")
        self.scores, self.score_times = array("d"), array("d")

    @property
    def records(self) -> int:
        return len(self.states) + self.broken.total()

    @property
    def first_ambiguous(self) -> str:
        return next(filter(None, (reader.first_ambiguous for reader in self._readers)), "")

    @property
    def first_unclear_date(self) -> str:
        return next(filter(None, (reader.first_unclear_date for reader in self._readers)), "")

    def fields(self, ranks: Container[int]) -> dict[str, str]:
        """The fields used. Query fields count only for the `ranks` of span that gave queries."""
        used = []
        for reader in self._readers:
            used += [("query", f.used) for rank, f in enumerate(reader.finders) if rank in ranks]
            used += [("time", reader.time.used), ("label", reader.label.used)]
            used.append(("reranker", reader.score.used))
        return fields_used([*used, ("trace", self.spans.trace.used), *self.marks.fields()])

    def read(self, spool: Spool | None) -> None:
        for reader in self._readers:
            for places, rows in self._batches(reader.table):
                found = self._read_batch(reader, places, rows)
                self.times.extend(found.times)
                self.digests.extend(map(hash, found.texts))
                self.states.extend(found.states)
                if found.scores.count(None) < len(rows):
                    scored = [at for at, score in enumerate(found.scores) if score is not None]
                    self.scores.extend(score for score in found.scores if score is not None)
                    self.score_times.extend(found.times[at] for at in scored)
                if spool:
                    spool.add(found.texts, found.labels, found.details)
        has_query = (np.frombuffer(self.states, np.int8) <= FILTERED).any()
        if has_query and (unseen := self.filter.unseen_paths()):
            raise InputError(
                f'where: no row of {self.tables[0].file.name} has "{unseen[0]}".'
                + self.tables[0].field_hint()
            )

    def _batches(self, table: RowSource) -> Iterator[tuple[Sequence[Place], Sequence[Row]]]:
        values = table.values()
        while batch := list(islice(values, _BATCH)):
            if self.records + len(batch) > MAX_LOG_ROWS:
                raise InputError(
                    f"{table.file.name}: the log has more than the limit of {MAX_LOG_ROWS:,} rows. "
                    "Sample it where it is stored: docs/traffic.md has the query."
                )
            places, rows = zip(*batch, strict=True)
            if set(map(type, rows)) == {dict}:
                yield places, rows
            elif whole := [
                (at, as_row(row)) for at, row in batch if self._is_whole(table, at, row)
            ]:
                yield [place for place, _ in whole], [row for _, row in whole]

    def _is_whole(self, table: RowSource, place: Place, row: Any) -> bool:
        if isinstance(row, Broken):
            self.broken[row.reason] += 1
            self.first_broken = self.first_broken or f"{table.where(place)}: {row.reason}"
        return not isinstance(row, Broken)

    def _read_batch(
        self, reader: RowReader, places: Sequence[Place], rows: Sequence[Row]
    ) -> Columns:
        first, groups = len(self.states), by_keys(rows)
        if len(groups) == 1:
            return reader.read(tuple(rows[0]), rows, range(first, first + len(rows)), places)
        merged: list[Any] = [None] * len(rows)
        for keys, ats in groups.items():
            alike, numbers = [rows[at] for at in ats], [first + at for at in ats]
            found = reader.read(keys, alike, numbers, [places[at] for at in ats])
            for at, values in zip(ats, zip(*found, strict=True), strict=True):
                merged[at] = values
        return Columns(*zip(*merged, strict=True))

    def _time_values(self) -> Iterator[Any]:
        for reader in self._readers:
            for _, value in reader.table.values():
                row = as_row(value)
                yield from (getter(row) for _, getter in time_places(reader.time, tuple(row)))
