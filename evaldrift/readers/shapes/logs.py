"""One pass over a production log, noting a few numbers about each row."""

from __future__ import annotations

import re
from array import array
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from functools import lru_cache
from math import nan
from typing import Any

import numpy as np

from evaldrift.errors import InputError
from evaldrift.readers import names
from evaldrift.readers.fields import Field, Keys, Row, fields_used
from evaldrift.readers.formats.opening import RowSource, as_row
from evaldrift.readers.formats.streams import Broken, Place
from evaldrift.readers.limits import MAX_LOG_ROWS
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes import marks
from evaldrift.readers.shapes.chats import ASSISTANT_ROLES, earlier_question
from evaldrift.readers.shapes.details import RECALLED_REPLY, detail_keys
from evaldrift.readers.shapes.feedback import is_a_score
from evaldrift.readers.shapes.filters import Filter
from evaldrift.readers.shapes.follow_ups import ASKS, EMPTY, standing
from evaldrift.readers.shapes.lookups import Lookup, Places
from evaldrift.readers.shapes.queries import Ambiguous, QueryFinder
from evaldrift.readers.shapes.times import Clock, UnclearDate, time_places
from evaldrift.readers.values import as_label, as_number, clean, unwrap

# What a row is, after the ASKS, LEANS and EMPTY of its text. RECALLED gives an earlier turn of its
# chat, as the last one follows up. Those up to FILTERED have a query, and the rest have none.
RECALLED, AMBIGUOUS, FILTERED, BLANK, NO_FIELD, DROPPED, REPLY, PLUMBING = range(EMPTY + 1, 11)
ROOT, MODEL_CALL, OTHER_SPAN, NOT_ASKED = range(4)

# With tracing off, every row gets the same placeholder.
_NO_ID = re.compile(r"(0x)?[0\s-]*|none|null|nan|n/a|unknown|undefined", re.I)
_MODEL_KIND = re.compile(r"llm|generat|chat|completion", re.I)
_NOT_ASKED_KIND = re.compile(r"embed|tool", re.I)
_ASKED_KIND = re.compile(rf"{_MODEL_KIND.pattern}|agent|chain", re.I)
_PURPOSE = Lookup(["name", "model", "model_id", "operation", "url", "path", "route", "endpoint"])
_CHORE = re.compile(
    r"embed|health[\W_]?check|/healthz?$|heartbeat|\bping\b|liveness|readiness", re.I
)
_REMARK = re.compile(r"comment|reason|explanation|feedback|name|metadata|time|_at$", re.I)
_PROSE = re.compile(r"[^\W\d] [^\W\d]|[^\x00-\x7f]{4}")
_SPAN = ("span_id", "context.span_id", "run_id", "observation_id", "id")
_NOT_THE_USER = ASSISTANT_ROLES | {"system", "developer", "tool", "function"}


