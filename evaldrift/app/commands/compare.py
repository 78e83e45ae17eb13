"""`evaldrift compare`: say which of several systems to ship. It never writes to the state."""

from collections.abc import Mapping, Sequence

from evaldrift.app.comparing import NAME, compare
from evaldrift.app.error_messages import error_message
from evaldrift.app.recording import input_files, not_saved, save_report
from evaldrift.app.session import open_session
from evaldrift.app.settings import Settings
from evaldrift.app.showing import show, unjudged
from evaldrift.publishers.report_files import REPORTS, check_out
from evaldrift.renderers.terminal import progress_bar


def main(settings: Settings, env: Mapping[str, str], *, systems: Sequence[str] = ()) -> int:
    inputs = input_files(settings, systems)
    with progress_bar() as progress, open_session(settings, env, progress=progress) as session:
        try:
            check_out(settings.out, REPORTS, inputs)
            report = compare(session, systems)
        except Exception as error:  # Whatever went wrong, the summary must say so.
            report = unjudged(error_message(error, env), NAME, session)
    try:
        save_report(report, settings.out, {}, inputs)
    except Exception as error:
        report = not_saved(report, error, session, inputs)
    show(report, [], session, env)
    return report.exit_code
