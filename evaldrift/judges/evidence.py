"""Pick the few context sentences that bear on a claim, wherever they stand."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evaldrift.judges.stems import read_words

_MOST_SENTENCES = 4
_MOST_CHARACTERS = 700
_SPACED_FIGURE = re.compile(r"\b\d{1,3}(?:[.,] \d{1,3}){1,4}(?: [mb]illion)?")


@dataclass(frozen=True)
class Evidence:
    nearest: str
    passage: str  # the nearest sentence and those that fill its gaps, in their own order


class ContextIndex:
    """Ranks by meaning and by rare words, since "station 17" and "station 71" embed alike."""

    def __init__(self, sentences: Sequence[str], vectors: np.ndarray) -> None:
        self._sentences = sentences
        self._vectors = vectors
        words = [read_words(sentence) for sentence in sentences]
        self._terms = [own.terms for own in words]
        self.pairs = {pair for own in words for pair in pairwise(own.sequence)}
        # Scraped text spaces its figures out, as in "800, 000", but so does a list: keep both.
        spaced = _SPACED_FIGURE.findall(" ".join(sentences))
        closed = [read_words(re.sub(r"(?<=[.,]) ", "", figure)).numbers for figure in spaced]
        self.spaced_figures: frozenset[str] = frozenset().union(*closed)
        self.terms = self.spaced_figures.union(*self._terms)
        self._characters = sum(map(len, sentences))
        self._rows: dict[str, list[int]] = defaultdict(list)
        for row, terms in enumerate(self._terms):
            for term in terms:
                self._rows[term].append(row)

    def find(self, claim: str, vector: np.ndarray) -> Evidence:
        cosines = self._vectors @ vector
        wanted = read_words(claim).terms
        total = sum(self._weight(term) for term in sorted(wanted)) or 1.0
        nearest = int(np.argmax(cosines + self._matches(wanted) / total))
        if self._characters <= _MOST_CHARACTERS:
            rows = list(range(len(self._sentences)))
        else:
            rows = self._fill_gaps(nearest, wanted, cosines / 4 * total)
        passage = " ".join(self._sentences[row] for row in sorted(rows))
        return Evidence(self._sentences[nearest], passage)

    def _fill_gaps(self, nearest: int, wanted: frozenset[str], bonus: np.ndarray) -> list[int]:
        """Add, one at a time, the sentence that holds most of the terms still wanted."""
        rows = [nearest]
        room = _MOST_CHARACTERS - len(self._sentences[nearest])
        while len(rows) < _MOST_SENTENCES:
            wanted -= self._terms[rows[-1]]
            gains = self._matches(wanted)
            row = int(np.argmax(np.where(gains > 0, gains + bonus, -np.inf)))
            room -= len(self._sentences[row])
            if not gains[row] or (room < 0 and len(rows) > 1):
                break
            rows.append(row)
        return rows

    def _matches(self, wanted: frozenset[str]) -> np.ndarray:
        found = np.zeros(len(self._sentences))
        for term in sorted(term for term in wanted if term in self._rows):
            found[self._rows[term]] += self._weight(term)
        return found

    def _weight(self, term: str) -> float:
        return math.log(1 + len(self._sentences) / len(self._rows.get(term) or [0]))
