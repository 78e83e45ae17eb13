"""Readable names for groups of queries."""

import re
from collections import Counter
from collections.abc import Sequence


def name_groups(
    groups: Sequence[Sequence[str]], background: Sequence[str], *, private: bool
) -> list[str]:
    everywhere = _counts(background)
    names: list[str] = []
    for number, texts in enumerate(groups, 1):
        counts = _counts(texts)
        words = sorted(word for word in counts if counts[word] >= (5 if private else 1))
        words.sort(key=lambda word: -(counts[word] ** 2) / (counts[word] + everywhere[word]))
        name = ", ".join(words[:2])
        names.append(name if name and name not in names else f"unnamed topic {number}")
    return names


def _counts(texts: Sequence[str]) -> Counter[str]:
    return Counter(word for text in set(texts) for word in set(re.findall(r"\b[a-z]{3,}\b", text)))
