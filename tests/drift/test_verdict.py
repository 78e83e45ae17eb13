import pytest

from evaldrift.drift.verdict import Verdict, overlap_of, verdict_of, verdict_of_overlap
from tests.synthetic import measure, queries, rng


def test_a_quarter_uncovered_is_the_default_threshold():
    assert [overlap_of(share) for share in (0, 0.25, 1)] == [1, 0.6, 0]


def test_each_limit_belongs_to_the_better_verdict():
    found = [verdict_of_overlap(overlap) for overlap in (0.75, 0.749, 0.6, 0.599, 0.4, 0.399)]
    assert found == ["fresh", "aging", "aging", "stale", "stale", "rotting"]


@pytest.mark.parametrize(
    ("tested", "verdict"), [(18, "fresh"), (16, "aging"), (13, "stale"), (10, "rotting")]
)
def test_the_verdict_follows_the_missing_topics(tested, verdict):
    evals = queries(range(tested), 5, 1, noise=0.5)
    assert verdict_of(measure(evals, queries(range(20), 30, 2))) == verdict


def test_giving_the_rows_that_are_asked_for_ends_the_unknown():
    evals, prod = queries(range(10), 5, 1), rng().permutation(queries(range(10), 60, 2))
    before = measure(evals, prod[:60])
    after = measure(evals, prod[: 60 + before.wanted_rows])
    assert (verdict_of(before), verdict_of(after)) == (Verdict.UNKNOWN, Verdict.FRESH)
