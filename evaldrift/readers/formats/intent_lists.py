"""Read example phrases listed under their intent, as Rasa and other chatbot tools keep them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from evaldrift.readers import field_names
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.formats.streams import Rows, text_rows
from evaldrift.readers.values import objects_in
from evaldrift.records import SourceFile

_INTENT = Field(field_names.INTENT_NAME)
_PHRASES = Field(field_names.INTENT_PHRASES)
_HEADING = re.compile(r"## ?intent: ?(.+)")
# This matches [day](pass_type), [day]{"entity": "pass_type"} and [day][{...}, {...}].
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]*\)|\{[^{}]*\}|\[\{[^\[\]]*\}\])")


def examples_in(document: Any) -> list[Row] | None:
    """Return a row for each phrase, or None if the document is not a list of intents."""
    if isinstance(document, dict):
        document = document.get("nlu") or document.get("intents")
    rows = []
    for group in objects_in(document):
        intent, phrases = _INTENT.get(group), _PHRASES.get(group)
        # Synonyms, patterns and look-up tables have examples too, but no intent.
        if intent:
            rows += [_row(phrase) | {"intent": intent} for phrase in _phrases(phrases)]
    return rows or None


def is_markdown(lines: Sequence[str]) -> bool:
    return any(map(_HEADING.fullmatch, lines))


def markdown_rows(file: SourceFile) -> Rows:
    """Read Rasa's older layout: `## intent:price`, and then a bullet for each phrase."""
    intent = None
    for number, line in text_rows(file):
        if line.startswith("#"):
            heading = _HEADING.fullmatch(line)
            intent = heading[1] if heading else None
        elif intent and line[0] in "-*+":
            yield number, _row(line[1:].strip()) | {"intent": intent}


def _phrases(listed: Any) -> list[Any]:
    if isinstance(listed, list):
        return listed
    if not isinstance(listed, str):
        return []
    lines = (line.strip() for line in listed.splitlines())
    return [line[1:].strip() for line in lines if line.startswith("-")]


def _row(phrase: Any) -> Row:
    row = phrase if isinstance(phrase, dict) else {"text": phrase}
    text = row.get("text")
    if isinstance(text, str):
        return row | {"text": _ENTITY.sub(r"\1", text)}
    return row
