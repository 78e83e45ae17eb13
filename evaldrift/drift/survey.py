"""Where the eval queries fall among production's topics, before anything is judged."""

from dataclasses import dataclass

import numpy as np

from evaldrift.drift.layout import Layout
from evaldrift.drift.topics import LEAST_ROWS, SCATTERED
from evaldrift.models.vectors import Distinct, distinct, nearest

_MINGLED = 2 / 3  # of the eval neighbours that a topic would have if both sides had one source


@dataclass(frozen=True)
class Survey:
    """Both sides are counted in distinct queries."""

    layout: Layout
    pool: Distinct  # of the eval set
    known: np.ndarray  # its queries, placed
    fits: np.ndarray  # topics by eval queries
    copy: np.ndarray  # for each production query, the eval query that it repeats, or -1
    partner: np.ndarray  # the same, for the eval query that it mingles with
    follows: np.ndarray  # for each production query, the topic whose status it takes, or -1

    def topics_with(self, eval_query: np.ndarray) -> np.ndarray:
        """The topics in which some query has a `copy`, or a `partner`."""
        topic = self.layout.topic
        return np.unique(topic[(eval_query >= 0) & (topic != SCATTERED)])

    def by_row(self, by_topic: np.ndarray, covered: float) -> np.ndarray:
        """For each production row, the value of the topic that it follows, or else `covered`."""
        return np.append(by_topic, covered)[self.follows][self.layout.pool.inverse]


def survey_of(evals: np.ndarray, layout: Layout) -> Survey:
    pool = distinct(evals)
    known = layout.place(pool.rows)
    both = distinct(np.vstack([pool.rows, layout.pool.rows]))
    first = both.first[both.inverse[len(known) :]]
    copy = np.where(first < len(known), first, -1)

    # A scattered query goes with its nearest neighbour: an eval query, or one in a topic.
    follows = layout.topic.copy()
    to_eval = nearest(layout.asked[layout.strays], known, 1)[1][:, 0]
    follows[layout.strays] = np.where(to_eval >= layout.stray_closeness, -1, layout.stray_topic)
    fits = layout.middles @ known.T
    return Survey(layout, pool, known, fits, copy, _partners(known, layout), follows)


def _partners(known: np.ndarray, layout: Layout) -> np.ndarray:
    """Eval queries that are a query's nearest neighbour, in topics where that is common.

    A loose topic has no middle that anything fits well, yet two halves of one log must agree.
    """
    kept, topic = layout.sampled, layout.topic[layout.sampled]
    near, similarity = nearest(layout.asked[kept], known, 1)
    is_eval = (similarity[:, 0] >= layout.closeness) & (topic != SCATTERED)
    _, group, sizes = np.unique(topic, return_inverse=True, return_counts=True)
    # Held to an even split at the least, or one stray query of a small eval set would do.
    expected = sizes * max(len(known) / (len(known) + len(kept)), 1 / 2)
    mingled = (sizes >= LEAST_ROWS) & (np.bincount(group, is_eval) >= _MINGLED * expected - 1e-9)
    partners = np.full(len(layout.asked), -1)
    partners[kept] = np.where(mingled[group] & is_eval, near[:, 0], -1)
    return partners
