"""Finding users' votes in a row. What a number means is left to `ratings`, which sees them all."""

from __future__ import annotations

import re
from array import array
from collections import defaultdict
from functools import lru_cache
from typing import Any

from evaldrift.readers import names
from evaldrift.readers.fields import Row, steps_of
from evaldrift.readers.names import fold
from evaldrift.readers.options import alternatives
from evaldrift.readers.publishable import Given
from evaldrift.readers.shapes.chats import text_of
from evaldrift.readers.shapes.follow_ups import ASKS, standing
from evaldrift.readers.shapes.queries import USER_ROLES, role_of
from evaldrift.readers.values import as_number, unwrap

# A bare "score" or "helpfulness" is as likely to be a reranker's or a judge's.
_RATING = re.compile(
    r"(end)?(user|customer)score|((end)?user|customer|human|explicit|answer|response|message)*"
    r"(feedback|rating|thumbs?(up)?(down)?|(up|down)?voted?|stars?|csat|nps|satisf(action|ied)"
    r"|(was|is)?helpful|(is)?(dis)?liked?|reaction)"
    r"(score|value|rating|type|label|thumbs?|stars|vote)?"
)
# Lists or objects of named scores, of which some may be a user's.
_HOLDERS = names.folded(["scores", "feedback_stats", "feedbacks", "annotations", "events"])
# The name of a score that is a row or an item: Phoenix, OpenTelemetry, LangSmith and Langfuse.
_SCORE_NAMES = ("annotation_name", "gen_ai.evaluation.name", "key", "name")
_SCORE_VALUES = (
    *("result.score", "gen_ai.evaluation.score.value", "score", "avg", "rating", "value"),
    *("result.label", "gen_ai.evaluation.score.label", "result", "label", "type"),
)
_MACHINES = {"eval", "llm", "code", "model", "auto_eval", "agent", "decision"}
_THUMB = r"thumbs?[\W_]*{}"
_WORDS = {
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
_EXPLICIT = re.compile(rf"{_THUMB.format('(up|down)')}|[👍👎]\W*", re.I)
_OUT_OF = re.compile(r"(\d(?:\.\d)?|10) ?(?:(?:/|of|out of) ?(5|10)(?: stars)?|stars?)")


def may_hold_votes(key: str) -> bool:
    name = fold(key)
    held = fold(key.partition(".")[0]) in _HOLDERS | {"feedback"}
    return held or name in names.CHAT or name == "label" or bool(_RATING.fullmatch(name))


def is_a_score(keys: tuple[str, ...]) -> bool:
    """Whether a row with these keys may be one named score, or be joined to one."""
    named = any(name in keys for name in _SCORE_NAMES)
    return named and any(name in keys for name in (*_SCORE_VALUES[:3], "value", "result.label"))


class Feedback:
    """The votes of a log by column, as pairs of a row's number and a value."""

    def __init__(self, setting: str | None) -> None:
        self.wanted = {fold(steps_of(path)[-1]): Given(path) for path in alternatives(setting)}
        self.numbers: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self.verdicts: dict[str, array[float]] = defaultdict(lambda: array("d"))  # from 0 to 1
        self.voters: set[int] = set()  # the rows with a vote, since the caller last emptied it

    def note(self, row: int, key: str, value: Any) -> None:
        """`key` passed `may_hold_votes`, or is "" for a row that `is_a_score`."""
        name = fold(key)
        if name in names.CHAT:
            self._in_turns(row, value)
        elif name == "label":
            if not self.wanted and type(value) is str and _EXPLICIT.fullmatch(value):
                self.add(row, "label", value)
        elif name in _HOLDERS or not key:
            self._in_holder(row, unwrap(value) if key else [value])
        elif column := self._column(key):
            self.add(row, column, value)

    def _column(self, name: str) -> str | None:
        """What to call a user's score of this name. Only names that we know are ever shown."""
        return _known(name) if not self.wanted else self.wanted.get(fold(name.rpartition(".")[2]))

    def add(self, row: int, column: str, value: Any, depth: int = 0) -> None:
        if type(value) is str:
            value = _parsed(value) if len(value) < 30 and value[:1] not in "[{" else unwrap(value)
        if isinstance(value, bool | _Verdict):
            self.verdicts[column].extend((row, value))
        elif isinstance(value, dict | list):
            if depth < 3:
                self._open(row, column, value, depth + 1)
            return
        elif value is None or isinstance(value, str) or (number := _number(value)) is None:
            return
        else:
            self.numbers[column].extend((row, number))
        self.voters.add(row)

    def _open(self, row: int, column: str, value: Row | list[Any], depth: int) -> None:
        if isinstance(value, list):
            for item in value:
                name = _name_of(item) if isinstance(item, dict) else None
                if name is None or _known(name) or self._column(name):
                    self.add(row, column, item, depth)
        elif not _by_machine(value):
            # Langfuse gives a category the value 0, and LangSmith counts words under "values".
            if value.get("dataType", value.get("data_type")) == "CATEGORICAL":
                inner = [value.get("stringValue", value.get("string_value"))]
            else:
                keys = (*_SCORE_VALUES, *filter(_known, value))
                inner = [value[key] for key in keys if value.get(key) not in (None, "")]
            if not inner and isinstance(words := value.get("values"), dict):
                inner = [list(words)]
            if inner:
                self.add(row, column, inner[0], depth)

    def _in_holder(self, row: int, held: Any) -> None:
        if isinstance(held, dict):
            scores = list(held.items())
        else:
            items = map(_attributes, held) if isinstance(held, list) else iter(())
            scores = [(_name_of(item) or "", item) for item in items]
        for name, value in scores:
            if column := self._column(name):
                self.add(row, column, value)

    def _in_turns(self, row: int, turns: Any) -> None:
        """Votes on the replies since the last question."""
        if type(turns) is not list or all(type(t) is not dict or len(t) < 3 for t in turns):
            return
        for turn in reversed(turns):
            for key, value in turn.items() if isinstance(turn, dict) else ():
                if column := self._column(key):
                    self.add(row, column, value)
            if role_of(turn) in USER_ROLES and (text := text_of(turn)) and standing(text) == ASKS:
                return


class _Verdict(float):
    """A vote that carries its own scale."""


@lru_cache(maxsize=1024)
def _known(name: str) -> str | None:
    holder, _, inner = name.partition(".")
    if inner and fold(holder) in _HOLDERS | {"feedback"} and _RATING.fullmatch(fold(inner)):
        return name
    return name if _RATING.fullmatch(fold(name)) and len(name) < 40 else None


@lru_cache(maxsize=1024)
def _parsed(text: str) -> float | None:
    text = text.strip().lower()
    for verdict, pattern in _WORDS.items():
        if pattern.fullmatch(text):
            return _Verdict(verdict)
    if re.fullmatch(r"[★⭐\ufe0f]+☆*", text):
        text = f"{text.count('★') + text.count('⭐')} stars"
    if match := _OUT_OF.fullmatch(text):
        return _Verdict(min(max((float(match[1]) - 1) / (float(match[2] or 5) - 1), 0), 1))
    return _number(text)


def _number(value: Any) -> float | None:
    try:
        return as_number(value)
    except ValueError:  # a comment
        return None


def _name_of(score: Row) -> str | None:
    return next((score[key] for key in _SCORE_NAMES if isinstance(score.get(key), str)), None)


def _by_machine(score: Row) -> bool:
    source = score.get("annotator_kind") or score.get("source") or score.get("feedback_source")
    return str(source.get("type") if isinstance(source, dict) else source).lower() in _MACHINES


def _attributes(item: Any) -> Row:
    """A score, or the attributes of a span's event, which OTLP gives as typed pairs."""
    if not isinstance(item, dict):
        return {}
    pairs = item.get("attributes")
    if isinstance(pairs, list):
        typed = ((p.get("key"), p.get("value")) for p in pairs if isinstance(p, dict))
        pairs = {str(k): next(iter(v.values()), None) for k, v in typed if isinstance(v, dict)}
    return item | pairs if isinstance(pairs, dict) else item
