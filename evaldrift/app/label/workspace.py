"""Read all that the labelling page works on. It is read again after each save."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evaldrift.app.audit_step import cases_with_judgements, findings_in, load_corpus
from evaldrift.app.drift_step import load_ledger, load_sides, past_of
from evaldrift.app.recording import recall_state
from evaldrift.app.scope_file import ScopeFile, read_scope
from evaldrift.app.session import Session
from evaldrift.app.settings import Settings
from evaldrift.curation.document_search import DocumentSearch
from evaldrift.curation.label_kinds import LabelKinds, label_kinds
from evaldrift.curation.labelling import Labelling
from evaldrift.drift.past_and_present import Past
from evaldrift.errors import InputError
from evaldrift.files import digest_of
from evaldrift.records import Traffic
from evaldrift.satisfaction.appraisal import harm_of
from evaldrift.satisfaction.ratings import good_or_bad
from evaldrift.sources import is_remote
from evaldrift.sources.paths import existing_files

FIRST_EVAL_SET = "evals/eval.jsonl"


@dataclass(frozen=True)
class Workspace:
    labelling: Labelling
    traffic: Traffic
    kinds: LabelKinds
    search: DocumentSearch | None
    past: Past
    notes: Sequence[str]
    eval_files: Sequence[Path]  # If there is no eval set yet, this is the file to create.
    qrels: Path | None
    digests: dict[Path, str | None]  # of those files, as they were read


def eval_spec(settings: Settings) -> str:
    spec = settings.eval or FIRST_EVAL_SET
    for name, value in (("eval", spec), ("qrels", settings.qrels)):
        if value and is_remote(value):
            raise InputError(
                f"`label` saves into `{name}`, so that must be a file on this machine. Download "
                "it, or use `refresh` to get the queries in a file of their own."
            )
    return spec


def load_workspace(session: Session) -> Workspace:
    settings, spec = session.settings, eval_spec(session.settings)
    eval_files = existing_files(spec)
    qrels_files = existing_files(settings.qrels) if settings.qrels else []
    # Taken before the reading, so that an edit during it is noticed too.
    digests = {
        path: digest_if_there(path) for path in (*(eval_files or [Path(spec)]), *qrels_files)
    }
    has_rows = any(path.stat().st_size for path in eval_files)
    settings = replace(settings, eval=spec if has_rows else None)
    session = replace(session, settings=settings, needs_trace_ids=True)

    inputs, state = load_sides(session), recall_state(session)
    ledger, notes = load_ledger(session, inputs, scope_in(settings.scope), state)
    assert inputs.traffic and ledger.encoder
    cases, documents = cases_with_judgements(inputs), load_corpus(session, inputs)
    kinds = label_kinds(cases, inputs.traffic, has_corpus=documents is not None)
    search = None
    if documents and kinds.documents:
        search = DocumentSearch(documents, ledger.encoder)
    harm = harm_of(ledger, good_or_bad(inputs.traffic.ratings), None)
    return Workspace(
        Labelling(ledger, cases, findings_in(cases, ledger, documents), harm, settings.seed),
        inputs.traffic,
        kinds,
        search,
        past_of(session, inputs, state),
        notes,
        eval_files or [Path(spec)],
        qrels_files[-1] if qrels_files else None,
        digests,
    )


def scope_in(path: Path) -> ScopeFile:
    return read_scope(path) if path.exists() else ScopeFile()


def digest_if_there(path: Path) -> str | None:
    return digest_of(path) if path.exists() else None
