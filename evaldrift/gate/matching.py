"""Telling that two rows are the same query: by id or text, never by position."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

_PUNCTUATION = regex.compile(r"\p{P}+")


class Key(NamedTuple):
    id: str | None
    text: str | None  # a hash, as is `wording`
    wording: str | None  # the text without its punctuation


@lru_cache(maxsize=2**16)
def key_of(id_: str | None, text: str | None) -> Key:
    bare = text and _PUNCTUATION.sub(" ", regex.sub("['’]", "", text))
    return Key(id_, text_hash(text), text_hash(bare if bare and bare.strip() else text))


def text_hash(text: str | None) -> str | None:
    if text is None:
        return None
    return digest(" ".join(unicodedata.normalize("NFC", text).casefold().split()))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def match(ours: Sequence[Key], theirs: Sequence[Key]) -> dict[int, int]:
    """Pair by id where the texts do not disagree, then by text, then in spite of punctuation."""
    pairs: dict[int, int] = {}
    by_id = {key.id: j for j, key in enumerate(theirs) if key.id is not None}
    for i, key in enumerate(ours):
        j = by_id.get(key.id) if key.id is not None else None
        if j is not None and (key.text is None or theirs[j].text in (None, key.text)):
            pairs[i] = j
    likenesses: tuple[Callable[[Key], Hashable], ...] = (
        lambda key: key.text,
        lambda key: key.id and key.wording and (key.id, key.wording),
        lambda key: key.wording,
    )
    for likeness in likenesses:
        taken, waiting = set(pairs.values()), defaultdict(list)
        for j in reversed(range(len(theirs))):
            if j not in taken:
                waiting[likeness(theirs[j])].append(j)
        for i in sorted(set(range(len(ours))) - pairs.keys(), key=lambda i: (ours[i].id or "", i)):
            if (mark := likeness(ours[i])) and waiting[mark]:
                pairs[i] = waiting[mark].pop()
    return pairs
