"""Edit files of plain queries, TREC topics and TREC qrels."""

import html
import re

from evaldrift.publishers.eval_edits.row_edits import RowEdits
from evaldrift.publishers.eval_edits.splices import (
    Splice,
    edit_spans,
    line_end,
    line_offsets,
)
from evaldrift.publishers.proposals import topic_line
from evaldrift.readers.fields import Row
from evaldrift.readers.formats.detection import QRELS, TOPICS

_TAGGED_TOPIC = re.compile(r"<top(?:ic)?[\s>].*?</top(?:ic)?>", re.I | re.S)


def edit_lines(text: str, format_name: str, edits: RowEdits) -> str:
    offsets = line_offsets(text)
    starts = [offsets[line - 1] for line in edits.places]
    spans = [(start, line_end(text, start)) for start in starts]
    last_line = text[slice(*spans[-1])]

    def written(row: Row) -> str:
        if format_name == QRELS:
            return qrels_line(row, last_line)
        return topic_line(row)

    if format_name in (QRELS, TOPICS):
        lines = [written(row) for row in edits.added]
    else:
        lines = [" ".join(query.split()) for query in edits.added]
    changes = [Splice(*spans[index], written(row)) for index, row in edits.changed.items()]
    return edit_spans(text, spans, lines, edits.removed, changes)


def qrels_line(row: Row, like: str = "q1 0 d1 1") -> str:
    separator = "\t" if "\t" in like else " "
    iteration = like.split()[1:-2]  # Qrels of three columns have none.
    return separator.join([row["qid"], *iteration, row["docno"], str(row["grade"])])


def edit_tagged_topics(text: str, edits: RowEdits) -> str:
    spans = [found.span() for found in _TAGGED_TOPIC.finditer(text)]
    is_xml = text[slice(*spans[-1])].lower().startswith("<topic")
    lines = []
    for row in edits.added:
        query = html.escape(" ".join(row["query"].split()), quote=False)
        if is_xml:
            lines += [f'<topic number="{row["id"]}">', f"  <query>{query}</query>", "</topic>"]
        else:
            lines += ["", "<top>", f"<num> Number: {row['id']}", f"<title> {query}", "</top>"]
    return edit_spans(text, spans, lines, edits.removed)
