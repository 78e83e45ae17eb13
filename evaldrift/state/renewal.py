"""What a finished run adds to the state."""

from dataclasses import dataclass, field, replace
from typing import Any

from evaldrift.gate.baselines import Baseline, Grouping
from evaldrift.github.context import Context
from evaldrift.report import Check, Report, Status
from evaldrift.reranker import Level
from evaldrift.state.model import EvalState, Update
from evaldrift.state.recall import Memory, StateOptions, state_folder

MAX_CLAUDE_REPLIES = 50_000
NEW_BASELINE = "This run is the new baseline."


@dataclass(frozen=True)
class Learned:
    baselines: list[Baseline] = field(default_factory=list)
    grouping: Grouping | None = None
    given_up: list[str] = field(default_factory=list)  # metrics that are no longer gated
    launch: Level | None = None
    claude_replies: dict[str, str] = field(default_factory=dict)


def renews_baseline(
    checks: list[Check], exit_code: int, memory: Memory, options: StateOptions
) -> bool:
    if memory.writer == "change" or memory.failure or options.keep_baseline:
        return False
    if memory.track == "release" and exit_code:
        return False
    # A waiver excuses a run. Were it to move the baseline too, it would never expire.
    regressed = any(
        check.group == "regression"
        and (check.status is Status.FAIL or check.waived)
        and not check.accepted
        for check in checks
    )
    undecided = any(
        check.essential
        and check.status is Status.UNKNOWN
        and check.group in ("floor", "regression")
        for check in checks
    )
    return not regressed and not undecided


def history_line(report: Report, context: Context, accepted: str | None) -> dict[str, Any]:
    drift, gate = report.drift, report.gate
    figures = {
        "date": report.date,
        "jaccard": drift and drift.jaccard,
        "eval_n": drift and drift.eval_n,
        "prod_n": drift and drift.prod_n,
        "verdict": drift and drift.verdict,
        "overlap": drift and drift.overlap,
        "uncovered": drift and drift.uncovered and drift.uncovered.share,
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
    }
    return {key: round(x, 4) if isinstance(x, float) else x for key, x in figures.items()}


def baseline_notes(memory: Memory, learned: Learned, options: StateOptions) -> list[str]:
    if not learned.baselines or options.state is None:
        return []
    if not memory.borrowed:
        return [NEW_BASELINE]
    folder = state_folder(options)
    return [
        f"The baseline in `{folder}` did not move: that is another run's `out`, which is only "
        f"read. To keep the state in `{folder}`, delete its `report.json`."
    ]


def with_run(
    memory: Memory, learned: Learned, line: dict[str, Any], open_alerts: list[str]
) -> Update:
    def update(old: EvalState, is_ours: bool) -> EvalState:
        # A baseline that this run was not compared with must not be replaced by it.
        compared = is_ours or (memory.by_hand and not memory.is_kept)
        kept = [
            baseline
            for baseline in old.baselines
            if baseline.track != memory.track or baseline.metric not in learned.given_up
        ]
        ordered = kept + learned.baselines if compared else learned.baselines + old.baselines
        replies = list((old.claude_replies | learned.claude_replies).items())
        return replace(
            old,
            history=[*old.history, line],
            baselines=list({(b.track, b.metric, b.scorer): b for b in ordered}.values()),
            grouping=(learned.grouping if compared else None) or old.grouping or learned.grouping,
            launch=old.launch or learned.launch,
            open_alerts=open_alerts if is_ours else old.open_alerts,
            claude_replies=dict(replies[-MAX_CLAUDE_REPLIES:]),
        )

    return update


def with_alerts(open_alerts: list[str]) -> Update:
    return lambda old, is_ours: replace(old, open_alerts=open_alerts) if is_ours else old
