"""Read the query, kind, time, label and reranker score of each row in one file of a log.

For speed, rows that have the same keys are read together, a column at a time.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import isfinite, nan
from operator import itemgetter
from typing import Any, NamedTuple

from evaldrift.readers import field_names
from evaldrift.readers.field_names import fold
from evaldrift.readers.fields import Field, Keys, NamedGetters, Row, by_folded_name
from evaldrift.readers.formats.opening import RowSource
from evaldrift.readers.formats.streams import Place
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.queries import AmbiguousQuery, QueryFinder
from evaldrift.readers.timestamps import TimeParser, UnclearDate, parse_uniform_times
from evaldrift.readers.traffic import row_kinds, traces
from evaldrift.readers.traffic.answer_fields import answer_keys
from evaldrift.readers.traffic.chat_questions import question_in
from evaldrift.readers.traffic.follow_up_words import kind_of_turn
from evaldrift.readers.traffic.identity import IdentityReader
from evaldrift.readers.traffic.machine_rows import BotMarks, bot_marks, marked_as_bots
from evaldrift.readers.traffic.rating_fields import is_score_row
from evaldrift.readers.traffic.where import WhereFilter
from evaldrift.readers.values import as_label, as_number, clean, unwrap

_OPERATION = Field(field_names.OPERATION)
# These are tried if a row has none of the usual names for a time.
_RARE_TIME = Field((*field_names.NESTED_TIME, *field_names.RARE_TIME))
_EMBEDDING_OR_HEALTH_CHECK = re.compile(
    r"embed|health[\W_]?check|/healthz?$|heartbeat|\bping\b|liveness|readiness"
)
_KEY_OF_A_RATING_ROW = re.compile(
    r"comment|reason|explanation|feedback|name|metadata|time|_at$", re.I
)
_PROSE = re.compile(r"[^\W\d] [^\W\d]|[^\x00-\x7f]{4}")
# A text that starts so is empty or may be JSON, and needs the full search for a query.
_NOT_PLAIN_STARTS = frozenset(("", "[", "{", '"'))


class Columns(NamedTuple):
    texts: Sequence[str]
    kinds: Sequence[int]
    times: Sequence[float]
    scores: Sequence[float | None]
    labels: Sequence[str | None]
    answer_fields: Sequence[Row | None]  # These are only looked into if the row is sampled.


@dataclass
class FirstProblems:
    """The message for the first problem of each kind. Whether it matters is decided later."""

    broken_row: str = ""
    ambiguous_query: str = ""
    unclear_date: str = ""


@dataclass(frozen=True)
class SharedByFiles:
    time_parser: TimeParser
    where: WhereFilter
    spans: traces.SpanReader
    identities: IdentityReader
    problems: FirstProblems
    template_turns: frozenset[str]


class _Plan(NamedTuple):
    """Where to look in rows that have a certain set of keys."""

    query_key: str | None
    time_getters: NamedGetters
    answer_keys: Keys
    bot_marks: BotMarks


class RowReader:
    def __init__(
        self,
        table: RowSource,
        options: ReadOptions,
        score_fields: Sequence[str],
        shared: SharedByFiles,
    ) -> None:
        self.table = table
        self._shared = shared
        self._query_setting = table.setting_if_present(options.query_field)
        self._strip_pattern = options.strip_pattern
        # Each type of span has its own, since a finder remembers the fields that it used.
        self.query_finders = {span_type: self.new_finder() for span_type in traces.SPAN_TYPES}
        self.time = Field(field_names.TIME, table.setting_if_present(options.time_field))
        self.label = Field(field_names.LABEL, options.label_field)
        self.score = Field(score_fields, options.reranker_field)
        self._query_field = Field(sorted(field_names.QUERY), self._query_setting)
        self._plan = lru_cache(maxsize=1024)(self._make_plan)

    def new_finder(self) -> QueryFinder:
        return QueryFinder(self._query_setting, self._strip_pattern)

    def read(
        self, keys: Keys, rows: Sequence[Row], numbers: Sequence[int], places: Sequence[Place]
    ) -> Columns:
        """Read rows that all have `keys`. `numbers` are their indices in the whole log."""
        plan = self._plan(keys)
        span_types = self._shared.spans.read(
            keys, rows, numbers, tools_may_ask=bool(self._query_setting)
        )
        replies, rated = self._shared.identities.read(keys, rows, numbers)
        answer_fields = _only_keys(plan.answer_keys, rows)

        texts = self._plain_texts(plan.query_key, rows, span_types)
        kinds = list(map(kind_of_turn, texts))
        to_search = [index for index, text in enumerate(texts) if text[:1] in _NOT_PLAIN_STARTS]
        for index in to_search:
            row = rows[index]
            text, kind, earlier_answer = self._search(row, span_types[index], places[index])
            if not text:
                kind = self._kind_without_query(row, is_rated=numbers[index] in rated)
            texts[index], kinds[index] = text, kind
            if earlier_answer:
                answer_fields[index] = earlier_answer

        for index in marked_as_bots(plan.bot_marks, rows):
            if kinds[index] in row_kinds.KEPT_QUERY:
                kinds[index] = row_kinds.MARKED_AS_BOT
        if replies or traces.TOOL_OR_EMBEDDING in span_types:
            for index, number in enumerate(numbers):
                if number in replies:
                    kinds[index] = row_kinds.REPLY
                    answer_fields[index] = rows[index]
                elif span_types[index] == traces.TOOL_OR_EMBEDDING:
                    kinds[index] = row_kinds.ASKS_NOTHING

        scores = list(map(_best_score, self.score.column(keys, rows))) or [None] * len(rows)
        if self._shared.where.conditions:
            for index, row in enumerate(rows):
                if not self._passes_where(row, texts[index], kinds[index]):
                    kinds[index] = row_kinds.after_failing_where(kinds[index])
                    scores[index] = None
        labels = list(map(as_label, self.label.column(keys, rows))) or [None] * len(rows)
        times = self._times(plan.time_getters, rows, places)
        return Columns(texts, kinds, times, scores, labels, answer_fields)

    def _passes_where(self, row: Row, text: str, kind: int) -> bool:
        where = self._shared.where
        # A placeholder is as good as no query, so `query != null` drops it too.
        if kind == row_kinds.PLACEHOLDER and not where.keeps(row, ""):
            return False
        return where.keeps(row, text)

    def _make_plan(self, keys: Keys) -> _Plan:
        query_key = self.query_finders[traces.ROOT].plain_key(keys)
        return _Plan(query_key, time_getters(self.time, keys), answer_keys(keys), bot_marks(keys))

    def _plain_texts(
        self, key: str | None, rows: Sequence[Row], span_types: Sequence[int]
    ) -> list[str]:
        """Return the text under `key`, where most rows of most logs have it, or else ""."""
        if key is None:
            return [""] * len(rows)
        values = map(itemgetter(key), rows)
        texts = [clean(value) if type(value) is str else "" for value in values]
        for span_type in set(span_types):
            pairs = zip(span_types, texts, strict=True)
            if any(own == span_type and text[:1] not in _NOT_PLAIN_STARTS for own, text in pairs):
                self.query_finders[span_type].used[key] = None
        finder = self.query_finders[traces.ROOT]
        if finder.strip_pattern:
            return ["" if text[:1] in _NOT_PLAIN_STARTS else finder.strip(text) for text in texts]
        return texts

    def _search(self, row: Row, span_type: int, place: Place) -> tuple[str, int, Row | None]:
        """Return the row's query and kind, and the answer if the query is an earlier turn."""
        finder = self.query_finders[span_type]
        try:
            text = finder.text(row)
        except AmbiguousQuery as error:
            problems = self._shared.problems
            if not problems.ambiguous_query:
                problems.ambiguous_query = f"{self.table.where(place)}: {error}."
            return "?", row_kinds.AMBIGUOUS, None
        if not text:
            return "", row_kinds.BLANK_QUERY, None
        question = question_in(row, text, finder, self._shared.template_turns)
        if question.kind == row_kinds.EARLIER_QUESTION:
            # The row's own answer and contexts belong to the follow-up, so they are replaced.
            return question.text, question.kind, {"answer": question.reply}
        return question.text, question.kind, None

    def _kind_without_query(self, row: Row, *, is_rated: bool) -> int:
        operations = (str(value).lower() for _, value in _OPERATION.all_values(row))
        if any(map(_EMBEDDING_OR_HEALTH_CHECK.search, operations)):
            return row_kinds.ASKS_NOTHING
        if self._query_field.keys_in(row):
            return row_kinds.BLANK_QUERY
        # A rating may have a row of its own, but prose beside it may be the query under a new name.
        if (is_rated or is_score_row(tuple(row))) and not _has_unexplained_prose(row):
            return row_kinds.ASKS_NOTHING
        if self._shared.spans.is_unrelated_span(row):
            return row_kinds.ASKS_NOTHING
        return row_kinds.NO_QUERY_FIELD

    def _times(
        self, getters: NamedGetters, rows: Sequence[Row], places: Sequence[Place]
    ) -> Sequence[float]:
        if not getters:
            return [nan] * len(rows)
        name, getter = getters[0]
        if times := parse_uniform_times(list(map(getter, rows))):
            self.time.used[name] = None
            return times
        return [self._time(getters, row, place) for row, place in zip(rows, places, strict=True)]

    def _time(self, getters: NamedGetters, row: Row, place: Place) -> float:
        """Use the first field that reads as a time, since "time" may be a duration."""
        try:
            for name, getter in getters:
                seconds = self._shared.time_parser.seconds(getter(row), name)
                if seconds is not None:
                    self.time.used[name] = None
                    return seconds
        except UnclearDate as error:
            problems = self._shared.problems
            if not problems.unclear_date:
                problems.unclear_date = f"{self.table.where(place)}: {error}."
        return nan


