"""Handing the gate its inputs and its past, and learning a baseline from the outcome."""

from dataclasses import replace
from typing import Any

from evaldrift.app.loading import Inputs
from evaldrift.app.provenance import check_commits, stored_baselines
from evaldrift.app.session import Session
from evaldrift.drift.assessment import DriftOutcome
from evaldrift.errors import InputError
from evaldrift.gate.choices import GateOptions
from evaldrift.gate.past import Past
from evaldrift.gate.release import Bench, GateOutcome, judge_gate
from evaldrift.gate.scoring import JudgeAccess
from evaldrift.judges.replies import Replies
from evaldrift.policy import Decision, Policy
from evaldrift.report import Check, Drift, Identity, Status, unknown_group
from evaldrift.sources import NoArtifact
from evaldrift.state.recall import Memory, StateOptions
from evaldrift.state.renewal import Learned, may_renew, renews_baseline


def assess_gate(
    session: Session, inputs: Inputs, memory: Memory, drift: DriftOutcome, replies: Replies
) -> GateOutcome:
    settings = session.settings
    if settings.results is None:
        if settings.baseline is not None or settings.qrels is not None:
            raise InputError("`baseline` and `qrels` need `results`. Give it, or remove them.")
        return GateOutcome()
    if why := inputs.missing("eval", "results", "qrels"):
        titles = {"floor": "Score floor", "regression": "Regression"}
        return GateOutcome([unknown_group(group, title, why) for group, title in titles.items()])
    assert inputs.results
    bench = Bench(inputs.eval_set, inputs.qrels, inputs.eval_vectors, drift.covered)
    past, options = _past(session, inputs, memory, drift.drift), settings.options(GateOptions)
    access = JudgeAccess(session.claude, replies, session.disk_cache)
    gate = judge_gate(inputs.results, bench, past, options, session.encoder, settings.seed, access)
    return replace(gate, checks=gate.checks + check_commits(session, memory))


def _past(session: Session, inputs: Inputs, memory: Memory, drift: Drift | None) -> Past:
    today, uploaded = session.now.date(), inputs.uploaded.get("baseline")
    lines = [(line.get("verdict"), line.get("date")) for line in memory.own.history]
    known = [(str(verdict), str(day)) for verdict, day in lines if verdict not in (None, "unknown")]
    is_judged = drift is not None and drift.verdict != "unknown"
    past = Past(
        today,
        memory.track,
        inputs.baseline,
        uploaded.date() if uploaded else None,
        grouping=memory.own.grouping,
        # A verdict of this run's own is already on the first screen.
        verdict=known[-1] if known and not is_judged else None,
    )
    if isinstance(inputs.unavailable.get("baseline"), NoArtifact):
        step = "If this is not the first run, check the upload on the base branch, and its name."
        return replace(past, lost=inputs.missing("baseline"), to_begin=step)
    failure = None if session.settings.state is None else memory.failure
    unreadable = inputs.missing("baseline") or failure
    return replace(
        past,
        stored=stored_baselines(session, memory),
        lost=memory.absence,
        to_begin=_to_begin(session, memory) if memory.is_kept else None,
        unreadable=unreadable,
    )


def _to_begin(session: Session, memory: Memory) -> str:
    restore = "If there should be one already, check `state` and `name`."
    if memory.track == "release":
        how = "run the workflow by hand on this tag"
        if not session.context.in_actions:
            how = 'run again with `--accept-regression "first release"`'
        if session.settings.on_unknown == "fail" and session.context.event != "workflow_dispatch":
            return f"To begin a baseline with this release's scores, {how}. {restore}"
    if may_renew(memory, session.settings.options(StateOptions)):
        return f"On a first run, nothing: it begins the baseline. {restore}"
    return f"A push to the default branch, or a manual run there, begins a baseline. {restore}"


def learn_baselines(
    session: Session, memory: Memory, gate: GateOutcome, decision: Decision, policy: Policy
) -> Learned:
    options = session.settings.options(StateOptions)
    if not gate.baselines or not renews_baseline(
        decision.checks, decision.exit_code, memory, options, session.context
    ):
        return Learned()
    context, borrowed = session.context, session.sources.taken.get("results")
    stamp: dict[str, Any] = {
        "sha": borrowed.commit if borrowed else context.sha,
        "run": context.run_number,
        "accepted": decision.accepted,
    }
    stamp |= {"anchor": None} if policy.accept else {}
    baselines = [replace(baseline, **stamp) for baseline in gate.baselines]
    return Learned(baselines, gate.grouping, gate.given_up)


def state_checks(memory: Memory) -> list[Check]:
    if memory.failure:
        return [unknown_group("state", "State", memory.failure)]
    if memory.loss:
        identity = Identity("state", "state")
        return [Check(identity, "State", Status.WARN, memory.loss, value_text="incomplete")]
    return []
