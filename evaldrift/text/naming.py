"""Readable names for groups of queries, such as "export, csv"."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from os.path import commonprefix

from evaldrift.text.privacy import publishable
from evaldrift.text.terms import is_han, terms

_WORDS, _CANDIDATES = 2, 10
_MAX_GROUP, _MAX_BACKGROUND, _MAX_CHARACTERS = 300, 5000, 600


def name_groups(
    groups: Sequence[Sequence[str]], background: Sequence[str], *, private: bool
) -> list[str]:
    """Name each group by the words that set it apart from `background`. No two names are equal.

    With `private`, a name holds only words that are safe to publish, if there are any.
    """
    sample = [_clip(text) for text in _sample(background, _MAX_BACKGROUND)]
    having: defaultdict[str, list[str]] = defaultdict(list)
    for text in sample:
        for term in terms(text):
            having[term].append(text)
    names: list[str] = []
    for number, group in enumerate(groups, 1):
        texts = [_clip(text) for text in _sample(group, _MAX_GROUP)]
        members = set(map(_clip, group))
        inside = Counter(term for text in texts for term in terms(text))
        elsewhere = {term: [t for t in having[term] if t not in members] for term in inside}
        outsiders = sum(text not in members for text in sample)
        words = _telling_words(inside, len(texts), elsewhere, outsiders)
        allowed = publishable(words, texts, elsewhere) if private else words
        names.append(_new_name(_without_variants(allowed), names) or f"unnamed topic {number}")
    return names


def _new_name(words: Iterator[str], taken: list[str]) -> str | None:
    """Two words, or as many more as it takes to differ from the earlier names."""
    chosen = list(islice(words, _WORDS))
    while (name := ", ".join(chosen)) in taken:
        word = next(words, None)
        if word is None:
            return f"{name} ({len(taken) + 1})"
        chosen.append(word)
    return name or None


def _sample(texts: Iterable[str], limit: int) -> list[str]:
    """Distinct texts, chosen by a checksum so that their order does not matter."""
    ordered = sorted(set(texts), key=lambda text: (zlib.crc32(ascii(text).encode()), text))
    return ordered[:limit]


def _clip(text: str) -> str:
    """A long prompt's two ends. It is cut between words, as half an address is not recognised."""
    if len(text) <= _MAX_CHARACTERS:
        return text
    head, tail = text[: _MAX_CHARACTERS // 2], text[-_MAX_CHARACTERS // 2 :]
    return f"{head.rsplit(' ', 1)[0]} {tail.split(' ', 1)[-1]}"


def _telling_words(
    inside: Counter[str], members: int, elsewhere: dict[str, list[str]], outsiders: int
) -> list[str]:
    """Words that are common in the group and rare outside it, best first."""
    scores = {}
    for term, count in inside.items():
        here, there = count / members, len(elsewhere[term]) / max(outsiders, 1)
        scores[term] = here * (here / (here + 2 * there)) ** 2
    ranked = sorted(scores, key=lambda term: (-scores[term], term))[:_CANDIDATES]
    return [term for term in ranked if scores[term] >= scores[ranked[0]] / 6]


def _without_variants(words: Iterable[str]) -> Iterator[str]:
    """Drop "exports" after "export", and a pair of Chinese characters that overlaps another."""
    kept: list[str] = []
    for word in words:
        if not any(_is_variant(word, other) for other in kept):
            kept.append(word)
            yield word


def _is_variant(a: str, b: str) -> bool:
    if is_han(a):
        return not set(a).isdisjoint(b)
    return len(commonprefix([a, b])) >= min(len(a), len(b), 5)
