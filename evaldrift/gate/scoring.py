"""Every score that the results allow, as a column for each metric.

A score is ready (the row brought it), judged from an answer and its contexts, or computed from a
ranking. Several rows for one query are its trials, and their scores are averaged.
"""

from __future__ import annotations

from collections.abc import Iterable, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import fsum

import numpy as np

from evaldrift.errors import Unavailable
from evaldrift.gate.joining import Case
from evaldrift.gate.options import EVERY_METRIC, GateOptions
from evaldrift.gate.retrieval import retrieval_scores
from evaldrift.judges import Answer, AnswerScores, ClaudeOptions, Judge, make_judge, score_answers
from evaldrift.metrics import Layer, Metric, metric_named
from evaldrift.models import Encoder
from evaldrift.models.cache import DiskCache
from evaldrift.records import ResultRow

CONTEXT_METRICS = {"context_recall": "recall", "context_precision": "precision"}
# The scorers other than judges. Baselines store these names.
RETRIEVAL = "retrieval"
READY = "ready scores"

_PLACEHOLDERS = {-1, -99, -999, -9999}


@dataclass(frozen=True)
class JudgeAccess:
    """What a judge may use besides the encoder."""

    claude: ClaudeOptions | None = None
    replies: MutableMapping[str, str] = field(default_factory=dict)  # Claude's, so far
    disk: DiskCache | None = None


@dataclass(frozen=True)
class Column:
    """One metric's score for each query."""

    scorer: str  # scores of different scorers are never compared
    values: list[float | None]
    exempt: frozenset[int] = frozenset()  # rows it does not apply to: unjudged, or refusals
    zeroed: frozenset[int] = frozenset()  # rows that score 0 only because they are missing
    ready: bool = False  # the rows brought these scores
    partly_scored: frozenset[int] = frozenset()  # rows that have a score, and an unscored trial
    # Each query's scores, in the order of its `Case.rows`. It is empty if no query has several.
    by_trial: Sequence[Sequence[float | None]] = ()

    @cached_property
    def array(self) -> np.ndarray:
        return np.array(self.values, dtype=float)

    @property
    def has_values(self) -> bool:
        return any(value is not None for value in self.values)

    @property
    def unjudged(self) -> int:
        """How many queries have no relevance judgements to be scored by."""
        return len(self.exempt) if self.scorer == RETRIEVAL else 0

    def is_unscored(self, row: int) -> bool:
        """Whether the row should have a score, and has none."""
        return self.values[row] is None and row not in self.exempt

    def mean_of(self, rows: Iterable[int]) -> float | None:
        values = (self.values[i] for i in rows)
        scored = [value for value in values if value is not None]
        return fsum(scored) / len(scored) if scored else None


@dataclass(frozen=True)
class Scores:
    columns: dict[str, Column]
    answers: list[AnswerScores | None] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # why the judge left rows unscored


class Scorer:
    def __init__(
        self, options: GateOptions, encoder: Encoder | None, access: JudgeAccess | None = None
    ) -> None:
        self._options, self._encoder, self._access = options, encoder, access or JudgeAccess()
        self._judged: dict[Answer, AnswerScores] = {}
        self.judge: Judge | None = None

    def score(self, cases: Sequence[Case], also: Sequence[str] = ()) -> Scores:
        """A query's score is the mean of its trials'. `also` are more metrics to compute."""
        if all(len(case.rows) < 2 for case in cases):
            return self._score_once(cases, also)
        trials: list[Case] = []
        spans = []  # where each query's trials are in `trials`
        for case in cases:
            start = len(trials)
            trials += [replace(case, rows=(row,)) for row in case.rows] or [case]
            spans.append(range(start, len(trials)))
        return _averaged_scores(self._score_once(trials, also), spans)

    def _score_once(self, cases: Sequence[Case], also: Sequence[str]) -> Scores:
        columns = self._ready(cases)
        has_answers = any(case.row and can_be_judged(case.row) for case in cases)
        answers: list[AnswerScores | None] = []
        problems: list[str] = []
        if has_answers and ("faithfulness" not in columns or self._options.judge):
            answers, problems = self._judge(cases)
            judged = self._judged_columns(answers)
            # Ready scores win over the judge's, unless a judge was asked for by name.
            columns = (columns | judged) if self._options.judge else (judged | columns)
        if any(case.row and case.row.retrieved is not None for case in cases):
            asked = list(self._options.metric or ())
            if asked:
                asked += filter(_is_ranking, also)
            if has_answers:
                asked += CONTEXT_METRICS
            columns = _with_retrieval_columns(cases, asked, columns)
        return Scores(columns, answers, problems)

    def _ready(self, cases: Sequence[Case]) -> dict[str, Column]:
        rows = [case.row for case in cases]
        judges = sorted({row.judge for row in rows if row and row.judge})
        columns = {}
        for name in sorted({name for row in rows if row for name in row.scores}):
            scorer = RETRIEVAL if _is_ranking(name) else READY
            if metric_named(name).is_judged and judges:
                scorer = ", ".join(judges)
            elif name == "score" and self._options.score_field:
                scorer = f"{READY} at {self._options.score_field}"
            values = [row.scores.get(name) if row else None for row in rows]
            columns[name] = Column(scorer, self._without_placeholders(name, values), ready=True)
        return columns

    def _without_placeholders(self, name: str, values: list[float | None]) -> list[float | None]:
        """Harnesses write −1 where they could not score. No other value is then negative."""
        negative = {value for value in values if value is not None and value < 0}
        if len(negative) != 1 or not negative <= _PLACEHOLDERS:
            return values
        ranges = self._options.score_range or {}
        lowest, _ = ranges.get(name) or ranges.get(EVERY_METRIC) or (0, 1)
        is_vote = set(values) <= {-1, 0, 1, None} and not metric_named(name).lower_is_better
        if lowest < 0 or (is_vote and not ranges):
            return values
        return [None if value in negative else value for value in values]

    def _judge(self, cases: Sequence[Case]) -> tuple[list[AnswerScores | None], list[str]]:
        """Return each answer's scores, and the reasons why some have none."""
        name = self._options.judge or "local"
        encoder, access = self._encoder, self._access
        if encoder is None:
            return [None] * len(cases), ["Judging answers needs a `model`."]
        try:
            self.judge = self.judge or make_judge(
                name, encoder, claude=access.claude, cache=access.replies, disk=access.disk
            )
        except Unavailable as error:
            return [None] * len(cases), [str(error)]
        answers = [_answer_of(case) for case in cases]
        new = [answer for answer in dict.fromkeys(answers) if answer and answer not in self._judged]
        if new:
            self._judged |= zip(new, score_answers(new, self.judge, encoder), strict=True)
        found = [self._judged[answer] if answer else None for answer in answers]
        return found, sorted({scores.unscored for scores in found if scores and scores.unscored})

    def _judged_columns(self, answers: list[AnswerScores | None]) -> dict[str, Column]:
        scorer = f"{self.judge.identity} with {self._options.model}" if self.judge else "no judge"
        refused = frozenset(i for i, scores in enumerate(answers) if scores and scores.refused)

        def values(name: str) -> list[float | None]:
            return [getattr(scores, name) if scores else None for scores in answers]

        columns = {
            name: Column(scorer, values(name), refused) for name in ("faithfulness", "support")
        }
        columns["answer_relevance"] = Column(scorer, values("answer_relevance"))
        answered = [None if refusal is None else 1.0 - refusal for refusal in values("refused")]
        columns["answered"] = Column(scorer, answered)
        for name in CONTEXT_METRICS:
            found = values(name)
            unreferenced = frozenset(
                i for i, value in enumerate(found) if value is None and answers[i]
            )
            if any(value is not None for value in found):
                columns[name] = Column(scorer, found, unreferenced)
        return columns


