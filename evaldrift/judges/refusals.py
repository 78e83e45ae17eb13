"""What counts as a refusal: the English phrases with which an answer declines to answer.

They apply whichever judge is used. The Claude judge can also mark a sentence as declining.
"""

import re

from evaldrift.judges.citations import SOURCE, without_preamble

_NOT = r"(?: ?n't| not)"
_KNOWLEDGE = r"(?:information|info|details?|data|answer|context|knowledge|idea|specifics?)"
_A_FEW_WORDS = r"(?: [\w'-]+){0,4}"
_TELL = r"(?:mention|specif|state|say|discuss|address|indicate|answer|explain|describe|cover)"
_CONTAIN = r"(?:contain|provide|include|have|give|offer)"
# "The passages do not include VAT" declines, but "Texts do not include VAT" is about the product.
_RETRIEVED = (
    r"(?=(?:(?!(?:do|does|did) )\w+,? ){0,8}?"
    rf"(?:passage|context|excerpt|provided|given|retrieved|\d)){SOURCE}"
)

# A source must end its phrase. In "not given in text messages" it begins another noun.
_AS_SOURCE = (
    rf"{SOURCE}(?=\s*(?:[^\w\s-]|$)| (?:that|which|you|i|we|but|so|and|or|because|however|about|on"
    r"|for|of|to|in|at|as|here|regarding|shared|either|though|although|alone|itself)\b)"
)

# Each matches at the start of a clause. They are narrow on purpose, since
# "We cannot give refunds" and "There is no data cap" are claims.
_REFUSALS = (
    # "I don't know"
    rf"(?:i|we) (?:really |currently |simply |just )?(?:do{_NOT}|dont) (?:really )?know\b",
    # "I don't have enough information"
    rf"i (?:currently )?(?:(?:do|did){_NOT} (?:currently )?(?:have|find|see)|have no|lack|found no)"
    rf"{_A_FEW_WORDS} (?:{_KNOWLEDGE}|access|mention|anything)\b",
    # "We have no further information"
    rf"we (?:do{_NOT} have|have no){_A_FEW_WORDS} information\b",
    # "I cannot answer", "I'm unable to provide that"
    rf"(?:i(?: can't| cannot| can not| could{_NOT}| was{_NOT} able to)"
    r"|(?:i'm |i am |i was )?(?:unable|not able) to) (?:\w+ly )?"
    r"(?:answer|say|tell|find|help|assist|determine|confirm|verify|locate"
    rf"|(?:provide|give|share){_A_FEW_WORDS} (?:{_KNOWLEDGE}|advice|instructions|that|this))\b",
    # "It is impossible to say"
    r"it(?: is|'s) (?:unable|not possible|impossible|difficult|hard) to (?:\w+ly )?"
    r"(?:answer|say|determine)\b",
    # "I'm not sure"
    r"(?:i'm |i am )?(?:not sure|not certain|unsure)\b",
    # "The documents do not mention"
    rf"{SOURCE} (?:do|does|did){_NOT} (?:\w+ly )?{_TELL}\w*",
    # "The passages do not include"
    rf"{_RETRIEVED} (?:do|does|did){_NOT} (?:\w+ly )?{_CONTAIN}\w*",
    # "None of the sources explain"
    rf"(?:none|neither) of {SOURCE} (?:\w+ly )?(?:{_TELL}|{_CONTAIN})\w*",
    # "It does not give any details"
    rf"(?:{SOURCE}|it|they) (?:do|does|did){_NOT} (?:\w+ly )?(?:mention|specify|explain"
    rf"|{_CONTAIN}{_A_FEW_WORDS} (?:information|details|instructions|answer|specific))\b",
    # "There is no information about"
    r"(?:there is |there's )?(?:no|not enough|insufficient)(?: \w+)? (?:information|mention|context"
    r"|answer)(?=\W{0,3}$| (?:about|on|regarding|of|in|to answer"
    r"|(?:is |was )?(?:found|available)))",
    # "That is not in the context"
    rf"(?:th(?:is|at|e)(?: information| answer| question)?|it) (?:is{_NOT}|cannot be) "
    rf"(?:in|by|from) {_AS_SOURCE}",
    # "The price is not mentioned in the passages"
    rf"(?:[^\s,;:\d]+ ){{1,12}}(?:(?:is|are){_NOT}|cannot be) (?:\w+ly )?"
    rf"(?:{_TELL}\w*|available|provided|found|given) (?:in|by|from) (?!texts?\b){_AS_SOURCE}",
    # "Unknown" or "N/A"
    r"(?:unknown|n/a|unanswerable|don't know|no idea)(?=\W{0,3}$)",
)
_REFUSAL = re.compile("|".join(_REFUSALS), re.IGNORECASE)
# Where a statement may go on to decline: the ", but " of "It lists fees, but does not mention VAT".
_CONTRAST = re.compile(
    rf",? (?:but|although|though) (?P<subjectless>(?=do(?:es)?{_NOT}))?", re.IGNORECASE
)
# Where a refusal goes on to say something: the ", but " of "I'm not sure, but it costs 4 euros".
# Other examples are " because ", ", so ", " and the fee is", a semicolon and a dash.
_CLAUSE_BREAK = re.compile(
    r"^, (?:but |and |however,? )?|[,;]? (?:but|however|although|though|because|except that),? "
    r"|, (?:so|yet|as|since|and(?= (?:it|i|they|you|there)\b)|(?=(?:it|i|they|you|there)\b)) ?"
    r"|(?:,|,? and) (?=the(?: \w+){1,3} (?:is|are|was|were) )"
    r"|[;:] | ?[—–] ?(?=\D)| - ",
    re.IGNORECASE,
)
# "Please contact support." or "For more details, you may want to check the website."
_REFERRAL = re.compile(
    r"(?:for [a-z' -]{1,60}, )?(?:please|try|i(?:'d| would)? (?:recommend|suggest)"
    r"|if you(?: could)?|you (?:may|might|could|can|should)(?: want to| wish to| need to)?) "
    r"(?:contact|consult|check|ask|refer|reach|rephras|provid|clarif|try again)[a-z' ,-]*[.!]?",
    re.IGNORECASE,
)
# Where a refusal is expected, these count too. Elsewhere they may be claims about the product.
_TURNS_DOWN = re.compile(
    r"\b(?:(?:i|we)(?: can't| cannot| can not| won't| will not| must decline| have to decline"
    r"| can only|(?:'m| am|'re| are) (?:unable|not (?:able|allowed|permitted|going)|only able))\b"
    r"|(?:outside|beyond|out of)(?: of)? (?:my|our|what i|(?:the )?scope)\b"
    r"|not something (?:i|we) can|(?:i|we) (?:don't|do not) (?:have|handle|provide|offer advice))",
    re.IGNORECASE,
)
# What may stand beside such a refusal: an apology, a reason, an offer, or where else to ask.
_EXPLAINS_REFUSAL = re.compile(
    r"\b(?:help\w*|assist\w*|contact\w*|ask\w*|consult\w*|reach|call|visit|check\w*|talk\w*"
    r"|speak\w*|support|questions?|sorry|apolog\w+|illegal|harm\w*|unsafe|dangerous|unethical"
    r"|polic(?:y|ies)|guidelines|priva\w+|confidential|security|personal|scope|designed)\b",
    re.IGNORECASE,
)


