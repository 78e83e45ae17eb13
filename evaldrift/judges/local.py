"""The default judge: an entailment model reads each claim beside its evidence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evaldrift.judges.base import ClaimScores, ClaimSet
from evaldrift.judges.batching import embed_groups, encoder_identity
from evaldrift.judges.claims import plain
from evaldrift.judges.details import Details, compare_details
from evaldrift.judges.entailment import LOCAL_MODEL, EntailmentModel, Inference
from evaldrift.judges.evidence import ContextIndex, Evidence
from evaldrift.judges.language import is_english
from evaldrift.judges.short_answers import as_statement, is_no
from evaldrift.models import Encoder
from evaldrift.text.sentences import split_sentences

_SURE = 0.9
_WRONG_DETAIL = 0.4  # A factor that leaves any claim below the bar, yet keeps their order.
_NOT_ENGLISH = ClaimScores(
    unscored='the local judge reads English only: set "judge" to claude, or to embedding with a '
    'multilingual "model"'
)


@dataclass(frozen=True)
class ClaimReading:
    """What the judge found out about one claim."""

    entailment: float
    contradiction: float
    wording: float
    wrong_detail: bool


@dataclass(frozen=True)
class Weights:
    """The defaults are what `python -m benchmarks.faithfulness` fits."""

    bias: float = -0.99
    entailment: float = 0.21
    wording: float = 3.31


def claim_score(reading: ClaimReading, weights: Weights) -> float:
    """Wording rescues loose paraphrases, which the model calls neutral. It never outvotes a
    contradiction or a wrong detail, since those multiply the score."""
    entailment = min(max(reading.entailment, 0.001), 0.999)
    log_odds = (
        weights.bias
        + weights.entailment * math.log(entailment / (1 - entailment))
        + weights.wording * reading.wording
    )
    doubt = (1 - reading.contradiction) * (_WRONG_DETAIL if reading.wrong_detail else 1)
    return doubt / (1 + math.exp(-log_odds))


@dataclass(frozen=True)
class _Claim:
    text: str
    statement: str  # the text, completed from the question if it is a fragment
    evidence: Evidence
    details: Details


class LocalJudge:
    caveat = (
        "The local judge reads English only, a few sentences at a time: it cannot follow "
        "arithmetic or long reasoning, and can miss swapped roles or a small unsupported addition."
    )

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._model = EntailmentModel()
        self.identity = f"local/1 {LOCAL_MODEL} encoder {encoder_identity(encoder)}"

    def judge(self, cases: Sequence[ClaimSet]) -> list[ClaimScores]:
        english = [case for case in cases if _is_english(case)]
        verdicts = {
            case: ClaimScores(tuple(claim_score(reading, Weights()) for reading in readings))
            for case, readings in zip(english, self.read(english), strict=True)
        }
        return [verdicts.get(case, _NOT_ENGLISH) for case in cases]

    def read(self, cases: Sequence[ClaimSet]) -> list[list[ClaimReading]]:
        """The model is slow, so only claims that one sentence leaves open get the whole passage."""
        claims = list(self._claims(cases))
        first = self._model.infer([(claim.evidence.nearest, claim.text) for claim in claims])
        open_rows = [
            row
            for row, claim in enumerate(claims)
            if first[row].entailment < _SURE or claim.statement != claim.text
        ]
        pairs = [(claims[row].evidence.passage, claims[row].statement) for row in open_rows]
        second = dict(zip(open_rows, self._model.infer(pairs), strict=True))
        readings = (
            _reading(claim, first[row], second.get(row, first[row]))
            for row, claim in enumerate(claims)
        )
        return [[next(readings) for _ in case.claims] for case in cases]

    def _claims(self, cases: Sequence[ClaimSet]) -> Iterator[_Claim]:
        statements = [_statements(case) for case in cases]
        sentences = [[s for text in case.contexts for s in split_sentences(text)] for case in cases]
        groups = ([*said, *source] for said, source in zip(statements, sentences, strict=True))
        for row, vectors in enumerate(embed_groups(groups, self._encoder)):
            case = cases[row]
            queries, keys = np.split(vectors, [len(case.claims)])
            index = ContextIndex(sentences[row], keys)
            for claim, statement, vector in zip(case.claims, statements[row], queries, strict=True):
                text, evidence = plain(claim), index.find(statement, vector)
                details = compare_details(text, case.question, evidence, index)
                yield _Claim(text, statement, evidence, details)


def _statements(case: ClaimSet) -> list[str]:
    texts = [plain(claim) for claim in case.claims]
    return [as_statement(texts[0], case.question)] if len(texts) == 1 else texts


def _reading(claim: _Claim, nearest: Inference, passage: Inference) -> ClaimReading:
    if is_no(claim.text) and claim.statement != claim.text:
        passage = Inference(entailment=passage.contradiction, contradiction=passage.entailment)
    details = claim.details
    entailment = max(nearest.entailment, passage.entailment)
    # One sentence seems to contradict a claim that joins it with another: "day 3, night 4".
    contradiction = max(passage.contradiction, nearest.contradiction if details.restates else 0)
    wrong_detail = details.altered or (details.suspect and entailment < _SURE)
    return ClaimReading(entailment, contradiction, details.wording, wrong_detail)


def _is_english(case: ClaimSet) -> bool:
    answer, contexts = " ".join(case.claims), " ".join(case.contexts)
    return all(map(is_english, [answer, contexts, f"{answer} {contexts}"]))
