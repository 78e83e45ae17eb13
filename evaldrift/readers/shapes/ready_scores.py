"""The ready-made scores in a row of results."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from evaldrift.metrics import is_score_name, score_name
from evaldrift.readers import names
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.names import fold
from evaldrift.readers.values import BadRow, as_number, is_blank, unwrap

Scores = dict[str, float | None]

_GROUPS = names.folded(["scores", "metrics", "namedScores", "metricsData", "feedback"])
_NAME = Field(["name", "key", "metric"])
_VALUE = Field(["score", "value"])
_ERROR = Field(["error"])
# Numbers that a harness records about a run, rather than about its quality.
_BOOKKEEPING = re.compile(
    r"(.*_)?(id|idx|index|order|rank|k|seed|latency|duration|time|timestamp|ts|ms|cost|tokens"
    r"|reason|threshold|version|error|cached|multimodal)|unnamed_\d+|latency_.*|"
)
_PROMPTFOO_ERROR = 2  # its failureReason for "never graded"; 1 is a failed check


def ready_scores(row: Row, taken: set[str]) -> Scores:
    """Every number in the row outside the `taken` keys, by name. None is unscored."""
    scores: Scores = {}
    for raw_name, value in _named_values(row, taken):
        name = score_name(raw_name)
        try:
            scores[name] = as_number(value)
        except ValueError:
            if isinstance(value, str) and is_score_name(name) and re.search(r"\d", value):
                raise not_a_score(raw_name) from None
    if any(map(has_errored, _objects(row.get("metricsData")))) and "success" in scores:
        scores["success"] = None
    return scores


def not_a_score(name: str) -> BadRow:
    return BadRow(f'"{name}" is not a plain number. Write it like 0.85, or leave it empty')


def _objects(value: Any) -> list[Row]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _named_values(row: Row, taken: set[str]) -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if key in taken:
            continue
        group, _, member = key.partition(".")
        if fold(key) in _GROUPS:
            value = unwrap(value)
            pairs = value.items() if isinstance(value, dict) else []
            yield from ((name, _score_in(item)) for name, item in pairs)
            yield from ((str(n), _score_in(x)) for x in _objects(value) if (n := _NAME.get(x)))
        elif member and fold(group) in _GROUPS:  # flattened into a column
            yield member, value
        elif not _BOOKKEEPING.fullmatch(score_name(key)) or "@" in key:
            yield key, _score_in(value) if is_score_name(key) else value


def _score_in(item: Any) -> Any:
    if isinstance(item, dict):
        return None if has_errored(item) else _VALUE.get(item)
    return item


def has_errored(row: Row) -> bool:
    """Whether grading broke down, so that any score is a placeholder."""
    if "failureReason" in row:
        return row["failureReason"] in (_PROMPTFOO_ERROR, str(_PROMPTFOO_ERROR))
    error = _ERROR.get(row)
    if is_blank(error) or row.get("gradingResult"):  # older promptfoo explains a failure there
        return False
    try:
        as_number(error)
    except ValueError:
        return bool(error)
    return str(error).strip().lower() in ("true", "yes", "error")
