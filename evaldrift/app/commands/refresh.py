"""`evaldrift refresh`: propose production queries to label."""

from collections.abc import Mapping
from pathlib import Path

from evaldrift.app.refreshing import refresh
from evaldrift.app.session import open_session
from evaldrift.app.settings import Settings
from evaldrift.errors import InputError
from evaldrift.github.workspace import relative_to_workspace
from evaldrift.publishers.runner import add_summary, set_outputs
from evaldrift.renderers.document import Bullets, Paragraph, Section, Table, section
from evaldrift.renderers.markdown import MAX_SUMMARY_BYTES, render_markdown
from evaldrift.renderers.terminal import print_sections, progress_bar
from evaldrift.report import Proposal, Standing
from evaldrift.wording import figure, percent, queries, quoted


def main(settings: Settings, env: Mapping[str, str]) -> int:
    settings.raise_fault()
    if settings.to is None:
        raise InputError("`refresh` needs `eval`, `prod` and `to`, the new file to write.")
    with progress_bar() as progress, open_session(settings, env, progress=progress) as session:
        proposal = refresh(session)
    sections = _sections(proposal, settings.to)
    add_summary(env, render_markdown(sections, MAX_SUMMARY_BYTES))
    written = relative_to_workspace(settings.to, session.context)
    set_outputs(
        env,
        {
            "status": "pass",
            "verdict": proposal.before.verdict,
            "overlap": f"{proposal.before.overlap:.4f}",
            "uncovered-share": f"{proposal.before.uncovered.share:.4f}",
            "report-path": written if proposal.queries else "",
        },
    )
    print_sections(sections)
    return 0


def _sections(proposal: Proposal, to: Path) -> list[Section]:
    def row(title: str, standing: Standing) -> list[str]:
        found = standing.uncovered
        uncovered = f"{percent(found.share)} ({percent(found.low)} to {percent(found.high)})"
        return [title, standing.verdict.capitalize(), figure(standing.overlap), uncovered]

    n = len(proposal.queries)
    if not n:
        return section("Nothing to propose", Paragraph("The eval set already holds these queries."))
    steps = [
        "Read it before sharing: e-mail addresses, phone and card numbers are masked, names not.",
        "Label the queries, add them to the eval set, and run `evaldrift run` again.",
    ]
    return section(
        f"Proposed {queries(n)} to label in {quoted(str(to))}",
        Paragraph(
            f"Judged on {queries(proposal.held_out)} of production that were not picked from."
        ),
        Table(
            ["", "Verdict", "Overlap", "Uncovered traffic"],
            [row("Before", proposal.before), row("After", proposal.after)],
        ),
        Bullets("Next", steps),
        Bullets("Details", proposal.notes),
    )
