"""The words of a query that could name a topic, in any script."""

import re
import zlib
from collections.abc import Iterable, Sequence
from os.path import commonprefix

# Python's \w leaves out combining marks, without which Indic and Thai words fall apart.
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
_ASCII_TOKEN = re.compile(r"[A-Za-z]+|\S")  # the same, and faster
_PARTICLES = re.compile("[的了吗我]")  # and "I": they are part of no word
_MAX_CHARACTERS = 600

Phrase = tuple[str, ...]  # lower-case tokens


def tokens(text: str) -> list[str]:
    """Words as typed, and the digits and marks that part them.

    Chinese has no spaces, so it gives overlapping pairs of characters.
    """
    if text.isascii():
        return _ASCII_TOKEN.findall(text)
    found: list[str] = []
    for token in _TOKEN.findall(text.replace("İ", "I")):
        if is_han(token):
            for run in _PARTICLES.split(token):
                found += [*(run[i : i + 2] for i in range(len(run) - 1)), "."]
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
    """Lower-case words without the filler."""
    return set(filter(is_term, tokens(text.replace("İ", "i").lower())))


def is_han(word: str) -> bool:
    return "\u4e00" <= word[0] <= "\u9fff"


def is_variant(a: str, b: str) -> bool:
    """As "exports" is of "export", or a pair of Chinese characters of one that it overlaps."""
    if is_han(a):
        return not set(a).isdisjoint(b)
    return len(commonprefix([a, b])) >= min(len(a), len(b), 5)


def sample(texts: Iterable[str], limit: int) -> list[str]:
    """Distinct texts, chosen by a checksum so that their order does not matter."""
    ordered = sorted(set(texts), key=lambda text: (zlib.crc32(ascii(text).encode()), text))
    return ordered[:limit]


def clip(text: str) -> str:
    """A long prompt's two ends. It is cut between words, as half an address is not recognised."""
    if len(text) <= _MAX_CHARACTERS:
        return text
    head, tail = text[: _MAX_CHARACTERS // 2], text[-_MAX_CHARACTERS // 2 :]
    return f"{head.rsplit(' ', 1)[0]} {tail.split(' ', 1)[-1]}"
