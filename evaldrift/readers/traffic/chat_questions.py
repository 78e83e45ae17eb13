"""Find what the user came for in a chat that one row holds.

That is the last turn that asks something. It is not a follow-up, an answer to the assistant's own
question, or a template: a turn that the app adds to most chats, such as "Reply with JSON."
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from evaldrift.readers.fields import Row
from evaldrift.readers.formats.opening import open_tables
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.chats import exchanges, turns_in
from evaldrift.readers.shapes.queries import QueryFinder
from evaldrift.readers.traffic import row_kinds
from evaldrift.readers.traffic.follow_up_words import kind_of_turn, may_be_an_answer
from evaldrift.records import EvalSet, Source

# A text may be a template if it is the query of this share of the rows, and of this many.
TEMPLATE_SHARE = 0.2
LEAST_TEMPLATE_ROWS = 5

_ASKS_THE_USER = re.compile(
    r"[?？]\W*$|\b(please|kindly|could you|can you|may i) "
    r"(provide|give|tell|share|send|enter|confirm|have)\b",
    re.IGNORECASE,
)
# After one of these, the user says what they came for, or begins on something new.
_INVITATION = re.compile(
    r"\b(else|other|more|further|another|help|assist|do for you|looking for|questions?|problem"
    r"|issue|matter|wrong|happen(ed|ing))\b[^.?!]*[.?!]?\W*$",
    re.IGNORECASE,
)
_LAST_CHARACTERS_OF_A_REPLY = 200


class Question(NamedTuple):
    text: str
    kind: int
    reply: str | None = None  # This is only given for an EARLIER_QUESTION.


def question_in(row: Row, text: str, finder: QueryFinder, templates: Collection[str]) -> Question:
    """`text` is the query that `finder` found in the row, which for a chat is the last turn."""
    last = Question(text, kind_of_turn(text))
    if last.kind == row_kinds.QUESTION and text not in templates and not may_be_an_answer(text):
        return last
    if last.kind == row_kinds.PLACEHOLDER:
        return last
    turns = _user_turns(row, finder)
    # The opening turn is the user's own even if many chats share it.
    turns = [turn for turn in turns[:-1] if turn[0] not in templates] + turns[-1:]
    if text in templates and turns:
        last = Question(turns[0][0], kind_of_turn(turns[0][0]))

    chosen = None
    for index, (said, _) in enumerate(turns):
        kind = kind_of_turn(said)
        reply_before = turns[index + 1][1] if index + 1 < len(turns) else None
        if kind == row_kinds.QUESTION and _answers(said, reply_before):
            kind = row_kinds.POSSIBLE_FOLLOW_UP
        # "Why was it declined?" follows up nothing when it opens the conversation.
        if kind in (row_kinds.QUESTION, row_kinds.POSSIBLE_FOLLOW_UP):
            chosen = index
        if kind == row_kinds.QUESTION:
            break
    if chosen is None or chosen == 0:
        return last
    return Question(turns[chosen][0], row_kinds.EARLIER_QUESTION, turns[chosen][1])


def is_template(text: str, rows: Sequence[Row], finder: QueryFinder) -> bool:
    """Return whether `text`, which all `rows` have as their query, follows different openings."""
    chats = (_user_turns(row, finder) for row in rows)
    openings = [turns[-1][0] for turns in chats if turns and turns[-1][0] != text]
    return 2 * len(openings) > len(rows) and len(set(openings)) > 1


def with_questions_asked(
    eval_set: EvalSet, files: Sequence[Source], options: ReadOptions
) -> EvalSet:
    """Read an eval set's chats as the log's are read, so that the two can be compared."""
    tables = open_tables(files, options, private=False)
    finders = [
        QueryFinder(table.setting_if_present(options.query_field), options.strip_pattern)
        for table in tables
    ]
    has_a_row_each = eval_set.stats.records == eval_set.stats.count and not eval_set.stats.skipped
    if not has_a_row_each or not _user_turns(tables[0].first_row(), finders[0]):
        return eval_set
    rows = [
        (row, finder)
        for table, finder in zip(tables, finders, strict=True)
        for _, row in table.rows()
    ]
    texts = [query.text for query in eval_set.queries]
    templates: set[str] = set()
    while True:
        asked = [
            question_in(row, text, finder, templates).text
            for (row, finder), text in zip(rows, texts, strict=True)
        ]
        found = set(_templates_among(asked, [row for row, _ in rows], finders[0])) - templates
        if not found:
            break
        templates |= found
    pairs = zip(eval_set.queries, asked, strict=True)
    return replace(eval_set, queries=tuple(replace(x, chat_question=text) for x, text in pairs))


def _templates_among(texts: list[str], rows: list[Row], finder: QueryFinder) -> Iterable[str]:
    for text, count in Counter(texts).items():
        if count >= max(LEAST_TEMPLATE_ROWS, TEMPLATE_SHARE * len(texts)):
            own = [row for row, asked in zip(rows, texts, strict=True) if asked == text]
            if is_template(text, own, finder):
                yield text


def _user_turns(row: Row, finder: QueryFinder) -> list[tuple[str, str | None]]:
    """Return each thing that the user said with the reply to it, the latest first."""
    candidates = finder.candidates(row)
    if not candidates:
        return []
    path, _ = candidates[0]
    stripped = ((finder.strip(said), reply) for said, reply in exchanges(turns_in(row, path)))
    return [(said, reply) for said, reply in stripped if said]


def _answers(said: str, assistant: str | None) -> bool:
    """Return whether the user's turn gives what the assistant had just asked for."""
    if not assistant or not may_be_an_answer(said):
        return False
    ending = assistant[-_LAST_CHARACTERS_OF_A_REPLY:]
    return bool(_ASKS_THE_USER.search(ending)) and not _INVITATION.search(ending)
