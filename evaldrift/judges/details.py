"""Compare a claim's words, numbers and names with its evidence: a small model misses some."""

from dataclasses import dataclass
from itertools import pairwise

from evaldrift.judges.evidence import ContextIndex, Evidence
from evaldrift.judges.stems import Words, read_words


@dataclass(frozen=True)
class Details:
    terms: int  # that carry the claim's substance
    new_terms: int  # those of them that neither the contexts nor the question hold
    copied: float  # share of the claim's pairs of neighbouring words that the contexts hold
    draws_on_contexts: bool  # for some term that the question lacks
    altered: bool  # wrong, whatever the model says
    suspect: bool  # likely wrong, unless the model is sure that it follows


def compare_details(
    claim: str, statement: str, question: str, evidence: Evidence, index: ContextIndex
) -> Details:
    said, asked, nearest = read_words(claim), read_words(question), read_words(evidence.nearest)
    numbers = said.numbers - index.spaced_figures
    swapped = _swaps(said, numbers, nearest, nearest.numbers)
    swapped |= _swaps(said, said.names, nearest, nearest.names)
    pairs = list(pairwise(read_words(statement).sequence))
    new = said.substance - index.terms - asked.terms
    is_foreign = bool(new) and new == said.substance
    return Details(
        terms=len(said.substance),
        new_terms=len(new),
        copied=sum(pair in index.pairs for pair in pairs) / max(len(pairs), 1),
        draws_on_contexts=bool((said.substance - asked.terms) & index.terms),
        altered=bool(numbers - index.terms or (swapped and swapped == said.terms - nearest.terms)),
        suspect=bool(swapped or is_foreign or said.names - asked.terms - index.terms),
    )


def _swaps(said: Words, ours: frozenset[str], source: Words, theirs: frozenset[str]) -> set[str]:
    """Those of `ours` that stand where the source has another of their kind."""
    taken = {slot for term, slot in _slots(source) if term in theirs and term not in said.terms}
    new = ours - source.terms
    return {term for term, slot in _slots(said) if term in new and slot in taken}


def _slots(words: Words) -> list[tuple[str, tuple[str, str]]]:
    """Each word with the one before it, and with the one after it."""
    pairs = list(pairwise(words.sequence))
    return [(b, ("after", a)) for a, b in pairs] + [(a, ("before", b)) for a, b in pairs]
