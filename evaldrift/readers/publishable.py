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
    """`name`, with `…` for each step of its path that may be someone's words."""
    return str(name) if isinstance(name, TrustedName) else _screened(name)


def listing(found: Iterable[str], *, private: bool, most: int = 20) -> str:
    """Names for a message. Those that `private` data may have chosen are only counted."""
    names = list(found)
    screened = map(publishable, names) if private else names
    shown = [name for name in dict.fromkeys(screened) if name != HIDDEN][:most]
    rest = len(names) - len(shown)
    more = f"{rest:,} not shown" + (" (a name may be a user's words)" if private else "")
    return ", ".join([*shown, more] if rest else shown)


@lru_cache(maxsize=4096)
def _screened(name: str) -> str:
    if "@" in name[1:]:  # the dots of an address do not make it a path
        parent, _, last = name.partition(".")
        if is_score_name(name) or not last or "@" in parent:
            return name if is_score_name(name) else HIDDEN
        return f"{parent}.{HIDDEN}" if _is_ordinary(parent) else HIDDEN
    shown: list[str] = []
    for step in name.split("."):
        is_index = bool(shown) and len(step) == 1 and step.isdigit()
        step = step if is_index or _is_ordinary(step) else HIDDEN
        if step != HIDDEN or shown[-1:] != [HIDDEN]:
            shown.append(step)
    return ".".join(shown)


def _is_ordinary(step: str) -> bool:
    if len(step) > 40 or not step.isascii():
        return False
    words = [word.lower() for word in _WORD_BREAK.split(step) if word]
    plain = all(word in FIELD_WORDS or word.removesuffix("s") in FIELD_WORDS for word in words)
    return (plain and 0 < len(words) <= _MOST_WORDS) or fold(step) in COLUMNS or is_score_name(step)
