"""Reduce each query to the part that says what it asks, before it is embedded.

Numbers and ids are made alike, prompt templates and pasted passages are removed, and long prompts
are shortened. A side is one set of queries, such as the eval set or production.
"""

import re
from array import array
from collections.abc import Iterable, Sequence, Sized
from itertools import chain, groupby, takewhile

import numpy as np

from evaldrift.text.terms import sample

_CJK = "\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_CJK}]\s*|[^\s{_CJK}]+\s*")  # with the space after it
# A word, number or id, with its inner punctuation: "ORD-2024-17", "3.50", "10:30".
_ALPHANUMERIC = re.compile(r"[A-Za-z\d]+(?:(?:[-_]|(?<=\d)[.,:/](?=\d))[A-Za-z\d]+)*")
_NUMBER = re.compile(r"\d+(?:[-.,:/]\d+)*")
_SENTENCE_END = re.compile(r"[.?!:]\s|[\n。？！：]")

# What a prompt puts before the user's own words.
_QUESTION_LABEL = re.compile(r"\b(?:question|query)[*\"]*\s?:|<(?:user_)?(?:question|query)>", re.I)
# Where those words end, if the prompt goes on.
_QUESTION_END = re.compile(r"\n\s*\n|\n[\w #*]{1,30}:|</|\s(?:Answer|Context):")

_PHRASE_WORDS = 8  # A shorter shared phrase is ordinary language.
# A phrase in most of a side is a template. In less of it, it may be what a topic is about.
_TEMPLATE_SHARE = 0.6
_TEMPLATE_TEXTS = 5
_MOST_SEARCHED = 200  # distinct texts; enough to tell whether a side has a template
# A passage of this many words that is in this many queries was pasted.
_PASTE_WORDS = 25
_PASTE_TEXTS = 3
_MOST_WORDS = 150  # This is about the 256 tokens that the default model reads.
# A longer prompt is cut down to an opening and an ending, of these many words.
_OPENING_WORDS = 30
_SHORTEST_ENDING = 4
_LONGEST_ENDING = 60


def prepare(*sides: Sequence[str], extra: Sequence[str] | None = None) -> list[list[str]]:
    """Return the texts to embed for each side. Equal texts stay equal, whichever their side.

    `extra` texts come last in the result. They are cut as the others are, but do not count
    toward what is a template or a pasted passage.
    """
    read = _labelled_question if any(map(_has_question_labels, sides)) else str
    masked = {text: _mask_numbers(read(text)) for side in sides for text in side}
    phrases = {text: _phrase_hashes(text) for text in set(masked.values())}
    templates: dict[int, int] = {}
    for side in sides:
        texts = {masked[text] for text in side}
        templates |= _shared_phrases((phrases[text] for text in texts), _least_in_template(texts))
    pastes = _shared_phrases(phrases.values(), _PASTE_TEXTS)
    if extra is not None:
        sides = (*sides, extra)
        masked |= {text: _mask_numbers(text) for text in extra}
        phrases |= {masked[text]: _phrase_hashes(masked[text]) for text in extra}

    ready = {}
    for text in phrases:
        words = _WORD.findall(text)
        shared = _shared_positions(words, phrases[text], templates, _PHRASE_WORDS)
        shared |= _shared_positions(words, phrases[text], pastes, _PASTE_WORDS)
        own = [word for i, word in enumerate(words) if i not in shared]
        if shared or len(own) > _MOST_WORDS:
            ready[text] = _shorten(own or words)
        else:
            ready[text] = text
    return [[ready[masked[text]] for text in side] for side in sides]


def as_asked(texts: Sequence[str]) -> Sequence[str]:
    """Return what users typed: the texts as they are, unless most are wrapped in a prompt."""
    searched = sample(texts, _MOST_SEARCHED)
    phrases = (_phrase_hashes(_mask_numbers(text)) for text in searched)
    if _has_question_labels(texts) or _shared_phrases(phrases, _least_in_template(searched)):
        return prepare(texts)[0]
    return texts


def _least_in_template(texts: Sized) -> float:
    return max(_TEMPLATE_TEXTS, _TEMPLATE_SHARE * len(texts))


