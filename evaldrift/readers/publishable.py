"""The one rule for which names found in production data may be published.

A key, a header cell or a sheet's title may be a customer's words: pasted JSON, an object keyed by
user, a table with no header. Neither its spelling nor how often it recurs tells it from a field's
name, so a name is shown only if it is made of words that this program already holds.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from evaldrift.metrics import is_score_name
from evaldrift.readers.field_names import COLUMNS, FIELD_WORDS, fold

HIDDEN = "…"
_MOST_WORDS = 4
_WORD_BREAK = re.compile(r"[ _/:@$()+-]+|(?<=[a-z])(?=[A-Z])")


class TrustedName(str):
    """A name that the settings or this program spelled out, so it tells nothing of the data."""


def publishable(name: str) -> str:
    """Return `name` with `…` for each step of its path that may be someone's words."""
    return str(name) if isinstance(name, TrustedName) else _screened(name)


def listing(found: Iterable[str], *, private: bool, most: int = 20) -> str:
    """List names for a message. Those that `private` data may have chosen are only counted."""
    names = list(found)
    screened = map(publishable, names) if private else names
    shown = [name for name in dict.fromkeys(screened) if name != HIDDEN][:most]
    if left_out := len(names) - len(shown):
        reason = " (a name may be a user's words)" if private else ""
        shown.append(f"{left_out:,} not shown{reason}")
    return ", ".join(shown)


@lru_cache(maxsize=4096)
def _screened(name: str) -> str:
    if "@" in name[1:]:
        return _screened_address(name)
    shown: list[str] = []
    for step in name.split("."):
        is_index = bool(shown) and (step == "-1" or (len(step) == 1 and step.isdigit()))
        if is_index or _is_ordinary(step):
            shown.append(step)
        elif not shown or shown[-1] != HIDDEN:
            shown.append(HIDDEN)
    return ".".join(shown)


def _screened_address(name: str) -> str:
    """Screen a name that may hold an email address, whose dots do not make it a path."""
    if is_score_name(name):  # For example, it is recall@5.
        return name
    parent, _, rest = name.partition(".")
    if rest and "@" not in parent and _is_ordinary(parent):
        return f"{parent}.{HIDDEN}"
    return HIDDEN


def _is_ordinary(step: str) -> bool:
    if len(step) > 40 or not step.isascii():
        return False
    words = [word.lower() for word in _WORD_BREAK.split(step) if word]
    plain = all(word in FIELD_WORDS or word.removesuffix("s") in FIELD_WORDS for word in words)
    return (plain and 0 < len(words) <= _MOST_WORDS) or fold(step) in COLUMNS or is_score_name(step)
