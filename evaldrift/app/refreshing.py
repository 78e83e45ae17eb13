"""Loading what `refresh` needs, and writing what it proposes."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from evaldrift import readers
from evaldrift.app.loading import fetch_rows, load_intents, read_traffic
from evaldrift.app.session import Session
from evaldrift.drift.proposal import RefreshOptions, propose
from evaldrift.errors import InputError
from evaldrift.files import write_atomically
from evaldrift.publishers.proposals import write_like
from evaldrift.records import Source, SourceFile, Traffic
from evaldrift.report import Proposal

DEFAULT_WINDOW = timedelta(days=30)


def refresh(session: Session) -> Proposal:
    settings = session.settings
    settings.raise_fault()
    if settings.eval is None or settings.prod is None:
        raise InputError("`refresh` needs `eval` and `prod`.")
    reading = settings.options(readers.ReadOptions)
    traffic, notes = _read_traffic(session)
    eval_files = fetch_rows(session, "eval")
    evals = [query.text for query in readers.read_eval(eval_files, reading).queries]
    if settings.to:
        _refuse_to_overwrite(settings.to, eval_files, reading)
    options = settings.options(
        RefreshOptions, intents=load_intents(settings.intents), count=settings.count or 50
    )
    proposal = propose(evals, traffic.texts, options, session.encoder, settings.seed)
    if settings.to and proposal.queries:
        write_atomically(
            settings.to, _shaped(eval_files[0], proposal.queries, settings.to, reading)
        )
    if 0 < (n := len(proposal.queries)) < options.count:
        notes.append(f"Production had no more than {n:,} new, distinct queries to pick from.")
    return replace(proposal, notes=notes)


def _read_traffic(session: Session) -> tuple[Traffic, list[str]]:
    files, window = fetch_rows(session, "prod"), session.settings.window
    try:
        return read_traffic(session, files, window or DEFAULT_WINDOW), []
    except readers.NoTimestamps:
        if window:
            raise
        note = "`prod` has no times, so all its rows were used, not the last 30 days."
        return read_traffic(session, files, None), [note]


def _shaped(like: Source, texts: Sequence[str], to: Path, options: readers.ReadOptions) -> bytes:
    with TemporaryDirectory() as scratch:
        write_like(like, texts, Path(scratch, to.name), options)
        return Path(scratch, to.name).read_bytes()


def _refuse_to_overwrite(
    to: Path, eval_files: Sequence[Source], options: readers.ReadOptions
) -> None:
    """Only an earlier proposal that nobody has touched may be replaced."""
    if not to.exists() or (to.is_file() and not to.stat().st_size):
        return
    if any(to.samefile(file.path) for file in eval_files if isinstance(file, SourceFile)):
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
