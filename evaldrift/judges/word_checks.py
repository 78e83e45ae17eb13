"""Compare a claim's words, numbers and names with its contexts. English only.

The local judge's model is small, and misses some changed numbers and names that these checks find.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from itertools import pairwise

from snowballstemmer.english_stemmer import EnglishStemmer
from text_to_num import alpha2digit

_FUNCTION_WORDS = frozenset(
    """a an the this that these those it its they them their there here he him his she her i me my
    we us our you your who whom whose which what when where why how is are was were be been being am
    do does did have has had having can could will would shall should may might must of in on at by
    for with from to into onto about as than then so and or but if because while also too very such
    some any each other both either not no yes s t d ll re ve m oh well just however additionally
    furthermore moreover therefore overall through during until between within among around per own
    same up out still yet even once via whether thus ones etc never none neither nor
    nobody nothing cannot without unable""".split()  # noqa: SIM905
)
# Any paraphrase brings some of these, so their absence from a source says little.
_GENERIC_WORDS = """
    include provide use important various specific approximately consider follow main
    different certain several many more most less help make take get allow involve ensure depend
    vary factor base mean indicate suggest recommend appear seem note example information detail
    answer question passage typical usual general often likely possible able need way method step
    type kind thing option key additional further achieve result lead cause affect refer call know
    like best good sure try available mention state describe explain according before after next
    last finally begin start""".split()  # noqa: SIM905
_SCALES = {"hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "billion": 10**9}
# These are as often a pronoun, an adverb or a unit as a number.
_AMBIGUOUS_NUMBER = re.compile(r"\b(?:ones?|first|second)\b", re.IGNORECASE)

# "7", "1,250" or "3.14".
_FIGURE = r"\d{1,30}(?:,\d{3}(?!\d)){0,9}(?:\.\d{1,30})?"
_SCALED = re.compile(rf"({_FIGURE}) ?({'|'.join(_SCALES)})\b", re.IGNORECASE)
_TOKEN = re.compile(rf"{_FIGURE}|[^\W\d_]+|[,;:.!?]")
_ACCENT = re.compile("[\u0300-\u036f]")
# The ends of "9:00" and "21st".
_NUMBER_SUFFIX = re.compile(r"(?<=\d)(?::00|st|nd|rd|th)\b")
# A figure with spaces after its separators: "800, 000" or "2. 5 million".
_SPACED_FIGURE = re.compile(r"\b\d{1,3}(?:[.,] \d{1,3}){1,4}(?: [mb]illion)?")
_CONTRACTED_NOT = re.compile(r"n['’]t\b")


@dataclass(frozen=True)
class Words:
    """Every word is held as a stem, and every number in one spelling."""

    sequence: tuple[str, ...]
    terms: frozenset[str]  # content words and numbers
    numbers: frozenset[str]
    names: frozenset[str]  # capitalised in mid-sentence

    @property
    def specific_terms(self) -> frozenset[str]:
        return self.terms - _generic_terms()


@lru_cache(maxsize=4096)
def read_words(text: str) -> Words:
    """Return the words that a paraphrase has to keep: content words, numbers and names."""
    tokens = _tokens(text)
    sequence, terms, numbers, names = [], set(), set(), set()
    for before, word in zip([".", *tokens], tokens, strict=False):
        lower = word.lower()
        if not word[0].isalnum():
            continue
        term = _term(lower)
        sequence.append(term)
        if lower not in _FUNCTION_WORDS or (word == "May" and before != "."):
            terms.add(term)
            if word[0].isdecimal():
                numbers.add(term)
            elif word[0].isupper() and len(word) > 1 and before not in ".:!?":
                names.add(term)
    if numbers & {"1", "2"} and _AMBIGUOUS_NUMBER.search(text):
        # A 1 or a 2 counts as a number only if the text has it apart from those words.
        other_tokens = set(_tokens(_AMBIGUOUS_NUMBER.sub("", text)))
        numbers -= {"1", "2"} - other_tokens
    return Words(tuple(sequence), frozenset(terms), frozenset(numbers), frozenset(names))


@cache
def _generic_terms() -> frozenset[str]:
    return frozenset(map(_term, _GENERIC_WORDS))


def _tokens(text: str) -> list[str]:
    """Split into words and punctuation. "twenty five" and "2.5 million" become one figure each."""
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    text = text.replace("can't", "can not").replace("won't", "will not").replace("-", " ")
    text = _CONTRACTED_NOT.sub(" not", text)
    text = _SCALED.sub(lambda found: f"{_value(found[1]) * _SCALES[found[2].lower()]:f}", text)
    text = alpha2digit(text.replace("dozen", "twelve").replace("twice", "two times"), "en", 0)
    return _TOKEN.findall(_NUMBER_SUFFIX.sub("", text))


@lru_cache(maxsize=65_536)
def _term(word: str) -> str:
    if word[0].isdecimal():
        return f"{_value(word).normalize():f}"
    return EnglishStemmer().stemWord(word)


def _value(figure: str) -> Decimal:
    return Decimal(figure.replace(",", ""))


@dataclass(frozen=True)
class ContextWords:
    """The words of all of an answer's contexts."""

    terms: frozenset[str]
    pairs: frozenset[tuple[str, str]]  # of neighbouring words
    spaced_figures: frozenset[str]


