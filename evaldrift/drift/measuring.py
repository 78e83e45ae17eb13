"""Measure the uncovered share: first by kind of query, and then by topic on the rows that are left.

`refresh` measures many times over, with more and more of production's rows added to the eval set.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from evaldrift.drift.coverage import (
    LEAST_TRAFFIC,
    STALE_SHARE,
    Coverage,
    Estimate,
    judge_rows,
    measure_coverage,
    sampling_error,
    with_rulings,
)
from evaldrift.drift.following import NOT_REMEMBERED, Followed, follow
from evaldrift.drift.kind_dates import kinds_of_past, with_dates
from evaldrift.drift.kinds import Kind, judge_kinds, rows_with_status
from evaldrift.drift.memory import RememberedKind
from evaldrift.drift.past_and_present import Past, Present
from evaldrift.drift.remembering import Remembering
from evaldrift.drift.required_fit import Tuning
from evaldrift.drift.rulings import TopicStatus, rulings_for
from evaldrift.drift.sides import Side
from evaldrift.drift.topic_fit import TopicCentres, find_centres, measure_fit
from evaldrift.drift.topics import SCATTERED, find_topics
from evaldrift.models import Encoder
from evaldrift.models.vectors import random_generator
from evaldrift.wording import label_key

# For some topics, by number: the eval row that Claude says tests it, or None if none does.
ClaudeRulings = Mapping[int, int | None]


@dataclass(frozen=True)
class Measured:
    row_topic: np.ndarray  # a row that was taken out for its kind is in no topic
    coverage: Coverage
    followed: Followed | None
    kinds: Sequence[Kind] = ()


@dataclass(frozen=True)
class _Grouped:
    """Some of production's rows, in the topics that they make by themselves."""

    prod: Side
    row_topic: np.ndarray
    centres: TopicCentres | None  # None if they make no topic


@dataclass(frozen=True)
class Measurer:
    evals: Side
    prod: Side
    phrases: Sequence[tuple[str, TopicStatus]]  # the `scope` file's rulings on topics
    phrase_vectors: np.ndarray
    kind_rulings: Mapping[str, TopicStatus]
    scope_digest: str | None
    past: Past | None
    own_encoder: Encoder | None  # None if the user brought the vectors
    seed: int
    # Grouping is the slow part, and the eval set plays no part in it.
    groupings: dict[bytes, _Grouped] = field(default_factory=dict)

    def measure(
        self, added_rows: Sequence[int] = (), by_claude: ClaudeRulings | None = None
    ) -> Measured:
        """`added_rows` of production count as eval queries."""
        row_count = len(self.prod.positions)
        kinds = self._kinds(added_rows)
        is_missing = rows_with_status(kinds, TopicStatus.MISSING, row_count)
        is_out_of_scope = rows_with_status(kinds, TopicStatus.OUT_OF_SCOPE, row_count)
        rows_left = np.flatnonzero(~is_missing & ~is_out_of_scope)
        by_topic = self._by_topic(rows_left, added_rows, self.past, by_claude or {})
        if len(rows_left) == row_count:
            return replace(by_topic, kinds=kinds)
        return _on_all_rows(by_topic, rows_left, kinds, is_missing)

    @cached_property
    def past_kinds(self) -> list[RememberedKind]:
        if not (self.past and self.evals.forms and self.prod.forms):
            return []
        return kinds_of_past(self.evals, self.prod, self.past)

    def _kinds(self, added_rows: Sequence[int]) -> list[Kind]:
        kinds = judge_kinds(self.evals, self.prod, self.kind_rulings, added_rows=added_rows)
        if not any(kind.status is TopicStatus.MISSING for kind in kinds):
            return kinds
        if any(status is TopicStatus.OUT_OF_SCOPE for _, status in self.phrases):
            # A topic that is not the product's job needs no test, in any kind of query.
            every_row = np.arange(len(self.prod.positions))
            in_scope = self._by_topic(every_row, (), None, {}).coverage.in_scope
            kinds = judge_kinds(self.evals, self.prod, self.kind_rulings, in_scope, added_rows)
        return with_dates(kinds, self.past_kinds, self.prod, self.past) if self.past else kinds

    def _by_topic(
        self,
        rows: np.ndarray,
        added_rows: Sequence[int],
        past: Past | None,
        by_claude: ClaudeRulings,
    ) -> Measured:
        assert self.evals.vectors is not None and self.prod.vectors is not None
        if not len(rows):
            no_flags = np.zeros(0, dtype=bool)
            return Measured(rows, Coverage(None, LEAST_TRAFFIC, (), no_flags, no_flags), None)
        grouped = self._group(rows)
        prod, row_topic = grouped.prod, grouped.row_topic
        assert prod.vectors is not None
        vectors = np.vstack([self.evals.vectors, self.prod.vectors[list(added_rows)]])
        if not len(vectors):
            return Measured(row_topic, self._without_eval_set(grouped), None)
        if grouped.centres is None:
            return Measured(row_topic, measure_coverage(vectors, prod.vectors, row_topic), None)

        fit = measure_fit(vectors, grouped.centres)
        judgement, followed = judge_rows(fit, Tuning()), None
        if past and self.prod.texts and len(rows) >= LEAST_TRAFFIC:
            texts = [*(self.evals.texts or ()), *(self.prod.texts[row] for row in added_rows)]
            masking_encoder = self.own_encoder if past.is_kept else None
            remembering = Remembering(vectors, self.evals.quotable_texts, masking_encoder)
            digests = digest(sorted(set(map(label_key, texts)))), self.scope_digest
            followed = follow(Present(remembering, *digests, prod, fit, judgement, self.seed), past)
        if followed:
            judgement, row_topic = followed.judgement, followed.row_topic
            fit = measure_fit(vectors, find_centres(prod.vectors, row_topic))
        rulings = rulings_for(self.phrases, self.phrase_vectors, prod.texts, row_topic)
        statuses = {
            number: TopicStatus.MISSING if eval_row is None else TopicStatus.COVERED
            for number, eval_row in by_claude.items()
        }
        coverage = with_rulings(judgement, fit, rulings, Tuning(), statuses)
        return Measured(row_topic, _with_claudes_eval_rows(coverage, by_claude), followed)

    def _without_eval_set(self, grouped: _Grouped) -> Coverage:
        """Every topic is missing, unless it is out of scope."""
        prod, every_row = grouped.prod, np.ones(len(grouped.row_topic), dtype=bool)
        assert prod.vectors is not None
        if grouped.centres is None:
            return Coverage(None, LEAST_TRAFFIC, (), every_row, every_row)
        # The topics are measured against an empty vector, only so that rulings can find them.
        fit = measure_fit(np.zeros_like(prod.vectors[:1]), grouped.centres)
        judgement = replace(judge_rows(fit, Tuning()), chances=every_row.astype(float))
        rulings = rulings_for(self.phrases, self.phrase_vectors, prod.texts, grouped.row_topic)
        rulings = [ruling for ruling in rulings if ruling.status is TopicStatus.OUT_OF_SCOPE]
        coverage = with_rulings(judgement, fit, rulings, Tuning())
        topics = tuple(replace(topic, nearest_eval_rows=()) for topic in coverage.topics)
        return replace(coverage, topics=topics, fit=None)

    def _group(self, rows: np.ndarray) -> _Grouped:
        key = rows.tobytes()
        if key not in self.groupings:
            prod = self.prod if len(rows) == len(self.prod.positions) else self.prod.only(rows)
            assert prod.vectors is not None
            topic = find_topics(prod.vectors, random_generator(self.seed, "topics"))
            centres = find_centres(prod.vectors, topic) if topic.max() != SCATTERED else None
            self.groupings[key] = _Grouped(prod, topic, centres)
        return self.groupings[key]


