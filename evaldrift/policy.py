"""What the team allows: acceptance, waivers and `fail-on`, applied once, and the exit code."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from unicodedata import normalize

from evaldrift.records import Waiver
from evaldrift.report import Check, Drift, Identity, Status
from evaldrift.wording import quoted

PASSED, BREACHED, COULD_NOT_JUDGE = 0, 1, 2
GATE_GROUPS = ("floor", "regression")
_SUGGESTED_WAIVER = timedelta(days=14)


@dataclass(frozen=True)
class Policy:
    today: date
    fail_on: Sequence[Identity] | None = None  # None is everything
    unknown_fails: bool = False
    waivers: Sequence[Waiver] = ()
    accept: str | None = None  # the reason to accept a regression as the new baseline


@dataclass(frozen=True)
class Decision:
    checks: list[Check]
    exit_code: int
    cause: str | None  # why the run could not judge
    accepted: str | None  # the reason, if it accepted anything

    def status(self, drift: Drift | None) -> Status:
        if self.exit_code:
            return Status.FAIL
        doubtful = any(check.status not in (Status.PASS, Status.SKIPPED) for check in self.checks)
        return Status.WARN if doubtful or (drift and drift.verdict == "unknown") else Status.PASS


def decide(measured: Sequence[Check], policy: Policy) -> Decision:
    checks = [
        replace(_excused(check, policy), blocking=_blocks(check, policy.fail_on))
        for check in measured
    ]
    accepted = policy.accept if any(check.accepted for check in checks) else None
    blocking = [check for check in checks if check.blocking]
    if any(check.status is Status.FAIL for check in blocking):
        return Decision(checks, BREACHED, None, accepted)
    unknown = [check for check in blocking if check.status is Status.UNKNOWN]
    causes = list(dict.fromkeys(c.detail for c in unknown if c.essential or policy.unknown_fails))
    if causes:
        return Decision(checks, COULD_NOT_JUDGE, " ".join(causes[:3]), accepted)
    return Decision(checks, PASSED, None, accepted)


def _blocks(check: Check, fail_on: Sequence[Identity] | None) -> bool:
    if fail_on is None or any(_is_named(check, chosen.names[-1]) for chosen in fail_on):
        return True
    groups = {chosen.group for chosen in fail_on}
    if check.identity.kind == "scored":  # Neither gate can be believed without scores.
        return not groups.isdisjoint(GATE_GROUPS)
    return bool(groups) if check.group == "state" else check.essential and check.group in groups


def _excused(check: Check, policy: Policy) -> Check:
    failed = check.status is Status.FAIL
    # Rewriting the whole eval set can be accepted too. An unreadable baseline cannot.
    if (
        policy.accept
        and check.group == "regression"
        and (failed or check.identity.part == "shared")
    ):
        note = f"Accepted as the new baseline: {quoted(policy.accept, 300)}"
        return replace(check, status=Status.WARN, waived=note, accepted=True, next_step=None)
    if not failed:
        return check
    waivers = (waiver for waiver in policy.waivers if _waives(waiver, check))
    latest = max(waivers, key=lambda waiver: waiver.expires, default=None)
    if latest and latest.expires >= policy.today:
        note = f"Waived until {latest.expires}: {quoted(latest.reason, 300)}"
        return replace(check, status=Status.WARN, waived=note, next_step=None)
    lapsed = f" Its waiver expired on {latest.expires}." if latest else ""
    suggestion = (
        f"- check: {json.dumps(check.name, ensure_ascii=False)}\n"
        f"  reason: WHY THIS IS ACCEPTABLE\n"
        f"  expires: {policy.today + _SUGGESTED_WAIVER}"
    )
    return replace(check, detail=check.detail + lapsed, waiver=suggestion)


def _waives(waiver: Waiver, check: Check) -> bool:
    same_cluster = waiver.cluster is None or _fold(waiver.cluster) == _fold(check.cluster or "")
    return same_cluster and (waiver.check is None or _is_named(check, waiver.check))


def _is_named(check: Check, name: str) -> bool:
    return _fold(name) in map(_fold, check.identity.names)


def _fold(name: str) -> str:
    return normalize("NFKC", name).casefold()