class Log:
    """The numbers of a log, with an item in `times`, `digests` and `states` for each whole row.

    Which rows count is only known at the end, as a trace's root may come last or in another shard.
    """

    def __init__(
        self, tables: Sequence[RowSource], options: ReadOptions, usual_scores: Sequence[str]
    ) -> None:
        self.tables, self.options, self.usual_scores = tables, options, usual_scores
        self.filter = Filter(options.where or "")
        self.clock = Clock(options.date_order, self._time_values)
        self.marks = marks.Marks(options)
        self.broken: Counter[str] = Counter()
        self.times, self.digests, self.states = array("d"), array("q"), array("b")
        self.scores, self.score_times = array("d"), array("d")
        # Only for the rows that have any: the row's number, and then its values. 0 is "none".
        self._spans, self._senders = array("q"), array("q")
        # The first of each kind of trouble. Whether it matters is decided later.
        self.first_broken = self.first_ambiguous = self.first_unclear_date = ""
        self._used: list[tuple[str, dict[str, None]]] = []
        self._finders: list[tuple[int, QueryFinder]] = []
        self._trace, self._parent = Lookup(names.TRACE), Lookup(names.PARENT)
        self._span, self._kind = Lookup(_SPAN), Lookup(names.SPAN_KIND)

    @property
    def records(self) -> int:
        return len(self.states) + self.broken.total()

    def spans(self) -> np.ndarray:
        """Five rows: the number of each traced row, its trace, its id, its parent, its rank."""
        return np.frombuffer(self._spans, np.int64).reshape(-1, 5).T

    def senders(self) -> np.ndarray:
        """Four rows: the number of each marked row, its user, conversation and kind of event."""
        return np.frombuffer(self._senders, np.int64).reshape(-1, 4).T

    def fields(self, ranks: Container[int]) -> dict[str, str]:
        """The fields used. Query fields count only for the `ranks` of span that gave queries."""
        queries = [("query", finder.used) for rank, finder in self._finders if rank in ranks]
        return fields_used(
            [*queries, *self._used, ("trace", self._trace.used), *self.marks.fields()]
        )

    def read(self, keep: Callable[[str, str | None, Row | None], None]) -> None:
        """Give `keep` each row's query, its label, and what is only read if it is sampled."""
        for table in self.tables:
            self._read(table, keep)
        has_query = (np.frombuffer(self.states, np.int8) <= FILTERED).any()
        if has_query and (unseen := self.filter.unseen_paths()):
            raise InputError(
                f'where: no row of {self.tables[0].file.name} has "{unseen[0]}".'
                + self.tables[0].field_hint()
            )

    def _read(self, table: RowSource, keep: Callable[[str, str | None, Row | None], None]) -> None:
        options = self.options
        named = table.if_present(options.query_field)
        finders = [QueryFinder(named, options.strip_pattern) for _ in range(NOT_ASKED + 1)]
        self._finders += enumerate(finders)
        time = Field(names.TIME, table.if_present(options.time_field))
        label = Lookup(names.LABEL, options.label_field)
        score = Lookup(self.usual_scores, options.reranker_field)
        self._used += [("time", time.used), ("label", label.used), ("reranker", score.used)]
        asked = Field(sorted(names.QUERY), named)

        @lru_cache(maxsize=1024)
        def plan(keys: Keys) -> tuple[Any, ...]:
            tracing = [f.places(keys) for f in (self._trace, self._span, self._parent, self._kind)]
            marked = self.marks.plan(keys)
            return (
                finders[ROOT].plain_key(keys),
                time_places(time, keys),
                label.places(keys),
                score.places(keys),
                tracing if tracing[0] else None,
                marked if any(marked) else None,
                detail_keys(keys),
            )

        filtering, read_time = bool(self.filter.conditions), self.clock.seconds
        times, digests, states = self.times, self.digests, self.states
        for place, row in table.values():
            number = len(states)
            if number >= MAX_LOG_ROWS:
                raise _too_long(table)
            if type(row) is not dict:
                if isinstance(row, Broken):
                    self._note_broken(table, place, row)
                    continue
                row = as_row(row)
            key, when, labels, scores, tracing, marked, details = plan(tuple(row))

            rank = self._note_span(row, number, tracing, named) if tracing else ROOT
            is_reply = marked and self._note_sender(row, number, marked)
            rest = {name: row[name] for name in details} if details else None
            finder, text = finders[rank], row.get(key)
            # Most rows of most logs have their text under one plain key.
            if type(text) is str and (text := clean(text)) and text[0] not in "[{":
                finder.used[key] = None
                if finder.template:
                    text = finder.strip(text)
                state = standing(text)
            else:
                text, state, rest = self._search(row, finder, rest, table, place)

            if is_reply:
                state, rest = REPLY, row
            elif rank == NOT_ASKED:
                state = PLUMBING
            elif not text:
                state = self._why_no_query(row, asked, tracing)
            dropped = filtering and not self.filter.keeps(row, text)
            if dropped:
                state = FILTERED if state < FILTERED else max(state, DROPPED)

            # The first field that reads as a time: "time" may be a duration, next to a "date".
            seconds = None
            try:
                for name, getter in when:
                    if (seconds := read_time(getter(row), name)) is not None:
                        time.used[name] = None
                        break
            except UnclearDate as error:
                unclear = f"{table.where(place)}: {error}."
                self.first_unclear_date = self.first_unclear_date or unclear
            if scores and not dropped and (value := score.first(scores, row)) is not None:
                self._note_score(value, seconds or nan)
            times.append(seconds or nan)
            digests.append(hash(text))
            states.append(state)
            keep(text, as_label(label.first(labels, row)) if labels else None, rest)

    def _search(
        self, row: Row, finder: QueryFinder, rest: Row | None, table: RowSource, place: Place
    ) -> tuple[str, int, Row | None]:
        try:
            text = finder.text(row)
        except Ambiguous as error:
            self.first_ambiguous = self.first_ambiguous or f"{table.where(place)}: {error}."
            return "?", AMBIGUOUS, rest
        state = standing(text)
        if text and state != ASKS and (earlier := earlier_question(row, finder)):
            # The row's own answer and contexts are those of the follow-up.
            return earlier[0], RECALLED, {RECALLED_REPLY: earlier[1]}
        return text, state, rest

    def _why_no_query(self, row: Row, asked: Field, tracing: Sequence[Places] | None) -> int:
        if any(_CHORE.search(str(value)) for _, value in _PURPOSE.all(row)):
            return PLUMBING
        if asked.keys_in(row):
            return BLANK
        # A vote on a row of its own. With prose beside it, that may be the query, renamed.
        if self.marks.feedback.last_row == len(self.states) or is_a_score(tuple(row)):
            others = (value for key, value in row.items() if not _REMARK.search(key))
            if not any(type(value) is str and _PROSE.search(value) for value in others):
                return PLUMBING
        # An export of spans also holds web requests and database calls, which ask nothing.
        if tracing and any(names.fold(key).startswith("attributes") for key in row):
            return NO_FIELD if _ASKED_KIND.search(str(self._kind.first(tracing[3], row))) else PLUMBING
        return NO_FIELD

    def _note_broken(self, table: RowSource, place: Place, row: Broken) -> None:
        self.broken[row.reason] += 1
        self.first_broken = self.first_broken or f"{table.where(place)}: {row.reason}"
        if self.records > MAX_LOG_ROWS:
            raise _too_long(table)

    def _time_values(self) -> Iterator[Any]:
        for table in self.tables:
            time = Field(names.TIME, table.if_present(self.options.time_field))
            for _, value in table.values():
                row = as_row(value)
                yield from (getter(row) for _, getter in time_places(time, tuple(row)))

    def _note_score(self, value: Any, seconds: float) -> None:
        """A row with a score for each document counts with its best."""
        if type(value) is not float or value - value:  # NaN and infinity leave a difference
            value = unwrap(value)
            try:
                numbers = map(as_number, value if isinstance(value, list) else [value])
                value = max(number for number in numbers if number is not None)
            except ValueError:  # not a number, or none at all
                return
        self.scores.append(value)
        self.score_times.append(seconds)

    def _note_span(
        self, row: Row, number: int, tracing: Sequence[Places], named: str | None
    ) -> int:
        """Returns the span's rank."""
        traces, ids, parents, kinds = tracing
        trace = _id_number(self._trace.first(traces, row))
        parent = _id_number(self._parent.first(parents, row)) if parents else 0
        rank = _rank(str(self._kind.first(kinds, row) or "llm")) if kinds else MODEL_CALL
        if rank == NOT_ASKED and named:
            rank = OTHER_SPAN
        if rank != NOT_ASKED and not parent:
            rank = ROOT
        if trace:
            own = hash(str(self._span.first(ids, row))) if ids else 0
            self._spans.extend((number, trace, own, parent, rank))
        return rank

    def _note_sender(self, row: Row, number: int, plan: marks.Plan) -> bool:
        """Returns whether someone other than the user is speaking."""
        if not (found := self.marks.read(row, number, plan, {})):
            return False
        user = found.get(marks.USER)
        conversation, event = found.get(marks.CONVERSATION, ""), found.get(marks.EVENT, "")
        self._senders.extend(
            (number, marks.user_number(user) if user else 0, hash(conversation), hash(event))
        )
        return marks.SPEAKER in found and found[marks.SPEAKER].lower() in _NOT_THE_USER


def _id_number(value: Any) -> int:
    return 0 if value is None or _NO_ID.fullmatch(text := str(value)) else hash(text)


@lru_cache(maxsize=256)
def _rank(kind: str) -> int:
    if _NOT_ASKED_KIND.search(kind):
        return NOT_ASKED
    return MODEL_CALL if _MODEL_KIND.search(kind) else OTHER_SPAN


def _too_long(table: RowSource) -> InputError:
    return InputError(
        f"{table.file.name}: the log has more than the limit of {MAX_LOG_ROWS:,} rows. "
        "Sample it where it is stored: docs/traffic.md has the query."
    )
