"""`evaldrift run`: judge, remember, publish."""

import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

from evaldrift.checks.alerts import alert_for
from evaldrift.checks.outcome import COULD_NOT_JUDGE
from evaldrift.commands.failure import explain
from evaldrift.commands.session import open_sources
from evaldrift.github.client import GitHub
from evaldrift.github.context import Context
from evaldrift.github.workspace import relative_to_workspace
from evaldrift.pipeline import Judged, judge
from evaldrift.publishers.comment import MAX_BODY, post_comment
from evaldrift.publishers.files import write_atomically
from evaldrift.publishers.runner import add_summary, set_outputs
from evaldrift.publishers.slack import post_to_slack
from evaldrift.renderers.annotations import annotation, render_annotations
from evaldrift.renderers.document import Section
from evaldrift.renderers.markdown import MAX_SUMMARY_BYTES, render_markdown
from evaldrift.renderers.overview import sections_of
from evaldrift.renderers.page import render_page
from evaldrift.renderers.report_json import render_report, render_scores
from evaldrift.renderers.slack import render_slack
from evaldrift.renderers.terminal import print_sections, progress_bar
from evaldrift.report import Report, Status
from evaldrift.settings import Settings, parse_settings, salvage_settings
from evaldrift.state.recall import Memory, recall
from evaldrift.state.renewal import history_line, remember

_HISTORY_IN_REPORT = 400


def run(given: Mapping[str, str], env: Mapping[str, str]) -> int:
    context = Context.from_env(env)
    settings = salvage_settings(given)
    now = settings.as_of or datetime.now(UTC)
    with open_sources(settings, context) as sources, progress_bar() as progress:
        memory = recall(settings, context, sources)
        try:
            judged = judge(parse_settings(given), context, sources, memory, now, progress)
        except Exception as error:  # Whatever went wrong, the summary must say so.
            judged = Judged(_unjudged(explain(error, env), memory, context, now))
    line = history_line(judged.report, context, judged.accepted)
    report = replace(judged.report, history=[*memory.own.history, line][-_HISTORY_IN_REPORT:])

    notices, open_alerts = _alert(report, memory, settings)
    try:
        remember(memory, judged.learned, report, open_alerts, settings)
        _save(report, judged, settings)
    except Exception as error:
        report = _unjudged(f"The report was not saved. {explain(error, env)}", memory, context, now)
    notices += _comment(report, settings, context, env)
    _show(report, notices, settings, context, env)
    return report.exit_code


def _unjudged(cause: str, memory: Memory, context: Context, now: datetime) -> Report:
    day, url = now.date().isoformat(), context.run_url
    return Report(
        memory.name, day, Status.FAIL, COULD_NOT_JUDGE, "Could not judge", error=cause, run_url=url
    )


def _save(report: Report, judged: Judged, settings: Settings) -> None:
    sections = sections_of(report)
    contents = {
        "report.json": render_report(report),
        "summary.md": render_markdown(sections, MAX_SUMMARY_BYTES),
        "report.html": render_page(report, sections),
    }
    # A run without scores must not wipe the file that the next one takes as `baseline`.
    if judged.score_rows or not (settings.out / "scores.jsonl").exists():
        contents["scores.jsonl"] = render_scores(judged.score_rows)
    for name, text in contents.items():
        write_atomically(settings.out / name, text.encode())


def _alert(report: Report, memory: Memory, settings: Settings) -> tuple[list[str], list[str]]:
    """Notices, and the alerts that are open afterwards."""
    was_open = memory.own.open_alerts
    if settings.slack_webhook is None:
        return [], was_open
    if not settings.slack_webhook:
        return [
            "`slack-webhook` is set but empty, so no alert can be sent. Check the secret."
        ], was_open
    alert = alert_for(report, was_open)
    if not alert.due and settings.slack_on != "always":
        return [], alert.still_open
    notice = post_to_slack(settings.slack_webhook, render_slack(report, recovered=alert.recovered))
    return ([notice], sorted({*was_open, *alert.still_open})) if notice else ([], alert.still_open)


def _comment(
    report: Report, settings: Settings, context: Context, env: Mapping[str, str]
) -> list[str]:
    if not settings.comment or context.pull_request is None:
        return []
    if not settings.github_token:
        return ["The pull request comment was not posted, since there is no `github-token`."]
    step = [context.workflow, context.job, env.get("GITHUB_ACTION"), report.name, settings.matrix]
    body = render_markdown(sections_of(report), MAX_BODY, report.run_url)
    github = GitHub(context, settings.github_token)
    notice = post_comment(github, context.pull_request, identity=json.dumps(step), body=body)
    return [notice] if notice else []


def _show(
    report: Report, notices: list[str], settings: Settings, context: Context, env: Mapping[str, str]
) -> None:
    sections = sections_of(replace(report, notes=report.notes + notices))
    add_summary(env, render_markdown(sections, MAX_SUMMARY_BYTES))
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
            "report-path": relative_to_workspace(settings.out / "report.json", context),
        },
    )
    print_sections([*sections, Section(f"Reports are in {settings.out}", [])])
    if context.in_actions:
        commands = [annotation("notice", "evaldrift", notice) for notice in notices]
        print("\n".join(render_annotations(report) + commands))
