"""Choose the production query that is most worth labelling next, given the answers so far.

It is the greedy step of `drift/picks.py`, weighted by each query's chance of being in scope.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from evaldrift.drift.picks import NO_ROW, Candidates
from evaldrift.models.vectors import nearest

# These were chosen on the HINT3 bots and clinc150. The first two are in log-odds.
_USUAL_ODDS, _SPREAD = 2.0, 2.0
_CAUTION = 4  # A query that is half as likely to be in scope must be worth 16 times as much.
_NEWTON_STEPS = 20
_LEAST_ALIKE = 0.7


@dataclass(frozen=True)
class Picker:
    candidates: Candidates
    evals: np.ndarray
    prod: np.ndarray

    def next_row(
        self,
        added: Sequence[int],
        rejected: Sequence[int],
        is_wanted: np.ndarray,
        is_offered: np.ndarray,
    ) -> int | None:
        """`added` and `rejected` are the production rows that were labelled, and ruled out.

        The flags are for each production row: whether it still needs a test, and whether it may
        be the next pick.
        """
        candidates = self.candidates
        rows = candidates.rows
        is_free = (rows != NO_ROW) & is_offered[rows]
        if not is_free.any():
            return None
        of_added, of_rejected = self._positions(added), self._positions(rejected)
        answered = candidates.similarities[:, of_added + of_rejected]
        nearness = np.hstack([candidates.nearness, answered]).max(axis=1, keepdims=True)
        in_scope = self._chance_in_scope(of_added, of_rejected)
        need = candidates.need * in_scope * ((rows == NO_ROW) | is_wanted[rows])
        worth = candidates.gains(need, nearness) * in_scope**_CAUTION
        return int(rows[np.where(is_free, worth, -1).argmax()])

    def _positions(self, rows: Collection[int]) -> list[int]:
        """Return the candidate for each row. One that is none may have a close stand-in."""
        if not rows:
            return []
        positions, similarities = nearest(self.prod[list(rows)], self._vectors, 1)
        return positions[similarities >= _LEAST_ALIKE].tolist()

    @cached_property
    def _vectors(self) -> np.ndarray:
        rows = self.candidates.rows
        return self.prod[rows] * (rows != NO_ROW)[:, None]

    @cached_property
    def _likeness_to_eval_set(self) -> np.ndarray:
        """In standard deviations. What is out of scope tends to be unlike every eval query."""
        if not len(self.evals):
            return np.zeros(len(self._vectors))
        likeness = nearest(self._vectors, self.evals, 2)[1].mean(axis=1)
        usual = likeness[self.candidates.rows != NO_ROW]
        return (likeness - usual.mean()) / max(float(usual.std()), 1e-6)

    def _chance_in_scope(self, added: list[int], rejected: list[int]) -> np.ndarray:
        """Gaussian process classification, at its mode (Rasmussen and Williams, 2006, 3.4).

        An answer moves the odds of all queries, of those as unlike the eval set, and of those
        near it.
        """
        likeness = self._likeness_to_eval_set
        if not rejected:
            return np.ones(len(likeness))
        answered = added + rejected
        is_added = np.arange(len(answered)) < len(added)
        near = np.maximum(self.candidates.similarities[:, answered], 0) ** 2
        covariance = _SPREAD**2 * (1 + near) + np.outer(likeness, likeness[answered])
        prior, weights = _USUAL_ODDS + likeness, np.zeros(len(answered))
        for _ in range(_NEWTON_STEPS):
            chances = expit(prior[answered] + covariance[answered] @ weights)
            curvature = (chances * (1 - chances))[:, None] * covariance[answered]
            step = np.linalg.solve(np.eye(len(answered)) + curvature, is_added - chances - weights)
            weights += step / 2  # Whole steps can overshoot.
        return expit(prior + covariance @ weights)
