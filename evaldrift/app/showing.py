"""A report on the pull request, in the job summary, in the step's outputs and on the terminal."""

import json
from collections.abc import Mapping
from dataclasses import replace

from evaldrift.app.session import Session
from evaldrift.github.client import GitHub
from evaldrift.github.workspace import relative_to_workspace
from evaldrift.policy import COULD_NOT_JUDGE
from evaldrift.publishers.comment import MAX_BODY, post_comment
from evaldrift.publishers.runner import add_summary, set_outputs
from evaldrift.renderers.annotations import annotation, render_annotations
from evaldrift.renderers.document import Section
from evaldrift.renderers.markdown import render_markdown
from evaldrift.renderers.overview import sections_of
from evaldrift.renderers.summary import render_summary
from evaldrift.renderers.terminal import print_sections
from evaldrift.report import Report, Status


def unjudged(cause: str, name: str, session: Session) -> Report:
    day, url = session.now.date().isoformat(), session.context.run_url
    headline = "Could not judge"
    return Report(name, day, Status.FAIL, COULD_NOT_JUDGE, headline, error=cause, run_url=url)


def show(report: Report, notices: list[str], session: Session, env: Mapping[str, str]) -> None:
    out, notices = session.settings.out, notices + _comment(report, session, env)
    noted = replace(report, notes=report.notes + notices)
    add_summary(env, render_summary(noted))
    drift = report.drift
    figures = {
        "overlap": drift and drift.overlap,
        "uncovered-share": drift and drift.uncovered and drift.uncovered.share,
    }
    set_outputs(
        env,
        {
            "status": report.status.value,
            "verdict": drift.verdict if drift else "unknown",
            **{name: "" if value is None else f"{value:.4f}" for name, value in figures.items()},
            "report-path": relative_to_workspace(out / "report.json", session.context),
        },
    )
    print_sections([*sections_of(noted), Section(f"Reports are in {out}", [])])
    if session.context.in_actions:
        commands = [annotation("notice", "evaldrift", notice) for notice in notices]
        print("\n".join(render_annotations(report) + commands))


def _comment(report: Report, session: Session, env: Mapping[str, str]) -> list[str]:
    settings, context = session.settings, session.context
    if not settings.comment or context.pull_request is None:
        return []
    if not settings.github_token:
        return ["The pull request comment was not posted, since there is no `github-token`."]
    step = [context.workflow, context.job, env.get("GITHUB_ACTION"), report.name, settings.matrix]
    body = render_markdown(sections_of(report), MAX_BODY, report.run_url)
    github = GitHub(context, settings.github_token)
    notice = post_comment(github, context.pull_request, identity=json.dumps(step), body=body)
    return [notice] if notice else []
