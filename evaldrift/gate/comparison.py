"""The `compare` command's measurements: which of several systems is best on the same queries."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from evaldrift.errors import InputError
from evaldrift.gate.baseline import BaselineInputs
from evaldrift.gate.clusters import assign_clusters
from evaldrift.gate.columns import Scores
from evaldrift.gate.completeness import most_unscored
from evaldrift.gate.joining import Case, Joined, join, with_results
from evaldrift.gate.judged_columns import JudgeAccess
from evaldrift.gate.noise import WRONG_WINNER
from evaldrift.gate.options import GateOptions
from evaldrift.gate.release import GateOutcome, judge_gate
from evaldrift.gate.score_meaning import (
    RIGHT_ANSWER_METRICS,
    ScoreMeaning,
    gated_metrics,
    is_verdict_or_harm,
    meaning_of,
)
from evaldrift.gate.scored_run import EvalInputs
from evaldrift.gate.scoring import Scorer
from evaldrift.gate.statistics import (
    TOLERANCE,
    Change,
    are_true_or_false,
    measure_change,
    measure_weighted_change,
)
from evaldrift.metrics import Layer, Metric, metric_named
from evaldrift.models import Encoder
from evaldrift.records import Results
from evaldrift.report import MUST_PASS, Cause, ClusterMeans, Comparison, Lead, Status, System
from evaldrift.wording import listed, queries, quoted

_COULD_NOT_CHECK = (Cause.TOO_FEW_SCORED, Cause.NOT_COMPARABLE)


@dataclass(frozen=True)
class _SystemScores:
    mapped: dict[str, np.ndarray]  # by metric, mapped to 0–1. The first metric decides
    meaning: ScoreMeaning  # of the first metric
    raw: Scores


def compare_systems(
    systems: Mapping[str, Results],
    evals: EvalInputs,
    options: GateOptions,
    encoder: Encoder | None,
    seed: int,
    access: JudgeAccess | None = None,
) -> tuple[Comparison, list[str]]:
    """Return the comparison, and notes for the report."""
    cases, joined = _join_each(systems, evals)
    scorer = Scorer(options, encoder, access)
    raw = {name: scorer.score(own.cases) for name, own in joined.items()}
    declared: dict[str, Metric] = {}
    for results in systems.values():
        declared.update(results.declared)
    metrics = _shared_metrics(raw, declared, options)
    scores = {name: _system_scores(name, raw, metrics, declared, options) for name in raw}
    meaning = next(iter(scores.values())).meaning
    rows, notes = _shared_rows(scores, cases, options.max_unscored)

    private = evals.eval_set is None
    clusters = assign_clusters(
        cases, [], None, evals.eval_vectors, options, encoder, seed, private=private
    )
    weights = evals.traffic_weights.weights[rows] if evals.traffic_weights and not private else None
    table = {name: own.mapped[meaning.metric.name][rows] for name, own in scores.items()}
    comparison = rank_systems(table, np.array(clusters.of_cases)[rows], meaning, weights)
    described = [
        replace(system, other_means=_other_means(scores[system.name]))
        for system in comparison.systems
    ]
    comparison = replace(comparison, systems=described)
    first, second = (system.name for system in described[:2])
    blocking_metrics = _must_not_worsen([raw[first], raw[second]], declared, options)
    if comparison.winner and (blocking_metrics or any(case.high_stakes for case in cases)):
        earlier = BaselineInputs(date.min, file=systems[second])
        gate = judge_gate(systems[first], evals, earlier, options, encoder, seed, scorer)
        if blocked := _reasons_to_block(gate, blocking_metrics):
            comparison = replace(comparison, winner=None, blocked=blocked)
    return comparison, notes


def _must_not_worsen(
    systems: list[Scores], declared: Mapping[str, Metric], options: GateOptions
) -> set[str]:
    """No lead makes up for harm, refusals, failed tests or wrong answers."""
    stated = options.lower_is_better or {}
    blocking_metrics = set()
    for name in {name for own in systems for name in gated_metrics(options, own, declared)}:
        metric = declared.get(name) or metric_named(name)
        is_stated_harm = stated.get(name) and metric.layer is not Layer.RESOURCE
        if (
            name in ("answered", *RIGHT_ANSWER_METRICS)
            or is_stated_harm
            or is_verdict_or_harm(metric)
        ):
            blocking_metrics.add(name)
    return blocking_metrics


def _reasons_to_block(gate: GateOutcome, blocking_metrics: set[str]) -> list[str]:
    """Say why the gate would block the leader, with the runner-up as its baseline."""
    # A floor that the runner-up misses by more is no reason to prefer the runner-up.
    is_ahead = {
        figures.metric: (figures.delta or 0) * (-1 if figures.lower_is_better else 1) > TOLERANCE
        for figures in gate.gates
    }
    reasons = []
    for check in sorted(gate.checks, key=lambda check: -check.size_of_breach):
        metric = check.identity.metric
        if check.identity.kind == MUST_PASS and check.status is Status.FAIL:
            reasons.append(check.detail)
        if metric not in blocking_metrics or (check.identity.kind == "floor" and is_ahead[metric]):
            continue
        if check.status is Status.FAIL or check.cause in _COULD_NOT_CHECK:
            reasons.append(check.detail)
    return reasons


def _join_each(
    systems: Mapping[str, Results], evals: EvalInputs
) -> tuple[list[Case], dict[str, Joined]]:
    """Return the queries, and each system's results for them in that order."""
    qrels = evals.qrels
    if evals.eval_set:
        joined = {name: join(evals.eval_set, own.rows, qrels) for name, own in systems.items()}
        return next(iter(joined.values())).cases, joined
    # Without an eval set, the queries are those that any system answered.
    all_rows = [row for results in systems.values() for row in results.rows]
    cases = join(None, all_rows, qrels).cases
    unanswered = [replace(case, rows=()) for case in cases]
    return cases, {name: with_results(unanswered, own.rows, qrels) for name, own in systems.items()}


