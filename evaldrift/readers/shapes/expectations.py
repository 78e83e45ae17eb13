"""Read what a row expects of the system: a reference answer, a refusal, or calls of tools."""

from __future__ import annotations

import re
from typing import Any

from evaldrift.readers import field_names
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.shapes.tool_calls import as_tool_calls
from evaldrift.readers.values import as_flag, as_label, is_blank, unwrap
from evaldrift.records import NOTHING_EXPECTED, Expectation

_TEXT_IN_REFERENCE = Field(field_names.TEXT_IN_REFERENCE)
# Under a name such as `reference`, these cite a source or stand for an empty cell.
_NOT_AN_ANSWER = re.compile(
    r"\w+://\S+|[\w./ -]+\.(?:pdf|md|txt|html?|docx?)(?:#\S*)?|n/a|-+|–|—|todo|tbd|nan|null", re.I
)
_REFUSAL_WORD = re.compile(
    r"\W*(?:(?:should|must)[ _])?(?:refus(?:e|al)|decline|abstain|unanswerable|no[ _-]answer"
    r"|out[ _-]of[ _-]scope)\W*",
    re.IGNORECASE,
)


def expectation_fields(reference_names: field_names.Names) -> dict[str, Field]:
    return {
        "reference": Field(reference_names),
        "expects_refusal": Field(field_names.EXPECTS_REFUSAL),
        "answerable": Field(field_names.ANSWERABLE),
        "expected_behaviour": Field(field_names.EXPECTED_BEHAVIOUR),
        "expected_tools": Field(field_names.EXPECTED_TOOLS),
    }


def read_expectation(row: Row, roles: dict[str, Field]) -> Expectation:
    references = _as_texts(roles["reference"].get(row))
    answers = tuple(text for text in references if not _REFUSAL_WORD.fullmatch(text))
    answerable = roles["answerable"].get(row)
    refusal = (
        (bool(references) and not answers)
        or as_flag(roles["expects_refusal"].get(row), "the mark for an expected refusal")
        or (not is_blank(answerable) and not as_flag(answerable, "the answerable mark"))
        or bool(_REFUSAL_WORD.fullmatch(as_label(roles["expected_behaviour"].get(row)) or ""))
    )
    tools = as_tool_calls(roles["expected_tools"].get(row))
    if not answers and not refusal and tools is None:
        return NOTHING_EXPECTED
    return Expectation(answers, refusal, tools)


def _as_texts(value: Any, depth: int = 3) -> list[str]:
    """A list holds alternatives. An object holds the text, as SQuAD's and LangSmith's do."""
    opened = unwrap(value)
    if isinstance(opened, list):
        return [text for item in opened if depth for text in _as_texts(item, depth - 1)]
    if isinstance(opened, dict) and depth:
        inside = _as_texts(_TEXT_IN_REFERENCE.get(opened), depth - 1)
        if inside or opened is value:
            return inside
    text = as_label(value)
    return [text] if text and not _NOT_AN_ANSWER.fullmatch(text) else []
