import pytest

from evaldrift.drift.verdict import (
    Gap,
    Verdict,
    overlap_of,
    verdict_of,
    verdict_of_gap,
    verdict_of_overlap,
)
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


@pytest.mark.parametrize(
    ("gap", "verdict"),
    [
        (Gap(0.5, beyond_style=0.5, left_out=0.14, untested_new=0), "aging"),
        (Gap(0.5, beyond_style=0.2, left_out=0.5, untested_new=0), "aging"),
        (Gap(0.5, beyond_style=0.5, left_out=0.25, untested_new=0), "stale"),
        (Gap(0.5, beyond_style=0.5, left_out=0.5, untested_new=0), "rotting"),
        (Gap(0.3, beyond_style=0.1, left_out=0.1, untested_new=0.2), "stale"),
        (Gap(0.2, beyond_style=0.2, left_out=0.5, untested_new=0.2), "aging"),
    ],
)
def test_a_red_needs_a_gap_beyond_chance_and_style_or_else_new_traffic(gap, verdict):
    assert verdict_of_gap(gap) == verdict


def test_a_verdict_improves_only_beyond_noise_and_worsens_at_once():
    prod = queries(range(16), 30, 2)
    just_fresh, clearly_fresh = (measure(queries(range(n), 5, 1, 0.5), prod) for n in (14, 16))
    assert verdict_of(just_fresh) == "fresh"
    assert verdict_of(just_fresh, last=Verdict.AGING) == "aging"
    assert verdict_of(clearly_fresh, last=Verdict.STALE) == "fresh"
    assert verdict_of(measure(queries(range(10), 5, 1, 0.5), prod), last=Verdict.FRESH) == "stale"
