"""TREC's tagged topics: classic `<top>`, which closes few of its tags, and XML `<topic>`."""

from __future__ import annotations

import html
import re
from collections.abc import Sequence

from evaldrift.readers import limits
from evaldrift.readers.fields import Row
from evaldrift.readers.formats.streams import Broken, Rows, open_text
from evaldrift.records import SourceFile

_START = re.compile(r"<top(?:ic)?(\s[^<>]*)?>", re.I)
_END = re.compile(r"</top(?:ic)?>", re.I)
_NUMBER = re.compile(r"""\b(?:number|id)\s*=\s*["']?([\w.-]+)""", re.I)
_PART = re.compile(r"<(?:[a-z]{2}-)?(\w+)(?:\s[^<>]*)?>((?:[^<]|<(?![/\w]))*+)", re.I)
_CAPTION = re.compile(r"^(?:number|topic|description|narrative):\s*", re.I)
_QUERY_TAGS = ("query", "title", "question", "desc", "description")  # the first present wins


def is_tagged(lines: Sequence[str]) -> bool:
    return lines[0].startswith("<") and any(map(_START.search, lines[:20]))


def tagged_topic_rows(file: SourceFile) -> Rows:
    with open_text(file) as stream:
        text = stream.read(limits.MAX_DOCUMENT_BYTES + 1)
    limits.check_size(file.name, len(text), limits.MAX_DOCUMENT_BYTES)
    before, *pieces = _START.split(text)
    line = 1 + before.count("\n")
    for attributes, piece in zip(pieces[::2], pieces[1::2], strict=True):
        if len(piece) > limits.MAX_ROW_CHARS:
            raise limits.row_too_long(f"{file.name}:{line}")
        body, *closed = _END.split(piece, maxsplit=1)
        yield line, _topic(attributes or "", body) if closed else Broken("the topic is not closed")
        line += piece.count("\n") + (attributes or "").count("\n")


def _topic(attributes: str, body: str) -> Row:
    parts = {
        tag.lower(): _CAPTION.sub("", " ".join(html.unescape(text).split()))
        for tag, text in _PART.findall(body)
    }
    stated = _NUMBER.search(attributes)
    number = stated[1] if stated else parts.get("num", "")
    query = next((parts[tag] for tag in _QUERY_TAGS if parts.get(tag)), "")
    # The topic that early years number 051 is 51 in their qrels.
    id_ = re.sub(r"^0+(?=\d+$)", "", number)
    return {"id": id_, "query": query, "topic": parts}
