"""The default judge: an entailment model reads each claim beside its evidence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evaldrift.judges.attribution import plain
from evaldrift.judges.base import SUPPORTED, ClaimScores, ClaimSet
from evaldrift.judges.batching import embed_groups, encoder_identity
from evaldrift.judges.details import Details, compare_details
from evaldrift.judges.evidence import ContextIndex, Evidence
from evaldrift.judges.language import is_english
from evaldrift.judges.short_answers import as_statement, is_no
from evaldrift.models import Encoder
from evaldrift.models.cache import DiskCache
from evaldrift.models.defaults import ENTAILMENT
from evaldrift.models.inference import CachedNetwork
from evaldrift.text.sentences import split_sentences

_SURE, _LEAST_CHANCE = 0.9, 0.001
_RULED_OUT = 0.4  # A factor that leaves any claim below the bar, yet keeps their order.
_NOT_ENGLISH = ClaimScores(
    unscored='the local judge reads English only: set "judge" to claude, or to embedding with a '
    'multilingual "model"'
)


class Signals(NamedTuple):
    """What speaks for or against a claim. A weighted sum of them is its log odds."""

    constant: float
    entailment: float  # the model's log odds
    clash: float  # its log odds of contradiction, for as much of the claim as is copied
    terms: float  # the log of how many there are, against which
    new_terms: float  # the log of how many are new makes a share
    suspect: float


# What `python -m benchmarks.faithfulness` fits on the tuning half.
WEIGHTS = Signals(0.5, 0.17, -0.25, 0.66, -0.83, -1.12)


@dataclass(frozen=True)
class ClaimReading:
    signals: Signals
    ruled_out: bool
    passage: str  # what the model read last


def claim_score(reading: ClaimReading, weights: Sequence[float] = WEIGHTS) -> float:
    """Shared words rescue loose paraphrases, which the model calls neutral, but no wrong figure."""
    log_odds = sum(x * weight for x, weight in zip(reading.signals, weights, strict=True))
    return (_RULED_OUT if reading.ruled_out else 1) / (1 + math.exp(-log_odds))


class _Inference(NamedTuple):
    entailment: float
    contradiction: float


@dataclass(frozen=True)
class _Claim:
    statement: str  # the text, completed from the question if it is a fragment
    is_denial: bool  # a bare "no", which holds if the statement does not
    evidence: Evidence
    details: Details
    is_bare: bool  # a fragment, an echo or an "Error": shared words say nothing of it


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
        english = [case for case in cases if _is_english(case)]
        verdicts = {
            case: ClaimScores(tuple(map(claim_score, found)), tuple(r.passage for r in found))
            for case, found in zip(english, self.read(english), strict=True)
        }
        return [verdicts.get(case, _NOT_ENGLISH) for case in cases]

    def read(self, cases: Sequence[ClaimSet]) -> list[list[ClaimReading]]:
        """The model is slow, so a claim that one sentence settles does not get the passage."""
        claims = list(self._claims(cases))
        first = self._infer({row: (c.evidence.nearest, c) for row, c in enumerate(claims)})
        second = self._infer(
            {
                row: (claim.evidence.passage, claim)
                for row, claim in enumerate(claims)
                if first[row].entailment < _SURE
            }
        )
        readings = (_reading(c, first[row], second.get(row)) for row, c in enumerate(claims))
        return [[next(readings) for _ in case.claims] for case in cases]

    def _infer(self, asked: dict[int, tuple[str, _Claim]]) -> dict[int, _Inference]:
        pairs = {(premise, claim.statement) for premise, claim in asked.values()}
        unlike = [pair for pair in pairs if pair[0] != pair[1]]
        read = dict(zip(unlike, self._model.outputs(unlike).tolist(), strict=True))
        found = {}
        for row, (premise, claim) in asked.items():
            chances = read.get((premise, claim.statement), [1.0, 0.0])
            found[row] = _Inference(*(reversed(chances) if claim.is_denial else chances))
        return found

    def _claims(self, cases: Sequence[ClaimSet]) -> Iterator[_Claim]:
        statements = [_statements(case) for case in cases]
        sentences = [[s for text in case.contexts for s in split_sentences(text)] for case in cases]
        groups = ([*said, *source] for said, source in zip(statements, sentences, strict=True))
        for row, vectors in enumerate(embed_groups(groups, self._encoder)):
            case = cases[row]
            queries, keys = np.split(vectors, [len(case.claims)])
            index = ContextIndex(sentences[row], keys)
            found = []
            for claim, statement, vector in zip(case.claims, statements[row], queries, strict=True):
                text, evidence = plain(claim), index.find(statement, vector)
                details = compare_details(text, statement, case.question, evidence, index)
                found.append((text, statement, evidence, details))
            says_nothing = not any(details.draws_on_contexts for *_, details in found)
            for text, statement, evidence, details in found:
                is_fragment = statement != text
                is_denial = is_fragment and is_no(text)
                yield _Claim(statement, is_denial, evidence, details, is_fragment or says_nothing)


def _statements(case: ClaimSet) -> list[str]:
    texts = [plain(claim) for claim in case.claims]
    return [as_statement(texts[0], case.question)] if len(texts) == 1 else texts


def _reading(claim: _Claim, nearest: _Inference, passage: _Inference | None) -> ClaimReading:
    details = claim.details
    # Between unrelated sentences, the model sees contradictions that are not there.
    clash = details.copied * (_log_odds(nearest.contradiction) - _log_odds(0))
    entailment = max(found.entailment for found in (nearest, passage) if found)
    signals = Signals(
        constant=1.0,
        entailment=_log_odds(entailment),
        clash=clash,
        terms=math.log1p(details.terms),
        new_terms=math.log1p(details.new_terms),
        suspect=details.suspect and entailment < _SURE,
    )
    shown = claim.evidence.passage if passage else claim.evidence.nearest
    ruled_out = details.altered or (claim.is_bare and entailment < SUPPORTED)
    return ClaimReading(signals, ruled_out, shown)


def _log_odds(chance: float) -> float:
    chance = min(max(chance, _LEAST_CHANCE), 1 - _LEAST_CHANCE)
    return math.log(chance / (1 - chance))


def _is_english(case: ClaimSet) -> bool:
    return is_english(" ".join(case.claims)) and is_english(" ".join(case.contexts))
