"""Keyword names, such as "export, csv", for the gate's clusters and other groups of queries.

Production's topics are named by `topic_names.py`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from evaldrift.text.publishable_words import PublishableWords
from evaldrift.text.terms import best_terms, clip, distinctiveness, is_variant, sample, terms
from evaldrift.text.word_index import WordIndex

_WORDS_PER_NAME = 2
_CANDIDATE_WORDS = 10
_GROUP_SAMPLE = 300
_BACKGROUND_SAMPLE = 5000


def name_groups(
    groups: Sequence[Sequence[str]], background: Sequence[str], *, private: bool
) -> list[str]:
    """Name each group by the words that set it apart from `background`. No two names are equal.

    With `private`, a name holds only words that are safe to publish, if there are any.
    """
    background_sample = [clip(text) for text in sample(background, _BACKGROUND_SAMPLE)]
    background_by_term: defaultdict[str, list[str]] = defaultdict(list)
    for text in background_sample:
        for term in terms(text):
            background_by_term[term].append(text)
    group_samples = [[clip(text) for text in sample(group, _GROUP_SAMPLE)] for group in groups]
    publishable = None
    if private:
        publishable = PublishableWords(WordIndex(chain(background_sample, *group_samples)))

    names: list[str] = []
    for number, (group, texts) in enumerate(zip(groups, group_samples, strict=True), 1):
        members = set(map(clip, group))
        outsiders = max(sum(text not in members for text in background_sample), 1)
        uses_inside = Counter(term for text in texts for term in terms(text))
        scores = {}
        for term, uses in uses_inside.items():
            uses_outside = len([text for text in background_by_term[term] if text not in members])
            scores[term] = distinctiveness(uses / len(texts), uses_outside / outsiders)
        words: Iterable[str] = _candidate_words(scores)
        if publishable is not None:
            words = (word for word in words if publishable.allows((word,)))
        names.append(_new_name(_without_variants(words), names) or f"unnamed topic {number}")
    return names


def _new_name(words: Iterator[str], taken: list[str]) -> str | None:
    """Two words, or as many more as it takes to differ from the earlier names."""
    chosen = list(islice(words, _WORDS_PER_NAME))
    while (name := ", ".join(chosen)) in taken:
        word = next(words, None)
        if word is None:
            return f"{name} ({len(taken) + 1})"
        chosen.append(word)
    return name or None


def _candidate_words(scores: dict[str, float]) -> list[str]:
    """Return the best words, without those that score far below the first."""
    ranked = best_terms(scores, _CANDIDATE_WORDS)
    return [term for term in ranked if scores[term] >= scores[ranked[0]] / 6]


def _without_variants(words: Iterable[str]) -> Iterator[str]:
    """Drop "exports" after "export", and a pair of Chinese characters that overlaps another."""
    kept: list[str] = []
    for word in words:
        if not any(is_variant(word, other) for other in kept):
            kept.append(word)
            yield word
