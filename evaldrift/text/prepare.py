"""Reduce each query to the part that says what it asks, before it is embedded."""

import re
from array import array
from collections.abc import Iterable, Sequence
from itertools import chain, groupby, takewhile

import numpy as np

_CJK = "\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_CJK}]\s*|[^\s{_CJK}]+\s*")  # with the space after it
_ALPHANUMERIC = re.compile(r"[A-Za-z\d]+(?:(?:[-_]|(?<=\d)[.,:/](?=\d))[A-Za-z\d]+)*")
_NUMBER = re.compile(r"\d+(?:[-.,:/]\d+)*")
_SENTENCE_END = re.compile(r"[.?!:]\s|[\n。？！：]")

_PHRASE = 8  # words; a shorter shared phrase is ordinary language
# A phrase in most of a side is a template. In less of it, it may be what a topic is about.
_TEMPLATE_SHARE, _TEMPLATE_TEXTS = 0.6, 5
_PASTE, _PASTE_TEXTS = 25, 3  # a passage of this many words in this many queries was pasted
_LONG = 150  # words, which is about the 256 tokens that the default model reads
_OPENING, _SHORTEST_ENDING, _LONGEST_ENDING = 30, 4, 60


def prepare(*sides: Sequence[str], extra: Sequence[str] | None = None) -> list[list[str]]:
    """Return the texts to embed for each side. Equal texts stay equal, whichever their side.

    `extra` texts come last in the result. They are cut as the others are, but decide nothing.
    """
    masked = {text: _mask_numbers(text) for side in sides for text in side}
    phrases = {text: _phrases(text) for text in set(masked.values())}
    templates: dict[int, int] = {}
    for side in sides:
        texts = {masked[text] for text in side}
        least = max(_TEMPLATE_TEXTS, _TEMPLATE_SHARE * len(texts))
        templates |= _shared((phrases[text] for text in texts), least)
    pastes = _shared(phrases.values(), _PASTE_TEXTS)
    if extra is not None:
        sides = (*sides, extra)
        masked |= {text: _mask_numbers(text) for text in extra}
        phrases |= {masked[text]: _phrases(masked[text]) for text in extra}

    ready = {}
    for text in phrases:
        words = _WORD.findall(text)
        shared = _passages(words, phrases[text], templates, _PHRASE)
        shared |= _passages(words, phrases[text], pastes, _PASTE)
        own = [word for i, word in enumerate(words) if i not in shared]
        ready[text] = text if not shared and len(own) <= _LONG else _shorten(own or words)
    return [[ready[masked[text]] for text in side] for side in sides]


def _mask_numbers(text: str) -> str:
    """Write every number and id as 1, so that queries that differ in nothing else are equal."""
    return _ALPHANUMERIC.sub(_mask_token, text) if _NUMBER.search(text) else text


def _mask_token(match: re.Match[str]) -> str:
    token = match[0]
    is_id = len(token) >= 6 and len(_NUMBER.findall(token)) > 1
    return "1" if is_id else _NUMBER.sub("1", token)


def _phrases(text: str) -> Sequence[int]:
    """A hash of the phrase that starts at each word."""
    bare = [word.rstrip() for word in _WORD.findall(text)]
    return array("q", map(hash, zip(*(bare[i:] for i in range(_PHRASE)), strict=False)))


def _shared(phrases_by_text: Iterable[Sequence[int]], least: float) -> dict[int, int]:
    """The phrases that are in `least` texts or more, and in how many."""
    each_once = np.fromiter(chain.from_iterable(map(set, phrases_by_text)), dtype=np.int64)
    phrases, counts = np.unique(each_once, return_counts=True)
    often = counts >= least
    return dict(zip(phrases[often].tolist(), counts[often].tolist(), strict=True))


def _passages(
    words: list[str], phrases: Sequence[int], shared: dict[int, int], shortest: int
) -> set[int]:
    """Positions of the words in every run of shared phrases that is `shortest` words or more."""
    positions: set[int] = set()
    start = 0
    for is_shared, group in groupby(phrases, shared.__contains__):
        run = list(group)
        end = start + len(run) + _PHRASE - 1
        if is_shared and end - start >= shortest:
            last = [shared[phrase] for phrase in run[-2 * _PHRASE :]]
            positions.update(range(start, _question_start(words, end, last)))
        start += len(run)
    return positions


def _question_start(words: list[str], end: int, counts: list[int]) -> int:
    """Questions often open alike ("how do I"), which draws a shared passage on into them.

    The passage really ends where far fewer texts share it, or else with its last sentence.
    """
    end -= len(counts) - len(list(takewhile(lambda count: count > counts[0] / 2, counts)))
    stops = (i for i in range(end, end - _PHRASE, -1) if _SENTENCE_END.search(words[i - 1]))
    return end if end == len(words) else next(stops, end)


def _shorten(words: list[str]) -> str:
    """Keep a long prompt's last sentence and its opening: the request is in one or the other."""
    if len(words) > _LONG:
        latest = len(words) - _SHORTEST_ENDING
        earliest = len(words) - _LONGEST_ENDING
        starts = (i for i in range(latest, earliest, -1) if _SENTENCE_END.search(words[i - 1]))
        words = [*words[next(starts, earliest) :], "\n", *words[:_OPENING]]
    return "".join(words).strip()
