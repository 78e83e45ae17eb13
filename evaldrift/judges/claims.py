"""Tell what an answer asserts from its courtesies, headings and refusals. English only."""

import re
from dataclasses import dataclass

from evaldrift.judges.attribution import SOURCE, plain, unadorned
from evaldrift.judges.stems import read_words
from evaldrift.text.sentences import split_sentences

_NOT = r"(?: ?n't| not)"
_KNOWLEDGE = r"(?:information|info|details?|data|answer|context|knowledge|idea|specifics?)"
_A_FEW_WORDS = r"(?: [\w'-]+){0,4}"
_TOLD = r"(?:mention|specif|state|say|discuss|address|indicate|answer|explain|describe|cover)"
_HELD = r"(?:contain|provide|include|have|give|offer)"
# "The passages do not include VAT" declines, but "Texts do not include VAT" is about the product.
_RETRIEVED = (
    r"(?=(?:(?!(?:do|does|did) )\w+,? ){0,8}?"
    rf"(?:passage|context|excerpt|provided|given|retrieved|\d)){SOURCE}"
)

# Narrow on purpose: "We cannot give refunds" and "There is no data cap" are claims.
_REFUSALS = (
    rf"(?:i|we) (?:really |currently |simply |just )?(?:do{_NOT}|dont) (?:really )?know\b",
    rf"i (?:currently )?(?:(?:do|did){_NOT} (?:currently )?(?:have|find|see)|have no|lack|found no)"
    rf"{_A_FEW_WORDS} (?:{_KNOWLEDGE}|access|mention|anything)\b",
    rf"we (?:do{_NOT} have|have no){_A_FEW_WORDS} information\b",
    rf"(?:i(?: can't| cannot| can not| could{_NOT}| was{_NOT} able to)"
    r"|(?:i'm |i am |i was )?(?:unable|not able) to) (?:\w+ly )?"
    r"(?:answer|say|tell|find|help|assist|determine|confirm|verify|locate"
    rf"|(?:provide|give|share){_A_FEW_WORDS} (?:{_KNOWLEDGE}|advice|instructions|that|this))\b",
    r"it(?: is|'s) (?:unable|not possible|impossible|difficult|hard) to (?:\w+ly )?"
    r"(?:answer|say|determine)\b",
    r"(?:i'm |i am )?(?:not sure|not certain|unsure)\b",
    rf"{SOURCE} (?:do|does|did){_NOT} (?:\w+ly )?{_TOLD}\w*",
    rf"{_RETRIEVED} (?:do|does|did){_NOT} (?:\w+ly )?{_HELD}\w*",
    rf"(?:none|neither) of {SOURCE} (?:\w+ly )?(?:{_TOLD}|{_HELD})\w*",
    rf"(?:{SOURCE}|it|they) (?:do|does|did){_NOT} (?:\w+ly )?(?:mention|specify|explain"
    rf"|{_HELD}{_A_FEW_WORDS} (?:information|details|instructions|answer|specific))\b",
    r"(?:there is |there's )?(?:no|not enough|insufficient)(?: \w+)? (?:information|mention|context"
    r"|answer)(?=\W{0,3}$| (?:about|on|regarding|of|in|to answer"
    r"|(?:is |was )?(?:found|available)))",
    rf"(?:th(?:is|at|e)(?: information| answer| question)?|it) (?:is{_NOT}|cannot be) "
    rf"(?:in|by|from) {SOURCE}",
    rf"(?:[^\s,;:\d]+ ){{1,12}}(?:(?:is|are){_NOT}|cannot be) (?:\w+ly )?"
    rf"(?:{_TOLD}\w*|available|provided|found|given) (?:in|by|from) {SOURCE}",
    r"(?:unknown|n/a|unanswerable|don't know|no idea)(?=\W{0,3}$)",
)
_REFUSAL = re.compile("|".join(_REFUSALS), re.IGNORECASE)
_GAP = re.compile(  # where one that began by saying something goes on to decline
    rf",? (?:but|although|though) (?P<subjectless>(?=do(?:es)?{_NOT}))?", re.IGNORECASE
)
# Where a sentence that began by declining goes on to say something.
_TURN = re.compile(
    r"^, (?:but |and |however,? )?|[,;]? (?:but|however|although|though|because|except that),? "
    r"|, (?:so|yet|as|since|and(?= (?:it|i|they|you|there)\b)|(?=(?:it|i|they|you|there)\b)) ?"
    r"|(?:,|,? and) (?=the(?: \w+){1,3} (?:is|are|was|were) )"
    r"|[;:] | ?[—–] ?(?=\D)| - ",
    re.IGNORECASE,
)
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
_FOLLOW_UP = re.compile(
    r"(?:(?:would you like|do you (?:want|need)) (?:me|us|to|any\w*|more|further|some|help|an?)\b"
    r"|do you (?:mean|have any)|(?:can|could|would) you (?:please )?"
    r"(?:clarify|rephrase|specify|provide|tell|share|give)|is there anything|anything else"
    r"|(?:how )?(?:can|may|shall|should) i |does (?:this|that) (?:help|answer)"
    r"|wh(?:ich|at) [a-z ]{0,30}(?:do|are|did|would) you)[^?]*\?",
    re.IGNORECASE,
)
_REFERRAL = re.compile(
    r"(?:for [a-z' -]{1,60}, )?(?:please|try|i(?:'d| would)? (?:recommend|suggest)"
    r"|if you(?: could)?|you (?:may|might|could|can|should)(?: want to| wish to| need to)?) "
    r"(?:contact|consult|check|ask|refer|reach|rephras|provid|clarif|try again)[a-z' ,-]*[.!]?",
    re.IGNORECASE,
)
# A heading, an offer or a courtesy that holds a figure or a promise is a claim all the same.
_PROMISE = re.compile(
    r"\d|\b(?:(?<!feel )free|unlimited|guarantee\w*|complimentary|bonus|always|never)\b",
    re.IGNORECASE,
)
_ANNOUNCES = re.compile(
    r"^(?:here(?: are| is|'s)|how|what|why|when|where|which|who)\b"
    r"|\b(?:(?:the following|these|below)(?: \w+){0,3}|as follows|is|are|includes?):$",
    re.IGNORECASE,
)
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|can|will|gets?|no|not)\b", re.IGNORECASE)
_TITLE_TERMS = 3
_BARE_NUMBER = re.compile(r"\d{1,2}\.")  # of a list item, on a line of its own


