"""Rows that are not users' questions change no verdict, and the first screen says so."""

import re
from datetime import timedelta

import pytest

from tests.reading import utc
from tests.running import DEMO, read_rows, run

EVAL = read_rows(DEMO / "eval.jsonl")
EVAL_TEXTS = [row["query"] for row in EVAL]
HEALTHY, DRIFTED = (
    [row["query"] for row in read_rows(DEMO / f"prod-{name}.jsonl")]
    for name in ("healthy", "drifted")
)


def first_screen(found):
    return found.summary.partition("<details>")[0]


def test_replays_do_not_hide_a_stale_set():
    found = run(eval=EVAL, prod=DRIFTED + EVAL_TEXTS * 30)
    assert (found.code, found.drift["verdict"]) == (1, "stale")
    assert "6,000 replayed eval queries" in first_screen(found)


def test_a_copy_of_the_eval_set_earns_no_verdict():
    found = run(eval=EVAL, prod=EVAL_TEXTS)
    assert found.drift["verdict"] == "unknown"
    assert "only repeats the eval set" in first_screen(found)


def test_health_checks_and_title_prompts_leave_a_fresh_set_fresh():
    titles = [f"Write a title of three words for this chat.\nUSER: {text}" for text in HEALTHY]
    found = run(eval=EVAL, prod=HEALTHY + ["ping"] * 400 + titles)
    assert (found.code, found.drift["verdict"]) == (0, "fresh")
    assert "600 prompts that the app wrote, 400 health checks" in first_screen(found)


def test_one_repeated_text_is_no_breach_and_is_dropped_without_being_quoted():
    prod = HEALTHY + ["uptime robot calling from zanzibar"] * 420
    found = run(eval=EVAL, prod=prod)
    assert found.code == 0 and "zanzibar" not in found.published()
    where = re.search(r"`where: (.*?)`", first_screen(found))[1]
    assert run(eval=EVAL, prod=prod, where=where).report["status"] == "pass"


def test_hidden_queries_are_unread():
    found = run(eval=EVAL, prod=HEALTHY + ["redacted-by-litellm"] * 600)
    assert (found.code, found.drift["verdict"]) == (0, "unknown")
    assert "50% of the production log could not be read" in first_screen(found)


def test_a_field_that_was_renamed_last_week_earns_no_verdict():
    prod = [
        {"query" if n % 30 < 24 else "msg": text, "ts": str(utc(2026, 3, 1) + timedelta(n % 30))}
        for n, text in enumerate(HEALTHY)
    ]
    found = run(eval=EVAL, prod=prod, as_of="2026-03-31")
    assert found.drift["verdict"] == "unknown"
    assert "latest rows could not be read" in first_screen(found)
    mended = run(eval=EVAL, prod=prod, as_of="2026-03-31", query_field="query,msg")
    assert mended.drift["verdict"] == "fresh"


def test_a_log_without_times_says_that_its_age_is_not_known():
    assert "age is not known" in first_screen(run(eval=EVAL, prod=HEALTHY))


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [({}, "unknown"), ({"date_order": "dmy"}, "stale"), ({"window": "all"}, "fresh")],
)
def test_ambiguous_dates_do_not_hide_the_latest_month(settings, verdict):
    months = {"01/02/2026": HEALTHY * 4, "01/06/2026": DRIFTED}
    prod = [{"query": text, "date": day} for day, texts in months.items() for text in texts]
    assert run(eval=EVAL, prod=prod, max_age="9999d", **settings).drift["verdict"] == verdict
