"""The release gate from start to end: join, score, cluster, find each baseline, and judge."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evaldrift.drift.weighted_score import TrafficWeights, weighted_score
from evaldrift.errors import InputError
from evaldrift.gate import baseline_checks, completeness
from evaldrift.gate.baseline import Baseline, BaselineInputs, scored_queries
from evaldrift.gate.baseline_and_anchor_rules import (
    baseline_for,
    branch_baseline_too,
    last_gated_metrics,
    stored_baseline_for,
)
from evaldrift.gate.clusters import Clustering, assign_clusters
from evaldrift.gate.diagnosis import advice_for, describe_generation, without_passages
from evaldrift.gate.joining import Case, Joined, join, join_baseline, with_private_ids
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
from evaldrift.gate.scoring import RETRIEVAL, Scorer, Scores
from evaldrift.metrics import metric_named
from evaldrift.models import Encoder
from evaldrift.records import EvalSet, Qrels, Results
from evaldrift.report import Check, Gate, Generation, Identity
from evaldrift.text.masking import mask_personal
from evaldrift.wording import counted, listed, queries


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
    compared: BaselineInputs | None = None
    removed_texts: list[str] = field(default_factory=list)  # only the `baseline` file has these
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
    left_out: list[str]  # metrics that `metric` no longer lists, compared one last time
    file_cases: list[Case]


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
    scorer: Scorer | None = None,
) -> GateOutcome:
    scorer = scorer or Scorer(options, encoder)
    run = _score_run(results, evals, earlier, options, scorer, encoder, seed)
    scores = run.scores
    generation = describe_generation(run.shared, scores, scorer.judge, faithfulness_floor(options))
    if generation and not options.show_examples:
        generation = without_passages(generation, run.joined.cases)
    outcomes = [_judge_metric(name, run, evals, earlier, generation) for name in run.meanings]

    # A check that is about no one metric, such as that of the trials, is given once.
    checks = _worst_of_each([check for outcome in outcomes for check in outcome.checks])
    checks += completeness.check_left_out(run.joined, [scores.columns[m] for m in run.meanings])
    ages = [check for outcome in outcomes for check in outcome.age_checks]
    if ages:
        oldest = sorted(ages, key=lambda age: age.value or 0)[-1]
        checks.append(oldest)
    notes = _notes(outcomes[0].gate, scores)
    if run.left_out:
        notes.append(f"`metric` no longer lists {listed(run.left_out)}, so this is its last check.")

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

    present = {case.key.text for case in run.joined.cases}
    return GateOutcome(
        checks=checks,
        gates=[outcome.gate for outcome in outcomes],
        generation=generation,
        score_rows=_score_rows(run.shared, scores),
        baselines=[x.next_baseline for x in outcomes if x.gate.metric not in run.left_out],
        compared=earlier,
        removed_texts=[x.text for x in run.file_cases if x.text and x.key.text not in present],
        clustering=run.clustering,
        notes=notes,
        no_longer_gated=no_longer_gated,
        ungated=ungated_scores(options, scores, results, run.meanings),
    )


def _worst_of_each(checks: list[Check]) -> list[Check]:
    """Of the checks with one identity, keep the worst or, among equals, the first."""
    worst: dict[Identity, Check] = {}
    for check in checks:
        present = worst.get(check.identity)
        if present is None or _gravity(check) > _gravity(present):
            worst[check.identity] = check
    return list(worst.values())


def _gravity(check: Check) -> tuple[int, bool]:
    return check.status.severity, check.essential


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
    has_eval = evals.eval_set is not None
    if not has_eval and not options.show_examples:
        joined = replace(joined, cases=with_private_ids(joined.cases))
        file_cases = with_private_ids(file_cases)
    scores = scorer.score(joined.cases, also=last_gated_metrics(earlier))
    file_scores = scorer.score(file_cases)
    if earlier.file:
        defaults = default_metrics(options, file_scores, earlier.file.declared)
        gated_before = [name for name in defaults if file_scores.columns[name].has_values]
    else:
        gated_before = last_gated_metrics(earlier)
    metrics = gated_metrics(options, scores, results.declared, gated_before)
    may_quote = (
        evals.eval_set is not None and not evals.eval_set.may_be_log
    ) or options.show_examples
    clusters = assign_clusters(
        joined.cases,
        file_cases,
        earlier.clustering,
        evals.eval_vectors,
        options,
        encoder,
        seed,
        private=evals.eval_set is None or evals.eval_set.may_be_log,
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
    left_out = []
    for name, baseline in _no_longer_listed(options, earlier, scores, baselines).items():
        with suppress(InputError):  # The settings that gave its range or direction may be gone too.
            meaning = meaning_of(
                name, scores.columns, [name], results.declared, options, baseline.scores
            )
            baselines[name], meanings[name] = baseline, replace(meaning, bound=None)
            left_out.append(name)
    shared = ClusteredCases(
        cases=joined.cases,
        clusters=clusters.of_cases,
        peak_sizes=clusters.clustering.peaks,
        min_cluster_size=options.min_cluster_size,
        max_unscored=options.max_unscored,
        noisy_metrics=max(sum(meaning.noise_aware for meaning in meanings.values()), 1),
        has_eval=has_eval,
        may_quote=may_quote,
    )
    return _ScoredRun(
        joined,
        scores,
        shared,
        clusters.clustering,
        meanings,
        baselines,
        gated_before,
        left_out,
        file_cases,
    )


def _no_longer_listed(
    options: GateOptions,
    earlier: BaselineInputs,
    scores: Scores,
    baselines: dict[str, Baseline | None],
) -> dict[str, Baseline]:
    """Return the baselines that an edit of `metric` would leave unchecked.

    They count in a proposed change, and in a run that lacks a baseline for what it now lists.
    """
    if earlier.file or not options.metric or (all(baselines.values()) and not earlier.is_change):
        return {}
    found = {}
    for name in last_gated_metrics(earlier):
        column = scores.columns.get(name)
        if name in baselines or column is None or not column.has_values:
            continue
        if baseline := stored_baseline_for(earlier, name, column.scorer):
            found[name] = baseline
    return found


def _judge_metric(
    name: str,
    run: _ScoredRun,
    evals: EvalInputs,
    earlier: BaselineInputs,
    generation: Generation | None,
) -> _MetricOutcome:
    column, meaning, baseline = run.scores.columns[name], run.meanings[name], run.baselines[name]
    of_branch = branch_baseline_too(earlier, baseline)
    why_not_compared = baseline_checks.check_comparable(
        of_branch or baseline, column, meaning, earlier
    )
    if why_not_compared:
        baseline = of_branch = None
    elif of_branch and baseline and not meaning.is_same_scale(baseline.scores, column.array):
        baseline, of_branch = of_branch, None
    metric_gate = MetricGate(run.shared, column, baseline, meaning)
    advice = advice_for(metric_named(name), generation)
    why_unscored = _why_unscored(name, run.joined, run.scores)
    gate, checks = metric_gate.judge(why_unscored, advice, judges_edits=of_branch is None)
    if of_branch:
        checks += MetricGate(run.shared, column, of_branch, meaning).judge(why_unscored, advice)[1]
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
        # A masked query would not pair with itself, so it is left to its id.
        if shared.may_quote and case.text and case.text == mask_personal(case.text):
            row["query"] = case.text
        if case.relevant:
            row["relevant_ids"] = case.relevant
        if judge:
            row["judge"] = judge
        rows.append(row)
    return rows
