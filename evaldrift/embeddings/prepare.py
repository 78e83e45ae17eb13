"""Reduce each query to the part that says what it asks, before it is embedded."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

_CJK = "\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_CJK}]\s*|[^\s{_CJK}]+\s*")  # with the space after it
_ALPHANUMERIC = re.compile(r"[A-Za-z\d]+(?:(?:[-_]|(?<=\d)[.,:/](?=\d))[A-Za-z\d]+)*")
_NUMBER = re.compile(r"\d+(?:[-.,:/]\d+)*")
_SENTENCE_END = re.compile(r"[.?!:]\s|[\n。？！：]")

_PHRASE = 8  # words; a shorter shared phrase is ordinary language
_TEMPLATE_SHARE, _TEMPLATE_TEXTS = 0.1, 5  # a phrase in this much of a side is a template
_PASTE, _PASTE_TEXTS = 25, 3  # and so is a passage this long in this many queries
_LONG = 150  # words, which is about the 256 tokens that the default model reads
_OPENING, _SHORTEST_ENDING, _LONGEST_ENDING = 30, 4, 60


def prepare(*sides: Sequence[str]) -> list[list[str]]:
    """Return the texts to embed for each side. Equal texts stay equal, whichever their side."""
    masked = {text: _mask_numbers(text) for side in sides for text in side}
    words = {text: _WORD.findall(text) for text in masked.values()}
    phrases = {text: _phrases(words[text]) for text in words}
    templates: set[int] = set()
    for side in sides:
        texts = {masked[text] for text in side}
        least = max(_TEMPLATE_TEXTS, _TEMPLATE_SHARE * len(texts))
        templates |= _shared((phrases[text] for text in texts), least)
    pastes = _shared(phrases.values(), _PASTE_TEXTS)

    ready = {}
    for text, all_words in words.items():
        shared = _passages(all_words, phrases[text], templates, _PHRASE)
        shared |= _passages(all_words, phrases[text], pastes, _PASTE)
        own = [word for i, word in enumerate(all_words) if i not in shared]
        ready[text] = text if not shared and len(own) <= _LONG else _shorten(own or all_words)
    return [[ready[masked[text]] for text in side] for side in sides]


def _mask_numbers(text: str) -> str:
    """Write every number and id as 1, so that queries that differ in nothing else are equal."""
    return _ALPHANUMERIC.sub(_mask_token, text) if _NUMBER.search(text) else text


def _mask_token(match: re.Match[str]) -> str:
    token = match[0]
    is_id = len(token) >= 6 and len(_NUMBER.findall(token)) > 1
    return "1" if is_id else _NUMBER.sub("1", token)


def _phrases(words: list[str]) -> list[int]:
    """A hash of the phrase that starts at each word."""
    bare = [word.rstrip() for word in words]
    return [hash(tuple(bare[i : i + _PHRASE])) for i in range(len(bare) - _PHRASE + 1)]


def _shared(phrases_by_text: Iterable[list[int]], least: float) -> set[int]:
    counts = Counter(phrase for phrases in phrases_by_text for phrase in set(phrases))
    return {phrase for phrase, count in counts.items() if count >= least}


def _passages(words: list[str], phrases: list[int], shared: set[int], shortest: int) -> set[int]:
    """Positions of the words in every run of shared phrases that is `shortest` words or more."""
    positions: set[int] = set()
    start = 0
    for i, phrase in enumerate([*phrases, None]):
        if phrase not in shared:
            end = i + _PHRASE - 1
            if i > start and end - start >= shortest:
                positions.update(range(start, _sentence_end(words, end)))
            start = i + 1
    return positions


def _sentence_end(words: list[str], end: int) -> int:
    """Give back the start of a question, such as "how do I", that many questions share too."""
    ends = (i for i in range(end, end - _PHRASE, -1) if _SENTENCE_END.search(words[i - 1]))
    return end if end == len(words) else next(ends, end)


def _shorten(words: list[str]) -> str:
    """Keep a long prompt's last sentence and its opening: the request is in one or the other."""
    if len(words) > _LONG:
        latest = len(words) - _SHORTEST_ENDING
        earliest = len(words) - _LONGEST_ENDING
        starts = (i for i in range(latest, earliest, -1) if _SENTENCE_END.search(words[i - 1]))
        words = [*words[next(starts, earliest) :], "\n", *words[:_OPENING]]
    return "".join(words).strip()