def can_be_judged(row: ResultRow) -> bool:
    return row.answer is not None and row.contexts is not None


def _answer_of(case: Case) -> Answer | None:
    row = case.row
    if row is None or row.answer is None or row.contexts is None:
        return None
    return Answer(
        case.text or "", row.answer, row.contexts, case.reference_contexts, case.high_stakes
    )


def _averaged_scores(trials: Scores, spans: list[range]) -> Scores:
    columns = {name: _averaged_column(column, spans) for name, column in trials.columns.items()}
    answers = []
    if trials.answers:
        answers = [_least_faithful(trials.answers[span.start : span.stop]) for span in spans]
    return Scores(columns, answers, trials.problems)


def _averaged_column(trials: Column, spans: list[range]) -> Column:
    def queries_wholly_in(rows: frozenset[int]) -> frozenset[int]:
        return frozenset(i for i, span in enumerate(spans) if rows.issuperset(span))

    values = [trials.mean_of(span) for span in spans]
    partly_scored = (
        i
        for i, span in enumerate(spans)
        if values[i] is not None and any(map(trials.is_unscored, span))
    )
    return replace(
        trials,
        values=values,
        exempt=queries_wholly_in(trials.exempt),
        zeroed=queries_wholly_in(trials.zeroed),
        partly_scored=frozenset(partly_scored),
        by_trial=[trials.values[span.start : span.stop] for span in spans],
    )


def _least_faithful(trials: list[AnswerScores | None]) -> AnswerScores | None:
    judged = [scores for scores in trials if scores]
    return max(judged, key=lambda scores: len(scores.unsupported), default=None)


def _is_ranking(name: str) -> bool:
    return metric_named(name).layer is Layer.RANKING


def _with_retrieval_columns(
    cases: Sequence[Case], asked: list[str], others: dict[str, Column]
) -> dict[str, Column]:
    cutoffs = {"10", *(m.partition("@")[2] for m in asked if _is_ranking(m) and "@" in m)}
    usual = [
        f"{kind}@{k}"
        for k in sorted(cutoffs, key=int)
        for kind in ("ndcg", "recall", "precision", "hit")
    ]
    wanted = [*usual, "mrr", *(m for m in asked if _is_ranking(m) or m in CONTEXT_METRICS)]
    unjudged = frozenset(i for i, case in enumerate(cases) if case.relevant == {})
    unranked = (i for i, case in enumerate(cases) if not case.row or case.row.retrieved is None)
    zeroed = frozenset(i for i in unranked if cases[i].relevant)

    metrics = [metric_named(CONTEXT_METRICS.get(name, name)) for name in wanted]
    rows = [_retrieval_row(case, metrics) for case in cases]
    computed = {
        name: Column(RETRIEVAL, [row[i] for row in rows], unjudged, zeroed)
        for i, name in enumerate(wanted)
    }
    # A computed column replaces another of its name only if it has any score.
    return computed | others | {name: own for name, own in computed.items() if own.has_values}


def _retrieval_row(case: Case, metrics: list[Metric]) -> Sequence[float | None]:
    if not case.relevant:
        return [None] * len(metrics)
    retrieved = case.row.retrieved if case.row else None
    return retrieval_scores(metrics, retrieved or (), case.relevant)
