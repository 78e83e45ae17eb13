"""The default judge: an entailment model reads each claim beside its evidence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evaldrift.judges.base import (
    SUPPORTED,
    ClaimScores,
    ClaimSet,
    Correctness,
    ExpectedAnswer,
    embed_groups,
    encoder_identity,
    log_odds,
)
from evaldrift.judges.citations import without_citations
from evaldrift.judges.claims import as_statement, is_no
from evaldrift.judges.correctness import judge_locally
from evaldrift.judges.evidence import ContextIndex, Evidence
from evaldrift.judges.word_checks import WordChecks, check_words, read_context_words
from evaldrift.models import Encoder
from evaldrift.models.cache import DiskCache
from evaldrift.models.defaults import ENTAILMENT
from evaldrift.models.inference import CachedNetwork
from evaldrift.text.language import is_english
from evaldrift.text.sentences import split_sentences

_SURE = 0.9  # From this chance of entailment up, the model counts as sure.
# Multiplying by this puts any score below `SUPPORTED`, yet keeps the scores in order.
_RULED_OUT_FACTOR = 0.4
_NOT_ENGLISH = ClaimScores(
    unscored='the local judge reads English only: set "judge" to claude, or to embedding with a '
    'multilingual "model"'
)


class Signals(NamedTuple):
    """What speaks for or against a claim. A weighted sum of them is its log odds."""

    constant: float
    entailment: float  # the model's log odds
    contradiction: float  # the model's log odds, scaled by how much of the claim is copied
    # Both counts are logs, so that weights of opposite sign measure the share of new terms.
    terms: float
    new_terms: float
    suspect: float


# What `python -m benchmarks.faithfulness` fits on the tuning half.
WEIGHTS = Signals(
    constant=0.5, entailment=0.17, contradiction=-0.25, terms=0.66, new_terms=-0.83, suspect=-1.12
)


@dataclass(frozen=True)
class ClaimReading:
    signals: Signals
    ruled_out: bool
    passage: str  # what the model read last


def claim_score(reading: ClaimReading, weights: Sequence[float] = WEIGHTS) -> float:
    """Combine a claim's signals into a score from 0 to 1.

    Shared words can lift a loose paraphrase, which the model calls neutral. They cannot lift a
    claim that is ruled out, such as one with a wrong figure.
    """
    weighted = zip(reading.signals, weights, strict=True)
    total = sum(signal * weight for signal, weight in weighted)
    highest = _RULED_OUT_FACTOR if reading.ruled_out else 1
    return highest / (1 + math.exp(-total))


class _Inference(NamedTuple):
    entailment: float
    contradiction: float


@dataclass(frozen=True)
class _Claim:
    statement: str  # the text, completed from the question if it is a fragment
    is_denial: bool  # a bare "no", which holds if the statement does not
    evidence: Evidence
    checks: WordChecks
    # Shared words prove nothing about a fragment, or an answer that ignores its contexts.
    needs_entailment: bool


class LocalJudge:
    caveat = (
        "The local judge reads English only, a few sentences at a time: it cannot follow "
        "arithmetic or long reasoning, and can miss swapped roles or a small unsupported addition."
    )

    def __init__(self, encoder: Encoder, cache: DiskCache | None = None) -> None:
        self._encoder = encoder
        self._model = CachedNetwork(ENTAILMENT, cache)
        self.identity = f"local/2 {ENTAILMENT.name} encoder {encoder_identity(encoder)}"

    def judge(self, cases: Sequence[ClaimSet]) -> list[ClaimScores]:
        english = [case for case in cases if _is_english_case(case)]
        verdicts = {}
        for case, readings in zip(english, self.read(english), strict=True):
            verdicts[case] = ClaimScores(
                scores=tuple(claim_score(reading) for reading in readings),
                passages=tuple(reading.passage for reading in readings),
            )
        return [verdicts.get(case, _NOT_ENGLISH) for case in cases]

    def judge_correctness(self, cases: Sequence[ExpectedAnswer]) -> list[Correctness]:
        return judge_locally(cases, self._encoder, self._model)

    def read(self, cases: Sequence[ClaimSet]) -> list[list[ClaimReading]]:
        """Return a reading of each claim of each case.

        The model is slow, so it reads the nearest sentence first, and the longer passage only
        for the claims that it is not yet sure of.
        """
        claims = list(self._claims(cases))
        with_sentence = {row: (claim.evidence.nearest, claim) for row, claim in enumerate(claims)}
        by_sentence = self._infer(with_sentence)
        with_passage = {
            row: (claim.evidence.passage, claim)
            for row, claim in enumerate(claims)
            if by_sentence[row].entailment < _SURE
        }
        by_passage = self._infer(with_passage)
        readings = (
            _reading(claim, by_sentence[row], by_passage.get(row))
            for row, claim in enumerate(claims)
        )
        return [[next(readings) for _ in case.claims] for case in cases]

    def _infer(self, premises_and_claims: dict[int, tuple[str, _Claim]]) -> dict[int, _Inference]:
        pairs = {(premise, claim.statement) for premise, claim in premises_and_claims.values()}
        differing = [(premise, statement) for premise, statement in pairs if premise != statement]
        outputs = dict(zip(differing, self._model.outputs(differing).tolist(), strict=True))
        inferences = {}
        for row, (premise, claim) in premises_and_claims.items():
            if premise == claim.statement:
                entailment, contradiction = 1.0, 0.0
            else:
                entailment, contradiction = outputs[premise, claim.statement]
            if claim.is_denial:
                entailment, contradiction = contradiction, entailment
            inferences[row] = _Inference(entailment, contradiction)
        return inferences

    def _claims(self, cases: Sequence[ClaimSet]) -> Iterator[_Claim]:
        statements = [_statements(case) for case in cases]
        sentences = [_context_sentences(case) for case in cases]
        groups = (statements[row] + sentences[row] for row in range(len(cases)))
        for row, vectors in enumerate(embed_groups(groups, self._encoder)):
            yield from _claims_with_evidence(cases[row], statements[row], sentences[row], vectors)


def _statements(case: ClaimSet) -> list[str]:
    texts = [without_citations(claim) for claim in case.claims]
    if len(texts) == 1:
        return [as_statement(texts[0], case.question)]
    return texts


def _context_sentences(case: ClaimSet) -> list[str]:
    return [sentence for context in case.contexts for sentence in split_sentences(context)]


def _claims_with_evidence(
    case: ClaimSet, statements: list[str], sentences: list[str], vectors: np.ndarray
) -> Iterator[_Claim]:
    """`vectors` has a row for each statement, and then one for each context sentence."""
    statement_vectors, sentence_vectors = np.split(vectors, [len(statements)])
    index = ContextIndex(sentences, sentence_vectors)
    context_words = read_context_words(sentences)
    checked = []
    for claim, statement, vector in zip(case.claims, statements, statement_vectors, strict=True):
        text = without_citations(claim)
        evidence = index.find(statement, vector)
        checks = check_words(text, statement, case.question, evidence.nearest, context_words)
        checked.append((text, statement, evidence, checks))

    uses_contexts = any(checks.draws_on_contexts for *_, checks in checked)
    for text, statement, evidence, checks in checked:
        is_fragment = statement != text
        yield _Claim(
            statement=statement,
            is_denial=is_fragment and is_no(text),
            evidence=evidence,
            checks=checks,
            needs_entailment=is_fragment or not uses_contexts,
        )


def _reading(claim: _Claim, by_sentence: _Inference, by_passage: _Inference | None) -> ClaimReading:
    checks = claim.checks
    entailment = by_sentence.entailment
    passage = claim.evidence.nearest
    if by_passage is not None:
        entailment = max(entailment, by_passage.entailment)
        passage = claim.evidence.passage
    # The model sees false contradictions between unrelated sentences, so this signal counts only
    # as far as the claim copies the contexts.
    contradiction = checks.copied_share * (log_odds(by_sentence.contradiction) - log_odds(0))
    signals = Signals(
        constant=1.0,
        entailment=log_odds(entailment),
        contradiction=contradiction,
        terms=math.log1p(checks.terms),
        new_terms=math.log1p(checks.new_terms),
        suspect=checks.suspect and entailment < _SURE,
    )
    ruled_out = checks.altered or (claim.needs_entailment and entailment < SUPPORTED)
    return ClaimReading(signals, ruled_out, passage)


def _is_english_case(case: ClaimSet) -> bool:
    return is_english(" ".join(case.claims)) and is_english(" ".join(case.contexts))