@dataclass(frozen=True)
class Claims:
    sentences: tuple[str, ...]  # as the answer wrote them
    refused: bool  # it declined, and asserted nothing besides


def find_claims(answer: str) -> Claims:
    sentences = split_sentences(answer)
    said = [sentence for sentence in sentences if not _is_filler(sentence)]
    asserted = [_without_refusals(sentence) for sentence in said]
    if asserted == said:
        # An answer of nothing but filler is judged as it stands, so that it cannot pass unseen.
        return Claims(tuple(said or sentences), refused=False)
    claims = tuple(s for s in asserted if s and not _is_filler(s) and not _REFERRAL.fullmatch(s))
    return Claims(claims, refused=not claims)


def _is_filler(sentence: str) -> bool:
    text = plain(sentence)
    if not any(character.isalnum() for character in text) or _BARE_NUMBER.fullmatch(sentence):
        return True
    if _PROMISE.search(text):
        return False
    if _COURTESY.fullmatch(text) or _FOLLOW_UP.fullmatch(text):
        return True
    is_heading = sentence.startswith("#") or text.endswith(":")
    is_title = len(read_words(text).terms) <= _TITLE_TERMS and not _VERB.search(text)
    return is_heading and (is_title or bool(_ANNOUNCES.search(text)))


def _without_refusals(sentence: str) -> str:
    """What is left of a sentence once any refusals at its start or its end are taken off."""
    while refusal := _REFUSAL.match(text := unadorned(sentence)):
        rest = text[refusal.end() :]
        turn = _TURN.search(rest)
        sentence = rest[turn.end() :] if turn else ""
    for gap in _GAP.finditer(sentence):
        rest = "it " * (gap["subjectless"] is not None) + sentence[gap.end() :]
        if _REFUSAL.match(rest) and not _TURN.search(rest):
            return sentence[: gap.start()]
    return sentence
