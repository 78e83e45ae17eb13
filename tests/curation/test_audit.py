from pathlib import Path

import pytest

from tests.curation.pages import CORPUS
from tests.drift.sundays import EVAL, texts_of
from tests.running import run

DISHES = ["risotto", "lasagne", "pancakes", "goulash", "paella", "falafel", "tiramisu", "ramen"]
WAYS = ["What wine goes with {}?", "Is there a vegan recipe for {}?"]
FOREIGN = [
    {"id": f"foreign-{dish}-{number}", "query": way.format(dish), "relevant_ids": ["plans-1"]}
    for dish in DISHES
    for number, way in enumerate(WAYS)
]
DUPLICATE = {**EVAL[0], "id": "again", "query": EVAL[0]["query"].upper() + " !"}
CONTRADICTION = {**EVAL[1], "id": "other", "relevant_ids": ["plans-1"]}


def ids(found, kind):
    return [x["ids"] for x in found.report["audit"] if x["kind"] == kind]


def test_each_fault_is_found_with_its_ids_and_a_fresh_headline_says_so():
    unlabelled = {"id": "blank", "query": "Can I pause my pass?", "relevant_ids": None}
    lost = {"id": "lost", "query": "Can I renew my pass?", "relevant_ids": ["deleted"]}
    evals = [*EVAL, DUPLICATE, CONTRADICTION, unlabelled, lost, *FOREIGN]
    found = run(eval=evals, prod=texts_of(0), corpus=CORPUS)
    assert ids(found, "duplicate") == [[EVAL[0]["id"], "again"]]
    assert ids(found, "contradiction") == [[EVAL[1]["id"], "other"]]
    assert ids(found, "unscorable") == [["blank"], ["lost"]]
    assert set(ids(found, "retired")[0]) >= {row["id"] for row in FOREIGN}
    assert found.report["headline"].startswith("Fresh, but the eval set has 1 contradiction")
    assert found.code == 0 and "evaldrift label" in found.check("audit")["next_step"]


def test_a_clean_eval_set_does_not_warn():
    found = run(eval=EVAL, prod=texts_of(0), corpus=CORPUS)
    assert sum(len(x["ids"]) for x in found.report["audit"]) <= 0.03 * len(EVAL)
    assert found.report["status"] == "pass"


def test_tests_of_refusals_are_meant_to_be_unlike_traffic():
    found = run(eval=EVAL + [{**row, "relevant_ids": []} for row in FOREIGN], prod=texts_of(0))
    assert "foreign" not in str(found.report["audit"])


@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [
        ({"query": "What is 2+2?"}, {"query": "What is 2-2?"}, None),
        ({"reference": "Yes."}, {"reference": "No."}, "contradiction"),
        ({"intent": "Billing"}, {"intent": "billing"}, "duplicate"),
        ({"relevant_ids": ["a", "b"]}, {"relevant_ids": ["b", "a"]}, "duplicate"),
        ({"relevant_ids": ["a"]}, {"relevant_ids": []}, "contradiction"),
        ({"relevant_ids": ["a"]}, {}, "duplicate"),
    ],
)
def test_equal_queries_are_told_by_their_labels(first, second, kind):
    evals = [{"id": str(n), "query": "Is it free?"} | x for n, x in enumerate((first, second))]
    results = [{"id": row["id"], "score": 0.9} for row in evals]
    found = run(eval=evals, results=results, model="none", metric="score")
    assert [x["kind"] for x in found.report["audit"]] == ([kind] if kind else [])


def test_it_fails_a_run_only_if_named():
    sides = {"eval": [*EVAL, CONTRADICTION], "prod": texts_of(0)}
    assert run(**sides, fail_on="drift").code == 0
    assert run(**sides, fail_on="drift, audit").code == 1


def test_a_corpus_without_ids_names_the_line_and_the_fix():
    Path("corpus.csv").write_text("heading,text\nRefunds,Ask us.\n")
    found = run(eval=EVAL, prod=texts_of(0), corpus="corpus.csv")
    assert found.code == 2 and "corpus.csv:2: a document needs an id" in found.report["error"]


def test_a_log_given_as_the_corpus_is_not_quoted():
    Path("log.csv").write_text("where is my bike,okafor\nit is late,zebrowski\n")
    found = run(eval=EVAL, prod=texts_of(0), corpus="log.csv")
    assert found.code == 2 and "okafor" not in found.published()


def test_a_log_given_as_the_eval_set_does_not_show_its_queries_as_ids():
    texts = sorted({f"{text} for zebrowski" for text in texts_of(1)})
    log = [
        {"id": text, "query": text, "user_id": f"u{number}", "timestamp": "2026-11-01"}
        for number, text in enumerate(texts)
    ]
    found = run(eval=log, prod=texts_of(0))
    assert found.drift["ledger"] and "zebrowski" not in found.published()
