"""Settings in, one report out."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any

from evaldrift.checks import outcome
from evaldrift.checks.headline import answers_of, headline_of, next_steps_of
from evaldrift.checks.waivers import Waiver, apply_waivers, parse_waivers
from evaldrift.embeddings.encoder import Progress
from evaldrift.errors import InputError, Unavailable
from evaldrift.github.context import Context
from evaldrift.report import Check, Drift, Report, Status
from evaldrift.settings import Settings
from evaldrift.sources import Sources
from evaldrift.stages.drift import DriftOutcome, judge_age, judge_drift
from evaldrift.stages.gate import GateOutcome, judge_gate
from evaldrift.stages.inputs import Inputs, input_note, load_inputs
from evaldrift.stages.reranker import judge_reranker
from evaldrift.stages.sides import eval_side, prod_side
from evaldrift.stages.tools import Tools
from evaldrift.state.recall import Memory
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


def judge(
    settings: Settings,
    context: Context,
    sources: Sources,
    memory: Memory,
    now: datetime,
    progress: Progress | None,
) -> Judged:
    today = now.date()
    waivers = _waivers(settings)
    tools = Tools(settings, memory.own.claude_replies, progress)
    inputs = load_inputs(settings, sources, now)

    drift = _drift(inputs, settings, tools, now)
    gate = _gate(inputs, memory, drift, settings, tools, today)
    reranker = judge_reranker(inputs, memory, settings, now)
    checks = gate.checks + reranker.checks + drift.checks
    if not checks:
        raise InputError(inputs.missing(*inputs.unavailable) or _NOTHING_TO_CHECK)

    checks, accepted, notes = _accept(checks, settings.accept_regression, context)
    checks = apply_waivers(checks, waivers, today) + _state_checks(memory)
    checks = outcome.mark_blocking(checks, settings.fail_on)
    code = outcome.exit_code_of(checks, settings.on_unknown)

    launch = None if memory.writer == "change" else reranker.launch
    learned = Learned(launch=launch, claude_replies=dict(tools.verdicts))
    if gate.baselines and renews_baseline(checks, code, memory, settings):
        baselines = [replace(b, sha=context.sha, accepted=accepted) for b in gate.baselines]
        learned = replace(learned, baselines=baselines, grouping=gate.grouping)
        notes += ["This run is the new baseline."] if settings.state else []

    undecided = code == outcome.COULD_NOT_JUDGE
    report = Report(
        name=memory.name,
        date=today.isoformat(),
        status=outcome.status_of(checks, code, drift.drift),
        exit_code=code,
        headline=headline_of(checks, code, drift.drift),
        answers=answers_of(checks, code, drift.drift, gate.gates),
        next_steps=next_steps_of(checks),
        error=outcome.cause_of(checks, settings.on_unknown) if undecided else None,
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
    return Judged(report, gate.score_rows, learned, accepted)


def _drift(inputs: Inputs, settings: Settings, tools: Tools, now: datetime) -> DriftOutcome:
    if settings.prod is None and settings.prod_embeddings is None:
        return DriftOutcome()
    if why := inputs.missing("eval", "eval-embeddings", "prod", "prod-embeddings"):
        return DriftOutcome([outcome.unknown_group("drift", why)])
    evals, prod = eval_side(inputs), prod_side(inputs, settings, tools)
    if not evals or not prod:
        return DriftOutcome(notes=["Drift was not judged, since there is no `eval`."])
    try:
        found = judge_drift(evals, prod, settings, tools)
    except Unavailable as error:  # Claude's key, on a fork.
        return DriftOutcome([outcome.unknown_group("drift", str(error))])
    return replace(found, checks=found.checks + judge_age(inputs, "prod", "drift", settings, now))


def _gate(
    inputs: Inputs,
    memory: Memory,
    drift: DriftOutcome,
    settings: Settings,
    tools: Tools,
    today: date,
) -> GateOutcome:
    if settings.results is None:
        if settings.baseline is not None or settings.qrels is not None:
            raise InputError("`baseline` and `qrels` need `results`. Give it, or remove them.")
        return GateOutcome()
    if why := inputs.missing("eval", "results", "qrels"):
        return GateOutcome([outcome.unknown_group(group, why) for group in outcome.GATE_GROUPS])
    verdict = _latest_verdict(drift.drift, memory, today)
    return judge_gate(inputs, memory, drift.covered, verdict, settings, tools, today)


def _accept(
    checks: list[Check], reason: str | None, context: Context
) -> tuple[list[Check], str | None, list[str]]:
    """The checks, the reason if it accepted anything, and notes."""
    if not reason:
        return checks, None, []
    if context.is_change or context.event not in ("", "workflow_dispatch"):
        return checks, None, ["`accept-regression` was ignored, since this is not a manual run."]
    checks = outcome.accept_regressions(checks, reason)
    return checks, reason if any(check.accepted for check in checks) else None, []


def _waivers(settings: Settings) -> list[Waiver]:
    path = settings.waivers
    if "waivers" not in settings.given and not path.exists():
        return []
    from evaldrift.readers.config import read_config

    return parse_waivers(read_config(path, "waivers"), path)


def _latest_verdict(drift: Drift | None, memory: Memory, today: date) -> tuple[str, str] | None:
    lines = [(line.get("verdict"), line.get("date")) for line in memory.own.history]
    lines.append((drift and drift.verdict, today.isoformat()))
    known = [(str(verdict), str(day)) for verdict, day in lines if verdict not in (None, "unknown")]
    return known[-1] if known else None


def _state_checks(memory: Memory) -> list[Check]:
    if memory.failure:
        return [outcome.unknown_group("state", memory.failure)]
    if memory.loss:
        return [Check("state", "state", "State", Status.WARN, memory.loss, value_text="incomplete")]
    return []
