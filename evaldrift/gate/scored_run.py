"""Make a run ready to be judged: join, score and cluster it, and find each metric's baseline."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evaldrift.drift.weighted_score import TrafficWeights
from evaldrift.errors import InputError
from evaldrift.gate.alike import AlikeQueries
from evaldrift.gate.baseline import Baseline, BaselineInputs, scored_queries
from evaldrift.gate.baseline_and_anchor_rules import (
    baseline_for,
    last_gated_metrics,
    stored_baseline_for,
)
from evaldrift.gate.clusters import Clustering, ClusterNames, assign_clusters
from evaldrift.gate.columns import Scores
from evaldrift.gate.joining import Case, Joined, join, join_baseline, with_private_ids
from evaldrift.gate.options import GateOptions
from evaldrift.gate.score_meaning import (
    ScoreMeaning,
    default_metrics,
    gated_metrics,
    meaning_of,
)
from evaldrift.gate.scoring import Scorer
from evaldrift.models import Encoder
from evaldrift.records import EvalSet, Qrels, Results


@dataclass(frozen=True)
class EvalInputs:
    """The eval set, and what else is known of its queries."""

    eval_set: EvalSet | None = None
    qrels: Qrels | None = None
    eval_vectors: np.ndarray | None = None
    traffic_weights: TrafficWeights | None = None  # the traffic that each eval query speaks for


@dataclass(frozen=True)
class ClusteredCases:
    """Today's queries, and what else is the same for every metric of a run."""

    cases: Sequence[Case]
    clusters: Sequence[str]  # of each case
    peak_sizes: Mapping[str, int]  # the largest that each cluster has ever been
    min_cluster_size: int
    max_unscored: float
    meanings: Collection[ScoreMeaning]  # of all the gated metrics
    has_eval: bool
    may_quote: bool  # whether the queries' text may appear in a report
    shows_answers: bool
    alike: AlikeQueries
    traffic: TrafficWeights | None
    seed: int


@dataclass(frozen=True)
class ScoredRun:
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


def score_run(
    results: Results,
    evals: EvalInputs,
    earlier: BaselineInputs,
    options: GateOptions,
    scorer: Scorer,
    encoder: Encoder | None,
    seed: int,
) -> ScoredRun:
    joined, file_cases = _join_both(results, evals, earlier, options)
    scores = scorer.score(joined.cases, also=last_gated_metrics(earlier))
    file_scores = scorer.score(file_cases)
    gated_before = _gated_before(earlier, file_scores, options)
    metrics = gated_metrics(options, scores, results.declared, gated_before)
    clusters = assign_clusters(
        joined.cases,
        file_cases,
        earlier.clustering,
        evals.eval_vectors,
        options,
        encoder,
        seed,
        private=_is_private(evals),
    )

    baselines, meanings = {}, {}
    for name in metrics:
        from_file = _file_baseline(name, file_cases, file_scores, clusters, earlier)
        baselines[name] = baseline_for(earlier, name, scores.columns[name].scorer, from_file)
        before = baseline.scores if (baseline := baselines[name]) else None
        meanings[name] = meaning_of(
            name, scores.columns, metrics, results.declared, options, before
        )
    left_out = []
    if not all(baselines.values()) or earlier.is_change:
        for name, baseline, meaning in _no_longer_listed(options, earlier, scores, results):
            if name not in meanings:
                baselines[name], meanings[name] = baseline, meaning
                left_out.append(name)
    alike = AlikeQueries(
        joined.cases, clusters.of_cases, evals.eval_vectors, encoder, not _may_quote(evals, options)
    )
    shared = _shared(alike, clusters.clustering, meanings.values(), evals, options, seed)
    clustering = clusters.clustering
    return ScoredRun(
        joined, scores, shared, clustering, meanings, baselines, gated_before, left_out, file_cases
    )


def _is_private(evals: EvalInputs) -> bool:
    return evals.eval_set is None or evals.eval_set.may_be_log


def _may_quote(evals: EvalInputs, options: GateOptions) -> bool:
    return options.show_examples or not _is_private(evals)


def _shared(
    alike: AlikeQueries,
    clustering: Clustering,
    meanings: Collection[ScoreMeaning],
    evals: EvalInputs,
    options: GateOptions,
    seed: int,
) -> ClusteredCases:
    return ClusteredCases(
        cases=alike.cases,
        clusters=alike.clusters,
        peak_sizes=clustering.peaks,
        min_cluster_size=options.min_cluster_size,
        max_unscored=options.max_unscored,
        meanings=meanings,
        has_eval=evals.eval_set is not None,
        may_quote=_may_quote(evals, options),
        shows_answers=options.show_examples,
        alike=alike,
        traffic=evals.traffic_weights if evals.eval_set else None,
        seed=seed,
    )


def _join_both(
    results: Results, evals: EvalInputs, earlier: BaselineInputs, options: GateOptions
) -> tuple[Joined, list[Case]]:
    """Return today's queries, and those of the `baseline` file."""
    joined = join(evals.eval_set, results.rows, evals.qrels)
    file_cases = join_baseline(earlier.file.rows, joined, evals.qrels) if earlier.file else []
    if evals.eval_set or options.show_examples:
        return joined, file_cases
    return replace(joined, cases=with_private_ids(joined.cases)), with_private_ids(file_cases)


def _file_baseline(
    name: str, cases: list[Case], scores: Scores, clusters: ClusterNames, earlier: BaselineInputs
) -> Baseline | None:
    if name not in scores.columns:
        return None
    column = scores.columns[name]
    queries = scored_queries(cases, clusters.of_file_cases, name, column)
    return Baseline(name, column.scorer, queries, earlier.file_date)


def _gated_before(earlier: BaselineInputs, file_scores: Scores, options: GateOptions) -> list[str]:
    if not earlier.file:
        return last_gated_metrics(earlier)
    defaults = default_metrics(options, file_scores, earlier.file.declared)
    return [name for name in defaults if file_scores.columns[name].has_values]


def _no_longer_listed(
    options: GateOptions, earlier: BaselineInputs, scores: Scores, results: Results
) -> Iterator[tuple[str, Baseline, ScoreMeaning]]:
    """Yield the metrics of the last baselines, which an edit of `metric` would leave unchecked."""
    if earlier.file or not options.metric:
        return
    columns = scores.columns
    for name in last_gated_metrics(earlier):
        if name not in columns or not columns[name].has_values:
            continue
        baseline = stored_baseline_for(earlier, name, columns[name].scorer)
        if baseline is None:
            continue
        try:
            meaning = meaning_of(name, columns, [name], results.declared, options, baseline.scores)
        except InputError:  # The settings that gave its range or direction may be gone too.
            continue
        yield name, baseline, replace(meaning, bound=None)
