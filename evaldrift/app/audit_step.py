"""Give the audit the eval set, its judgements and the ids of `corpus`."""

from collections.abc import Sequence
from pathlib import Path

from evaldrift.app.loading import Inputs, fetch_rows
from evaldrift.app.session import Session
from evaldrift.app.suggestions import label_command
from evaldrift.curation.audit import Finding, audit
from evaldrift.curation.audit_check import check_audit, publish_findings
from evaldrift.drift.ledger import Ledger
from evaldrift.errors import Unavailable
from evaldrift.gate.joining import Case, cases_in, with_private_ids, with_qrels
from evaldrift.readers.shapes.corpus import read_corpus, read_text_files, text_files_in
from evaldrift.records import Document
from evaldrift.report import AuditFinding, Check


def assess_eval_set(
    session: Session, inputs: Inputs, ledger: Ledger | None, notes: list[str]
) -> tuple[list[AuditFinding], list[Check]]:
    if inputs.eval_set is None or inputs.why_unavailable("qrels"):
        return [], []
    cases = cases_with_judgements(inputs)
    try:
        documents = load_corpus(session, inputs)
    except Unavailable as error:
        notes.append(f"Document ids were not checked. {error}")
        documents = None
    findings = findings_in(cases, ledger, documents)
    if findings and inputs.eval_set.may_be_log:
        cases = with_private_ids(cases)
    published = publish_findings(findings, [case.id for case in cases])
    return published, check_audit(findings, len(cases), label_command(session))


def cases_with_judgements(inputs: Inputs) -> list[Case]:
    if inputs.eval_set is None:
        return []
    cases = cases_in(inputs.eval_set)
    if inputs.qrels and not inputs.qrels.keys() & {case.id for case in cases}:
        return cases  # The gate joins those through the results' ids.
    return with_qrels(cases, inputs.qrels)


def findings_in(
    cases: Sequence[Case], ledger: Ledger | None, documents: Sequence[Document] | None
) -> list[Finding]:
    """Without a ledger there is no traffic, and the gate reports the rows that it cannot score."""
    scoreable = set(ledger.evals.positions if ledger else range(len(cases)))
    ids = None if documents is None else {document.id for document in documents}
    return audit(cases, scoreable, ledger, ids)


def load_corpus(session: Session, inputs: Inputs) -> list[Document] | None:
    spec = session.settings.corpus
    if spec is None:
        return None
    is_folder = spec and "corpus" not in session.in_memory and Path(spec).is_dir()
    if is_folder and (files := text_files_in(Path(spec))):
        known = {id_ for case in cases_with_judgements(inputs) for id_ in case.relevant or ()}
        if inputs.traffic:
            known |= {id_ for ids in inputs.traffic.retrieved for id_ in ids or ()}
        return read_text_files(Path(spec), files, known)
    return read_corpus(fetch_rows(session, "corpus"))