def rank_systems(
    table: Mapping[str, np.ndarray],
    clusters: np.ndarray,
    meaning: ScoreMeaning,
    weights: np.ndarray | None = None,
) -> Comparison:
    """`table` has each system's scores on the same queries, and `weights` their traffic."""
    sign = meaning.sign
    plain_means = {name: float(scores.mean()) for name, scores in table.items()}
    if weights is not None and weights.sum() > TOLERANCE:
        weights = weights / weights.sum()
        means = {name: float(weights @ scores) for name, scores in table.items()}
    else:
        weights = None
        means = plain_means
    best_first = sorted(sorted(table), key=lambda name: sign * means[name], reverse=True)
    leader = table[best_first[0]]

    changes = {name: _change(table[name], leader, meaning, weights) for name in best_first[1:]}
    # A winner must pass all these tests at once, so they need no correction for their number.
    too_close = [change for change in changes.values() if change.p_value(-sign) > WRONG_WINNER]
    by_cluster = _cluster_means([table[name] for name in best_first], clusters)
    systems = [
        System(
            name=name,
            mean=plain_means[name],
            weighted_mean=None if weights is None else means[name],
            against_leader=_lead(changes[name], sign * (table[name] - leader)) if place else None,
            best_in=[c.name for c in by_cluster if _is_best(place, sign * np.array(c.means))],
            other_means={},
        )
        for place, name in enumerate(best_first)
    ]
    return Comparison(
        winner=None if too_close else best_first[0],
        systems=systems,
        metric=meaning.metric.name,
        n=len(leader),
        clusters=by_cluster,
        lower_is_better=meaning.metric.lower_is_better,
        raw_units=meaning.raw_units,
        unweighted_leader=max(best_first, key=lambda name: sign * plain_means[name]),
        more_queries=_more_queries(too_close, len(leader)),
    )


def _change(
    scores: np.ndarray, leader: np.ndarray, meaning: ScoreMeaning, weights: np.ndarray | None
) -> Change:
    if weights is not None:
        return measure_weighted_change(scores, leader, weights, WRONG_WINNER)
    exact = meaning.may_be_true_or_false and are_true_or_false(scores, leader)
    change = measure_change(scores, leader, WRONG_WINNER, exact=exact)
    assert change
    return change


def _lead(change: Change, gains: np.ndarray) -> Lead:
    wins, losses = int((gains > TOLERANCE).sum()), int((gains < -TOLERANCE).sum())
    return Lead(change.mean, change.low, change.high, wins, losses, len(gains) - wins - losses)


