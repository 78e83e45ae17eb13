"""Give remembered topics their statuses, and change them only when the eval set gives a reason.

Judged afresh each week, a quarter of the topics would flip by chance. So a topic is judged while
the past is being learned, and again only if the eval queries nearest to it change.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evaldrift.drift.memory import TrafficMemory
from evaldrift.drift.required_fit import SOFTNESS
from evaldrift.drift.topics import sums_by
from evaldrift.models.vectors import nearest, unit

NEW_AND_UNTESTED, NEW_AND_TESTED = 0.9, 0.1  # as chances of being missing

_BARELY_MISSING, _BARELY_COVERED = 0.51, 0.49
_LEAST_FIT_CHANGE = SOFTNESS / 2  # a corrected typo moves a fit by less
_EVAL_QUERIES_PER_LUCKY_ONE = 400  # in a larger eval set, it takes several to test a new topic


def topic_of_rows(memory: TrafficMemory, vectors: np.ndarray) -> np.ndarray:
    """Return, for each row, the topic of its nearest mean."""
    return memory.mean_topic[nearest(memory.place(vectors), memory.placed_means, 1)[0][:, 0]]


def held_chances(memory: TrafficMemory) -> np.ndarray:
    return np.array([topic.chance_missing for topic in memory.topics])


def with_chances(memory: TrafficMemory, chances: Mapping[int, float]) -> TrafficMemory:
    topics = list(memory.topics)
    for number, chance in chances.items():
        topics[number] = replace(topics[number], chance_missing=round(chance, 3))
    return replace(memory, topics=topics)


def chances_by_topic(
    row_topic: np.ndarray, row_chances: np.ndarray, missing_rows: float
) -> dict[int, float]:
    """Average the rows' chances in each topic, and make the likeliest topics the missing ones.

    As many are missing as it takes to hold `missing_rows`. A vote in each topic would lose the
    small gaps, which are outvoted wherever they fall.
    """
    numbers, topic, sizes = np.unique(row_topic, return_inverse=True, return_counts=True)
    means = np.bincount(topic, row_chances) / sizes
    chances = {}
    rows_so_far = 0
    for position in np.argsort(-means, kind="stable"):
        if rows_so_far + sizes[position] / 2 < missing_rows:
            chances[int(numbers[position])] = max(float(means[position]), _BARELY_MISSING)
        else:
            chances[int(numbers[position])] = min(float(means[position]), _BARELY_COVERED)
        rows_so_far += sizes[position]
    return chances


def after_eval_edits(
    memory: TrafficMemory,
    evals: np.ndarray,
    row_topic: np.ndarray,
    row_chances: np.ndarray,
    was_added: np.ndarray,
) -> TrafficMemory:
    """Judge again, from this run's rows, each topic that gained or lost a near eval query.

    `was_added` flags the rows that an edited eval set now holds. A topic with no rows in this run
    waits for a run in which it has some.
    """
    fits = memory.best_fits(evals)
    change = fits - np.array([mean.best_fit for mean in memory.means])
    gained = {
        *memory.mean_topic[change > _LEAST_FIT_CHANGE].tolist(),
        *row_topic[was_added].tolist(),
    }
    lost = set(memory.mean_topic[change < -_LEAST_FIT_CHANGE].tolist())
    rows = np.isin(row_topic, list(gained | lost))
    if not rows.any():
        return memory

    chances = chances_by_topic(row_topic[rows], row_chances[rows], (row_chances[rows] > 0.5).sum())
    centres = unit(sums_by(memory.mean_topic, memory.placed_means))
    is_clearly_tested = tests_new_traffic(memory, evals, centres)
    topics = list(memory.topics)
    for number, chance in chances.items():
        held = topics[number].chance_missing
        if number not in lost:
            chance = min(chance, held)
        elif number not in gained:
            chance = max(chance, held)
            if topics[number].first_seen and not is_clearly_tested[number]:
                chance = NEW_AND_UNTESTED
        topics[number] = replace(
            topics[number], chance_missing=round(chance, 3), lost_eval_queries=number not in gained
        )
    means = [
        replace(mean, best_fit=round(float(fit), 3)) if mean.topic in chances else mean
        for mean, fit in zip(memory.means, fits, strict=True)
    ]
    return replace(memory, topics=topics, means=means)


def tests_new_traffic(memory: TrafficMemory, evals: np.ndarray, placed: np.ndarray) -> np.ndarray:
    """Flag each vector of new traffic that the eval set is clearly about.

    A good fit is not enough, because a new topic often lies beside an old one. An eval query must
    be clearly nearer to the new traffic than to anything in the past.
    """
    evals = memory.place(evals)
    to_past = nearest(evals, memory.placed_means[memory.is_in_past], 1)[1]
    # With this extra column, a dot product is the similarity less that to the past.
    ones = np.ones((len(placed), 1), dtype=placed.dtype)
    needed = math.ceil(len(evals) / _EVAL_QUERIES_PER_LUCKY_ONE)
    leads = nearest(np.hstack([placed, ones]), np.hstack([evals, -to_past]), needed)[1]
    return leads[:, -1] > SOFTNESS
