"""Workflow commands that put the reds and warnings on the run's page."""

from evaldrift.renderers.escaping import log_text
from evaldrift.report import Report, Status

# The runner keeps ten of each kind per step, and cuts each at 4,096 characters.
_MOST, _LENGTH = 10, 1_300


def render_annotations(report: Report) -> list[str]:
    errors = [annotation("error", "Could not judge", report.error)] if report.error else []
    warnings = []
    for check in report.checks:
        message = " ".join(filter(None, [check.detail, check.waived, check.next_step]))
        if check.status is Status.FAIL and check.blocking:
            errors.append(annotation("error", check.title, message))
        elif check.status not in (Status.PASS, Status.SKIPPED) and check.detail not in (
            report.error or ""
        ):
            warnings.append(annotation("warning", check.title, message))
    return errors[:_MOST] + warnings[:_MOST]


def annotation(kind: str, title: str, message: str) -> str:
    title, message = (log_text(text)[:_LENGTH].replace("%", "%25") for text in (title, message))
    return f"::{kind} title={title.replace(':', '%3A').replace(',', '%2C')}::{message}"
