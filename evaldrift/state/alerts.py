"""When a run sends a Slack alert, and which alerts stay open for the next run.

An alert is open for a group of checks from when one fails or is unknown until the group passes.
A warning of a new topic is sent once: it stays open only until Slack has received it.
"""

from dataclasses import dataclass

from evaldrift.drift.checks import NEW_TOPIC
from evaldrift.report import Report, Status

_WHOLE_RUN = "run"


@dataclass(frozen=True)
class Alert:
    due: bool
    recovered: bool
    still_open: list[str]  # groups in trouble that no measured pass has cleared
    undelivered: list[str]  # what stays open if Slack does not receive this alert


def alert_for(report: Report, open_alerts: list[str], *, is_change: bool) -> Alert:
    """Decide what to tell Slack.

    A pull request sends no alert of a new topic. It saves no state, so it would repeat the alert.
    """
    checks = report.checks
    troubled = {check.group for check in checks if check.status.severity > Status.WARN.severity}
    if report.error and not troubled:
        troubled = {_WHOLE_RUN}
    waived = {check.group for check in checks if check.waived}
    cleared = {check.group for check in checks if check.status is Status.PASS} - troubled - waived
    if cleared:
        # These two have no passing check of their own. Any pass shows that the run could judge.
        cleared |= {_WHOLE_RUN, "state"}
    open_groups = set(open_alerts) - {NEW_TOPIC}
    still_open = sorted((open_groups - cleared) | troubled)
    recovered = bool(open_groups) and not still_open
    undelivered = {*open_alerts, *still_open}
    has_new_topic = not is_change and any(
        check.identity.kind == NEW_TOPIC and check.status.needs_attention for check in checks
    )
    if has_new_topic:
        undelivered.add(NEW_TOPIC)
    is_due = bool(troubled) or recovered or has_new_topic
    return Alert(is_due, recovered, still_open, sorted(undelivered))
