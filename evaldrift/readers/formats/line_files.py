"""Rows of the formats without a header: plain text and TREC's topics, runs and qrels."""

from __future__ import annotations

import re

from evaldrift.readers.field_names import GRADE, fold, folded
from evaldrift.readers.formats.streams import FENCE, Broken, Rows, numbered_lines
from evaldrift.readers.formats.tables import restore
from evaldrift.records import SourceFile

_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def text_rows(file: SourceFile) -> Rows:
    for number, line in numbered_lines(file):
        text = line.strip()
        if text and not (text.startswith(FENCE) and " " not in text):
            yield number, text


def topic_rows(file: SourceFile) -> Rows:
    """An id, a tab and the text. Quotes are part of the text, unless a spreadsheet added them."""
    for number, line in text_rows(file):
        id_, tab, text = line.partition("\t")
        if _QUOTED.fullmatch(text) and (id_.startswith('"') or re.search('[",;\t]', text[1:-1])):
            id_, text = id_.strip('"'), text[1:-1].replace('""', '"')
        yield number, {"id": id_, "text": restore(text)} if tab else Broken("no text after the id")


def run_rows(file: SourceFile) -> Rows:
    """Like trec_eval, this ignores the rank and whatever follows the tag."""
    for number, cells in _columns(file):
        if len(cells) < 5:
            yield number, Broken("not like: query Q0 document rank score tag")
        else:
            tag = cells[5] if len(cells) > 5 else None
            yield number, {"qid": cells[0], "docno": cells[2], "score": cells[4], "run": tag}


def qrels_rows(file: SourceFile) -> Rows:
    for index, (number, cells) in enumerate(_columns(file)):
        if index == 0 and is_qrels_header(cells):
            continue
        if len(cells) not in (3, 4):
            yield number, Broken("not like: query 0 document grade")
        else:
            yield number, {"qid": cells[0], "docno": cells[-2], "grade": cells[-1]}


def is_qrels_header(cells: list[str]) -> bool:
    return len(cells) in (3, 4) and fold(cells[-1]) in folded(GRADE)


def _columns(file: SourceFile) -> Rows:
    return ((number, line.split()) for number, line in text_rows(file) if line[0] != "#")
