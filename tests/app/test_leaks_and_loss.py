"""Ordinary mistakes publish no customer's words, and destroy no file."""

import json
import re
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.drift.sundays import EVAL, texts_of
from tests.gate.queries import gate, remembered, rows
from tests.running import DEMO, read_rows, run, run_action, write_rows

ADDRESSED = [f"{text} I live at {n} Quillfeather Lane" for n, text in enumerate(texts_of(0))]


@pytest.mark.parametrize("spec", ["data", "data/prod.jsonl", "data/*.jsonl"])
def test_one_file_on_both_sides_is_refused(spec):
    Path("data").mkdir()
    write_rows("data/eval.jsonl", EVAL)
    found = run(eval=spec, prod=write_rows("data/prod.jsonl", ADDRESSED))
    assert found.code == 2 and "Quillfeather" not in found.published()


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("prod.jsonl", {}),
        ("a.jsonl", {"user_id": "u"}),
        ("a.jsonl", {"timestamp": "2026-01-01"}),
        ("a.jsonl", {"metadata": {"user_id": "u"}}),
        ("a.jsonl", {"metadata.session_id": "s"}),
    ],
)
def test_an_eval_set_that_looks_like_a_log_is_not_quoted(name, fields):
    log = write_rows(name, [{"query": text, **fields} for text in ADDRESSED])
    found = run(eval=log, prod=write_rows("b.jsonl", EVAL))
    assert found.drift["ledger"] and "quillfeather" not in found.published().lower()
    assert "not swapped" in found.summary


def test_a_bare_log_is_known_by_the_eval_set_in_its_place():
    found = run(eval=write_rows("a.jsonl", ADDRESSED), prod=write_rows("golden.jsonl", EVAL))
    assert found.drift["ledger"] and "quillfeather" not in found.published().lower()


def test_quoted_eval_queries_are_masked():
    evals = [row | {"query": f"{row['query']} for zelda@example.com"} for row in EVAL]
    found = run(eval=evals, prod=texts_of(0), results=[row | {"score": 0.1} for row in evals])
    assert "[email]" in found.summary and "zelda" not in found.published()
    again = run(eval=evals, results="results.jsonl", baseline="evaldrift-report/scores.jsonl")
    assert (again.gate["delta"], again.gate["edited"]) == (0, [])


PASSAGE = "Zelda Quillfeather of 12 Baker Street has asthma."
FLAGGED = rows(5, contexts=[PASSAGE], answer="The customer has no asthma. Parking is free.")


def test_passages_and_their_words_are_not_published(platform, capsys):
    found = run_action(platform, "pull_request", eval=rows(5), results=FLAGGED)
    everything = found.published() + platform.comments[0]["body"] + capsys.readouterr().out
    assert "Parking is free." in found.summary
    assert "asthma" not in everything and "Quillfeather" not in everything
    assert (
        PASSAGE in run_action(platform, eval=rows(5), results=FLAGGED, show_examples="true").summary
    )


def test_outside_ci_only_the_terminal_shows_them(capsys):
    found = run(eval=rows(5), results=FLAGGED)
    assert "asthma" in capsys.readouterr().out and "asthma" not in found.published()


@pytest.mark.parametrize("as_object", [False, True])
def test_results_that_are_keyed_by_text_are_paired_and_never_quoted(as_object):
    def keyed(texts, score):
        if not as_object:
            return [{"id": text, "mrr": score} for text in texts]
        Path("keyed.json").write_text(json.dumps({text: {"mrr": score} for text in texts}))
        return "keyed.json"

    texts = [*ADDRESSED[:30], "Quillfeather"]
    remembered(keyed(texts, 0.9))
    found = remembered(keyed(texts[1:], 0.8))
    assert found.code == 1 and found.gate["removed"]
    assert "quillfeather" not in (found.published() + Path("state/state.json").read_text()).lower()


def test_a_condition_that_names_a_customer_is_not_repeated(platform):
    log = [
        row | {"user_id": f"u{n}"} for n, row in enumerate(read_rows(DEMO / "prod-drifted.jsonl"))
    ]
    where = "user_id != jane@example.com"
    found = run(eval=EVAL, prod=log, where=where, slack_webhook=platform.slack_webhook)
    assert '--where="${WHERE:?}"' in found.summary
    assert "jane" not in found.published() + json.dumps(platform.slack_messages)


