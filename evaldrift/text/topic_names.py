"""Name production's topics with phrases that are safe to publish: "export receipts as csv".

A topic's keywords are the words that are common in it and rare outside it. Each keyword is extended
to the phrase that it usually stands in, and the name is the first phrase or few.
`publishable_words.py` decides which words and phrases may be shown.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, product
from statistics import fmean

from evaldrift.text.publishable_words import PublishableWords
from evaldrift.text.terms import (
    FILLER,
    Phrase,
    best_terms,
    clip,
    distinctiveness,
    is_han,
    is_variant,
    sample,
)
from evaldrift.text.word_index import WordIndex, contains_phrase
from evaldrift.wording import UNNAMED

# Sampling is safe for privacy, since it can only undercount the customers who use a word.
_TOPIC_SAMPLE = 50
_BACKGROUND_SAMPLE = 4000

_MOST_KEYWORDS = 8
_LEAST_KEYWORD_STRENGTH = 1 / 6  # as a share of the best keyword's score
_LEAST_SECOND_PHRASE_STRENGTH = 0.5  # likewise, to add a phrase to one that has two keywords
_LEAST_TOPIC_SHARE = 0.2  # of a topic's queries that use a keyword
_LEAST_PHRASE_SHARE = 0.4  # of a keyword's uses that are within a phrase
# Phrases are kept short, so that no long query is quoted.
_MOST_PHRASE_WORDS = 4
_MOST_CHARACTERS = 30
# These are cosines of two topics' keyword scores. The lower applies if a topic has no free name.
_SAME_SUBJECT = 0.8
_CLOSE_SUBJECT = 0.6
# These may stand between the keywords of a phrase. Other short words could be names: Li, Ng.
_LINKING_WORDS = FILLER | {
    "a",
    "an",
    "as",
    "at",
    "by",
    "in",
    "is",
    "my",
    "of",
    "on",
    "or",
    "to",
    "up",
}
_PARTICLES = frozenset({"up", "out", "off"})  # may end a phrase: "top up"


@dataclass(frozen=True)
class _Topic:
    texts: list[str]
    keywords: dict[str, float]  # the words that set it apart, with their scores, best first


# Each name given so far and its topic, keyed by the keywords in the name.
_TakenNames = dict[frozenset[str], tuple[str, _Topic]]


def name_topics(
    groups: Sequence[Sequence[int]],
    texts: Sequence[str],
    users: Sequence[Hashable | None] | None = None,
    public: Iterable[str] = (),
) -> list[str | None]:
    """A name for each group of rows of `texts`, or None where nothing is safe to say.

    `users` gives each row's user id, or None. The words of `public` may always be published.
    Two groups share a name only if they are about the same thing.
    """
    clipped = [clip(text) for text in texts]
    samples = [_weighted_sample(Counter(clipped[row] for row in group)) for group in groups]

    def largest_first(number: int) -> tuple[int, list[str]]:
        """The largest topic gets the short name. Ties go by content and not by position."""
        return -len(groups[number]), list(samples[number])

    order = sorted(range(len(groups)), key=largest_first)
    background = sample(clipped, _BACKGROUND_SAMPLE)
    index = WordIndex(chain(background, *(samples[number] for number in order)))
    senders: defaultdict[str, set[Hashable]] = defaultdict(set)
    if users is not None:
        for text, user in zip(clipped, users, strict=True):
            senders[text].add(user)
    publishable = PublishableWords(index, senders, map(clip, public))

    names: list[str | None] = [None] * len(groups)
    taken: _TakenNames = {}
    for number in order:
        topic = _Topic(list(samples[number]), _keywords(samples[number], index))
        names[number] = (
            _shared_name(topic, taken, _SAME_SUBJECT)
            or _take_free_name(topic, taken, index, publishable)
            or _shared_name(topic, taken, _CLOSE_SUBJECT)
        )
    return names


def unused_numbered_names(taken: Iterable[str | None]) -> Iterator[str]:
    """Yield names for the topics of which nothing is safe to say."""
    used = set(taken)
    names = (f"{UNNAMED} {number}" for number in count(1))
    return (name for name in names if name not in used)


def _shared_name(topic: _Topic, taken: _TakenNames, least_similarity: float) -> str | None:
    """Return the name of a similar, larger topic, if its words are keywords of this one too."""
    for words, (name, other) in taken.items():
        if words <= topic.keywords.keys() and _similarity(topic, other) >= least_similarity:
            return name
    return None


def _take_free_name(
    topic: _Topic, taken: _TakenNames, index: WordIndex, publishable: PublishableWords
) -> str | None:
    """Return the shortest of the topic's names that is still free, and add it to `taken`."""
    for phrases in _candidate_names(topic, index, publishable):
        words = frozenset(chain(*phrases)) - _LINKING_WORDS
        if words not in taken:
            name = _join_phrases(phrases, [index.words[text] for text in topic.texts])
            taken[words] = name, topic
            return name
    return None


def _weighted_sample(repeats: Counter[str]) -> dict[str, float]:
    """Return the most asked queries, each with a weight.

    The weight grows slowly with repeats, or else one retried query would name the topic.
    """
    shuffled = sample(repeats, len(repeats))
    most_asked = sorted(shuffled, key=lambda text: -repeats[text])[:_TOPIC_SAMPLE]
    return {text: math.sqrt(repeats[text]) for text in most_asked}


