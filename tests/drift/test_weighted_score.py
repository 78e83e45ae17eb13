import numpy as np
import pytest

from evaldrift.drift.weighted_score import TrafficWeights, weighted_score
from tests.synthetic import measure, queries, rng

EVALS = queries(range(10), 30, 1)
SCORES = np.repeat([0.2] + [0.9] * 9, 30)
HALF_ON_THE_WEAK_TOPIC = np.vstack([queries([0], 450, 2), queries(range(1, 10), 50, 3)])


def weighted(evals, scores, prod):
    return weighted_score(scores, TrafficWeights(evals, prod, measure(evals, prod)))


def test_a_busy_topic_weighs_as_much_as_its_traffic():
    found = weighted(EVALS, SCORES, HALF_ON_THE_WEAK_TOPIC)
    assert found.mean == pytest.approx(0.55, abs=0.02)
    assert found.low < 0.55 < found.high < SCORES.mean()


def test_uncovered_traffic_is_not_spoken_for():
    found = weighted(EVALS, SCORES, queries(range(20), 50, 2))
    assert found.unspoken_share == pytest.approx(0.5, abs=0.08)


def test_traffic_near_unscored_queries_is_not_spoken_for():
    found = weighted(EVALS, np.where(SCORES < 0.5, np.nan, SCORES), HALF_ON_THE_WEAK_TOPIC)
    assert found.unspoken_share == pytest.approx(0.5, abs=0.08)


def test_a_query_in_the_eval_set_takes_its_own_score():
    scores = rng().random(len(EVALS))
    found = weighted(EVALS, scores, EVALS[[3, 3, 3, 7]])
    assert found.mean == pytest.approx(scores[[3, 3, 3, 7]].mean())


def test_repeated_eval_rows_share_their_traffic():
    found = weighted(EVALS[[0, 0]], np.array([0.0, 1.0]), EVALS[:1])
    assert (found.mean, found.unspoken_share) == (0.5, 0)


def test_nothing_scored_is_not_measured():
    assert weighted(EVALS, np.full(len(EVALS), np.nan), HALF_ON_THE_WEAK_TOPIC) is None


def test_row_order_changes_nothing():
    forward = weighted(EVALS, SCORES, HALF_ON_THE_WEAK_TOPIC)
    backward = weighted(EVALS[::-1], SCORES[::-1], HALF_ON_THE_WEAK_TOPIC[::-1])
    assert vars(forward) == pytest.approx(vars(backward))
