"""`evaldrift refresh`: propose production queries to label."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from evaldrift.app.refreshing import refresh
from evaldrift.app.session import open_session
from evaldrift.app.settings import Settings
from evaldrift.errors import InputError
from evaldrift.github.context import relative_to_workspace
from evaldrift.publishers.runner import add_summary, set_outputs
from evaldrift.renderers.document import Bullets, Paragraph, Section, Table, section
from evaldrift.renderers.markdown import MAX_SUMMARY_BYTES, render_markdown
from evaldrift.renderers.terminal import print_sections, progress_bar
from evaldrift.report import Proposal, Standing
from evaldrift.wording import percent, queries, quoted


def main(settings: Settings, env: Mapping[str, str]) -> int:
    settings.raise_fault()
    if settings.to is None:
        raise InputError("`refresh` needs `prod` and `to`, the new file to write.")
    with progress_bar() as progress, open_session(settings, env, progress=progress) as session:
        proposal = refresh(session)
    sections = _sections(proposal, settings.to)
    add_summary(env, render_markdown(sections, MAX_SUMMARY_BYTES))
    before = proposal.before
    written = relative_to_workspace(settings.to, session.context)
    set_outputs(
        env,
        {
            "status": "pass",
            "verdict": proposal.before.verdict,
            "overlap": f"{before.overlap:.4f}" if before.uncovered else "",
            "uncovered-share": f"{before.uncovered.share:.4f}" if before.uncovered else "",
            "report-path": written if proposal.queries else "",
        },
    )
    print_sections(sections)
    return 0


def _sections(proposal: Proposal, to: Path) -> list[Section]:
    def row(title: str, standing: Standing) -> list[str]:
        share = standing.uncovered.share if standing.uncovered else None
        return [title, standing.verdict.capitalize(), percent(share)]

    details = Bullets("Details", proposal.notes)
    if not proposal.picks:
        why = (
            f"The eval set is {proposal.before.verdict.capitalize()}, and no new query fills a gap."
        )
        return section(
            "Nothing to propose", Paragraph(f"{why} `count` asks for some anyway."), details
        )
    kinds = [(pick.kind, pick.share) for pick in proposal.picks if pick.kind]
    topics = [(quoted(pick.topic), pick.share) for pick in proposal.picks if pick.topic]
    picks_by_name = Counter(kinds + topics)
    steps = [
        "Read it before sharing: contact details, card numbers and keys are masked, names not.",
        "Label the queries and add them to the eval set. Without labels, they cover nothing.",
        "If a topic is not the product's job, rule it out of scope with `label` or `review`.",
    ]
    return section(
        f"Proposed {queries(len(proposal.picks))} to label in {quoted(str(to))}",
        Table(
            ["", "Verdict", "Traffic not covered"],
            [row("Before", proposal.before), row("After", proposal.after)],
        ),
        Paragraph(
            "That is on the traffic that they were picked from. Next month's will read higher."
        ),
        Table(
            ["First kinds and topics" if kinds else "First topics", "Traffic", "Picks"],
            [[name, percent(share), str(n)] for (name, share), n in picks_by_name.items()][:10],
        ),
        Bullets("Next", steps),
        details,
    )
