"""Take off what a sentence says about its sources, and leave what it says about the world."""

import re

from evaldrift.text.sentences import CITATION

_HANDED = r"(?:provided|given|available|retrieved|supplied|above)"
_CHUNK = r"(?:passage|source|context|doc|document|excerpt|snippet|chunk|search result)s?"
_NUMBERED = (
    rf"(?:{_CHUNK} #?\d{{1,2}}(?:(?:,|,? and|,? or| &|-) ?(?:{_CHUNK} )?\d{{1,2}}){{0,5}}"
    rf"(?![.,]?\d)|the (?:first|second|third|fourth|fifth|last|other) {_CHUNK})\b"
)
SOURCE = (
    rf"(?:{_NUMBERED}|(?:(?:the|these|this|my|our|your|both|all(?: of)? the) )?"
    rf"(?:(?:two|three|four|five) )?(?:{_HANDED} )?"
    rf"(?:information(?: {_HANDED})? (?:in|from) the (?:{_HANDED} )?)?"
    rf"(?:{_CHUNK}|documentation|texts?|information|articles?|knowledge base)"
    rf"(?: (?:{_HANDED}|you provided|i have))?\b)"
)
_ACCORDING = (
    r"(?:according to|based on|(?:as )?per"
    r"|as (?:\w+ly )?(?:\w+ed|seen|shown|given) (?:in|by))"
)
_SAYS = (
    r"(?:also |further |\w+ly )?(?:state|say|suggest|mention|note|explain|indicate|recommend|show"
    r"|describe|discuss|highlight|emphasi[sz]e|provide|detail|list|add|confirm|reiterate|advise"
    r"|outline|report|offer|give)s?"
    r"(?: (?:some |more )?(?:information|details|instructions) (?:on|about|for))?(?: that)?"
)
_ATTRIBUTION = re.compile(
    rf"\((?:sources?|see|refs?): [^()]{{1,80}}\)|\((?:[a-z]+ ){{0,3}}{_NUMBERED}\)"
    r"|\([A-Z][\w-]{1,30} et al\.,? \d{4}\)"
    rf"|,? ?\b{_ACCORDING} {SOURCE}(?:,|(?=[.:;)]|$))"
    rf"|^(?:from|in) {SOURCE},|^{_NUMBERED}:"
    r"|^(?:source|ref|reference|citation)s?:(?:[\d ,]{0,12}\.?$| (?=passage|doc))"
    rf"|(?:^|(?<=: )|(?<=, )){SOURCE} {_SAYS}\b"
    rf"|(?:\b(?:{_ACCORDING}|in|from|by) )?\b{_NUMBERED}(?: {_SAYS}\b)?",
    re.IGNORECASE,
)
_PREAMBLE = re.compile(
    r"(?:(?:(?:i'm |i am |we're |we are )?(?:so |very )?sorry|i apologi[sz]e|(?:my )?apologies"
    r"|unfortunately|i'm afraid|i am afraid|however|honestly|sure|certainly|of course|well|hi|hello"
    r"|as an ai(?: language model| assistant)?)(?:[,.!:] (?:but )?| but |(?= i\b))"
    r"|(?:yes|no|also|additionally|furthermore|in addition|for example|overall|finally|therefore"
    r"|thus|hence|so|in (?:summary|conclusion|short)|ultimately), "
    r"|(?:please )?note(?: that|:) |it(?: is|'s) (?:important to note|worth noting) that "
    r"|the answer(?: to (?:the|your)(?: \w+)? question)? is: |(?:step )?\d{1,2}[.:] "
    rf"|(?:according to|based on|from|in) {SOURCE}, ){{1,4}}",
    re.IGNORECASE,
)
_IN_BRACKETS = re.compile(r"\([^()]*\)")
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\([^() ]{1,400}\)")


def unadorned(sentence: str) -> str:
    """The sentence without markup, citations or an opening such as "Based on the context,"."""
    text = CITATION.sub("", _LINK.sub(r"\1", sentence))
    text = _spaced(text.replace("**", "").replace("`", "").replace("’", "'")).lstrip("# ")
    if _IN_BRACKETS.fullmatch(text):
        text = text[1:-1]
    preamble = _PREAMBLE.match(text)
    return text[preamble.end() :].strip() if preamble else text


def plain(sentence: str) -> str:
    """What a judge reads. The 2 of "passage 2 says" would be a number that no context holds."""
    return unadorned(_ATTRIBUTION.sub(" ", unadorned(sentence)).lstrip(" ,:"))


def _spaced(text: str) -> str:
    return " ".join(text.split()).replace(" .", ".").replace(" ,", ",").replace(" n't", "n't")
