import numpy as np
import pytest

from evaldrift.drift.topics import SCATTERED, find_topics
from tests.synthetic import queries, rng


def topics(*parts):
    return find_topics(np.vstack(parts), rng()).tolist()


def test_topics_are_numbered_from_the_busiest():
    found = topics(queries([0], 40, 1), queries([1], 90, 2), queries([2], 60, 3))
    assert found == [2] * 40 + [0] * 90 + [1] * 60


def test_one_repeated_query_is_a_topic():
    found = topics(np.tile(queries([30], 1, 3), (350, 1)), queries(range(20), 32, 2))
    assert found[:350] == [0] * 350 and 0 not in found[350:]


def test_a_few_repeated_queries_are_a_topic_each_but_a_pair_is_none():
    found = topics(np.repeat(queries(range(4), 1, 1), [5, 4, 3, 2], axis=0))
    assert found == [0] * 5 + [1] * 4 + [2] * 3 + [SCATTERED] * 2


def test_rows_beyond_the_sample_join_their_topic_in_any_order():
    prod = queries(range(21), 120, 2)
    found = topics(prod)
    assert found == np.repeat(found[::120], 120).tolist() and len(set(found)) == 21
    assert topics(prod[::-1]) == found[::-1]


@pytest.mark.parametrize("rows", [1, 2, 15])
def test_unrelated_queries_make_no_topic(rows):
    assert topics(queries(range(rows), 1, 1)) == [SCATTERED] * rows
