"""Telling that two rows are the same query: by id or text, never by position."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

_PUNCTUATION = regex.compile(r"\p{P}+")
_HASHED_ID = regex.compile(r"q-[0-9a-f]{12}(-\d+)?")


class Key(NamedTuple):
    """What a query is recognised by."""

    id: str | None  # as `id_hash` gives it
    text: str | None  # a hash of the text, whatever its case and spacing
    wording: str | None  # the same, without its punctuation


@lru_cache(maxsize=2**16)
def key_of(id_: str | None, text: str | None) -> Key:
    wording = text
    if text:
        unpunctuated = _PUNCTUATION.sub(" ", text.replace("'", "").replace("’", ""))
        if unpunctuated.strip():
            wording = unpunctuated
    return Key(id_ and id_hash(id_), text_hash(text), text_hash(wording))


@lru_cache(maxsize=2**16)
def id_hash(id_: str) -> str:
    """Return what stands for an id that may not be shown. It matches that id, and itself."""
    return id_ if _HASHED_ID.fullmatch(id_) else f"q-{digest(id_)}"


def text_hash(text: str | None) -> str | None:
    if text is None:
        return None
    return digest(" ".join(unicodedata.normalize("NFC", text).casefold().split()))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def match(ours: Sequence[Key], theirs: Sequence[Key]) -> dict[int, int]:
    """Map positions in `ours` to positions in `theirs`.

    Pair by id where the texts do not disagree, then by text, then in spite of punctuation.
    """
    pairs: dict[int, int] = {}
    by_id = {key.id: j for j, key in enumerate(theirs) if key.id is not None}
    for i, key in enumerate(ours):
        j = by_id.get(key.id) if key.id is not None else None
        if j is not None and (key.text is None or theirs[j].text in (None, key.text)):
            pairs[i] = j
    _match_remaining(pairs, ours, theirs, lambda key: key.text)
    _match_remaining(pairs, ours, theirs, _id_and_wording)
    _match_remaining(pairs, ours, theirs, lambda key: key.wording)
    return pairs


def _id_and_wording(key: Key) -> tuple[str, str] | None:
    return (key.id, key.wording) if key.id and key.wording else None


def _match_remaining(
    pairs: dict[int, int],
    ours: Sequence[Key],
    theirs: Sequence[Key],
    feature_of: Callable[[Key], Hashable],
) -> None:
    """Add to `pairs` the unpaired keys that share a feature. Ours choose in the order of ids."""
    taken = set(pairs.values())
    available = defaultdict(list)
    for j in reversed(range(len(theirs))):
        if j not in taken:
            available[feature_of(theirs[j])].append(j)
    unpaired = [i for i in range(len(ours)) if i not in pairs]
    for i in sorted(unpaired, key=lambda i: ours[i].id or ""):
        feature = feature_of(ours[i])
        if feature and available[feature]:
            pairs[i] = available[feature].pop()
