"""Give each sampled query its logged answer, contexts and retrieved documents.

They may be on the query's own row, on other spans of its trace, or on the replies logged after it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from evaldrift.readers.chat_roles import SYSTEM_AND_TOOL_ROLES
from evaldrift.readers.fields import Row
from evaldrift.readers.shapes.chats import role_of, text_of
from evaldrift.readers.traffic import row_kinds
from evaldrift.readers.traffic.answer_fields import (
    answer_in,
    documents_in,
    is_answering_span,
    is_retriever_span,
)
from evaldrift.readers.traffic.log import Log


@dataclass(frozen=True)
class Answer:
    text: str | None
    contexts: tuple[str, ...] | None
    retrieved: tuple[str, ...] | None


@dataclass(frozen=True)
class _RowsOfQuery:
    """The stored fields of the rows that belong to one query. Each list has the latest first."""

    own: Row
    spans: list[Row] = field(default_factory=list)
    replies: list[Row] = field(default_factory=list)


def answers_of(log: Log, sample: np.ndarray) -> list[Answer]:
    by_query = {row: _RowsOfQuery(log.store.get(row).answer_fields) for row in sample.tolist()}
    query_of = log.main_row.copy()
    replies = np.flatnonzero(log.is_main_row_of_kind(row_kinds.REPLY))
    query_of[replies] = log.conversations.previous(log.has_query, replies)

    is_sampled = np.zeros(len(query_of), bool)
    is_sampled[sample] = True
    related = np.flatnonzero(is_sampled[query_of] & (query_of >= 0) & ~is_sampled)
    latest_first = related[np.argsort(log.times[related], kind="stable")][::-1]
    for row in latest_first.tolist():
        query = query_of[row]
        if log.kinds[query] == row_kinds.EARLIER_QUESTION:
            continue  # This row answers the follow-up, not the question.
        fields = log.store.get(row).answer_fields
        if log.kinds[row] == row_kinds.REPLY:
            by_query[query].replies.append(fields)
        else:
            by_query[query].spans.append(fields)
    return [_answer(rows) for rows in by_query.values()]


def _answer(rows: _RowsOfQuery) -> Answer:
    lists = [found for row in (rows.own, *rows.spans, *rows.replies) for found in documents_in(row)]
    return Answer(
        text=next((text for text in _possible_answers(rows) if text), None),
        contexts=next((documents.texts for documents in lists if documents.texts), None),
        retrieved=next((documents.ids for documents in lists if documents.ids), None),
    )


def _possible_answers(rows: _RowsOfQuery) -> Iterator[str | None]:
    """Yield the texts that may be the answer, the likeliest first."""
    if not is_retriever_span(rows.own):
        yield answer_in(rows.own)
    for reply in rows.replies:
        if role_of(reply) not in SYSTEM_AND_TOOL_ROLES:
            yield text_of(reply) or answer_in(reply)
    for span in rows.spans:
        if is_answering_span(span):
            yield answer_in(span)
