"""The three answers: can I trust my eval score, can I ship, what do I do next."""

from dataclasses import replace

from evaldrift.drift.checks import ACTIONS, describe_uncovered
from evaldrift.drift.verdict import Verdict
from evaldrift.metrics import metric_named
from evaldrift.policy import COULD_NOT_JUDGE, PASSED
from evaldrift.report import EVERYTHING, Check, Drift, Gate, Status
from evaldrift.wording import counted, figure, percent, points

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
        if any(check.group == group for check in blocking):
            return headline
    if drift and drift.verdict in (Verdict.STALE, Verdict.ROTTING):
        return _verdict_line(drift, checks)
    if blocking:
        return f"Drifted: {' and '.join(c.title.lower() for c in blocking)} past the limit"
    if failed:
        return f"Not blocked, but {counted(len(failed), 'check')} breached"
    if drift:
        return _verdict_line(drift, checks)
    measured = any(check.status is Status.PASS for check in checks)
    return "No check blocks this run" if measured else "Nothing was judged"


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
    line = f"{title} is {figure(gate.mean)} on the eval set"
    if gate.scored < gate.n:
        line += f" ({gate.scored:,} of {gate.n:,} scored)"
    if gate.delta is not None:
        line += f", {points(gate.delta)} points against the baseline"
    if found := gate.weighted:
        line += (
            f". Weighted by the traffic it covers, it is {figure(found.mean)} "
            f"({figure(found.low)}–{figure(found.high)}); it cannot speak for "
            f"{percent(found.unspoken_share)} of traffic"
        )
    return line + "."


def _ship_line(checks: list[Check], gates: list[Gate]) -> str:
    regression = [check for check in checks if check.group == "regression"]
    if any(check.status is Status.FAIL or check.waived for check in regression):
        return "Scores fell against the baseline, but that does not block this run."
    if all(gate.delta is not None for gate in gates):
        return "No cluster fell past its limit against the baseline."
    return "There is no baseline to compare with, so a regression would not be seen."
