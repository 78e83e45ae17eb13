"""`evaldrift refresh`: propose production queries to label."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from evaldrift import readers
from evaldrift.commands.session import open_sources
from evaldrift.errors import InputError
from evaldrift.github.context import Context
from evaldrift.github.workspace import relative_to_workspace
from evaldrift.publishers.files import write_atomically
from evaldrift.publishers.runner import add_summary, set_outputs
from evaldrift.records import SourceFile, Traffic
from evaldrift.renderers.document import Bullets, Paragraph, Section, Table, section
from evaldrift.renderers.markdown import MAX_SUMMARY_BYTES, render_markdown
from evaldrift.renderers.terminal import print_sections, progress_bar
from evaldrift.settings import Settings, parse_settings
from evaldrift.stages.inputs import fetch, read_options, time_span
from evaldrift.stages.proposal import Proposal, Reading, propose
from evaldrift.stages.tools import Tools
from evaldrift.wording import figure, percent, queries, quoted

DEFAULT_WINDOW = timedelta(days=30)


def refresh(given: Mapping[str, str], env: Mapping[str, str]) -> int:
    settings, context = parse_settings(given), Context.from_env(env)
    if settings.eval is None or settings.prod is None or settings.to is None:
        raise InputError("`refresh` needs `eval`, `prod` and `to`, the new file to write.")
    options = read_options(settings)
    with open_sources(settings, context) as sources, progress_bar() as progress:
        traffic, notes = _read_traffic(fetch(settings, sources, "prod"), settings)
        eval_files = fetch(settings, sources, "eval")
        eval_set = readers.read_eval(eval_files, options)
        _refuse_to_overwrite(settings.to, eval_files, options)
        tools = Tools(settings, {}, progress)
        proposal = propose(
            [query.text for query in eval_set.queries], traffic.texts, settings, tools
        )
        if proposal.texts:
            write_atomically(
                settings.to, _shaped(eval_files[0], proposal.texts, settings.to, options)
            )

    sections = _sections(proposal, settings.to, settings.count, notes)
    add_summary(env, render_markdown(sections, MAX_SUMMARY_BYTES))
    set_outputs(
        env,
        {
            "status": "pass",
            "verdict": proposal.before.verdict,
            "overlap": f"{proposal.before.overlap:.4f}",
            "uncovered-share": f"{proposal.before.coverage.share:.4f}",
            "report-path": relative_to_workspace(settings.to, context) if proposal.texts else "",
        },
    )
    print_sections(sections)
    return 0


def _read_traffic(files: list[SourceFile], settings: Settings) -> tuple[Traffic, list[str]]:
    def read(window: timedelta | None) -> Traffic:
        start, end = time_span(settings, window, settings.as_of or datetime.now(UTC))
        size, seed = settings.sample_size, settings.seed
        options = read_options(settings)
        return readers.read_production(
            files, options, start=start, end=end, sample_size=size, seed=seed
        )

    try:
        return read(settings.window or DEFAULT_WINDOW), []
    except readers.NoTimestamps:
        if settings.window:
            raise
        return read(None), ["`prod` has no times, so all its rows were used, not the last 30 days."]


def _shaped(
    like: SourceFile, texts: Sequence[str], to: Path, options: readers.ReadOptions
) -> bytes:
    with TemporaryDirectory() as scratch:
        readers.write_like(like, texts, Path(scratch, to.name), options)
        return Path(scratch, to.name).read_bytes()


def _refuse_to_overwrite(
    to: Path, eval_files: list[SourceFile], options: readers.ReadOptions
) -> None:
    """Only an earlier proposal that nobody has touched may be replaced."""
    if not to.exists() or (to.is_file() and not to.stat().st_size):
        return
    if any(to.samefile(file.path) for file in eval_files):
        raise InputError(
            "`to` is the eval set, which `refresh` never writes over. Name a new file."
        )
    try:
        earlier = readers.read_eval([SourceFile(to, str(to))], replace(options, strip_pattern=None))
        texts = [query.text for query in earlier.queries]
        untouched = to.read_bytes() == _shaped(eval_files[0], texts, to, options)
    except InputError:
        untouched = False
    if not untouched:
        raise InputError(
            f"`{to}` exists and may hold someone's labels. Move it, or name a new file."
        )


def _sections(proposal: Proposal, to: Path, asked: int, notes: list[str]) -> list[Section]:
    def row(title: str, reading: Reading) -> list[str]:
        found = reading.coverage
        uncovered = f"{percent(found.share)} ({percent(found.low)} to {percent(found.high)})"
        return [title, reading.verdict.capitalize(), figure(reading.overlap), uncovered]

    n = len(proposal.texts)
    if not n:
        return section("Nothing to propose", Paragraph("The eval set already holds these queries."))
    notes = notes + [f"Production had no more than {n:,} new, distinct queries to pick from."] * (
        n < asked
    )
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
        Bullets("Details", notes),
    )
