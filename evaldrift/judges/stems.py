"""The words of an English sentence that a paraphrase has to keep: content, numbers and names."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

_FUNCTION_WORDS = frozenset(
    """a an the this that these those it its they them their there here he him his she her i me my
    we us our you your who whom whose which what when where why how is are was were be been being am
    do does did have has had having can could will would shall should may might must of in on at by
    for with from to into onto about as than then so and or but if because while also too very such
    some any each other both either not no yes s t d ll re ve m oh well just however additionally
    furthermore moreover therefore overall""".split()  # noqa: SIM905
)
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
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

_TOKEN = re.compile(r"\d{1,30}(?:,\d{3}(?!\d)){0,9}(?:\.\d{1,30})?|[^\W\d_]+|[,;:.!?]")
_ACCENT = re.compile("[\u0300-\u036f]")
_NUMBER_DRESSING = re.compile(r"(?<=\d)(?::00|st|nd|rd|th)\b")
_SUFFIX = re.compile(r"(?<=...)(?:ies|ied|ing|ed|es|ly|(?<!s)s|e|y)$")
_NEGATORS = frozenset(
    "not no never none neither nor nobody nothing cannot without unable".split()  # noqa: SIM905
)
_CONTRACTED_NOT = re.compile(r"n['’]t\b")
_NOT_A_DENIAL = re.compile(r"\bnot (?=only|just)")


@dataclass(frozen=True)
class Words:
    """Every word is held as a stem, and every number in one spelling."""

    sequence: tuple[str, ...]
    terms: frozenset[str]  # content words and numbers
    numbers: frozenset[str]
    names: frozenset[str]  # capitalised in mid-sentence
    denied: frozenset[str]  # the first term after each "not"
    is_negative: bool


def read_words(text: str) -> Words:
    tokens = _tokens(text)
    sequence, terms, numbers, names, denied = [], set(), set(), set(), set()
    denying = is_negative = False
    for before, (word, value) in zip([".", *(word for word, _ in tokens)], tokens, strict=False):
        lower = word.lower()
        if not word[0].isalnum():
            denying = False
            continue
        term = f"{value.normalize():f}" if value is not None else _SUFFIX.sub("", lower)[:6]
        sequence.append(term)
        if lower in _NEGATORS:
            denying = is_negative = True
        elif lower not in _FUNCTION_WORDS or (word == "May" and before != "."):
            terms.add(term)
            if denying:
                denied.add(term)
            denying = False
            if value is not None and lower not in _LOOSE_NUMBERS:
                numbers.add(term)
            elif word[0].isupper() and len(word) > 1 and before not in ".:!?":
                names.add(term)
    return Words(
        tuple(sequence),
        frozenset(terms),
        frozenset(numbers),
        frozenset(names),
        frozenset(denied),
        is_negative,
    )


def _tokens(text: str) -> list[tuple[str, Decimal | None]]:
    """Words and their values. "twenty five", "2.5 million" and "1,000" are one word each."""
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    text = text.replace("can't", "can not").replace("won't", "will not")
    text = _NOT_A_DENIAL.sub("", _CONTRACTED_NOT.sub(" not", _NUMBER_DRESSING.sub("", text)))
    tokens: list[tuple[str, Decimal | None]] = []
    for word in _TOKEN.findall(text):
        value = _value(word)
        last, so_far = tokens[-1] if tokens else ("", None)
        if so_far is not None and word in _SCALES and _SCALES[word] > _SCALES.get(last, 0):
            tokens[-1] = word, so_far * _SCALES[word]
        elif so_far and value and word.isalpha() and value < _room_after(last):
            tokens[-1] = word, so_far + value
        else:
            tokens.append((word, value))
    return tokens


def _value(word: str) -> Decimal | None:
    if word[0].isdecimal():
        return Decimal(word.replace(",", ""))
    return Decimal(_VALUES[word.lower()]) if word.lower() in _VALUES else None


def _room_after(word: str) -> int:
    return 10 if word.lower() in _TENS else 100 if word == "hundred" else 0
