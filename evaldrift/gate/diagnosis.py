"""The figures for generated answers, and whether retrieval or the generator is at fault."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from evaldrift.gate.columns import Scores
from evaldrift.gate.joining import Case
from evaldrift.gate.noise import WRONG_BLAME
from evaldrift.gate.scored_run import ClusteredCases
from evaldrift.gate.statistics import TOLERANCE, MeanScore, measure_mean
from evaldrift.metrics import Layer, Metric
from evaldrift.report import EVERYTHING, Diagnosis, Generation, Unsupported
from evaldrift.text.masking import mask_personal
from evaldrift.text.terms import terms
from evaldrift.wording import counted, figure, quoted

if TYPE_CHECKING:
    from evaldrift.judges import Judge

LEAST_RECALL = 0.7
WITHHELD = "(withheld, since it repeats words of a passage)"
_SENTENCES_SHOWN = 5
_SENTENCES_PER_ANSWER = 2
_SENTENCE_LENGTH = 300


def describe_generation(
    shared: ClusteredCases, scores: Scores, judge: Judge | None, floor: float
) -> Generation | None:
    if "faithfulness" not in scores.columns:
        return None
    all_rows = range(len(shared.cases))
    members = defaultdict(list)
    for i in sorted(all_rows, key=lambda i: shared.cases[i].id):
        members[shared.clusters[i]].append(i)
    faithfulness = scores.columns["faithfulness"]
    return Generation(
        judge=faithfulness.scorer,
        caveat=judge.caveat if judge else None,
        n=len(shared.cases),
        scored=sum(value is not None for value in faithfulness.values),
        refused=len(faithfulness.exempt),
        faithfulness=_mean(scores, "faithfulness", all_rows),
        answer_relevance=_mean(scores, "answer_relevance", all_rows),
        context_recall=_mean(scores, "context_recall", all_rows),
        context_precision=_mean(scores, "context_precision", all_rows),
        diagnosis=[
            _diagnose(name, members[name], shared, scores, floor) for name in sorted(members)
        ],
    )


def without_passages(generation: Generation, cases: Sequence[Case]) -> Generation:
    """A passage may be a customer's ticket, so it is not published, nor any word taken from it."""
    by_id = {case.id: case for case in cases}
    withheld, diagnoses = [], []
    for diagnosis in generation.diagnosis:
        withheld += diagnosis.unsupported
        claims = [_without_passage(claim, by_id[claim.id]) for claim in diagnosis.unsupported]
        diagnoses.append(replace(diagnosis, unsupported=claims))
    return replace(generation, diagnosis=diagnoses, withheld=withheld)


def _without_passage(claim: Unsupported, case: Case) -> Unsupported:
    passages = " ".join(text for row in case.rows for text in row.contexts or ())
    own_words = _words(claim.sentence) - _words(case.text or "")
    copies_passage = not own_words.isdisjoint(_words(passages))
    return Unsupported(claim.id, WITHHELD if copies_passage else claim.sentence)


def _words(text: str) -> set[str]:
    return terms(text) | set(re.findall(r"\d+", text))


def advice_for(metric: Metric, generation: Generation | None) -> dict[str, str]:
    """Return the next step for a red check of this metric, by cluster, naming the faulty layer."""
    if generation is None or metric.layer is not Layer.ANSWER:
        return {}
    at_fault = [diagnosis for diagnosis in generation.diagnosis if diagnosis.layer]
    if not at_fault:
        return {}
    advice = {
        diagnosis.cluster: f"In {quoted(diagnosis.cluster)}: {diagnosis.advice}"
        for diagnosis in at_fault
        if diagnosis.layer == "retrieval" or metric.name in ("faithfulness", "support")
    }
    advice[EVERYTHING] = "Follow the diagnosis of each cluster under Generation."
    return advice


def _diagnose(
    name: str, rows: list[int], shared: ClusteredCases, scores: Scores, floor: float
) -> Diagnosis:
    recall = _against_limit(scores, "context_recall", rows, LEAST_RECALL)
    faithfulness = _against_limit(scores, "faithfulness", rows, floor)
    diagnosis = Diagnosis(name, recall.mean, faithfulness.mean, None, "", [])
    low_recall = _is_under(recall, LEAST_RECALL)
    if low_recall and _is_beyond_noise(recall, shared):
        shown = figure(recall.mean, LEAST_RECALL)
        advice = f"Fix retrieval first. Context recall is {shown}: the evidence is often missing."
        return replace(diagnosis, layer="retrieval", advice=advice)
    diagnosis = replace(diagnosis, unsupported=_unsupported(rows, shared, scores))
    if not low_recall and not _is_under(faithfulness, floor):
        return diagnosis
    if low_recall or not _is_beyond_noise(faithfulness, shared):
        answers = counted(recall.scored if low_recall else faithfulness.scored, "answer")
        advice = f"Too few to tell: on {answers}, this could be chance. Add queries."
        return replace(diagnosis, advice=advice)
    if recall.mean is None:
        why = (
            "Its answers go beyond their contexts. "
            "Without context recall, retrieval is not ruled out."
        )
    else:
        why = "Retrieval finds the evidence, but the answers go beyond it."
    advice = f"Fix the generator's prompt or model. {why}"
    return replace(diagnosis, layer="generator", advice=advice)


def _unsupported(rows: list[int], shared: ClusteredCases, scores: Scores) -> list[Unsupported]:
    """Return a few unsupported sentences, masked since passages may be customers' tickets."""
    if not shared.may_quote or not scores.answers:
        return []
    examples = []
    for i in rows:
        answer = scores.answers[i]
        if not answer:
            continue
        for sentence in answer.unsupported[:_SENTENCES_PER_ANSWER]:
            passage = answer.passages.get(sentence)
            masked = mask_personal(sentence)[:_SENTENCE_LENGTH]
            examples.append(
                Unsupported(shared.cases[i].id, masked, passage and mask_personal(passage))
            )
            if len(examples) == _SENTENCES_SHOWN:
                return examples
    return examples


def _against_limit(scores: Scores, metric: str, rows: list[int], limit: float) -> MeanScore:
    column = scores.columns.get(metric)
    values = column.array[rows] if column else np.zeros(0)
    return measure_mean(values, limit, 1, exact=False)


def _is_under(score: MeanScore, limit: float) -> bool:
    return score.mean is not None and score.mean < limit - TOLERANCE


def _is_beyond_noise(score: MeanScore, shared: ClusteredCases) -> bool:
    return score.scored >= shared.min_cluster_size and score.p_value <= WRONG_BLAME


def _mean(scores: Scores, metric: str, rows: Iterable[int]) -> float | None:
    column = scores.columns.get(metric)
    return column.mean_of(rows) if column else None