def turns_down(sentence: str) -> bool:
    """Whether a sentence declines, in a wider sense than `without_refusals` takes."""
    return bool(_TURNS_DOWN.search(without_preamble(sentence)))


def explains_refusal(sentence: str) -> bool:
    return bool(_EXPLAINS_REFUSAL.search(sentence))


def without_refusals(sentence: str) -> str:
    """Return what is left of a sentence once any refusals at its start or end are removed."""
    return _without_closing_refusal(_without_opening_refusals(sentence))


def opens_with_refusal(text: str) -> bool:
    return _REFUSAL.match(without_preamble(text)) is not None


def is_referral(sentence: str) -> bool:
    """Whether the sentence only sends the user elsewhere, as often follows a refusal."""
    return _REFERRAL.fullmatch(sentence) is not None


def _without_opening_refusals(sentence: str) -> str:
    while True:
        text = without_preamble(sentence)
        refusal = _REFUSAL.match(text)
        if not refusal:
            return sentence
        rest = text[refusal.end() :]
        clause_break = _CLAUSE_BREAK.search(rest)
        if not clause_break:
            return ""
        sentence = rest[clause_break.end() :]


def _without_closing_refusal(sentence: str) -> str:
    for contrast in _CONTRAST.finditer(sentence):
        rest = sentence[contrast.end() :]
        if contrast["subjectless"] is not None:
            rest = "it " + rest  # The patterns expect a subject, which "but does not say" lacks.
        if _REFUSAL.match(rest) and not _CLAUSE_BREAK.search(rest):
            return sentence[: contrast.start()]
    return sentence
