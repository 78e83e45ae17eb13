"""What the report says when a large uncovered share is not sure enough for a red."""

import json
import random
from pathlib import Path

import pytest

from evaldrift.app.scope_file import save_ruling
from evaldrift.drift.rulings import TopicStatus
from tests.drift.sundays import EVAL, NEW, SEATS, texts_of
from tests.running import command, read_rows, run, shuffled, write_rows


def texts(data, name, file="queries.jsonl"):
    return shuffled(dict.fromkeys(row["text"] for row in read_rows(data / name / file)))


@pytest.mark.parametrize("name", ["banking77", "clinc150"])
def test_a_small_random_sample_is_aging_and_is_told_how_many_to_add(data, name):
    asked = texts(data, name)
    found = run(eval=asked[:60], prod=asked[60:1060])
    assert found.drift["uncovered"]["share"] > 0.25
    assert (found.drift["verdict"], found.check("overlap")["status"]) == ("aging", "warn")
    assert "a random 60 would miss as much, so add about" in found.report["headline"]


def test_a_busy_topic_that_is_tested_too_little_is_not_red_and_can_be_compared(data):
    products = [texts(data, name) for name in ("banking77", "hwu64", "vira", "dstc11", "squad")]
    evals = [text for asked in products for text in asked[:40]]
    evals = [{"id": f"q{n}", "query": text} for n, text in enumerate(evals)]
    prod = products[0][40:840] + [text for asked in products[1:] for text in asked[40:90]]
    found = run(eval=evals, prod=shuffled(prod))
    assert found.drift["verdict"] == "aging"
    assert "tests its busiest topics too little" in found.summary

    for name, score in (("good", 0.9), ("poor", 0.5)):
        rng = random.Random(name)
        write_rows(f"{name}.jsonl", [x | {"score": score + rng.random() / 10} for x in evals])
    assert command("compare", "good.jsonl", "poor.jsonl", eval=evals, prod="prod.jsonl") == 0
    report = json.loads(Path("evaldrift-report/report.json").read_text())
    assert "good" in report["comparison"]["winner"]


def test_a_covered_ruling_from_review_ends_with_the_eval_query_that_it_was_about():
    path, prod = Path("scope.yml"), texts_of(0, SEATS)
    save_ruling(path, TopicStatus.COVERED, SEATS[:3], [EVAL[0]["query"]])
    about_seats = {"id": "s", "query": "Do you hire out seats for toddlers?", "relevant_ids": ["a"]}
    ruled = run(eval=[*EVAL, about_seats], prod=prod, scope=path)
    assert any(topic["ruled"] for topic in ruled.drift["ledger"])
    others = [row for row in EVAL if row["query"] != EVAL[0]["query"]]
    ended = run(eval=[*others, about_seats], prod=prod, scope=path)
    assert not any(topic["ruled"] for topic in ended.drift["ledger"])
    assert "Those rulings have ended" in ended.summary


def test_eval_queries_about_another_product_change_nothing(data):
    prod = texts_of(0, shuffled(NEW)[:175])
    others = [
        {"id": f"x{n}", "query": text, "relevant_ids": ["a"]}
        for n, text in enumerate(texts(data, "squad")[:200])
    ]
    before, after = (run(eval=rows, prod=prod).drift for rows in (EVAL, EVAL + others))
    assert after["uncovered"]["share"] == pytest.approx(before["uncovered"]["share"], abs=0.01)
    assert after["verdict"] == before["verdict"] == "stale"


def test_the_themes_add_up_to_the_ledger_and_four_explain_most_of_a_gap(data):
    rows = shuffled(read_rows(data / "banking77/queries.jsonl"))
    tested = [row["text"] for row in rows if "top_up" not in row["label"]]
    top_ups = [row["text"] for row in rows if "top_up" in row["label"]]
    drift = run(eval=tested[:300], prod=shuffled(tested[300:1000] + top_ups[:400])).drift
    missing = [topic for topic in drift["ledger"] if topic["status"] == "missing"]
    assert {topic["theme"] for topic in drift["ledger"]} == {x["name"] for x in drift["themes"]}
    uncovered = [theme["uncovered"] for theme in drift["themes"]]
    assert sum(uncovered) == pytest.approx(sum(topic["share"] for topic in missing), abs=1e-4)
    assert sum(uncovered[:4]) > 0.8 * sum(uncovered) and "top" in drift["themes"][0]["name"]