def _has_question_labels(texts: Sequence[str]) -> bool:
    """Return whether most texts have a label such as "Question:" before the user's own words.

    If the same few words always follow the label, it is part of the prompt's instructions.
    """
    searched = sample(texts, _MOST_SEARCHED)
    labelled = [text for text in searched if _QUESTION_LABEL.search(text)]
    if len(labelled) < _least_in_template(searched):
        return False
    questions = {_mask_numbers(_labelled_question(text)) for text in labelled}
    return len(questions) >= _TEMPLATE_TEXTS


def _labelled_question(text: str) -> str:
    """Return what follows the last label, since earlier ones belong to the prompt's examples."""
    *before, after = _QUESTION_LABEL.split(text)
    if not before:
        return text
    return _QUESTION_END.split(after.strip(), maxsplit=1)[0].strip() or text


def _mask_numbers(text: str) -> str:
    """Write every number and id as 1, so that queries that differ in nothing else are equal."""
    return _ALPHANUMERIC.sub(_mask_token, text) if _NUMBER.search(text) else text


def _mask_token(match: re.Match[str]) -> str:
    token = match[0]
    is_id = len(token) >= 6 and len(_NUMBER.findall(token)) > 1
    return "1" if is_id else _NUMBER.sub("1", token)


def _phrase_hashes(text: str) -> Sequence[int]:
    """Return a hash of the phrase that starts at each word."""
    bare = [word.rstrip() for word in _WORD.findall(text)]
    return array("q", map(hash, zip(*(bare[i:] for i in range(_PHRASE_WORDS)), strict=False)))


def _shared_phrases(phrases_by_text: Iterable[Sequence[int]], least: float) -> dict[int, int]:
    """Return the phrases that are in `least` texts or more, each with its number of texts."""
    each_once = np.fromiter(chain.from_iterable(map(set, phrases_by_text)), dtype=np.int64)
    phrases, counts = np.unique(each_once, return_counts=True)
    often = counts >= least
    return dict(zip(phrases[often].tolist(), counts[often].tolist(), strict=True))


def _shared_positions(
    words: list[str], phrases: Sequence[int], shared: dict[int, int], shortest: int
) -> set[int]:
    """Positions of the words in every run of shared phrases that is `shortest` words or more."""
    positions: set[int] = set()
    start = 0
    for is_shared, group in groupby(phrases, shared.__contains__):
        run = list(group)
        end = start + len(run) + _PHRASE_WORDS - 1
        if is_shared and end - start >= shortest:
            last_counts = [shared[phrase] for phrase in run[-2 * _PHRASE_WORDS :]]
            positions.update(range(start, _passage_end(words, end, last_counts)))
        start += len(run)
    return positions


def _passage_end(words: list[str], end: int, last_counts: list[int]) -> int:
    """Move the end of a shared passage back, so that it takes no words from the question.

    Questions often open alike ("how do I"), which makes their first words look like part of the
    passage. It really ends where far fewer texts share it, or else with its last sentence.
    `last_counts` says how many texts share each of its last phrases.
    """
    widely_shared = list(takewhile(lambda count: count > last_counts[0] / 2, last_counts))
    end -= len(last_counts) - len(widely_shared)
    if end == len(words):
        return end
    return _sentence_start(words, latest=end, earliest=end - _PHRASE_WORDS, default=end)


def _sentence_start(words: list[str], *, latest: int, earliest: int, default: int) -> int:
    """Return the last position at which a sentence starts, after `earliest` and up to `latest`."""
    for position in range(latest, earliest, -1):
        if _SENTENCE_END.search(words[position - 1]):
            return position
    return default


def _shorten(words: list[str]) -> str:
    """Keep a long prompt's last sentence and its opening: the request is in one or the other."""
    if len(words) > _MOST_WORDS:
        latest = len(words) - _SHORTEST_ENDING
        earliest = len(words) - _LONGEST_ENDING
        ending = _sentence_start(words, latest=latest, earliest=earliest, default=earliest)
        words = [*words[ending:], "\n", *words[:_OPENING_WORDS]]
    return "".join(words).strip()
