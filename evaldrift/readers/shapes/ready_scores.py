"""Read the scores that another tool has already put in a row of results."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from dataclasses import replace
from typing import Any

from evaldrift.metrics import Layer, Metric, is_score_name, metric_named, score_name
from evaldrift.readers import field_names
from evaldrift.readers.field_names import fold
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.publishable import publishable
from evaldrift.readers.values import BadRow, as_number, is_blank, is_boolean, objects_in, unwrap

Scores = dict[str, float | None]

_NAME = Field(field_names.SCORE_NAME)
_VALUE = Field(field_names.SCORE_VALUE)
_ERROR, _STATUS = Field(["error"]), Field(["status"])
# A harness records these numbers about a run, and they say nothing of its quality.
_BOOKKEEPING = re.compile(
    r"(.*_)?(id|idx|index|order|rank|k|seed|latency|duration|time|timestamp|ts|ms|cost|tokens"
    r"|reason|threshold|version|error|cached|multimodal)|epoch|flaky|unnamed_\d+|latency_.*|"
)
_PROMPTFOO_ERROR = 2  # This failureReason means "never graded", and 1 means a failed check.


def ready_scores(
    row: Row, taken: set[str], wanted: Container[str], declared: dict[str, Metric]
) -> Scores:
    """Return every number in the row outside the `taken` keys, by name. None is unscored.

    What the row shows of a score's meaning is added to `declared`.
    """
    scores: Scores = {}
    for group, raw_name, item in _named_values(row, taken, wanted):
        name = score_name(raw_name)
        value = _score_in(item) if group or is_score_name(name) else item
        try:
            number = as_number(value)
        except ValueError:
            if isinstance(value, str) and is_score_name(name) and re.search(r"\d", value):
                raise not_a_score(raw_name) from None
            continue
        scores[name] = number
        if number is None or name in declared:
            continue
        if meaning := _meaning(name, group, item):
            declared[name] = meaning
    if any(map(has_errored, objects_in(row.get("metricsData")))) and "success" in scores:
        scores["success"] = None
    return scores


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
        return replace(graded, lower_is_better=False)
    if isinstance(item, dict) and isinstance(item.get("success"), bool):
        # DeepEval's direction differs by metric and version, but shows in what it lets pass.
        score, threshold = item.get("score"), item.get("threshold")
        if isinstance(score, int | float) and isinstance(threshold, int | float):
            if score == threshold:
                return None
            is_below = score < threshold
            return replace(graded, lower_is_better=is_below == item["success"])
    if is_boolean(item):
        layer = metric.layer
        if name == "status" and str(item).strip().lower().startswith(("pass", "fail")):
            layer = Layer.VERDICT
        elif layer is Layer.RESOURCE:
            layer = Layer.WHOLE
        return replace(metric, span=(0, 1), layer=layer)
    if fold(group) in ("scores", "feedback") and metric.layer is Layer.UNKNOWN:
        return replace(metric, layer=Layer.WHOLE)
    return None


def _score_in(item: Any) -> Any:
    if isinstance(item, dict):
        return None if has_errored(item) else _VALUE.get(item)
    return item


def has_errored(row: Row) -> bool:
    """Return whether grading broke down, so that any score is a placeholder."""
    if "failureReason" in row:
        return row["failureReason"] in (_PROMPTFOO_ERROR, str(_PROMPTFOO_ERROR))
    if _STATUS.get(row) == "ERROR":  # promptfoo's CSV says so here.
        return True
    error = _ERROR.get(row)
    if is_blank(error) or row.get("gradingResult"):  # Older promptfoo explains a failure there.
        return False
    try:
        as_number(error)
    except ValueError:
        return bool(error)
    return str(error).strip().lower() in ("true", "yes", "error")
