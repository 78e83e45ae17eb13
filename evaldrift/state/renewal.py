"""What a finished run adds to the state."""

from dataclasses import dataclass, field, replace
from typing import Any

from evaldrift.gate.baseline_checks import is_absence
from evaldrift.gate.baselines import Baseline, Grouping
from evaldrift.github.context import Context
from evaldrift.report import Check, Report, Status
from evaldrift.reranker import Level
from evaldrift.state.commits import is_outrun, latest, superseded
from evaldrift.state.model import EvalState, Update
from evaldrift.state.recall import Memory, StateOptions
from evaldrift.wording import listed

MAX_CLAUDE_REPLIES = 50_000
NEW_BASELINE = "This run is the new baseline."
OUTRUN = "The baseline is of a later commit, so this run did not renew it."


@dataclass(frozen=True)
class Learned:
    baselines: list[Baseline] = field(default_factory=list)
    grouping: Grouping | None = None
    given_up: list[str] = field(default_factory=list)  # metrics that are no longer gated
    launch: Level | None = None
    claude_replies: dict[str, str] = field(default_factory=dict)


def may_renew(memory: Memory, options: StateOptions) -> bool:
    held_back = memory.failure or memory.outrun or options.keep_baseline
    return memory.writer != "change" and not held_back


def renews_baseline(
    checks: list[Check], exit_code: int, memory: Memory, options: StateOptions, context: Context
) -> bool:
    if not may_renew(memory, options):
        return False
    if memory.track == "release" and exit_code:
        # A person may begin one, if its absence is all that is wrong. A retried release may not.
        reds = [c for c in checks if c.blocking and c.status in (Status.FAIL, Status.UNKNOWN)]
        if context.event != "workflow_dispatch" or not all(map(is_absence, reds)):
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
    }
    return {key: round(x, 4) if isinstance(x, float) else x for key, x in figures.items()}


def baseline_notes(memory: Memory, learned: Learned, accepted: str | None) -> list[str]:
    notes = []
    if accepted and memory.is_kept and memory.writer == "change":
        notes.append(
            "The baseline did not move, so the regression is accepted for this run alone. To "
            "accept it for good, merge it and run the workflow by hand on the default branch."
        )
    if memory.moved and memory.writer != "change":
        notes.append(
            f"The history and baselines of the artifact {listed(memory.moved)} are now on the "
            "branch. Later runs need neither the artifact nor its upload."
        )
    if memory.outrun and memory.writer != "change":
        return [*notes, OUTRUN]
    if not learned.baselines or not memory.is_kept:
        return notes
    if memory.borrowed:
        folder = memory.place.folder
        return [
            f"The baseline in `{folder}` did not move: that is another run's `out`, which is only "
            f"read. To keep the state in `{folder}`, delete its `report.json`."
        ]
    if memory.track == "release" and not latest(memory.own, "release"):
        notes.append("The state holds no earlier release, so later ones are held to this one.")
    return [*notes, NEW_BASELINE]


def with_run(
    memory: Memory,
    learned: Learned,
    line: dict[str, Any],
    open_alerts: list[str],
    context: Context,
) -> Update:
    def update(old: EvalState, is_ours: bool) -> EvalState:
        # A baseline that this run was not compared with must not be replaced by it.
        compared = is_ours or (memory.by_hand and not memory.is_kept)
        renews = compared and not is_outrun(old, memory.track, context)
        baselines = _renewed(old, memory, learned) if renews else _filled(old, learned)
        replies = list((old.claude_replies | learned.claude_replies).items())
        return replace(
            old,
            history=[*old.history, line],
            baselines=baselines,
            earlier=superseded(old, baselines) if renews else old.earlier,
            grouping=(learned.grouping if renews else None) or old.grouping or learned.grouping,
            launch=old.launch or learned.launch,
            open_alerts=open_alerts if is_ours else old.open_alerts,
            claude_replies=dict(replies[-MAX_CLAUDE_REPLIES:]),
        )

    return update


def _renewed(old: EvalState, memory: Memory, learned: Learned) -> list[Baseline]:
    kept = {
        _key(baseline): baseline
        for baseline in old.baselines
        if baseline.track != memory.track or baseline.metric not in learned.given_up
    }
    recalled = {_key(baseline): baseline for baseline in memory.own.baselines}
    for new in learned.baselines:
        other = kept.pop(_key(new), None)
        # A run that finished meanwhile was never compared with. The next is held to it as well.
        if other and memory.is_kept and other != recalled.get(_key(new)) and not new.accepted:
            level = other.anchor or other.queries
            new = replace(new, anchor=None if level == new.queries else level)
        kept[_key(new)] = new
    return list(kept.values())


def _filled(old: EvalState, learned: Learned) -> list[Baseline]:
    known = set(map(_key, old.baselines))
    return [new for new in learned.baselines if _key(new) not in known] + old.baselines


def _key(baseline: Baseline) -> tuple[object, ...]:
    return baseline.track, baseline.metric, baseline.scorer


def with_alerts(open_alerts: list[str]) -> Update:
    return lambda old, is_ours: replace(old, open_alerts=open_alerts) if is_ours else old
