"""The generation layer's figures, and which layer to fix in each cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from math import fsum
from typing import TYPE_CHECKING

import numpy as np

from evaldrift.gate.groups import GroupScore, measure_group
from evaldrift.gate.metric_gate import Frame
from evaldrift.gate.rules import SLACK
from evaldrift.gate.scoring import Scores
from evaldrift.metrics import Layer, Metric
from evaldrift.report import EVERYTHING, Diagnosis, Generation, Unsupported
from evaldrift.text.masking import mask_personal
from evaldrift.wording import counted, figure, quoted

if TYPE_CHECKING:
    from evaldrift.judges import Judge

LEAST_RECALL = 0.7
_WRONG_BLAME = 0.05  # the chance of blaming a layer that is just at its limit
_SENTENCES_SHOWN, _SENTENCE_LENGTH = 5, 300


def describe_generation(
    frame: Frame, scores: Scores, judge: Judge | None, floor: float
) -> Generation | None:
    if "faithfulness" not in scores.columns:
        return None
    everything = range(len(frame.cases))
    members = defaultdict(list)
    for i in sorted(everything, key=lambda i: frame.cases[i].id):
        members[frame.clusters[i]].append(i)
    faithfulness = scores.columns["faithfulness"]
    return Generation(
        judge=faithfulness.scorer,
        caveat=judge.caveat if judge else None,
        n=len(frame.cases),
        scored=sum(value is not None for value in faithfulness.values),
        refused=len(faithfulness.exempt),
        faithfulness=_mean(scores, "faithfulness", everything),
        answer_relevance=_mean(scores, "answer_relevance", everything),
        context_recall=_mean(scores, "context_recall", everything),
        context_precision=_mean(scores, "context_precision", everything),
        diagnosis=[
            _diagnose(name, members[name], frame, scores, floor) for name in sorted(members)
        ],
    )


def advice_for(metric: Metric, generation: Generation | None) -> dict[str, str]:
    """By cluster, the next step for a red generation check: it names the layer at fault."""
    if generation is None or metric.layer is not Layer.ANSWER:
        return {}
    blamed = [found for found in generation.diagnosis if found.layer]
    advice = {
        found.cluster: f"In {quoted(found.cluster)}: {found.advice}"
        for found in blamed
        if found.layer == "retrieval" or metric.name in ("faithfulness", "support")
    }
    overall = {EVERYTHING: "Follow the diagnosis of each cluster under Generation."}
    return advice | overall if blamed else {}


def _diagnose(name: str, rows: list[int], frame: Frame, scores: Scores, floor: float) -> Diagnosis:
    recall, faithfulness = (
        _group(scores, m, rows, limit)
        for m, limit in (("context_recall", LEAST_RECALL), ("faithfulness", floor))
    )
    found = Diagnosis(name, recall.mean, faithfulness.mean, None, "", [])
    is_lost, is_unfaithful = _is_under(recall, LEAST_RECALL), _is_under(faithfulness, floor)
    if is_lost and _is_telling(recall, frame):
        shown = figure(recall.mean, LEAST_RECALL)
        advice = f"Fix retrieval first. Context recall is {shown}: the evidence is often missing."
        return replace(found, layer="retrieval", advice=advice)
    found = replace(found, unsupported=_unsupported(rows, frame, scores))
    if not (is_lost or is_unfaithful):
        return found
    if is_lost or not _is_telling(faithfulness, frame):
        few = counted((recall if is_lost else faithfulness).scored, "answer")
        return replace(
            found, advice=f"Too few to tell: on {few}, this could be chance. Add queries."
        )
    advice = "Fix the generator's prompt or model. " + (
        "Its answers go beyond their contexts. Without context recall, retrieval is not ruled out."
        if recall.mean is None
        else "Retrieval finds the evidence, but the answers go beyond it."
    )
    return replace(found, layer="generator", advice=advice)


def _unsupported(rows: list[int], frame: Frame, scores: Scores) -> list[Unsupported]:
    """Masked, since a retriever may return customers' tickets, and an answer may repeat them."""
    flagged = [
        (frame.cases[i].id, sentence, answer.passages.get(sentence))
        for i in rows
        if frame.quotable and scores.answers and (answer := scores.answers[i])
        for sentence in answer.unsupported[:2]
    ]
    return [
        Unsupported(id_, mask_personal(said)[:_SENTENCE_LENGTH], passage and mask_personal(passage))
        for id_, said, passage in flagged[:_SENTENCES_SHOWN]
    ]


def _group(scores: Scores, metric: str, rows: list[int], limit: float) -> GroupScore:
    column = scores.columns.get(metric)
    values = column.array[rows] if column else np.zeros(0)
    return measure_group(values, limit, 1, exact=False)


def _is_under(group: GroupScore, limit: float) -> bool:
    return group.mean is not None and group.mean < limit - SLACK


def _is_telling(group: GroupScore, frame: Frame) -> bool:
    return group.scored >= frame.min_size and group.chance <= _WRONG_BLAME


def _mean(scores: Scores, metric: str, rows: Iterable[int]) -> float | None:
    column = scores.columns.get(metric)
    values = [x for i in rows if column and (x := column.values[i]) is not None]
    return fsum(values) / len(values) if values else None
