"""The three answers: can I trust my eval score, can I ship, what do I do next."""

from dataclasses import replace

from evaldrift.drift.checks import ACTIONS, describe_uncovered
from evaldrift.drift.verdict import Verdict
from evaldrift.metrics import metric_named
from evaldrift.policy import COULD_NOT_JUDGE, PASSED
from evaldrift.report import EVERYTHING, Check, Drift, Gate, Status
from evaldrift.wording import amount, counted, movement, percent

_BLOCKED = {
    "regression": "Blocked: scores fell against the baseline",
    "floor": "Blocked: scores are under the floor",
    "reranker": "Reranker scores have fallen since launch",
}


def headline_of(checks: list[Check], exit_code: int, drift: Drift | None) -> str:
    if exit_code == COULD_NOT_JUDGE:
        return "Could not judge"
    failed = [check for check in checks if check.status is Status.FAIL]
    blocking = [check for check in failed if check.blocking]
    for group, headline in _BLOCKED.items():
        own = [check for check in blocking if check.group == group]
        if own:
            gravest = max(own, key=_gravity).headline
            return f"Blocked: {gravest}" if gravest else headline
    if drift and drift.verdict in (Verdict.STALE, Verdict.ROTTING):
        return _verdict_line(drift, checks)
    if blocking:
        return f"Drifted: {' and '.join(c.title.lower() for c in blocking)} past the limit"
    if failed:
        return f"Not blocked, but {counted(len(failed), 'check')} breached"
    if drift:
        return _verdict_line(drift, checks)
    if any(
        c.against and not c.cluster and c.status is Status.WARN and not c.waived for c in checks
    ):
        return "Not blocked, but a regression cannot be ruled out"
    measured = any(check.status is Status.PASS for check in checks)
    return "No check blocks this run" if measured else "Nothing was judged"


def _gravity(check: Check) -> tuple[bool, float]:
    """The aggregate says the most. Among clusters, the one furthest past its limit does."""
    past = 0.0 if check.value is None or check.limit is None else abs(check.value - check.limit)
    return check.cluster is None, past


def answers_of(
    checks: list[Check], exit_code: int, drift: Drift | None, gates: list[Gate]
) -> list[str]:
    answers = []
    if drift and drift.uncovered:
        verdict = Verdict(drift.verdict)
        told = headline_of(checks, exit_code, drift).startswith(verdict.capitalize())
        lead = "" if told else f"The eval set's verdict is {_verdict_line(drift, checks)}. "
        answers.append(lead + describe_uncovered(drift))
    answers += [_score_line(g) for g in gates if g.mean is not None and g.metric != "answered"]
    answers += _edits_line(gates[0]) if gates else []
    if gates and exit_code == PASSED:
        answers.append(_ship_line(checks, gates))
    return answers


def next_steps_of(checks: list[Check]) -> list[str]:
    """Blocking reds first. A cluster's step says where to look, so it replaces the aggregate's."""
    located = (check.identity for check in checks if check.cluster and check.next_step)
    aggregates = {replace(identity, cluster=None, part=EVERYTHING) for identity in located}
    useful = [check for check in checks if check.identity not in aggregates]

    def urgency(check: Check) -> tuple[bool, bool]:
        is_red = check.status in (Status.FAIL, Status.UNKNOWN)
        return not (is_red and check.blocking), check.status is not Status.FAIL

    return list(dict.fromkeys(c.next_step for c in sorted(useful, key=urgency) if c.next_step))


def _verdict_line(drift: Drift, checks: list[Check]) -> str:
    verdict = Verdict(drift.verdict)
    if drift.overlap is None:
        return "No verdict: only words and lengths were compared"
    if verdict is Verdict.UNKNOWN:
        return "Unknown: too few queries for a verdict"
    if any(
        check.identity.kind == "traffic-age" and check.status is Status.UNKNOWN for check in checks
    ):
        return f"{verdict.capitalize()} on old traffic: export a current sample"
    return f"{verdict.capitalize()}: {ACTIONS[verdict]}"


def _score_line(gate: Gate) -> str:
    title = metric_named(gate.metric).title
    title = title if title.startswith("nDCG") else title[0].upper() + title[1:]
    line = f"{title} is {amount(gate.mean, gate.raw_units)} on the eval set"
    if gate.scored < gate.n:
        line += f" ({gate.scored:,} of {gate.n:,} scored)"
    if gate.delta is not None:
        line += f", {movement(gate.delta, gate.raw_units)} against the baseline"
    if gate.anchor_delta not in (None, gate.delta):
        line += f" and {movement(gate.anchor_delta, gate.raw_units)} against the anchor"
    if gate.lower_is_better:
        line += " (lower is better)"
    if found := gate.weighted:
        mean, low, high = (amount(x, gate.raw_units) for x in (found.mean, found.low, found.high))
        line += (
            f". Weighted by the traffic it covers, it is {mean} ({low}–{high}); "
            "it cannot speak for "
            f"{percent(found.unspoken_share)} of traffic"
        )
    return line + "."


def _edits_line(gate: Gate) -> list[str]:
    edits = {"added": gate.added, "edited": gate.edited, "removed": gate.removed}
    told = ", ".join(f"{len(notes):,} {kind}" for kind, notes in edits.items() if notes)
    return [f"Eval queries not compared with the baseline: {told}."] if told else []


def _ship_line(checks: list[Check], gates: list[Gate]) -> str:
    regression = [check for check in checks if check.group == "regression"]
    if any(check.status is Status.FAIL or check.waived for check in regression):
        return "A limit against the baseline was breached, but that does not block this run."
    if any(check.against and check.status is not Status.PASS for check in regression):
        return "Some scores got worse, by no more than noise could explain."
    if all(gate.delta is not None for gate in gates):
        return "No cluster fell past its limit against the baseline."
    return "There is no baseline to compare with, so a regression would not be seen."