def test_a_broken_log_s_file_is_not_named_after_its_customer(platform):
    Path("logs").mkdir()
    Path("logs/jane-quillfeather.json").write_bytes(b"\x00\x01\xff")
    found = run(eval=EVAL, prod="logs", slack_webhook=platform.slack_webhook)
    assert found.code == 2 and "prod (file 1 of 1, by name)" in found.report["error"]
    assert "jane" not in found.published() + json.dumps(platform.slack_messages)


@pytest.mark.parametrize("number", ["07700900123", "07700 900 123", "+44 770 090 012"])
def test_a_log_s_file_is_not_named_by_a_phone_number(number):
    Path("logs").mkdir()
    Path(f"logs/{number}.json").write_bytes(b"\x00\x01\xff")
    found = run(eval=EVAL, prod="logs")
    assert "prod (file 1 of 1, by name)" in found.report["error"]
    assert number not in found.published()


def test_without_an_eval_set_a_rare_topic_names_no_cluster():
    def results(score):
        usual = [{"id": f"q{n}", "score": 0.9, "topic": f"kind {n % 4}"} for n in range(60)]
        rare = [{"id": f"r{n}", "score": score, "topic": f"Refund for Zelda {n}"} for n in range(6)]
        return usual + rare

    found = gate(results(0.2), baseline=results(0.9))
    assert found.code == 1 and "kind 3" in found.summary
    assert "Zelda" not in found.published()


def without_dot_files():
    shutil.copytree("evaldrift-report", "copy", ignore=shutil.ignore_patterns(".*"))


@pytest.mark.parametrize("name", ["summary.md", "scores.jsonl"])
def test_an_edited_file_is_kept_in_an_out_without_its_dot_files(name):
    gate(rows(score=0.9))
    without_dot_files()
    edited = Path("copy", name).read_text().replace("0.9", "0.5")
    Path("copy", name).write_text(edited)
    assert gate(rows(score=0.9), out="copy").code == 2
    assert Path("copy", name).read_text() == edited


def test_without_any_digests_a_copy_is_kept():
    gate(rows(score=0.9))
    without_dot_files()
    Path("copy/SHA256SUMS").unlink()
    with Path("copy/summary.md").open("a") as file:
        file.write("Our own notes.\n")
    assert gate(rows(score=0.9), out="copy").code == 0
    [kept] = Path("copy/earlier").glob("*summary.md")
    assert kept.read_text().endswith("Our own notes.\n")


def test_reranker_scores_that_stopped_make_the_watch_unknown():
    now = datetime(2026, 3, 31)
    times = [now - timedelta(minutes=10 * n) for n in range(4200)]
    log = [
        {
            "query": "q",
            "timestamp": str(time),
            "reranker_score": 0.7 if (now - time).days >= 16 else None,
        }
        for time in times
    ]
    found = run(prod=log, reranker_baseline=0.7, as_of="2026-03-31", model="none")
    assert found.check("reranker")["status"] == "unknown"


@pytest.mark.parametrize("with_state", [False, True])
def test_deleting_a_topic_s_only_tests_is_on_the_first_screen(with_state):
    seats = ["Is there a child seat?", "Can I rent a bike with a child seat?", "child seat price"]
    added = [{"id": f"s{n}", "query": text, "relevant_ids": ["s"]} for n, text in enumerate(seats)]
    old, new = ([row | {"mrr": 0.9} for row in own] for own in (EVAL + added, EVAL))
    prod = [row["query"] for row in read_rows(DEMO / "prod-drifted.jsonl")]
    past = {"state": "state"} if with_state else {"baseline": old, "prod": prod}
    run(eval=old, results=old, prod=prod, state="state", fail_on="regression")
    found = run(eval=new, results=new, fail_on="regression", **past)
    assert re.search(
        r"seat`, with \d+% of traffic, is no longer tested", found.summary.split("<")[0]
    )
    others = [row for row in old if row is not old[0]]
    assert (
        "no longer tested" not in run(eval=others, results=others, baseline=old, prod=prod).summary
    )
