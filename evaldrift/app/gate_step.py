"""Handing the gate its inputs and its past, and learning a baseline from the outcome."""

from dataclasses import replace
from typing import Any

from evaldrift.app.loading import Inputs
from evaldrift.app.session import Session
from evaldrift.drift.assessment import DriftOutcome
from evaldrift.errors import InputError
from evaldrift.gate.choices import GateOptions
from evaldrift.gate.past import Past
from evaldrift.gate.release import Bench, GateOutcome, judge_gate
from evaldrift.judges.replies import Replies
from evaldrift.policy import Decision, Policy
from evaldrift.report import Check, Drift, Identity, Status, unknown_group
from evaldrift.sources import NoArtifact
from evaldrift.state.recall import Memory, StateOptions
from evaldrift.state.renewal import Learned, renews_baseline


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
    claude = session.claude, replies
    return judge_gate(inputs.results, bench, past, options, session.encoder, settings.seed, claude)


def _past(session: Session, inputs: Inputs, memory: Memory, drift: Drift | None) -> Past:
    today, uploaded = session.now.date(), inputs.uploaded.get("baseline")
    lines = [(line.get("verdict"), line.get("date")) for line in memory.own.history]
    lines.append((drift and drift.verdict, today.isoformat()))
    known = [(str(verdict), str(day)) for verdict, day in lines if verdict not in (None, "unknown")]
    past = Past(
        today,
        memory.track,
        inputs.baseline,
        uploaded.date() if uploaded else None,
        grouping=memory.own.grouping,
        verdict=known[-1] if known else None,
    )
    if isinstance(inputs.unavailable.get("baseline"), NoArtifact):
        return replace(past, lost=inputs.missing("baseline"))
    failure = None if session.settings.state is None else memory.failure
    unreadable = inputs.missing("baseline") or failure
    return replace(past, stored=memory.own.baselines, lost=memory.loss, unreadable=unreadable)


def learn_baselines(
    session: Session, memory: Memory, gate: GateOutcome, decision: Decision, policy: Policy
) -> Learned:
    options = session.settings.options(StateOptions)
    if not gate.baselines or not renews_baseline(
        decision.checks, decision.exit_code, memory, options
    ):
        return Learned()
    stamp: dict[str, Any] = {"sha": session.context.sha, "accepted": decision.accepted}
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
