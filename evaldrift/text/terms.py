"""Split a query in any script into words, and tell which are terms.

A term is a word that could name a topic: one that is neither very short nor filler.
"""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from os.path import commonprefix

# Python's \w leaves out combining marks, without which Indic and Thai words fall apart.
# A run of Chinese characters, of katakana, or of any other letters: "退款", "カード", "refund".
_WORD = re.compile(
    r"[\u4e00-\u9fff]+|[\u30a1-\u30fc]+|"
    r"(?:[^\W\d_\u3040-\u30ff\u4e00-\u9fff]|[\u0300-\u036f\u0900-\u0963\u0970-\u0e7f])+"
)
_FILLER_WORDS = """
    about after again all also and any anyone are aren been before being but can cannot could
    couldn did didn does doesn doing don for from get gets getting give going got had has hasn have
    haven having hello help her here hey him his how into isn its just know let like make many may
    more much need needs not now off okay one our out please pls really she should some still tell
    than thank thanks that the their them then there these they this those too use using very want
    wanted was wasn way were what whats when where which while who why will with won would you your
    aber auf bitte das dem den der des die ein eine einem einen für ich ist kann mein meine meinem
    meinen meiner mich mir mit nicht sie und von war wie wird zum zur
    avec comment dans est les mes mon pas pour que quel quelle qui sur une vous
    como cómo con cuál del las los mis para por puedo qué una
    alla che come della gli mia mio non per posso qual sono
    meu minha não uma
"""
FILLER = frozenset(_FILLER_WORDS.split())
_TOKEN = re.compile(rf"{_WORD.pattern}|\S")
_ASCII_TOKEN = re.compile(r"[A-Za-z]+|\S")  # It finds the same tokens in ASCII, and faster.
_PARTICLES = re.compile("[的了吗我]")  # These particles, and "I", are part of no word.
_MAX_CHARACTERS = 600

Phrase = tuple[str, ...]  # lower-case tokens


def tokens(text: str) -> list[str]:
    """Return the words as typed, and the digits and punctuation between them.

    Chinese has no spaces, so it gives overlapping pairs of characters.
    """
    if text.isascii():
        return _ASCII_TOKEN.findall(text)
    found: list[str] = []
    for token in _TOKEN.findall(text.replace("İ", "I")):
        if is_han(token):
            for run in _PARTICLES.split(token):
                found += [run[i : i + 2] for i in range(len(run) - 1)]
                found.append(".")  # No phrase may reach across two runs.
        else:
            found.append(token)
    return found


def lowered(words: Sequence[str]) -> Phrase:
    return tuple(map(str.lower, words))


def is_term(word: str) -> bool:
    """Whether a lower-case token says anything. Chinese and Korean words are short."""
    if len(word) == 2:
        return is_han(word) or "\uac00" <= word[0] <= "\ud7a3"
    return len(word) > 2 and word not in FILLER


def terms(text: str) -> set[str]:
    """Return the text's terms, in lower case."""
    return set(filter(is_term, tokens(text.replace("İ", "i").lower())))


def is_han(word: str) -> bool:
    return "\u4e00" <= word[0] <= "\u9fff"


def is_variant(word: str, other: str) -> bool:
    """Whether two terms start alike, as "export" and "exports" do, or overlap in Chinese."""
    if is_han(word):
        return not set(word).isdisjoint(other)
    return len(commonprefix([word, other])) >= min(len(word), len(other), 5)


def distinctiveness(share_inside: float, share_outside: float) -> float:
    """Score a term by the shares of queries that use it, inside a group and outside it.

    The score is high for a term that is common in the group and rare elsewhere.
    """
    return share_inside * (share_inside / (share_inside + 2 * share_outside)) ** 2


def best_terms(scores: Mapping[str, float], limit: int) -> list[str]:
    """Return the terms with the highest scores, best first. Ties are in alphabetical order."""
    return sorted(scores, key=lambda term: (-scores[term], term))[:limit]


def sample(texts: Iterable[str], limit: int) -> list[str]:
    """Distinct texts, chosen by a checksum so that their order does not matter."""
    ordered = sorted(set(texts), key=lambda text: (zlib.crc32(ascii(text).encode()), text))
    return ordered[:limit]


def clip(text: str) -> str:
    """Keep the two ends of a long prompt.

    It is cut between words, since half an address would not be recognised as private.
    """
    if len(text) <= _MAX_CHARACTERS:
        return text
    head, tail = text[: _MAX_CHARACTERS // 2], text[-_MAX_CHARACTERS // 2 :]
    return f"{head.rsplit(' ', 1)[0]} {tail.split(' ', 1)[-1]}"
