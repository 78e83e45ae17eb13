"""Find users' ratings in the fields of a row, and collect them by column.

A word such as "up" or "4/5" is scaled here. A bare number is left to rating_scales.py, which sees
its whole column.
"""

from __future__ import annotations

import re
from array import array
from collections import defaultdict
from functools import lru_cache
from typing import Any

from evaldrift.readers import field_names
from evaldrift.readers.chat_roles import USER_ROLES
from evaldrift.readers.field_names import fold
from evaldrift.readers.fields import Keys, Row, steps_of
from evaldrift.readers.options import alternatives
from evaldrift.readers.publishable import TrustedName
from evaldrift.readers.shapes.chats import role_of, text_of
from evaldrift.readers.traffic import row_kinds
from evaldrift.readers.traffic.follow_up_words import kind_of_turn
from evaldrift.readers.values import number_or_none, objects_in, unwrap

_PARENTS_OF_RATINGS = field_names.LOGGED_SCORE_GROUP | {"feedback"}
_MACHINE_SOURCES = {"eval", "llm", "code", "model", "auto_eval", "agent", "decision"}
_THUMB = r"thumbs?[\W_]*{}"
_WORDS_BY_RATING = {
    1.0: re.compile(
        rf":?({_THUMB.format('up')}|up(voted?)?|liked?|good|great|positive|pos|helpful|useful|yes|y"
        r"|true|satisfied|happy|correct|\+1?):?|[👍😀😃😊🙂❤✅]\W*"
    ),
    0.0: re.compile(
        rf":?({_THUMB.format('down')}|down(voted?)?|disliked?|bad|poor|negative|neg|no|n|false|wrong"
        r"|(not|un|dis|in)[\W_]*(helpful|useful|satisfied|happy|correct)):?|:-1:|[👎😞🙁☹😠😡❌]\W*"
    ),
    0.5: re.compile(r"neutral|😐"),
}
_EXPLICIT_THUMB = re.compile(rf"{_THUMB.format('(up|down)')}|[👍👎]\W*", re.I)
_OUT_OF = re.compile(r"(\d(?:\.\d)?|10) ?(?:(?:/|of|out of) ?(5|10)(?: stars)?|stars?)")
_LONGEST_WORDED_RATING = 29  # characters
_MAX_DEPTH = 3


class _Scaled(float):
    """A rating that is known to run from 0 to 1."""


def may_hold_ratings(key: str) -> bool:
    name = fold(key)
    return (
        fold(key.partition(".")[0]) in _PARENTS_OF_RATINGS
        or name in field_names.CHAT
        or name == "label"
        or bool(field_names.RATING.fullmatch(name))
    )


def is_score_row(keys: Keys) -> bool:
    """Return whether a row with these keys may be one named score, or be joined to one."""
    has_name = any(name in keys for name in field_names.LOGGED_SCORE_NAME)
    return has_name and any(name in keys for name in field_names.SCORE_ROW_VALUE)


class RatingColumns:
    """The ratings of a log. In each column's array, a row's number and its value alternate."""

    def __init__(self, setting: str | None) -> None:
        # This maps the last step of each path in `feedback-field` to the whole path.
        self.named = {fold(steps_of(path)[-1]): TrustedName(path) for path in alternatives(setting)}
        self.unscaled: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self.scaled: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self.recently_rated: set[int] = set()  # The caller empties this for each batch of rows.

    def names(self) -> list[str]:
        return sorted({*self.unscaled, *self.scaled})

    def search(self, row: int, key: str, value: Any) -> None:
        """Collect any ratings under a key that `may_hold_ratings`. For a score row, it is ""."""
        name = fold(key)
        if not key:
            self._search_scores(row, [value])
        elif name in field_names.CHAT:
            self._search_turns(row, value)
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
        if isinstance(value, bool | _Scaled):
            self.scaled[column].extend((row, value))
            self.recently_rated.add(row)
        elif isinstance(value, dict | list):
            if depth < _MAX_DEPTH:
                for inner in self._values_inside(value):
                    self.add(row, column, inner, depth + 1)
        elif value is not None and not isinstance(value, str):
            number = number_or_none(value)
            if number is not None:
                self.unscaled[column].extend((row, number))
                self.recently_rated.add(row)

    def _column_for(self, name: str) -> str | None:
        """Return the column for a score of this name, or None if it is not a user's rating.

        Columns are shown in reports, so each has a usual name or one from the settings.
        """
        if self.named:
            return self.named.get(fold(name.rpartition(".")[2]))
        return name if _is_rating_name(name) else None

    def _values_inside(self, value: Row | list[Any]) -> list[Any]:
        if isinstance(value, list):
            return [item for item in value if self._may_be_rating(item)]
        if _is_by_machine(value):
            return []
        # Langfuse gives a category the value 0.
        if value.get("dataType", value.get("data_type")) == "CATEGORICAL":
            return [value.get("stringValue", value.get("string_value"))]
        for key in (*field_names.LOGGED_SCORE_VALUE, *filter(_is_rating_name, value)):
            if value.get(key) not in (None, ""):
                return [value[key]]
        # LangSmith counts the words that users chose under "values".
        if isinstance(value.get("values"), dict):
            return [list(value["values"])]
        return []

    def _may_be_rating(self, item: Any) -> bool:
        name = _score_name(item) if isinstance(item, dict) else None
        return name is None or _is_rating_name(name) or bool(self._column_for(name))

    def _search_scores(self, row: int, scores: Any) -> None:
        if isinstance(scores, dict):
            named_scores = list(scores.items())
        else:
            items = map(_with_attributes, objects_in(scores))
            named_scores = [(_score_name(item) or "", item) for item in items]
        for name, value in named_scores:
            if column := self._column_for(name):
                self.add(row, column, value)

    def _search_turns(self, row: int, turns: Any) -> None:
        """Collect the ratings on a chat's turns since its last question."""
        if type(turns) is not list:
            return
        # A turn with only a role and a content has no rating.
        if not any(type(turn) is dict and len(turn) > 2 for turn in turns):
            return
        for turn in reversed(turns):
            if isinstance(turn, dict):
                for key, value in turn.items():
                    if column := self._column_for(key):
                        self.add(row, column, value)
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
    for rating, words in _WORDS_BY_RATING.items():
        if words.fullmatch(text):
            return _Scaled(rating)
    if re.fullmatch(r"[★⭐\ufe0f]+☆*", text):
        text = f"{text.count('★') + text.count('⭐')} stars"
    if match := _OUT_OF.fullmatch(text):
        given, top = float(match[1]), float(match[2] or 5)
        return _Scaled(min(max((given - 1) / (top - 1), 0), 1))
    return number_or_none(text)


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
    if isinstance(attributes, dict):
        return item | attributes
    lifted = dict(item)
    for pair in objects_in(attributes):
        typed = pair.get("value")
        if isinstance(typed, dict):
            lifted[str(pair.get("key"))] = next(iter(typed.values()), None)
    return lifted
