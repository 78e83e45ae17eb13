"""What a red says broke: slices, and what changed in each query."""

import json
import random
from pathlib import Path

import pytest

from tests.gate.queries import gate, rows
from tests.running import DEMO, ranked, read_rows, run, run_action, shuffled

EVAL = read_rows(DEMO / "eval.jsonl")
RESULTS = read_rows(DEMO / "results.jsonl")
PIN = [
    "How do I change my PIN?",
    "I want a new PIN for my card",
    "Can I change the PIN in the app?",
]


def faq(pin_rank):
    """The demo's queries, and three more that need one article."""
    retrieved = [*(f"kb/other-{n}" for n in range(1, pin_rank or 3)), "kb/pin-change"]
    pin = [
        {"id": f"pin{n}", "query": query, "relevant_ids": ["kb/pin-change"]}
        for n, query in enumerate(PIN)
    ]
    found = [{"id": row["id"], "retrieved_ids": retrieved[: pin_rank or -1]} for row in pin]
    return EVAL + pin, RESULTS + found


def first_screen(found):
    return found.summary.partition("<details>")[0]


@pytest.mark.parametrize("earlier", ["state", "results", "scores"])
@pytest.mark.parametrize("rule", ["fixed", "noise-aware"])
def test_a_deleted_article_leads_the_red(rule, earlier):
    evals, before = faq(1)
    run(eval=evals, results=before, state="state", out="first")
    settings = {
        "state": {"state": "state"},
        "results": {"baseline": before},
        "scores": {"baseline": "first/scores.jsonl"},
    }
    found = run(eval=evals, results=faq(None)[1], drop_rule=rule, **settings[earlier])
    [only] = found.gate["slices"]
    assert (found.code, only["ids"], only["change"]) == (1, ["pin0", "pin1", "pin2"], -1)
    assert found.report["headline"].startswith("Blocked: 3 queries about `pin")
    assert found.report["next_steps"][0].startswith("Fix what hurt the queries about `pin")
    row = f"| `{PIN[0]}` | 1.00 | 0.00 | `kb/pin-change` was first, and is no longer retrieved |"
    assert row in first_screen(found) and len(first_screen(found).strip().splitlines()) <= 25


def test_a_slice_gives_its_share_of_traffic():
    evals, before = faq(1)
    prod = [row["query"] for row in read_rows(DEMO / "prod-healthy.jsonl")[:180]] + PIN * 20
    found = run(eval=evals, results=faq(None)[1], baseline=before, prod=prod)
    assert found.gate["slices"][0]["traffic_share"] == pytest.approx(0.25, abs=0.02)
    assert "% of traffic) broke" in found.report["headline"]


def test_the_order_of_rows_changes_no_slice():
    evals, before = faq(1)
    after = faq(4)[1]
    found = run(eval=evals, results=after, baseline=before)
    mixed = run(eval=shuffled(evals), results=shuffled(after), baseline=shuffled(before))
    assert found.gate["slices"] == mixed.gate["slices"]
    assert "was first, and is now 4th" in found.summary


@pytest.mark.parametrize("model", ["none", "all-MiniLM-L6-v2"])
def test_alike_texts_are_a_slice_without_any_document(model):
    evals = [{"id": row["id"], "query": row["query"]} for row in faq(1)[0]]
    before = [{"id": row["id"], "passed": True} for row in evals]
    after = [row | {"passed": not row["id"].startswith("pin")} for row in before]
    found = run(eval=evals, results=after, baseline=before, model=model)
    assert (found.code, found.gate["slices"][0]["ids"]) == (1, ["pin0", "pin1", "pin2"])


def test_falls_at_random_are_seldom_a_slice():
    evals = [{"id": row["id"], "query": row["query"], "cluster": "all"} for row in EVAL]
    with_slices = 0
    for seed in range(20):
        rng = random.Random(seed)
        before, after = (
            [{"id": row["id"], "passed": rng.random() < 0.9} for row in evals] for _ in range(2)
        )
        with_slices += bool(gate(after, eval=evals, baseline=before).gate["slices"])
    assert with_slices <= 2


