"""Work out every score that the results allow.

A score is ready (the row brought it), judged from an answer, or computed from a ranking or from
calls of tools. Several rows for one query are its trials, and their scores are averaged.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from evaldrift.gate.columns import CONTEXT_METRICS, READY, REFUSALS, RETRIEVAL, Column, Scores
from evaldrift.gate.joining import Case
from evaldrift.gate.judged_columns import AnswerScorer, JudgeAccess
from evaldrift.gate.options import EVERY_METRIC, GateOptions
from evaldrift.gate.retrieval import retrieval_scores
from evaldrift.gate.tool_correctness import tool_correctness
from evaldrift.judges import AnswerScores, Judge
from evaldrift.metrics import Layer, Metric, metric_named
from evaldrift.models import Encoder
from evaldrift.records import ResultRow

_PLACEHOLDERS = {-1, -99, -999, -9999}


class Scorer:
    def __init__(
        self, options: GateOptions, encoder: Encoder | None, access: JudgeAccess | None = None
    ) -> None:
        self._options = options
        self._has_model = encoder is not None
        self._answers = AnswerScorer(options, encoder, access or JudgeAccess())

    @property
    def judge(self) -> Judge | None:
        return self._answers.judge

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
        possible = _judgeable_metrics(cases)
        # Ready scores win over the judge's, unless a judge was asked for by name.
        wanted = [name for name in possible if name not in columns or self._options.judge]
        wanted = [name for name in wanted if self._is_needed(name, also)]
        judged = self._answers.score(cases, wanted)
        columns = (columns | judged.columns) if self._options.judge else (judged.columns | columns)
        columns = _tool_columns(cases) | columns
        if any(case.row and case.row.retrieved is not None for case in cases):
            asked = list(self._options.metric or ())
            if asked:
                asked += filter(_is_ranking, also)
            if has_answers:
                asked += CONTEXT_METRICS
            columns = _with_retrieval_columns(cases, asked, columns)
        return replace(judged, columns=columns, judgeable=possible)

    def _is_needed(self, name: str, also: Sequence[str]) -> bool:
        """Faithfulness always is, for the diagnosis. Asked for without a model, any is unscored."""
        listed = self._options.metric
        if name == "faithfulness" or name in (listed or ()):
            return True
        return self._has_model and (not listed or name in also)

    def _ready(self, cases: Sequence[Case]) -> dict[str, Column]:
        rows = [case.row for case in cases]
        judged = {(row.own.judge, row.own.judged) for row in rows if row and row.own}
        columns = {}
        for name in sorted({name for row in rows if row for name in row.scores}):
            scorer = RETRIEVAL if _is_ranking(name) else READY
            judges = {judge for judge, names in judged if judge and _was_judged(name, names)}
            if name == "refusal_correctness":
                scorer = REFUSALS
            elif judges:
                scorer = ", ".join(sorted(judges))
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
        stated = ranges.get(name) or ranges.get(EVERY_METRIC)
        lowest, _ = stated or (0, 1)
        is_vote = set(values) <= {-1, 0, 1, None} and not metric_named(name).lower_is_better
        if lowest < 0 or (is_vote and not stated):
            return values
        return [None if value in negative else value for value in values]


def can_be_judged(row: ResultRow) -> bool:
    return row.answer is not None and row.contexts is not None


def _judgeable_metrics(cases: Sequence[Case]) -> list[str]:
    answered = [case for case in cases if case.answer is not None and not case.expects_refusal]
    metrics = []
    if any(case.row and can_be_judged(case.row) for case in answered):
        metrics.append("faithfulness")
    if any(case.references for case in answered):
        metrics.append("correctness")
    if any(case.text for case in answered):
        metrics.append("answer_relevance")
    return metrics


def _was_judged(name: str, judged: Sequence[str] | None) -> bool:
    """A scores.jsonl that does not list what its judge scored has no correctness from it."""
    if judged is None:
        return metric_named(name).is_judged and name != "correctness"
    return name in judged


def _tool_columns(cases: Sequence[Case]) -> dict[str, Column]:
    """Once any row lists its calls, a row without the field is one that called nothing."""
    exempt = frozenset(i for i, case in enumerate(cases) if case.expected.tools is None)
    if len(exempt) == len(cases):
        return {}
    lists_calls = any(case.row and case.row.tools is not None for case in cases)
    values: list[float | None] = [None] * len(cases)
    for i, case in enumerate(cases):
        if lists_calls and case.row and case.expected.tools is not None:
            values[i] = tool_correctness(case.row.tools or (), case.expected.tools)
    return {"tool_correctness": Column(READY, values, exempt)}


def _averaged_scores(trials: Scores, spans: list[range]) -> Scores:
    columns = {name: _averaged_column(column, spans) for name, column in trials.columns.items()}
    answers = []
    if trials.answers:
        answers = [_least_faithful(trials.answers[span.start : span.stop]) for span in spans]
    return replace(trials, columns=columns, answers=answers)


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
        unjudged_rows=queries_wholly_in(trials.unjudged_rows),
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
    refusals = {i for i, case in enumerate(cases) if not case.relevant and case.expects_refusal}
    unjudged = frozenset(i for i, case in enumerate(cases) if case.relevant == {}) - refusals
    exempt = unjudged | refusals
    unranked = (i for i, case in enumerate(cases) if not case.row or case.row.retrieved is None)
    zeroed = frozenset(i for i in unranked if cases[i].relevant)

    metrics = [metric_named(CONTEXT_METRICS.get(name, name)) for name in wanted]
    rows = [_retrieval_row(case, metrics) for case in cases]
    computed = {
        name: Column(RETRIEVAL, [row[i] for row in rows], exempt, zeroed, unjudged_rows=unjudged)
        for i, name in enumerate(wanted)
    }
    # A computed column replaces another of its name only if it has any score.
    return computed | others | {name: own for name, own in computed.items() if own.has_values}


def _retrieval_row(case: Case, metrics: list[Metric]) -> Sequence[float | None]:
    if not case.relevant:
        return [None] * len(metrics)
    retrieved = case.row.retrieved if case.row else None
    return retrieval_scores(metrics, retrieved or (), case.relevant)
