"""Find the centre of each production topic, and measure how well each eval query fits it.

A query's *fit* to a topic is its cosine with the topic's centre. Nothing is judged here:
`coverage.py` does that, and explains the whole method. Both sides are counted in distinct queries.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evaldrift.drift.topics import LEAST_ROWS, MAX_CLUSTERED, SCATTERED, common_part, sums_by
from evaldrift.models.vectors import Distinct, distinct, nearest, unit

NO_EVAL_QUERY = -1

_LEAST_ALIKE = 0.1  # keeps a topic whose queries share nothing from dividing by zero
# A topic mingles with the eval set when it has this share of the eval neighbours that it would
# have if both sides were samples of the same traffic.
_ODDEST_SHARE = 0.005  # of production queries, by the distance to their nearest neighbour
_MINGLED = 2 / 3


@dataclass(frozen=True)
class TopicCentres:
    """How production's queries lie around their topics. The eval set plays no part."""

    queries: Distinct
    origin: np.ndarray  # what all topics share
    vectors: np.ndarray  # of each query, with the origin taken out
    topic: np.ndarray  # of each query
    sizes: np.ndarray  # how many distinct queries each topic has
    centres: np.ndarray  # a query's dot product with one of these is its fit
    rows: list[tuple[int, ...]]  # each topic's production rows: most typical first, repeats last
    sampled: np.ndarray  # the queries whose neighbours are looked at
    neighbour_similarity: np.ndarray  # of each of those to the nearest other
    scattered: np.ndarray  # the queries that are in no topic
    scattered_topic: np.ndarray  # for each of those, the topic of its nearest query that has one
    scattered_similarity: np.ndarray  # and its similarity to that query

    @property
    def row_topic(self) -> np.ndarray:
        return self.topic[self.queries.inverse]

    def place(self, vectors: np.ndarray) -> np.ndarray:
        """Make other texts' vectors comparable with `vectors` and `centres`."""
        return unit(vectors - self.origin)


@dataclass(frozen=True)
class EvalFit:
    """Where the eval queries fall among production's topics."""

    topics: TopicCentres
    queries: Distinct  # of the eval set
    vectors: np.ndarray  # of each eval query, placed among the topics
    fits: np.ndarray  # a row for each topic and a column for each eval query
    # The rest have a value for each production query.
    copy_of: np.ndarray  # the eval query that it repeats, or NO_EVAL_QUERY
    mingles_with: np.ndarray  # its nearest eval query if its topic mingles, or NO_EVAL_QUERY
    follows: np.ndarray  # the topic whose status it takes, or SCATTERED if an eval query is nearer

    @cached_property
    def is_near_traffic(self) -> np.ndarray:
        """Flag the eval queries that are no stranger to the traffic than its own oddest queries.

        The others are about something else, and say nothing of the eval set's style or size.
        """
        asked = self.topics.queries.rows[self.topics.sampled]
        least = np.quantile(nearest(asked, asked, 2)[1][:, -1], _ODDEST_SHARE)
        is_near = nearest(self.queries.rows, asked, 1)[1][:, 0] >= least
        return is_near if is_near.any() else ~is_near

    def topics_with(self, eval_query: np.ndarray) -> np.ndarray:
        """Return the topics in which some query has a `copy_of`, or a `mingles_with`."""
        topic = self.topics.topic
        return np.unique(topic[(eval_query != NO_EVAL_QUERY) & (topic != SCATTERED)])

    def by_row(self, by_topic: np.ndarray, without_topic: float) -> np.ndarray:
        """Give each production row the value of the topic that it follows."""
        by_query = np.where(self.follows == SCATTERED, without_topic, by_topic[self.follows])
        return by_query[self.topics.queries.inverse]


def find_centres(prod: np.ndarray, row_topic: np.ndarray) -> TopicCentres:
    """`row_topic` is what `find_topics(prod)` gave, and must hold at least one topic."""
    queries = distinct(prod)
    topic = row_topic[queries.first]
    sizes = np.bincount(topic[topic != SCATTERED])
    # Each topic counts once. A busy one would draw the origin to itself, and then nothing fits it.
    origin = common_part(sums_by(topic, queries.rows) / sizes[:, None]).astype(prod.dtype)
    vectors = unit(queries.rows - origin)

    sampled = _evenly_spaced(np.arange(len(vectors)))
    neighbour_similarity = np.full(1, -np.inf)
    if len(sampled) > 1:
        neighbour_similarity = nearest(vectors[sampled], vectors[sampled], 2)[1][:, 1]
    scattered = np.flatnonzero(topic == SCATTERED)
    in_a_topic = _evenly_spaced(np.flatnonzero(topic != SCATTERED))
    neighbour, similarity = nearest(vectors[scattered], vectors[in_a_topic], 1)
    return TopicCentres(
        queries=queries,
        origin=origin,
        vectors=vectors,
        topic=topic,
        sizes=sizes,
        centres=_centres(sums_by(topic, vectors), sizes),
        rows=_rows_by_topic(queries, vectors, topic),
        sampled=sampled,
        neighbour_similarity=neighbour_similarity,
        scattered=scattered,
        scattered_topic=topic[in_a_topic[neighbour[:, 0]]],
        scattered_similarity=similarity[:, 0],
    )


