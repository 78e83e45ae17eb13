"""One run on today's files, which writes and sends nothing."""

from collections.abc import Mapping

from evaldrift.app.init.plan import Steps
from evaldrift.app.loading import fetch
from evaldrift.app.pipeline import Judged, judge
from evaldrift.app.recording import recall_state
from evaldrift.app.session import open_session
from evaldrift.app.settings import Settings
from evaldrift.errors import InputError
from evaldrift.policy import GATE_GROUPS
from evaldrift.renderers.terminal import progress_bar
from evaldrift.report import Status
from evaldrift.sources import ARTIFACT, is_url


def try_out(settings: Settings, steps: Steps, env: Mapping[str, str]) -> Judged:
    """Raises what would stop the workflow's first run. What only the runner has may be absent."""
    written = {"results": steps.eval_command, "prod": steps.prod_command}
    local = [
        name
        for name in ("eval", "results", "qrels", "prod")
        if (spec := settings.value(name))
        and not (written.get(name) or is_url(spec) or spec.startswith(ARTIFACT))
    ]
    with (
        progress_bar() as progress,
        open_session(settings, env, out=None, progress=progress) as session,
    ):
        for name in local:
            fetch(session, name)
        judged = judge(session, recall_state(session))
    if judged.report.gates:
        for check in judged.report.checks:
            if check.group in GATE_GROUPS and check.essential and check.status is Status.UNKNOWN:
                raise InputError(f"{check.detail} {check.next_step or ''}".strip())
    return judged
