"""What a finished run adds to the state."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evaldrift.gate.baselines import Baseline, Grouping
from evaldrift.github.context import Context
from evaldrift.report import Check, Report, Status
from evaldrift.reranker import Level
from evaldrift.state.model import EvalState
from evaldrift.state.recall import Memory, StateOptions, state_folder
from evaldrift.state.store import write_folder

MAX_CLAUDE_REPLIES = 50_000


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


def remember(
    memory: Memory, learned: Learned, report: Report, open_alerts: list[str], options: StateOptions
) -> None:
    if memory.failure:
        return
    # With neither, nothing was compared, so a baseline already in `out` must not be replaced.
    compared = options.state is not None or options.baseline is not None

    def update(old: EvalState) -> EvalState:
        kept = [
            baseline
            for baseline in old.baselines
            if baseline.track != memory.track or baseline.metric not in learned.given_up
        ]
        ordered = kept + learned.baselines if compared else learned.baselines + old.baselines
        replies = list((old.claude_replies | learned.claude_replies).items())
        return replace(
            old,
            history=[*old.history, report.history[-1]],
            baselines=list({(b.track, b.metric, b.scorer): b for b in ordered}.values()),
            grouping=(learned.grouping if compared else None) or old.grouping or learned.grouping,
            launch=old.launch or learned.launch,
            open_alerts=open_alerts if options.state is not None else old.open_alerts,
            claude_replies=dict(replies[-MAX_CLAUDE_REPLIES:]),
        )

    for folder in _folders(options):
        write_folder(folder, memory.eval_sets, memory.name, update, memory.writer)


def _folders(options: StateOptions) -> list[Path]:
    """`out`, and a state folder of its own. Another run's `out` folder is only read."""
    folder = state_folder(options)
    is_own = folder and not (folder / "report.json").exists()
    folders = filter(None, [folder if is_own else None, options.out])
    return list({folder.resolve(): folder for folder in folders}.values())
