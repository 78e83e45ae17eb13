"""The Slack message."""

from typing import Any

from evaldrift.renderers.document import first, mark_of, title_of
from evaldrift.renderers.escaping import slack_text
from evaldrift.renderers.ledger_tables import missing_line
from evaldrift.report import Check, Report, Status
from evaldrift.wording import NOT_MEASURED, quoted

_HEADER_LENGTH, _SECTION_LENGTH, _MOST_LINES = 150, 3000, 12


def render_slack(report: Report, *, recovered: bool) -> dict[str, Any]:
    title = ("Recovered. " if recovered else "") + title_of(report)
    drift = [check for check in report.checks if check.group == "drift"]
    troubled = [
        c
        for c in report.checks
        if c.group != "drift" and c.status not in (Status.PASS, Status.SKIPPED)
    ]
    missing = missing_line(report.drift)
    parts = [
        [f"Eval set {quoted(report.name)}", *filter(None, [report.error]), *report.answers],
        [*map(_line, drift), *([missing] if missing else [])],
        first(list(map(_line, troubled)), _MOST_LINES),
        [f"Next: {step}" for step in report.next_steps[:2]],
    ]
    header = {"type": "plain_text", "text": slack_text(title)[:_HEADER_LENGTH]}
    blocks = [{"type": "header", "text": header}]
    blocks += [_section("\n".join(map(slack_text, lines))) for lines in parts if lines]
    if report.run_url:
        blocks.append(_section(f"<{report.run_url}|Open the run>"))
    return {"text": slack_text(f"evaldrift: {title}"), "blocks": blocks}


def _line(check: Check) -> str:
    limit = f" (limit {check.limit_text})" if check.limit is not None and check.limit_text else ""
    return f"{mark_of(check)} · {check.title}: {check.value_text or NOT_MEASURED}{limit}"


def _section(text: str) -> dict[str, Any]:
    shown = text if len(text) <= _SECTION_LENGTH else text[: _SECTION_LENGTH - 1] + "…"
    return {"type": "section", "text": {"type": "mrkdwn", "text": shown, "verbatim": True}}
