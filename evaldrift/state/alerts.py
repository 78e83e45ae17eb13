"""When Slack hears of a run."""

from dataclasses import dataclass

from evaldrift.report import Report, Status

_WHOLE_RUN = "run"


@dataclass(frozen=True)
class Alert:
    due: bool
    recovered: bool
    still_open: list[str]  # groups in trouble that no measured pass has cleared


def alert_for(report: Report, open_alerts: list[str]) -> Alert:
    troubled = {c.group for c in report.checks if c.status in (Status.FAIL, Status.UNKNOWN)}
    if report.error and not troubled:
        troubled = {_WHOLE_RUN}
    # A waived check measured no pass.
    unproven = {check.group for check in report.checks if check.waived} | troubled
    passed = {c.group for c in report.checks if c.status is Status.PASS} - unproven
    cleared = passed | {_WHOLE_RUN, "state"} if passed else set()
    still_open = sorted((set(open_alerts) - cleared) | troubled)
    recovered = bool(open_alerts) and not still_open
    return Alert(bool(troubled) or recovered, recovered, still_open)
