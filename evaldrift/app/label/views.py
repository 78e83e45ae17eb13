"""Describe a topic, a pick or a finding for the page. All text is put on it as text."""

from collections.abc import Sequence
from typing import Any

from evaldrift.app.label.workspace import Workspace
from evaldrift.curation.audit import Fault, Finding
from evaldrift.drift.review import Question
from evaldrift.gate.joining import Case
from evaldrift.text.masking import mask_personal

View = dict[str, Any]

_MOST_DOCUMENTS = 9  # Each has a digit as its key.
# Production may have retrieved the wrong documents, so it leaves room for the search's.
_MOST_LOGGED_BESIDE_SEARCH = 3
_MOST_SHOWN = 2000  # characters of a document or a label


def topic_view(workspace: Workspace, question: Question) -> View:
    return {
        "key": workspace.labelling.topic_key(question),
        "name": question.name,
        "share": question.share,
        "status": question.status.value,
        "queries": question.phrases,
        "nearest": question.nearest,
    }


def pick_view(workspace: Workspace, row: int, added: Sequence[int]) -> View:
    """`added` are the production rows that were labelled so far."""
    labelling, traffic = workspace.labelling, workspace.traffic
    ledger, topic = labelling.ledger, labelling.topic_of_row.get(row)
    name, share = (topic.name, topic.share) if topic else (None, None)
    for kind in ledger.missing_kinds:
        if row in kind.prod_rows:
            name, share = kind.name, len(kind.prod_rows) / int(ledger.coverage.in_scope.sum())
    has_new_test = bool(topic and not set(added).isdisjoint(topic.prod_rows))
    answer, rating = traffic.answers[row], traffic.ratings[row]
    logged, passages = traffic.retrieved[row] or (), traffic.contexts[row] or ()
    texts = dict(zip(logged, passages, strict=True)) if len(logged) == len(passages) else {}
    return {
        "key": labelling.pick_key(row),
        "query": labelling.queries[row],
        "topic": name,
        "share": share,
        "is_covered": has_new_test or not ledger.coverage.uncovered[row],
        "share_ruled_out": len(labelling.rows_ruled_out(row, added)) / len(labelling.queries),
        "answer": answer and mask_personal(answer),
        "rated_good": None if rating is None else rating > 0.5,
        "retrieved": logged,
        "documents": documents_view(workspace, labelling.queries[row], logged, texts),
    }


def finding_view(workspace: Workspace, finding: Finding) -> View:
    cases = [workspace.labelling.cases[row] for row in finding.rows]
    kinds = workspace.kinds
    has_labels = bool(kinds.documents or kinds.reference or kinds.intents)
    can_relabel = finding.fault is Fault.UNSCORABLE and has_labels
    return {
        "key": workspace.labelling.finding_key(finding),
        "fault": finding.fault.value,
        "why": finding.why.replace("`corpus`", "The corpus").replace("`", ""),
        "rows": [{"id": x.id, "query": x.text, "labels": _labels_text(x)} for x in cases],
        "can_relabel": can_relabel,
        "documents": _documents_to_relabel(workspace, cases[0]) if can_relabel else [],
        "reference": next(iter(cases[0].references), ""),
        "intent": cases[0].label or "",
    }


def documents_view(
    workspace: Workspace,
    query: str,
    logged: Sequence[str] = (),
    logged_texts: dict[str, str] | None = None,
) -> list[View]:
    """Offer what production retrieved, and then what a search of `corpus` finds."""
    search = workspace.search
    if not workspace.kinds.documents:
        return []
    ids = list(logged)
    if search:
        ids = [id_ for id_ in logged if id_ in search.by_id][:_MOST_LOGGED_BESIDE_SEARCH]
        ids += [document.id for document in search.best(query, _MOST_DOCUMENTS)]
    views = []
    for id_ in list(dict.fromkeys(ids))[:_MOST_DOCUMENTS]:
        title, text = "", (logged_texts or {}).get(id_, "")
        if search:
            title, text = search.by_id[id_].title, search.by_id[id_].text
        view = {"id": id_, "title": title, "text": text[:_MOST_SHOWN], "is_logged": id_ in logged}
        views.append(view)
    return views


def _documents_to_relabel(workspace: Workspace, case: Case) -> list[View]:
    """The row's documents that still exist come first, and are ticked."""
    known = workspace.search.by_id if workspace.search else {}
    kept = [id_ for id_, grade in (case.relevant or {}).items() if grade > 0 and id_ in known]
    found = [x for x in documents_view(workspace, case.text or "") if x["id"] not in kept]
    ticked = [
        {
            "id": id_,
            "title": known[id_].title,
            "text": known[id_].text[:_MOST_SHOWN],
            "ticked": True,
        }
        for id_ in kept
    ]
    return ticked + found


def _labels_text(case: Case) -> str:
    parts = []
    if relevant := [id_ for id_, grade in (case.relevant or {}).items() if grade > 0]:
        parts.append(f"Documents: {', '.join(relevant)}")
    if case.references:
        parts.append(f"Reference: {' / '.join(case.references)[:_MOST_SHOWN]}")
    if case.reference_contexts:
        parts.append(f"Passages: {' / '.join(case.reference_contexts)[:_MOST_SHOWN]}")
    if case.expected.tools:
        parts.append(f"Tools: {', '.join(call.name for call in case.expected.tools)}")
    if case.expects_refusal:
        parts.append("Should be refused")
    if case.label:
        parts.append(f"Intent: {case.label}")
    return "\n".join(parts) or "No labels"
