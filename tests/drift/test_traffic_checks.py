from datetime import timedelta

import pytest

from evaldrift.drift.traffic_checks import TrafficFindings, check_traffic
from evaldrift.records import ReadStats, SetAside, Traffic
from tests.reading import utc

NOW, LIMIT = utc(2026, 6, 30), timedelta(days=14)


def findings(blank=0, age=None, **aside):
    unread = {"blank query": blank}
    read = {"last_time": NOW, "unread": unread, "unread_share": blank / 3000}
    stats = ReadStats("JSONL", {}, 3000, 3000, unread, **read)
    traffic = Traffic(("a",), (0,), (None,), 300, None, stats, set_aside=SetAside(**aside))
    return check_traffic(traffic, age and NOW - timedelta(days=age), NOW, LIMIT)


def test_a_sound_log_needs_no_word():
    assert findings(blank=30) == check_traffic(None, None, NOW, LIMIT) == TrafficFindings()


@pytest.mark.parametrize(
    ("age", "status", "doubt"),
    [(14, "pass", None), (400, "unknown", "the production data is 400 days old")],
)
def test_age(age, status, doubt):
    found = findings(age=age)
    assert ([check.status for check in found.checks], found.fault) == ([status], doubt)


def test_mostly_unread_traffic_gives_count_cause_and_step():
    found = findings(blank=2700)
    [check] = found.checks
    assert (check.name, check.status) == ("traffic-read", "unknown")
    assert "2,700 of the log's 3,000 rows could not be read: blank query" in check.detail
    assert "where" in check.next_step
    assert found.fault == "90% of the production log could not be read"


def test_some_unread_traffic_warns():
    found = findings(blank=300)
    assert (found.checks[0].status, found.fault) == ("warn", None)


def test_what_was_set_aside_is_said():
    capped = {"capped_users": 1, "capped": 980, "top_user_share": 1 / 3}
    assert findings(since=utc(2026, 5, 31), older=9, follow_ups=70, **capped).notes == [
        "The log's latest 30 days were used, from 2026-05-31. "
        "`window: all` adds its 9 older queries.",
        "Set aside: 70 follow-ups with no question of their own.",
        "One user sent 33% of the queries and was capped, which set aside 980 queries.",
    ]
