"""Every score that the results allow, a column per metric."""

from __future__ import annotations

from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import fsum

import numpy as np

from evaldrift.errors import Unavailable
from evaldrift.gate.choices import GateOptions
from evaldrift.gate.joining import Case
from evaldrift.gate.retrieval import retrieval_scores
from evaldrift.judges import Answer, AnswerScores, ClaudeOptions, Judge, make_judge, score_answers
from evaldrift.metrics import Layer, metric_named
from evaldrift.models import Encoder
from evaldrift.models.cache import DiskCache
from evaldrift.wording import counted

CONTEXT_METRICS = {"context_recall": "recall", "context_precision": "precision"}
RETRIEVAL, READY = "retrieval", "ready scores"


@dataclass(frozen=True)
class JudgeAccess:
    claude: ClaudeOptions | None = None
    replies: MutableMapping[str, str] = field(default_factory=dict)  # Claude's, so far
    disk: DiskCache | None = None


@dataclass(frozen=True)
class Column:
    scorer: str  # scores of different scorers are never compared
    values: list[float | None]
    exempt: frozenset[int] = frozenset()  # rows it does not apply to: unjudged, or refusals
    zeroed: frozenset[int] = frozenset()  # rows that score 0 only because they are missing
    ready: bool = False  # the rows brought these scores

    @cached_property
    def array(self) -> np.ndarray:
        return np.array(self.values, dtype=float)

    @property
    def has_values(self) -> bool:
        return any(value is not None for value in self.values)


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

    def score(self, cases: Sequence[Case]) -> Scores:
        """A query's score is the mean of its trials'."""
        if all(len(case.rows) < 2 for case in cases):
            return self._score_once(cases)
        trials: list[Case] = []
        spans = []
        for case in cases:
            start = len(trials)
            trials += [replace(case, rows=(row,)) for row in case.rows] or [case]
            spans.append(range(start, len(trials)))
        each = self._score_once(trials)
        columns = {name: _averaged(column, spans) for name, column in each.columns.items()}
        answers = [_least_faithful(each.answers[s.start : s.stop]) for s in spans if each.answers]
        gaps = max(
            (_gaps(each.columns[name], own, spans) for name, own in columns.items()), default=0
        )
        told = [f"{counted(gaps, 'trial')} without a score were left out of their queries' means."]
        return Scores(columns, answers, each.problems + told * bool(gaps))

    def _score_once(self, cases: Sequence[Case]) -> Scores:
        columns = self._ready(cases)
        answered = any(
            c.row and c.row.answer is not None and c.row.contexts is not None for c in cases
        )
        answers: list[AnswerScores | None] = []
        problems: list[str] = []
        if answered and ("faithfulness" not in columns or self._options.judge):
            answers, problems = self._judge(cases)
            judged = self._judged_columns(answers)
            columns = columns | judged if self._options.judge else judged | columns
        if any(case.row and case.row.retrieved is not None for case in cases):
            asked = [*(self._options.metric or ()), *(CONTEXT_METRICS if answered else ())]
            columns = _retrieval_columns(cases, asked, columns)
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
            columns[name] = Column(
                scorer, [row.scores.get(name) if row else None for row in rows], ready=True
            )
        return columns

    def _judge(self, cases: Sequence[Case]) -> tuple[list[AnswerScores | None], list[str]]:
        name, encoder, access = self._options.judge or "local", self._encoder, self._access
        if encoder is None:
            return [None] * len(cases), ["Judging answers needs a `model`."]
        try:
            self.judge = self.judge or make_judge(
                name, encoder, claude=access.claude, cache=access.replies, disk=access.disk
            )
        except Unavailable as error:
            return [None] * len(cases), [str(error)]
        answers = [
            Answer(
                case.text or "", row.answer, row.contexts, case.reference_contexts, case.high_stakes
            )
            if (row := case.row) and row.answer is not None and row.contexts is not None
            else None
            for case in cases
        ]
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
        columns["answered"] = Column(
            scorer, [None if r is None else 1.0 - r for r in values("refused")]
        )
        for name in CONTEXT_METRICS:
            found = values(name)
            unreferenced = frozenset(i for i, x in enumerate(found) if x is None and answers[i])
            if any(value is not None for value in found):
                columns[name] = Column(scorer, found, unreferenced)
        return columns


def _averaged(column: Column, spans: list[range]) -> Column:
    def whole(rows: frozenset[int]) -> frozenset[int]:
        return frozenset(i for i, span in enumerate(spans) if rows.issuperset(span))

    scored = ([x for i in span if (x := column.values[i]) is not None] for span in spans)
    values = [fsum(trials) / len(trials) if trials else None for trials in scored]
    return replace(column, values=values, exempt=whole(column.exempt), zeroed=whole(column.zeroed))


def _gaps(each: Column, averaged: Column, spans: list[range]) -> int:
    """Unscored trials of queries that have a score all the same."""
    scored = (span for span, x in zip(spans, averaged.values, strict=True) if x is not None)
    return sum(each.values[i] is None and i not in each.exempt for span in scored for i in span)


def _least_faithful(trials: list[AnswerScores | None]) -> AnswerScores | None:
    return max(filter(None, trials), key=lambda scores: len(scores.unsupported), default=None)


def _is_ranking(name: str) -> bool:
    return metric_named(name).layer is Layer.RANKING


def _retrieval_columns(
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
    rows: list[Sequence[float | None]] = [
        retrieval_scores(metrics, case.row and case.row.retrieved or (), case.relevant)
        if case.relevant
        else [None] * len(metrics)
        for case in cases
    ]
    ours = {
        name: Column(RETRIEVAL, [row[i] for row in rows], unjudged, zeroed)
        for i, name in enumerate(wanted)
    }
    return ours | others | {m: column for m, column in ours.items() if column.has_values}
