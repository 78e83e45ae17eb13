"""What a row of a log can be. Each row gets one kind, which is stored in a byte.

The numbers are only codes, and their order means nothing. They are not an Enum because reading a
member of one is slow enough to show over millions of rows.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

QUESTION = 0  # It asks something of its own.
POSSIBLE_FOLLOW_UP = 1  # It is a follow-up if a question came before it: "is it free?".
FOLLOW_UP = 2  # It asks nothing wherever it stands: "thanks".
EARLIER_QUESTION = 3  # It holds a chat that ends in a follow-up, so an earlier turn is its query.
AMBIGUOUS = 4  # Several of its fields could be the query.
FILTERED_QUERY = 5  # It has a query, and `where` drops it.
BLANK_QUERY = 6  # Its query field is empty.
NO_QUERY_FIELD = 7
FILTERED_WITHOUT_QUERY = 8  # It has no query, and `where` drops it anyway.
REPLY = 9  # It is a turn of the assistant, the system or a tool.
ASKS_NOTHING = 10  # It is an embedding call, a health check, a score or the like.
PLACEHOLDER = 11  # The log hides what the user wrote: "[REDACTED]".
PROBE = 12  # Its text is a health check or a command: "ping", "/start".
MARKED_AS_BOT = 13

USERS_TURN = (QUESTION, POSSIBLE_FOLLOW_UP, FOLLOW_UP, EARLIER_QUESTION)
# The queries that `inspect` lists, and that have a position.
KEPT_QUERY = (*USERS_TURN, PLACEHOLDER, PROBE, MARKED_AS_BOT)
WITH_QUERY = (*KEPT_QUERY, AMBIGUOUS, FILTERED_QUERY)
# The rows that should have had a query.
MISSING_QUERY = (BLANK_QUERY, NO_QUERY_FIELD)


def is_any_of(kinds: np.ndarray, wanted: Sequence[int]) -> np.ndarray:
    matches = np.zeros(len(kinds), bool)
    for kind in wanted:
        matches |= kinds == kind
    return matches


def after_failing_where(kind: int) -> int:
    """Return the kind of a row that `where` drops."""
    if kind in WITH_QUERY:
        return FILTERED_QUERY
    if kind in MISSING_QUERY:
        return FILTERED_WITHOUT_QUERY
    return kind
