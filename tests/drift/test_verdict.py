import numpy as np
import pytest

from evaldrift.drift.coverage import Coverage, measure_coverage
from evaldrift.drift.verdict import (
    Verdict,
    advice_for_unknown,
    overlap_of,
    verdict_of,
    verdict_of_overlap,
    wanted_for_verdict,
)
from tests.synthetic import queries, rng


def coverage(share=0.1, low=0.0, high=0.4, eval_n=100, prod_n=2000, busy_n=0):
    return Coverage(share, low, high, np.zeros(prod_n), eval_n, prod_n, busy_n)


def test_a_quarter_uncovered_is_the_default_threshold():
    assert [overlap_of(share) for share in (0, 0.25, 1)] == [1, 0.6, 0]


def test_each_limit_belongs_to_the_better_verdict():
    found = [verdict_of_overlap(overlap) for overlap in (0.75, 0.749, 0.6, 0.599, 0.4, 0.399)]
    assert found == ["fresh", "aging", "aging", "stale", "stale", "rotting"]


@pytest.mark.parametrize(
    ("share", "low", "high", "verdict"),
    [
        (0.05, 0.0, 0.2, "fresh"),
        (0.05, 0.0, 0.3, "unknown"),
        (0.2, 0.1, 0.3, "aging"),
        (0.2, 0.0, 0.5, "unknown"),
        (0.3, 0.1, 0.4, "unknown"),
        (0.3, 0.15, 0.6, "stale"),
        (0.7, 0.4, 1.0, "rotting"),
    ],
)
def test_an_interval_from_fresh_to_stale_is_unknown(share, low, high, verdict):
    assert verdict_of(coverage(share, low, high)) == verdict


@pytest.mark.parametrize(
    ("sizes", "step"),
    [
        ({}, "add about 300 more distinct eval queries."),
        ({"eval_n": 900, "prod_n": 80}, "verdict, give about 1,500 more production queries."),
        ({"eval_n": 900, "busy_n": 1}, "verdict, add the 1 much repeated production query"),
        ({"eval_n": 900}, "add about 450 more distinct eval queries."),
    ],
)
def test_the_advice_names_the_side_that_is_short(sizes, step):
    assert step in advice_for_unknown(coverage(**sizes))


def test_following_the_advice_ends_the_unknown():
    evals, prod = (rng().permutation(queries(range(60), 30, seed)) for seed in (1, 2))
    before = measure_coverage(evals[:20], prod[:100], rng())
    more_evals, more_traffic = wanted_for_verdict(before)
    after = measure_coverage(evals[: 20 + more_evals], prod[: 100 + more_traffic], rng())
    assert (verdict_of(before), verdict_of(after)) == (Verdict.UNKNOWN, Verdict.FRESH)
