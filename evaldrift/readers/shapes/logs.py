"""One pass over a production log, noting a few numbers about each row."""

from __future__ import annotations

import re
from array import array
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from math import nan
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers import names
from evaldrift.readers.fields import Field, Keys, Row, fields_used
from evaldrift.readers.formats.opening import RowSource, as_row
from evaldrift.readers.formats.streams import Broken, Place
from evaldrift.readers.limits import MAX_LOG_ROWS
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.filters import Filter
from evaldrift.readers.shapes.queries import Ambiguous, QueryFinder
from evaldrift.readers.shapes.times import Clock, UnclearDate, time_places
from evaldrift.readers.values import as_label, as_number, clean, unwrap

# Which span speaks for its trace: the lowest rank, and among those the earliest.
ROOT, MODEL_CALL, OTHER_SPAN, NOT_ASKED = range(4)
KEPT, FILTERED, AMBIGUOUS = range(3)
NO_QUERY = "no query"

# With tracing off, every row gets the same placeholder.
_NO_ID = re.compile(r"(0x)?[0\s-]*|none|null|nan|n/a|unknown|undefined", re.I)
_MODEL_KIND = re.compile(r"llm|generat|chat|completion", re.I)
_NOT_ASKED_KIND = re.compile(r"embed|tool", re.I)


class Log:
    """Counts, times and reranker scores of a log, which fill up as `queries` is consumed.

    `times`, `digests`, `states`, `traces` and `ranks` have an item for each query yielded. Which
    of them count is only known at the end, as a trace's root may come last or in another shard.
    """

    def __init__(
        self, tables: Sequence[RowSource], options: ReadOptions, usual_scores: Sequence[str]
    ) -> None:
        self.tables, self.options, self.usual_scores = tables, options, usual_scores
        self.filter = Filter(options.where or "")
        self.clock = Clock(options.date_order, self._time_values)
        self.records = 0
        self.skipped: Counter[str] = Counter()
        self.broken: Counter[str] = Counter()
        self.times, self.digests, self.states = array("d"), array("q"), array("b")
        self.traces, self.ranks = array("q"), array("b")  # trace 0 is "none"
        self.scores, self.score_times = array("d"), array("d")
        # The first of each kind of trouble. Whether it matters is decided later.
        self.first_broken = self.first_ambiguous = self.first_unclear_date = ""
        self._used: list[tuple[str, dict[str, None]]] = []
        self._finders: list[tuple[int, QueryFinder]] = []
        self._trace, self._parent = Field(names.TRACE), Field(names.PARENT)
        self._kind = Field(names.SPAN_KIND)

    def fields(self, ranks: Container[int]) -> dict[str, str]:
        """The fields used. Query fields count only for the `ranks` of span that gave queries."""
        queries = [("query", finder.used) for rank, finder in self._finders if rank in ranks]
        return fields_used([*queries, *self._used, ("trace", self._trace.used)])

    def queries(self) -> Iterator[tuple[str, str | None]]:
        """The text and label of every row that has a query."""
        for table in self.tables:
            yield from self._queries_in(table)
        if self.digests and (unseen := self.filter.unseen_paths()):
            raise InputError(
                f'where: no row of {self.tables[0].file.name} has "{unseen[0]}".'
                + self.tables[0].field_hint()
            )

    def _queries_in(self, table: RowSource) -> Iterator[tuple[str, str | None]]:
        options = self.options
        named = table.if_present(options.query_field)
        finders = [QueryFinder(named, options.strip_pattern) for _ in range(NOT_ASKED + 1)]
        self._finders += enumerate(finders)
        time = Field(names.TIME, table.if_present(options.time_field))
        label = Field(names.LABEL, options.label_field)
        score = Field(self.usual_scores, options.reranker_field)
        self._used += [("time", time.used), ("label", label.used), ("reranker", score.used)]

        @lru_cache(maxsize=1024)
        def plan(keys: Keys) -> tuple[Any, ...]:
            places = (field.places(keys) for field in (label, score, self._trace))
            return finders[ROOT].plain_key(keys), time_places(time, keys), *places

        for place, row in table.values():
            self.records += 1
            if self.records > MAX_LOG_ROWS:
                raise InputError(
                    f"{table.file.name}: the log has more than the limit of {MAX_LOG_ROWS:,} rows. "
                    "Sample it where it is stored: docs/inputs.md has the query."
                )
            if type(row) is not dict:
                if isinstance(row, Broken):
                    self.broken[row.reason] += 1
                    self.first_broken = self.first_broken or f"{table.where(place)}: {row.reason}"
                    continue
                row = as_row(row)
            key, when, has_label, has_score, has_trace = plan(tuple(row))

            trace, rank = self._span(row, named) if has_trace else (0, ROOT)
            finder, state = finders[rank], KEPT
            text = row.get(key)
            # Most rows of most logs have their text under one plain key.
            if type(text) is str and (text := clean(text)) and text[0] not in "[{":
                finder.used[key] = None
                if finder.template:
                    text = finder.strip(text)
            else:
                try:
                    text = finder.text(row)
                except Ambiguous as error:
                    text, state = "?", AMBIGUOUS
                    self.first_ambiguous = self.first_ambiguous or f"{table.where(place)}: {error}."
            if self.filter.conditions and not self.filter.keeps(row, text):
                state = FILTERED

            seconds = self._seconds(row, when, time, table, place) if when else nan
            if has_score and state != FILTERED:
                self._note_score(score.get(row), seconds)
            if not text or rank == NOT_ASKED:
                self.skipped[NO_QUERY] += 1
                continue
            self.times.append(seconds)
            self.digests.append(hash(text))
            self.states.append(state)
            self.traces.append(trace)
            self.ranks.append(rank)
            yield text, as_label(label.get(row)) if has_label else None

    def _seconds(self, row: Row, places: Any, time: Field, table: RowSource, place: Place) -> float:
        """The first field that reads as a time: "time" may be a duration, next to a "date"."""
        for name, getter in places:
            try:
                seconds = self.clock.seconds(getter(row), name)
            except UnclearDate as error:
                self.first_unclear_date = (
                    self.first_unclear_date or f"{table.where(place)}: {error}."
                )
                return nan
            if seconds is not None:
                time.used[name] = None
                return seconds
        return nan

    def _time_values(self) -> Iterator[Any]:
        for table in self.tables:
            time = Field(names.TIME, table.if_present(self.options.time_field))
            for _, value in table.values():
                row = as_row(value)
                yield from (getter(row) for _, getter in time.places(tuple(row)))

    def _note_score(self, value: Any, seconds: float) -> None:
        """A row with a score for each document counts with its best."""
        value = unwrap(value)
        try:
            numbers = map(as_number, value if isinstance(value, list) else [value])
            self.scores.append(max(number for number in numbers if number is not None))
        except ValueError:  # not a number, or none at all
            return
        self.score_times.append(seconds)

    def _span(self, row: Row, query_field: str | None) -> tuple[int, int]:
        """The row's trace as a number, and its rank there."""
        trace_id = str(self._trace.get(row))
        trace = 0 if _NO_ID.fullmatch(trace_id) else hash(trace_id)
        kind = str(self._kind.get(row) or "llm")
        if _NOT_ASKED_KIND.search(kind) and not query_field:
            return trace, NOT_ASKED
        if _NO_ID.fullmatch(str(self._parent.get(row))):
            return trace, ROOT
        return trace, MODEL_CALL if _MODEL_KIND.search(kind) else OTHER_SPAN
