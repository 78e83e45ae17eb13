"""Read the scores that another tool has already put in the rows of results."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import replace
from typing import Any

from evaldrift import metric_words
from evaldrift.errors import InputError
from evaldrift.metrics import Layer, Metric, is_score_name, metric_named, score_name
from evaldrift.readers import field_names
from evaldrift.readers.field_names import fold
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.publishable import publishable
from evaldrift.readers.shapes.units import amount_of
from evaldrift.readers.values import (
    BadRow,
    as_number,
    is_blank,
    is_boolean,
    number_or_none,
    objects_in,
    unwrap,
)

Scores = dict[str, float | None]

_NAME = Field(field_names.SCORE_NAME)
_VALUE = Field(field_names.SCORE_VALUE)
_ERROR, _STATUS = Field(["error"]), Field(["status"])
# A harness records these numbers about a run, and they say nothing of its quality.
_BOOKKEEPING = re.compile(
    r"(.*_)?(id|idx|index|order|rank|k|seed|latency|duration|time|timestamp|ts|ms|cost|tokens"
    r"|token_count|reason|justification|threshold|version|cached|multimodal)"
    r"|error|epoch|flaky|unnamed_\d+|latency_(?!score).*|"
)
_PROMPTFOO_ERROR = 2  # This failureReason means "never graded", and 1 means a failed check.
# These are read only under a name such as `verdict`. Elsewhere "ok" may be an answer or a status.
_VERDICT_WORDS = {
    **dict.fromkeys(["correct", "right", "success", "ok", "good", "y", "✓", "✔", "✅"], True),
    **dict.fromkeys(["incorrect", "wrong", "failure", "ko", "bad", "n", "✗", "✘", "❌"], False),
}
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


class ReadyScoreReader:
    """Reads the scores of one table's rows, and gathers what they show of the scores' meanings."""

    def __init__(self, wanted: Container[str]) -> None:
        self._wanted = wanted
        self.declared: dict[str, Metric] = {}
        self._numbers_less_texts: Counter[str] = Counter()  # the cells under each name
        self.unread: set[str] = set()  # fields that look like scores, and could not be read as any
        self._decimal_marks: set[str] = set()
        self._unclear_number: tuple[str, str] | None = None  # where it is, and its text

    def read(self, row: Row, taken: set[str], where: str) -> Scores:
        """Return every number in the row outside the `taken` keys, by name. None is unscored."""
        scores: Scores = {}
        for group, raw_name, item in _named_values(row, taken, self._wanted):
            name = score_name(raw_name)
            if isinstance(item, str) and metric_words.names_verdict(name):
                item = _VERDICT_WORDS.get(item.strip().lower(), item)
            value = _score_in(item) if group or is_score_name(name) else item
            try:
                scores[name] = self.number(name, value, row, where)
            except ValueError:
                self._numbers_less_texts[name] -= 1
                self._note_unread(raw_name, value)
                continue
            self._numbers_less_texts[name] += 1
            if scores[name] is None or name in self.declared:
                continue
            if meaning := _meaning(name, group, item):
                self.declared[name] = meaning
        if any(map(has_errored, objects_in(row.get("metricsData")))) and "success" in scores:
            scores["success"] = None
        return scores

    def number(self, name: str, value: Any, row: Row, where: str) -> float | None:
        """Raise ValueError if the value is no number."""
        if metric_named(name).layer is Layer.RESOURCE:
            number = amount_of(name, value, row)
        else:
            number = as_number(value)
        if isinstance(value, str):
            if _MAYBE_THOUSANDS.fullmatch(value.strip()):
                self._unclear_number = self._unclear_number or (where, value.strip())
            else:
                self._decimal_marks.update(mark for mark in ",." if mark in value[:-1])
        return number

    def finish(self, delimiter: str) -> None:
        """Settle what only the whole table can show."""
        self._refuse_unclear_numbers(delimiter)
        # A column of answers is no verdict for having a "Yes" among them.
        for name, lead in self._numbers_less_texts.items():
            if lead < 0 and metric_named(name).layer is Layer.UNKNOWN:
                self.declared.pop(name, None)

    def _refuse_unclear_numbers(self, delimiter: str) -> None:
        """Where a comma is the decimal mark, a point separates thousands."""
        if not self._unclear_number:
            return
        if "," in self._decimal_marks or (delimiter == ";" and not self._decimal_marks):
            where, text = self._unclear_number
            raise InputError(
                f"{where}: {text} could be {text.replace('.', '')}, since this file seems to have "
                "decimal commas. Save it without thousands separators, and with one decimal mark."
            )

    def is_unscored(self, row: Row, taken: set[str]) -> bool:
        """Beside a failed verdict, an error only says why the test failed. The failure counts."""
        if _is_marked_ungraded(row):
            return True
        if not has_errored(row):
            return False
        values = _named_values(row, taken, self._wanted)
        return not any(_is_failed_verdict(score_name(name), item) for _, name, item in values)

    def _note_unread(self, raw_name: str, value: Any) -> None:
        name = score_name(raw_name)
        must_be_number = is_score_name(name) or name in self._wanted
        if isinstance(value, str) and must_be_number and re.search(r"\d", value):
            raise not_a_score(raw_name) from None
        if isinstance(value, dict):
            for key, member in value.items():
                is_number = isinstance(member, int | float)
                if is_number and _looks_like_score(score_name(str(key))):
                    self.unread.add(f"{raw_name}.{key}")
        # A grade such as "B" is a word or two, and a judge's explanation is longer.
        elif isinstance(value, str) and len(value.split()) <= 2 and _looks_like_score(name):
            self.unread.add(name)


def _is_failed_verdict(name: str, item: Any) -> bool:
    metric = _meaning(name, "", item) or metric_named(name)
    return metric.layer is Layer.VERDICT and number_or_none(item) == 0


def _looks_like_score(name: str) -> bool:
    if _BOOKKEEPING.fullmatch(name):
        return False
    is_graded = metric_named(name).layer not in (Layer.UNKNOWN, Layer.RESOURCE)
    return is_graded or metric_words.names_verdict(name)


def not_a_score(name: str) -> BadRow:
    return BadRow(
        f'"{publishable(name)}" is not a plain number. Write it like 0.85, or leave it empty'
    )


def _named_values(
    row: Row, taken: set[str], wanted: Container[str]
) -> Iterator[tuple[str, str, Any]]:
    """Yield each value's group of scores (or ""), its name, and the value."""
    for key, value in row.items():
        if key in taken:
            continue
        group, _, member = key.partition(".")
        if fold(key) in field_names.SCORE_GROUP:
            for name, item in _members_of_group(unwrap(value)):
                yield key, name, item
        elif member and fold(group) in field_names.SCORE_GROUP:  # The group was flattened.
            yield group, member, value
        else:
            name = score_name(key)
            if "@" in name or name in wanted or not _BOOKKEEPING.fullmatch(name):
                yield "", key, value


