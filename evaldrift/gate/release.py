"""The release gate: join, score, cluster, find each metric's baseline, judge."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evaldrift.drift.weighting import Covered, weighted_score
from evaldrift.gate import baseline_checks, escapes
from evaldrift.gate.baselines import Baseline, Grouping
from evaldrift.gate.choices import EVERY_METRIC, GateOptions
from evaldrift.gate.diagnosis import advice_for, describe_generation
from evaldrift.gate.grouping import group
from evaldrift.gate.joining import Case, Joined, join, join_baseline
from evaldrift.gate.metric_gate import Frame, MetricGate
from evaldrift.gate.pairing import snapshot
from evaldrift.gate.past import Past
from evaldrift.gate.scales import Limits, limits_for
from evaldrift.gate.scoring import RETRIEVAL, Column, JudgeAccess, Scorer, Scores
from evaldrift.gate.selection import gated_metrics, ready_scores, usual_metrics
from evaldrift.metrics import metric_named
from evaldrift.models import Encoder
from evaldrift.records import EvalSet, Qrels, Results
from evaldrift.report import Cause, Check, Gate, Generation
from evaldrift.wording import counted, judge_title, listed, queries, quoted


@dataclass(frozen=True)
class Bench:
    """What a system is judged on."""

    eval_set: EvalSet | None = None
    qrels: Qrels | None = None
    eval_vectors: np.ndarray | None = None
    covered: Covered | None = None


@dataclass(frozen=True)
class GateOutcome:
    checks: list[Check] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)
    generation: Generation | None = None
    score_rows: list[dict[str, Any]] = field(default_factory=list)
    baselines: list[Baseline] = field(default_factory=list)  # this run, should it become one
    grouping: Grouping | None = None
    notes: list[str] = field(default_factory=list)
    given_up: list[str] = field(default_factory=list)  # metrics that the baseline alone has


def judge_gate(
    results: Results,
    bench: Bench,
    past: Past,
    options: GateOptions,
    encoder: Encoder | None,
    seed: int,
    access: JudgeAccess | None = None,
) -> GateOutcome:
    joined = join(bench.eval_set, results.rows, bench.qrels)
    former = join_baseline(past.file.rows, joined, bench.qrels) if past.file else []
    scorer = Scorer(options, encoder, access)
    scores, old_scores = scorer.score(joined.cases), scorer.score(former)
    before = past.last_gated()
    if past.file:
        usual = usual_metrics(options, old_scores, past.file.declared)
        before = [name for name in usual if old_scores.columns[name].has_values]
    metrics = gated_metrics(options, scores, results.declared, before)
    private = bench.eval_set is None
    clusters, old_clusters, grouping = group(
        joined.cases,
        former,
        past.grouping,
        bench.eval_vectors,
        options.clusters,
        encoder,
        seed,
        private=private,
    )

    baselines, limits = {}, {}
    for name in metrics:
        found = _baseline(name, scores.columns[name], past, former, old_clusters, old_scores)
        earlier = np.array([query.score for query in found.queries], float) if found else None
        baselines[name] = found
        limits[name] = limits_for(name, scores.columns, metrics, results.declared, options, earlier)
    frame = Frame(
        joined.cases,
        clusters,
        grouping.peaks,
        options.min_cluster_size,
        options.max_unscored,
        max(sum(own.noise_aware for own in limits.values()), 1),
        has_eval=not private,
        quotable=not private or options.show_examples,
    )
    generation = describe_generation(frame, scores, scorer.judge, _faithfulness_floor(options))

    outcome = GateOutcome(
        generation=generation, score_rows=_score_rows(frame, scores), grouping=grouping
    )
    ages = []
    for name, own in limits.items():
        column, own = (
            scores.columns[name],
            replace(own, advice=advice_for(metric_named(name), generation)),
        )
        baseline, doubts = _usable(baselines[name], column, own, past)
        judged = MetricGate(frame, column, baseline, own)
        gate, checks = judged.judge(_why_unscored(name, joined, scores))
        gate = replace(gate, unjudged=gate.unjudged + len(joined.strangers))
        outcome.gates.append(_weighted(gate, own.scale.mapped(column.array), bench))
        outcome.checks.extend(checks + doubts)
        ages += baseline_checks.check_age(baseline, past.today, past.verdict) if baseline else []
        if past.file and (stored := past.stored_for(name, column.scorer)):
            judged = MetricGate(frame, column, stored, own)  # A file must not reset the anchor.
        taken, anchor = sorted(judged.today, key=lambda query: query.id), judged.next_anchor()
        outcome.baselines.append(
            Baseline(name, column.scorer, taken, past.today, past.track, anchor=anchor)
        )

    outcome.checks.extend(
        escapes.check_left_out(joined, [scores.columns[name] for name in metrics])
    )
    outcome.checks.extend(sorted(ages, key=lambda age: age.value or 0)[-1:])
    outcome.notes.extend(_notes(outcome.gates[0], scores))
    if not options.metric:
        outcome.given_up.extend(name for name in before if name not in metrics)
        lost = [metric_named(name) for name in outcome.given_up if name != "answered"]
        outcome.checks.extend(map(baseline_checks.check_vanished, lost))
        if "faithfulness" not in scores.columns:
            outcome.checks.extend(
                escapes.check_unjudged_answers(joined, unread_passages=results.unread_passages)
            )
        if idle := [
            m.name for m in ready_scores(scores, results.declared) if m.name not in metrics
        ]:
            outcome.notes.append(f"Not gated: {listed(idle)}. To gate more, list them in `metric`.")
    return outcome


def _faithfulness_floor(options: GateOptions) -> float:
    floors = options.min_score or {}
    return floors.get("faithfulness", floors.get(EVERY_METRIC, metric_named("faithfulness").floor))


def _baseline(
    name: str,
    column: Column,
    past: Past,
    former: list[Case],
    clusters: list[str | None],
    scores: Scores,
) -> Baseline | None:
    if not past.file:
        return None if past.unreadable else past.stored_for(name, column.scorer)
    old = scores.columns.get(name)
    if old is None or old.scorer != column.scorer:
        return None
    return Baseline(name, old.scorer, snapshot(former, clusters, old), past.file_date)


def _usable(
    baseline: Baseline | None, column: Column, limits: Limits, past: Past
) -> tuple[Baseline | None, list[Check]]:
    """The baseline if it can be compared with, or else the check that says why not."""
    metric = limits.scale.metric
    if baseline:
        earlier = np.array([query.score for query in baseline.queries], float)
        if limits.scale.fits(earlier, column.array):
            return baseline, []
        return None, [baseline_checks.check_rescaled(metric)]
    if past.file:
        why = f"`baseline` has no {metric.title} from {quoted(judge_title(column.scorer))}."
        step = "Give a `baseline` with the fields of `results`, or set `metric` to what both have."
        return None, [baseline_checks.check_unusable(metric, Cause.BASELINE_UNUSABLE, why, step)]
    if past.unreadable:
        check = baseline_checks.check_unusable(metric, Cause.INPUT_UNAVAILABLE, past.unreadable)
        return None, [check]
    return None, [baseline_checks.check_absent(metric, past, has_bound=limits.bound is not None)]


def _weighted(gate: Gate, scores: np.ndarray, bench: Bench) -> Gate:
    found = weighted_score(scores, bench.covered) if bench.covered and bench.eval_set else None
    return replace(gate, weighted_mean=found.mean, weighted=found) if found else gate


def _why_unscored(metric: str, joined: Joined, scores: Scores) -> str:
    column = scores.columns[metric]
    reasons = list(scores.problems) if metric_named(metric).is_judged else []
    if absent := sum(
        not case.rows and x is None for case, x in zip(joined.cases, column.values, strict=True)
    ):
        reasons.append(f"`results` has no row with the id and text of {queries(absent)}.")
    if column.scorer == RETRIEVAL and not any(case.relevant for case in joined.cases):
        reasons.append("No query has judgements: add `relevant_ids`, or give `qrels` with its ids.")
    return " ".join(reasons)


def _notes(gate: Gate, scores: Scores) -> list[str]:
    left_out = f"Left out as unjudged or not in the eval set: {counted(gate.unjudged, 'result')}."
    trials = f"Rows for the same query were averaged as trials, {gate.trials:.3g} to a query."
    return [left_out] * bool(gate.unjudged) + [trials] * (gate.trials > 1) + scores.problems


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
