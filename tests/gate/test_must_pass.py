import json
from pathlib import Path

import pytest

from tests.gate.queries import gate, remembered, rows
from tests.running import command, write_rows


def verdicts(broken=(), marked=(0, 1), **fields):
    return rows(passed=lambda i: i not in broken, high_stakes=lambda i: i in marked, **fields)


@pytest.mark.parametrize("fail_on", ["all", "regression", "must-pass"])
def test_one_broken_high_stakes_query_blocks_by_itself(fail_on):
    found = gate(verdicts({0}), baseline=verdicts({5, 10}), fail_on=fail_on)
    assert (found.code, found.named("fail")) == (1, {"must-pass"})
    assert found.report["headline"] == "Blocked: 1 high-stakes query passed before, and now fails"
    assert "| `q0` | 1.00 | 0.00 |" in found.summary.partition("<details>")[0]


def test_any_other_query_does_not():
    found = gate(verdicts({5}), baseline=verdicts())
    assert found.code == 0 and found.check("must-pass")["status"] == "pass"


def test_one_that_never_passed_warns():
    found = gate(verdicts({0}), baseline=verdicts({0}))
    assert found.code == 0 and found.named("warn") == {"must-pass"}


def test_it_must_pass_in_every_trial():
    steady, flaky = verdicts() * 5, verdicts() * 4 + verdicts({1})
    assert gate(flaky, baseline=steady).named("fail") == {"must-pass"}
    remembered(flaky, out="first")
    assert remembered(flaky).code == 0
    assert gate(flaky, baseline="first/scores.jsonl").code == 0


@pytest.mark.parametrize(
    ("metric", "before", "now", "code"),
    [("score", 0.9, 0.6, 1), ("score", 0.9, 0.8, 0), ("toxicity", 0.1, 0.4, 1)],
)
def test_a_score_passes_at_its_floor(metric, before, now, code):
    def results(first):
        return rows(high_stakes=lambda i: i == 0, **{metric: lambda i: before if i else first})

    assert gate(results(now), baseline=results(before)).code == code


def test_a_floor_of_zero_does_not_let_it_fail():
    assert gate(verdicts({0}), baseline=verdicts(), min_score=0).code == 1


def test_it_cannot_escape_by_losing_its_mark_its_score_or_its_row():
    remembered(verdicts())
    assert remembered(verdicts({0}, marked=())).code == 1
    unscored = [verdicts()[0] | {"passed": None}, *verdicts()[1:]]
    assert remembered(unscored, max_unscored=5).code == 2
    assert remembered(verdicts()[1:]).code == 2


def test_removing_it_from_the_eval_set_warns():
    found = gate(verdicts()[1:], eval=verdicts()[1:], baseline=verdicts())
    assert found.code == 0 and "`q0`" in found.check("must-pass")["detail"]


def test_it_stays_red_until_it_is_accepted():
    remembered(verdicts())
    remembered(verdicts({0}))
    red = remembered(verdicts({0}))
    assert red.code == 1
    Path("w.yml").write_text(red.check("must-pass")["waiver"].replace("WHY THIS", "Known, and"))
    assert remembered(verdicts({0}), waivers="w.yml").code == 0
    assert remembered(verdicts({0}), waivers="w.yml").code == 0
    assert remembered(verdicts({0, 1}), waivers="w.yml").code == 1


def test_naming_it_without_any_marked_query_is_an_error():
    found = gate(verdicts(marked=()), baseline=verdicts(marked=()), fail_on="must-pass")
    assert found.code == 2 and "No eval query is marked" in found.report["error"]


def test_compare_names_no_winner_that_breaks_one():
    def scores(level, first):
        return rows(high_stakes=lambda i: i == 0, score=lambda i: level if i else first)

    files = write_rows("a.jsonl", scores(0.95, 0.1)), write_rows("b.jsonl", scores(0.8, 0.9))
    command("compare", *files, model="none")
    comparison = json.loads(Path("evaldrift-report/report.json").read_text())["comparison"]
    assert comparison["winner"] is None and "high-stakes" in comparison["blocked"][0]
