"""What the team allows: acceptance, waivers and `fail-on`, applied once, and the exit code."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from evaldrift.errors import InputError
from evaldrift.metrics import score_name
from evaldrift.records import Waiver
from evaldrift.report import EVERY_CHECK, Cause, Check, Drift, Excuse, Identity, Status
from evaldrift.wording import label_key, listed, quoted

PASSED, BREACHED, COULD_NOT_JUDGE = 0, 1, 2
GATE_GROUPS = ("floor", "regression")
# The warnings of these groups become breaches when `fail-on` names them, which `all` does not.
_OPT_IN_GROUPS = ("satisfaction",)
# A rewritten eval set or a first run can be accepted. An unreadable baseline cannot.
_ACCEPTABLE_CAUSES = (Cause.NOT_COMPARABLE, Cause.NO_BASELINE)
_SUGGESTED_WAIVER = timedelta(days=14)


@dataclass(frozen=True)
class Policy:
    today: date
    fail_on: Sequence[Identity] = (EVERY_CHECK,)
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
    _refuse_idle_names(measured, policy.fail_on)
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


def _refuse_idle_names(checks: Sequence[Check], fail_on: Sequence[Identity]) -> None:
    """A mistyped name would let everything through."""
    ran = [check.identity for check in checks]
    gated = {(own.metric, own.cluster or own.part) for own in ran if own.group in GATE_GROUPS}
    metrics = sorted({metric for metric, _ in gated if metric})
    for chosen in fail_on:
        parts = sorted({part for metric, part in gated if part and metric == chosen.metric})
        if chosen.metric and metrics and chosen.metric not in metrics:
            raise _idle(chosen, f"The gated metrics are {listed(metrics)}.")
        if chosen.cluster and parts and label_key(chosen.cluster) not in map(label_key, parts):
            raise _idle(chosen, f"That metric is gated on {listed(parts, 12)}.")
    groups = sorted({own.group for own in ran} - {"state"})
    if fail_on and not any(chosen.group in (*groups, EVERY_CHECK.group) for chosen in fail_on):
        raise _idle(fail_on[0], f"With these inputs, the groups of checks are {listed(groups)}.")


def _idle(chosen: Identity, choices: str) -> InputError:
    name = quoted(chosen.names[-1])
    return InputError(f"`fail-on` names {name}, which matches no check of this run. {choices}")


def _blocks(check: Check, fail_on: Sequence[Identity]) -> bool:
    if _is_chosen(check, fail_on) or (EVERY_CHECK in fail_on and check.group not in _OPT_IN_GROUPS):
        return True
    groups = {chosen.group for chosen in fail_on}
    if check.identity.kind == "scored":  # Neither gate can be believed without scores.
        return not groups.isdisjoint(GATE_GROUPS)
    return bool(groups) if check.group == "state" else check.essential and check.group in groups


def _is_chosen(check: Check, fail_on: Sequence[Identity]) -> bool:
    return any(_is_named(check, chosen.names[-1]) for chosen in fail_on)


def _excused(check: Check, policy: Policy) -> Check:
    is_opt_in = check.group in _OPT_IN_GROUPS
    if is_opt_in and check.status is Status.WARN and _is_chosen(check, policy.fail_on):
        check = replace(check, status=Status.FAIL)
    failed = check.status is Status.FAIL
    is_acceptable = failed or check.cause in _ACCEPTABLE_CAUSES
    if policy.accept and check.group == "regression" and is_acceptable:
        note = f"Accepted as the new baseline: {quoted(policy.accept, 300)}"
        excuse = Excuse(note, is_acceptance=True)
        return replace(check, status=Status.WARN, excuse=excuse, next_step=None)
    if not failed:
        return check
    waivers = (waiver for waiver in policy.waivers if _waives(waiver, check))
    latest = max(waivers, key=lambda waiver: waiver.expires, default=None)
    if latest and latest.expires >= policy.today:
        note = f"Waived until {latest.expires}: {quoted(latest.reason, 300)}"
        return replace(check, status=Status.WARN, excuse=Excuse(note), next_step=None)
    lapsed = f" Its waiver expired on {latest.expires}." if latest else ""
    suggestion = (
        f"- check: {json.dumps(check.name, ensure_ascii=False)}\n"
        f"  reason: WHY THIS IS ACCEPTABLE\n"
        f"  expires: {policy.today + _SUGGESTED_WAIVER}"
    )
    return replace(check, next_step=f"{check.next_step or ''}{lapsed}".strip(), waiver=suggestion)


def _waives(waiver: Waiver, check: Check) -> bool:
    elsewhere = waiver.cluster and label_key(waiver.cluster) != label_key(check.cluster or "")
    return not elsewhere and (waiver.check is None or _is_named(check, waiver.check))


def _is_named(check: Check, typed: str) -> bool:
    kind, *rest = typed.split("/", 2)
    spellings = {typed, "/".join([kind, *map(score_name, rest[:1]), *rest[1:]])}
    return not set(map(label_key, spellings)).isdisjoint(map(label_key, check.identity.names))
