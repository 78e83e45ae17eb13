"""`evaldrift review`, with the labels answering."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks.outcomes import measured
from benchmarks.teams import Case, encoder_of
from evaldrift.drift.coverage import Coverage
from evaldrift.drift.ledger import Ledger, NamedTopic
from evaldrift.drift.review import Question, questions_about
from evaldrift.drift.rulings import Ruling, TopicStatus, rulings_for
from evaldrift.drift.sides import Side
from evaldrift.models import DEFAULT_MODEL
from evaldrift.text.prepare import prepare

_QUESTIONS = 20


def ledger_of(case: Case, topic: np.ndarray, coverage: Coverage) -> Ledger:
    """Each topic is named by its number: real names take long, and change no order or pick."""
    texts, vectors = case.domain.texts, case.domain.vectors
    evals, prod = (
        Side(range(len(rows)), len(rows), texts[rows].tolist(), vectors=vectors[rows])
        for rows in (case.evals, case.prod)
    )
    topics = [NamedTopic(str(n), x.status, (x,)) for n, x in enumerate(coverage.topics)]

    def coverage_with(rows: Sequence[int]) -> Coverage:
        return measured(replace(case, evals=np.r_[case.evals, case.prod[list(rows)]]))

    return Ledger(evals, prod, topic, coverage, topics, coverage_with)


def asked(case: Case, topic: np.ndarray, coverage: Coverage) -> list[tuple[Question, np.ndarray]]:
    """One sitting's questions, each with its topic's rows."""
    questions = questions_about(ledger_of(case, topic, coverage))[:_QUESTIONS]
    return [(question, np.flatnonzero(topic == int(question.name))) for question in questions]


def rulings_on(
    case: Case, topic: np.ndarray, phrases: list[tuple[str, TopicStatus]]
) -> list[Ruling]:
    vectors = encoder_of(DEFAULT_MODEL).encode(prepare(extra=[phrase for phrase, _ in phrases])[0])
    return rulings_for(phrases, vectors, case.domain.texts[case.prod].tolist(), topic)


def review(case: Case, topic: np.ndarray, coverage: Coverage) -> list[tuple[str, TopicStatus]]:
    """What the `scope` file then holds."""
    uncovered = case.uncovered
    return [
        (phrase, TopicStatus.MISSING if uncovered[rows].mean() > 0.5 else TopicStatus.COVERED)
        for question, rows in asked(case, topic, coverage)
        for phrase in question.phrases
    ]
