import numpy as np
import pytest

from evaldrift.drift.picks import pick_for_gaps, pick_sample, pick_until
from evaldrift.drift.rulings import Ruling, TopicStatus
from tests.synthetic import measure, queries, rng

EVALS, PROD = queries(range(12), 20, 1), queries(range(20), 30, 2)


def for_gaps(evals, prod, count, rng, rulings=(), **options):
    return pick_for_gaps(evals, prod, measure(evals, prod, rulings), count, rng, **options)


both = pytest.mark.parametrize("pick", [for_gaps, pick_sample])


def test_each_gap_gets_a_pick_before_any_gets_two():
    assert {row // 30 for row in for_gaps(EVALS, PROD, 8, rng())} == set(range(12, 20))


def test_after_the_gaps_the_mix_moves_toward_productions():
    # Half the traffic on the old topics is long, but no eval query is, and no new topic's.
    is_long = (np.arange(len(PROD)) % 2 == 1) & (np.arange(len(PROD)) < 360)
    lengths = np.concatenate([np.zeros(len(EVALS), dtype=int), is_long])
    picks = for_gaps(EVALS, PROD, 60, rng(), strata=[lengths])
    assert {row // 30 for row in picks[:8]} == set(range(12, 20))
    assert is_long[picks[30:]].all()


@both
def test_no_pick_repeats_another_or_an_eval_query(pick):
    prod = np.vstack([EVALS, np.tile(PROD[:25], (4, 1))])
    picks = pick(EVALS, prod, 100, rng())
    assert sorted((row - len(EVALS)) % 25 for row in picks) == list(range(25))


@both
def test_one_row_is_picked_unless_the_eval_set_has_it(pick):
    assert pick(EVALS[:1], PROD[:1], 5, rng()) == [0]
    assert pick(EVALS[:1], EVALS[:1], 5, rng()) == []


@both
def test_row_order_changes_no_pick(pick):
    backward = pick(EVALS[::-1], PROD[::-1], 20, rng())
    assert pick(EVALS, PROD, 20, rng()) == [len(PROD) - 1 - row for row in backward]


def test_a_sample_follows_the_traffic_and_not_the_gaps():
    new = np.mean(np.array(pick_sample(EVALS, PROD, 200, rng())) >= 360)
    assert new == pytest.approx(0.4, abs=0.08)


def test_only_eligible_rows_in_scope_are_picked():
    rulings, eligible = [Ruling(PROD[-1], TopicStatus.OUT_OF_SCOPE)], np.arange(len(PROD)) % 2 == 1
    picks = for_gaps(EVALS, PROD, 1000, rng(), rulings, eligible=eligible)
    assert sorted(picks) == list(range(1, 19 * 30, 2))


def test_the_rows_that_weigh_most_come_first():
    weights = np.where(np.arange(len(PROD)) // 30 == 17, 10, 1)
    assert for_gaps(EVALS, PROD, 1, rng(), weights=weights)[0] // 30 == 17


@pytest.mark.parametrize(("target", "count"), [(0, 8), (1 / 7, 6), (0.4, 0)])
def test_no_more_is_picked_than_reaches_the_target(target, count):
    def coverage_with(rows):
        return measure(np.vstack([EVALS, PROD[list(rows)]]), PROD)

    picks = pick_until(EVALS, PROD, coverage_with, target, rng())
    assert len(picks) == count
    assert measure(np.vstack([EVALS, PROD[picks]]), PROD).estimate.share <= target
