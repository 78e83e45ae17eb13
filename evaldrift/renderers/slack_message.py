"""A report as a Slack message, in Slack's Block Kit format."""

from typing import Any

from evaldrift.renderers.document import shortened, status_label, title_of
from evaldrift.renderers.escaping import slack_text
from evaldrift.renderers.ledger_tables import untested_themes_sentence
from evaldrift.report import Check, Report
from evaldrift.wording import NOT_MEASURED, quoted

_HEADER_LENGTH = 150
_SECTION_LENGTH = 3000
_MOST_CHECKS = 12
_MOST_STEPS = 2


def render_slack(report: Report, *, recovered: bool) -> dict[str, Any]:
    title = title_of(report)
    if recovered:
        title = f"Recovered. {title}"

    opening = [f"Eval set {quoted(report.name)}"]
    if report.error:
        opening.append(report.error)
    opening += report.answers

    drift_lines = [_check_line(check) for check in report.checks if check.group == "drift"]
    if missing := untested_themes_sentence(report.drift):
        drift_lines.append(missing)
    other_lines = [
        _check_line(check)
        for check in report.checks
        if check.group != "drift" and check.status.needs_attention
    ]
    steps = [f"Next: {step}" for step in report.next_steps[:_MOST_STEPS]]
    parts = [opening, drift_lines, shortened(other_lines, _MOST_CHECKS), steps]

    header = {"type": "plain_text", "text": slack_text(title)[:_HEADER_LENGTH]}
    blocks = [{"type": "header", "text": header}]
    blocks += [_section("\n".join(map(slack_text, lines))) for lines in parts if lines]
    if report.run_url:
        blocks.append(_section(f"<{report.run_url}|Open the run>"))
    return {"text": slack_text(f"evaldrift: {title}"), "blocks": blocks}


def _check_line(check: Check) -> str:
    line = f"{status_label(check)} · {check.title}: {check.value_text or NOT_MEASURED}"
    if check.limit is not None and check.limit_text:
        line += f" (limit {check.limit_text})"
    return line


def _section(text: str) -> dict[str, Any]:
    if len(text) > _SECTION_LENGTH:
        text = text[: _SECTION_LENGTH - 1] + "…"
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}
