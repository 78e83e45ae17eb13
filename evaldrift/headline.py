"""The three answers: can I ship, can I trust my eval score, what do I do next."""

from dataclasses import replace

from evaldrift.drift.checks import describe_uncovered
from evaldrift.drift.verdict import Verdict
from evaldrift.metrics import metric_named
from evaldrift.policy import COULD_NOT_JUDGE, GATE_GROUPS, PASSED
from evaldrift.report import EVERYTHING, Check, Drift, Gate, Report, Satisfaction, Status
from evaldrift.wording import amount, counted, figure, movement, percent

_ACTIONS = {
    Verdict.FRESH: "trust the eval score when comparing models",
    Verdict.AGING: "add production prompts to a holdout set",
    Verdict.STALE: "rebuild the eval set before comparing models",
    Verdict.ROTTING: "stop comparing models",
}
_BLOCKED = {
    "regression": "scores fell against the baseline",
    "floor": "scores are under the floor",
    "reranker": "reranker scores have fallen since launch",
    "satisfaction": "users' experience contradicts the eval score",
}


def with_words(report: Report, *, is_change: bool) -> Report:
    """On a proposed change, what the change did comes before the state of the eval set."""
    verdict = _verdict_line(report)
    headline = _headline(report, verdict, is_change)
    trust = _trust_line(report, told=headline == verdict)
    ship = _ship_line(report)
    answers = [trust, ship] if headline == verdict else [ship, trust]
    steps = _next_steps(report.checks)
    return replace(report, headline=headline, answers=list(filter(None, answers)), next_steps=steps)


def _headline(report: Report, verdict: str | None, is_change: bool) -> str:
    if report.exit_code == COULD_NOT_JUDGE:
        return "Could not judge"
    failed = [check for check in report.checks if check.status is Status.FAIL]
    blocking = [check for check in failed if check.blocking]
    for group, usual in _BLOCKED.items():
        if own := [check for check in blocking if check.group == group]:
            return f"Blocked: {max(own, key=_gravity).headline or usual}"
    if blocking:
        if verdict and any(check.identity.kind == "overlap" for check in blocking):
            return verdict
        return f"Drifted: {' and '.join(c.title.lower() for c in blocking)} past the limit"
    drift, gate = report.drift, report.gate
    is_red = drift is not None and drift.verdict in (Verdict.STALE, Verdict.ROTTING)
    if verdict and is_red and not (is_change and gate):
        return verdict
    if breaches := [c for c in failed if c.group != "drift" or not (is_change and gate)]:
        gravest = max(breaches, key=lambda check: (check.group == "regression", _gravity(check)))
        return f"Not blocked, but {gravest.headline or counted(len(failed), 'check') + ' breached'}"
    if any(_is_open_fall(check) for check in report.checks):
        return "Not blocked, but a regression cannot be ruled out"
    if gate and _all_compared(report) and (is_change or not verdict):
        return "Ship: no regression" + " in this change" * is_change
    if verdict:
        return verdict
    measured = any(check.status is Status.PASS or check.waived for check in report.checks)
    return "No check blocks this run" if measured else "Nothing was judged"


def _gravity(check: Check) -> tuple[bool, float]:
    """The aggregate says the most. Among clusters, the one furthest past its limit does."""
    past = 0.0 if check.value is None or check.limit is None else abs(check.value - check.limit)
    return check.cluster is None, past


def _is_open_fall(check: Check) -> bool:
    is_doubt = check.status is Status.WARN and not check.waived
    return is_doubt and check.against is not None and check.cluster is None


def _all_compared(report: Report) -> bool:
    own = [check for check in report.checks if check.group in GATE_GROUPS]
    is_sound = not any(check.waived or check.status is Status.UNKNOWN for check in own)
    return is_sound and all(gate.delta is not None for gate in report.gates)