def _cluster_means(systems: list[np.ndarray], clusters: np.ndarray) -> list[ClusterMeans]:
    by_cluster = []
    for name in np.unique(clusters):
        inside = clusters == name
        means = [float(scores[inside].mean()) for scores in systems]
        by_cluster.append(ClusterMeans(str(name), int(inside.sum()), means))
    return sorted(by_cluster, key=lambda cluster: cluster.n, reverse=True)


def _is_best(place: int, gains: np.ndarray) -> bool:
    return bool(gains[place] > np.delete(gains, place).max() + TOLERANCE)


def _more_queries(too_close: list[Change], n: int) -> int | None:
    """Estimate how many more queries would set the leader apart from every close system."""
    needed = [change.queries_needed or 0 for change in too_close]
    if not needed or not all(needed):
        return None
    return max(needed) - n


def _shared_metrics(
    scores: Mapping[str, Scores], declared: Mapping[str, Metric], options: GateOptions
) -> list[str]:
    gated = {name: gated_metrics(options, own, declared) for name, own in scores.items()}
    if not options.metric and all(_correctness_decides(own) for own in gated.values()):
        for own in gated.values():
            own.sort(key=lambda metric: metric != "correctness")
    deciding = {(own[0], scores[name].columns[own[0]].scorer) for name, own in gated.items()}
    if len(deciding) > 1:
        ways = listed(f"{metric} by {scorer}" for metric, scorer in sorted(deciding))
        raise InputError(f"The systems are scored in different ways: {ways}. Set `metric` to one.")
    first = next(iter(gated.values()))
    return [metric for metric in first if all(metric in own for own in gated.values())]


def _correctness_decides(gated: list[str]) -> bool:
    """A pasted passage is faithful, and a ranking says nothing of the generator.

    Relevance is gated only where most queries have no reference answer.
    """
    has_references = "correctness" in gated and "answer_relevance" not in gated
    return has_references and metric_named(gated[0]).layer in (Layer.ANSWER, Layer.RANKING)


def _system_scores(
    name: str,
    scores: Mapping[str, Scores],
    metrics: list[str],
    declared: Mapping[str, Metric],
    options: GateOptions,
) -> _SystemScores:
    columns = scores[name].columns
    mapped, meanings = {}, []
    for metric in metrics:
        own = columns[metric].array
        of_each = [system.columns[metric].array for system in scores.values()]
        meaning = meaning_of(metric, columns, metrics, declared, options, np.concatenate(of_each))
        if not all(meaning.is_same_scale(own, other) for other in of_each):
            raise InputError(
                f"{quoted(name)} has {quoted(metric)} on another scale than the other systems. "
                "Score them all on one, and give it as `score-range`."
            )
        mapped[metric] = meaning.mapped(own)
        meanings.append(meaning)
    return _SystemScores(mapped, meanings[0], scores[name])


def _shared_rows(
    systems: Mapping[str, _SystemScores], cases: list[Case], max_unscored: float
) -> tuple[np.ndarray, list[str]]:
    """Return the queries that every system has a score for. Skipping hard ones must not win."""
    usable = np.ones(len(cases), bool)
    notes = []
    for name, system in systems.items():
        metric = system.meaning.metric
        column = system.raw.columns[metric.name]
        usable &= ~np.isnan(column.array)
        unscored = sum(map(column.is_unscored, range(len(cases)))) + len(column.partly_scored)
        if unscored > most_unscored(max_unscored, len(cases)):
            raise InputError(
                f"{quoted(name)} has no {metric.title} for {unscored:,} of {queries(len(cases))}, "
                "or for some of their trials. "
                f"{' '.join(system.raw.problems)} Score them, or allow some with `max-unscored`."
            )
        if column.zeroed:
            notes.append(
                f"{quoted(name)} has no result for {queries(len(column.zeroed))}: each scored 0."
            )
    if not usable.any():
        raise InputError("No query is scored for every system. Run them all on one eval set.")
    if not usable.all():
        notes.append(f"Left out, since some system has no score: {queries(int((~usable).sum()))}.")
    return np.flatnonzero(usable), notes


def _other_means(system: _SystemScores) -> dict[str, float | None]:
    others = list(system.mapped.items())[1:]
    return {
        metric: None if np.isnan(scores).all() else float(np.nanmean(scores))
        for metric, scores in others
    }
