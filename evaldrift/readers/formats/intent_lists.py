"""Example phrases listed under their intent, as Rasa and other chatbot builders keep them."""

from __future__ import annotations

import re
from typing import Any

from evaldrift.readers.fields import Field, Row
from evaldrift.readers.values import objects_in

_INTENT = Field(["intent", "name", "tag", "label"])
_PHRASES = Field(["examples", "utterances", "sample_utterances", "patterns", "training_phrases"])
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


def _phrases(listed: Any) -> list[Any]:
    if not isinstance(listed, str):
        return listed if isinstance(listed, list) else []
    lines = (line.strip() for line in listed.splitlines())
    return [line[1:].strip() for line in lines if line.startswith("-")]


def _row(phrase: Any) -> Row:
    row = phrase if isinstance(phrase, dict) else {"text": phrase}
    text = row.get("text")
    return row | {"text": _ENTITY.sub(r"\1", text)} if isinstance(text, str) else row
