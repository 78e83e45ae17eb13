"""Find the eval queries that test nothing, or that disagree with each other."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations
from unicodedata import normalize

import numpy as np

from evaldrift.drift.ledger import Ledger
from evaldrift.drift.topics import MAX_CLUSTERED
from evaldrift.gate.joining import Case, shown_id
from evaldrift.models.vectors import distinct, nearest
from evaldrift.wording import label_key, listed

# Only marks around words are dropped, since "2+2" and "2-2" are different queries.
_OUTER_PUNCTUATION = re.compile(r"""(?<!\S)["'¿¡]+|[.,?!"'。؟]+(?!\S)""")
_NEIGHBOURS, _GROUP_SIZE = 3, 6
# These are shares of production's own queries that are stranger still. They were chosen on the
# public sets of `benchmarks/labelling.py`.
_STRANGE_ALONE, _STRANGE_AS_GROUP = 0.005, 0.1
_MOST_TRAFFIC_AROUND_GROUP = 0.15  # of what would be there if the two sides were alike
_MOST_RETIRED = 0.5  # Past this, the eval set is unlike the traffic, and the verdict says so.


class Fault(StrEnum):
    CONTRADICTION = "contradiction"
    DUPLICATE = "duplicate"
    UNSCORABLE = "unscorable"
    RETIRED = "retired"


@dataclass(frozen=True)
class Finding:
    fault: Fault
    rows: list[int]  # positions in the eval set; several only for equal queries
    why: str


def audit(
    cases: Sequence[Case],
    scoreable: Collection[int],
    ledger: Ledger | None,
    document_ids: Collection[str] | None,
) -> list[Finding]:
    """`cases` hold the judgements of `qrels` too. `document_ids` are those of `corpus`."""
    findings = _equal_queries(cases)
    for row, case in enumerate(cases):
        if row not in scoreable:
            findings.append(Finding(Fault.UNSCORABLE, [row], "It has no labels and no result."))
        elif document_ids is not None:
            relevant = [id_ for id_, grade in (case.relevant or {}).items() if grade > 0]
            if absent := [shown_id(id_) for id_ in relevant if id_ not in document_ids]:
                why = f"`corpus` does not hold {listed(absent, 3)}."
                findings.append(Finding(Fault.UNSCORABLE, [row], why))
    if ledger and ledger.coverage.estimate and ledger.evals.positions:
        for row in _rows_unlike_traffic(ledger):
            # A test of a refusal or of high stakes is meant to be unlike the usual traffic.
            if not (cases[row].high_stakes or cases[row].expects_refusal):
                findings.append(Finding(Fault.RETIRED, [row], "No production query is like it."))
    return sorted(findings, key=lambda finding: list(Fault).index(finding.fault))


def _equal_queries(cases: Sequence[Case]) -> list[Finding]:
    by_text = defaultdict(list)
    for row, case in enumerate(cases):
        text = normalize("NFKC", case.text or "").replace("’", "'")
        by_text[label_key(_OUTER_PUNCTUATION.sub("", text))].append(row)
    findings = []
    for rows in by_text.values():
        if len(rows) < 2:
            continue
        labels = {_labels_of(cases[row]) for row in rows}
        if any(_disagree(*pair) for pair in combinations(labels, 2)):
            findings.append(Finding(Fault.CONTRADICTION, rows, "Their labels differ."))
        else:
            findings.append(Finding(Fault.DUPLICATE, rows, "They are the same query."))
    return findings


def _labels_of(case: Case) -> tuple[object, ...]:
    """Each is None where the row does not give it."""
    has_documents = bool(case.relevant or case.reference_contexts)
    is_labelled = has_documents or case.expected_hash or case.expects_refusal
    return (
        case.label and label_key(case.label),
        case.judgements_hash if has_documents else None,
        case.expected_hash,
        case.expects_refusal if is_labelled else None,
    )


def _disagree(first: tuple[object, ...], second: tuple[object, ...]) -> bool:
    return any(None not in pair and pair[0] != pair[1] for pair in zip(first, second, strict=True))


def _rows_unlike_traffic(ledger: Ledger) -> list[int]:
    """Return the eval rows that are far from all traffic, alone or as a group of alike rows."""
    evals, prod = ledger.vectors
    asked = distinct(prod[ledger.coverage.in_scope]).rows
    if len(asked) <= _NEIGHBOURS:
        return []
    sampled = asked[np.linspace(0, len(asked) - 1, min(len(asked), MAX_CLUSTERED), dtype=int)]
    usual = np.sort(nearest(sampled, asked, 1 + _NEIGHBOURS)[1][:, 1:].mean(axis=1))
    likeness = nearest(evals, asked, _NEIGHBOURS)[1].mean(axis=1)
    stranger_share = np.searchsorted(usual, likeness) / len(usual)

    group, similarities = nearest(evals, evals, _GROUP_SIZE)
    traffic_around = (evals @ sampled.T > similarities[:, -1:]).mean(axis=1)
    is_strange_group = (
        (stranger_share < 2 * _STRANGE_AS_GROUP)
        & (np.median(stranger_share[group], axis=1) < _STRANGE_AS_GROUP)
        & (traffic_around < _MOST_TRAFFIC_AROUND_GROUP * (_GROUP_SIZE - 1) / len(evals))
    )
    is_unlike = (stranger_share < _STRANGE_ALONE) | is_strange_group
    is_unlike[[row for topic in ledger.coverage.topics for row in topic.eval_rows]] = False
    if is_unlike.mean() > _MOST_RETIRED:
        return []
    return [ledger.evals.positions[row] for row in np.flatnonzero(is_unlike).tolist()]
