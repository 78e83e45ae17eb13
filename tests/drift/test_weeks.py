"""The memory of traffic, through the commands, from one run to the next."""

import json
import random
from datetime import timedelta
from pathlib import Path

import pytest

from evaldrift.drift import ledger
from tests.drift.sundays import (
    EVAL,
    EXPORTS,
    NEW,
    SEATS,
    WATCHES,
    first_month,
    log_of,
    new_topics,
    spread,
    stored_memory,
    sunday,
    texts_of,
    weekly,
)
from tests.running import command, read_rows, run, run_action, shuffled

MUCH_NEW = shuffled(NEW)[:175]  # 35% of a week


def share(found):
    return found.drift["uncovered"]["share"]


def statuses(found):
    return {topic["name"]: topic["status"] for topic in found.drift["ledger"]}


def test_unchanged_weeks_keep_their_verdict_names_and_statuses():
    first_month()
    weeks = [weekly(week) for week in range(4, 8)]
    assert {found.drift["verdict"] for found in weeks} == {"fresh"}
    assert {found.check("new-topic")["status"] for found in weeks} == {"pass"}
    assert all(found.drift["new"]["share"] == 0 and not found.drift["expires"] for found in weeks)
    # A topic of under ten wordings cannot be remembered, and is named afresh in each run.
    first = statuses(weeks[0])
    held = [x for x in weeks[-1].drift["ledger"] if first.get(x["name"]) == x["status"]]
    assert sum(topic["share"] for topic in held) > 0.9
    assert "Nothing untested is new since 1 November" in weeks[-1].summary


def test_the_first_run_has_no_past_and_says_nothing_of_what_is_new():
    found = weekly(0)
    assert found.drift["new"] is None and "new-topic" not in found.named("pass")


def test_a_new_topic_is_named_dated_and_announced_once():
    first_month()
    usual = texts_of(4, size=450)
    late_week = usual[:300] + shuffled(usual[300:] + SEATS[:50])
    found = weekly(4, prod=spread(late_week, sunday(4), 7))
    [topic] = new_topics(found)
    assert ("seat" in topic["name"], topic["status"]) == (True, "missing")
    assert topic["first_seen"] == "2026-11-26"
    assert found.drift["new"]["share"] == pytest.approx(0.1, abs=0.02)
    assert (found.code, found.check("new-topic")["status"]) == (0, "warn")
    assert "10% of traffic is new since 26 November" in found.report["headline"]

    later = weekly(5, SEATS[:50])
    assert later.check("new-topic")["status"] == "pass"
    assert [(x["name"], x["first_seen"]) for x in new_topics(later)] == [
        (topic["name"], topic["first_seen"])
    ]


def test_a_new_topic_blocks_only_when_fail_on_names_it():
    first_month()
    assert weekly(4, SEATS[:50], fail_on="drift, new-topic").code == 1


def test_a_rerun_gives_the_same_figures_and_adds_nothing_to_the_memory():
    first_month()
    found, memory = weekly(4, MUCH_NEW), stored_memory()
    again = weekly(4, MUCH_NEW)
    assert (found.code, again.code) == (1, 1)
    assert share(again) == pytest.approx(share(found), abs=0.01)
    assert [stored_memory()[key] for key in ("means", "weeks")] == [
        memory["means"],
        memory["weeks"],
    ]


def test_traffic_that_stays_new_is_not_taken_into_the_past():
    first_month()
    weeks = [weekly(week, MUCH_NEW) for week in range(4, 10)]
    assert all(found.code == 1 for found in weeks)
    assert weeks[-1].drift["new"]["share"] == pytest.approx(0.35, abs=0.05)


