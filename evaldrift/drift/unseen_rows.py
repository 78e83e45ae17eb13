"""Compare the rows that the memory has not seen with its past, and say how many of them are new."""

from dataclasses import dataclass

import numpy as np

from evaldrift.drift.coverage import STANDARD_ERRORS
from evaldrift.drift.held_statuses import tests_new_traffic, topic_of_rows
from evaldrift.drift.memory import TrafficMemory
from evaldrift.drift.new_traffic import Excess, Likeness, compare, excess_of
from evaldrift.drift.past_and_present import Present
from evaldrift.drift.remembering import Queries, queries_in
from evaldrift.models.vectors import random_generator
from evaldrift.report import NewTraffic

LEAST_COMPARED = 100  # distinct queries

_BLURRED_PART = 0.2  # of the new share; it makes the interval hold


@dataclass(frozen=True)
class UnseenRows:
    """The rows that the memory has not seen, beside its past."""

    rows: np.ndarray
    queries: Queries
    likeness: Likeness

    def is_open(self, memory: TrafficMemory) -> np.ndarray:
        """Flag the queries that are not in a topic which was already found to be new."""
        return ~memory.came_later[topic_of_rows(memory, self.queries.vectors)]

    def excess(self, memory: TrafficMemory) -> Excess:
        is_open = self.is_open(memory)
        under_cutoffs, weights = self.likeness.under_cutoffs[is_open], self.queries.weights[is_open]
        return excess_of(under_cutoffs, weights, memory.calibration)

    def least_familiar(self, among: np.ndarray, rows: float) -> np.ndarray:
        """Return the least familiar of the flagged queries, as many as stand for so many rows."""
        candidates = np.flatnonzero(among)
        order = candidates[np.argsort(self.likeness.familiarity[candidates], kind="stable")]
        return order[np.cumsum(self.queries.weights[order]) <= rows]


def compare_if_changed(memory: TrafficMemory, present: Present) -> UnseenRows | None:
    """Rows can have the dates of the past and still differ from it, as after a corrected export."""
    comparison = compare_rows(memory, present, np.arange(len(present.vectors)))
    # Rows that the means were made from are more familiar than any others.
    return comparison if comparison and comparison.excess(memory).rows > 0 else None


def compare_rows(memory: TrafficMemory, present: Present, rows: np.ndarray) -> UnseenRows | None:
    if len(rows) < LEAST_COMPARED:
        return None
    queries = queries_in(present.prod, rows, random_generator(present.seed, "batches"))
    if len(queries.rows) < LEAST_COMPARED:
        return None
    likeness = compare(memory.place(queries.vectors), queries.weights, memory)
    return UnseenRows(rows, queries, likeness)


def new_share(
    memory: TrafficMemory, present: Present, comparison: UnseenRows, excess: Excess, is_sure: bool
) -> NewTraffic:
    """Scattered new traffic that may be noise is in the interval, and not in the share."""
    is_new = np.array([topic.is_new for topic in memory.topics])
    rows = len(comparison.rows)
    in_new_topics = is_new[topic_of_rows(memory, present.vectors[comparison.rows])].sum()
    share = float(in_new_topics + (excess.rows if is_sure else 0)) / rows
    reading = float(in_new_topics + max(excess.rows, 0)) / rows
    # A new topic's edge is blurred too, so the error grows with the share.
    error = STANDARD_ERRORS * excess.standard_error / rows + _BLURRED_PART * reading
    low, high = float(np.clip(reading - error, 0, share)), min(reading + error, 1.0)
    return NewTraffic(min(share, 1.0), low, high, memory.since)


def untested_scattered_rows(
    memory: TrafficMemory, present: Present, comparison: UnseenRows, excess: Excess
) -> np.ndarray:
    """Flag as many of the least familiar rows as are both new and untested."""
    evals, smoothed = present.remembering.evals, comparison.likeness.smoothed
    is_tested = tests_new_traffic(memory, evals, smoothed)
    is_tested |= present.is_in_eval_set[comparison.queries.rows]
    is_open = comparison.is_open(memory)
    # The least familiar half are nearly all new, so they show how much of the new is tested.
    surest = comparison.least_familiar(is_open, excess.rows / 2)
    untested_rows = excess.rows * (1 - is_tested[surest].sum() / max(len(surest), 1))
    found = comparison.least_familiar(is_open & ~is_tested, untested_rows)
    query = present.fit.topics.queries.inverse
    return np.isin(query, query[comparison.queries.rows[found]]) & ~present.has_few_wordings
