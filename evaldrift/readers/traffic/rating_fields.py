"""Find users' ratings in the fields of a row, and collect them by column.

A word such as "up" or "4/5" is scaled here. A bare number is left to rating_scales.py, which sees
its whole column.
"""

from __future__ import annotations

import re
from array import array
from collections import defaultdict
from functools import lru_cache
from itertools import chain
from typing import Any

from evaldrift.readers import field_names
from evaldrift.readers.chat_roles import USER_ROLES
from evaldrift.readers.field_names import fold
from evaldrift.readers.fields import Field, Keys, Row, steps_of
from evaldrift.readers.options import alternatives
from evaldrift.readers.publishable import TrustedName
from evaldrift.readers.shapes.chats import role_of, text_of
from evaldrift.readers.traffic import row_kinds
from evaldrift.readers.traffic.changed_votes import replaced_in_list
from evaldrift.readers.traffic.follow_up_words import kind_of_turn
from evaldrift.readers.values import number_or_none, objects_in, unwrap

NO_ROW = -1  # A vote that was replaced rates no row, but still shows its column's scale.
_PARENTS_OF_RATINGS = field_names.LOGGED_SCORE_GROUP | {"feedback"}
_GROUPS_IN_A_TURN = field_names.LOGGED_SCORE_GROUP | {"metadata"}
_TURNS = Field(field_names.CHAT_TURNS)
_MACHINE_SOURCES = {"eval", "llm", "code", "model", "auto_eval", "agent", "decision"}
_FLAGS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
_THUMB = r"thumbs?[\W_]*{}"
_WORDS_BY_RATING = {
    1.0: re.compile(
        rf":?({_THUMB.format('up')}|up(voted?)?|liked?|good|great|positive|pos|helpful|useful"
        r"|satisfied|happy|correct|\+1?):?|[👍😀😃😊🙂❤✅]\W*"
    ),
    0.0: re.compile(
        rf":?({_THUMB.format('down')}|down(voted?)?|disliked?|bad|poor|negative|neg|wrong"
        r"|(not|un|dis|in)[\W_]*(helpful|useful|satisfied|happy|correct)):?|:-1:|[👎😞🙁☹😠😡❌]\W*"
    ),
    0.5: re.compile(r"neutral|😐"),
}
_EXPLICIT_THUMB = re.compile(rf"{_THUMB.format('(up|down)')}|[👍👎]\W*", re.I)
_OUT_OF = re.compile(r"(\d(?:\.\d)?|10) ?(?:(?:/|of|out of) ?(5|10)(?: stars)?|stars?)")
_LONGEST_WORDED_RATING = 29  # characters
_MAX_DEPTH = 3


class _Scaled(float):
    """A rating that is known to run from 0 for bad to 1 for good."""


def may_hold_ratings(key: str) -> bool:
    name = fold(key)
    return (
        fold(key.partition(".")[0]) in _PARENTS_OF_RATINGS
        or name in field_names.CHAT
        or name in field_names.CHAT_WRAPPER
        or name == "label"
        or bool(field_names.RATING.fullmatch(name))
    )


def is_score_row(keys: Keys) -> bool:
    """Return whether a row with these keys may be one named score, or be joined to one."""
    has_name = any(name in keys for name in field_names.LOGGED_SCORE_NAME)
    return has_name and any(name in keys for name in field_names.SCORE_ROW_SIGN)


