"""Whether a text is English, the one language that the local judge's model was trained on."""

from functools import cache
from typing import Any

import regex

# A name, with particles such as "von" and "de la", says nothing about the text around it.
_NAME = regex.compile(r"\b[\p{Lu}&&\p{Latin}]\w*(?: \p{Ll}{1,3}){0,2}(?= \p{Lu})", regex.V1)
_WORD = regex.compile(r"\b(?![\p{Lu}&&\p{Latin}])[\p{L}\p{M}]+", regex.V1)
_LEAST_ODDS = 0.03  # against the likeliest language: a few words fit many languages
_ENOUGH = 2000  # characters


def is_english(text: str) -> bool:
    """Only evidence of another language counts against it: a bare name or number is English."""
    words = _WORD.findall(_NAME.sub("", text[:_ENOUGH]))
    chances = dict(_identifier().rank(" ".join(words)))
    return chances["en"] >= _LEAST_ODDS * max(chances.values())


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
