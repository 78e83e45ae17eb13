"""What a finished run adds to its entry in the state: a line of history, baselines and more."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from evaldrift.drift.memory import TrafficMemory
from evaldrift.gate.baseline import Baseline
from evaldrift.gate.baseline_and_anchor_rules import may_replace, with_gaps_filled, with_replaced
from evaldrift.gate.clusters import Clustering
from evaldrift.github.context import Context
from evaldrift.report import Report
from evaldrift.reranker import Level
from evaldrift.state.loading import LoadedState
from evaldrift.state.model import EvalState

MAX_CLAUDE_REPLIES = 50_000

# Takes an entry, and whether it is of the state that the run was judged against. It is a function
# because the entry may have changed since it was loaded.
Update = Callable[[EvalState, bool], EvalState]


@dataclass(frozen=True)
class StateAdditions:
    """The first three fields are empty unless the run renews the baseline."""

    baselines: list[Baseline] = field(default_factory=list)
    clustering: Clustering | None = None
    no_longer_gated: list[str] = field(default_factory=list)  # metrics
    red_baselines: list[Baseline] = field(default_factory=list)  # as in `EvalState`
    launch: Level | None = None
    traffic: TrafficMemory | None = None
    claude_replies: dict[str, str] = field(default_factory=dict)


def history_line(
    report: Report, context: Context, accepted: str | None, is_merged: bool
) -> dict[str, Any]:
    """A figure is None where its part of the report is absent."""
    drift, gate = report.drift, report.gate
    figures = {
        "date": report.date,
        "jaccard": drift and drift.jaccard,
        "eval_n": drift and drift.eval_n,
        "prod_n": drift and drift.prod_n,
        "verdict": drift and drift.verdict,
        "overlap": drift and drift.overlap,
        "uncovered": drift and drift.uncovered and drift.uncovered.share,
        "new": drift and drift.new and drift.new.share,
        "scope": drift and drift.scope,
        "excused": drift and drift.excused,
        "centroid_distance": drift and drift.centroid_distance,
        "length_distance": drift and drift.length_distance,
        "intent_distance": drift and drift.intent_distance,
        "metric": gate and gate.metric,
        "score": gate and gate.mean,
        "weighted_score": gate and gate.weighted_mean,
        "reranker": report.reranker and report.reranker.latest,
        "status": report.status.value,
        "exit_code": report.exit_code,
        "name": report.name,
        "event": context.event or None,
        "sha": context.sha,
        "accepted_regression": accepted,
        "merged": is_merged,
    }
    return {
        key: round(value, 4) if isinstance(value, float) else value
        for key, value in figures.items()
    }


def add_run(
    state: LoadedState, additions: StateAdditions, line: dict[str, Any], open_alerts: list[str]
) -> Update:
    def update(old: EvalState, is_own_state: bool) -> EvalState:
        if may_replace(state.run, old.stored_baselines, is_own_state=is_own_state):
            baselines = with_replaced(
                state.run,
                old.stored_baselines,
                state.entry.stored_baselines,
                additions.baselines,
                additions.no_longer_gated,
            )
            clustering = additions.clustering or old.grouping
        else:
            baselines = with_gaps_filled(old.stored_baselines, additions.baselines)
            clustering = old.grouping or additions.clustering
        traffic = old.traffic
        # A run that finished meanwhile may have remembered the same rows, and its memory stands.
        if additions.traffic and is_own_state and old.traffic == state.entry.traffic:
            traffic = additions.traffic
        replies = list((old.claude_replies | additions.claude_replies).items())
        return replace(
            old,
            history=[*old.history, line],
            baselines=baselines.current,
            earlier=baselines.earlier,
            grouping=clustering,
            red_baselines=[] if baselines.current else additions.red_baselines or old.red_baselines,
            launch=old.launch or additions.launch,
            traffic=traffic,
            open_alerts=open_alerts if is_own_state else old.open_alerts,
            claude_replies=dict(replies[-MAX_CLAUDE_REPLIES:]),
        )

    return update


def set_open_alerts(open_alerts: list[str]) -> Update:
    def update(old: EvalState, is_own_state: bool) -> EvalState:
        return replace(old, open_alerts=open_alerts) if is_own_state else old

    return update
