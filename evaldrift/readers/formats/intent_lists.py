"""Example phrases listed under their intent, as Rasa and other chatbot builders keep them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from evaldrift.readers import field_names
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.formats.line_files import text_rows
from evaldrift.readers.formats.streams import Rows
from evaldrift.readers.values import objects_in
from evaldrift.records import SourceFile

_INTENT = Field(field_names.INTENT_NAME)
_PHRASES = Field(field_names.INTENT_PHRASES)
_HEADING = re.compile(r"## ?intent: ?(.+)")
# [day](pass_type), [day]{"entity": "pass_type"} and [day][{...}, {...}]
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]*\)|\{[^{}]*\}|\[\{[^\[\]]*\}\])")


def examples_in(document: Any) -> list[Row] | None:
    """A row for each phrase, or None if this is something else."""
    if isinstance(document, dict):
        document = document.get("nlu") or document.get("intents")
    # Synonyms, patterns and look-up tables have examples too, but no intent.
    groups = [g for g in objects_in(document) if _INTENT.get(g) and _PHRASES.get(g)]
    rows = [
        row | {"intent": _INTENT.get(group)}
        for group in groups
        for row in map(_row, _phrases(_PHRASES.get(group)))
    ]
    return rows or None


def is_markdown(lines: Sequence[str]) -> bool:
    return any(map(_HEADING.fullmatch, lines))


def markdown_rows(file: SourceFile) -> Rows:
    """Rasa's older layout: `## intent:price`, and a bullet for each phrase."""
    intent = None
    for number, line in text_rows(file):
        if line.startswith("#"):
            intent = match[1] if (match := _HEADING.fullmatch(line)) else None
        elif intent and line[0] in "-*+":
            yield number, _row(line[1:].strip()) | {"intent": intent}


def _phrases(listed: Any) -> list[Any]:
    if not isinstance(listed, str):
        return listed if isinstance(listed, list) else []
    lines = (line.strip() for line in listed.splitlines())
    return [line[1:].strip() for line in lines if line.startswith("-")]


def _row(phrase: Any) -> Row:
    row = phrase if isinstance(phrase, dict) else {"text": phrase}
    text = row.get("text")
    return row | {"text": _ENTITY.sub(r"\1", text)} if isinstance(text, str) else row
