"""Claude's rulings on topics, against a loopback mock that rules as each test says."""

from pathlib import Path

import pytest

from tests.drift.sundays import EVAL, NEW, SEATS, texts_of, weekly
from tests.fake_anthropic import FakeAnthropic, error, message
from tests.running import run

SETTINGS = {"claude_labels": "coverage", "anthropic_api_key": "key", "cache": "none"}
UNTESTED = sorted(set(NEW))[:200]


def seats_are_tested(request):
    rulings = [
        {"number": topic["number"], "eval_query": 7 if topic["queries"][0] in SEATS else 0}
        for topic in request.data["topics"]
    ]
    return message({"topics": rulings})


@pytest.fixture
def claude(monkeypatch):
    with FakeAnthropic(seats_are_tested) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        yield server


def seat_topics(found, texts):
    return [x for x in found.drift["ledger"] if texts[x["prod_rows"][0]] in SEATS]


def test_its_rulings_name_an_eval_query_and_are_shown_as_its_own(claude):
    texts = texts_of(0, UNTESTED)
    alone, found = run(eval=EVAL, prod=texts), run(eval=EVAL, prod=texts, **SETTINGS)
    assert {topic["status"] for topic in seat_topics(alone, texts)} == {"missing"}
    assert seat_topics(found, texts)
    for topic in seat_topics(found, texts):
        assert (topic["status"], topic["eval_ids"]) == ("covered", [EVAL[6]["id"]])
        assert topic["ruled_by_claude"] and not topic["ruled"]
    assert "(by Claude)" in found.summary and "Claude ruled on" in found.summary


def test_the_teams_ruling_comes_first(claude):
    texts = texts_of(0, UNTESTED)
    Path("scope.yml").write_text("missing:\n  - child seat\n")
    found = run(eval=EVAL, prod=texts, scope="scope.yml", **SETTINGS)
    ruled = [topic for topic in seat_topics(found, texts) if topic["ruled"]]
    assert ruled and all(x["status"] == "missing" and not x["ruled_by_claude"] for x in ruled)


def test_a_remembered_topic_is_not_paid_for_twice(claude):
    def asked():
        return sum(len(request.data["topics"]) for request in claude.requests)

    weekly(0, UNTESTED, **SETTINGS)
    first = asked()
    weekly(0, UNTESTED, **SETTINGS)
    assert asked() == first
    later = weekly(1, UNTESTED, **SETTINGS)
    assert asked() - first < first / 2
    assert any(topic["ruled_by_claude"] for topic in later.drift["ledger"])
    assert not any(text in Path("state/state.json").read_text() for text in SEATS)


@pytest.mark.parametrize("reply", [error(500), "an eval query that does not exist"])
def test_a_bad_reply_changes_nothing_and_is_said(claude, reply):
    def respond(request):
        rulings = [{"number": x["number"], "eval_query": 999} for x in request.data["topics"]]
        return message({"topics": rulings}) if isinstance(reply, str) else reply

    claude.respond, texts = respond, texts_of(0, UNTESTED)
    alone, found = run(eval=EVAL, prod=texts), run(eval=EVAL, prod=texts, **SETTINGS)
    assert found.drift["uncovered"] == alone.drift["uncovered"] and found.code == 1
    assert "Claude did not rule on every doubtful topic" in found.summary