def test_low_scores_are_a_slice_without_a_baseline():
    evals, results = faq(None)
    found = run(eval=evals, results=results, min_score=0.5)
    assert (found.code, found.gate["slices"][0]["change"]) == (0, None)
    assert "But 3 queries about `pin" in first_screen(found)
    assert "`kb/pin-change` is not retrieved" in first_screen(found)
    again = run(eval=evals, results=results, baseline=list(results), min_score=0.5)
    assert again.gate["slices"] == []


def test_a_broken_slice_inside_the_limit_is_in_the_headline():
    evals, before = faq(1)
    found = run(eval=evals, results=faq(None)[1], baseline=before, max_drop=0.2)
    assert found.code == 0
    assert found.report["headline"].startswith("Not blocked, but 3 queries about `pin")


def test_the_headline_says_if_the_other_queries_fell_too():
    evals, before = faq(1)
    after = [row | {"retrieved_ids": ["x", *row["retrieved_ids"]]} for row in faq(None)[1]]
    headline = run(eval=evals, results=after, baseline=before).report["headline"]
    assert "`pin" in headline and "and the others got worse by" in headline


def test_a_block_within_chance_says_so():
    def results(moved):
        return [
            ranked(f"q{n}", 2 if n in moved else 1, cluster=f"c{n % 5}")
            | {"relevant_ids": {"right": 1, f"d{n}": 0}}
            for n in range(100)
        ]

    found = gate(results({0}), baseline=results({1}))
    assert found.code == 1 and found.report["headline"].endswith("that is within chance")
    assert "`drop-rule: noise-aware`" in first_screen(found)
    assert gate(results({0}), baseline=results({1}), drop_rule="noise-aware").code == 0
    assert "chance" not in first_screen(gate(results(range(60)), baseline=results({})))


class TestPrivacy:
    SECRET = "Ingrid Vasquez of Elm Street"

    def answers(self, broken):
        return rows(
            20,
            passed=lambda i: i >= broken,
            answer=lambda i: f"{self.SECRET} {'left' if i < broken else 'stayed'}.",
        )

    def runs(self, platform, **settings):
        for broken in (0, 8):
            found = run_action(
                platform,
                eval=rows(20),
                results=self.answers(broken),
                model="none",
                state="artifact:state",
                **settings,
            )
        return found

    def test_answers_are_neither_kept_nor_shown_by_default(self, platform, capsys):
        found = self.runs(platform)
        assert found.code == 1 and "`show-examples` shows the answers" in found.summary
        assert "Ingrid" not in found.published() + found.summary + capsys.readouterr().out

    def test_with_show_examples_they_are_side_by_side(self, platform):
        found = self.runs(platform, show_examples="true")
        assert f"was `{self.SECRET} stayed.`, and is `{self.SECRET} left.`" in first_screen(found)

    def test_a_terminal_outside_ci_shows_them_and_saves_nothing(self, capsys):
        found = gate(self.answers(8), eval=rows(20), baseline=self.answers(0), state="state")
        printed = capsys.readouterr().out
        assert "stayed" in printed and "left" in printed
        assert "Ingrid" not in found.published() + Path("state/state.json").read_text()

    def test_without_an_eval_set_a_slice_is_not_named_by_rare_words(self):
        before = rows(60, passed=True)
        for row in before[:4]:
            row["query"] = f"Vasquez zyxomma {row['query']}"
        after = [row | {"passed": "Vasquez" not in row["query"]} for row in before]
        found = gate(after, baseline=before)
        assert len(found.gate["slices"][0]["ids"]) == 4
        assert "vasquez" not in found.published().lower()

    def test_a_document_that_is_its_own_text_stays_out_of_the_state(self):
        passage = f"{self.SECRET} asked about it"
        gate([{"id": 1, "retrieved_ids": [passage], "relevant_ids": [passage]}], state="state")
        assert "Ingrid" not in json.dumps(Path("state/state.json").read_text())