def time_getters(time: Field, keys: Keys) -> NamedGetters:
    """Return the places where a row's time may be, in order of preference."""
    usual = time.getters(keys)
    if time.named:
        return usual
    usual_names = {name for name, _ in usual}
    created, edited = [], []
    for key in sorted(keys):
        match = field_names.OTHER_TIME.fullmatch(fold(key))
        if not match or key in usual_names:
            continue
        if match["edit"]:
            edited.append((key, itemgetter(key)))
        else:
            created.append((key, itemgetter(key)))
    getters: NamedGetters = [*usual, *created, *edited] or _RARE_TIME.getters(keys)

    date_key, time_key = by_folded_name(keys).get("date"), by_folded_name(keys).get("time")
    if date_key is None or time_key is None:
        return getters

    def date_with_time_of_day(row: Row) -> str | None:
        if not re.match(r"\d\d?:\d\d", str(row[time_key])):
            return None
        return f"{str(row[date_key]).removesuffix(' 00:00:00')} {row[time_key]}"

    return [(f"{date_key}, {time_key}", date_with_time_of_day), *getters]


def _only_keys(keys: Keys, rows: Sequence[Row]) -> list[Row | None]:
    """Return a copy of each row with only `keys`. It goes by column, which is quicker."""
    if not keys:
        return [None] * len(rows)
    first, *others = keys
    copies: list[Any] = [{first: row[first]} for row in rows]
    for key in others:
        for copy, row in zip(copies, rows, strict=True):
            copy[key] = row[key]
    return copies


def _has_unexplained_prose(row: Row) -> bool:
    values = (value for key, value in row.items() if not _KEY_OF_A_RATING_ROW.search(key))
    return any(type(value) is str and _PROSE.search(value) for value in values)


def _best_score(value: Any) -> float | None:
    """Return a row's reranker score. If it has one for each document, return the highest."""
    if value is None or (type(value) is float and isfinite(value)):
        return value
    value = unwrap(value)
    try:
        numbers = map(as_number, value if isinstance(value, list) else [value])
        return max(number for number in numbers if number is not None)
    except ValueError:  # Some value is not a number, or there are none.
        return None
