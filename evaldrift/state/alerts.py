"""When a run sends a Slack alert, and which alerts stay open for the next run.

An alert is open for a group of checks from when one fails or is unknown until the group passes.
"""

from dataclasses import dataclass

from evaldrift.report import Report, Status

_WHOLE_RUN = "run"


@dataclass(frozen=True)
class Alert:
    due: bool
    recovered: bool
    still_open: list[str]  # groups in trouble that no measured pass has cleared


def alert_for(report: Report, open_alerts: list[str]) -> Alert:
    checks = report.checks
    troubled = {check.group for check in checks if check.status.severity > Status.WARN.severity}
    if report.error and not troubled:
        troubled = {_WHOLE_RUN}
    waived = {check.group for check in checks if check.waived}
    cleared = {check.group for check in checks if check.status is Status.PASS} - troubled - waived
    if cleared:
        # These two have no passing check of their own. Any pass shows that the run could judge.
        cleared |= {_WHOLE_RUN, "state"}
    still_open = sorted((set(open_alerts) - cleared) | troubled)
    recovered = bool(open_alerts) and not still_open
    return Alert(bool(troubled) or recovered, recovered, still_open)
