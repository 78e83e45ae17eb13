"""What the rows of one file ask, and when. Rows with the same keys are read a column at a time."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from math import nan
from operator import itemgetter
from typing import Any, NamedTuple

from evaldrift.readers import names
from evaldrift.readers.fields import Field, Keys, Row
from evaldrift.readers.formats.opening import RowSource
from evaldrift.readers.formats.streams import Place
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.chats import earlier_question
from evaldrift.readers.shapes.details import RECALLED_REPLY, detail_keys
from evaldrift.readers.shapes.feedback import is_a_score
from evaldrift.readers.shapes.filters import Filter
from evaldrift.readers.shapes.follow_ups import ASKS, EMPTY, standing
from evaldrift.readers.shapes.lookups import Lookup, Places
from evaldrift.readers.shapes.marks import Marks
from evaldrift.readers.shapes.queries import Ambiguous, QueryFinder
from evaldrift.readers.shapes.spans import NOT_ASKED, ROOT, Spans
from evaldrift.readers.shapes.times import Clock, UnclearDate, time_places
from evaldrift.readers.values import as_label, as_number, clean, unwrap

# What a row is, after the ASKS, LEANS and EMPTY of its text. RECALLED gives an earlier turn of its
# chat, as the last one follows up. Those up to FILTERED have a query, and the rest have none.
RECALLED, AMBIGUOUS, FILTERED, BLANK, NO_FIELD, DROPPED, REPLY, PLUMBING = range(EMPTY + 1, 11)

_PURPOSE = Lookup(["name", "model", "model_id", "operation", "url", "path", "route", "endpoint"])
_CHORE = re.compile(r"embed|health[\W_]?check|/healthz?$|heartbeat|\bping\b|liveness|readiness")
_REMARK = re.compile(r"comment|reason|explanation|feedback|name|metadata|time|_at$", re.I)
_PROSE = re.compile(r"[^\W\d] [^\W\d]|[^\x00-\x7f]{4}")

_JSON_STARTS = '[{"'


class Columns(NamedTuple):
    texts: Sequence[str]
    states: Sequence[int]
    times: Sequence[float]
    scores: Sequence[float | None]
    labels: Sequence[str | None]
    details: Sequence[Row | None]  # what is only read if the row is sampled


class Shared(NamedTuple):
    """What the files of one log have in common."""

    clock: Clock
    filter: Filter
    spans: Spans
    marks: Marks


class RowReader:
    def __init__(
        self, table: RowSource, options: ReadOptions, usual_scores: Sequence[str], shared: Shared
    ) -> None:
        self.table, self.shared = table, shared
        self.named = named = table.if_present(options.query_field)
        # One for each rank of span, since each remembers the fields that it used.
        self.finders = [QueryFinder(named, options.strip_pattern) for _ in range(NOT_ASKED + 1)]
        self.time = Field(names.TIME, table.if_present(options.time_field))
        self.label = Lookup(names.LABEL, options.label_field)
        self.score = Lookup(usual_scores, options.reranker_field)
        # The first of each kind of trouble. Whether it matters is decided later.
        self.first_ambiguous = self.first_unclear_date = ""
        self._asked = Field(sorted(names.QUERY), named)
        self._plan = lru_cache(maxsize=1024)(self._make_plan)

    def _make_plan(self, keys: Keys) -> tuple[str | None, Places, Keys]:
        return self.finders[ROOT].plain_key(keys), time_places(self.time, keys), detail_keys(keys)

    def read(
        self, keys: Keys, rows: Sequence[Row], numbers: Sequence[int], places: Sequence[Place]
    ) -> Columns:
        key, when, wanted = self._plan(keys)
        ranks = self.shared.spans.note(keys, rows, numbers, tools_ask=bool(self.named))
        replies, voters = self.shared.marks.note(keys, rows, numbers)
        details: list[Row | None] = [None] * len(rows)
        if wanted:
            details = [{name: row[name] for name in wanted} for row in rows]

        texts = self._plain_texts(key, rows, ranks)
        states = [standing(text) if text else EMPTY for text in texts]
        for at in [at for at, text in enumerate(texts) if not text or text[0] in _JSON_STARTS]:
            row = rows[at]
            texts[at], states[at], recalled = self._search(row, ranks[at], places[at])
            details[at] = recalled or details[at]
            if not texts[at]:
                states[at] = self._why_no_query(row, numbers[at] in voters)
        if replies or NOT_ASKED in ranks:
            for at, number in enumerate(numbers):
                if number in replies:
                    states[at], details[at] = REPLY, rows[at]
                elif ranks[at] == NOT_ASKED:
                    states[at] = PLUMBING

        scores = list(map(_best, self.score.column(keys, rows))) or [None] * len(rows)
        if self.shared.filter.conditions:
            for at, row in enumerate(rows):
                if not self.shared.filter.keeps(row, texts[at]):
                    states[at] = FILTERED if states[at] < FILTERED else max(states[at], DROPPED)
                    scores[at] = None
        labels = list(map(as_label, self.label.column(keys, rows))) or [None] * len(rows)
        return Columns(texts, states, self._times(when, rows, places), scores, labels, details)

    def _plain_texts(self, key: str | None, rows: Sequence[Row], ranks: Sequence[int]) -> list[str]:
        """Most rows of most logs have their text under one plain key. The rest get ""."""
        if key is None:
            return [""] * len(rows)
        texts = [clean(text) if type(text) is str else "" for text in map(itemgetter(key), rows)]
        for rank in set(ranks):
            if any(
                r == rank and t[:1] not in _JSON_STARTS for r, t in zip(ranks, texts, strict=True)
            ):
                self.finders[rank].used[key] = None
        finder = self.finders[ROOT]
        if finder.template:
            return [finder.strip(text) if text[:1] not in _JSON_STARTS else "" for text in texts]
        return texts

    def _search(self, row: Row, rank: int, place: Place) -> tuple[str, int, Row | None]:
        finder = self.finders[rank]
        try:
            text = finder.text(row)
        except Ambiguous as error:
            self.first_ambiguous = self.first_ambiguous or f"{self.table.where(place)}: {error}."
            return "?", AMBIGUOUS, None
        state = standing(text)
        if text and state != ASKS and (earlier := earlier_question(row, finder)):
            # The row's own answer and contexts are those of the follow-up.
            return earlier[0], RECALLED, {RECALLED_REPLY: earlier[1]}
        return text, state, None

    def _why_no_query(self, row: Row, votes: bool) -> int:
        if any(_CHORE.search(str(value).lower()) for _, value in _PURPOSE.all(row)):
            return PLUMBING
        if self._asked.keys_in(row):
            return BLANK
        # A vote on a row of its own. With prose beside it, that may be the query, renamed.
        if votes or is_a_score(tuple(row)):
            others = (value for key, value in row.items() if not _REMARK.search(key))
            if not any(type(value) is str and _PROSE.search(value) for value in others):
                return PLUMBING
        return PLUMBING if self.shared.spans.asks_nothing(row) else NO_FIELD

    def _times(self, when: Places, rows: Sequence[Row], places: Sequence[Place]) -> Sequence[float]:
        if not when:
            return [nan] * len(rows)
        name, getter = when[0]
        if times := self.shared.clock.all_usual(list(map(getter, rows))):
            self.time.used[name] = None
            return times
        return [self._time(when, row, place) for row, place in zip(rows, places, strict=True)]

    def _time(self, when: Places, row: Row, place: Place) -> float:
        """The first field that reads as a time: "time" may be a duration, next to a "date"."""
        try:
            for name, getter in when:
                if (seconds := self.shared.clock.seconds(getter(row), name)) is not None:
                    self.time.used[name] = None
                    return seconds
        except UnclearDate as error:
            unclear = f"{self.table.where(place)}: {error}."
            self.first_unclear_date = self.first_unclear_date or unclear
        return nan


def _best(value: Any) -> float | None:
    """A row with a score for each document counts with its best."""
    if value is None or (type(value) is float and value - value == 0):  # not NaN or infinity
        return value
    value = unwrap(value)
    try:
        numbers = map(as_number, value if isinstance(value, list) else [value])
        return max(number for number in numbers if number is not None)
    except ValueError:  # not a number, or none at all
        return None