def digest(values: Sequence[object]) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:12]


def _with_claudes_eval_rows(coverage: Coverage, by_claude: ClaudeRulings) -> Coverage:
    topics = list(coverage.topics)
    for number, eval_row in by_claude.items():
        if topics[number].ruling is None:
            eval_rows = () if eval_row is None else (eval_row,)
            topics[number] = replace(topics[number], eval_rows=eval_rows, is_ruled_by_claude=True)
    return replace(coverage, topics=tuple(topics))


def _on_all_rows(
    by_topic: Measured, rows_left: np.ndarray, kinds: Sequence[Kind], is_missing: np.ndarray
) -> Measured:
    """Put the rows that were judged by topic back among those that were taken out by kind."""

    def spread(values: np.ndarray, others: np.ndarray | int) -> np.ndarray:
        of_all = np.full(len(is_missing), others, dtype=values.dtype)
        of_all[rows_left] = values
        return of_all

    part = by_topic.coverage
    in_scope = spread(part.in_scope, is_missing)
    rows_in_scope = max(int(in_scope.sum()), 1)
    topics = []
    for topic in part.topics:
        whole = len(in_scope) if topic.status is TopicStatus.OUT_OF_SCOPE else rows_in_scope
        rows = tuple(rows_left[list(topic.prod_rows)].tolist())
        topics.append(replace(topic, prod_rows=rows, share=len(rows) / whole))
    new_kinds = [kind for kind in kinds if kind.first_seen]
    is_new = rows_with_status(new_kinds, TopicStatus.MISSING, len(is_missing))
    missing_share, new_share = (int(flags.sum()) / rows_in_scope for flags in (is_missing, is_new))
    coverage = replace(
        part,
        estimate=_with_missing_kinds(part.estimate, missing_share, new_share, rows_in_scope),
        topics=tuple(topics),
        uncovered=spread(part.uncovered & (part.estimate is not None), is_missing),
        in_scope=in_scope,
        fit=None,
        by_topic=part,
    )
    followed = by_topic.followed
    if followed:
        followed = replace(
            followed,
            remembered=spread(followed.remembered, NOT_REMEMBERED),
            judgement=replace(followed.judgement, is_new=spread(followed.judgement.is_new, False)),
        )
    if part.estimate is None:  # Too few rows are left to tell which of their topics are tested.
        coverage = replace(coverage, topics=())
    return Measured(spread(by_topic.row_topic, SCATTERED), coverage, followed, kinds)


def _with_missing_kinds(
    by_topic: Estimate | None, missing: float, new: float, rows: int
) -> Estimate | None:
    """`missing` is the missing kinds' share of traffic, and `new` the part that has a date."""
    error, rest = sampling_error(rows), 1 - missing
    if by_topic is None:
        if missing - error <= STALE_SHARE:
            return None
        by_topic = Estimate(0.0, low=0.0, high=1.0, scattered=0.0)
    share = missing + rest * by_topic.share
    return Estimate(
        share,
        low=max(min(missing + rest * by_topic.low, share - error), 0.0),
        high=min(max(missing + rest * by_topic.high, share + error), 1.0),
        scattered=missing + rest * by_topic.scattered,
        style_doubt=rest * by_topic.style_doubt,
        untested_new=new + rest * by_topic.untested_new,
    )
