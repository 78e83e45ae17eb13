"""Readable names for groups of queries, such as "export, csv"."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from evaldrift.text.log import Log
from evaldrift.text.privacy import Privacy
from evaldrift.text.terms import clip, is_variant, sample, terms

_WORDS, _CANDIDATES = 2, 10
_MAX_GROUP, _MAX_BACKGROUND = 300, 5000


def name_groups(
    groups: Sequence[Sequence[str]], background: Sequence[str], *, private: bool
) -> list[str]:
    """Name each group by the words that set it apart from `background`. No two names are equal.

    With `private`, a name holds only words that are safe to publish, if there are any.
    """
    others = [clip(text) for text in sample(background, _MAX_BACKGROUND)]
    having: defaultdict[str, list[str]] = defaultdict(list)
    for text in others:
        for term in terms(text):
            having[term].append(text)
    sampled = [[clip(text) for text in sample(group, _MAX_GROUP)] for group in groups]
    privacy = Privacy(Log(chain(others, *sampled))) if private else None
    names: list[str] = []
    for number, (group, texts) in enumerate(zip(groups, sampled, strict=True), 1):
        members = set(map(clip, group))
        inside = Counter(term for text in texts for term in terms(text))
        elsewhere = {term: [t for t in having[term] if t not in members] for term in inside}
        outsiders = sum(text not in members for text in others)
        words = _telling_words(inside, len(texts), elsewhere, outsiders)
        allowed = (word for word in words if privacy is None or privacy.allows((word,)))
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
        if not any(is_variant(word, other) for other in kept):
            kept.append(word)
            yield word