def _members_of_group(group: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(group, dict):
        yield from group.items()
    for item in objects_in(group):
        if name := _NAME.get(item):
            yield str(name), item


def _meaning(name: str, group: str, item: Any) -> Metric | None:
    """Return what the way a score was written says about its range, direction and layer."""
    metric = metric_named(name)
    graded = replace(metric, span=(0, 1), layer=metric.layer if metric.span else Layer.WHOLE)
    # promptfoo scores every assertion so that 1 is a pass, and Inspect's letters mean the same.
    if fold(group) == "namedscores" or (isinstance(item, dict) and "letter" in item):
        return graded.with_direction(lower_is_better=False)
    if isinstance(item, dict) and isinstance(item.get("success"), bool):
        # DeepEval's direction differs by metric and version, but shows in what it lets pass.
        score, threshold = item.get("score"), item.get("threshold")
        if isinstance(score, int | float) and isinstance(threshold, int | float):
            if score == threshold:
                return None
            is_below = score < threshold
            return graded.with_direction(lower_is_better=is_below == item["success"])
    if is_boolean(item):
        return _true_or_false_meaning(metric, item)
    if fold(group) in ("scores", "feedback") and metric.layer is Layer.UNKNOWN:
        return replace(metric, layer=Layer.WHOLE)
    return None


def _true_or_false_meaning(metric: Metric, item: Any) -> Metric:
    metric = replace(metric, span=(0, 1))
    is_measure = metric.layer is Layer.RANKING or metric.is_judged
    if metric.name == "score" or (is_measure and metric.name != "correctness"):
        return metric
    if metric_words.names_expectation(metric.name):
        return replace(metric, layer=Layer.UNKNOWN).with_direction(lower_is_better=False)
    # A pass is good under any name, even `toxicity`.
    if str(item).strip().lower().startswith(("pass", "fail")):
        return replace(metric, layer=Layer.VERDICT).with_direction(lower_is_better=False)
    is_outcome = metric_words.names_verdict(metric.name) or metric_words.names_quality(metric.name)
    if is_outcome and not metric.lower_is_better:
        return replace(metric, layer=Layer.VERDICT)
    if metric.layer is Layer.RESOURCE:
        return replace(metric, layer=Layer.WHOLE)
    return metric


def _score_in(item: Any) -> Any:
    if isinstance(item, dict):
        return None if has_errored(item) else _VALUE.get(item)
    return item


def has_errored(row: Row) -> bool:
    """Return whether grading broke down, so that any score is a placeholder."""
    if "failureReason" in row or _is_marked_ungraded(row):
        return _is_marked_ungraded(row)
    error = _ERROR.get(row)
    if is_blank(error) or row.get("gradingResult"):  # Older promptfoo explains a failure there.
        return False
    try:
        as_number(error)
    except ValueError:
        return bool(error)
    return str(error).strip().lower() in ("true", "yes", "error")


def _is_marked_ungraded(row: Row) -> bool:
    """promptfoo says so in one field of its JSON, and in another of its CSV."""
    return str(row.get("failureReason")) == str(_PROMPTFOO_ERROR) or _STATUS.get(row) == "ERROR"
