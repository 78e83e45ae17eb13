"""Loaded inputs in, one report out: each part of the core is handed what it needs."""

from dataclasses import dataclass, field, replace
from typing import Any

from evaldrift.app.loading import Inputs, input_note, load_inputs, load_intents, load_waivers
from evaldrift.app.session import Session
from evaldrift.drift.assessment import DriftOutcome, judge_drift
from evaldrift.drift.checks import DriftOptions, check_age
from evaldrift.drift.sides import eval_side, prod_side
from evaldrift.errors import InputError, Unavailable
from evaldrift.gate.choices import GateOptions
from evaldrift.gate.release import Candidate, GateOutcome, Past, judge_gate
from evaldrift.headline import answers_of, headline_of, next_steps_of
from evaldrift.judges.claude_labels import Labeller
from evaldrift.judges.replies import Replies
from evaldrift.policy import Policy, decide
from evaldrift.report import Check, Drift, Identity, Report, Status, unknown_group
from evaldrift.reranker import WINDOW, Level, RerankerOutcome, judge_reranker
from evaldrift.sources import NoArtifact
from evaldrift.state.recall import Memory, StateOptions
from evaldrift.state.renewal import Learned, renews_baseline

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
    unavailable: str | None = None  # why an input that a blocking check needs was not read


def judge(session: Session, memory: Memory) -> Judged:
    settings, context = session.settings, session.context
    settings.raise_fault()
    policy, notes = _policy(session)
    replies = Replies(memory.own.claude_replies, session.disk_cache)
    inputs = load_inputs(session)

    drift = assess_drift(session, inputs)
    gate = _gate(session, inputs, memory, drift, replies)
    reranker = _reranker(session, inputs, memory)
    measured = gate.checks + reranker.checks + drift.checks
    if not measured:
        raise InputError(inputs.missing(*inputs.unavailable) or _NOTHING_TO_CHECK)
    decision = decide(measured + _state_checks(memory), policy)
    checks, code = decision.checks, decision.exit_code

    launch = None if memory.writer == "change" else reranker.launch
    learned = Learned(launch=launch, claude_replies=dict(replies))
    if gate.baselines and renews_baseline(checks, code, memory, settings.options(StateOptions)):
        stamp: dict[str, Any] = {"sha": context.sha, "accepted": decision.accepted}
        baselines = [replace(baseline, **stamp) for baseline in gate.baselines]
        learned = replace(learned, baselines=baselines, grouping=gate.grouping)
        notes += ["This run is the new baseline."] if settings.state else []

    report = Report(
        name=memory.name,
        date=policy.today.isoformat(),
        status=decision.status(drift.drift),
        exit_code=code,
        headline=headline_of(checks, code, drift.drift),
        answers=answers_of(checks, code, drift.drift, gate.gates),
        next_steps=next_steps_of(checks),
        error=decision.cause,
        checks=checks,
        drift=drift.drift,
        gate=gate.gates[0] if gate.gates else None,
        other_gates=gate.gates[1:],
        generation=gate.generation,
        reranker=reranker.figures,
        inputs=[input_note(setting, stats) for setting, stats in inputs.stats.items()],
        notes=gate.notes + drift.notes + notes,
        run_url=context.run_url,
    )
    needed = {check.detail for check in checks if check.blocking and check.essential}
    unread = needed & {memory.failure, *map(str, inputs.unavailable.values())}
    return Judged(report, gate.score_rows, learned, decision.accepted, min(unread, default=None))


def assess_drift(session: Session, inputs: Inputs) -> DriftOutcome:
    settings = session.settings
    if settings.prod is None and settings.prod_embeddings is None:
        return DriftOutcome()
    if why := inputs.missing("eval", "eval-embeddings", "prod", "prod-embeddings"):
        return DriftOutcome([unknown_group("drift", "Drift", why)])
    evals = eval_side(inputs.eval_set, inputs.eval_vectors)
    prod = prod_side(inputs.traffic, inputs.prod_vectors, settings.sample_size, settings.seed)
    if not evals or not prod:
        return DriftOutcome(notes=["Drift was not judged, since there is no `eval`."])
    options = settings.options(DriftOptions, intents=load_intents(settings.intents))
    # Labels derive from production text, so they stay out of the state.
    labels = Replies({}, session.disk_cache)
    labeller = Labeller(settings.claude_labels or (), session.claude, labels)
    try:
        found = judge_drift(evals, prod, options, session.encoder, settings.seed, labeller)
    except Unavailable as error:  # Claude's key, on a fork.
        return DriftOutcome([unknown_group("drift", "Drift", str(error))])
    return replace(found, checks=found.checks + _age(session, inputs, "prod"))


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


def _gate(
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
    candidate = Candidate(
        inputs.results, inputs.eval_set, inputs.qrels, inputs.eval_vectors, drift.covered
    )
    past, options = _past(session, inputs, memory, drift.drift), settings.options(GateOptions)
    claude = session.claude, replies
    return judge_gate(candidate, past, options, session.encoder, settings.seed, claude)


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


def _reranker(session: Session, inputs: Inputs, memory: Memory) -> RerankerOutcome:
    settings = session.settings
    source = "prod" if settings.reranker_scores is None else "reranker-scores"
    stated = settings.reranker_baseline
    launch = memory.own.launch if stated is None else Level(stated)
    named = any(chosen.group == "reranker" for chosen in settings.fail_on or ())
    expected = source != "prod" or launch or settings.reranker_field or named
    if settings.value(source) is None or (inputs.reranker is None and not expected):
        return RerankerOutcome()
    if why := inputs.missing(source):
        return RerankerOutcome([unknown_group("reranker", "Reranker watch", why)])
    found = judge_reranker(inputs.reranker, launch, settings.max_reranker_drop)
    if found.figures is None or found.figures.n < WINDOW:
        return found
    identity, title = Identity("reranker", "reranker", part="age"), "Age of the reranker scores"
    ages = [replace(age, identity=identity, title=title) for age in _age(session, inputs, source)]
    return replace(found, checks=found.checks + ages)


def _age(session: Session, inputs: Inputs, setting: str) -> list[Check]:
    newest = inputs.newest(setting)
    return [check_age(newest, session.now, session.settings.max_age)] if newest else []


def _state_checks(memory: Memory) -> list[Check]:
    if memory.failure:
        return [unknown_group("state", "State", memory.failure)]
    if memory.loss:
        identity = Identity("state", "state")
        return [Check(identity, "State", Status.WARN, memory.loss, value_text="incomplete")]
    return []
