"""A run's scores, as a column for each metric."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import fsum

import numpy as np

from evaldrift.judges import AnswerScores
from evaldrift.records import ResultRow

CONTEXT_METRICS = {"context_recall": "recall", "context_precision": "precision"}
# The scorers other than judges. Baselines store these names.
RETRIEVAL = "retrieval"
READY = "ready scores"
REFUSALS = "refusals"  # Whether a system declined means the same whoever judged it.


@dataclass(frozen=True)
class Column:
    """One metric's score for each query."""

    scorer: str  # scores of different scorers are never compared
    values: list[float | None]
    exempt: frozenset[int] = frozenset()  # rows it does not apply to, such as refusals
    zeroed: frozenset[int] = frozenset()  # rows that score 0 only because they are missing
    ready: bool = False  # the rows brought these scores
    partly_scored: frozenset[int] = frozenset()  # rows that have a score, and an unscored trial
    # Each query's scores, in the order of its `Case.rows`. It is empty if no query has several.
    by_trial: Sequence[Sequence[float | None]] = ()
    unjudged_rows: frozenset[int] = frozenset()  # the exempt rows that lack relevance judgements

    @cached_property
    def array(self) -> np.ndarray:
        return np.array(self.values, dtype=float)

    @property
    def has_values(self) -> bool:
        return any(value is not None for value in self.values)

    def is_unscored(self, row: int) -> bool:
        """Whether the row should have a score, and has none."""
        return self.values[row] is None and row not in self.exempt

    def lowest_trial(self, row: int, trials: Sequence[ResultRow]) -> ResultRow | None:
        """Return the one of a query's results that scored lowest."""
        if len(trials) < 2:
            return trials[0] if trials else None
        scores = np.array(self.by_trial[row], float)
        return trials[int(np.nan_to_num(scores, nan=np.inf).argmin())]

    def mean_of(self, rows: Iterable[int]) -> float | None:
        values = (self.values[i] for i in rows)
        scored = [value for value in values if value is not None]
        return fsum(scored) / len(scored) if scored else None


@dataclass(frozen=True)
class Scores:
    columns: dict[str, Column]
    answers: list[AnswerScores | None] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # why the judge left rows unscored
    judgeable: list[str] = field(default_factory=list)  # the judged metrics that the rows allow
    has_answers: bool = False
