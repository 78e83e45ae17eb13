"""The two things that `following.py` is given: a product's past, and this run's traffic."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np

from evaldrift.drift.coverage import RowJudgement
from evaldrift.drift.memory import TrafficMemory
from evaldrift.drift.query_means import LEAST_WORDINGS
from evaldrift.drift.remembering import Remembering
from evaldrift.drift.sides import Side
from evaldrift.drift.topic_fit import NO_EVAL_QUERY, EvalFit


@dataclass(frozen=True)
class Past:
    """What is known of the product before this run's traffic."""

    today: date
    newest: float | None = None  # when the log ends, in epoch seconds
    memory: TrafficMemory | None = None
    is_kept: bool = False  # whether there is a state, which later runs will read
    before_window: Side | None = None  # rows of the log from before a short `window`
    model: list[float] = field(default_factory=list)  # for `TrafficMemory.model`


@dataclass(frozen=True)
class Present:
    """This run's two sides, and how they look when judged alone."""

    remembering: Remembering
    eval_digest: str
    scope_digest: str | None
    prod: Side
    fit: EvalFit
    alone: RowJudgement
    seed: int

    @property
    def vectors(self) -> np.ndarray:
        assert self.prod.vectors is not None
        return self.prod.vectors

    @property
    def is_in_eval_set(self) -> np.ndarray:
        return (self.fit.copy_of != NO_EVAL_QUERY)[self.fit.topics.queries.inverse]

    @property
    def has_few_wordings(self) -> np.ndarray:
        """Flag the rows of busy topics that are too few queries for a mean to be kept of them."""
        topics = self.fit.topics
        least_rows = max(LEAST_WORDINGS, len(self.vectors) / 50)
        flags = [
            len(rows) >= least_rows and size < LEAST_WORDINGS
            for rows, size in zip(topics.rows, topics.sizes, strict=True)
        ]
        return np.isin(topics.row_topic, np.flatnonzero(flags))
