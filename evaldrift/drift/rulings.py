"""Match the phrases of the team's `scope` file to the production topics that they rule on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from evaldrift.drift.required_fit import SOFTNESS, Tuning
from evaldrift.drift.topic_fit import NO_EVAL_QUERY, EvalFit
from evaldrift.drift.topics import SCATTERED
from evaldrift.models.vectors import nearest
from evaldrift.text.terms import clip, sample, terms
from evaldrift.text.words import word_count

_NAME_WORDS = 3  # a phrase this short names a topic, and fits it less well than a query does
_QUERIES_READ = 50  # of a topic, to find its usual words


class TopicStatus(StrEnum):
    COVERED = "covered"
    MISSING = "missing"
    OUT_OF_SCOPE = "out_of_scope"


@dataclass(frozen=True)
class Ruling:
    """One phrase of the `scope` file."""

    vector: np.ndarray  # embedded as a query is
    status: TopicStatus
    # Only for a short name, such as "child seats": the topics whose queries use its words.
    named: tuple[int, ...] | None = None


def rulings_for(
    phrases: Sequence[tuple[str, TopicStatus]],
    vectors: Iterable[np.ndarray],
    texts: Sequence[str] | None,
    topic: np.ndarray,
) -> list[Ruling]:
    """`vectors` are those of the phrases. `texts` and `topic` are those of production's rows."""
    names = {phrase: _stems(phrase) for phrase, _ in phrases if word_count(phrase) <= _NAME_WORDS}
    usual_words = _usual_words(texts, topic) if names and texts else {}
    named = {
        name: tuple(number for number, usual in usual_words.items() if words and words <= usual)
        for name, words in names.items()
    }
    pairs = zip(vectors, phrases, strict=True)
    return [Ruling(vector, status, named.get(phrase)) for vector, (phrase, status) in pairs]


def ruled_topics(rulings: Sequence[Ruling], fit: EvalFit, tuning: Tuning) -> dict[int, TopicStatus]:
    """Return the status of each topic that a phrase rules on.

    Of several phrases on one topic, one that a customer typed decides, and then the best fit.
    """
    if not rulings:
        return {}
    topics = fit.topics
    phrases = topics.place(np.array([ruling.vector for ruling in rulings]))
    fits = phrases @ topics.centres.T
    is_name = np.array([ruling.named is not None for ruling in rulings])
    least_fit = tuning.highest_required - SOFTNESS * (1 + is_name)
    # One subject may be drawn as two topics, which a phrase then fits about equally.
    rules_on = fits >= np.maximum(least_fit, fits.max(axis=1) - SOFTNESS)[:, None]
    for row, ruling in zip(rules_on, rulings, strict=True):
        row[list(ruling.named or ())] = True
    # A phrase that customers typed rules on the topic that they were put in, however odd it is.
    same_query, was_typed = _same_queries(phrases, topics.vectors)
    was_typed &= topics.topic[same_query] != SCATTERED
    rules_on[was_typed] = topics.topic[same_query[was_typed], None] == np.arange(len(topics.sizes))

    # A "missing" ruling overrules the nearest eval queries, so nearness cannot end it. It lapses
    # once the eval set has the phrase, or the query that `refresh` proposes first.
    most_typical = topics.queries.inverse[[rows[0] for rows in topics.rows]]
    _, is_in_eval_set = _same_queries(phrases, fit.vectors)
    lapsed = (fit.copy_of[most_typical] != NO_EVAL_QUERY) | rules_on[is_in_eval_set].any(axis=0)
    weakest_first = sorted(
        (bool(was_typed[phrase]), float(fits[phrase, topic]), rulings[phrase].status, topic)
        for phrase, topic in np.argwhere(rules_on).tolist()
        if rulings[phrase].status is not TopicStatus.MISSING or not lapsed[topic]
    )
    return {topic: status for _, _, status, topic in weakest_first}


def _usual_words(texts: Sequence[str], topic: np.ndarray) -> dict[int, set[str]]:
    """Return, for each topic, the words that are in half of its queries or more."""
    queries = defaultdict(list)
    for text, number in zip(texts, topic.tolist(), strict=True):
        if number != SCATTERED:
            queries[number].append(text)
    usual = {}
    for number in sorted(queries):
        read = sample(queries[number], _QUERIES_READ)
        counts = Counter(word for text in read for word in _stems(clip(text)))
        usual[number] = {word for word, count in counts.items() if 2 * count >= len(read)}
    return usual


def _stems(text: str) -> set[str]:
    """Only English plurals are cut, since a looser match would take "car" for "card"."""
    return {re.sub(r"(?<=ch|sh|ss)es$|(?<!s)s$", "", word) for word in terms(text)}


def _same_queries(phrases: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each phrase's nearest query, and whether the two are the same but for rounding."""
    neighbour, similarity = nearest(phrases, queries, 1)
    return neighbour[:, 0], similarity[:, 0] > 0.9999
