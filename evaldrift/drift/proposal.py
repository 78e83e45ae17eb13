"""Picking production queries for the eval set, and saying where they would leave it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from evaldrift.drift.charts import length_bin
from evaldrift.drift.coverage import Coverage, measure_coverage
from evaldrift.drift.intents import DEFAULT_INTENTS, nearest_intents
from evaldrift.drift.ledger import Ledger
from evaldrift.drift.picks import pick_for_gaps, pick_sample, pick_until
from evaldrift.drift.verdict import overlap_of, verdict_of
from evaldrift.models import Encoder
from evaldrift.models.vectors import stream
from evaldrift.records import Traffic
from evaldrift.report import Interval, Pick, Proposal, Standing
from evaldrift.text.masking import mask_personal
from evaldrift.text.terms import terms
from evaldrift.wording import label_key

# Well inside Fresh, since next month's traffic reads higher than the one that was picked from.
_TARGET = 0.05
_SAMPLE_SIZE, _ANSWER_LENGTH = 50, 2000


@dataclass(frozen=True)
class RefreshOptions:
    count: int | None = None
    strategy: str = "gaps"
    intents: Mapping[str, str] | None = None


def propose(
    ledger: Ledger,
    traffic: Traffic,
    options: RefreshOptions,
    encoder: Encoder,
    seed: int,
    *,
    known: Collection[str] = (),
    harm: np.ndarray | None = None,
) -> Proposal:
    """`known` texts are not proposed again. `harm` says how much each row matters."""
    (evals, prod), coverage, rng = ledger.vectors, ledger.coverage, stream(seed, "picks")
    masked = [mask_personal(text) for text in traffic.texts]
    eligible = _eligible(masked, known) & coverage.in_scope
    if options.strategy == "sample":
        offered = np.flatnonzero(eligible)
        rows = offered[
            pick_sample(evals, prod[offered], options.count or _SAMPLE_SIZE, rng)
        ].tolist()
    elif options.count is None:
        rows = pick_until(
            evals,
            prod,
            ledger.topic,
            _TARGET,
            rng,
            rulings=ledger.rulings,
            weights=harm,
            eligible=eligible,
        )
    else:
        lengths = [*(ledger.evals.lengths or ()), *(ledger.prod.lengths or ())]
        intents = nearest_intents(
            np.vstack([evals, prod]), options.intents or DEFAULT_INTENTS, encoder
        )
        strata = [
            np.array(list(map(length_bin, lengths))),
            np.unique(intents, return_inverse=True)[1],
        ]
        rows = pick_for_gaps(
            evals,
            prod,
            coverage,
            options.count,
            rng,
            weights=harm,
            eligible=eligible,
            strata=strata,
        )

    rows = list({masked[row]: row for row in rows}.values())
    accounts = {row: account for account in ledger.accounts for row in account.prod_rows}

    def pick(row: int) -> Pick:
        account, answer, ids = accounts.get(row), traffic.answers[row], traffic.retrieved[row]
        return Pick(
            masked[row],
            account.name if account else None,
            account.share if account else None,
            answer and mask_personal(answer)[:_ANSWER_LENGTH],
            list(map(mask_personal, ids)) if ids else None,
        )

    after = measure_coverage(np.vstack([evals, prod[rows]]), prod, ledger.topic, ledger.rulings)
    return Proposal(list(map(pick, rows)), _standing(coverage), _standing(after))


def _eligible(masked: list[str], known: Collection[str]) -> np.ndarray:
    """Not fragments such as "?" or "[phone]", and not twins once their details are masked."""
    taken = set(map(label_key, known))
    spelling: dict[str, str] = {}
    for text in sorted(set(masked)):
        if label_key(text) not in taken and terms(re.sub(r"\[\w+\]", " ", text)):
            spelling.setdefault(label_key(text), text)
    usable = set(spelling.values())
    return np.array([text in usable for text in masked])


def _standing(coverage: Coverage) -> Standing:
    if not (found := coverage.estimate):
        return Standing(verdict_of(coverage).value, None, None)
    uncovered = Interval(found.share, found.low, found.high)
    return Standing(verdict_of(coverage).value, overlap_of(found.share), uncovered)
