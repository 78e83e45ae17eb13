"""Recognise a row that no user wrote, from its text or from a field that marks it as a bot's."""

from __future__ import annotations

import re
from collections.abc import Sequence

from evaldrift.readers.field_names import fold
from evaldrift.readers.fields import Field, Getter, Keys, Row

BotMarks = list[tuple[Getter, frozenset[str]]]

_HIDDEN = r"(redacted|masked|hidden|removed|omitted|filtered|scrubbed|censored|encrypted)"
# People search for "masked" or "hidden", so most of these words only count inside brackets.
_PLACEHOLDER = rf"""
    [\[<{{(*_]+ \s* (\w+[\s_-]){{0,2}} {_HIDDEN} ([\s_:-][^\]>}})]*)? [\]>}})*_]+
    | ((content|message|prompt|text)[\s_-])? redacted ([\s_-](by|for)[\s_-][\w\s-]+)?
    | [*█•]{{3,}} | x{{5,}}
    | null | undefined | \[object\ object\] | <nil> | [\[<(](empty|none|no\ content)[\]>)]
    | \$?\{{+ \s* [\w.]+ \s* \}}+
"""
# "Test" and "health check" are left out, since people search for those too.
_PROBE = r"""
    [\W_]* (ping|pong|health[_-]?check|healthz|keep[_-]?alive|warm[_-]?up|(live|readi)ness[_-]probe)
        ([\s_:#-]+ \d [\w:.+-]*)? [\W_]*
    | /[a-z_]+ (@\w+)? | /start\ \S+
"""
MACHINE_TEXT = re.compile(
    rf"(?P<placeholder>{_PLACEHOLDER}) | (?P<probe>{_PROBE})", re.VERBOSE | re.IGNORECASE
)

_YES = frozenset({"true", "1", "yes"})
_NO = frozenset({"false", "0", "no"})
_BOT = frozenset({"bot", "assistant", "botmessage", "botreply", "botresponse"})
_SENT_BY_THE_APP = frozenset({"out", "outbound", "outgoing", "outboundapi", "outboundreply"})
_SENDERS = ("", "metadata.", "from.", "author.", "sender.", "user.")


def _of_senders(names: str) -> Field:
    return Field([sender + name for sender in _SENDERS for name in names.split()])


# Each field marks a bot's row if it has one of the values beside it.
_MARKS = (
    (_of_senders("is_bot from_bot bot is_assistant is_automated is_synthetic"), _YES),
    (_of_senders("is_user from_user is_human"), _NO),
    (_of_senders("direction message_type"), _SENT_BY_THE_APP),
    (_of_senders("type subtype user_type author_type message_type actor sent_by"), _BOT),
    (Field(["event"]), _BOT),
)


def bot_marks(keys: Keys) -> BotMarks:
    """Return where rows that have `keys` may be marked as a bot's, and by which values."""
    return [(getter, marks) for field, marks in _MARKS for _, getter in field.getters(keys)]


def marked_as_bots(places: BotMarks, rows: Sequence[Row]) -> set[int]:
    """Return the indices of those `rows` that are marked as a bot's."""
    marked = set()
    for getter, marks in places:
        for index, value in enumerate(map(getter, rows)):
            if isinstance(value, str | int) and fold(str(value)) in marks:
                marked.add(index)
    return marked