def _keywords(weight_by_text: dict[str, float], index: WordIndex) -> dict[str, float]:
    """Return the words that are common in the topic and rare outside it, best first."""
    weights_by_term: defaultdict[str, list[float]] = defaultdict(list)
    for text, weight in weight_by_text.items():
        for term in index.terms[text]:
            weights_by_term[term].append(weight)
    total_weight = sum(weight_by_text.values())
    outsiders = max(len(index.terms) - len(weight_by_text), 1)

    scores = {}
    for term, weights in weights_by_term.items():
        forms = [term]
        # A plural counts toward its singular, unless that is far rarer, like "new" among "news".
        plural_weights = weights_by_term.get(f"{term}s", [])
        if 0 < len(plural_weights) <= 4 * len(weights):
            forms.append(f"{term}s")
            weights = weights + plural_weights
        share = min(sum(weights) / total_weight, 1)
        if share >= _LEAST_TOPIC_SHARE and sum(weights) > 1 and len(term) <= _MOST_CHARACTERS:
            uses_outside = sum(len(index.texts_with_term[form]) for form in forms) - len(weights)
            scores[term] = distinctiveness(share, uses_outside / outsiders)

    ranked = best_terms(scores, _MOST_KEYWORDS)
    if not ranked:
        return {}
    least_score = _LEAST_KEYWORD_STRENGTH * scores[ranked[0]]
    return {term: scores[term] for term in ranked if scores[term] >= least_score}


def _candidate_names(
    topic: _Topic, index: WordIndex, publishable: PublishableWords
) -> Iterator[list[Phrase]]:
    """Yield the topic's name, and then longer ones in case another subject has taken it."""
    name: list[Phrase] = []
    for phrase in _publishable_phrases(topic, index, publishable):
        if _is_complete(name, phrase, topic):
            yield name
        name = [*name, phrase]
    if name:
        yield name


def _is_complete(name: list[Phrase], next_phrase: Phrase, topic: _Topic) -> bool:
    """A name needs two keywords. If both are in one phrase, it also takes a strong next phrase."""
    keyword_count = len(set(chain(*name)) - _LINKING_WORDS)
    if keyword_count != 2:
        return keyword_count > 2
    next_score = max(topic.keywords.get(word, 0) for word in next_phrase)
    strength = next_score / max(topic.keywords.values())
    return len(name) == 2 or strength < _LEAST_SECOND_PHRASE_STRENGTH


def _publishable_phrases(
    topic: _Topic, index: WordIndex, publishable: PublishableWords
) -> Iterator[Phrase]:
    """Yield each publishable keyword, within the fullest such phrase that it usually stands in."""
    used: list[str] = []

    def is_unused(word: str) -> bool:
        return not any(is_variant(word, other) for other in used)

    for word in topic.keywords:
        if not is_unused(word) or not publishable.allows((word,)):
            continue
        queries = [index.words[text] for text in topic.texts if word in index.terms[text]]
        if _completes_personal_name(word, used, queries, publishable):
            continue
        longer = _usual_phrases(word, queries, set(filter(is_unused, topic.keywords)))
        phrase = next(filter(publishable.allows, longer), (word,))
        used += [part for part in phrase if part not in _LINKING_WORDS]
        yield phrase


def _completes_personal_name(
    word: str, used: list[str], queries: list[Phrase], publishable: PublishableWords
) -> bool:
    """Whether this word and one that is already used could be a person's full name.

    Many customers are called John and many Smith, but "john, smith" points to one of them.
    """
    return any(
        any(contains_phrase(words, pair) for words in queries)
        and all(map(publishable.may_be_name, pair))
        and not publishable.allows(pair)
        for pair in chain(product(used, [word]), product([word], used))
    )


def _usual_phrases(word: str, queries: list[Phrase], keywords: set[str]) -> list[Phrase]:
    """Return the phrases of keywords that `word` usually stands in, best first."""
    counts: Counter[Phrase] = Counter()
    for words in queries:
        position = words.index(word)
        for first in range(max(position - _MOST_PHRASE_WORDS + 1, 0), position + 1):
            if words[first] not in keywords:
                continue
            for last in range(position, min(first + _MOST_PHRASE_WORDS, len(words))):
                if last > first and (words[last] in keywords or words[last] in _PARTICLES):
                    counts[words[first : last + 1]] += 1
    usable_words = keywords | _LINKING_WORDS
    usual = [
        phrase
        for phrase, uses in counts.items()
        if uses >= _LEAST_PHRASE_SHARE * len(queries)
        and usable_words.issuperset(phrase)
        and len(_phrase_text(phrase)) <= _MOST_CHARACTERS
    ]

    def most_keywords_then_commonest(phrase: Phrase) -> tuple[int, int, Phrase]:
        return -len(set(phrase) & keywords), -counts[phrase], phrase

    return sorted(usual, key=most_keywords_then_commonest)


def _join_phrases(phrases: list[Phrase], queries: list[Phrase]) -> str:
    """Join the phrases in the order that people write them: "verify, identity"."""

    def position(phrase: Phrase) -> float:
        return fmean(words.index(phrase[0]) / len(words) for words in queries if phrase[0] in words)

    return ", ".join(map(_phrase_text, sorted(phrases, key=position)))


def _phrase_text(phrase: Phrase) -> str:
    if all(map(is_han, phrase)):  # Chinese tokens are pairs of characters that overlap.
        return phrase[0] + "".join(pair[1] for pair in phrase[1:])
    return " ".join(phrase)


def _similarity(topic: _Topic, other: _Topic) -> float:
    """Return the cosine of two topics' keyword scores."""
    shared = sum(score * other.keywords.get(word, 0) for word, score in topic.keywords.items())
    return shared / (math.hypot(*topic.keywords.values()) * math.hypot(*other.keywords.values()))
