"""What a judged run leaves behind: a line of history, an alert, the state and the files."""

from dataclasses import replace
from pathlib import Path

from evaldrift.app.pipeline import Judged
from evaldrift.app.session import Session
from evaldrift.app.settings import Settings
from evaldrift.files import write_atomically
from evaldrift.publishers.slack import post_to_slack
from evaldrift.renderers.overview import sections_of
from evaldrift.renderers.page import render_page
from evaldrift.renderers.report_json import render_report, render_scores
from evaldrift.renderers.slack_message import render_slack
from evaldrift.report import Report
from evaldrift.state.alerts import alert_for
from evaldrift.state.recall import Memory, StateOptions, recall
from evaldrift.state.renewal import history_line, remember

_HISTORY_IN_REPORT = 400


def recall_state(session: Session) -> Memory:
    return recall(_state_options(session), session.context, session.sources)


def record(session: Session, memory: Memory, judged: Judged, notices: list[str]) -> Report:
    """The report with its history. What could not be delivered is added to `notices`."""
    line = history_line(judged.report, session.context, judged.accepted)
    report = replace(judged.report, history=[*memory.own.history, line][-_HISTORY_IN_REPORT:])
    open_alerts = _alert(report, memory.own.open_alerts, session.settings, notices)
    remember(memory, judged.learned, report, open_alerts, _state_options(session))
    if session.out:
        # A run without scores must not wipe the file that the next one takes as `baseline`.
        keeps_scores = not judged.score_rows and (session.out / "scores.jsonl").exists()
        name = "scores.jsonl"
        if (session.out / name).resolve() in judged.read:
            name = "scores-new.jsonl"
            notices.append(
                f"`scores.jsonl` was an input, so this run's scores are in `{name}`. Copy it over "
                "to move the baseline on, or set `state`, which does that for you."
            )
        scores = {} if keeps_scores else {name: render_scores(judged.score_rows)}
        save_report(report, session.out, scores)
    return report


def save_report(report: Report, out: Path, more: dict[str, str]) -> None:
    contents = {
        "report.json": render_report(report),
        "summary.md": report.to_markdown(),
        "report.html": render_page(report, sections_of(report)),
    }
    for name, text in (contents | more).items():
        write_atomically(out / name, text.encode())


def _state_options(session: Session) -> StateOptions:
    return session.settings.options(StateOptions, out=session.out)


def _alert(
    report: Report, was_open: list[str], settings: Settings, notices: list[str]
) -> list[str]:
    """The alerts that are open afterwards."""
    if settings.slack_webhook == "":
        notices.append(
            "`slack-webhook` is set but empty, so no alert can be sent. Check the secret."
        )
    if not settings.slack_webhook:
        return was_open
    alert = alert_for(report, was_open)
    if alert.due or settings.slack_on == "always":
        message = render_slack(report, recovered=alert.recovered)
        if notice := post_to_slack(settings.slack_webhook, message):
            notices.append(notice)
            return sorted({*was_open, *alert.still_open})
    return alert.still_open
