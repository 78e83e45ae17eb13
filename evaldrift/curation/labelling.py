"""Work out, from the answers so far, what to ask next and what saving would change.

Nothing here keeps an answer, so undoing one is a matter of leaving it out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evaldrift.curation.answers import PICK, TOPIC, Answer, Choice
from evaldrift.curation.audit import Finding
from evaldrift.curation.edits import Edits, Labels, NewRow
from evaldrift.curation.next_pick import Picker
from evaldrift.drift.kinds import queries_wanted
from evaldrift.drift.ledger import Ledger, NamedTopic
from evaldrift.drift.picks import candidates_among
from evaldrift.drift.refresh import eligible_rows
from evaldrift.drift.review import Question, questions_about
from evaldrift.drift.rulings import TopicStatus
from evaldrift.gate.joining import Case
from evaldrift.models.vectors import random_generator
from evaldrift.text.masking import mask_personal
from evaldrift.wording import label_key

_RULINGS = {
    Choice.COVERED: TopicStatus.COVERED,
    Choice.MISSING: TopicStatus.MISSING,
    Choice.OUT_OF_SCOPE: TopicStatus.OUT_OF_SCOPE,
}


@dataclass(frozen=True)
class Labelling:
    """The eval set and the traffic, as they were when the files were last read."""

    ledger: Ledger
    cases: Sequence[Case]
    findings: Sequence[Finding]
    harm: np.ndarray | None  # how much each production row matters
    seed: int

    @cached_property
    def queries(self) -> list[str]:
        """Production's queries, as they would enter the eval set."""
        return list(map(mask_personal, self.ledger.prod.asked))

    @cached_property
    def topic_of_row(self) -> dict[int, NamedTopic]:
        return {row: topic for topic in self.ledger.topics for row in topic.prod_rows}

    def pick_key(self, row: int) -> str:
        return f"{PICK}{label_key(self.queries[row])}"

    def topic_key(self, question: Question) -> str:
        return f"{TOPIC}{label_key(question.phrases[0])}"

    def finding_key(self, finding: Finding) -> str:
        """It holds the text as well as the ids, which an edit of the file may have moved."""
        cases = [self.cases[row] for row in finding.rows]
        return f"{finding.fault}:{[case.id for case in cases]}:{cases[0].text}"

    def open_topics(self, answers: Sequence[Answer]) -> list[Question]:
        done = {answer.item for answer in answers}
        picked = {*self.added_rows(answers), *self._rejected_rows(answers)}
        return [
            question
            for key, question in self._questions.items()
            if key not in done and picked.isdisjoint(question.prod_rows)
        ]

    def added_rows(self, answers: Sequence[Answer]) -> list[int]:
        return self._picked_rows(answers, Choice.ADD)

    def open_findings(self, answers: Sequence[Answer]) -> list[Finding]:
        done = {answer.item for answer in answers}
        removed = set(self.edits(answers).removed)
        return [
            finding
            for key, finding in self._findings.items()
            if key not in done and removed.isdisjoint(finding.rows)
        ]

    def next_pick(self, answers: Sequence[Answer]) -> int | None:
        """Return a production row: of a missing kind first, and then of a topic ruled missing."""
        if self._picker is None:
            return None
        added = self.added_rows(answers)
        rejected = self._picked_rows(answers, Choice.OUT_OF_SCOPE)
        is_wanted = np.ones(len(self.queries), dtype=bool)
        urgent = self._rows_of_kinds_in_need(added)
        topics = [(topic.ruling, topic.prod_rows) for topic in self.ledger.coverage.topics]
        for answer in answers:
            if answer.item in self._questions and answer.choice in _RULINGS:
                rows = self._questions[answer.item].prod_rows
                topics.append((_RULINGS[answer.choice], rows))
                if answer.choice is Choice.OUT_OF_SCOPE:
                    rejected.append(rows[0])
        for row in self._rejected_rows(answers):
            topics.append((TopicStatus.OUT_OF_SCOPE, self.rows_ruled_out(row, added)))
        for ruling, rows in topics:
            if ruling is TopicStatus.MISSING and set(added).isdisjoint(rows):
                urgent.append(list(rows))
            elif ruling is not None:
                is_wanted[list(rows)] = False

        is_offered = is_wanted.copy()
        is_offered[[row for x in answers for row in self._rows_by_key.get(x.item, ())]] = False
        for rows_in_need in urgent:
            is_own = np.isin(np.arange(len(is_offered)), rows_in_need)
            found = self._picker.next_row(added, rejected, is_own, is_offered & is_own)
            if found is not None:
                return found
        return self._picker.next_row(added, rejected, is_wanted, is_offered)

    def edits(self, answers: Sequence[Answer]) -> Edits:
        """Leave out what the eval set already holds, in case a save was cut short."""
        held = {label_key(case.text or "") for case in self.cases}
        added, removed = [], set()
        relabelled: dict[int, Labels] = {}
        for answer in answers:
            if answer.is_saved:
                continue
            if answer.choice is Choice.ADD and label_key(answer.phrases[0]) not in held:
                held.add(label_key(answer.phrases[0]))
                added.append(NewRow(answer.phrases[0], answer.labels, answer.date, answer.trace_id))
            elif answer.item in self._findings:
                own_rows = self._findings[answer.item].rows
                rows = [row for row in own_rows if self.cases[row].id in answer.eval_ids]
                if answer.choice is Choice.REMOVE:
                    removed.update(rows)
                elif answer.choice is Choice.RELABEL:
                    relabelled |= dict.fromkeys(rows, answer.labels)
        relabelled = {row: labels for row, labels in relabelled.items() if row not in removed}
        return Edits(added, sorted(removed), relabelled)

    def rulings(self, answers: Sequence[Answer]) -> list[tuple[TopicStatus, Answer]]:
        """Return the answers that belong in the `scope` file."""
        added = self.added_rows(answers)
        rulings = []
        for answer in answers:
            if answer.is_saved or answer.choice not in _RULINGS:
                continue
            rows = self._rows_by_key.get(answer.item)
            if answer.item.startswith(TOPIC) or (rows and self.rows_ruled_out(rows[0], added)):
                rulings.append((_RULINGS[answer.choice], answer))
        return rulings

    def rows_ruled_out(self, row: int, added: Sequence[int]) -> tuple[int, ...]:
        """One rejected query rules out its topic, unless some query of that topic is tested."""
        number = self.ledger.row_topic[row]
        if not 0 <= number < len(self.ledger.coverage.topics):
            return ()
        topic = self.ledger.coverage.topics[number]
        if topic.status is not TopicStatus.MISSING or not set(added).isdisjoint(topic.prod_rows):
            return ()
        return topic.prod_rows

    def _rows_of_kinds_in_need(self, added: Sequence[int]) -> list[list[int]]:
        ledger = self.ledger
        kinds = ledger.missing_kinds
        wanted = queries_wanted(kinds, len(self.cases) + len(added), ledger.coverage.in_scope)
        return [
            kind.prod_rows
            for kind, count in zip(kinds, wanted, strict=True)
            if len(set(added) & set(kind.prod_rows)) < count
        ]

    def _rejected_rows(self, answers: Sequence[Answer]) -> list[int]:
        """Once saved, a rejection's effect on its topic is the `scope` file's to say."""
        return self._picked_rows([x for x in answers if not x.is_saved], Choice.OUT_OF_SCOPE)

    def _picked_rows(self, answers: Sequence[Answer], choice: Choice) -> list[int]:
        """An answer from an earlier log may have no row in this one."""
        keys = [answer.item for answer in answers if answer.choice is choice]
        return [self._rows_by_key[key][0] for key in keys if key in self._rows_by_key]

    @cached_property
    def _rows_by_key(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row in range(len(self.queries)):
            rows.setdefault(self.pick_key(row), []).append(row)
        return rows

    @cached_property
    def _questions(self) -> dict[str, Question]:
        return {self.topic_key(question): question for question in questions_about(self.ledger)}

    @cached_property
    def _findings(self) -> dict[str, Finding]:
        return {self.finding_key(finding): finding for finding in self.findings}

    @cached_property
    def _picker(self) -> Picker | None:
        evals, prod = self.ledger.vectors
        eligible = eligible_rows(self.queries, [case.text or "" for case in self.cases])
        worth = np.ones(len(prod)) if self.harm is None else self.harm
        rng, in_scope = random_generator(self.seed, "picks"), self.ledger.coverage.in_scope
        candidates = candidates_among(evals, prod, in_scope, eligible, worth, rng)
        return Picker(candidates, evals, prod) if candidates else None
