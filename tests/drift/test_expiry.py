from datetime import date, timedelta

import pytest

from evaldrift.drift.expiry import expiry_of
from evaldrift.drift.memory import Week
from evaldrift.drift.verdict import Gap

TODAY = date(2026, 12, 6)


def expiry(shares):
    days = [TODAY - timedelta(weeks=ago) for ago in reversed(range(len(shares)))]
    weeks = [Week(str(day), share, {}) for day, share in zip(days, shares, strict=True)]
    return expiry_of(weeks, Gap(shares[-1], shares[-1], 0.3, shares[-1] - shares[0]))


def test_a_steady_rise_is_carried_on_to_the_limit():
    found = expiry([0.05] * 4 + [0.07, 0.09, 0.11, 0.13, 0.15, 0.17])
    assert abs(found.expected - (TODAY + timedelta(weeks=4))) <= timedelta(days=3)
    assert TODAY < found.earliest < found.expected < found.latest


@pytest.mark.parametrize(
    "shares",
    [
        pytest.param([0.10, 0.12, 0.09, 0.11, 0.10, 0.13, 0.10, 0.12], id="noise"),
        pytest.param([0.20, 0.18, 0.16, 0.14, 0.12, 0.10], id="falling"),
        pytest.param([0.05, 0.10, 0.15, 0.20], id="too few weeks"),
        pytest.param([0.05, 0.10, 0.15, 0.20, 0.25, 0.30], id="already stale"),
        pytest.param([0.04, 0.08, 0.12, 0.16, 0.20, 0.24, 0.03, 0.05], id="refreshed since"),
    ],
)
def test_there_is_no_date_without_a_trend(shares):
    assert expiry(shares) is None