def test_slow_drift_adds_up_and_has_an_expiry_date_before_it_is_red():
    first_month()
    weeks = [weekly(3 + n, shuffled(NEW, n)[: 15 * n]) for n in range(1, 11)]
    first_red = next(n for n, found in enumerate(weeks) if found.code == 1)
    assert 7 <= first_red <= 9  # The true share passes 25% in the ninth of these weeks.
    ahead = weeks[first_red - 3]
    drift = ahead.drift
    assert drift["expires_earliest"] <= drift["expires"] <= drift["expires_latest"]
    red_day = weeks[first_red].report["date"]
    assert (
        drift["expires_earliest"] <= red_day
        and weeks[first_red - 1].report["date"] <= drift["expires_latest"]
    )
    assert "At this pace the eval set is Stale by" in ahead.summary
    assert weeks[first_red].drift["expires"] is None


def test_a_quiet_week_is_unknown_and_leaves_the_memory_alone():
    first_month()
    memory = stored_memory()
    assert weekly(4, prod=log_of(4, size=60)).drift["verdict"] == "unknown"
    assert stored_memory() == memory


def test_an_old_log_is_not_remembered():
    assert weekly(8, prod=log_of(0)).drift["verdict"] == "unknown"
    assert stored_memory() is None


def test_daily_runs_on_an_overlapping_window_announce_a_topic_once_and_keep_a_point_a_week():
    log = [row for week in range(4) for row in log_of(week)] + log_of(4, WATCHES[:65])
    log += log_of(5, WATCHES[:65])
    warnings = []
    for day in range(21, 36):
        now = sunday(0) + timedelta(days=day)
        so_far = [row for row in log if row["timestamp"] <= str(now)]
        found = weekly(0, prod=so_far, as_of=now.isoformat())
        if "new-topic" in found.named("warn"):
            warnings.append(day)
    assert len(warnings) == 1 and 22 <= warnings[0] <= 28
    assert len(stored_memory()["weeks"]) == 3


def test_a_growing_log_without_times_is_compared_only_where_it_grew():
    log = []
    for week in range(4):
        log += texts_of(week)
        weekly(week, prod=log)
    found = weekly(4, prod=log + texts_of(4, SEATS[:50]))
    assert found.drift["new"]["share"] > 0.05  # It is 50 rows of the new 500, and not of all 2,500.
    assert [topic["first_seen"] for topic in new_topics(found)] == ["2026-11-29"]


def test_other_traffic_under_dates_that_were_seen_is_still_judged():
    first_month()
    assert weekly(3, MUCH_NEW).code == 1


@pytest.mark.parametrize("window", ["30d", "7d"])
def test_without_a_state_the_earlier_part_of_a_dated_log_is_the_past(window):
    log = [row for week in range(3) for row in log_of(week)] + log_of(3, SEATS[:50])
    found = run(eval=EVAL, prod=log, as_of=sunday(3).isoformat(), window=window)
    assert found.drift["new"]["share"] == pytest.approx(0.1, abs=0.03)
    assert ["seat" in topic["name"] for topic in new_topics(found)] == [True]
    assert stored_memory("evaldrift-report") is None


def test_another_model_begins_the_memory_again(monkeypatch):
    first_month()
    # Another model gives the fixed sentence another embedding, as another sentence does here.
    monkeypatch.setattr(ledger, "_PROBE", "Something else entirely.")
    found = weekly(4, MUCH_NEW)
    assert "the memory of traffic begins again" in found.summary
    assert (found.code, found.drift["new"]) == (1, None)


def test_mending_a_typo_in_the_eval_set_does_not_turn_a_red_green():
    first_month()
    weekly(4, MUCH_NEW)
    edited = [EVAL[0] | {"query": EVAL[0]["query"] + " please"}, *EVAL[1:]]
    assert weekly(5, MUCH_NEW, eval=edited).code == 1
    later = weekly(6, MUCH_NEW, eval=edited)
    assert (later.code, later.drift["new"]["since"]) == (1, "2026-12-06")
    assert later.drift["new"]["share"] < 0.05


