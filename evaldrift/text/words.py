"""Count a query's words, and measure how much vocabulary two sets of queries share."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import regex

STOPWORDS = frozenset(
    {"with", "were", "does", "have", "this", "that", "these", "those"}
    | {"they", "them", "their", "your", "then", "than", "from"}
)
_SHUFFLES = 10

_ASCII_WORD = re.compile(r"[a-z']{4,}")
# A run of text in a script that puts no spaces between words.
_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+"
)
# A Hangul syllable holds two or three letters, so two of them make a long enough word.
_WORD = regex.compile(r"\p{Hangul}{2,}|[\p{L}\p{M}']{4,}")


@dataclass(frozen=True)
class WordOverlap:
    jaccard: float
    without_drift: float


def words_of(text: str) -> set[str]:
    """Words of four letters or more. Scripts without spaces give pairs of characters."""
    if text.isascii():
        return set(_ASCII_WORD.findall(text.lower())) - STOPWORDS
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    pairs = {run[i : i + 2] for run in _UNSPACED.findall(text) for i in range(len(run) - 1)}
    spaced_words = set(_WORD.findall(_UNSPACED.sub(" ", text)))
    return pairs | (spaced_words - STOPWORDS)


def jaccard(left: set[str], right: set[str]) -> float:
    if not left or not right:
        return 0.0
    return len(left & right) / len(left | right)


def measure_words(
    evals: Sequence[str], prod: Sequence[str], rng: np.random.Generator
) -> WordOverlap:
    """Return the Jaccard index of the two vocabularies, and what it would be without drift.

    The second is its mean when the same queries are split between the two sets at random.
    """
    words = {text: words_of(text) for text in {*evals, *prod}}

    def vocabulary(texts: Iterable[str]) -> set[str]:
        return set().union(*(words[text] for text in texts))

    def overlap(left: Iterable[str], right: Iterable[str]) -> float:
        return jaccard(vocabulary(left), vocabulary(right))

    pooled = np.array(sorted([*evals, *prod]), dtype=object)
    by_chance = []
    for _ in range(_SHUFFLES):
        shuffled = rng.permutation(pooled)
        by_chance.append(overlap(shuffled[: len(evals)], shuffled[len(evals) :]))
    return WordOverlap(jaccard=overlap(evals, prod), without_drift=float(np.mean(by_chance)))


def word_count(text: str) -> int:
    """Words between spaces. In scripts without spaces, two characters count as a word."""
    if text.isascii():
        return len(text.split())
    characters = sum(map(len, _UNSPACED.findall(text)))
    return len(_UNSPACED.sub(" ", text).split()) + (characters + 1) // 2
