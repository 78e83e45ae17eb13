"""Per-answer measures of a RAG system, named as in Ragas (Es et al. 2023, arXiv:2309.15217)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

# Two sentences this close are one sentence, give or take chunking and light editing.
_SAME_SENTENCE = 0.9
_FIGURE = re.compile(r"\d+")


@dataclass(frozen=True)
class Passage:
    sentences: tuple[str, ...]
    vectors: np.ndarray  # a unit row per sentence


@dataclass(frozen=True)
class ContextMatch:
    recall: float
    precision: float


def answer_support(scores: Sequence[float]) -> float:
    """The mean claim, pulled a quarter of the way to the weakest: padding dilutes a falsehood."""
    return 0.75 * sum(scores) / len(scores) + 0.25 * min(scores)


def answer_relevance(question: np.ndarray, answer: np.ndarray) -> float:
    """Cosine of the two, floored at 0. Ragas first has an LLM turn the answer into questions."""
    return float(np.clip(question @ answer, 0, 1))


def match_contexts(retrieved: Sequence[Passage], references: Sequence[Passage]) -> ContextMatch:
    """Compare by sentence, so that the two sides may be chunked differently.

    Recall is the mean share of each reference's text that was retrieved. Precision is the share
    of retrieved passages that hold half of a reference, or are half reference text themselves.
    """
    if not retrieved:
        return ContextMatch(recall=0.0, precision=0.0)
    recall = np.mean([_share_found(reference, retrieved) for reference in references])
    useful = [
        _share_found(passage, references) >= 0.5
        or any(_share_found(reference, [passage]) >= 0.5 for reference in references)
        for passage in retrieved
    ]
    return ContextMatch(float(recall), float(np.mean(useful)))


def _share_found(passage: Passage, others: Sequence[Passage]) -> float:
    found = np.any([list(_found_in(passage, other)) for other in others], axis=0)
    return float(np.average(found, weights=[len(sentence) for sentence in passage.sentences]))


def _found_in(passage: Passage, other: Passage) -> Iterator[bool]:
    text = " ".join(other.sentences).casefold()
    for sentence, vector in zip(passage.sentences, passage.vectors, strict=True):
        cosines = other.vectors @ vector
        # Templated documents differ in little but their figures, which embeddings barely see.
        same_figures = _FIGURE.findall(sentence) == _FIGURE.findall(
            other.sentences[cosines.argmax()]
        )
        is_close = cosines.max() >= _SAME_SENTENCE and same_figures
        yield is_close or sentence.casefold() in text
