"""The scores of answers: against their contexts, their questions and what was expected."""

from collections.abc import Collection, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from evaldrift.errors import Unavailable
from evaldrift.gate.columns import CONTEXT_METRICS, REFUSALS, Column, Scores
from evaldrift.gate.joining import Case
from evaldrift.gate.options import GateOptions
from evaldrift.judges import Answer, AnswerScores, ClaudeOptions, Judge, make_judge, score_answers
from evaldrift.judges.base import Correctness, ExpectedAnswer
from evaldrift.models import Encoder
from evaldrift.models.cache import DiskCache


@dataclass(frozen=True)
class JudgeAccess:
    """What a judge may use besides the encoder."""

    claude: ClaudeOptions | None = None
    replies: MutableMapping[str, str] = field(default_factory=dict)  # Claude's, so far
    disk: DiskCache | None = None


class AnswerScorer:
    """Each case has at most one row. An answer is judged once, however many runs hold it."""

    def __init__(self, options: GateOptions, encoder: Encoder | None, access: JudgeAccess) -> None:
        self._options, self._encoder, self._access = options, encoder, access
        self._answer_scores: dict[Answer, AnswerScores] = {}
        self._correctness: dict[ExpectedAnswer, Correctness] = {}
        self.judge: Judge | None = None

    def score(self, cases: Sequence[Case], wanted: Collection[str]) -> Scores:
        """`wanted` may name faithfulness, answer_relevance and correctness."""
        columns: dict[str, Column] = {}
        answers: list[AnswerScores | None] = []
        problems = []
        if wanted and self._why_no_judge:
            problems.append(self._why_no_judge)
        if "faithfulness" in wanted or "answer_relevance" in wanted:
            found = self._score_answers(cases, with_contexts="faithfulness" in wanted)
            problems += [scores.unscored for scores in found if scores and scores.unscored]
            columns = self._answer_columns(cases, found)
            if "faithfulness" in wanted:
                answers = found
            else:
                columns = {"answer_relevance": columns["answer_relevance"]}
        if "correctness" in wanted:
            exempt = frozenset(i for i, case in enumerate(cases) if not case.references)
            verdicts = self._judge_correctness(cases, exempt)
            problems += [verdict.unscored for verdict in verdicts if verdict.unscored]
            columns["correctness"] = Column(self._scorer, [x.score for x in verdicts], exempt)
        if any(case.expects_refusal and case.row for case in cases):
            exempt = frozenset(i for i, case in enumerate(cases) if not case.expects_refusal)
            verdicts = self._judge_refusals(cases, exempt)
            problems += [verdict.unscored for verdict in verdicts if verdict.unscored]
            if any(verdict != Correctness() for verdict in verdicts):
                columns["refusal_correctness"] = Column(
                    REFUSALS, [x.score for x in verdicts], exempt
                )
        has_answers = any(case.answer is not None for case in cases)
        return Scores(columns, answers, sorted(set(problems)), has_answers=has_answers)

    @cached_property
    def _why_no_judge(self) -> str | None:
        """Make the judge, or say why that cannot be done."""
        encoder, access = self._encoder, self._access
        if encoder is None:
            return "Judging answers needs a `model`."
        name = self._options.judge or "local"
        try:
            self.judge = make_judge(
                name, encoder, claude=access.claude, cache=access.replies, disk=access.disk
            )
        except Unavailable as error:
            return str(error)
        return None

    @property
    def _scorer(self) -> str:
        return f"{self.judge.identity} with {self._options.model}" if self.judge else "no judge"

    def _score_answers(
        self, cases: Sequence[Case], *, with_contexts: bool
    ) -> list[AnswerScores | None]:
        if not self.judge or not self._encoder:
            return [None] * len(cases)
        answers = [_answer_of(case, with_contexts) for case in cases]
        new = [x for x in dict.fromkeys(answers) if x and x not in self._answer_scores]
        if new:
            scores = score_answers(new, self.judge, self._encoder)
            self._answer_scores |= zip(new, scores, strict=True)
        return [self._answer_scores[answer] if answer else None for answer in answers]

    def _answer_columns(
        self, cases: Sequence[Case], answers: list[AnswerScores | None]
    ) -> dict[str, Column]:
        scorer = self._scorer
        should_decline = frozenset(i for i, case in enumerate(cases) if case.expects_refusal)
        refused = should_decline.union(i for i, x in enumerate(answers) if x and x.refused)

        def values(name: str) -> list[float | None]:
            return [getattr(scores, name) if scores else None for scores in answers]

        columns = {
            name: Column(scorer, values(name), refused) for name in ("faithfulness", "support")
        }
        columns["answer_relevance"] = Column(scorer, values("answer_relevance"), should_decline)
        answered = [None if refusal is None else 1.0 - refusal for refusal in values("refused")]
        columns["answered"] = Column(scorer, answered, should_decline)
        for name in CONTEXT_METRICS:
            found = values(name)
            unreferenced = (i for i, value in enumerate(found) if value is None and answers[i])
            if any(value is not None for value in found):
                columns[name] = Column(scorer, found, should_decline.union(unreferenced))
        return columns

    def _judge_correctness(
        self, cases: Sequence[Case], exempt: Collection[int]
    ) -> list[Correctness]:
        asked = [None if i in exempt else _expected_answer(case) for i, case in enumerate(cases)]
        # Sorted, so that row order does not decide which rows a cap on calls leaves out.
        new = sorted({case for case in asked if case and case not in self._correctness})
        if new and self.judge:
            self._correctness |= zip(new, self.judge.judge_correctness(new), strict=True)
        return [self._correctness.get(x, Correctness()) if x else Correctness() for x in asked]

    def _judge_refusals(self, cases: Sequence[Case], exempt: Collection[int]) -> list[Correctness]:
        """A system that gives no answers declines by retrieving nothing."""
        if not any(case.answer is not None for case in cases):
            return [
                Correctness(float(not case.row.retrieved))
                if i not in exempt and case.row and case.row.retrieved is not None
                else Correctness()
                for i, case in enumerate(cases)
            ]
        if self._options.judge == "claude" and not self._why_no_judge:
            return self._judge_correctness(cases, exempt)
        from evaldrift.judges.correctness import judge_refusal  # slow to import

        return [
            Correctness() if i in exempt or case.answer is None else judge_refusal(case.answer)
            for i, case in enumerate(cases)
        ]


def _answer_of(case: Case, with_contexts: bool) -> Answer | None:
    row = case.row
    if row is None or row.answer is None or case.expects_refusal:
        return None
    contexts = row.contexts if with_contexts else None
    return Answer(case.text or "", row.answer, contexts, case.reference_contexts, case.high_stakes)


def _expected_answer(case: Case) -> ExpectedAnswer | None:
    if case.answer is None:
        return None
    return ExpectedAnswer(case.text or "", case.answer, case.references, case.high_stakes)
