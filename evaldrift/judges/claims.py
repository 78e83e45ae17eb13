"""Find an answer's claims: its sentences, less courtesies, headings and refusals. English only."""

import re
from dataclasses import dataclass

from evaldrift.judges.answer_text import answer_proper
from evaldrift.judges.citations import without_citations
from evaldrift.judges.refusals import (
    explains_refusal,
    is_referral,
    opens_with_refusal,
    turns_down,
    without_refusals,
)
from evaldrift.judges.word_checks import read_words
from evaldrift.text.sentences import split_sentences

# A whole sentence of politeness: "Great question!", "I hope this helps.", "Let me know if you need
# more."
_COURTESY = re.compile(
    r"(?:yes|no|sure|certainly|of course|absolutely|okay|ok|hi|hello|hi there|no problem|good luck"
    r"|(?:i'm |i am )?sorry(?: about that| for (?:the|any) \w+)?|you're welcome|you are welcome"
    r"|i apologi[sz]e(?: for (?:the|any) \w+)?|(?:that's a |that is a )?(?:great|good) question"
    r"|thanks?(?: you)?(?: for (?:asking|your \w+|reaching out))?|have a \w+ day"
    r"|that's (?:it|all)|i can help(?: you)?(?: with that)?|enjoy"
    r"|(?:i )?hope (?:this|that|it)(?: information)? helps(?: you)?"
    r"|(?:i'm |i am |i'd be )?(?:glad|happy) (?:to|i could) help(?: you)?(?: with that)?"
    r"|(?:please )?(?:let me know|feel free to ask)(?: (?:if|any|me) [a-z' ]{0,80})?"
    r"|if you (?:have|need) [a-z' ]{0,70}, (?:please |just )?"
    r"(?:let me know|feel free to (?:ask|reach out)|don't hesitate to ask)"
    r"|sources?|references?|citations?)\W{0,12}",
    re.IGNORECASE,
)
# A question back to the user: "Would you like more details?", "Could you clarify?"
_FOLLOW_UP = re.compile(
    r"(?:(?:would you like|do you (?:want|need)) (?:me|us|to|any\w*|more|further|some|help|an?)\b"
    r"|do you (?:mean|have any)|(?:can|could|would) you (?:please )?"
    r"(?:clarify|rephrase|specify|provide|tell|share|give)|is there anything|anything else"
    r"|(?:how )?(?:can|may|shall|should) i |does (?:this|that) (?:help|answer)"
    r"|wh(?:ich|at) [a-z ]{0,30}(?:do|are|did|would) you)[^?]*\?",
    re.IGNORECASE,
)

# A heading, an offer or a courtesy that holds a figure or a promise is a claim all the same.
_PROMISE = re.compile(
    r"\d|\b(?:(?<!feel )free|unlimited|guarantee\w*|complimentary|bonus|always|never)\b",
    re.IGNORECASE,
)
# A heading that introduces what follows: "Here are the steps:", "The options include:".
_ANNOUNCES = re.compile(
    r"^(?:here(?: are| is|'s)|how|what|why|when|where|which|who)\b"
    r"|\b(?:(?:the following|these|below)(?: \w+){0,3}|as follows|is|are|includes?):$",
    re.IGNORECASE,
)
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|can|will|gets?|no|not)\b", re.IGNORECASE)
_TITLE_TERMS = 3
_BARE_NUMBER = re.compile(r"\d{1,2}\.")  # of a list item, on a line of its own

_CONTRAST = re.compile(r",? but |; ")

_MOST_WORDS_IN_FRAGMENT = 5
_LONGEST_QUESTION = 300
_LONGEST_OPENING = 200

# A verb or a pronoun, which shows that a short answer is more than a fragment.
_SIGN_OF_A_SENTENCE = re.compile(
    r"\b(?:is|are|was|were|has|have|do|does|did|can|will|i|it|he|she|they|we|you)\b", re.IGNORECASE
)
_YES_OR_NO = re.compile(r"(yes|no)\W*", re.IGNORECASE)
# The verb that opens a yes-or-no question.
_AUXILIARY = re.compile(
    r"^(?:is|are|was|were|do|does|did|can|could|will|would|has|have|should) ", re.IGNORECASE
)
# "What is the fee" or "who's the owner". The groups are the verb and the subject.
_WHAT_IS = re.compile(r"(?:what|who|which|how much)(?: (is|are|was|were)|'s) (.+)", re.IGNORECASE)
_QUESTION_WORD = re.compile(
    r"\b(?:what|who|whom|which|where|when|how (?:many|much|long|old|far))\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Claims:
    sentences: tuple[str, ...]  # as the answer wrote them
    refused: bool  # it declined, and asserted nothing besides


def find_claims(answer: str) -> Claims:
    sentences = split_sentences(answer_proper(answer))
    substantive = [sentence for sentence in sentences if not _is_filler(sentence)]
    asserted = [without_refusals(sentence) for sentence in substantive]
    if asserted == substantive:
        # An answer of nothing but filler is judged as it stands, so that it cannot pass unseen.
        return Claims(tuple(substantive or sentences), refused=False)
    claims = [text for text in asserted if text and not _is_filler(text) and not is_referral(text)]
    return Claims(tuple(claims), refused=not claims)


def is_refusal(text: str) -> bool:
    """Looking at the opening first is far quicker than finding the claims."""
    return opens_with_refusal(text[:_LONGEST_OPENING]) and find_claims(text).refused


def declines(answer: str) -> bool:
    """Whether an answer declines, and adds no more than a reason or an offer of other help."""
    sentences = split_sentences(answer_proper(answer))
    clauses = [part for text in sentences for part in _CONTRAST.split(text) if not _is_filler(part)]
    others = [text for text in clauses if without_refusals(text) and not turns_down(text)]
    return len(others) < len(clauses) and all(map(explains_refusal, others))


def _is_filler(sentence: str) -> bool:
    text = without_citations(sentence)
    if not any(character.isalnum() for character in text) or _BARE_NUMBER.fullmatch(sentence):
        return True
    if _PROMISE.search(text):
        return False
    if _COURTESY.fullmatch(text) or _FOLLOW_UP.fullmatch(text):
        return True
    is_heading = sentence.startswith("#") or text.endswith(":")
    is_title = len(read_words(text).terms) <= _TITLE_TERMS and not _VERB.search(text)
    return is_heading and (is_title or bool(_ANNOUNCES.search(text)))


def as_statement(answer: str, question: str) -> str:
    """Join a fragment to its question: "4 euros" and "What is the fee?" give "the fee is 4 euros."

    Rough English will do for the model. For "No", the result is the statement being denied. Any
    answer that is not a fragment is returned unchanged.
    """
    asked = question.strip().rstrip("?")
    if not asked or len(answer.split()) > _MOST_WORDS_IN_FRAGMENT or len(asked) > _LONGEST_QUESTION:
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
