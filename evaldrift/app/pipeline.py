"""Loaded inputs in, one report out: each part of the core is handed what it needs."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evaldrift.app.drift_step import assess_drift
from evaldrift.app.gate_step import assess_gate, learn_baselines, state_checks
from evaldrift.app.loading import Inputs, input_note, load_inputs, load_waivers
from evaldrift.app.satisfaction_step import assess_satisfaction
from evaldrift.app.session import Session
from evaldrift.drift.traffic_checks import check_age
from evaldrift.errors import InputError
from evaldrift.gate.metric_gate import with_statuses
from evaldrift.headline import with_words
from evaldrift.judges.replies import Replies
from evaldrift.policy import Policy, decide
from evaldrift.report import Cause, Identity, Report, unknown_group
from evaldrift.reranker import WINDOW, Level, RerankerOutcome, judge_reranker
from evaldrift.state.recall import Memory
from evaldrift.state.renewal import Learned

_NOTHING_TO_CHECK = (
    "There is nothing to check. Give `eval` and `prod` for drift, `results` for the release gate, "
    "or reranker scores."
)


@dataclass(frozen=True)
class Judged:
    report: Report
    score_rows: list[dict[str, Any]] = field(default_factory=list)
    learned: Learned = field(default_factory=Learned)
    accepted: str | None = None
    read: frozenset[Path] = frozenset()  # the input files, which nothing may overwrite
    unavailable: str | None = None  # why an input that a blocking check needs was not read


def judge(session: Session, memory: Memory) -> Judged:
    settings, context = session.settings, session.context
    settings.raise_fault()
    policy, notes = _policy(session)
    replies = Replies(memory.own.claude_replies, session.disk_cache)
    inputs = load_inputs(session)

    drift = assess_drift(session, inputs, memory.own.history)
    gate = assess_gate(session, inputs, memory, drift, replies)
    reranker = _reranker(session, inputs, memory)
    appraisal = assess_satisfaction(session, inputs.traffic, drift, gate, notes)
    coverage, satisfaction = (
        (appraisal.drift, appraisal.satisfaction) if appraisal else (None, None)
    )
    measured = (
        gate.checks + reranker.checks + drift.checks + (appraisal.checks if appraisal else [])
    )
    if not measured:
        raise InputError(inputs.missing(*inputs.unavailable) or _NOTHING_TO_CHECK)
    decision = decide(measured + state_checks(memory), policy)
    checks, code = decision.checks, decision.exit_code
    gates = [with_statuses(found, checks) for found in gate.gates]

    launch = None if memory.writer == "change" else reranker.launch
    learned = learn_baselines(session, memory, gate, decision, policy)
    learned = replace(learned, launch=launch, claude_replies=dict(replies))

    report = Report(
        name=memory.name,
        date=policy.today.isoformat(),
        status=decision.status(drift.drift),
        exit_code=code,
        headline="",
        error=decision.cause,
        checks=checks,
        drift=coverage,
        gate=gates[0] if gates else None,
        other_gates=gates[1:],
        generation=gate.generation,
        reranker=reranker.figures,
        inputs=[input_note(setting, stats) for setting, stats in inputs.stats.items()],
        notes=gate.notes + drift.notes + notes,
        run_url=context.run_url,
        satisfaction=satisfaction,
    )
    report = with_words(report, is_change=context.is_change)
    unread = [
        check.detail
        for check in checks
        if check.blocking and check.cause is Cause.INPUT_UNAVAILABLE
    ]
    read = frozenset().union(*inputs.paths.values())
    return Judged(
        report, gate.score_rows, learned, decision.accepted, read, min(unread, default=None)
    )


def _policy(session: Session) -> tuple[Policy, list[str]]:
    settings, context = session.settings, session.context
    is_manual = not context.is_change and context.event in ("", "workflow_dispatch")
    policy = Policy(
        today=session.now.date(),
        fail_on=settings.fail_on,
        unknown_fails=settings.on_unknown == "fail",
        waivers=load_waivers(settings),
        accept=settings.accept_regression if is_manual else None,
    )
    ignored = bool(settings.accept_regression) and not is_manual
    return policy, ["`accept-regression` was ignored, since this is not a manual run."] * ignored


def _reranker(session: Session, inputs: Inputs, memory: Memory) -> RerankerOutcome:
    settings = session.settings
    source = "prod" if settings.reranker_scores is None else "reranker-scores"
    stated = settings.reranker_baseline
    launch = memory.own.launch if stated is None else Level(stated)
    named = any(chosen.group == "reranker" for chosen in settings.fail_on)
    expected = source != "prod" or launch or settings.reranker_field or named
    if settings.value(source) is None or (inputs.reranker is None and not expected):
        return RerankerOutcome()
    if why := inputs.missing(source):
        return RerankerOutcome([unknown_group("reranker", "Reranker watch", why)])
    found = judge_reranker(inputs.reranker, launch, settings.max_reranker_drop)
    if not (newest := inputs.newest(source)) or not found.figures or found.figures.n < WINDOW:
        return found
    age = check_age(newest, session.now, settings.max_age)
    identity, title = Identity("reranker", "reranker", part="age"), "Age of the reranker scores"
    return replace(found, checks=[*found.checks, replace(age, identity=identity, title=title)])
