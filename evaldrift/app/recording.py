"""What a judged run leaves behind: the files, the state and, last of all, an alert."""

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from evaldrift.app.error_messages import error_message
from evaldrift.app.misplaced_urls import LOCAL_FILES
from evaldrift.app.pipeline import Judged
from evaldrift.app.session import Session
from evaldrift.app.settings import DECLARED, Settings
from evaldrift.errors import InputError
from evaldrift.files import is_among
from evaldrift.gate.baseline_and_anchor_rules import (
    Renewal,
    is_older_than_baseline,
    newest_baseline,
    renewal_of,
)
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
from evaldrift.state.loading import LoadedState, StateOptions, load_state
from evaldrift.state.saving import check_state_writable, save_state
from evaldrift.state.updating import add_run, history_line, set_open_alerts
from evaldrift.wording import listed

_HISTORY_IN_REPORT = 400


class NotSaved(InputError):
    """The run could not be saved. `report` is its final outcome, which says so."""

    def __init__(self, report: Report) -> None:
        super().__init__(report.error)
        self.report = report


def recall_state(session: Session) -> LoadedState:
    options = session.settings.options(StateOptions, out=session.out)
    return load_state(options, session.context, session.sources)


def input_files(settings: Settings, more: Iterable[str] = ()) -> list[Path]:
    """List them from the settings, so that a run which fails early does not overwrite them."""
    names = [name for name, declared in DECLARED.items() if declared.is_source]
    specs = [*(settings.value(name) for name in (*names, *LOCAL_FILES)), *more]
    return [path for spec in specs if spec for path in existing_files(str(spec))]


def check_outputs(session: Session, state: LoadedState) -> None:
    """Refuse, before the work is done, whatever `record` would."""
    inputs = input_files(session.settings)
    if session.out:
        scores = [_scores_name(session.out, inputs)] if session.settings.results else []
        check_out(session.out, [*REPORTS, *scores], inputs)
    check_state_writable(state, session.out, inputs)


def record(session: Session, state: LoadedState, judged: Judged, notices: list[str]) -> Report:
    """Return the report with its history. What could not be delivered is added to `notices`."""
    settings, out, state = session.settings, session.out, judged.state or state
    inputs = [*input_files(settings), *judged.input_files]
    line = history_line(judged.report, session.context, judged.accepted, state.run.is_merged)
    renewal = renewal_of(state.run, state.entry.stored_baselines, judged.additions.baselines)
    unsaved = replace(judged.report, history=state.entry.history[-_HISTORY_IN_REPORT:])
    report = replace(
        unsaved,
        notes=unsaved.notes + _state_notes(state, judged.accepted) + _renewal_notes(state, renewal),
        history=[*unsaved.history, line][-_HISTORY_IN_REPORT:],
    )
    was_open = state.entry.open_alerts
    is_change = state.run.writer == "change"
    alert = alert_for(report, was_open, is_change=is_change)
    # An alert stays open until Slack has heard that it is over.
    pending = alert.undelivered if settings.slack_webhook else was_open
    github = session.sources.github
    try:
        # The state goes last, so that a run which exits 2 here moves no baseline.
        if out:
            write_reports(report, out, _scores_file(out, judged, inputs, notices), inputs)
        update = add_run(state, judged.additions, line, pending)
        state = save_state(state, update, github, out, inputs)
        stored = state.entry.stored_baselines
        if renewal is Renewal.RENEWED and is_older_than_baseline(state.run, stored):
            # The run of a later commit finished while this one was being judged.
            notes = unsaved.notes + _renewal_notes(state, Renewal.OF_LATER_COMMIT)
            report = replace(report, notes=notes)
            if out:
                write_reports(report, out, {}, inputs)
    except Exception as error:
        report = not_saved(unsaved, error, session, inputs)
        _send_alert(alert_for(report, was_open, is_change=is_change), report, settings, notices)
        raise NotSaved(report) from error
    if _send_alert(alert, report, settings, notices) and alert.still_open != pending:
        try:
            save_state(state, set_open_alerts(alert.still_open), github, out, inputs)
        except (InputError, OSError) as error:
            notices.append(f"Slack may hear of this again. {error_message(error, os.environ)}")
    return report


def _state_notes(state: LoadedState, accepted: str | None) -> list[str]:
    is_change = state.run.writer == "change"
    if is_change and accepted and state.run.has_state:
        return [
            "The baseline did not move, so the regression is accepted for this run alone. It "
            "moves when the default branch runs with the same acceptance."
        ]
    if not is_change and state.from_artifacts:
        return [
            f"The history and baselines of the artifact {listed(state.from_artifacts)} are now on "
            "the branch. Later runs need neither the artifact nor its upload."
        ]
    return []


def _renewal_notes(state: LoadedState, renewal: Renewal) -> list[str]:
    if renewal is Renewal.UNCHANGED:
        return []
    if renewal is Renewal.OF_LATER_COMMIT:
        return ["The baseline is of a later commit, so this run did not renew it."]
    if renewal is Renewal.READ_ONLY:
        folder = state.location.folder
        return [
            f"The baseline in `{folder}` did not move: that is another run's `out`, which is only "
            f"read. To keep the state in `{folder}`, delete its `report.json`."
        ]
    notes = []
    earlier_release = newest_baseline(state.entry.stored_baselines, "release")
    if state.run.track == "release" and not earlier_release:
        notes.append("The state holds no earlier release, so later ones are held to this one.")
    return [*notes, "This run is the new baseline."]


def save_report(
    report: Report, out: Path, more: dict[str, str], inputs: Collection[Path] = ()
) -> None:
    write_reports(report, out, more, inputs)


def not_saved(
    report: Report, error: Exception, session: Session, inputs: Collection[Path]
) -> Report:
    """What was measured is still shown, and a breach is still a breach."""
    cause = error_message(error, os.environ)
    sentences = [report.error] if report.error else []
    sentences.append("This run was not saved.")
    if cause and cause != report.error:
        sentences.append(cause)
    report = replace(report, status=Status.FAIL, error=" ".join(sentences))
    if not report.exit_code:
        report = replace(report, exit_code=COULD_NOT_JUDGE, headline="Could not save this run")
    if session.out:
        supersede_reports(report, session.out, inputs)
    return report


def _scores_name(out: Path, inputs: Collection[Path]) -> str:
    return NEW_SCORES if is_among(out / SCORES, inputs) else SCORES


def _scores_file(
    out: Path, judged: Judged, inputs: Collection[Path], notices: list[str]
) -> dict[str, str]:
    # A run without scores must not wipe the file that the next one takes as `baseline`.
    if not judged.score_rows and (out / SCORES).exists():
        return {}
    name = _scores_name(out, inputs)
    if name != SCORES:
        notices.append(
            f"`{SCORES}` was an input, so this run's scores are in `{name}`. If it is your "
            "`baseline`, copy them over it to move on, or set `state`, which does that for you."
        )
    return {name: render_scores(judged.score_rows)}


def _send_alert(alert: Alert, report: Report, settings: Settings, notices: list[str]) -> bool:
    """Send the alert if one is due. Return whether Slack now knows all that it should."""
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
