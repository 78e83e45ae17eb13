"""The words of an English sentence that a paraphrase has to keep: content, numbers and names."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

FUNCTION_WORDS = frozenset(
    """a an the this that these those it its they them their there here he him his she her i me my
    we us our you your who whom whose which what when where why how is are was were be been being am
    do does did have has had having can could will would shall should may might must of in on at by
    for with from to into onto about as than then so and or but if because while also too very such
    some any each other both either not no yes s t d ll re ve m oh well just however additionally
    furthermore moreover therefore overall""".split()  # noqa: SIM905
)
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "  # noqa: SIM905
    "sixteen seventeen eighteen nineteen".split()
)
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_VALUES = (
    {word: value for value, word in enumerate(_SMALL)}
    | {word: 10 * value for value, word in enumerate(_TENS, 2)}
    | {word: value for value, word in enumerate(_ORDINALS, 1)}
    | {"twice": 2, "dozen": 12}
)
_SCALES = {"hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "billion": 10**9}
# These are as often a pronoun, an adverb or a unit as a number.
_LOOSE_NUMBERS = frozenset({"one", "first", "second"})

_TOKEN = re.compile(r"\d{1,30}(?:,\d{3}(?!\d)){0,9}(?:\.\d{1,30})?|[^\W\d_]+")
_SUFFIX = re.compile(r"(?<=...)(?:ies|ied|ing|ed|es|ly|(?<!s)s|e|y)$")
_NEGATION = re.compile(
    r"\b(?:not(?! only| just)|no(?![,.])|never|none|neither|nor|nobody|nothing|cannot|without"
    r"|unable)\b|n['’]t\b",
    re.IGNORECASE,
)


def tokens(text: str) -> list[str]:
    unaccented = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    return _TOKEN.findall(unaccented)


def stem(word: str) -> str:
    return _SUFFIX.sub("", word.lower())[:6]


def terms(text: str) -> frozenset[str]:
    """Stems of the content words, and numbers in one spelling."""
    found = tokens(text)
    words = {
        stem(word)
        for word in found
        if word.isalpha() and word.lower() not in FUNCTION_WORDS and word.lower() not in _VALUES
    }
    return frozenset(words | {value for value, _ in _numbers(found)})


def numbers(text: str) -> frozenset[str]:
    return frozenset(value for value, word in _numbers(tokens(text)) if word not in _LOOSE_NUMBERS)


def names(text: str) -> frozenset[str]:
    """Stems of words capitalised in mid-sentence."""
    clause = text.rpartition(": ")[2]
    return frozenset(
        stem(word)
        for word in tokens(clause)[1:]
        if word[0].isupper() and len(word) > 1 and word.lower() not in FUNCTION_WORDS
    )


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def _numbers(found: list[str]) -> Iterator[tuple[str, str]]:
    """Each number's value and last word: "twenty five", "2.5 million" and "1,000" are one each."""
    value, last = None, ""
    for word in [*map(str.lower, found), ""]:
        if value is not None and word in _SCALES:
            value *= _SCALES[word]
        elif value is not None and (
            (last in _TENS and 0 < _VALUES.get(word, 0) < 10)
            or (last in _SCALES and word in _VALUES)
        ):
            value += _VALUES[word]
        else:
            if value is not None:
                yield f"{value.normalize():f}", last
            if word[:1].isdecimal():
                value = Decimal(word.replace(",", ""))
            else:
                value = Decimal(_VALUES[word]) if word in _VALUES else None
        last = word
