"""Loading what `refresh` needs, and writing what it proposes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from evaldrift import readers
from evaldrift.app.drift_step import load_ledger, load_sides
from evaldrift.app.loading import fetch_rows, load_intents
from evaldrift.app.satisfaction_step import judge_answers
from evaldrift.app.scope_file import load_scope
from evaldrift.app.session import Session
from evaldrift.drift.proposal import RefreshOptions, propose
from evaldrift.errors import InputError
from evaldrift.files import write_atomically
from evaldrift.publishers.proposals import write_like
from evaldrift.records import Source, SourceFile
from evaldrift.report import Proposal
from evaldrift.satisfaction.appraisal import harm_of
from evaldrift.satisfaction.ratings import good_or_bad


def refresh(session: Session) -> Proposal:
    settings = session.settings
    settings.raise_fault()
    inputs = load_sides(session)
    reading = settings.options(readers.ReadOptions)
    eval_files = fetch_rows(session, "eval")
    if settings.to:
        _refuse_to_overwrite(settings.to, eval_files, reading)
    ledger, notes = load_ledger(session, inputs, load_scope(settings))
    assert inputs.traffic and inputs.eval_set and session.encoder
    judged = judge_answers(session, inputs.traffic, ledger, notes)
    proposal = propose(
        ledger,
        inputs.traffic,
        settings.options(RefreshOptions, intents=load_intents(settings.intents)),
        session.encoder,
        settings.seed,
        known=[query.text for query in inputs.eval_set.queries],
        harm=harm_of(ledger, good_or_bad(inputs.traffic.ratings), judged),
    )
    if settings.to and proposal.picks:
        write_atomically(
            settings.to, _shaped(eval_files[0], proposal.queries, settings.to, reading)
        )
    if 0 < (n := len(proposal.picks)) < (settings.count or 0):
        notes.append(f"Production had no more than {n:,} new, distinct queries to pick from.")
    return replace(proposal, notes=notes)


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
