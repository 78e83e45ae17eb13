"""The release gate: join, score, cluster, find each metric's baseline, judge."""

from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np

from evaldrift.checks import baseline as baseline_checks
from evaldrift.checks.gate import Limits, check_missing
from evaldrift.errors import InputError
from evaldrift.measures.weighting import weighted_score
from evaldrift.report import Check, Gate, Generation, Weighted
from evaldrift.setting_values import EVERY_METRIC
from evaldrift.settings import DECLARED, Settings
from evaldrift.stages.cases import Case, Joined, join, join_baseline
from evaldrift.stages.drift import Covered
from evaldrift.stages.generation import describe_generation, redirect_blame
from evaldrift.stages.grouping import group
from evaldrift.stages.inputs import Inputs, no_baseline_artifact
from evaldrift.stages.metric_gate import Frame, gate_metric
from evaldrift.stages.pairing import snapshot
from evaldrift.stages.scoring import (
    JUDGED_METRICS,
    RETRIEVAL,
    Column,
    Scorer,
    Scores,
    gated_metrics,
)
from evaldrift.stages.tools import Tools
from evaldrift.state.model import Baseline, Grouping
from evaldrift.state.recall import Memory
from evaldrift.wording import counted, listed, metric_title, queries, quoted

DEFAULT_FLOOR = 0.70


@dataclass(frozen=True)
class GateOutcome:
    checks: list[Check] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)
    generation: Generation | None = None
    score_rows: list[dict[str, Any]] = field(default_factory=list)
    baselines: list[Baseline] = field(default_factory=list)  # this run, should it become one
    grouping: Grouping | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _BaselineFile:
    cases: list[Case]
    clusters: list[str | None]
    scores: Scores


def judge_gate(
    inputs: Inputs,
    memory: Memory,
    covered: Covered | None,
    verdict: tuple[str, str] | None,
    settings: Settings,
    tools: Tools,
    today: date,
) -> GateOutcome:
    assert inputs.results
    joined = join(inputs.eval_set, inputs.results, inputs.qrels)
    former = join_baseline(inputs.baseline, joined, inputs.qrels) if inputs.baseline else []
    scorer = Scorer(settings, tools)
    scores = scorer.score(joined.cases)
    metrics = gated_metrics(settings, scores)
    _refuse_unused_limits(settings, metrics)
    clusters, old_clusters, grouping = group(
        joined.cases, former, memory.own.grouping, inputs.eval_vectors, settings, tools
    )
    file = _BaselineFile(former, old_clusters, scorer.score(former)) if inputs.baseline else None
    frame = Frame(
        joined.cases,
        clusters,
        grouping.peaks,
        settings.min_cluster_size,
        settings.max_unscored,
        len(metrics),
        quotable=inputs.eval_set is not None or settings.show_examples,
    )

    gates, checks, baselines, ages = [], [], [], []
    for metric in metrics:
        column = scores.columns[metric]
        found = _baseline(metric, column, file, inputs, memory, settings)
        baseline = found if isinstance(found, Baseline) else None
        why = _why_unscored(metric, joined, scores)
        gate, own = gate_metric(frame, column, baseline, limits_for(metric, column, settings), why)
        gates.append(_weighted(gate, column, covered if inputs.eval_set else None, tools))
        checks += own + ([found] if isinstance(found, Check) else [])
        ages += baseline_checks.check_age(baseline, today, verdict) if baseline else []
        taken = sorted(snapshot(joined.cases, clusters, column), key=lambda query: query.id)
        baselines.append(Baseline(metric, column.scorer, taken, today, memory.track))
    checks += check_missing(max(len(scores.columns[metric].zeroed) for metric in metrics))
    checks += sorted(ages, key=lambda age: age.value or 0)[-1:]

    floor = limits_for("faithfulness", Column("", []), settings).min_score
    generation = describe_generation(frame, scores, scorer.judge, floor)
    strangers = len(joined.strangers)
    gates = [replace(gate, unjudged=gate.unjudged + strangers) for gate in gates]
    return GateOutcome(
        redirect_blame(checks, generation),
        gates,
        generation,
        _score_rows(frame, scores),
        baselines,
        grouping,
        _notes(gates[0], scores),
    )


