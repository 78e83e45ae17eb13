"""The words of an English sentence that a paraphrase has to keep: content, numbers and names."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache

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
_LIGHT_WORDS = """include provide use important various specific approximately consider follow main
    different certain several many more most less help make take get allow involve ensure depend
    vary factor base mean indicate suggest recommend appear seem note example information detail
    answer question passage typical usual general often likely possible able need way method step
    type kind thing option key additional further achieve result lead cause affect refer call know
    like best good sure try available mention state describe explain according before after next
    last finally begin start""".split()  # noqa: SIM905
_SCALES = {"hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "billion": 10**9}
# These are as often a pronoun, an adverb or a unit as a number.
_LOOSE_NUMBER = re.compile(r"\b(?:ones?|first|second)\b", re.IGNORECASE)

_FIGURE = r"\d{1,30}(?:,\d{3}(?!\d)){0,9}(?:\.\d{1,30})?"
_SCALED = re.compile(rf"({_FIGURE}) ?({'|'.join(_SCALES)})\b", re.IGNORECASE)
_TOKEN = re.compile(rf"{_FIGURE}|[^\W\d_]+|[,;:.!?]")
_ACCENT = re.compile("[\u0300-\u036f]")
_NUMBER_DRESSING = re.compile(r"(?<=\d)(?::00|st|nd|rd|th)\b")
_CONTRACTED_NOT = re.compile(r"n['’]t\b")


@dataclass(frozen=True)
class Words:
    """Every word is held as a stem, and every number in one spelling."""

    sequence: tuple[str, ...]
    terms: frozenset[str]  # content words and numbers
    numbers: frozenset[str]
    names: frozenset[str]  # capitalised in mid-sentence

    @property
    def substance(self) -> frozenset[str]:
        return self.terms - _light_terms()


@lru_cache(maxsize=4096)
def read_words(text: str) -> Words:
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
    if numbers & {"1", "2"} and _LOOSE_NUMBER.search(text):
        numbers -= {"1", "2"} - set(_tokens(_LOOSE_NUMBER.sub("", text)))
    return Words(tuple(sequence), frozenset(terms), frozenset(numbers), frozenset(names))


@cache
def _light_terms() -> frozenset[str]:
    return frozenset(map(_term, _LIGHT_WORDS))


def _tokens(text: str) -> list[str]:
    """Words and stops. "twenty five", "2.5 million" and "1,000" are one figure each."""
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    text = text.replace("can't", "can not").replace("won't", "will not").replace("-", " ")
    text = _CONTRACTED_NOT.sub(" not", text)
    text = _SCALED.sub(lambda found: f"{_value(found[1]) * _SCALES[found[2].lower()]:f}", text)
    text = alpha2digit(text.replace("dozen", "twelve").replace("twice", "two times"), "en", 0)
    return _TOKEN.findall(_NUMBER_DRESSING.sub("", text))


@lru_cache(maxsize=65_536)
def _term(word: str) -> str:
    if word[0].isdecimal():
        return f"{_value(word).normalize():f}"
    return EnglishStemmer().stemWord(word)


def _value(figure: str) -> Decimal:
    return Decimal(figure.replace(",", ""))
