"""The release gate from start to end: join, score, cluster, find each baseline, and judge."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evaldrift.drift.weighted_score import TrafficWeights, weighted_score
from evaldrift.gate import baseline_checks, completeness
from evaldrift.gate.baseline import Baseline, BaselineInputs, scored_queries
from evaldrift.gate.baseline_and_anchor_rules import (
    baseline_for,
    last_gated_metrics,
    stored_baseline_for,
)
from evaldrift.gate.clusters import Clustering, assign_clusters
from evaldrift.gate.diagnosis import advice_for, describe_generation
from evaldrift.gate.joining import Joined, join, join_baseline
from evaldrift.gate.metric_gate import ClusteredCases, MetricGate
from evaldrift.gate.options import GateOptions
from evaldrift.gate.score_meaning import (
    ScoreMeaning,
    default_metrics,
    faithfulness_floor,
    gated_metrics,
    meaning_of,
    ungated_scores,
)
from evaldrift.gate.scoring import RETRIEVAL, JudgeAccess, Scorer, Scores
from evaldrift.metrics import metric_named
from evaldrift.models import Encoder
from evaldrift.records import EvalSet, Qrels, Results
from evaldrift.report import Check, Gate, Generation
from evaldrift.wording import counted, queries


@dataclass(frozen=True)
class EvalInputs:
    """The eval set, and what else is known of its queries."""

    eval_set: EvalSet | None = None
    qrels: Qrels | None = None
    eval_vectors: np.ndarray | None = None
    traffic_weights: TrafficWeights | None = None  # the traffic that each eval query speaks for


@dataclass(frozen=True)
class GateOutcome:
    checks: list[Check] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)
    generation: Generation | None = None
    score_rows: list[dict[str, Any]] = field(default_factory=list)
    baselines: list[Baseline] = field(default_factory=list)  # this run, should it become one
    clustering: Clustering | None = None
    notes: list[str] = field(default_factory=list)
    no_longer_gated: list[str] = field(default_factory=list)  # metrics only the baseline has
    ungated: list[str] = field(default_factory=list)  # fields that look like scores


@dataclass(frozen=True)
class _ScoredRun:
    """Today's results, ready to be judged. The two dicts have a key for each gated metric."""

    joined: Joined
    scores: Scores
    shared: ClusteredCases
    clustering: Clustering
    meanings: dict[str, ScoreMeaning]
    baselines: dict[str, Baseline | None]
    gated_before: list[str]


@dataclass(frozen=True)
class _MetricOutcome:
    gate: Gate
    checks: list[Check]
    age_checks: list[Check]
    next_baseline: Baseline


def judge_gate(
    results: Results,
    evals: EvalInputs,
    earlier: BaselineInputs,
    options: GateOptions,
    encoder: Encoder | None,
    seed: int,
    access: JudgeAccess | None = None,
) -> GateOutcome:
    scorer = Scorer(options, encoder, access)
    run = _score_run(results, evals, earlier, options, scorer, encoder, seed)
    scores = run.scores
    generation = describe_generation(run.shared, scores, scorer.judge, faithfulness_floor(options))
    outcomes = [_judge_metric(name, run, evals, earlier, generation) for name in run.meanings]

    checks = [check for outcome in outcomes for check in outcome.checks]
    checks += completeness.check_left_out(run.joined, [scores.columns[m] for m in run.meanings])
    ages = [check for outcome in outcomes for check in outcome.age_checks]
    if ages:
        oldest = sorted(ages, key=lambda age: age.value or 0)[-1]
        checks.append(oldest)
    notes = _notes(outcomes[0].gate, scores)

    # A team that lists its metrics has chosen what to leave out. Any other is told.
    no_longer_gated = []
    if not options.metric:
        no_longer_gated = [name for name in run.gated_before if name not in run.meanings]
        for name in no_longer_gated:
            if name != "answered":
                checks.append(baseline_checks.check_vanished(metric_named(name)))
        if "faithfulness" not in scores.columns:
            checks += completeness.check_unjudged_answers(
                run.joined, unread_passages=results.unread_passages
            )

    return GateOutcome(
        checks=checks,
        gates=[outcome.gate for outcome in outcomes],
        generation=generation,
        score_rows=_score_rows(run.shared, scores),
        baselines=[outcome.next_baseline for outcome in outcomes],
        clustering=run.clustering,
        notes=notes,
        no_longer_gated=no_longer_gated,
        ungated=ungated_scores(options, scores, results, run.meanings),
    )


