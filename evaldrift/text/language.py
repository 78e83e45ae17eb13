"""Tell whether a text is English."""

from functools import cache
from typing import Any

import regex

# A name, with particles such as "von" and "de la", says nothing about the language around it.
_NAME = regex.compile(r"\b[\p{Lu}&&\p{Latin}]\w*(?: \p{Ll}{1,3}){0,2}(?= \p{Lu})", regex.V1)
_UNCAPITALISED_WORD = regex.compile(r"\b(?![\p{Lu}&&\p{Latin}])[\p{L}\p{M}]+", regex.V1)
_LEAST_ENGLISH_ODDS = 0.03  # against the likeliest language: a few words fit many languages
_LANGUAGE_SAMPLE = 2000  # characters


def is_english(text: str) -> bool:
    """Only evidence of another language counts against it, so a bare name or number is English."""
    words = _UNCAPITALISED_WORD.findall(_NAME.sub("", text[:_LANGUAGE_SAMPLE]))
    chances = dict(_language_identifier().rank(" ".join(words)))
    return chances["en"] >= _LEAST_ENGLISH_ODDS * max(chances.values())


@cache
def _language_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
