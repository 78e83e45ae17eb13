"""Applying acceptances, waivers and `fail-on` to the checks, to get the exit code."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from evaldrift import acceptance
from evaldrift.drift.checks import AUDIT, NEW_TOPIC
from evaldrift.errors import InputError
from evaldrift.metrics import score_name
from evaldrift.records import Acceptance, Waiver
from evaldrift.report import EVERY_CHECK, MUST_PASS, Cause, Check, Drift, Excuse, Identity, Status
from evaldrift.wording import label_key, listed, quoted

PASSED, BREACHED, COULD_NOT_JUDGE = 0, 1, 2
GATE_GROUPS = ("floor", "regression")
# The warnings of these groups become breaches when `fail-on` names them, which `all` does not.
_OPT_IN_GROUPS = ("satisfaction",)
_SUGGESTED_WAIVER = timedelta(days=14)
_MOST_REASONS_IN_ERROR = 3


@dataclass(frozen=True)
class Policy:
    """What the team's settings allow."""

    today: date
    fail_on: Sequence[Identity] = (EVERY_CHECK,)
    unknown_fails: bool = False  # This is `on-unknown: fail`.
    waivers: Sequence[Waiver] = ()
    accept: str | None = None  # The reason to accept a regression as the new baseline.
    acceptances: Sequence[Acceptance] = ()
    used_acceptances: Collection[str] = ()  # The baseline has already moved by these.

    @property
    def acceptances_in_force(self) -> list[Acceptance]:
        unused = (entry for entry in self.acceptances if entry.id not in self.used_acceptances)
        return [entry for entry in unused if entry.expires >= self.today]


@dataclass(frozen=True)
class Decision:
    checks: list[Check]
    exit_code: int
    cause: str | None  # Why the run could not judge.
    accepted: str | None  # The reason why a fall was accepted, if any was.

    def status(self, drift: Drift | None) -> Status:
        if self.exit_code != PASSED:
            return Status.FAIL
        if any(check.status.needs_attention for check in self.checks):
            return Status.WARN
        if drift and drift.verdict == "unknown":
            return Status.WARN
        return Status.PASS


def decide(measured: Sequence[Check], policy: Policy) -> Decision:
    _refuse_unmatched_names(measured, policy.fail_on)
    reasons_to_accept = [_reason_to_accept(check, policy) for check in measured]
    accepted = next(filter(None, reasons_to_accept), None)
    pairs = zip(measured, reasons_to_accept, strict=True)
    checks = _with_entry_to_accept([_with_policy(*pair, policy) for pair in pairs], policy)
    blocking = [check for check in checks if check.blocking]
    if any(check.status is Status.FAIL for check in blocking):
        return Decision(checks, BREACHED, None, accepted)

    unjudged = [
        check
        for check in blocking
        if check.status is Status.UNKNOWN and (check.essential or policy.unknown_fails)
    ]
    if not unjudged:
        return Decision(checks, PASSED, None, accepted)
    # One missing input can leave several checks with the same detail, which is given only once.
    reasons = list(dict.fromkeys(check.detail for check in unjudged))[:_MOST_REASONS_IN_ERROR]
    checks = [replace(check, in_error=check.detail in reasons) for check in checks]
    return Decision(checks, COULD_NOT_JUDGE, " ".join(reasons), accepted)


def _refuse_unmatched_names(checks: Sequence[Check], fail_on: Sequence[Identity]) -> None:
    """Raise if `fail-on` names something that did not run, since a typo would block nothing."""
    gated = [check.identity for check in checks if check.group in GATE_GROUPS]
    metrics = sorted({identity.metric for identity in gated if identity.metric})
    for named in fail_on:
        if named.kind == MUST_PASS and metrics and named not in gated:
            raise _unmatched_name(named, "No eval query is marked `high_stakes`.")
        if named.metric and metrics and named.metric not in metrics:
            raise _unmatched_name(named, f"The gated metrics are {listed(metrics)}.")
        subjects = {each.cluster or each.part for each in gated if each.metric == named.metric}
        clusters = sorted(subject for subject in subjects if subject)
        if named.cluster and clusters and label_key(named.cluster) not in map(label_key, clusters):
            raise _unmatched_name(named, f"That metric is gated on {listed(clusters, 12)}.")
    groups = sorted({check.group for check in checks} - {"state"})
    if fail_on and not any(named.group in (*groups, EVERY_CHECK.group) for named in fail_on):
        choices = f"With these inputs, the groups of checks are {listed(groups)}."
        raise _unmatched_name(fail_on[0], choices)


