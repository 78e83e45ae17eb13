"""Cut prose, Markdown and scraped pages into sentences, in time linear in their length."""

import re
from collections.abc import Iterator

# Longer runs are cut up, since a model would silently ignore their end.
LONGEST = 600

# These three sets are abbreviations, grouped by whether their full stop can end a sentence.
_NEVER_LAST = frozenset(
    "mr mrs ms dr prof st mt rev gen sen rep gov capt lt col sgt hon messrs vs v cf e.g i.e viz "  # noqa: SIM905
    "approx incl excl esp z.b bzw".split()
)
_BEFORE_A_NUMBER = frozenset(
    "no nos fig figs eq vol p pp art sec ch ca c est ext tel ref max min rs "  # noqa: SIM905
    "jan feb mar apr jun jul aug sep sept oct nov dec".split()
)
_SOMETIMES_LAST = frozenset(
    "etc inc ltd co corp llc jr sr bros dept univ ave blvd rd al ph.d "  # noqa: SIM905
    "mon tue wed thu fri hr hrs oz lb lbs ft sq".split()
)
# With a capital, one of these shows that a new sentence starts after an abbreviation.
_SENTENCE_OPENERS = frozenset(
    "a an the it its this that these those he she they we you i there in on at for if but and "  # noqa: SIM905
    "however then after before when each every all most some no please his her their our your "
    "also as to see use".split()
)
_ABBREVIATIONS = _BEFORE_A_NUMBER | _SOMETIMES_LAST

# A citation mark: "[1]", "[^2]", "[doc 3]", "[1, 4-6]" or "【4:0†source】".
_CITATION = (
    r"(?:\[\^?(?:[A-Za-z]{1,10}[ :_-]{0,2})?\d{1,3}(?:[,;–-] ?\d{1,3}){0,9}\]|【[^】\n]{1,40}】)"
)
CITATION = re.compile(_CITATION)
# End punctuation with any closing quotes and citation marks, such as `." [1]` or `。」`. The group
# `stop` is Western punctuation before a space, which may not end a sentence after all.
_POSSIBLE_END = re.compile(
    rf"""(?:(?P<stop>[.!?…])["'”’)\]*_]{{0,4}}(?: ?{_CITATION}){{0,9}}(?= )"""
    rf"""|[。！？｡؟।]{{1,3}}[”’」』）]{{0,3}}(?: ?{_CITATION}){{0,9}}"""
    r"""|(?<=[\u3040-\u9fff])[!?.](?=[\u3040-\u9fff]))"""
)
# What opens a quoted line or a list item: "> ", "- ", "• ", "1. ", "(a) ", "iv) " or "1、".
_LIST_MARKER = re.compile(
    r"(?:> ?){0,3}(?:[-*+–] |[•·▪●] ?|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)] |\d{1,2}、)?"
)
_INLINE_NUMBER = re.compile(r"^\d{1,2}\. ")
_FIRST_WORD = re.compile(r"\W{0,6}(\w{1,20})")
# "J" or "U.S", without the last full stop.
_INITIALS = re.compile(r"(?:[^\W\d]\.){0,5}[^\W\d]")
# Up to `LONGEST` characters, ending between words if it can.
_PIECE = re.compile(rf"\S.{{0,{LONGEST - 1}}}(?= |$)|\S{{{LONGEST}}}")


def split_sentences(text: str) -> list[str]:
    """Sentences in order, without list markers and with whitespace collapsed."""
    return [
        run
        for line in _paragraphs(text)
        for sentence in _split_line(line)
        for run in _PIECE.findall(sentence)
        if any(character.isalnum() for character in CITATION.sub("", run))
    ]


def _paragraphs(text: str) -> Iterator[str]:
    """List items and paragraphs, with hard-wrapped lines joined again."""
    pending: list[str] = []
    for raw in text.splitlines():
        line = " ".join(raw.split())
        if line.startswith("```") and line.count("```") == 1:
            line = ""
        marker = _LIST_MARKER.match(line)
        start = marker.end() if marker else 0
        if pending and (start or not _continues(pending[-1], line)):
            yield " ".join(pending)
            pending = []
        if line:
            pending.append(line[start:])
    yield " ".join(pending)


def _continues(previous: str, line: str) -> bool:
    """Whether `line` is the rest of a hard-wrapped sentence."""
    if not line or previous.endswith((".", "!", "?", ":", "|")) or previous.startswith("#"):
        return False
    last_word = previous.rpartition(" ")[2]
    if line[0].islower() or last_word.endswith(","):
        return True
    return last_word in _SENTENCE_OPENERS or last_word in ("of", "is", "by")


def _split_line(line: str) -> Iterator[str]:
    start = 0
    for end in _POSSIBLE_END.finditer(line):
        before = line[max(start, end.start() - 30) : end.start()]
        after = line[end.end() : end.end() + 30]
        if not end["stop"] or _ends_sentence(before, end[0], after):
            yield _without_list_number(line[start : end.end()])
            start = end.end()
    yield _without_list_number(line[start:])


def _without_list_number(sentence: str) -> str:
    return _INLINE_NUMBER.sub("", sentence.strip())


def _ends_sentence(before: str, stop: str, after: str) -> bool:
    """Whether the punctuation `stop` ends a sentence, given the text on either side of it."""
    following = _FIRST_WORD.match(after)
    if not following:
        return True
    next_word = following[1]
    if next_word.islower() and (len(stop) > 1 or stop == "…" or before.endswith(".")):
        return False  # A quotation or an ellipsis in mid-sentence.
    if not stop.startswith("."):
        return True
    earlier, _, word = before.rpartition(" ")
    word = word.lstrip("([\"'“‘*").lower()
    if word in _NEVER_LAST:
        return word == "st" and _opens_sentence(next_word)  # "St." may be a street.
    if word.isdigit() and len(word) <= 2 and (not earlier or earlier.endswith(":")):
        return False  # A numbered list written on one line.
    if word in _BEFORE_A_NUMBER and next_word[0].isdigit():
        return False
    if word in _SOMETIMES_LAST or _INITIALS.fullmatch(word):
        is_initial = len(next_word) == 1 and after[following.end() :].startswith(".")
        return _opens_sentence(next_word) and not is_initial
    return not (word in _ABBREVIATIONS and next_word.islower())


def _opens_sentence(word: str) -> bool:
    return word.istitle() and word.lower() in _SENTENCE_OPENERS