def _score_run(
    results: Results,
    evals: EvalInputs,
    earlier: BaselineInputs,
    options: GateOptions,
    scorer: Scorer,
    encoder: Encoder | None,
    seed: int,
) -> _ScoredRun:
    joined = join(evals.eval_set, results.rows, evals.qrels)
    file_cases = join_baseline(earlier.file.rows, joined, evals.qrels) if earlier.file else []
    scores = scorer.score(joined.cases)
    file_scores = scorer.score(file_cases)
    if earlier.file:
        defaults = default_metrics(options, file_scores, earlier.file.declared)
        gated_before = [name for name in defaults if file_scores.columns[name].has_values]
    else:
        gated_before = last_gated_metrics(earlier)
    metrics = gated_metrics(options, scores, results.declared, gated_before)
    has_eval = evals.eval_set is not None
    clusters = assign_clusters(
        joined.cases,
        file_cases,
        earlier.clustering,
        evals.eval_vectors,
        options,
        encoder,
        seed,
        private=not has_eval,
    )

    baselines, meanings = {}, {}
    for name in metrics:
        from_file = None
        if column := file_scores.columns.get(name):
            file_queries = scored_queries(file_cases, clusters.of_file_cases, column)
            from_file = Baseline(name, column.scorer, file_queries, earlier.file_date)
        baseline = baseline_for(earlier, name, scores.columns[name].scorer, from_file)
        before = baseline.scores if baseline else None
        baselines[name] = baseline
        meanings[name] = meaning_of(
            name, scores.columns, metrics, results.declared, options, before
        )
    shared = ClusteredCases(
        cases=joined.cases,
        clusters=clusters.of_cases,
        peak_sizes=clusters.clustering.peaks,
        min_cluster_size=options.min_cluster_size,
        max_unscored=options.max_unscored,
        noisy_metrics=max(sum(meaning.noise_aware for meaning in meanings.values()), 1),
        has_eval=has_eval,
        may_quote=has_eval or options.show_examples,
    )
    return _ScoredRun(
        joined, scores, shared, clusters.clustering, meanings, baselines, gated_before
    )


def _judge_metric(
    name: str,
    run: _ScoredRun,
    evals: EvalInputs,
    earlier: BaselineInputs,
    generation: Generation | None,
) -> _MetricOutcome:
    column, meaning, baseline = run.scores.columns[name], run.meanings[name], run.baselines[name]
    why_not_compared = baseline_checks.check_comparable(baseline, column, meaning, earlier)
    if why_not_compared:
        baseline = None
    metric_gate = MetricGate(run.shared, column, baseline, meaning)
    advice = advice_for(metric_named(name), generation)
    gate, checks = metric_gate.judge(_why_unscored(name, run.joined, run.scores), advice)
    gate = replace(gate, unjudged=gate.unjudged + len(run.joined.unmatched))
    gate = _with_weighted_score(gate, meaning.mapped(column.array), evals)
    age_checks = baseline_checks.check_age(baseline, earlier) if baseline else []

    # The anchor goes on from the stored baseline, so that a `baseline` file cannot reset it.
    if earlier.file and (stored := stored_baseline_for(earlier, name, column.scorer)):
        metric_gate = MetricGate(run.shared, column, stored, meaning)
    next_baseline = Baseline(
        metric=name,
        scorer=column.scorer,
        queries=sorted(metric_gate.today, key=lambda query: query.id),
        date=earlier.today,
        track=earlier.track,
        anchor=metric_gate.next_anchor(),
    )
    return _MetricOutcome(gate, checks + why_not_compared, age_checks, next_baseline)


def _with_weighted_score(gate: Gate, scores: np.ndarray, evals: EvalInputs) -> Gate:
    if not evals.traffic_weights or not evals.eval_set:
        return gate
    weighted = weighted_score(scores, evals.traffic_weights)
    if not weighted:
        return gate
    return replace(gate, weighted_mean=weighted.mean, weighted=weighted)


def _why_unscored(metric: str, joined: Joined, scores: Scores) -> str:
    column = scores.columns[metric]
    reasons = list(scores.problems) if metric_named(metric).is_judged else []
    cases_and_scores = zip(joined.cases, column.values, strict=True)
    absent = sum(not case.rows and score is None for case, score in cases_and_scores)
    if absent:
        reasons.append(f"`results` has no row with the id and text of {queries(absent)}.")
    if column.scorer == RETRIEVAL and not any(case.relevant for case in joined.cases):
        reasons.append("No query has judgements: add `relevant_ids`, or give `qrels` with its ids.")
    return " ".join(reasons)


def _notes(gate: Gate, scores: Scores) -> list[str]:
    notes = []
    if gate.unjudged:
        results = counted(gate.unjudged, "result")
        notes.append(f"Left out as unjudged or not in the eval set: {results}.")
    if gate.trials > 1:
        notes.append(
            f"Rows for the same query were averaged as trials, {gate.trials:.3g} to a query."
        )
    return notes + scores.problems


def _score_rows(shared: ClusteredCases, scores: Scores) -> list[dict[str, Any]]:
    """Return the rows of scores.jsonl, with all that it needs to serve as a `baseline` file."""
    judge = scores.columns["faithfulness"].scorer if scores.answers else None
    rows = []
    for i, case in enumerate(shared.cases):
        row: dict[str, Any] = {"id": case.id, "cluster": shared.clusters[i]}
        for metric, column in scores.columns.items():
            row[metric] = column.values[i]
        if shared.may_quote and case.text:
            row["query"] = case.text
        if case.relevant:
            row["relevant_ids"] = case.relevant
        if judge:
            row["judge"] = judge
        rows.append(row)
    return rows
