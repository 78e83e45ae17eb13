"""GitHub's workflow commands, which put errors and warnings on the page of a run."""

from evaldrift.renderers.escaping import log_text
from evaldrift.report import Check, Report, Status

# The runner keeps ten of each kind per step, and cuts each at 4,096 characters.
_MOST_OF_A_KIND = 10
_MOST_CHARACTERS = 1_300  # Escaping can make a text three times as long.


def render_annotations(report: Report) -> list[str]:
    errors = []
    warnings = []
    if report.error:
        errors.append(annotation("error", "Could not judge", report.error))
    for check in report.checks:
        if check.status is Status.FAIL and check.blocking:
            errors.append(annotation("error", check.title, _message(check)))
        elif check.status.needs_attention and check.detail and not check.in_error:
            warnings.append(annotation("warning", check.title, _message(check)))
    return errors[:_MOST_OF_A_KIND] + warnings[:_MOST_OF_A_KIND]


def annotation(kind: str, title: str, message: str) -> str:
    escaped_title = _escaped(title).replace(":", "%3A").replace(",", "%2C")
    return f"::{kind} title={escaped_title}::{_escaped(message)}"


def _message(check: Check) -> str:
    return " ".join(text for text in (check.detail, check.waived, check.next_step) if text)


def _escaped(text: str) -> str:
    return log_text(text)[:_MOST_CHARACTERS].replace("%", "%25")