class RatingColumns:
    """The ratings of a log. In each column's array, a row's number and its value alternate."""

    def __init__(self, setting: str | None, stated_range: tuple[float, float] | None) -> None:
        self.stated_range = stated_range
        # This maps the last step of each path in `feedback-field` to the whole path.
        self.named = {fold(steps_of(path)[-1]): TrustedName(path) for path in alternatives(setting)}
        self.unscaled: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self.scaled: dict[str, array[float]] = defaultdict(lambda: array("d"))
        # Whether true is good depends on the column's name.
        self.flags: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self.recently_rated: set[int] = set()  # The caller empties this for each batch of rows.
        self._column_for = lru_cache(maxsize=1024)(self._find_column)
        self._may_rate_turn = lru_cache(maxsize=1024)(self._is_rating_key_of_turn)

    def names(self) -> list[str]:
        return sorted({*self.unscaled, *self.scaled, *self.flags})

    def search(self, row: int, key: str, value: Any) -> None:
        """Collect any ratings under a key that `may_hold_ratings`. For a score row, it is ""."""
        name = fold(key)
        if not key:
            self._search_scores(row, [value])
        elif name in field_names.CHAT:
            self._search_turns(row, value)
        elif name in field_names.CHAT_WRAPPER:
            if type(value) is dict:
                self._search_turns(row, _TURNS.get(value))
        elif name == "label":
            if not self.named and type(value) is str and _EXPLICIT_THUMB.fullmatch(value):
                self.add(row, "label", value)
        elif name in field_names.LOGGED_SCORE_GROUP:
            self._search_scores(row, unwrap(value))
        elif column := self._column_for(key):
            self.add(row, column, value)

    def add(self, row: int, column: str, value: Any, depth: int = 0) -> None:
        """Collect the value of a field that is known to hold ratings."""
        if type(value) is str:
            if len(value) <= _LONGEST_WORDED_RATING and value[:1] not in "[{":
                value = _parse_rating(value)
            else:
                value = unwrap(value)
        kind = type(value)
        if kind is _Scaled:
            self.scaled[column].extend((row, value))
            self.recently_rated.add(row)
        elif kind is bool:
            self.flags[column].extend((row, value))
            self.recently_rated.add(row)
        elif kind is dict or kind is list:
            if depth < _MAX_DEPTH:
                self._add_votes(row, column, self._values_inside(value), depth + 1)
        elif value is not None and kind is not str:
            number = number_or_none(value)
            if number is not None:
                self.unscaled[column].extend((row, number))
                self.recently_rated.add(row)

    def _add_votes(self, row: int, column: str, votes: list[Any], depth: int) -> None:
        if len(votes) == 1:
            self.add(row, column, votes[0], depth)
            return
        for vote, is_replaced in zip(votes, replaced_in_list(votes), strict=True):
            self.add(NO_ROW if is_replaced else row, column, vote, depth)

    def _find_column(self, name: str) -> str | None:
        """Return the column for a score of this name, or None if it is not a user's rating.

        Columns are shown in reports, so each has a usual name or one from the settings.
        """
        if self.named:
            return self.named.get(fold(name.rpartition(".")[2]))
        return name if _is_rating_name(name) else None

    def _is_rating_key_of_turn(self, key: str) -> bool:
        return bool(self._column_for(key)) or fold(key) in _GROUPS_IN_A_TURN

    def _values_inside(self, value: Row | list[Any]) -> list[Any]:
        if isinstance(value, list):
            return [item for item in value if self._may_be_rating(item)]
        if _is_by_machine(value):
            return []
        # Langfuse's older scores give a category the value 0, and its word beside that.
        is_category = value.get("dataType", value.get("data_type")) == "CATEGORICAL"
        if is_category and not _is_word(value.get("value")):
            return [value.get("stringValue", value.get("string_value"))]
        for key in chain(field_names.LOGGED_SCORE_VALUE, filter(_is_rating_name, value)):
            if value.get(key) not in (None, ""):
                return [value[key]]
        # LangSmith counts the words that users chose under "values".
        if isinstance(value.get("values"), dict):
            return [list(value["values"])]
        return []

    def _may_be_rating(self, item: Any) -> bool:
        if not isinstance(item, dict):
            return True
        if _is_by_machine(item):
            return False
        name = _score_name(item)
        return name is None or _is_rating_name(name) or bool(self._column_for(name))

    def _search_scores(self, row: int, scores: Any) -> None:
        if isinstance(scores, dict):
            for name, value in scores.items():
                if column := self._column_for(name):
                    self.add(row, column, value)
            return
        votes_by_column: dict[str, list[Row]] = {}
        for item in objects_in(scores):
            score = _with_attributes(item)
            column = self._column_for(_score_name(score) or "")
            if column and not _is_by_machine(score):
                votes_by_column.setdefault(column, []).append(score)
        for column, votes in votes_by_column.items():
            self._add_votes(row, column, votes, depth=0)

    def _search_turns(self, row: int, turns: Any) -> None:
        """Collect the ratings on a chat's turns since its last question."""
        if type(turns) is not list:
            return
        keys = {key for turn in turns if type(turn) is dict for key in turn}
        rating_keys = list(filter(self._may_rate_turn, keys))
        if not rating_keys:
            return
        for turn in reversed(turns):
            if type(turn) is dict:
                for key in turn.keys() & rating_keys:
                    if column := self._column_for(key):
                        self.add(row, column, turn[key])
                    else:
                        self._search_scores(row, turn[key])
            if role_of(turn) in USER_ROLES and kind_of_turn(text_of(turn)) == row_kinds.QUESTION:
                return


@lru_cache(maxsize=1024)
def _is_rating_name(name: str) -> bool:
    parent, _, inner = name.partition(".")
    if fold(parent) in _PARENTS_OF_RATINGS and field_names.RATING.fullmatch(fold(inner)):
        return True
    return bool(field_names.RATING.fullmatch(fold(name))) and len(name) < 40


@lru_cache(maxsize=1024)
def _parse_rating(text: str) -> float | None:
    text = text.strip().lower()
    if text in _FLAGS:
        return _FLAGS[text]
    for rating, words in _WORDS_BY_RATING.items():
        if words.fullmatch(text):
            return _Scaled(rating)
    if re.fullmatch(r"[★⭐\ufe0f]+☆*", text):
        text = f"{text.count('★') + text.count('⭐')} stars"
    if match := _OUT_OF.fullmatch(text):
        given, top = float(match[1]), float(match[2] or 5)
        return _Scaled(min(max((given - 1) / (top - 1), 0), 1))
    return number_or_none(text)


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and number_or_none(value) is None


def _score_name(score: Row) -> str | None:
    for key in field_names.LOGGED_SCORE_NAME:
        if isinstance(score.get(key), str):
            return score[key]
    return None


def _is_by_machine(score: Row) -> bool:
    source = score.get("annotator_kind") or score.get("source") or score.get("feedback_source")
    if isinstance(source, dict):
        source = source.get("type")
    return str(source).lower() in _MACHINE_SOURCES


def _with_attributes(item: Row) -> Row:
    """Lift the attributes of a span's event to its top level. OTLP lists them as typed pairs."""
    attributes = item.get("attributes")
    if attributes is None:
        return item
    if isinstance(attributes, dict):
        return item | attributes
    lifted = dict(item)
    for pair in objects_in(attributes):
        typed = pair.get("value")
        if isinstance(typed, dict):
            lifted[str(pair.get("key"))] = next(iter(typed.values()), None)
    return lifted
