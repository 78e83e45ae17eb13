"""What a judged run leaves behind: the files, the state and, last of all, an alert."""

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from evaldrift.app.failure import explain
from evaldrift.app.pipeline import Judged
from evaldrift.app.screening import LOCAL_FILES
from evaldrift.app.session import Session
from evaldrift.app.settings import DECLARED, Settings
from evaldrift.errors import InputError
from evaldrift.files import is_among
from evaldrift.policy import COULD_NOT_JUDGE
from evaldrift.publishers.report_files import (
    NEW_SCORES,
    REPORTS,
    SCORES,
    check_out,
    supersede_reports,
    write_reports,
)
from evaldrift.publishers.slack import post_to_slack
from evaldrift.renderers.report_json import render_scores
from evaldrift.renderers.slack_message import render_slack
from evaldrift.report import Report, Status
from evaldrift.sources.paths import existing_files
from evaldrift.state.alerts import Alert, alert_for
from evaldrift.state.recall import Memory, StateOptions, recall
from evaldrift.state.renewal import (
    NEW_BASELINE,
    baseline_notes,
    history_line,
    with_alerts,
    with_run,
)
from evaldrift.state.saving import check_state_writable, save_state

_HISTORY_IN_REPORT = 400


class NotSaved(InputError):
    """`report` is the run's final outcome, which says so."""

    def __init__(self, report: Report) -> None:
        super().__init__(report.error)
        self.report = report


def recall_state(session: Session) -> Memory:
    return recall(_state_options(session), session.context, session.sources)


def input_files(settings: Settings, more: Iterable[str] = ()) -> list[Path]:
    """Found from the settings, so that a run which fails before reading them spares them too."""
    names = [name for name, declared in DECLARED.items() if declared.is_source]
    specs = [*(settings.value(name) for name in (*names, *LOCAL_FILES)), *more]
    return [path for spec in specs if spec for path in existing_files(str(spec))]


def check_outputs(session: Session, memory: Memory) -> None:
    """Refuse, before the work is done, whatever `record` would."""
    inputs = input_files(session.settings)
    if session.out:
        scores = [_scores_name(session.out, inputs)] if session.settings.results else []
        check_out(session.out, [*REPORTS, *scores], inputs)
    check_state_writable(memory, _state_options(session), inputs)


def record(session: Session, memory: Memory, judged: Judged, notices: list[str]) -> Report:
    """The report with its history. What could not be delivered is added to `notices`."""
    settings, options = session.settings, _state_options(session)
    inputs = [*input_files(settings), *judged.read]
    line = history_line(judged.report, session.context, judged.accepted)
    notes = [note for note in judged.report.notes if note != NEW_BASELINE]
    unsaved = replace(judged.report, notes=notes, history=memory.own.history[-_HISTORY_IN_REPORT:])
    report = replace(
        unsaved,
        notes=notes + baseline_notes(memory, judged.learned, options),
        history=[*unsaved.history, line][-_HISTORY_IN_REPORT:],
    )
    was_open = memory.own.open_alerts
    alert = alert_for(report, was_open)
    # An alert stays open until Slack has heard that it is over.
    pending = sorted({*was_open, *alert.still_open}) if settings.slack_webhook else was_open
    try:
        # The state goes last, so that a run which exits 2 here moves no baseline.
        if session.out:
            scores = _scores_file(session.out, judged, inputs, notices)
            write_reports(report, session.out, scores, inputs)
        run = with_run(memory, judged.learned, line, pending)
        memory = save_state(memory, run, options, inputs)
    except Exception as error:
        report = not_saved(unsaved, error, session, inputs)
        _send(alert_for(report, was_open), report, settings, notices)
        raise NotSaved(report) from error
    if _send(alert, report, settings, notices) and alert.still_open != pending:
        try:
            save_state(memory, with_alerts(alert.still_open), options, inputs)
        except (InputError, OSError) as error:
            notices.append(f"Slack may hear of this recovery again. {explain(error, os.environ)}")
    return report


def save_report(
    report: Report, out: Path, more: dict[str, str], inputs: Collection[Path] = ()
) -> None:
    write_reports(report, out, more, inputs)


def not_saved(
    report: Report, error: Exception, session: Session, inputs: Collection[Path]
) -> Report:
    """What was measured is still shown, and a breach is still a breach."""
    cause = explain(error, os.environ)
    causes = [report.error, "This run was not saved.", cause if cause != report.error else None]
    report = replace(report, status=Status.FAIL, error=" ".join(filter(None, causes)))
    if not report.exit_code:
        report = replace(report, exit_code=COULD_NOT_JUDGE, headline="Could not save this run")
    if session.out:
        supersede_reports(report, session.out, inputs)
    return report


def _state_options(session: Session) -> StateOptions:
    return session.settings.options(StateOptions, out=session.out)


def _scores_name(out: Path, inputs: Collection[Path]) -> str:
    return NEW_SCORES if is_among(out / SCORES, inputs) else SCORES


def _scores_file(
    out: Path, judged: Judged, inputs: Collection[Path], notices: list[str]
) -> dict[str, str]:
    # A run without scores must not wipe the file that the next one takes as `baseline`.
    if not judged.score_rows and (out / SCORES).exists():
        return {}
    if (name := _scores_name(out, inputs)) != SCORES:
        notices.append(
            f"`{SCORES}` was an input, so this run's scores are in `{name}`. If it is your "
            "`baseline`, copy them over it to move on, or set `state`, which does that for you."
        )
    return {name: render_scores(judged.score_rows)}


def _send(alert: Alert, report: Report, settings: Settings, notices: list[str]) -> bool:
    """Whether Slack now knows all that it should."""
    if settings.slack_webhook == "":
        notices.append(
            "`slack-webhook` is set but empty, so no alert can be sent. Check the secret."
        )
    if not settings.slack_webhook:
        return False
    if alert.due or settings.slack_on == "always":
        message = render_slack(report, recovered=alert.recovered)
        if notice := post_to_slack(settings.slack_webhook, message):
            notices.append(notice)
            return False
    return True
