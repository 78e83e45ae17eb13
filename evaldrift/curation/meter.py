"""Measure the eval set as it would be after saving, in the way that a run would."""

from dataclasses import dataclass, replace

import numpy as np

from evaldrift.curation.edits import Edits
from evaldrift.curation.labelling import Labelling
from evaldrift.drift.aging_reasons import queries_to_add
from evaldrift.drift.kinds import queries_wanted
from evaldrift.drift.ledger import Scope, make_measurer
from evaldrift.drift.past_and_present import Past
from evaldrift.drift.sides import Side


@dataclass(frozen=True)
class Meter:
    verdict: str
    share: float | None  # uncovered; None when there is too little traffic to tell
    more: int | None  # about so many more queries make it Fresh, with room for next month


def meter_after(labelling: Labelling, edits: Edits, scope: Scope, past: Past) -> Meter:
    before = labelling.ledger
    rows = sorted({*before.evals.positions, *edits.relabelled} - set(edits.removed))
    text_of = dict(zip(before.evals.positions, before.evals.texts or (), strict=True))
    texts = [text_of.get(row) or labelling.cases[row].text or "" for row in rows]
    texts += [new.query for new in edits.added]
    evals = Side(range(len(texts)), len(texts), texts)
    # The encoder remembers its vectors, so only new and edited queries are embedded.
    prod = replace(before.prod, vectors=None)
    measurer = make_measurer(evals, prod, scope, before.encoder, labelling.seed, past, [])
    assert measurer and measurer.prod.vectors is not None
    if np.array_equal(measurer.prod.vectors, before.vectors[1]):
        measurer = replace(measurer, groupings=before.measurer.groupings)
    found = measurer.measure()
    ledger = replace(
        before, evals=evals, coverage=found.coverage, followed=found.followed, kinds=found.kinds
    )
    coverage = ledger.coverage
    if coverage.estimate is None:
        return Meter(ledger.verdict.value, None, None)
    for_kinds = sum(queries_wanted(ledger.missing_kinds, len(texts), coverage.in_scope))
    return Meter(
        ledger.verdict.value, coverage.estimate.share, for_kinds + queries_to_add(coverage)
    )
