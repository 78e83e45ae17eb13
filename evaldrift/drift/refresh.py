"""What `refresh` proposes: queries to label, and the verdict that they would earn the eval set."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from evaldrift.drift.coverage import Coverage
from evaldrift.drift.distances import length_bin
from evaldrift.drift.intents import DEFAULT_INTENTS, nearest_intents
from evaldrift.drift.kinds import queries_wanted
from evaldrift.drift.ledger import Ledger
from evaldrift.drift.picks import pick_for_gaps, pick_sample, pick_until
from evaldrift.drift.verdict import Verdict, overlap_of, verdict_of
from evaldrift.models import Encoder
from evaldrift.models.vectors import random_generator
from evaldrift.records import Traffic
from evaldrift.report import Interval, Pick, Proposal, Standing
from evaldrift.text.masking import mask_personal
from evaldrift.text.terms import terms
from evaldrift.wording import label_key

# Well inside Fresh, since next month's traffic reads higher than the one that was picked from.
_TARGET = 0.05
_FIRST_EVAL_SET_SIZE = 150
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
    if not ledger.evals.positions and options.strategy == "gaps":
        options = replace(options, count=options.count or _FIRST_EVAL_SET_SIZE)
    masked = [mask_personal(text) for text in traffic.texts]
    eligible = eligible_rows(masked, known) & ledger.coverage.in_scope
    rows = _rows_to_label(ledger, options, encoder, random_generator(seed, "picks"), eligible, harm)
    rows = list({masked[row]: row for row in rows}.values())
    topic_of_row = {row: topic for topic in ledger.topics for row in topic.prod_rows}
    kind_of_row = {row: kind for kind in ledger.missing_kinds for row in kind.prod_rows}
    picks = []
    for row in rows:
        topic, kind = topic_of_row.get(row), kind_of_row.get(row)
        answer, ids = traffic.answers[row], traffic.retrieved[row]
        share = topic.share if topic else None
        if kind:
            share = len(kind.prod_rows) / int(ledger.coverage.in_scope.sum())
        picks.append(
            Pick(
                masked[row],
                topic=topic.name if topic else None,
                share=share,
                logged_answer=answer and mask_personal(answer)[:_ANSWER_LENGTH],
                logged_ids=list(map(mask_personal, ids)) if ids else None,
                kind=kind.name if kind else None,
            )
        )
    before = standing_of(ledger.coverage, ledger.verdict)
    if not rows:
        return Proposal(picks, before, before)
    after = ledger.coverage_with(rows)
    return Proposal(picks, before, standing_of(after, verdict_of(after)))


def _rows_to_label(
    ledger: Ledger,
    options: RefreshOptions,
    encoder: Encoder,
    rng: np.random.Generator,
    eligible: np.ndarray,
    harm: np.ndarray | None,
) -> list[int]:
    evals, prod = ledger.vectors
    if options.strategy == "sample":
        offered = np.flatnonzero(eligible)
        drawn = pick_sample(evals, prod[offered], options.count or _SAMPLE_SIZE, rng)
        return offered[drawn].tolist()
    first = _rows_of_missing_kinds(ledger, options.count, rng, eligible, harm)
    evals = np.vstack([evals, prod[first]])
    if options.count is None:
        return first + pick_until(
            evals,
            prod,
            lambda rows: ledger.coverage_with([*first, *rows]),
            _TARGET,
            rng,
            weights=harm,
            eligible=eligible,
        )
    prod_lengths = ledger.prod.lengths or []
    lengths = [*(ledger.evals.lengths or ()), *(prod_lengths[row] for row in first), *prod_lengths]
    intents = nearest_intents(np.vstack([evals, prod]), options.intents or DEFAULT_INTENTS, encoder)
    strata = [np.array(list(map(length_bin, lengths))), np.unique(intents, return_inverse=True)[1]]
    return first + pick_for_gaps(
        evals,
        prod,
        ledger.coverage,
        options.count - len(first),
        rng,
        weights=harm,
        eligible=eligible,
        strata=strata,
    )


def _rows_of_missing_kinds(
    ledger: Ledger,
    count: int | None,
    rng: np.random.Generator,
    eligible: np.ndarray,
    harm: np.ndarray | None,
) -> list[int]:
    """With a `count`, a kind gets no more of it than its part of the uncovered traffic."""
    evals, prod = ledger.vectors
    coverage, kinds = ledger.coverage, ledger.missing_kinds
    rows: list[int] = []
    for kind, wanted in zip(
        kinds, queries_wanted(kinds, len(evals), coverage.in_scope), strict=True
    ):
        if count is not None:
            wanted = min(wanted, count * len(kind.prod_rows) // int(coverage.uncovered.sum()))
        is_own = np.isin(np.arange(len(prod)), kind.prod_rows)
        weights = is_own if harm is None else is_own * harm
        rows += pick_for_gaps(
            evals, prod, coverage, wanted, rng, weights=weights, eligible=eligible & is_own
        )
    return rows


def eligible_rows(masked: list[str], known: Collection[str]) -> np.ndarray:
    """Leave out fragments such as "?" or "[phone]", and queries that are equal once masked."""
    taken = set(map(label_key, known))
    spelling: dict[str, str] = {}
    for text in sorted(set(masked)):
        if label_key(text) not in taken and terms(re.sub(r"\[\w+\]", " ", text)):
            spelling.setdefault(label_key(text), text)
    usable = set(spelling.values())
    return np.array([text in usable for text in masked])


def standing_of(coverage: Coverage, verdict: Verdict) -> Standing:
    found = coverage.estimate
    if not found:
        return Standing(verdict.value, None, None)
    uncovered = Interval(found.share, found.low, found.high)
    return Standing(verdict.value, overlap_of(found.share), uncovered)
