"""How production's distinct queries lie around their topics. The eval set plays no part.

A query's *fit* to a topic is its cosine with the topic's middle.
"""

from dataclasses import dataclass

import numpy as np

from evaldrift.drift.topics import MAX_CLUSTERED, SCATTERED, common_part, sums_by
from evaldrift.models.vectors import Distinct, distinct, nearest, unit

_LEAST_ALIKE = 0.1  # keeps a topic whose queries share nothing from dividing by zero


@dataclass(frozen=True)
class Layout:
    pool: Distinct
    origin: np.ndarray
    asked: np.ndarray  # the distinct queries, seen from `origin`
    topic: np.ndarray  # for each of them
    sizes: np.ndarray  # for each topic, its distinct queries
    middles: np.ndarray  # a query's product with one is its fit
    rows: list[tuple[int, ...]]  # for each topic: most typical first, then the repeats
    sampled: np.ndarray  # the queries whose neighbours are looked at
    closeness: np.ndarray  # of each of those to the nearest other
    strays: np.ndarray  # the queries in no topic
    stray_topic: np.ndarray  # the topic of each one's nearest query that has one
    stray_closeness: np.ndarray  # to that query

    @property
    def row_topic(self) -> np.ndarray:
        return self.topic[self.pool.inverse]

    def place(self, vectors: np.ndarray) -> np.ndarray:
        """Other texts' vectors, made comparable with `asked` and `middles`."""
        return unit(vectors - self.origin)


def lay_out(prod: np.ndarray, row_topic: np.ndarray) -> Layout:
    """`row_topic` is what `find_topics(prod)` gave, and must hold a topic."""
    pool = distinct(prod)
    topic = row_topic[pool.first]
    sizes = np.bincount(topic[topic != SCATTERED])
    # Each topic counts once. A busy one would draw the origin to itself, and then nothing fits it.
    origin = common_part(sums_by(topic, pool.rows) / sizes[:, None]).astype(prod.dtype)
    asked = unit(pool.rows - origin)

    sampled = _sample(np.arange(len(asked)))
    closeness = np.full(1, -np.inf)
    if len(sampled) > 1:
        closeness = nearest(asked[sampled], asked[sampled], 2)[1][:, 1]
    strays, placed = np.flatnonzero(topic == SCATTERED), _sample(np.flatnonzero(topic != SCATTERED))
    near, similarity = nearest(asked[strays], asked[placed], 1)
    return Layout(
        pool=pool,
        origin=origin,
        asked=asked,
        topic=topic,
        sizes=sizes,
        middles=_middles(sums_by(topic, asked), sizes),
        rows=_rows_by_topic(pool, asked, topic),
        sampled=sampled,
        closeness=closeness,
        strays=strays,
        stray_topic=topic[placed[near[:, 0]]],
        stray_closeness=similarity[:, 0],
    )


def _sample(queries: np.ndarray) -> np.ndarray:
    """Evenly spaced, in an order that depends on the queries' values alone."""
    return queries[np.linspace(0, len(queries) - 1, min(len(queries), MAX_CLUSTERED), dtype=int)]


def _middles(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each topic's mean, scaled so that a query's product with it is the cosine to its true middle.

    The mean of a few queries still holds their wording, which would make every fit look poor.
    The similarity between two members is the true middle's squared length, free of that. It gets
    one pair of the usual similarity, which is all there is for a topic of one repeated query.
    """
    pairs = sizes * (sizes - 1) / 2
    alike = ((sums**2).sum(axis=1) - sizes) / 2
    several = sizes > 1
    usual = np.mean(alike[several] / pairs[several]) if several.any() else 1
    length = np.sqrt(np.maximum((alike + usual) / (pairs + 1), _LEAST_ALIKE))
    return (sums / (sizes * length)[:, None]).astype(sums.dtype)


def _rows_by_topic(pool: Distinct, asked: np.ndarray, topic: np.ndarray) -> list[tuple[int, ...]]:
    place, counts = np.zeros(len(asked), dtype=np.intp), pool.counts.astype(asked.dtype)
    for number in range(topic.max() + 1):
        queries = np.flatnonzero(topic == number)
        rows = asked[queries]
        typical = np.argsort(-(rows @ (counts[queries] @ rows)), kind="stable")
        place[queries[typical]] = np.arange(len(queries))
    query = pool.inverse
    is_repeat = pool.first[query] != np.arange(len(query))
    order = np.lexsort((place[query], is_repeat, topic[query]))
    starts = np.searchsorted(topic[query][order], np.arange(topic.max() + 1))
    return [tuple(rows.tolist()) for rows in np.split(order, starts)[1:]]