def _verdict_line(report: Report) -> str | None:
    if (drift := report.drift) is None:
        return None
    if drift.unknown_because:
        return "Unknown: the eval set could not be judged against this traffic"
    if drift.overlap is None:
        return "No verdict: only words and lengths were compared"
    verdict = Verdict(drift.verdict)
    doubt = next((c for c in report.checks if c.group == "satisfaction" and c.headline), None)
    if doubt and verdict in (Verdict.FRESH, Verdict.AGING):
        return f"{verdict.capitalize()}, but {doubt.headline}"
    return f"{verdict.capitalize()}: {_ACTIONS[verdict]}"


def _trust_line(report: Report, *, told: bool) -> str:
    drift = report.drift
    if drift is None:
        return ""
    lead = "" if told or drift.overlap is None else f"The eval set is {drift.verdict.capitalize()}."
    parts = [lead, describe_uncovered(drift)]
    if drift.out_of_scope:
        parts.append(f"{percent(drift.out_of_scope)} of all traffic is out of scope.")
    if report.satisfaction and report.satisfaction.rated:
        parts.append(_ratings_line(report.satisfaction, drift))
    return " ".join(filter(None, parts))


def _ratings_line(found: Satisfaction, drift: Drift) -> str:
    count = f"({found.rated:,} of {drift.prod_n:,} are rated)"
    uncovered_rated = found.rated * (drift.uncovered.share if drift.uncovered else 0)
    if found.covered is None or found.uncovered is None or uncovered_rated < 10:
        return f"Users rate {percent(found.overall)} of answers good {count}."
    there, elsewhere = percent(found.uncovered), percent(found.covered)
    return f"Users rate those answers {there} good, against {elsewhere} elsewhere {count}."


def _ship_line(report: Report) -> str:
    gates = report.gates
    parts = [
        _score_line(g, is_main=g is report.gate)
        for g in gates
        if g.mean is not None and g.metric != "answered"
    ]
    if gates:
        edits = {"added": gates[0].added, "edited": gates[0].edited, "removed": gates[0].removed}
        told = ", ".join(f"{len(notes):,} {kind}" for kind, notes in edits.items() if notes)
        parts += [f"Eval queries not compared with the baseline: {told}."] * bool(told)
    if report.exit_code == PASSED and any(gate.delta is None for gate in gates):
        parts.append("There is no baseline to compare with, so a regression would not be seen.")
    return " ".join(parts)


def _score_line(gate: Gate, *, is_main: bool) -> str:
    title, raw = metric_named(gate.metric).title, gate.raw_units
    title = title if title.startswith("nDCG") else title[0].upper() + title[1:]
    line = f"{title}{' (lower is better)' * gate.lower_is_better} is {amount(gate.mean, raw)}"
    if gate.scored < gate.n:
        line += f" ({gate.scored:,} of {gate.n:,} scored)"
    if gate.delta is not None:
        line += f", {movement(gate.delta, raw)} against the baseline"
    if gate.anchor_delta not in (None, gate.delta):
        line += f" and {movement(gate.anchor_delta, raw)} against the anchor"
    if is_main and gate.weighted and figure(gate.weighted.mean) != figure(gate.mean):
        line += f"; weighted by the traffic it covers, {amount(gate.weighted.mean, raw)}"
    return line + "."


def _next_steps(checks: list[Check]) -> list[str]:
    """Blocking reds first. A cluster's step says where to look, so it replaces the aggregate's."""
    located = (check.identity for check in checks if check.cluster and check.next_step)
    aggregates = {replace(identity, cluster=None, part=EVERYTHING) for identity in located}
    useful = [check for check in checks if check.identity not in aggregates]

    def urgency(check: Check) -> tuple[bool, bool, bool, float]:
        is_red = check.status in (Status.FAIL, Status.UNKNOWN)
        is_calm = not (is_red and check.blocking), check.status is not Status.FAIL
        return (
            *is_calm,
            check.group != "regression",
            -_gravity(check)[1] * (check.group in GATE_GROUPS),
        )

    return list(dict.fromkeys(c.next_step for c in sorted(useful, key=urgency) if c.next_step))
