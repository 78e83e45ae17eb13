"""Remove citations and phrases such as "according to passage 2" from an answer's sentences."""

import re

from evaldrift.text.sentences import CITATION

_PROVIDED = r"(?:provided|given|available|retrieved|supplied|above)"
_PASSAGE = r"(?:passage|source|context|doc|document|excerpt|snippet|chunk|search result)s?"
# "passage 2", "documents 1, 2 and 4" or "the second source".
_NUMBERED_SOURCE = (
    rf"(?:{_PASSAGE} #?\d{{1,2}}(?:(?:,|,? and|,? or| &|-) ?(?:{_PASSAGE} )?\d{{1,2}}){{0,5}}"
    rf"(?![.,]?\d)|the (?:first|second|third|fourth|fifth|last|other) {_PASSAGE})\b"
)
# Any way to refer to the contexts: "passage 2", "the provided documents", "the information I have".
SOURCE = (
    rf"(?:{_NUMBERED_SOURCE}|(?:(?:the|these|this|my|our|your|both|all(?: of)? the) )?"
    rf"(?:(?:two|three|four|five) )?(?:{_PROVIDED} )?"
    rf"(?:information(?: {_PROVIDED})? (?:in|from) the (?:{_PROVIDED} )?)?"
    rf"(?:{_PASSAGE}|documentation|texts?|information|articles?|knowledge base)"
    rf"(?: (?:{_PROVIDED}|you provided|i have))?\b)"
)
# "according to", "based on" or "as clearly stated in".
_ACCORDING = (
    r"(?:according to|based on|(?:as )?per"
    r"|as (?:\w+ly )?(?:\w+ed|seen|shown|given) (?:in|by))"
)
# "states that", "also mentions" or "provides more details on".
_SAYS = (
    r"(?:also |further |\w+ly )?(?:state|say|suggest|mention|note|explain|indicate|recommend|show"
    r"|describe|discuss|highlight|emphasi[sz]e|provide|detail|list|add|confirm|reiterate|advise"
    r"|outline|report|offer|give)s?"
    r"(?: (?:some |more )?(?:information|details|instructions) (?:on|about|for))?(?: that)?"
)
# A mention of a source, in the order of the pattern's lines:
# - "(source: the manual)" or "(see passage 2)"
# - ", according to the documents,"
# - "From the context," or "Passage 2:" at the start
# - "Sources: 1, 2" at the start
# - "The article explains that" at the start of a clause
# - "in passage 2" or "passage 2 says" anywhere
_ATTRIBUTION = re.compile(
    rf"\((?:sources?|see|refs?): [^()]{{1,80}}\)|\((?:[a-z]+ ){{0,3}}{_NUMBERED_SOURCE}\)"
    rf"|,? ?\b{_ACCORDING} {SOURCE}(?:,|(?=[.:;)]|$))"
    rf"|^(?:from|in) {SOURCE},|^{_NUMBERED_SOURCE}:"
    r"|^(?:source|ref|reference|citation)s?:(?:[\d ,]{0,12}\.?$| (?=passage|doc))"
    rf"|(?:^|(?<=: )|(?<=, )){SOURCE} {_SAYS}\b"
    rf"|(?:\b(?:{_ACCORDING}|in|from|by) )?\b{_NUMBERED_SOURCE}(?: {_SAYS}\b)?",
    re.IGNORECASE,
)
# Up to four openings that assert nothing, such as "I'm sorry, but ", "However, ", "Please note that
# ", "The answer is: ", "Step 1: " and "Based on the context, ".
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
# A Markdown link, "[text](url)".
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\([^() ]{1,400}\)")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|June?|July?|Aug|Sept?|Oct|Nov|Dec)(?:r?uary|ch|il|ust|\w*ber)?\b"
_NOT_AN_AUTHOR = rf"(?:{_MONTH}|(?:Since|From|Until|In|By|Est|Born|Died|Founded|Updated)\b)"
_NAME = r"[^\W\d_a-z][\w.'’-]{0,30}"
_PLACE = r"(?:pp?\.|pages?|sec\.|section|§|ch\.|chapter|para\.|paragraph) ?\d[\d.–-]{0,9}"
# One work: a link, a file, "Smith & Lee, 2020, p. 4", "Harbour Guide, section 2" or "source: …".
_WORK = (
    rf"(?:see (?:also )?|cf\. )?(?:{_LINK.pattern}|https?://[^\s()\[\];]{{1,400}}"
    r"|[\w/ -]{1,80}\.(?:pdf|md|txt|html?|docx?)\b"
    rf"|(?!{_NOT_AN_AUTHOR}){_NAME}(?:,? (?:{_NAME}|&|and|of|the|van|von|de|et al\.?)){{0,7}}"
    rf",? (?:(?:19|20)\d\d[a-z]?|n\.d\.|{_PLACE})|{_PLACE}"
    r"|(?i:sources?|refs?|cite|citation|doc(?:ument)?(?:_id)?): ?[^()\[\]]{1,80})"
    rf"(?:,? {_PLACE})?"
)
_WORKS = rf"{_WORK}(?:[;,] {_WORK}){{0,4}}"
_CITED_WORKS = re.compile(
    rf" ?(?<!\])\({_WORKS}\)| ?\[{_WORKS}\](?!\()"
    r"|\[\[?\^?\d{1,3}\]?\]\([^() ]{1,400}\)|\[\[[^\[\]]{1,80}\]\]"  # "[1](url)", "[[guide]]"
    r"|<(?:sup|cite)>[^<>]{0,80}</(?:sup|cite)>|(?<=[.,])[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3}"
    rf"|(?<=[.!?] ){_LINK.pattern}\.?$"  # a link that follows the last sentence
    rf"|(?:According to|As per) {_NAME}(?: (?:{_NAME}|&|and|et al\.)){{0,4}} \(\d{{4}}\),",
    re.MULTILINE,
)


def without_cited_works(answer: str) -> str:
    """This comes before an answer is cut into sentences, as a citation has full stops."""
    return _CITED_WORKS.sub("", answer)


def without_preamble(sentence: str) -> str:
    """Remove markup, citation marks and any opening such as "Based on the context,"."""
    text = CITATION.sub("", _LINK.sub(r"\1", sentence))
    text = _tidy_spaces(text.replace("**", "").replace("`", "").replace("’", "'")).lstrip("# ")
    if _IN_BRACKETS.fullmatch(text):
        text = text[1:-1]
    preamble = _PREAMBLE.match(text)
    return text[preamble.end() :].strip() if preamble else text


def without_citations(sentence: str) -> str:
    """Return the sentence as a judge reads it, with no preamble and no mention of a source.

    Otherwise the 2 of "passage 2 says" would be taken for a number that no context supports.
    """
    text = _ATTRIBUTION.sub(" ", without_preamble(sentence))
    return without_preamble(text.lstrip(" ,:"))


def _tidy_spaces(text: str) -> str:
    return " ".join(text.split()).replace(" .", ".").replace(" ,", ",").replace(" n't", "n't")