def read_context_words(sentences: Sequence[str]) -> ContextWords:
    # Scraped text spaces its figures out, as in "800, 000", but so does a list. Both are kept.
    figures: set[str] = set()
    for figure in _SPACED_FIGURE.findall(" ".join(sentences)):
        figures |= read_words(re.sub(r"(?<=[.,]) ", "", figure)).numbers
    sentence_words = [read_words(sentence) for sentence in sentences]
    return ContextWords(
        terms=frozenset(figures).union(*(words.terms for words in sentence_words)),
        pairs=frozenset(pair for words in sentence_words for pair in pairwise(words.sequence)),
        spaced_figures=frozenset(figures),
    )


@dataclass(frozen=True)
class WordChecks:
    terms: int  # how many specific terms the claim has
    new_terms: int  # how many of those are in neither the contexts nor the question
    copied_share: float  # of the claim's pairs of neighbouring words, those in the contexts
    draws_on_contexts: bool  # The contexts supply a term that the question lacks.
    altered: bool  # The claim is wrong, whatever the model says.
    suspect: bool  # The claim is likely wrong, unless the model is sure that it follows.


def check_words(
    claim: str, statement: str, question: str, nearest_sentence: str, contexts: ContextWords
) -> WordChecks:
    """`statement` is the claim itself, or the claim joined to its question if it is a fragment."""
    claimed = read_words(claim)
    asked = read_words(question)
    nearest = read_words(nearest_sentence)

    numbers = claimed.numbers - contexts.spaced_figures
    has_new_number = bool(numbers - contexts.terms)
    has_new_name = bool(claimed.names - asked.terms - contexts.terms)
    swapped = _swapped_terms(claimed, numbers, nearest, nearest.numbers)
    swapped |= _swapped_terms(claimed, claimed.names, nearest, nearest.names)
    differs_only_by_swaps = bool(swapped) and swapped == claimed.terms - nearest.terms

    specific = claimed.specific_terms
    new_terms = specific - contexts.terms - asked.terms
    is_all_new = bool(new_terms) and new_terms == specific
    pairs = list(pairwise(read_words(statement).sequence))
    return WordChecks(
        terms=len(specific),
        new_terms=len(new_terms),
        copied_share=sum(pair in contexts.pairs for pair in pairs) / max(len(pairs), 1),
        draws_on_contexts=bool((specific - asked.terms) & contexts.terms),
        altered=has_new_number or differs_only_by_swaps,
        suspect=bool(swapped) or is_all_new or has_new_name,
    )


def _swapped_terms(
    claim: Words, claim_terms: frozenset[str], source: Words, source_terms: frozenset[str]
) -> set[str]:
    """Return those of `claim_terms` that stand in the place of one of `source_terms`.

    "Opens at 10" swaps the 9 of "opens at 9", since both numbers come after "at".
    """
    dropped = source_terms - claim.terms
    added = claim_terms - source.terms
    vacated = {place for term, place in _places(source) if term in dropped}
    return {term for term, place in _places(claim) if term in added and place in vacated}


def _places(words: Words) -> list[tuple[str, tuple[str, str]]]:
    """List each word with its places: after the previous word, and before the next one."""
    places = []
    for first, second in pairwise(words.sequence):
        places.append((second, ("after", first)))
        places.append((first, ("before", second)))
    return places
