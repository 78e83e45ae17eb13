"""Judge how faithful production's own answers are. Only counts and means leave this module."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evaldrift.drift.coverage import Coverage
from evaldrift.judges import Answer, Judge, score_answers
from evaldrift.models import Encoder
from evaldrift.models.vectors import random_generator
from evaldrift.records import Progress, Traffic
from evaldrift.report import Faithfulness, ProductionAnswers
from evaldrift.satisfaction.ratings import mean_of
from evaldrift.text.words import word_count

_BATCH = 10  # answers judged between two updates of the progress bar


@dataclass(frozen=True)
class JudgedTraffic:
    judge: str
    rows: list[int]
    faithfulness: np.ndarray  # for each production row; NaN if not drawn, unscored or a refusal
    problems: list[str]


def judge_traffic(
    traffic: Traffic,
    in_scope: np.ndarray,
    count: int,
    make_judge: Callable[[], Judge],
    encoder: Encoder,
    seed: int,
    progress: Progress | None = None,
) -> JudgedTraffic | None:
    """A seeded sample of the rows that have an answer and contexts. None if there are none."""
    logged = enumerate(zip(traffic.texts, traffic.answers, traffic.contexts, strict=True))
    # Sorted by content, so that the log's order does not choose the sample.
    usable = sorted(
        (text, answer, contexts, row)
        for row, (text, answer, contexts) in logged
        if answer and contexts and in_scope[row]
    )
    if not usable or not count:
        return None
    drawn = [usable[i] for i in random_generator(seed, "answers").permutation(len(usable))[:count]]
    judge, scores = make_judge(), []
    for start in range(0, len(drawn), _BATCH):
        if progress:
            progress(start, len(drawn))
        batch = [Answer(*item[:3]) for item in drawn[start : start + _BATCH]]
        scores += score_answers(batch, judge, encoder)
    if progress:
        progress(len(drawn), len(drawn))
    rows, faithfulness = [item[3] for item in drawn], np.full(len(traffic.texts), np.nan)
    faithfulness[rows] = np.array([own.faithfulness for own in scores], dtype=float)
    problems = sorted({own.unscored for own in scores if own.unscored})
    return JudgedTraffic(judge.identity, rows, faithfulness, problems)


def describe_answers(
    judged: JudgedTraffic, traffic: Traffic, coverage: Coverage, on_eval_set: float | None
) -> ProductionAnswers:
    scores, uncovered = judged.faithfulness[judged.rows], coverage.uncovered[judged.rows]
    lengths = np.array([word_count(traffic.texts[row]) for row in judged.rows])
    short_words = int(np.median(lengths))

    def among(chosen: np.ndarray) -> Faithfulness:
        return Faithfulness(int((~np.isnan(scores[chosen])).sum()), mean_of(scores[chosen]))

    return ProductionAnswers(
        judge=judged.judge,
        n=len(scores),
        overall=among(np.ones(len(scores), bool)),
        covered=among(~uncovered),
        uncovered=among(uncovered),
        short=among(lengths <= short_words),
        long=among(lengths > short_words),
        short_words=short_words,
        eval_set=on_eval_set,
    )
