"""Score each answer: faithfulness, support, relevance, and the recall and precision of contexts.

The measures are named as in Ragas (Es et al. 2023, arXiv:2309.15217).
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evaldrift.judges.base import (
    DECIMALS,
    SUPPORTED,
    Answer,
    ClaimScores,
    ClaimSet,
    Judge,
    embed_groups,
)
from evaldrift.models import Encoder
from evaldrift.text.sentences import split_sentences

# Two sentences with this cosine are one sentence, give or take chunking and light editing.
_SAME_SENTENCE = 0.9
_FIGURE = re.compile(r"\d+")


@dataclass(frozen=True)
class AnswerScores:
    faithfulness: float | None = None
    support: float | None = None
    answer_relevance: float | None = None
    context_recall: float | None = None
    context_precision: float | None = None
    claims: int = 0
    unsupported: tuple[str, ...] = ()
    passages: Mapping[str, str] = field(default_factory=dict)  # by unsupported sentence
    refused: bool = False
    unscored: str | None = None


@dataclass(frozen=True)
class _Passage:
    sentences: tuple[str, ...]
    vectors: np.ndarray  # a unit row per sentence


@dataclass(frozen=True)
class _ContextMatch:
    recall: float
    precision: float


def score_answers(answers: Sequence[Answer], judge: Judge, encoder: Encoder) -> list[AnswerScores]:
    rows = zip(
        _judge_answers(answers, judge),
        _relevances(answers, encoder),
        _context_matches(answers, encoder),
        strict=True,
    )
    return [
        replace(
            scores,
            # A refusal often repeats the question, and would look highly relevant.
            answer_relevance=0.0 if scores.refused else relevance,
            context_recall=match.recall if match else None,
            context_precision=match.precision if match else None,
        )
        for scores, relevance, match in rows
    ]


def _judge_answers(answers: Sequence[Answer], judge: Judge) -> list[AnswerScores]:
    from evaldrift.judges.claims import find_claims  # slow to import

    claims = [find_claims(answer.answer) for answer in answers]
    cases = [
        ClaimSet(_contexts(answer), answer.question, found.sentences, answer.high_stakes)
        for answer, found in zip(answers, claims, strict=True)
    ]
    # Sorted, so that row order decides nothing, not even which rows a cap on calls leaves out.
    distinct = sorted({case for case in cases if case.claims and case.contexts})
    verdicts = dict(zip(distinct, judge.judge(distinct), strict=True))
    scores = []
    for answer, case, found in zip(answers, cases, claims, strict=True):
        if found.refused or answer.contexts is None:
            scores.append(AnswerScores(refused=found.refused))
        else:
            scores.append(_scores_from_verdict(case.claims, verdicts.get(case)))
    return scores


def _contexts(answer: Answer) -> tuple[str, ...]:
    return _non_blank(answer.contexts or ())


def _scores_from_verdict(claims: tuple[str, ...], verdict: ClaimScores | None) -> AnswerScores:
    if verdict is None:  # The answer is blank, or has no context to support it.
        return AnswerScores(faithfulness=0.0, support=0.0, claims=len(claims), unsupported=claims)
    if verdict.unscored:
        return AnswerScores(claims=len(claims), unscored=verdict.unscored)
    scored = zip(claims, verdict.scores, strict=True)
    judged = [(claim, score) for claim, score in scored if score is not None]
    if not judged:
        return AnswerScores(refused=True)
    unsupported = tuple(claim for claim, score in judged if score < SUPPORTED)
    passages = zip(claims, verdict.passages, strict=False)
    return AnswerScores(
        faithfulness=(len(judged) - len(unsupported)) / len(judged),
        support=round(_support([score for _, score in judged]), DECIMALS),
        claims=len(judged),
        unsupported=unsupported,
        passages={claim: passage for claim, passage in passages if claim in unsupported},
    )


def _relevances(answers: Sequence[Answer], encoder: Encoder) -> Iterator[float | None]:
    texts = list(_nearest_sentence_first(answers, encoder))
    pairs = (_non_blank([each.question, text]) for each, text in zip(answers, texts, strict=True))
    for text, vectors in zip(texts, embed_groups(pairs, encoder), strict=True):
        if len(vectors) == 2:
            yield round(_relevance(*vectors), DECIMALS)
        elif _non_blank([text]):
            yield None  # There is no question to compare the answer with.
        else:
            yield 0.0


def _nearest_sentence_first(answers: Sequence[Answer], encoder: Encoder) -> Iterator[str]:
    """A text's vector leans toward its start, and the order of sentences must not count."""
    from evaldrift.judges.answer_text import answer_proper  # slow to import

    sentences = [sorted(split_sentences(answer_proper(each.answer))) for each in answers]
    groups = ([each.question, *own] for each, own in zip(answers, sentences, strict=True))
    for own, vectors in zip(sentences, embed_groups(groups, encoder), strict=True):
        cosines = (vectors[1:] @ vectors[0]).round(DECIMALS)
        yield " ".join(own[row] for row in np.argsort(-cosines, kind="stable"))


