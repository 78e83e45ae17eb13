"""The word fingerprint and word counts."""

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
    return pairs | set(_WORD.findall(_UNSPACED.sub(" ", text))) - STOPWORDS


def jaccard(a: set[str], b: set[str]) -> float:
    return len(a & b) / len(a | b) if a and b else 0.0


def measure_words(
    evals: Sequence[str], prod: Sequence[str], rng: np.random.Generator
) -> WordOverlap:
    """The Jaccard index, and its mean when the same queries are dealt to the sides at random."""
    words = {text: words_of(text) for text in {*evals, *prod}}

    def overlap(left: Iterable[str], right: Iterable[str]) -> float:
        return jaccard(*(set().union(*(words[text] for text in side)) for side in (left, right)))

    pooled = np.array(sorted([*evals, *prod]), dtype=object)
    dealt = [overlap(*np.split(rng.permutation(pooled), [len(evals)])) for _ in range(_SHUFFLES)]
    return WordOverlap(overlap(evals, prod), float(np.mean(dealt)))


def word_count(text: str) -> int:
    """Words between spaces. In scripts without spaces, two characters count as a word."""
    if text.isascii():
        return len(text.split())
    characters = sum(map(len, _UNSPACED.findall(text)))
    return len(_UNSPACED.sub(" ", text).split()) + (characters + 1) // 2
