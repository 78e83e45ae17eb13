"""Turn answers into the scores that the gate reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from evaldrift.judges.base import SUPPORTED, Answer, ClaimScores, ClaimSet, Judge
from evaldrift.judges.batching import embed_groups
from evaldrift.judges.rag_measures import (
    ContextMatch,
    Passage,
    answer_relevance,
    answer_support,
    match_contexts,
)
from evaldrift.models import Encoder
from evaldrift.text.sentences import split_sentences

# Batching moves a model's sixth decimal, which must not read as a change in an answer.
_DECIMALS = 4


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


def score_answers(answers: Sequence[Answer], judge: Judge, encoder: Encoder) -> list[AnswerScores]:
    rows = zip(
        _judged(answers, judge),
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


def _judged(answers: Sequence[Answer], judge: Judge) -> list[AnswerScores]:
    from evaldrift.judges.claims import find_claims  # slow to import

    claims = [find_claims(answer.answer) for answer in answers]
    cases = [
        ClaimSet(_with_words(answer.contexts), answer.question, found.sentences, answer.high_stakes)
        for answer, found in zip(answers, claims, strict=True)
    ]
    # Sorted, so that row order decides nothing, not even which rows a cap on calls leaves out.
    distinct = sorted({case for case in cases if case.claims and case.contexts})
    verdicts = dict(zip(distinct, judge.judge(distinct), strict=True))
    return [
        AnswerScores(refused=True) if found.refused else _scores(case.claims, verdicts.get(case))
        for case, found in zip(cases, claims, strict=True)
    ]


def _scores(claims: tuple[str, ...], verdict: ClaimScores | None) -> AnswerScores:
    if verdict is None:  # A blank answer, or one with no context to support it.
        return AnswerScores(faithfulness=0.0, support=0.0, claims=len(claims), unsupported=claims)
    if verdict.unscored:
        return AnswerScores(claims=len(claims), unscored=verdict.unscored)
    judged = [(c, s) for c, s in zip(claims, verdict.scores, strict=True) if s is not None]
    if not judged:
        return AnswerScores(refused=True)
    unsupported = tuple(claim for claim, score in judged if score < SUPPORTED)
    return AnswerScores(
        faithfulness=(len(judged) - len(unsupported)) / len(judged),
        support=round(answer_support([score for _, score in judged]), _DECIMALS),
        claims=len(judged),
        unsupported=unsupported,
        passages={c: p for c, p in zip(claims, verdict.passages, strict=False) if c in unsupported},
    )


def _relevances(answers: Sequence[Answer], encoder: Encoder) -> Iterator[float | None]:
    pairs = (_with_words([answer.question, answer.answer]) for answer in answers)
    for answer, vectors in zip(answers, embed_groups(pairs, encoder), strict=True):
        if len(vectors) == 2:
            yield round(answer_relevance(*vectors), _DECIMALS)
        else:
            yield None if _with_words([answer.answer]) else 0.0


def _context_matches(answers: Sequence[Answer], encoder: Encoder) -> Iterator[ContextMatch | None]:
    for answer in answers:
        references = _with_words(answer.reference_contexts or ())
        if not references:
            yield None
            continue
        texts = [*references, *dict.fromkeys(_with_words(answer.contexts))]
        sentences = [tuple(split_sentences(text)) for text in texts]
        passages = list(map(Passage, sentences, embed_groups(sentences, encoder)))
        yield match_contexts(passages[len(references) :], passages[: len(references)])


def _with_words(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(text for text in texts if split_sentences(text))
