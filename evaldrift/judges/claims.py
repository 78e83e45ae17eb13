"""Tell what an answer asserts from its courtesies, headings and refusals. English only."""

import re
from dataclasses import dataclass

from evaldrift.text.sentences import CITATION, split_sentences

_SOURCE = (
    r"(?:the |these |this |my |our |your )?(?:(?:provided|given|available|retrieved|supplied) )?"
    r"(?:documents?|documentation|contexts?|passages?|sources?|texts?|information|articles?"
    r"|excerpts?|search results|knowledge base)"
    r"(?: (?:provided|given|available|above|you provided|i have))?"
)
_NOT = r"(?: ?n't| not)"
_KNOWLEDGE = r"(?:information|info|details?|data|answer|context|knowledge|idea|specifics?)"
_A_FEW_WORDS = r"(?: [\w'-]+){0,4}"
_TOLD = r"(?:mention|specif|state|say|discuss|address|indicate|answer|explain|describe|cover)"

_PREAMBLE = re.compile(
    r"(?:(?:(?:i'm |i am |we're |we are )?(?:so |very )?sorry|i apologi[sz]e|(?:my )?apologies"
    r"|unfortunately|i'm afraid|i am afraid|however|honestly|sure|certainly|of course|well|hi|hello"
    r"|as an ai(?: language model| assistant)?)(?:[,.!:] (?:but )?| but |(?= i\b))"
    r"|(?:yes|no|also|additionally|furthermore|in addition|for example|overall|finally), "
    r"|(?:please )?note that |\d{1,2}\. "
    rf"|(?:according to|based on|from|in) {_SOURCE}, ){{1,4}}",
    re.IGNORECASE,
)
# Narrow on purpose: "We cannot give refunds" and "There is no data cap" are claims.
_REFUSALS = (
    rf"(?:i|we) (?:really |currently |simply |just )?(?:do{_NOT}|dont) (?:really )?know\b",
    rf"i (?:currently )?(?:(?:do|did){_NOT} (?:currently )?(?:have|find|see)|have no|lack|found no)"
    rf"{_A_FEW_WORDS} (?:{_KNOWLEDGE}|access|mention|anything)\b",
    rf"we (?:do{_NOT} have|have no){_A_FEW_WORDS} information\b",
    rf"(?:i(?: can't| cannot| can not| could{_NOT}| was{_NOT} able to)"
    r"|(?:i'm |i am |i was )?(?:unable|not able) to) "
    r"(?:answer|say|tell|find|help|assist|determine|confirm|verify|locate"
    rf"|(?:provide|give|share){_A_FEW_WORDS} (?:{_KNOWLEDGE}|advice|that|this))\b",
    r"(?:i'm |i am )?(?:not sure|not certain|unsure)\b",
    rf"{_SOURCE} (?:do|does|did){_NOT} (?:\w+ly )?{_TOLD}\w*",
    rf"(?:{_SOURCE}|it|they) (?:do|does|did){_NOT} (?:\w+ly )?"
    rf"(?:contain|provide|include|have|give|offer){_A_FEW_WORDS} "
    r"(?:information|details|answer|specific)\b",
    r"(?:there is |there's )?(?:no|not enough|insufficient)(?: \w+)? (?:information|mention|context"
    r"|answer)(?=\W{0,3}$| (?:about|on|regarding|of|in|to answer"
    r"|(?:is |was )?(?:found|available)))",
    rf"(?:th(?:is|at|e)(?: information| answer| question)?|it) (?:is{_NOT}|cannot be) "
    rf"(?:{_TOLD}\w* |available |provided |found )?(?:in|by|from) {_SOURCE}\b",
    r"(?:unknown|n/a|unanswerable|don't know|no idea)(?=\W{0,3}$)",
)
_REFUSAL = re.compile("|".join(_REFUSALS), re.IGNORECASE)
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
    r"|(?:i )?hope (?:this|that|it)(?: information)? helps(?: you)?"
    r"|(?:i'm |i am |i'd be )?(?:glad|happy) (?:to|i could) help(?: you)?(?: with that)?"
    r"|(?:please )?(?:let me know|feel free to ask)(?: (?:if|any|me) [a-z' ]{0,80})?"
    r"|if you (?:have|need) [a-z' ]{0,70}, (?:please |just )?"
    r"(?:let me know|feel free to (?:ask|reach out)|don't hesitate to ask)"
    r"|(?:sources?|references?|citations?)(?::[\d ,]{0,12})?)\W{0,12}",
    re.IGNORECASE,
)
_FOLLOW_UP = re.compile(
    r"(?:would you like|do you (?:want|need|mean|have any)|(?:can|could|would) you (?:please )?"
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
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\([^() ]{1,400}\)")
_SOURCE_NOTE = re.compile(
    r"\((?:(?:sources?|see): [^()]{1,80}|(?:source|doc|document|passage|context) \d{1,3}"
    r"|[A-Z][\w-]{1,30} et al\.,? \d{4})\)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Claims:
    sentences: tuple[str, ...]  # as the answer wrote them
    refused: bool  # it declined, and asserted nothing besides


def find_claims(answer: str) -> Claims:
    sentences = split_sentences(answer)
    said = [sentence for sentence in sentences if not _is_filler(sentence)]
    asserted = [_after_refusal(sentence) for sentence in said]
    if asserted == said:
        # An answer of nothing but filler is judged as it stands, so that it cannot pass unseen.
        return Claims(tuple(said or sentences), refused=False)
    claims = tuple(s for s in asserted if s and not _is_filler(s) and not _REFERRAL.fullmatch(s))
    return Claims(claims, refused=not claims)


def plain(sentence: str) -> str:
    """The sentence without markup, citations or an opening such as "Based on the context,"."""
    text = _SOURCE_NOTE.sub("", CITATION.sub("", _LINK.sub(r"\1", sentence)))
    text = " ".join(text.replace("**", "").replace("`", "").replace("’", "'").split())
    text = text.lstrip("# ").replace(" .", ".").replace(" n't", "n't")
    preamble = _PREAMBLE.match(text)
    return text[preamble.end() :].strip() if preamble else text


def _is_filler(sentence: str) -> bool:
    text = plain(sentence)
    if _COURTESY.fullmatch(text) or _FOLLOW_UP.fullmatch(text):
        return True
    is_heading = sentence.startswith("#") or text.endswith(":")
    is_bare = len(text.split()) <= 5 or text.lower().startswith(("here are", "here is", "here's"))
    return is_heading and is_bare and not any(character.isdigit() for character in text)


def _after_refusal(sentence: str) -> str:
    """What is left of a sentence once any refusals at its start are taken off."""
    while refusal := _REFUSAL.match(text := plain(sentence)):
        rest = text[refusal.end() :]
        turn = _TURN.search(rest)
        sentence = rest[turn.end() :] if turn else ""
    return sentence
