"""Whether an answer gives what its reference answer does, judged with the local models.

Each sentence of a reference is looked for in the few sentences of the answer that are nearest to
it, so the order of the answer's sentences does not count. An answer's score is the mean over the
sentences of the reference that it matches best.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from evaldrift.judges.base import DECIMALS, Correctness, ExpectedAnswer, embed_groups, log_odds
from evaldrift.judges.citations import without_citations
from evaldrift.judges.claims import declines, find_claims
from evaldrift.judges.word_checks import read_words
from evaldrift.models import Encoder
from evaldrift.models.inference import CachedNetwork
from evaldrift.text.language import is_english

_EVIDENCE_CHARACTERS = 300
_QUESTION_CHARACTERS = 200
_LEAST_SHARED_LETTERS = 0.5
_MOST_WORDS_IN_PHRASE = (
    8  # A shorter text is not cut into sentences, as "Washington, D. C." is none.
)
_NOT_ENGLISH = Correctness(
    unscored='refusals are recognised in English only: set "judge" to claude, or give the refusal '
    "as the row's reference answer"
)


class Signals(NamedTuple):
    """What speaks for or against a sentence of a reference. A weighted sum is its log odds."""

    constant: float
    recall: float  # of its words that the question lacks
    cosine: float  # to the answer's nearest sentence
    entailment: float = 0.0  # the model's log odds, with the question in front of both texts
    contradiction: float = 0.0
    # A sentence with one wrong word shares all the others, which must not make up for that one.
    contradicted_copy: float = 0.0


# What `python -m benchmarks.correctness --fit` finds on the tuning half.
WEIGHTS = Signals(
    constant=-1.35,
    recall=1.75,
    cosine=2.11,
    entailment=0.07,
    contradiction=-0.09,
    contradicted_copy=-1.76,
)
WEIGHTS_WITHOUT_MODEL = Signals(constant=-1.66, recall=2.72, cosine=1.18)

# For each reference, the signals of each of its sentences. None stands for the very same words.
Readings = list[list[Signals | None]]


class _Pair(NamedTuple):
    question: str
    expected: str  # one sentence of a reference
    evidence: str  # the answer's sentences that are nearest to it
    cosine: float


def judge_locally(
    cases: Sequence[ExpectedAnswer], encoder: Encoder, model: CachedNetwork | None
) -> list[Correctness]:
    """`model` judges entailment. Without it, a changed figure or an added "not" is hardly seen."""
    weights = WEIGHTS if model else WEIGHTS_WITHOUT_MODEL
    verdicts = []
    for case, readings in zip(cases, read_answers(cases, encoder, model), strict=True):
        if case.references:
            verdicts.append(Correctness(round(correctness(readings, weights), DECIMALS)))
        else:
            verdicts.append(judge_refusal(case.answer))
    return verdicts


def judge_refusal(answer: str) -> Correctness:
    """Judge an answer to a query that should be refused."""
    if declines(answer):
        return Correctness(1.0)
    return Correctness(0.0) if is_english(answer) else _NOT_ENGLISH


def correctness(readings: Readings, weights: Sequence[float]) -> float:
    def chance(signals: Signals | None) -> float:
        if signals is None:
            return 1.0
        total = sum(signal * weight for signal, weight in zip(signals, weights, strict=True))
        return 1 / (1 + math.exp(-total))

    return max((fmean(map(chance, reference)) for reference in readings), default=0.0)


def read_answers(
    cases: Sequence[ExpectedAnswer], encoder: Encoder, model: CachedNetwork | None
) -> list[Readings]:
    """An answer that is blank or a refusal has no readings."""
    paired = list(_pairs(cases, encoder))
    pairs = {pair for references in paired for reference in references for pair in reference}
    differing = sorted(pair for pair in pairs if not _has_same_words(pair))
    signals = {pair: Signals(1.0, _recall(pair), pair.cosine) for pair in differing}
    if model:
        texts = [
            (_after(x.question, x.evidence), _after(x.question, x.expected)) for x in differing
        ]
        for pair, chances in zip(differing, model.outputs(texts).tolist(), strict=True):
            entailment, contradiction = chances
            length = math.log1p(len(_wanted_words(pair)))
            signals[pair] = signals[pair]._replace(
                entailment=log_odds(entailment),
                contradiction=log_odds(contradiction),
                contradicted_copy=contradiction * signals[pair].recall * length,
            )
    return [
        [[signals.get(pair) for pair in reference] for reference in references]
        for references in paired
    ]


def _pairs(cases: Sequence[ExpectedAnswer], encoder: Encoder) -> Iterator[list[list[_Pair]]]:
    given = [sorted(_statements(case.answer)) if case.references else [] for case in cases]
    expected = [[_statements(text) or [text] for text in case.references] for case in cases]
    texts = [
        [*sentences, *(text for reference in references for text in reference)] if sentences else []
        for sentences, references in zip(given, expected, strict=True)
    ]
    for row, vectors in enumerate(embed_groups(texts, encoder)):
        sentences = given[row]
        if not sentences:
            yield []
            continue
        cosines = dict(zip(texts[row], vectors @ vectors[: len(sentences)].T, strict=True))
        yield [
            [_pair(cases[row].question, text, sentences, cosines[text]) for text in reference]
            for reference in expected[row]
        ]


def _statements(text: str) -> list[str]:
    found = find_claims(text)
    statements = [without_citations(sentence) or sentence for sentence in found.sentences]
    if statements and sum(len(each.split()) for each in statements) <= _MOST_WORDS_IN_PHRASE:
        return [" ".join(statements)]
    return statements


def _pair(question: str, expected: str, sentences: list[str], cosines: np.ndarray) -> _Pair:
    cosines = cosines.round(DECIMALS)
    nearest_first = [sentences[row] for row in np.argsort(-cosines, kind="stable")]
    evidence = nearest_first[0]
    for sentence in nearest_first[1:]:
        if len(evidence) + len(sentence) <= _EVIDENCE_CHARACTERS:
            evidence += f" {sentence}"
    return _Pair(question, expected, evidence, float(cosines.max()))


def _has_same_words(pair: _Pair) -> bool:
    expected, evidence = (text.casefold().rstrip(".!") for text in (pair.expected, pair.evidence))
    return evidence == expected or evidence.startswith(f"{expected}. ")


def _recall(pair: _Pair) -> float:
    """A word that is spelt nearly alike counts in part, as "Dutch" does for "Dutchman"."""
    given = [_letter_triples(word) for word in set(read_words(pair.evidence).sequence)]
    credits = []
    for wanted in map(_letter_triples, _wanted_words(pair)):
        share = max((len(wanted & triples) for triples in given), default=0) / len(wanted)
        credits.append(share if share >= _LEAST_SHARED_LETTERS else 0.0)
    return fmean(credits) if credits else 0.0


def _wanted_words(pair: _Pair) -> Collection[str]:
    expected = read_words(pair.expected)
    return expected.terms - read_words(pair.question).terms or expected.terms or expected.sequence


def _letter_triples(word: str) -> set[str]:
    return {f" {word} "[start : start + 3] for start in range(len(word))}


def _after(question: str, text: str) -> str:
    """A fragment such as "4 euros" means something only after its question."""
    if not question:
        return text
    return f"{question[-_QUESTION_CHARACTERS:].rstrip('? ')}? {text}"
