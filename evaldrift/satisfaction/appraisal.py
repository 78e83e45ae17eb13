"""Add eval scores, users' ratings and judged answers to the ledger's topics."""

from dataclasses import dataclass, replace

import numpy as np

from evaldrift.drift.ledger import Ledger
from evaldrift.drift.published_topics import missing_topics
from evaldrift.drift.rulings import TopicStatus
from evaldrift.records import Traffic
from evaldrift.report import Check, Drift, Gate, Satisfaction
from evaldrift.satisfaction.answers import JudgedTraffic, describe_answers
from evaldrift.satisfaction.checks import check_satisfaction, scores_well
from evaldrift.satisfaction.ratings import (
    correlation_of,
    good_or_bad,
    harm_by_row,
    mean_of,
    rated_worse,
    ratings_by_topic,
)


@dataclass(frozen=True)
class EvalScores:
    gate: Gate
    scores: np.ndarray  # for each row of the eval set, on the gate's scale
    faithfulness: float | None = None


@dataclass(frozen=True)
class Appraisal:
    drift: Drift
    satisfaction: Satisfaction | None
    checks: list[Check]


def appraise(
    drift: Drift,
    ledger: Ledger | None,
    traffic: Traffic | None,
    judged: JudgedTraffic | None,
    scored: EvalScores | None,
    *,
    required: bool = False,
) -> Appraisal:
    gate = scored.gate if scored else None
    good = good_or_bad(traffic.ratings if traffic else [None] * drift.prod_n)
    if ledger is None:
        found = Satisfaction(int((~np.isnan(good)).sum()), mean_of(good))
        checks = check_satisfaction(found, [], gate, required=required)
        return Appraisal(drift, found if found.rated else None, checks)

    coverage, rows = ledger.coverage, list(ledger.evals.positions)
    scores = scored.scores[rows] if scored else np.full(len(rows), np.nan)
    by_topic = ratings_by_topic(ledger.topics, good, scores)
    blind_spots = [x for x in rated_worse(by_topic) if scores_well(x.score, gate)]
    answers = None
    if judged and traffic:
        on_eval_set = scored.faithfulness if scored else None
        answers = describe_answers(judged, traffic, coverage, on_eval_set)
    found = Satisfaction(
        rated=int((~np.isnan(good[coverage.in_scope])).sum()),
        overall=mean_of(good[coverage.in_scope]),
        covered=mean_of(good[coverage.in_scope & ~coverage.uncovered]),
        uncovered=mean_of(good[coverage.uncovered]),
        correlation=correlation_of(by_topic, -1 if gate and gate.lower_is_better else 1),
        blind_spots=[x.topic.name for x in blind_spots],
        answers=answers,
    )
    entries = [
        replace(
            entry,
            eval_score=x.score,
            rated=x.rated if found.rated else None,
            rated_good=x.rated_good,
        )
        for entry, x in zip(drift.ledger, by_topic, strict=True)
    ]
    harm = harm_of(ledger, good, judged)
    if harm is not None:
        # Missing topics swap places among themselves, so that the most harmful comes first.
        places = [i for i, x in enumerate(ledger.topics) if x.status is TopicStatus.MISSING]
        ranked = sorted(places, key=lambda i: -harm[ledger.topics[i].prod_rows].sum())
        moved = dict(zip(places, ranked, strict=True))
        entries = [entries[moved.get(i, i)] for i in range(len(entries))]
    kinds = [
        replace(
            entry,
            eval_score=mean_of(scores[kind.eval_rows]),
            rated=int((~np.isnan(good[kind.prod_rows])).sum()) if found.rated else None,
            rated_good=mean_of(good[kind.prod_rows]),
        )
        for entry, kind in zip(drift.kinds, ledger.kinds, strict=True)
    ]
    drift = replace(drift, ledger=entries, topics=missing_topics(entries), kinds=kinds)
    checks = check_satisfaction(found, blind_spots, gate, required=required)
    return Appraisal(drift, found if found.rated or found.answers else None, checks)


def harm_of(ledger: Ledger, good: np.ndarray, judged: JudgedTraffic | None) -> np.ndarray | None:
    """A row's outcome is its rating or, without one, its answer's faithfulness."""
    outcomes = good if judged is None else np.where(np.isnan(good), judged.faithfulness, good)
    return harm_by_row(ledger.topics, 1 - outcomes)
