import numpy as np
import pytest

from evaldrift.drift.coverage import measure_coverage
from evaldrift.drift.topics import Group, Topics, find_topics
from evaldrift.drift.verdict import Verdict, verdict_of
from tests.synthetic import queries, rng


def topics(evals, prod):
    return find_topics(evals, prod, measure_coverage(evals, prod, rng()), rng())


def span(start, stop):
    return tuple(range(start, stop))


def test_samples_of_one_source_list_nothing():
    assert topics(queries(range(20), 15, 1), queries(range(20), 40, 2)) == Topics((), ())


def test_missing_topics_come_largest_first_and_retired_ones_apart():
    prod = np.vstack([queries([30], 40, 3), queries([31], 90, 4), queries(range(1, 20), 40, 2)])
    found = topics(queries(range(20), 15, 1), prod)
    assert found.missing == (Group(span(40, 130), ()), Group(span(0, 40), ()))
    assert found.retired == (Group((), span(0, 15)),)


def test_a_busy_topic_that_has_eval_queries_is_not_missing():
    prod = np.vstack([queries([0], 400, 3), queries(range(20), 20, 2)])
    assert topics(queries(range(20), 15, 1), prod).missing == ()


def test_one_repeated_query_is_a_topic():
    prod = np.vstack([np.tile(queries([30], 1, 3), (350, 1)), queries(range(20), 32, 2)])
    assert topics(queries(range(20), 15, 1), prod).missing[0] == Group(span(0, 350), ())


def test_a_few_repeated_queries_are_a_topic_each():
    rows = queries(range(5), 1, 1)
    found = topics(np.repeat(rows[:3], 100, axis=0), np.repeat(rows, 60, axis=0))
    assert {group.prod_rows for group in found.missing} == {span(180, 240), span(240, 300)}


def test_topics_are_listed_when_the_verdict_is_unknown():
    evals, prod = queries(range(20), 1, 1), queries(range(32), 15, 2)
    assert verdict_of(measure_coverage(evals, prod, rng())) is Verdict.UNKNOWN
    listed = {row // 15 for group in topics(evals, prod).missing for row in group.prod_rows}
    assert listed == set(range(20, 32))


def test_rows_beyond_the_sample_join_their_topic_in_any_order():
    evals, prod = queries(range(20), 15, 1), queries(range(21), 120, 2)
    assert topics(evals, prod).missing == (Group(span(2400, 2520), ()),)
    assert topics(evals, prod[::-1]).missing == (Group(span(0, 120), ()),)


@pytest.mark.parametrize("other", [0, 1])
def test_one_row_a_side_lists_nothing(other):
    assert topics(queries([0], 1, 1), queries([other], 1, 1)) == Topics((), ())
