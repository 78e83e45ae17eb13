"""Tell whether a text is English, and which language each of many queries is in."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import regex

from evaldrift.text.language_names import ENGLISH, NAMES, UNKNOWN_CODE

# A name, with particles such as "von" and "de la", says nothing about the language around it.
_NAME = regex.compile(r"\b[\p{Lu}&&\p{Latin}]\w*(?: \p{Ll}{1,3}){0,2}(?= \p{Lu})", regex.V1)
_UNCAPITALISED_WORD = regex.compile(r"\b(?![\p{Lu}&&\p{Latin}])[\p{L}\p{M}]+", regex.V1)
_LEAST_ENGLISH_ODDS = 0.03  # against the likeliest language: a few words fit many languages
_LANGUAGE_SAMPLE = 2000  # characters

_WORD = re.compile(r"[a-z]{3,}")  # The word list has no shorter ones.
_NOT_ENGLISH_LETTER = regex.compile(r"[\p{L}--\p{ASCII}]", regex.V1)
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_LEAST_WORDS = 4  # in Latin letters; fewer could be in almost any language
# A language with less than this is taken for a misreading of another.
_LEAST_SHARE, _LEAST_QUERIES = 0.03, 3


def is_english(text: str) -> bool:
    """Only evidence of another language counts against it, so a bare name or number is English."""
    return _may_be_english(_chances(text))


def languages_of(texts: Sequence[str]) -> list[str]:
    """Name each query's language. One query says little, so the others narrow the choice."""
    counts = Counter(texts)
    least = max(_LEAST_SHARE * len(texts), _LEAST_QUERIES)
    telling = [text for text in counts if _is_long_enough(text)]
    # The identifier takes half a second to load, which most English runs can do without.
    if sum(counts[text] for text in telling if not _looks_english(text)) < least:
        return [ENGLISH] * len(texts)

    chances = {text: _chances_with_unknown(text) for text in telling}
    wordings: Counter[str] = Counter()
    rows: Counter[str] = Counter()
    for text in telling:
        code = max(NAMES, key=chances[text].__getitem__)
        if code == "en" or not _may_be_english(chances[text]):
            wordings[code] += 1
            rows[code] += counts[text]
    main = max(sorted(wordings), key=wordings.__getitem__, default="en")
    # A much repeated query that is misread must not bring in a language by itself.
    in_use = [x for x in sorted(rows) if rows[x] >= least and wordings[x] >= _LEAST_QUERIES]

    def language_of(text: str) -> str:
        if text not in chances:
            return NAMES[main]
        return NAMES[max([main, *in_use], key=lambda code: chances[text][code] * wordings[code])]

    return list(map(language_of, texts))


@cache
def english_words() -> frozenset[str]:
    """Ordinary English words. Those that are also names, such as smith and rose, are left out."""
    listing = files(__package__).joinpath("english.json").read_text(encoding="utf-8")
    return frozenset(json.loads(listing)["words"].split())


def _is_long_enough(text: str) -> bool:
    if len(text.split(maxsplit=_LEAST_WORDS)) >= _LEAST_WORDS:
        return True
    return bool(_OTHER_SCRIPT.search(text))


def _looks_english(text: str) -> bool:
    text = text[:_LANGUAGE_SAMPLE].lower()
    if _NOT_ENGLISH_LETTER.search(text):
        return False
    words = _WORD.findall(text)
    return 3 * sum(word in english_words() for word in words) >= len(words)


def _may_be_english(chances: dict[str, float]) -> bool:
    return chances["en"] >= _LEAST_ENGLISH_ODDS * max(chances.values())


def _chances_with_unknown(text: str) -> dict[str, float]:
    """The identifier rules nothing out, not even English, in a script that it does not know."""
    text = text[:_LANGUAGE_SAMPLE]
    chances = _chances(text)
    if _may_be_english(chances) and 2 * len(_OTHER_SCRIPT.findall(text)) > len(text):
        return dict.fromkeys(chances, 0.0) | {UNKNOWN_CODE: 1.0}
    return chances | {UNKNOWN_CODE: 0.0}


def _chances(text: str) -> dict[str, float]:
    words = _UNCAPITALISED_WORD.findall(_NAME.sub("", text[:_LANGUAGE_SAMPLE]))
    return dict(_language_identifier().rank(" ".join(words)))


@cache
def _language_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