def test_adding_the_picks_is_fresh_and_deleting_them_is_stale_again():
    first_month()
    weekly(4, MUCH_NEW)
    sides = {"eval": "eval.jsonl", "prod": "prod.jsonl", "as_of": sunday(4).isoformat()}
    assert command("refresh", state="state", to="picks.jsonl", **sides) == 0
    picks = [row | {"relevant_ids": ["any"]} for row in read_rows("picks.jsonl")]
    assert weekly(5, MUCH_NEW, eval=EVAL + picks).drift["verdict"] == "fresh"
    assert weekly(6, MUCH_NEW).code == 1


def test_a_new_topic_that_the_eval_set_already_tests_is_not_announced():
    rows = [{"id": f"s{n}", "query": x, "relevant_ids": ["a"]} for n, x in enumerate(SEATS[-3:])]
    first_month(eval=EVAL + rows)
    found = weekly(4, [text for text in SEATS if text not in SEATS[-3:]], eval=EVAL + rows)
    assert [topic["status"] for topic in new_topics(found)] == ["covered"]
    assert found.check("new-topic")["status"] == "pass"


def test_a_covered_phrase_ends_when_its_topic_loses_its_eval_queries():
    about_passes = [row for row in EVAL if "cheaper" in row["query"]]
    Path("scope.yml").write_text(json.dumps({"covered": [about_passes[0]["query"]]}))
    first_month(scope="scope.yml")
    found = weekly(4, scope="scope.yml", eval=[row for row in EVAL if " pass" not in row["query"]])
    assert "with no eval query left near" in found.summary
    assert any("cheaper" in topic["name"] for topic in found.drift["topics"])


def test_slack_hears_of_a_new_topic_once_even_if_the_first_message_is_lost(platform):
    first_month()
    slack = {"slack_webhook": platform.slack_webhook}
    weekly(4, SEATS[:50], slack_webhook=platform.slack_webhook + "-wrong")
    assert not platform.slack_messages
    for week in (5, 6):
        weekly(week, SEATS[:50], **slack)
    [message] = platform.slack_messages
    assert "child seat" in json.dumps(message)


def test_a_pull_request_reads_the_memory_and_does_not_change_it(platform):
    def job(event, week, new=()):
        sides = {"eval": EVAL, "prod": log_of(week, new), "as_of": sunday(week).isoformat()}
        return run_action(platform, event, state="branch:data", **sides)

    for week in range(4):
        job("schedule", week)
    assert new_topics(job("pull_request", 4, SEATS[:50]))
    assert job("schedule", 4, SEATS[:50]).check("new-topic")["status"] == "warn"


def test_the_state_is_small_and_holds_no_query():
    rare = [f"{text} says Zbigniew, zb@example.com" for text in EXPORTS[:3]]
    first_month()
    weekly(4, MUCH_NEW + rare)
    text = Path("state/state.json").read_text()
    assert len(text) < 500_000 and stored_memory()["means"]
    assert not [x for x in (*MUCH_NEW, *texts_of(0), "Zbigniew", "zb@") if x in text]


def test_the_traffic_of_four_users_is_not_remembered():
    rng = random.Random(0)
    found = weekly(0, prod=[row | {"user_id": f"u{rng.randrange(4)}"} for row in log_of(0)])
    assert found.drift["verdict"] == "fresh" and stored_memory() is None


def test_a_week_of_too_few_queries_to_compare_does_not_take_old_topics_statuses():
    first_month()
    new = list(dict.fromkeys(SEATS))
    random.Random(0).shuffle(new)
    texts = shuffled(4 * new[:40] + 4 * list(dict.fromkeys(texts_of(4)))[:50])
    log = spread(texts, sunday(4), 7)
    alone = run(eval=EVAL, prod=log, as_of=sunday(4).isoformat(), out="alone")
    found = weekly(4, prod=log)
    assert found.drift["uncovered"]["share"] == pytest.approx(alone.drift["uncovered"]["share"])
    assert found.drift["verdict"] == "rotting"