def _unmatched_name(named: Identity, choices: str) -> InputError:
    name = quoted(named.names[-1])
    return InputError(f"`fail-on` names {name}, which matches no check of this run. {choices}")


def _reason_to_accept(check: Check, policy: Policy) -> str | None:
    is_first_run = check.cause is Cause.NO_BASELINE
    if policy.accept and (acceptance.needs_accepting(check) or is_first_run):
        return policy.accept
    if not acceptance.is_past_limit(check):
        return None
    for entry in policy.acceptances_in_force:
        if check.name in entry.falls and acceptance.covers(entry.falls[check.name], check):
            return entry.reason
    return None


def _with_entry_to_accept(checks: list[Check], policy: Policy) -> list[Check]:
    """Suggest one entry that accepts all the falls of this run."""
    if not any(map(acceptance.needs_accepting, checks)):
        return checks
    falls = [check for check in checks if acceptance.is_past_limit(check) and not check.waived]
    known = {*policy.used_acceptances, *(entry.id for entry in policy.acceptances)}
    entry = acceptance.entry_for(falls, known, policy.today + _SUGGESTED_WAIVER)
    return [replace(x, waiver=entry) if acceptance.needs_accepting(x) else x for x in checks]


def _with_policy(check: Check, reason_to_accept: str | None, policy: Policy) -> Check:
    check = replace(check, blocking=_is_blocking(check, policy.fail_on))
    is_opted_in = check.group in _OPT_IN_GROUPS and _is_in_fail_on(check, policy.fail_on)
    is_named = check.identity.kind in (NEW_TOPIC, AUDIT) and check.identity in policy.fail_on
    if (is_opted_in or is_named) and check.status is Status.WARN:
        check = replace(check, status=Status.FAIL)

    if reason_to_accept:
        text = f"Accepted as the new baseline: {quoted(reason_to_accept, 300)}"
        return _excused(check, Excuse(text, is_acceptance=True))
    if check.status is Status.FAIL:
        return _with_waivers(check, policy)
    return check


def _is_blocking(check: Check, fail_on: Sequence[Identity]) -> bool:
    if _is_in_fail_on(check, fail_on):
        return True
    if EVERY_CHECK in fail_on and check.group not in _OPT_IN_GROUPS:
        return True
    # A check that `fail-on` does not name still blocks if the named ones depend on it.
    named_groups = {named.group for named in fail_on}
    if check.identity.kind == "scored":
        return any(group in named_groups for group in GATE_GROUPS)
    if check.group == "state":
        return bool(named_groups)
    return check.essential and check.group in named_groups


def _is_in_fail_on(check: Check, fail_on: Sequence[Identity]) -> bool:
    return any(_has_name(check, named.names[-1]) for named in fail_on)


def _with_waivers(failed: Check, policy: Policy) -> Check:
    """Excuse the check if it has a waiver in force. Otherwise suggest one."""
    waivers = [waiver for waiver in policy.waivers if _applies_to(waiver, failed)]
    latest = max(waivers, key=lambda waiver: waiver.expires, default=None)
    if latest and latest.expires >= policy.today:
        text = f"Waived until {latest.expires}: {quoted(latest.reason, 300)}"
        return _excused(failed, Excuse(text))
    next_step = failed.next_step or ""
    if latest:
        next_step += f" Its waiver expired on {latest.expires}."
    suggestion = (
        f"- check: {json.dumps(failed.name, ensure_ascii=False)}\n"
        f"  reason: {acceptance.REASON_TO_FILL_IN}\n"
        f"  expires: {policy.today + _SUGGESTED_WAIVER}"
    )
    return replace(failed, next_step=next_step.strip(), waiver=suggestion)


def _excused(check: Check, excuse: Excuse) -> Check:
    return replace(check, status=Status.WARN, excuse=excuse, next_step=None)


def _applies_to(waiver: Waiver, check: Check) -> bool:
    if waiver.cluster and label_key(waiver.cluster) != label_key(check.cluster or ""):
        return False
    return waiver.check is None or _has_name(check, waiver.check)


def _has_name(check: Check, typed: str) -> bool:
    """Whether what a user typed, KIND/METRIC/CLUSTER or a start of that, means this check."""
    parts = typed.split("/", 2)
    if len(parts) > 1:
        parts[1] = score_name(parts[1])  # A metric may be typed under any of its aliases.
    spellings = {label_key(typed), label_key("/".join(parts))}
    return any(label_key(name) in spellings for name in check.identity.names)
