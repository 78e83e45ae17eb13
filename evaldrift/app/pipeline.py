"""One run from settings to report: load the inputs, run each step, and apply the policy."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evaldrift.app.audit_step import assess_eval_set
from evaldrift.app.drift_step import assess_drift, show_traffic
from evaldrift.app.gate_step import assess_gate, recognise_eval_set
from evaldrift.app.loading import Inputs, input_note, load_inputs, load_waivers
from evaldrift.app.lost_topics_step import assess_lost_topics
from evaldrift.app.reranker_step import assess_reranker
from evaldrift.app.satisfaction_step import assess_satisfaction
from evaldrift.app.session import Session
from evaldrift.errors import InputError
from evaldrift.gate.baseline_and_anchor_rules import (
    Accepted,
    Renewal,
    may_renew,
    new_baselines,
    renewal_of,
    renews_baseline,
    used_acceptances,
)
from evaldrift.gate.baseline_checks import without_advice_to_renew
from evaldrift.gate.metric_gate import with_statuses
from evaldrift.gate.release import GateOutcome
from evaldrift.headline import with_words
from evaldrift.judges.replies import Replies
from evaldrift.policy import Decision, Policy, decide
from evaldrift.report import Cause, Check, Identity, Report, Status, unknown_group
from evaldrift.state.loading import LoadedState
from evaldrift.state.updating import StateAdditions
from evaldrift.wording import quoted

_NOTHING_TO_CHECK = (
    "There is nothing to check. Give `eval` and `prod` for drift, `results` for the release gate, "
    "or reranker scores."
)


@dataclass(frozen=True)
class Judged:
    """A run that has been judged, with all that is still to be saved."""

    report: Report
    score_rows: list[dict[str, Any]] = field(default_factory=list)
    additions: StateAdditions = field(default_factory=StateAdditions)
    accepted: str | None = None  # the reason, if a regression was accepted
    input_files: frozenset[Path] = frozenset()  # which nothing may overwrite
    unavailable: str | None = None  # why an input that a blocking check needs was not read
    state: LoadedState | None = None  # as it was loaded, with any renamed entry recognised


def judge(session: Session, state: LoadedState) -> Judged:
    settings, context = session.settings, session.context
    settings.raise_fault()
    policy, notes = _policy(session)
    inputs = load_inputs(session)
    state = recognise_eval_set(session, inputs, state)
    notes += _notes_on_eval_set(inputs, state)
    replies = Replies(state.entry.claude_replies, session.disk_cache)

    drift = assess_drift(session, inputs, state, replies)
    gate = assess_gate(session, inputs, state, drift, replies)
    reranker = assess_reranker(session, inputs, state)
    appraisal = assess_satisfaction(session, inputs.traffic, drift, gate, notes)
    measured = gate.checks + reranker.checks + drift.checks
    measured += assess_lost_topics(session, inputs, state, drift, gate)
    if appraisal:
        measured += appraisal.checks
    if not measured and inputs.traffic and settings.eval is None:
        drift = show_traffic(session, inputs)
        measured = drift.checks
    if not measured:
        raise InputError(inputs.why_unavailable(*inputs.unavailable) or _NOTHING_TO_CHECK)
    audit, audit_checks = assess_eval_set(session, inputs, drift.ledger, notes)
    measured += audit_checks
    if gate.compared:
        policy = replace(policy, used_acceptances=used_acceptances(gate.compared))
    decision = decide(measured + _check_state(state), policy)
    additions = _baseline_additions(session, state, gate, decision, policy)
    checks = decision.checks
    if renewal_of(state.run, state.entry.stored_baselines, additions.baselines) is Renewal.RENEWED:
        checks = list(map(without_advice_to_renew, checks))
    gates = [with_statuses(figures, checks) for figures in gate.gates]

    additions = replace(additions, claude_replies=dict(replies))
    if state.run.is_merged and not state.side_branch:
        additions = replace(additions, launch=reranker.launch, traffic=drift.memory)

    report = Report(
        name=state.name,
        date=policy.today.isoformat(),
        status=decision.status(drift.drift),
        exit_code=decision.exit_code,
        headline="",
        error=decision.cause,
        checks=checks,
        drift=appraisal.drift if appraisal else drift.drift,
        gate=gates[0] if gates else None,
        other_gates=gates[1:],
        ungated=gate.ungated,
        audit=audit,
        generation=gate.generation,
        reranker=reranker.figures,
        inputs=[input_note(setting, stats) for setting, stats in inputs.stats.items()],
        notes=gate.notes + drift.notes + notes,
        run_url=context.run_url,
        satisfaction=appraisal.satisfaction if appraisal else None,
    )
    report = with_words(report, is_change=context.is_change)
    unread = [x.detail for x in checks if x.blocking and x.cause is Cause.INPUT_UNAVAILABLE]
    files, unavailable = frozenset().union(*inputs.paths.values()), min(unread, default=None)
    return Judged(report, gate.score_rows, additions, decision.accepted, files, unavailable, state)


def _notes_on_eval_set(inputs: Inputs, state: LoadedState) -> list[str]:
    notes = []
    if inputs.eval_set and inputs.eval_set.may_be_log:
        notes.append(
            "`eval` looks like a production log, so its queries are not quoted. Check that `eval` "
            "and `prod` are not swapped."
        )
    if state.earlier_name:
        notes.append(
            f"These are the queries of {quoted(state.earlier_name)}, so its baseline was used. "
            "If this is another system, give it a `name`."
        )
    return notes


def _check_state(state: LoadedState) -> list[Check]:
    if state.why_unreadable:
        return [unknown_group("state", "State", state.why_unreadable)]
    if state.why_incomplete:
        identity = Identity("state", "state")
        return [
            Check(identity, "State", Status.WARN, state.why_incomplete, value_text="incomplete")
        ]
    return []


def _baseline_additions(
    session: Session, state: LoadedState, gate: GateOutcome, decision: Decision, policy: Policy
) -> StateAdditions:
    run, stored = state.run, state.entry.stored_baselines
    if not gate.compared or not may_renew(run, stored):
        return StateAdditions()
    if not renews_baseline(run, stored, decision.checks, decision.exit_code):
        if state.side_branch and run.track == "branch":
            own = [replace(baseline, sha=run.sha, anchor=None) for baseline in gate.baselines]
            return StateAdditions(red_baselines=own)
        return StateAdditions()
    artifact = session.sources.artifacts_from_other_runs.get("results")
    results_sha = artifact.commit if artifact else run.sha
    accepted = Accepted(
        decision.accepted,
        [check for check in decision.checks if check.accepted],
        [entry.id for entry in policy.acceptances_in_force],
        is_manual=bool(policy.accept),
    )
    baselines = new_baselines(run, gate.baselines, gate.compared, results_sha, accepted)
    return StateAdditions(baselines, gate.clustering, gate.no_longer_gated)


def _policy(session: Session) -> tuple[Policy, list[str]]:
    settings, context = session.settings, session.context
    is_manual = not context.is_change and context.event in ("", "workflow_dispatch")
    waivers, acceptances = load_waivers(settings)
    policy = Policy(
        today=session.now.date(),
        fail_on=settings.fail_on,
        unknown_fails=settings.on_unknown == "fail",
        waivers=waivers,
        acceptances=acceptances,
        accept=settings.accept_regression if is_manual else None,
    )
    notes = []
    if settings.accept_regression and not is_manual:
        notes.append("`accept-regression` was ignored, since this is not a manual run.")
    return policy, notes
