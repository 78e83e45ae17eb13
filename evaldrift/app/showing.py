"""A report on the pull request, in the job summary, in the step's outputs and on the terminal."""

import json
from collections.abc import Mapping
from dataclasses import replace

from evaldrift.app.session import Session
from evaldrift.github.client import GitHub
from evaldrift.github.context import relative_to_workspace
from evaldrift.policy import COULD_NOT_JUDGE
from evaldrift.publishers.comment import MAX_BODY, post_comment
from evaldrift.publishers.runner import add_summary, set_outputs
from evaldrift.renderers.annotations import annotation, render_annotations
from evaldrift.renderers.document import Section
from evaldrift.renderers.gate_sections import withheld_section
from evaldrift.renderers.markdown import render_markdown
from evaldrift.renderers.query_tables import withheld_answers_section
from evaldrift.renderers.summary import render_summary, sections_of
from evaldrift.renderers.terminal import print_sections
from evaldrift.report import Report, Status


def unjudged(cause: str, name: str, session: Session) -> Report:
    """Return the report of a run that failed before it could measure anything."""
    return Report(
        name=name,
        date=session.now.date().isoformat(),
        status=Status.FAIL,
        exit_code=COULD_NOT_JUDGE,
        headline="Could not judge",
        error=cause,
        run_url=session.context.run_url,
    )


def show(report: Report, notices: list[str], session: Session, env: Mapping[str, str]) -> None:
    """`notices` say what could not be delivered, such as a Slack alert."""
    notices = notices + _comment_on_pull_request(report, session, env)
    with_notices = replace(report, notes=report.notes + notices)
    add_summary(env, render_summary(with_notices))
    set_outputs(env, _step_outputs(report, session))
    footer = Section(f"Reports are in {session.settings.out}", [])
    private = []
    if not session.context.in_ci:
        private = [*withheld_answers_section(report), *withheld_section(report.generation)]
    print_sections([*sections_of(with_notices), *private, footer])
    if session.context.in_actions:
        commands = [annotation("notice", "evaldrift", notice) for notice in notices]
        print("\n".join(render_annotations(report) + commands))


def _step_outputs(report: Report, session: Session) -> dict[str, str]:
    outputs = {
        "status": report.status.value,
        "verdict": "unknown",
        "overlap": "",
        "uncovered-share": "",
        "report-path": relative_to_workspace(session.settings.out / "report.json", session.context),
    }
    drift = report.drift
    if drift:
        outputs["verdict"] = drift.verdict
        if drift.overlap is not None:
            outputs["overlap"] = f"{drift.overlap:.4f}"
        if drift.uncovered:
            outputs["uncovered-share"] = f"{drift.uncovered.share:.4f}"
    return outputs


def _comment_on_pull_request(report: Report, session: Session, env: Mapping[str, str]) -> list[str]:
    """Return a notice if the comment was wanted and could not be posted."""
    settings, context = session.settings, session.context
    if not settings.comment or context.pull_request is None:
        return []
    if not settings.github_token:
        return ["The pull request comment was not posted, since there is no `github-token`."]
    # Each step keeps a comment of its own, and these values tell the steps apart.
    step = [context.workflow, context.job, env.get("GITHUB_ACTION"), report.name, settings.matrix]
    body = render_markdown(sections_of(report), MAX_BODY, report.run_url)
    github = GitHub(context, settings.github_token)
    notice = post_comment(github, context.pull_request, identity=json.dumps(step), body=body)
    return [notice] if notice else []
