"""Cut prose, Markdown and scraped pages into sentences, in time linear in their length."""

import re
from collections.abc import Iterator

# Longer runs are cut up, since a model would silently ignore their end.
LONGEST = 600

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
_OPENERS = frozenset(
    "a an the it its this that these those he she they we you i there in on at for if but and "  # noqa: SIM905
    "however then after before when each every all most some no please his her their our your "
    "also as to see use".split()
)
_ABBREVIATIONS = _BEFORE_A_NUMBER | _SOMETIMES_LAST

_CITATION = (
    r"(?:\[\^?(?:[A-Za-z]{1,10}[ :_-]{0,2})?\d{1,3}(?:[,;–-] ?\d{1,3}){0,9}\]|【[^】\n]{1,40}】)"
)
CITATION = re.compile(_CITATION)
_END = re.compile(
    rf"""(?:(?P<stop>[.!?…])["'”’)\]*_]{{0,4}}(?: ?{_CITATION}){{0,9}}(?= )"""
    rf"""|[。！？｡؟।]{{1,3}}[”’」』）]{{0,3}}(?: ?{_CITATION}){{0,9}}"""
    r"""|(?<=[\u3040-\u9fff])[!?.](?=[\u3040-\u9fff]))"""
)
_LIST_MARKER = re.compile(
    r"(?:> ?){0,3}(?:[-*+–] |[•·▪●] ?|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)] |\d{1,2}、)?"
)
_INLINE_NUMBER = re.compile(r"^\d{1,2}\. ")
_FIRST_WORD = re.compile(r"\W{0,6}(\w{1,20})")
_INITIALS = re.compile(r"(?:[^\W\d]\.){0,5}[^\W\d]")
_RUN = re.compile(rf"\S.{{0,{LONGEST - 1}}}(?= |$)|\S{{{LONGEST}}}")


def split_sentences(text: str) -> list[str]:
    """Sentences in order, without list markers and with whitespace collapsed."""
    return [
        run
        for line in _lines(text)
        for sentence in _split_line(line)
        for run in _RUN.findall(sentence)
        if any(character.isalnum() for character in CITATION.sub("", run))
    ]


def _lines(text: str) -> Iterator[str]:
    """List items and paragraphs, with hard-wrapped lines joined again."""
    held: list[str] = []
    for raw in text.splitlines():
        line = " ".join(raw.split())
        if line.startswith("```") and line.count("```") == 1:
            line = ""
        marker = _LIST_MARKER.match(line)
        start = marker.end() if marker else 0
        if held and (start or not _continues(held[-1], line)):
            yield " ".join(held)
            held = []
        if line:
            held.append(line[start:])
    yield " ".join(held)


def _continues(previous: str, line: str) -> bool:
    if not line or previous.endswith((".", "!", "?", ":", "|")) or previous.startswith("#"):
        return False
    last_word = previous.rpartition(" ")[2]
    dangles = last_word.endswith(",") or last_word in _OPENERS or last_word in ("of", "is", "by")
    return line[0].islower() or dangles


def _split_line(line: str) -> Iterator[str]:
    start = 0
    for end in _END.finditer(line):
        before = line[max(start, end.start() - 30) : end.start()]
        if not end["stop"] or _is_boundary(before, end[0], line[end.end() : end.end() + 30]):
            yield _unmarked(line[start : end.end()])
            start = end.end()
    yield _unmarked(line[start:])


def _unmarked(sentence: str) -> str:
    return _INLINE_NUMBER.sub("", sentence.strip())


def _is_boundary(before: str, stop: str, after: str) -> bool:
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
        return word == "st" and next_word.istitle() and next_word.lower() in _OPENERS
    if word.isdigit() and len(word) <= 2 and (not earlier or earlier.endswith(":")):
        return False  # A numbered list written on one line.
    if word in _BEFORE_A_NUMBER and next_word[0].isdigit():
        return False
    if word in _SOMETIMES_LAST or _INITIALS.fullmatch(word):
        is_initial = len(next_word) == 1 and after[following.end() :].startswith(".")
        return next_word.istitle() and next_word.lower() in _OPENERS and not is_initial
    return not (word in _ABBREVIATIONS and next_word.islower())
