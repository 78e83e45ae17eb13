"""The release gate from start to end: score the run, and judge each of its metrics."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evaldrift.drift.weighted_score import weighted_score
from evaldrift.gate import baseline_checks, completeness
from evaldrift.gate.baseline import Baseline, BaselineInputs, with_answers
from evaldrift.gate.baseline_and_anchor_rules import (
    branch_baseline_too,
    stored_baseline_for,
)
from evaldrift.gate.clusters import Clustering
from evaldrift.gate.columns import READY, REFUSALS, RETRIEVAL, Scores
from evaldrift.gate.diagnosis import advice_for, describe_generation, without_passages
from evaldrift.gate.joining import Joined
from evaldrift.gate.metric_gate import MetricGate
from evaldrift.gate.must_pass import MustPassResult, check_must_pass
from evaldrift.gate.options import GateOptions
from evaldrift.gate.score_meaning import (
    faithfulness_floor,
    ungated_scores,
)
from evaldrift.gate.scored_run import ClusteredCases, EvalInputs, ScoredRun, score_run
from evaldrift.gate.scoring import Scorer
from evaldrift.gate.what_changed import shown_answer
from evaldrift.metrics import Layer, metric_named
from evaldrift.models import Encoder
from evaldrift.records import Results
from evaldrift.report import Check, Gate, Generation, Identity
from evaldrift.text.masking import mask_personal
from evaldrift.wording import counted, listed, queries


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
class _MetricOutcome:
    gate: Gate
    checks: list[Check]
    age_checks: list[Check]
    next_baseline: Baseline
    must_pass: list[MustPassResult]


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
    run = score_run(results, evals, earlier, options, scorer, encoder, seed)
    scores = run.scores
    generation = describe_generation(run.shared, scores, scorer.judge, faithfulness_floor(options))
    if generation and not options.show_examples:
        generation = without_passages(generation, run.joined.cases)
    outcomes = [_judge_metric(name, run, evals, earlier, generation) for name in run.meanings]

    # A check that is about no one metric, such as that of the trials, is given once.
    checks = _worst_of_each([check for outcome in outcomes for check in outcome.checks])
    checks += completeness.check_left_out(run.joined, [scores.columns[m] for m in run.meanings])
    checks += check_must_pass(
        [result for outcome in outcomes for result in outcome.must_pass],
        any_is_marked=any(case.high_stakes for case in run.joined.cases),
    )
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


def _judge_metric(
    name: str,
    run: ScoredRun,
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
    must_pass = [metric_gate.must_pass]
    if of_branch:
        branch_gate = MetricGate(run.shared, column, of_branch, meaning)
        checks += branch_gate.judge(why_unscored, advice)[1]
        # Edits are judged against the branch alone.
        must_pass = [replace(must_pass[0], removed=set(), unscored=set()), branch_gate.must_pass]
    gate = replace(gate, unjudged=gate.unjudged + len(run.joined.unmatched))
    gate = _with_weighted_score(gate, meaning.mapped(column.array), evals)
    age_checks = baseline_checks.check_age(baseline, earlier) if baseline else []

    # The anchor goes on from the stored baseline, so that a `baseline` file cannot reset it.
    if earlier.file and (stored := stored_baseline_for(earlier, name, column.scorer)):
        metric_gate = MetricGate(run.shared, column, stored, meaning)
    # An answer may copy a passage, and the state may be public.
    keeps_answers = run.shared.shows_answers and meaning.metric.layer is not Layer.RANKING
    today = with_answers(metric_gate.today, shown_answer if keeps_answers else lambda _: None)
    anchor = metric_gate.next_anchor()
    next_baseline = Baseline(
        metric=name,
        scorer=column.scorer,
        queries=sorted(today, key=lambda query: query.id),
        date=earlier.today,
        track=earlier.track,
        anchor=anchor and with_answers(anchor, lambda _: None),
    )
    return _MetricOutcome(gate, checks + why_not_compared, age_checks, next_baseline, must_pass)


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
    has_no_answer = sum(bool(case.rows) and case.answer is None for case in joined.cases)
    if metric_named(metric).layer is Layer.ANSWER and not column.ready and has_no_answer:
        reasons.append(f"`results` has no answer for {queries(has_no_answer)}.")
    if metric == "tool_correctness" and not column.has_values:
        reasons.append("No row lists the calls that were made. Write them as `tool_calls`.")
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
    judged = {
        name: column.scorer
        for name, column in scores.columns.items()
        if metric_named(name).is_judged and column.scorer not in (READY, RETRIEVAL, REFUSALS)
    }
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
        if case.row and (ranks := case.ranks_in(case.row)) is not None:
            row["relevant_ranks"] = ranks
        if case.expected_hash:
            row["expected_hash"] = case.expected_hash
        if case.high_stakes:
            row["high_stakes"] = True
        if judged:
            row["judge"], row["judged"] = min(judged.values()), list(judged)
        rows.append(row)
    return rows
