"""Pick the few context sentences that the local judge checks a claim against."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaldrift.judges.word_checks import read_words

_MOST_SENTENCES = 4
_MOST_CHARACTERS = 700


@dataclass(frozen=True)
class Evidence:
    nearest: str
    passage: str  # the nearest sentence and those with the claim's other terms, in their own order


class ContextIndex:
    """Searches the sentences of one answer's contexts.

    It ranks by rare words as well as by meaning, since "station 17" and "station 71" embed alike.
    """

    def __init__(self, sentences: Sequence[str], vectors: np.ndarray) -> None:
        self._sentences = sentences
        self._vectors = vectors
        self._terms = [read_words(sentence).terms for sentence in sentences]
        self._characters = sum(map(len, sentences))
        self._rows_by_term: dict[str, list[int]] = defaultdict(list)
        for row, terms in enumerate(self._terms):
            for term in terms:
                self._rows_by_term[term].append(row)

    def find(self, claim: str, vector: np.ndarray) -> Evidence:
        cosines = self._vectors @ vector
        wanted = read_words(claim).terms
        total_weight = sum(self._rarity(term) for term in sorted(wanted)) or 1.0
        nearest = int(np.argmax(cosines + self._matched_weights(wanted) / total_weight))
        if self._characters <= _MOST_CHARACTERS:
            rows = list(range(len(self._sentences)))
        else:
            rows = self._add_sentences(nearest, wanted, cosines / 4 * total_weight)
        passage = " ".join(self._sentences[row] for row in sorted(rows))
        return Evidence(self._sentences[nearest], passage)

    def _add_sentences(self, nearest: int, wanted: frozenset[str], bonus: np.ndarray) -> list[int]:
        """Add, one at a time, the sentence that holds most of the terms still wanted."""
        rows = [nearest]
        room = _MOST_CHARACTERS - len(self._sentences[nearest])
        while len(rows) < _MOST_SENTENCES:
            wanted -= self._terms[rows[-1]]
            gains = self._matched_weights(wanted)
            row = int(np.argmax(np.where(gains > 0, gains + bonus, -np.inf)))
            room -= len(self._sentences[row])
            if not gains[row] or (room < 0 and len(rows) > 1):
                break
            rows.append(row)
        return rows

    def _matched_weights(self, wanted: frozenset[str]) -> np.ndarray:
        """Return, for each sentence, the summed rarity of the wanted terms that it contains."""
        found = np.zeros(len(self._sentences))
        for term in sorted(term for term in wanted if term in self._rows_by_term):
            found[self._rows_by_term[term]] += self._rarity(term)
        return found

    def _rarity(self, term: str) -> float:
        sentences_with_term = max(len(self._rows_by_term.get(term, ())), 1)
        return math.log(1 + len(self._sentences) / sentences_with_term)
