"""Add production queries to the memory of traffic: as its past, or as topics that are new."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from evaldrift.drift.memory import (
    Calibration,
    RememberedTopic,
    TrafficMemory,
    most_means,
    stored_mean,
)
from evaldrift.drift.new_traffic import calibrate
from evaldrift.drift.query_means import LEAST_WORDINGS, find_groups
from evaldrift.drift.sides import Side
from evaldrift.drift.topics import LEAST_ROWS, SUBJECT_DISTANCE, TOPIC_DISTANCE
from evaldrift.drift.traffic_dates import times_of
from evaldrift.models import Encoder
from evaldrift.models.vectors import distinct, nearest, unit
from evaldrift.text.masking import mask_personal
from evaldrift.text.prepare import prepare
from evaldrift.text.terms import clip, tokens
from evaldrift.text.topic_names import name_topics, unused_numbered_names

_MOST_PAST_MEANS = 200
_LEAST_MEANS = 10
_LEAST_HELD_OUT = 30
_MUCH_REPEATED = 0.01  # of the rows


@dataclass(frozen=True)
class Queries:
    """The distinct queries among some rows of a log, in order of time."""

    side: Side
    rows: np.ndarray  # the first row of each
    weights: np.ndarray  # how many rows each stands for

    @property
    def vectors(self) -> np.ndarray:
        assert self.side.vectors is not None
        return self.side.vectors[self.rows]

    def only(self, chosen: np.ndarray) -> "Queries":
        return Queries(self.side, self.rows[chosen], self.weights[chosen])

    def at_most(self, count: int) -> "Queries":
        return self.only(np.linspace(0, len(self.rows) - 1, min(len(self.rows), count), dtype=int))


@dataclass(frozen=True)
class Group:
    """Ten queries, of which the memory keeps the mean."""

    rows: np.ndarray
    mean: np.ndarray
    traffic: int


@dataclass(frozen=True)
class Remembering:
    """What it takes to turn queries into means and topics."""

    evals: np.ndarray
    eval_texts: Sequence[str]
    # None when the memory serves this run alone. The queries then need no masking.
    masking_encoder: Encoder | None

    def first_memory(
        self, side: Side, began: date, rng: np.random.Generator
    ) -> TrafficMemory | None:
        """Return None when there are too few different queries or users. No topic is judged yet."""
        assert side.vectors is not None
        # Some rows are held out to set the cutoffs. A repeated query can so be on both sides.
        rows = rng.permutation(len(side.vectors))
        most = LEAST_WORDINGS * _most_past_means(side.vectors.shape[1]) * 3 // 4
        first = queries_in(side, np.sort(rows[len(rows) // 4 :]), rng).at_most(most)
        groups = self.groups_of(first, first.vectors.mean(axis=0))
        held_out = queries_in(side, np.sort(rows[: len(rows) // 4]), rng)
        if len(groups) < _LEAST_MEANS or len(held_out.rows) < _LEAST_HELD_OUT:
            return None
        origin = np.mean([group.mean for group in groups], axis=0).astype(float).round(4).tolist()
        empty = TrafficMemory(origin, Calibration(0, 0, [], []), str(began), str(began))
        return self.with_more_past(self.with_groups(empty, groups, side), held_out)

    def with_more_past(self, memory: TrafficMemory, queries: Queries) -> TrafficMemory:
        """The queries must be unchanged traffic, since the cutoffs are first set on them."""
        past_means = memory.placed_means[memory.is_in_past]
        calibration = calibrate(memory.place(queries.vectors), queries.weights, past_means)
        queries = queries.at_most(LEAST_WORDINGS * room_in_past(memory))
        memory = self.with_groups(memory, self.groups_of(queries, memory.origin), queries.side)
        return replace(memory, calibration=calibration)

    def with_groups(
        self,
        memory: TrafficMemory,
        groups: Sequence[Group],
        side: Side,
        first_seen: date | None = None,
        *,
        as_one_topic: bool = False,
    ) -> TrafficMemory:
        """Each group joins a topic that is near, or begins one. The caller judges those begun."""
        if not groups:
            return memory
        placed = memory.place(np.array([group.mean for group in groups]))
        is_new = first_seen is not None
        if as_one_topic:
            centre = unit(placed.sum(axis=0, keepdims=True))
            numbers = _choose_topics(memory, centre, SUBJECT_DISTANCE, is_new) * len(groups)
        else:
            numbers = _choose_topics(memory, placed, TOPIC_DISTANCE, is_new)
        best_fits = nearest(placed, memory.place(self.evals), 1)[1][:, 0].tolist()

        means = list(memory.means)
        rows_of_begun: dict[int, list[int]] = {}
        for group, number, best_fit in zip(groups, numbers, best_fits, strict=True):
            means.append(stored_mean(group.mean, group.traffic, number, best_fit))
            if number >= len(memory.topics):
                rows_of_begun.setdefault(number, []).extend(group.rows.tolist())
        names: Sequence[str | None] = [None] * len(rows_of_begun)
        if is_new or self.masking_encoder:
            names = self._names(list(rows_of_begun.values()), side, memory)
        day = str(first_seen) if is_new else None
        begun = [RememberedTopic(name, 0.0, first_seen=day, is_new=is_new) for name in names]
        return replace(memory, means=means, topics=[*memory.topics, *begun])

    def groups_of(self, queries: Queries, origin: np.ndarray) -> list[Group]:
        side = queries.side
        assert side.texts
        texts = [side.texts[row] for row in queries.rows]
        vectors = queries.vectors
        if self.masking_encoder and texts:
            texts, vectors = _masked(texts, vectors, self.masking_encoder)
        wordings = [frozenset(tokens(clip(text).casefold())) for text in texts]
        users = [side.users[row] if side.users else None for row in queries.rows]
        return [
            Group(queries.rows[own], vectors[own].mean(axis=0), int(queries.weights[own].sum()))
            for own in find_groups(unit(vectors - origin), wordings, users)
        ]

    def _names(self, groups: list[list[int]], side: Side, memory: TrafficMemory) -> list[str]:
        assert side.texts
        names = name_topics(groups, side.texts, side.users, self.eval_texts)
        unused = unused_numbered_names(topic.name for topic in memory.topics)
        return [name or next(unused) for name in names]


def queries_in(side: Side, rows: np.ndarray, rng: np.random.Generator) -> Queries:
    assert side.vectors is not None
    found = distinct(side.vectors[rows])
    # One much repeated query would decide the whole comparison, so it counts once.
    is_much_repeated = found.counts > max(_MUCH_REPEATED * len(rows), LEAST_ROWS)
    weights = np.where(is_much_repeated, 1, found.counts)
    first_rows = rows[found.first]
    order = np.lexsort((rng.permutation(len(first_rows)), times_of(side)[first_rows]))
    return Queries(side, first_rows[order], weights[order])


def room_in_past(memory: TrafficMemory) -> int:
    room = _most_past_means(len(memory.origin)) - int(memory.is_in_past.sum())
    return min(room, memory.room)


def _choose_topics(
    memory: TrafficMemory, placed: np.ndarray, distance: float, is_new: bool
) -> list[int]:
    """Return a topic for each vector: one within `distance`, or else the next unused number."""
    count = len(memory.topics)
    sums = np.zeros((count + len(placed), placed.shape[1]), dtype=np.float32)
    if count:
        # A new topic never joins one that was always there, nor the reverse.
        may_join = memory.is_in_past != is_new
        np.add.at(sums, memory.mean_topic[may_join], memory.placed_means[may_join])
    centres = unit(sums)
    numbers = []
    for vector in placed:
        similarities = centres @ vector
        number = int(similarities.argmax())
        if similarities[number] < 1 - distance:
            number, count = count, count + 1
        sums[number] += vector
        centres[number] = unit(sums[number, None])
        numbers.append(number)
    return numbers


def _most_past_means(dimensions: int) -> int:
    """Wide embeddings leave room for fewer means, and a third of it is kept for new topics."""
    return min(_MOST_PAST_MEANS, most_means(dimensions) * 2 // 3)


def _masked(
    texts: list[str], vectors: np.ndarray, encoder: Encoder
) -> tuple[list[str], np.ndarray]:
    """Return the texts without personal details, and embed anew those that had any."""
    masked = [mask_personal(text) for text in texts]
    changed = [number for number, text in enumerate(texts) if text != masked[number]]
    if changed:
        prepared = prepare(masked)[0]
        vectors = vectors.copy()
        vectors[changed] = encoder.encode([prepared[number] for number in changed])
    return masked, vectors
