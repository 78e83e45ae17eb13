"""The generation layer's figures, and which layer to fix in each cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from math import fsum
from typing import TYPE_CHECKING

from evaldrift.gate.metric_gate import Frame
from evaldrift.gate.scoring import Scores
from evaldrift.metrics import Layer, Metric
from evaldrift.report import EVERYTHING, Diagnosis, Generation, Unsupported
from evaldrift.wording import figure, quoted

if TYPE_CHECKING:
    from evaldrift.judges import Judge

LEAST_RECALL = 0.7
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
    recall, faithfulness = (_mean(scores, m, rows) for m in ("context_recall", "faithfulness"))
    if recall is not None and recall < LEAST_RECALL - 1e-9:
        shown = figure(recall, LEAST_RECALL)
        advice = f"Fix retrieval first. Context recall is {shown}: the evidence is often missing."
        return Diagnosis(name, recall, faithfulness, "retrieval", advice, [])
    unsupported = [
        Unsupported(frame.cases[i].id, sentence[:_SENTENCE_LENGTH])
        for i in rows
        if frame.quotable and scores.answers and (answer := scores.answers[i])
        for sentence in answer.unsupported[:2]
    ][:_SENTENCES_SHOWN]
    if faithfulness is None or faithfulness >= floor - 1e-9:
        return Diagnosis(name, recall, faithfulness, None, "", unsupported)
    advice = "Fix the generator's prompt or model. " + (
        "Its answers go beyond their contexts. Without context recall, retrieval is not ruled out."
        if recall is None
        else "Retrieval finds the evidence, but the answers go beyond it."
    )
    return Diagnosis(name, recall, faithfulness, "generator", advice, unsupported)


def _mean(scores: Scores, metric: str, rows: Iterable[int]) -> float | None:
    column = scores.columns.get(metric)
    values = [x for i in rows if column and (x := column.values[i]) is not None]
    return fsum(values) / len(values) if values else None
