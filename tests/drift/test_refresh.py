import re
from pathlib import Path

import pytest

from evaldrift.app import action
from tests.fake_platform import read_outputs, read_summary
from tests.running import DEMO, as_settings, command, read_rows, run, write_rows

EVAL, DRIFTED = DEMO / "eval.jsonl", DEMO / "prod-drifted.jsonl"


def refresh(**settings):
    return command("refresh", **{"eval": EVAL, "prod": DRIFTED, "to": "new.jsonl", **settings})


def test_picks_fill_the_gaps_in_the_eval_set_s_shape(capsys):
    assert refresh(count=100) == 0
    evals, new = read_rows(EVAL), read_rows("new.jsonl")
    assert all(row.keys() >= evals[0].keys() and not row["relevant_ids"] for row in new)
    assert (
        len({row["query"] for row in evals + new}) == len({row["id"] for row in evals + new}) == 300
    )
    assert re.search(r"Before +(Stale|Rotting).*\n *After +(Fresh|Aging)", capsys.readouterr().out)
    labelled = [row | {"relevant_ids": ["doc-1"]} for row in new]
    assert run(eval=evals + labelled, prod=DRIFTED).code == 0


def test_each_pick_carries_its_topic_and_what_was_logged_masked():
    prod = [row | {"answer": "Write to ada@example.com"} for row in read_rows(DRIFTED)]
    refresh(prod=prod + [{"query": "?"}, {"query": "+44 20 7946 0958"}] * 60, count=400)
    new = read_rows("new.jsonl")
    first, logged = new[0], {row["query"]: row["retrieved_ids"] for row in prod}
    assert all(row["query"] in logged for row in new)
    assert first["proposed_topic"] and 0 < first["proposed_share_of_traffic"] < 0.2
    assert first["proposed_logged_answer"] == "Write to [email]"
    assert first["proposed_logged_documents"].split(" | ") == logged[first["query"]]


def test_a_fresh_set_needs_nothing_and_pasted_rows_are_not_proposed_again():
    assert refresh(prod=DEMO / "prod-healthy.jsonl") == 0 and not Path("new.jsonl").exists()
    refresh()
    pasted = read_rows("new.jsonl")
    refresh(eval=read_rows(EVAL) + pasted, to="more.jsonl")
    assert not {row["query"] for row in pasted} & {row["query"] for row in read_rows("more.jsonl")}


def test_a_plain_sample_follows_traffic():
    refresh(count=150, strategy="sample")
    share = sum("watch" in row["query"] for row in read_rows("new.jsonl")) / 150
    assert share == pytest.approx(0.12, abs=0.07)


def test_personal_details_are_masked_and_old_rows_left_out():
    recent = "mail ada@example.com or ring +44 20 7946 0958 about card 4111 1111 1111 1111"
    prod = [{"query": recent, "date": "2026-03-01"}] * 9 + [
        {"query": "zebra", "date": "2026-01-01"}
    ] * 9
    refresh(prod=prod, as_of="2026-03-02")
    [row] = read_rows("new.jsonl")
    assert "about card" in row["query"] and not re.search(r"ada@|\d{3}", row["query"])


def test_it_replaces_only_its_own_untouched_proposal():
    write_rows("eval.jsonl", read_rows(EVAL))
    assert refresh(eval="eval.jsonl", to="./eval.jsonl") == 2
    assert read_rows("eval.jsonl") == read_rows(EVAL)
    assert refresh(count=3) == refresh(count=4) == 0
    labelled = [row | {"relevant_ids": ["d1"]} for row in read_rows("new.jsonl")]
    write_rows("new.jsonl", labelled)
    assert (refresh(), read_rows("new.jsonl")) == (2, labelled)


def test_the_action_refreshes_and_quotes_no_query(platform, workspace):
    inputs = {
        "command": "refresh",
        "eval": EVAL,
        "prod": DRIFTED,
        "to": "new.jsonl",
        "cache": "none",
    }
    env = platform.runner_env(workspace, "schedule", inputs=as_settings(inputs))
    assert action.main(env) == 0
    assert len(read_rows(Path(read_outputs(env)["report-path"]))) < 30
    assert "After" in read_summary(env) and "does not sync" not in read_summary(env)