def measure_fit(evals: np.ndarray, topics: TopicCentres) -> EvalFit:
    queries = distinct(evals)
    vectors = topics.place(queries.rows)
    both = distinct(np.vstack([queries.rows, topics.queries.rows]))
    first_seen_at = both.first[both.inverse[len(vectors) :]]
    copy_of = np.where(first_seen_at < len(vectors), first_seen_at, NO_EVAL_QUERY)

    # A scattered query goes with its nearest neighbour: an eval query, or a query in a topic.
    follows = topics.topic.copy()
    eval_similarity = nearest(topics.vectors[topics.scattered], vectors, 1)[1][:, 0]
    eval_is_nearer = eval_similarity >= topics.scattered_similarity
    follows[topics.scattered] = np.where(eval_is_nearer, SCATTERED, topics.scattered_topic)
    fits = topics.centres @ vectors.T
    return EvalFit(topics, queries, vectors, fits, copy_of, _mingling(vectors, topics), follows)


def _evenly_spaced(queries: np.ndarray) -> np.ndarray:
    """Take a sample that depends on the queries' values alone, and not on the log's order."""
    return queries[np.linspace(0, len(queries) - 1, min(len(queries), MAX_CLUSTERED), dtype=int)]


def _centres(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Scale each topic's mean so that a dot product with it is the cosine to its true centre.

    The mean of a few queries still holds their wording, which would make every fit look poor. The
    mean similarity between two members is the true centre's squared length, free of wording. Each
    topic is given one more pair of the usual similarity, so that a topic of one query has a length.
    """
    pairs = sizes * (sizes - 1) / 2
    pair_similarities = ((sums**2).sum(axis=1) - sizes) / 2
    has_pairs = sizes > 1
    usual = 1
    if has_pairs.any():
        usual = np.mean(pair_similarities[has_pairs] / pairs[has_pairs])
    length = np.sqrt(np.maximum((pair_similarities + usual) / (pairs + 1), _LEAST_ALIKE))
    return (sums / (sizes * length)[:, None]).astype(sums.dtype)


def _rows_by_topic(
    queries: Distinct, vectors: np.ndarray, topic: np.ndarray
) -> list[tuple[int, ...]]:
    rank_in_topic = np.zeros(len(vectors), dtype=np.intp)
    counts = queries.counts.astype(vectors.dtype)
    for number in range(topic.max() + 1):
        members = np.flatnonzero(topic == number)
        total = counts[members] @ vectors[members]
        most_typical_first = np.argsort(-(vectors[members] @ total), kind="stable")
        rank_in_topic[members[most_typical_first]] = np.arange(len(members))
    query = queries.inverse
    is_repeat = queries.first[query] != np.arange(len(query))
    order = np.lexsort((rank_in_topic[query], is_repeat, topic[query]))
    starts = np.searchsorted(topic[query][order], np.arange(topic.max() + 1))
    # The scattered rows sort before the first topic.
    return [tuple(rows.tolist()) for rows in np.split(order, starts)[1:]]


def _mingling(evals: np.ndarray, topics: TopicCentres) -> np.ndarray:
    """Find the eval queries that are a query's nearest neighbour, in topics where that is common.

    A loose topic has no centre that anything fits well, yet two halves of one log must agree.
    """
    sampled, topic = topics.sampled, topics.topic[topics.sampled]
    neighbour, similarity = nearest(topics.vectors[sampled], evals, 1)
    eval_is_nearest = (similarity[:, 0] >= topics.neighbour_similarity) & (topic != SCATTERED)
    _, group, sizes = np.unique(topic, return_inverse=True, return_counts=True)
    # At least an even split is expected, or one odd query of a small eval set would be enough.
    expected = sizes * max(len(evals) / (len(evals) + len(sampled)), 1 / 2)
    is_common = np.bincount(group, eval_is_nearest) >= _MINGLED * expected - 1e-9
    mingles = (sizes >= LEAST_ROWS) & is_common
    found = np.full(len(topics.vectors), NO_EVAL_QUERY)
    found[sampled] = np.where(mingles[group] & eval_is_nearest, neighbour[:, 0], NO_EVAL_QUERY)
    return found