def limits_for(metric: str, column: Column, settings: Settings) -> Limits:
    floors, drops = settings.min_score or {}, settings.max_drop
    default = DEFAULT_FLOOR
    if metric in JUDGED_METRICS:
        from evaldrift.judges import DEFAULT_FLOORS

        default = DEFAULT_FLOORS[metric]
    floor = floors.get(EVERY_METRIC, default)
    if metric == "answered" and metric not in (settings.metric or ()):
        floor = min(floor, default)  # A floor meant for faithfulness must not tighten this one.
    usual_drop = drops.get(EVERY_METRIC, float(DECLARED["max-drop"].default or 0))
    auto = "fixed" if column.scorer == RETRIEVAL else "noise-aware"
    rule = auto if settings.drop_rule == "auto" else settings.drop_rule
    return Limits(metric, floors.get(metric, floor), drops.get(metric, usual_drop), rule != "fixed")


def _refuse_unused_limits(settings: Settings, metrics: list[str]) -> None:
    for setting in ("min-score", "max-drop"):
        if unused := sorted(set(settings.value(setting) or ()) - {EVERY_METRIC, *metrics}):
            raise InputError(
                f"`{setting}` names {listed(unused)}, but the gated metrics are {listed(metrics)}. "
                "Add it to `metric`."
            )


def _baseline(
    metric: str,
    column: Column,
    file: _BaselineFile | None,
    inputs: Inputs,
    memory: Memory,
    settings: Settings,
) -> Baseline | Check:
    """The scores to compare with, or the check that says why there are none."""
    if file:
        old = file.scores.columns.get(metric)
        if old and old.scorer == column.scorer:
            uploaded = inputs.uploaded.get("baseline")
            taken = snapshot(file.cases, file.clusters, old)
            return Baseline(metric, old.scorer, taken, uploaded.date() if uploaded else None)
        return baseline_checks.check_unusable(
            metric,
            f"`baseline` has no {metric_title(metric)} from {quoted(column.scorer)}.",
            "Give a `baseline` with the same fields as `results`.",
        )
    if absent := no_baseline_artifact(inputs):
        return baseline_checks.check_absent(metric, str(absent))
    if why := inputs.missing("baseline") or (settings.state is not None and memory.failure):
        return baseline_checks.check_unusable(metric, why)
    stored = {(b.track, b.metric, b.scorer): b for b in memory.own.baselines}
    for track in (memory.track, "branch"):
        if found := stored.get((track, metric, column.scorer)):
            return found
    changed = "The stored scores are of another metric or judge." if stored else None
    return baseline_checks.check_absent(metric, changed or memory.loss)


def _weighted(gate: Gate, column: Column, covered: Covered | None, tools: Tools) -> Gate:
    if covered is None or gate.mean is None:
        return gate
    scores = np.array(column.values, dtype=float)
    found = weighted_score(
        covered.evals, scores, covered.prod, covered.coverage, tools.rng("weights")
    )
    if found is None:
        return gate
    weighted = Weighted(found.mean, found.low, found.high, found.unspoken_share)
    return replace(gate, weighted_mean=found.mean, weighted=weighted)


def _why_unscored(metric: str, joined: Joined, scores: Scores) -> str:
    column = scores.columns[metric]
    reasons = list(scores.problems) if metric in JUDGED_METRICS else []
    if absent := sum(
        c.row is None and x is None for c, x in zip(joined.cases, column.values, strict=True)
    ):
        reasons.append(f"`results` has no row with the id and text of {queries(absent)}.")
    if column.scorer == RETRIEVAL and not any(case.relevant for case in joined.cases):
        reasons.append("No query has judgements: add `relevant_ids`, or give `qrels` with its ids.")
    return " ".join(reasons)


def _notes(gate: Gate, scores: Scores) -> list[str]:
    left_out = f"Left out as unjudged or not in the eval set: {counted(gate.unjudged, 'result')}."
    return [*([left_out] if gate.unjudged else []), *scores.problems]


def _score_rows(frame: Frame, scores: Scores) -> list[dict[str, Any]]:
    """Text, judgements and judge go along, so that the file can serve as a baseline."""
    judge = scores.columns["faithfulness"].scorer if scores.answers else None
    rows = []
    for i, case in enumerate(frame.cases):
        about = {
            "query": case.text if frame.quotable else None,
            "relevant_ids": case.relevant,
            "judge": judge,
        }
        rows.append(
            {"id": case.id, "cluster": frame.clusters[i]}
            | {metric: column.values[i] for metric, column in scores.columns.items()}
            | {key: value for key, value in about.items() if value}
        )
    return rows
