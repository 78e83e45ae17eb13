"""The team's word on a topic, given as a phrase."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from evaldrift.drift.bar import SOFTNESS, Tuning
from evaldrift.drift.survey import Survey
from evaldrift.drift.topics import SCATTERED
from evaldrift.models.vectors import nearest
from evaldrift.text.terms import clip, sample, terms
from evaldrift.text.words import word_count

_NAME_WORDS = 3  # a phrase this short names a topic, and fits it less well than a query does
_READ = 50  # queries of a topic, to find its usual words


class Cover(StrEnum):
    COVERED = "covered"
    MISSING = "missing"
    OUT_OF_SCOPE = "out_of_scope"


@dataclass(frozen=True)
class Ruling:
    """Embed the phrase as a query is."""

    vector: np.ndarray
    status: Cover
    # Only for a name, such as "child seats": the topics whose queries use its words.
    named: tuple[int, ...] | None = None


def rulings_for(
    phrases: Sequence[tuple[str, Cover]],
    vectors: Iterable[np.ndarray],
    texts: Sequence[str] | None,
    topic: np.ndarray,
) -> list[Ruling]:
    """`texts` and `topic` are those of production's rows."""
    names = {x: _stems(x) for x, _ in phrases if word_count(x) <= _NAME_WORDS}
    usual = _usual_words(texts, topic) if names and texts else {}
    named = {
        name: tuple(number for number, words in usual.items() if own and own <= words)
        for name, own in names.items()
    }
    pairs = zip(vectors, phrases, strict=True)
    return [Ruling(vector, status, named.get(phrase)) for vector, (phrase, status) in pairs]


def ruled_topics(rulings: Sequence[Ruling], survey: Survey, tuning: Tuning) -> dict[int, Cover]:
    """Of several phrases on one topic, the one that fits it best decides."""
    if not rulings:
        return {}
    layout = survey.layout
    phrases = layout.place(np.array([ruling.vector for ruling in rulings]))
    fits = phrases @ layout.middles.T
    is_name = np.array([ruling.named is not None for ruling in rulings])
    least = tuning.highest_bar - SOFTNESS * (1 + is_name)
    # One subject may be drawn as two topics, which a phrase then fits about equally.
    belongs = fits >= np.maximum(least, fits.max(axis=1) - SOFTNESS)[:, None]
    for own, ruling in zip(belongs, rulings, strict=True):
        own[list(ruling.named or ())] = True
    # A phrase that customers typed belongs where they were put, however odd it is there.
    twins, typed = _twins(phrases, layout.asked)
    typed &= layout.topic[twins] != SCATTERED
    belongs[typed] = layout.topic[twins[typed], None] == np.arange(len(layout.sizes))

    # Being told "missing" overrules the nearest eval queries, so nearness cannot end the ruling.
    # It lapses once the eval set has the phrase, or the query that `refresh` proposes first.
    typical = layout.pool.inverse[[rows[0] for rows in layout.rows]]
    lapsed = (survey.copy[typical] >= 0) | belongs[_twins(phrases, survey.known)[1]].any(axis=0)
    claims = sorted(
        (bool(typed[i]), float(fits[i, topic]), rulings[i].status, topic)
        for i, topic in np.argwhere(belongs).tolist()
        if rulings[i].status is not Cover.MISSING or not lapsed[topic]
    )
    return {topic: status for *_, status, topic in claims}


def _usual_words(texts: Sequence[str], topic: np.ndarray) -> dict[int, set[str]]:
    """For each topic, the words in half of its queries or more."""
    queries = defaultdict(list)
    for text, number in zip(texts, topic.tolist(), strict=True):
        if number != SCATTERED:
            queries[number].append(text)
    usual = {}
    for number in sorted(queries):
        read = sample(queries[number], _READ)
        counts = Counter(word for text in read for word in _stems(clip(text)))
        usual[number] = {word for word, count in counts.items() if 2 * count >= len(read)}
    return usual


def _stems(text: str) -> set[str]:
    """English plurals only: a looser match would take "car" for "card"."""
    return {re.sub(r"(?<=ch|sh|ss)es$|(?<!s)s$", "", word) for word in terms(text)}


def _twins(phrases: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each phrase's nearest query, and whether the two are the same but for rounding."""
    near, similarity = nearest(phrases, queries, 1)
    return near[:, 0], similarity[:, 0] > 0.9999
