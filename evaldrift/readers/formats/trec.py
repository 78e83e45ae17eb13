"""Read TREC's formats: runs, qrels, and topics.

Topics come as lines of an id and a text, as classic `<top>` blocks that close few of their tags, or
as XML `<topic>` elements.
"""

from __future__ import annotations

import html
import re
from collections.abc import Sequence

from evaldrift.readers import limits
from evaldrift.readers.field_names import GRADE, fold, folded
from evaldrift.readers.fields import Row
from evaldrift.readers.formats.streams import Broken, Rows, open_text, text_rows
from evaldrift.readers.formats.tables import unescape_formula
from evaldrift.records import SourceFile

_TOPIC_START = re.compile(r"<top(?:ic)?(\s[^<>]*)?>", re.I)
_TOPIC_END = re.compile(r"</top(?:ic)?>", re.I)
_TOPIC_NUMBER = re.compile(r"""\b(?:number|id)\s*=\s*["']?([\w.-]+)""", re.I)
# Python 3.11.2 misreads a lookahead inside a possessive group, so this has none.
_TAG_AND_TEXT = re.compile(r"<(?:[a-z]{2}-)?(\w+)(?:\s[^<>]*)?>(.*?)(?=<[/\w]|\Z)", re.I | re.S)
_CAPTION = re.compile(r"^(?:number|topic|description|narrative):\s*", re.I)
_QUERY_TAGS = ("query", "title", "question", "desc", "description")  # The first present wins.
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def run_rows(file: SourceFile) -> Rows:
    """Like trec_eval, this ignores the rank and whatever follows the tag."""
    for number, cells in _split_lines(file):
        if len(cells) < 5:
            yield number, Broken("not like: query Q0 document rank score tag")
        else:
            tag = cells[5] if len(cells) > 5 else None
            yield number, {"qid": cells[0], "docno": cells[2], "score": cells[4], "run": tag}


def qrels_rows(file: SourceFile) -> Rows:
    for index, (number, cells) in enumerate(_split_lines(file)):
        if index == 0 and is_qrels_header(cells):
            continue
        if len(cells) not in (3, 4):
            yield number, Broken("not like: query 0 document grade")
        else:
            yield number, {"qid": cells[0], "docno": cells[-2], "grade": cells[-1]}


def is_qrels_header(cells: list[str]) -> bool:
    return len(cells) in (3, 4) and fold(cells[-1]) in folded(GRADE)


def _split_lines(file: SourceFile) -> Rows:
    return ((number, line.split()) for number, line in text_rows(file) if line[0] != "#")


def topic_rows(file: SourceFile) -> Rows:
    """Read lines of an id, a tab and a text. Quotes stay, unless a spreadsheet added them."""
    for number, line in text_rows(file):
        id_, tab, text = line.partition("\t")
        if not tab:
            yield number, Broken("no text after the id")
            continue
        if _QUOTED.fullmatch(text) and (id_.startswith('"') or re.search('[",;\t]', text[1:-1])):
            id_, text = id_.strip('"'), text[1:-1].replace('""', '"')
        yield number, {"id": id_, "text": unescape_formula(text)}


def has_tagged_topics(lines: Sequence[str]) -> bool:
    return lines[0].startswith("<") and any(map(_TOPIC_START.search, lines[:20]))


def tagged_topic_rows(file: SourceFile) -> Rows:
    with open_text(file) as stream:
        text = stream.read(limits.MAX_DOCUMENT_BYTES + 1)
    limits.check_size(file.name, len(text), limits.MAX_DOCUMENT_BYTES)
    before, *pieces = _TOPIC_START.split(text)
    line = 1 + before.count("\n")
    for attributes, piece in zip(pieces[::2], pieces[1::2], strict=True):
        if len(piece) > limits.MAX_ROW_CHARS:
            raise limits.row_too_long(f"{file.name}:{line}")
        body, *closed = _TOPIC_END.split(piece, maxsplit=1)
        if closed:
            yield line, _tagged_topic(attributes or "", body)
        else:
            yield line, Broken("the topic is not closed")
        line += piece.count("\n") + (attributes or "").count("\n")


def _tagged_topic(attributes: str, body: str) -> Row:
    parts = {
        tag.lower(): _CAPTION.sub("", " ".join(html.unescape(text).split()))
        for tag, text in _TAG_AND_TEXT.findall(body)
    }
    stated = _TOPIC_NUMBER.search(attributes)
    number = stated[1] if stated else parts.get("num", "")
    query = next((parts[tag] for tag in _QUERY_TAGS if parts.get(tag)), "")
    # The topic that early years number 051 is 51 in their qrels.
    id_ = re.sub(r"^0+(?=\d+$)", "", number)
    return {"id": id_, "query": query, "topic": parts}