def _context_matches(answers: Sequence[Answer], encoder: Encoder) -> Iterator[_ContextMatch | None]:
    for answer in answers:
        references = _non_blank(answer.reference_contexts or ())
        if not references or answer.contexts is None:
            yield None
            continue
        texts = [*references, *dict.fromkeys(_contexts(answer))]
        sentences = [tuple(split_sentences(text)) for text in texts]
        passages = list(map(_Passage, sentences, embed_groups(sentences, encoder)))
        yield _match_contexts(passages[len(references) :], passages[: len(references)])


def _non_blank(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(text for text in texts if split_sentences(text))


def _support(scores: Sequence[float]) -> float:
    """Return the mean score, moved a quarter of the way toward the lowest.

    With the mean alone, many true sentences would hide a false one.
    """
    return 0.75 * sum(scores) / len(scores) + 0.25 * min(scores)


def _relevance(question: np.ndarray, answer: np.ndarray) -> float:
    """Cosine of the two, floored at 0. Ragas first has an LLM turn the answer into questions."""
    return float(np.clip(question @ answer, 0, 1))


def _match_contexts(retrieved: Sequence[_Passage], references: Sequence[_Passage]) -> _ContextMatch:
    """Compare by sentence, so that the two sides may be chunked differently.

    Recall is the mean share of each reference's text that was retrieved. Precision is the share
    of retrieved passages that hold half of a reference, or are half reference text themselves.
    """
    if not retrieved:
        return _ContextMatch(recall=0.0, precision=0.0)
    recall = np.mean([_share_found(reference, retrieved) for reference in references])
    useful = [
        _share_found(passage, references) >= 0.5
        or any(_share_found(reference, [passage]) >= 0.5 for reference in references)
        for passage in retrieved
    ]
    return _ContextMatch(float(recall), float(np.mean(useful)))


def _share_found(passage: _Passage, others: Sequence[_Passage]) -> float:
    found = np.any([list(_found_in(passage, other)) for other in others], axis=0)
    return float(np.average(found, weights=[len(sentence) for sentence in passage.sentences]))


def _found_in(passage: _Passage, other: _Passage) -> Iterator[bool]:
    """Yield, for each sentence of `passage`, whether `other` contains it."""
    text = " ".join(other.sentences).casefold()
    for sentence, vector in zip(passage.sentences, passage.vectors, strict=True):
        cosines = other.vectors @ vector
        nearest = other.sentences[cosines.argmax()]
        # Templated documents differ in little but their figures, which embeddings barely see.
        same_figures = _FIGURE.findall(sentence) == _FIGURE.findall(nearest)
        is_close = cosines.max() >= _SAME_SENTENCE and same_figures
        yield is_close or sentence.casefold() in text
