"""From the checks to an exit code."""

from dataclasses import replace

from evaldrift.checks.verdict import Verdict
from evaldrift.checks.waivers import is_named
from evaldrift.report import Check, Drift, Status
from evaldrift.setting_values import DRIFT_CHECKS
from evaldrift.wording import quoted

PASSED, BREACHED, COULD_NOT_JUDGE = 0, 1, 2
GATE_GROUPS = ("floor", "regression")


def unknown_group(group: str, why: str) -> Check:
    """Stands for all of a group's checks when their input is unavailable."""
    title = {"drift": "Drift", "floor": "Score floor", "regression": "Regression", "state": "State"}
    return Check(
        group, group, title.get(group, "Reranker watch"), Status.UNKNOWN, why, essential=True
    )


def mark_blocking(checks: list[Check], fail_on: tuple[str, ...]) -> list[Check]:
    groups = {"drift" if name in DRIFT_CHECKS else name.split("/")[0] for name in fail_on}

    def blocks(check: Check) -> bool:
        if "all" in fail_on or any(is_named(check, name) for name in fail_on):
            return True
        if check.name.startswith("scored/"):  # Neither gate can be believed without scores.
            return bool(groups & set(GATE_GROUPS))
        if check.name == "state":
            return bool(groups - {"none"})
        return check.essential and check.group in groups

    return [replace(check, blocking=blocks(check)) for check in checks]


def accept_regressions(checks: list[Check], reason: str) -> list[Check]:
    """Rewriting the whole eval set can be accepted too. An unreadable baseline cannot."""
    note = f"Accepted as the new baseline: {quoted(reason, 300)}"
    return [
        replace(check, status=Status.WARN, waived=note, accepted=True, next_step=None)
        if check.group == "regression"
        and (check.status is Status.FAIL or check.name.endswith("/shared"))
        else check
        for check in checks
    ]


def exit_code_of(checks: list[Check], on_unknown: str) -> int:
    blocking = [check for check in checks if check.blocking]
    if any(check.status is Status.FAIL for check in blocking):
        return BREACHED
    return COULD_NOT_JUDGE if _undecided(checks, on_unknown) else PASSED


def status_of(checks: list[Check], exit_code: int, drift: Drift | None) -> Status:
    if exit_code:
        return Status.FAIL
    doubtful = any(check.status not in (Status.PASS, Status.SKIPPED) for check in checks)
    return Status.WARN if doubtful or (drift and drift.verdict == Verdict.UNKNOWN) else Status.PASS


def cause_of(checks: list[Check], on_unknown: str) -> str:
    return " ".join(list(dict.fromkeys(c.detail for c in _undecided(checks, on_unknown)))[:3])


def _undecided(checks: list[Check], on_unknown: str) -> list[Check]:
    unknown = [check for check in checks if check.blocking and check.status is Status.UNKNOWN]
    return [check for check in unknown if check.essential or on_unknown == "fail"]
