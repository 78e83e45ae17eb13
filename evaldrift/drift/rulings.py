"""The team's word on a topic, given as a phrase."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from evaldrift.drift.survey import Survey
from evaldrift.drift.topics import SCATTERED
from evaldrift.models.vectors import nearest

_BELONGS = 0.68


class Cover(StrEnum):
    COVERED = "covered"
    MISSING = "missing"
    OUT_OF_SCOPE = "out_of_scope"


@dataclass(frozen=True)
class Ruling:
    """Embed the phrase as a query is."""

    vector: np.ndarray
    status: Cover


def ruled_topics(rulings: Sequence[Ruling], survey: Survey) -> dict[int, Cover]:
    """Of several phrases on one topic, the one that fits it best decides."""
    if not rulings:
        return {}
    layout = survey.layout
    phrases = layout.place(np.array([ruling.vector for ruling in rulings]))
    homes, fits = (column[:, 0] for column in nearest(phrases, layout.middles, 1))
    # A phrase that customers typed belongs where they were put, however odd it is there.
    twins, typed = _twins(phrases, layout.asked)
    typed &= layout.topic[twins] != SCATTERED
    homes = np.where(typed, layout.topic[twins], homes)
    belongs = typed | (fits >= _BELONGS)

    # Being told "missing" overrules the nearest eval queries, so nearness cannot end the ruling.
    # It lapses once the eval set has the phrase, or the query that `refresh` proposes first.
    typical = layout.pool.inverse[[rows[0] for rows in layout.rows]]
    lapsed = survey.copy[typical] >= 0
    lapsed[homes[belongs & _twins(phrases, survey.known)[1]]] = True
    ruled = {}
    for i in sorted(np.flatnonzero(belongs).tolist(), key=lambda i: (fits[i], rulings[i].status)):
        if rulings[i].status is not Cover.MISSING or not lapsed[homes[i]]:
            ruled[int(homes[i])] = rulings[i].status
    return ruled


def _twins(phrases: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each phrase's nearest query, and whether the two are the same but for rounding."""
    near, similarity = nearest(phrases, queries, 1)
    return near[:, 0], similarity[:, 0] > 0.9999
