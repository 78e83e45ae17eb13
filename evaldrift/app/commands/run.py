"""`evaldrift run`: run the checks, save the reports and the state, and publish the result."""

from collections.abc import Mapping

from evaldrift.app.error_messages import error_message
from evaldrift.app.pipeline import Judged, judge
from evaldrift.app.recording import NotSaved, check_outputs, recall_state, record
from evaldrift.app.session import open_session
from evaldrift.app.settings import Settings
from evaldrift.app.showing import show, unjudged
from evaldrift.renderers.terminal import progress_bar


def main(settings: Settings, env: Mapping[str, str]) -> int:
    with progress_bar() as progress, open_session(settings, env, progress=progress) as session:
        memory = recall_state(session)
        try:
            check_outputs(session, memory)
            judged = judge(session, memory)
        except Exception as error:  # Whatever went wrong, the summary must say so.
            judged = Judged(unjudged(error_message(error, env), memory.name, session))
    notices: list[str] = []
    try:
        report = record(session, memory, judged, notices)
    except NotSaved as failure:
        report = failure.report
    show(report, notices, session, env)
    return report.exit_code
