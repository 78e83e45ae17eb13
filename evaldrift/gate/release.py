"""The release gate: join, score, cluster, find each metric's baseline, judge."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np

from evaldrift.drift.weighting import Covered, weighted_score
from evaldrift.errors import InputError
from evaldrift.gate import baseline_checks
from evaldrift.gate.baselines import Baseline, Grouping, Track
from evaldrift.gate.choices import EVERY_METRIC, Drop, GateOptions
from evaldrift.gate.diagnosis import advice_for, describe_generation
from evaldrift.gate.grouping import group
from evaldrift.gate.joining import Case, Joined, join, join_baseline
from evaldrift.gate.metric_gate import Frame, gate_metric
from evaldrift.gate.pairing import snapshot
from evaldrift.gate.rules import Limits, check_missing
from evaldrift.gate.scoring import RETRIEVAL, ClaudeAccess, Column, Scorer, Scores, gated_metrics
from evaldrift.metrics import metric_named
from evaldrift.models import Encoder
from evaldrift.models.vectors import stream
from evaldrift.records import EvalSet, Qrels, Results
from evaldrift.report import Check, Gate, Generation
from evaldrift.wording import counted, listed, queries, quoted

_USUAL_DROP = Drop(0.01)


@dataclass(frozen=True)
class Candidate:
    """The system to judge, and what it is judged on."""

    results: Results
    eval_set: EvalSet | None = None
    qrels: Qrels | None = None
    eval_vectors: np.ndarray | None = None
    covered: Covered | None = None


@dataclass(frozen=True)
class Past:
    """What there is to compare with. A file wins over stored baselines."""

    today: date
    track: Track = "branch"
    file: Results | None = None
    file_date: date | None = None
    stored: Sequence[Baseline] = ()
    grouping: Grouping | None = None
    lost: str | None = None  # why a baseline that was to be expected is not there
    unreadable: str | None = None
    verdict: tuple[str, str] | None = None  # the eval set's latest, with its date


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
    candidate: Candidate,
    past: Past,
    options: GateOptions,
    encoder: Encoder | None,
    seed: int,
    claude: ClaudeAccess | None = None,
) -> GateOutcome:
    joined = join(candidate.eval_set, candidate.results, candidate.qrels)
    former = join_baseline(past.file, joined, candidate.qrels) if past.file else []
    scorer = Scorer(options, encoder, claude)
    scores = scorer.score(joined.cases)
    metrics = gated_metrics(options, scores)
    _refuse_unused_limits(options, metrics)
    private = candidate.eval_set is None
    clusters, old_clusters, grouping = group(
        joined.cases,
        former,
        past.grouping,
        candidate.eval_vectors,
        options.clusters,
        encoder,
        seed,
        private=private,
    )
    file = _BaselineFile(former, old_clusters, scorer.score(former)) if past.file else None
    frame = Frame(
        joined.cases,
        clusters,
        grouping.peaks,
        options.min_cluster_size,
        options.max_unscored,
        len(metrics),
        quotable=not private or options.show_examples,
    )
    floor = limits_for("faithfulness", Column("", []), options).min_score
    generation = describe_generation(frame, scores, scorer.judge, floor)

    gates, checks, baselines, ages = [], [], [], []
    for metric in metrics:
        column = scores.columns[metric]
        found = _baseline(metric, column, file, past)
        baseline = found if isinstance(found, Baseline) else None
        why = _why_unscored(metric, joined, scores)
        advice = advice_for(metric_named(metric), generation)
        limits = replace(limits_for(metric, column, options), advice=advice)
        gate, own = gate_metric(frame, column, baseline, limits, why)
        gates.append(_weighted(gate, column, None if private else candidate.covered, seed))
        checks += own + ([found] if isinstance(found, Check) else [])
        ages += baseline_checks.check_age(baseline, past.today, past.verdict) if baseline else []
        taken = sorted(snapshot(joined.cases, clusters, column), key=lambda query: query.id)
        baselines.append(Baseline(metric, column.scorer, taken, past.today, past.track))
    checks += check_missing(max(len(scores.columns[metric].zeroed) for metric in metrics))
    checks += sorted(ages, key=lambda age: age.value or 0)[-1:]

    gates = [replace(gate, unjudged=gate.unjudged + len(joined.strangers)) for gate in gates]
    rows, notes = _score_rows(frame, scores), _notes(gates[0], scores)
    return GateOutcome(checks, gates, generation, rows, baselines, grouping, notes)


def limits_for(name: str, column: Column, options: GateOptions) -> Limits:
    metric, floors, drops = metric_named(name), options.min_score or {}, options.max_drop or {}
    floor = floors.get(EVERY_METRIC, metric.floor)
    if name == "answered" and name not in (options.metric or ()):
        floor = min(floor, metric.floor)  # A floor meant for faithfulness must not tighten this.
    noisy = metric.noisy and column.scorer != RETRIEVAL
    noise_aware = noisy if options.drop_rule == "auto" else options.drop_rule != "fixed"
    drop = drops.get(name, drops.get(EVERY_METRIC, _USUAL_DROP)).amount
    return Limits(name, floors.get(name, floor), drop, noise_aware)


def _refuse_unused_limits(options: GateOptions, metrics: list[str]) -> None:
    for setting, limits in (("min-score", options.min_score), ("max-drop", options.max_drop)):
        if unused := sorted(set(limits or ()) - {EVERY_METRIC, *metrics}):
            raise InputError(
                f"`{setting}` names {listed(unused)}, but the gated metrics are {listed(metrics)}. "
                "Add it to `metric`."
            )


def _baseline(
    metric: str, column: Column, file: _BaselineFile | None, past: Past
) -> Baseline | Check:
    """The scores to compare with, or the check that says why there are none."""
    if file:
        old = file.scores.columns.get(metric)
        if old and old.scorer == column.scorer:
            taken = snapshot(file.cases, file.clusters, old)
            return Baseline(metric, old.scorer, taken, past.file_date)
        return baseline_checks.check_unusable(
            metric,
            f"`baseline` has no {metric_named(metric).title} from {quoted(column.scorer)}.",
            "Give a `baseline` with the same fields as `results`.",
        )
    if past.unreadable:
        return baseline_checks.check_unusable(metric, past.unreadable)
    stored = {(b.track, b.metric, b.scorer): b for b in past.stored}
    for track in (past.track, "branch"):
        if found := stored.get((track, metric, column.scorer)):
            return found
    changed = "The stored scores are of another metric or judge." if stored else None
    return baseline_checks.check_absent(metric, changed or past.lost)


def _weighted(gate: Gate, column: Column, covered: Covered | None, seed: int) -> Gate:
    if covered is None or gate.mean is None:
        return gate
    scores, rng = np.array(column.values, dtype=float), stream(seed, "weights")
    found = weighted_score(covered.evals, scores, covered.prod, covered.coverage, rng)
    return replace(gate, weighted_mean=found.mean, weighted=found) if found else gate


def _why_unscored(metric: str, joined: Joined, scores: Scores) -> str:
    column = scores.columns[metric]
    reasons = list(scores.problems) if metric_named(metric).is_judged else []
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
