"""Compare a claim's numbers, names and negations with its evidence: a small model misses some."""

from dataclasses import dataclass

from evaldrift.judges.evidence import ContextIndex, Evidence
from evaldrift.judges.stems import Words, read_words

# With this share of a claim's terms in one sentence, that sentence is what the claim restates.
_RESTATES = 0.75


@dataclass(frozen=True)
class Details:
    wording: float  # share of the claim's terms that the passage holds
    restates: bool  # the nearest sentence alone covers the claim
    altered: bool  # wrong, whatever the model says
    suspect: bool  # wrong, unless the model is sure that it follows


def compare_details(claim: str, question: str, evidence: Evidence, index: ContextIndex) -> Details:
    said, asked = read_words(claim), read_words(question)
    nearest, passage = read_words(evidence.nearest), read_words(evidence.passage)
    terms = said.terms or asked.terms  # A bare "yes" says what was asked.
    swapped = _swaps(said, said.numbers, nearest, nearest.numbers) | _swaps(
        said, said.names, nearest, nearest.names
    )
    return Details(
        wording=_share(terms, passage),
        restates=_share(terms, nearest) >= _RESTATES,
        altered=index.lacks(said.numbers) or bool(swapped and swapped == terms - nearest.terms),
        suspect=bool(swapped)
        or index.lacks(said.names - asked.terms)
        or _flips_negation(said, nearest, passage),
    )


def _share(terms: frozenset[str], evidence: Words) -> float:
    return len(terms & evidence.terms) / len(terms) if terms else 0.0


def _swaps(said: Words, ours: frozenset[str], source: Words, theirs: frozenset[str]) -> set[str]:
    """Those of `ours` that stand where the source has another of their kind."""
    taken = {slot for term, slot in _slots(source) if term in theirs and term not in said.terms}
    new = ours - source.terms
    return {term for term, slot in _slots(said) if term in new and slot in taken}


def _slots(words: Words) -> list[tuple[str, tuple[str, str]]]:
    """Each word with the one before it, and with the one after it."""
    pairs = list(zip(words.sequence, words.sequence[1:], strict=False))
    return [(b, ("after", a)) for a, b in pairs] + [(a, ("before", b)) for a, b in pairs]


def _flips_negation(said: Words, nearest: Words, passage: Words) -> bool:
    if not said.is_negative:
        return bool(nearest.denied & said.terms)
    if not passage.is_negative:
        return bool(said.denied)
    return not nearest.is_negative and bool(said.denied & nearest.terms - passage.denied)
