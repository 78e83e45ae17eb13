"""An answer such as "4 euros" or "No" asserts nothing until it is joined to its question."""

import re

_MOST_WORDS = 5
_LONGEST_QUESTION = 300

_SIGN_OF_A_SENTENCE = re.compile(
    r"\b(?:is|are|was|were|has|have|do|does|did|can|will|i|it|he|she|they|we|you)\b", re.IGNORECASE
)
_YES_OR_NO = re.compile(r"(yes|no)\W*", re.IGNORECASE)
_AUXILIARY = re.compile(
    r"^(?:is|are|was|were|do|does|did|can|could|will|would|has|have|should) ", re.IGNORECASE
)
_WHAT_IS = re.compile(r"(?:what|who|which|how much)(?: (is|are|was|were)|'s) (.+)", re.IGNORECASE)
_QUESTION_WORD = re.compile(
    r"\b(?:what|who|whom|which|where|when|how (?:many|much|long|old|far))\b", re.IGNORECASE
)


def as_statement(answer: str, question: str) -> str:
    """Rough English will do for the model. For "No", this is the statement being denied."""
    asked = question.strip().rstrip("?")
    if not asked or len(answer.split()) > _MOST_WORDS or len(asked) > _LONGEST_QUESTION:
        return answer
    if _SIGN_OF_A_SENTENCE.search(answer):
        return answer
    if _YES_OR_NO.fullmatch(answer):
        return _AUXILIARY.sub("", asked) + "."
    phrase = answer.rstrip(".!")
    if what_is := _WHAT_IS.fullmatch(asked):
        return f"{what_is[2]} {what_is[1] or 'is'} {phrase}."
    if word := _QUESTION_WORD.search(asked):
        return f"{asked[: word.start()]}{phrase}{asked[word.end() :]}."
    return answer


def is_no(answer: str) -> bool:
    bare = _YES_OR_NO.fullmatch(answer)
    return bare is not None and bare[1].lower() == "no"
