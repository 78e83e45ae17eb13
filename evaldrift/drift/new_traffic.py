"""Compare production queries with the product's own past, and find the ones that are new.

The past is a set of means of ten queries. Eval queries play no part, so neither the style nor the
size of the eval set can blur the answer. There are two measurements.

- **New topics.** Each mean hands its traffic to the present queries that are nearest to it. A group
  of alike queries that receives far less than its own share is a new topic.
- **Scattered new traffic.** A query's *familiarity* is its similarity to the nearest mean. A cutoff
  is set so that a known share of unchanged traffic falls under it, and any excess is new. This is
  the best-bin estimate of Garg et al. (2021, arXiv 2111.00980), except that it averages over
  several fixed cutoffs where they choose one. It reads low when new topics lie among old ones.

All vectors here are unit rows of distinct queries, with the product's origin taken out.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evaldrift.drift.memory import Calibration, TrafficMemory
from evaldrift.drift.query_means import LEAST_WORDINGS
from evaldrift.drift.required_fit import SOFTNESS
from evaldrift.drift.topics import linkage_tree
from evaldrift.models.vectors import nearest, sum_of, unit

_SHARES_UNDER_CUTOFFS = np.linspace(0.025, 0.275, 6)  # of unchanged traffic
_BATCH_SIZE = 500
# A query is averaged with its neighbours to take out its wording, and so is its familiarity.
_NEIGHBOURS_OF_VECTOR, _NEIGHBOURS_OF_FAMILIARITY = 6, 8
_VARYING_TOGETHER = 5  # queries; that is how much the averaging inflates the variance of a count
# Tuned. A loose mean is far from every query, so it is judged against its best match in the batch.
_BEST_MATCH_WEIGHT = 0.7
_LEAST_TOPIC_EVIDENCE = 2.3  # tuned, so that under 5% of weeks with no new topic find one
_MOST_PAST_RATIO = 0.3  # a topic that merely became three times as busy is not new
_WIDEST_TOPIC = 0.55  # the cosine distance between its two halves


@dataclass(frozen=True)
class Likeness:
    """How like the past each present query is."""

    familiarity: np.ndarray  # less the highest cutoff, so that batches can be compared
    under_cutoffs: np.ndarray  # the share of the cutoffs that it is under
    past_traffic: np.ndarray  # the rows that it would stand for, if traffic were as in the past
    smoothed: np.ndarray  # its vector, averaged with its neighbours'


@dataclass(frozen=True)
class Excess:
    """How many more rows are unfamiliar than in unchanged traffic. Noise can make it negative."""

    rows: float
    standard_error: float

    def is_over(self, standard_errors: float) -> bool:
        return self.rows > standard_errors * self.standard_error


def compare(queries: np.ndarray, weights: np.ndarray, memory: TrafficMemory) -> Likeness:
    """`queries` are in order of time, so that a topic which began lately is not diluted."""
    from scipy.special import softmax

    calibration = memory.calibration
    past = np.flatnonzero(memory.is_in_past)
    past_rows = np.array([memory.means[number].rows for number in past])
    # What was new before the eval set last changed is familiar by now.
    came_earlier = np.array([not memory.topics[topic].is_new for topic in memory.mean_topic])
    familiar = [*past[: calibration.means], *np.flatnonzero(came_earlier & ~memory.is_in_past)]

    familiarity, under_cutoffs, past_traffic, smoothed = [], [], [], []
    # No batch may be much larger than those that the cutoffs were set on.
    batch_count = math.ceil(len(queries) / (1.1 * calibration.batch_sizes[-1]))
    for batch in np.array_split(np.arange(len(queries)), batch_count):
        vectors, neighbours = _smooth(queries[batch])
        similarities = vectors @ memory.placed_means.T
        cutoffs = _cutoffs_at(calibration, len(batch))
        own = _familiarity(similarities[:, familiar], neighbours)
        familiarity.append(own - cutoffs[-1])
        under_cutoffs.append((own[:, None] < cutoffs).mean(axis=1))
        handed_over = softmax(similarities[:, past] / (SOFTNESS / 2), axis=0) @ past_rows
        past_traffic.append(handed_over * weights[batch].sum() / past_rows.sum())
        smoothed.append(vectors)
    return Likeness(*map(np.concatenate, (familiarity, under_cutoffs, past_traffic, smoothed)))


def excess_of(under_cutoffs: np.ndarray, weights: np.ndarray, calibration: Calibration) -> Excess:
    shares = _SHARES_UNDER_CUTOFFS
    usual = float(shares.mean())
    usual_variance = np.minimum.outer(shares, shares).mean() - usual**2
    rows = float((under_cutoffs - usual) @ weights)
    # The cutoffs were set on a sample too.
    sampling = (weights**2).sum() + weights.sum() ** 2 / calibration.queries
    error = math.sqrt(_VARYING_TOGETHER * usual_variance * sampling)
    return Excess(rows / (1 - usual), error / (1 - usual))


class TopicSearch:
    """Looks for new topics among all groups of alike queries, from narrow ones to wide ones."""

    def __init__(
        self, queries: np.ndarray, weights: np.ndarray, past_traffic: np.ndarray, past_queries: int
    ) -> None:
        from scipy.sparse import csr_array

        self._groups = list(_groups_of_alike(queries))
        starts = np.cumsum([0, *map(len, self._groups)])
        members = np.concatenate([np.zeros(0, dtype=int), *self._groups])
        shape = len(self._groups), len(queries)
        self._membership = csr_array((np.ones(len(members)), members, starts), shape=shape)
        self._columns = np.column_stack([np.ones(len(queries)), weights, past_traffic])
        # The evidence is in units of a week against a month. A smaller past is itself noisy.
        self._reliability = (1 + 1 / 4) / (1 + len(queries) / past_queries)

    def strongest(self, is_open: np.ndarray) -> np.ndarray | None:
        """Return the queries of the clearest new topic among those flagged, if there is one."""
        count, present, past = (self._membership @ (self._columns * is_open[:, None])).T
        ratio = past / np.maximum(present, 1)
        # A square root evens out the variance of a count.
        evidence = (1 - np.sqrt(ratio)) * np.sqrt(count * self._reliability)
        evidence[(count < LEAST_WORDINGS) | (ratio > _MOST_PAST_RATIO)] = 0
        if not len(evidence) or evidence.max() < _LEAST_TOPIC_EVIDENCE:
            return None
        group = self._groups[int(evidence.argmax())]
        return group[is_open[group]]


def calibrate(queries: np.ndarray, weights: np.ndarray, means: np.ndarray) -> Calibration:
    """Set the cutoffs on unchanged queries, none of which the means were made from."""
    sizes, cutoffs = [], []
    fewest_batches = math.ceil(len(queries) / _BATCH_SIZE)
    for count in (4 * fewest_batches, 2 * fewest_batches, fewest_batches):
        familiarity = []
        for batch in np.array_split(queries, count):
            vectors, neighbours = _smooth(batch)
            familiarity.append(_familiarity(vectors @ means.T, neighbours))
        by_row = np.repeat(np.concatenate(familiarity), weights)
        sizes.append(len(queries) // count)
        cutoffs.append(np.quantile(by_row, _SHARES_UNDER_CUTOFFS).astype(float).round(5).tolist())
    return Calibration(len(means), len(queries), sizes, cutoffs)


def _cutoffs_at(calibration: Calibration, batch_size: int) -> np.ndarray:
    size, sizes = math.log(batch_size), np.log(calibration.batch_sizes)
    return np.array([np.interp(size, sizes, own) for own in np.transpose(calibration.cutoffs)])


def _smooth(queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    neighbours = nearest(queries, queries, _NEIGHBOURS_OF_FAMILIARITY)[0]
    return unit(sum_of(queries, neighbours[:, :_NEIGHBOURS_OF_VECTOR])), neighbours


def _familiarity(similarities: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    own = (similarities - _BEST_MATCH_WEIGHT * similarities.max(axis=0)).max(axis=1)
    return own[neighbours].mean(axis=1)


def _groups_of_alike(queries: np.ndarray) -> Iterator[np.ndarray]:
    members = [np.array([row]) for row in range(len(queries))]
    for first, second, distance, size in linkage_tree(queries, np.ones(len(queries))):
        if distance > _WIDEST_TOPIC:
            return
        members.append(np.concatenate([members[int(first)], members[int(second)]]))
        if size >= LEAST_WORDINGS:
            yield members[-1]
