"""Rules that make a supported sentence false. They share no code with the judges.

The "swapped" rules take the replacement from the sentence's own contexts, so that every word of
the false sentence is still found there and word overlap is at chance.
"""

import random
import re
from collections.abc import Callable

Edit = Callable[[str, str, random.Random], str | None]

# A whole number of up to four digits that is no part of a date, a decimal or an id.
_NUMBER = re.compile(r"(?<![\w.,/-])\d{1,4}(?![\w/-]|[.,]\d)")
# Up to four capitalised words in mid-sentence, such as "Maria Lopez".
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{3,}(?: [A-Z][a-z]+){0,3}\b")
_AUXILIARY = re.compile(r"\b(is|are|was|were|can|will|should|must|does|did|could|would) (not )?")
_NAMES = ["Henderson", "Portugal", "Toyota", "Maria Lopez", "Chicago", "Oracle", "Kenya", "Oxford"]
_PAIRS = (
    "more/less higher/lower before/after increase/decrease largest/smallest most/least first/last "
    "north/south east/west early/late large/small high/low best/worst good/bad always/never "
    "public/private include/exclude includes/excludes popular/unpopular common/rare long/short "
    "important/unimportant different/identical required/optional easy/difficult new/old"
)
_OPPOSITE = {
    word: other
    for pair in _PAIRS.split()
    for word, other in (pair.split("/"), reversed(pair.split("/")))
}


def _replace(sentence: str, old: re.Match[str], new: str) -> str:
    return sentence[: old.start()] + new + sentence[old.end() :]


def _pick(pattern: re.Pattern[str], text: str, rng: random.Random) -> re.Match[str] | None:
    found = list(pattern.finditer(text))
    return rng.choice(found) if found else None


def change_number(sentence: str, context: str, rng: random.Random) -> str | None:
    old = _pick(_NUMBER, sentence, rng)
    return _replace(sentence, old, str(int(old[0]) + rng.randint(1, 9))) if old else None


def change_name(sentence: str, context: str, rng: random.Random) -> str | None:
    old = _pick(_NAME, sentence, rng)
    unused = [name for name in _NAMES if name not in sentence]
    return _replace(sentence, old, rng.choice(unused)) if old else None


def flip_negation(sentence: str, context: str, rng: random.Random) -> str | None:
    found = list(_AUXILIARY.finditer(sentence))
    if not found:
        return None
    old = next((match for match in found if match[2]), found[0])
    return _replace(sentence, old, f"{old[1]} " if old[2] else f"{old[1]} not ")


def reverse_word(sentence: str, context: str, rng: random.Random) -> str | None:
    old = _pick(re.compile(rf"\b(?:{'|'.join(_OPPOSITE)})\b"), sentence, rng)
    return _replace(sentence, old, _OPPOSITE[old[0]]) if old else None


def _swap(pattern: re.Pattern[str]) -> Edit:
    def edit(sentence: str, context: str, rng: random.Random) -> str | None:
        old = _pick(pattern, sentence, rng)
        others = sorted(
            new
            for new in set(pattern.findall(context))
            if not any(word in sentence for word in new.split())
        )
        return _replace(sentence, old, rng.choice(others)) if old and others else None

    return edit


PLAIN_EDITS: dict[str, Edit] = {
    "number": change_number,
    "name": change_name,
    "negation": flip_negation,
}
HARD_EDITS: dict[str, Edit] = {
    "swapped number": _swap(_NUMBER),
    "swapped name": _swap(_NAME),
    "opposite word": reverse_word,
}
