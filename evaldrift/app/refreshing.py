"""Load what `refresh` needs and write what it proposes, for both the command and the API."""

from dataclasses import replace

from evaldrift import readers
from evaldrift.app.drift_step import load_ledger, load_sides
from evaldrift.app.loading import fetch_rows, load_intents
from evaldrift.app.recording import input_files, recall_state
from evaldrift.app.satisfaction_step import judge_answers
from evaldrift.app.scope_file import load_scope
from evaldrift.app.session import Session
from evaldrift.drift.refresh import RefreshOptions, propose
from evaldrift.errors import InputError
from evaldrift.publishers.proposals import check_destination, write_proposals
from evaldrift.records import HeldRows
from evaldrift.report import Pick, Proposal
from evaldrift.satisfaction.appraisal import harm_of
from evaldrift.satisfaction.ratings import good_or_bad

# The shape of the proposals when there is no eval set to take it from.
_FIRST_ROWS = HeldRows([{"id": "q0", "query": "?", "relevant_ids": [], "reference": ""}], "eval")


def refresh(session: Session) -> Proposal:
    settings = session.settings
    settings.raise_fault()
    if settings.prod is None:
        raise InputError("`refresh` needs `prod`.")
    inputs, read = load_sides(session), input_files(settings)
    if settings.to:
        like = _FIRST_ROWS if settings.eval is None else fetch_rows(session, "eval")[0]
        check_destination(settings.to, like, read)
    ledger, notes = load_ledger(session, inputs, load_scope(settings), recall_state(session))
    assert inputs.traffic and ledger.encoder
    judged = judge_answers(session, inputs.traffic, ledger, notes)
    proposal = propose(
        ledger,
        inputs.traffic,
        settings.options(RefreshOptions, intents=load_intents(settings.intents)),
        ledger.encoder,
        settings.seed,
        known=[query.text for query in inputs.eval_set.queries] if inputs.eval_set else (),
        harm=harm_of(ledger, good_or_bad(inputs.traffic.ratings), judged),
    )
    if settings.to and proposal.picks:
        reading, extras = settings.options(readers.ReadOptions), map(_notes_on, proposal.picks)
        write_proposals(settings.to, like, proposal.queries, reading, read, list(extras))
    picked = len(proposal.picks)
    if 0 < picked < (settings.count or 0):
        notes.append(f"Production had no more than {picked:,} new, distinct queries to pick from.")
    return replace(proposal, notes=notes)


def _notes_on(pick: Pick) -> dict[str, str | float]:
    notes: dict[str, str | float | None] = {
        "topic": pick.topic,
        "kind": pick.kind,
        "share_of_traffic": pick.share and round(pick.share, 4),
        "logged_answer": pick.logged_answer,
        "logged_documents": " | ".join(pick.logged_ids or ()) or None,
    }
    return {name: value for name, value in notes.items() if value is not None}
