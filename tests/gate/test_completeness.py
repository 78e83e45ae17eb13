from pathlib import Path

import pytest

from tests.gate.queries import gate, remembered, rows
from tests.running import ranked, write_rows

GOOD = rows(score=0.9)


def ranks(rank):
    return [row | ranked(row["id"], rank) for row in rows()]


@pytest.mark.parametrize("edit", ["{}?", "“{}”", "{} !", "{}, ."])
@pytest.mark.parametrize("ids", [True, False])
def test_punctuation_does_not_unpair_a_query(edit, ids):
    def shaped(found):
        return [{k: v for k, v in row.items() if ids or k != "id"} for row in found]

    remembered(shaped(rows(mrr=0.9)))
    edited = rows(mrr=0.8, query=lambda i: edit.format(f"question number {i}"))
    found = remembered(shaped(edited))
    assert (found.code, found.cluster("c0")["paired"]) == (1, 20)


@pytest.mark.parametrize(
    "new",
    [
        GOOD[:5],
        [row for i, row in enumerate(GOOD) if i % 5 or i >= 25],
        rows(score=0.9, query=lambda i: f"question {'number' if i > 40 else 'no.'} {i}"),
    ],
)
def test_losing_over_a_fifth_of_a_cluster_needs_accepting(new):
    remembered(GOOD, eval=GOOD)
    assert [remembered(new, eval=new).code for _ in range(2)] == [1, 1]
    assert remembered(new, eval=new, accept_regression="rebuilt").code == 0
    assert remembered(new, eval=new).code == 0


def test_an_ordinary_edit_needs_no_ceremony_but_is_told():
    remembered(GOOD, eval=GOOD)
    new = [*GOOD[3:], *rows(104, score=0.75)[100:]]
    new[0] = new[0] | {"query": "a harder question", "score": 0.1}
    found = remembered(new, eval=new)
    assert (found.code, found.report["status"]) == (0, "pass")
    assert "4 added, 1 edited, 3 removed" in " ".join(found.report["answers"])


def test_results_that_were_cut_short_cannot_be_judged_or_become_the_baseline():
    remembered(GOOD)
    assert remembered(GOOD[:3]).code == gate(GOOD[:70], baseline=GOOD).code == 2
    assert remembered(GOOD).cluster("c0")["paired"] == 20


def test_a_cluster_whose_scores_are_gone_is_no_pass_and_keeps_its_level():
    remembered(GOOD)
    holes = rows(score=lambda i: 0.9 if i % 5 or i >= 25 else None)
    found = remembered(holes, max_unscored="10%", min_score=0)
    assert found.check("regression/score/c0")["status"] == "unknown"
    assert remembered([row | {"score": row["score"] or 0.1} for row in holes], min_score=0).code


@pytest.mark.parametrize("by_file", [False, True])
def test_a_metric_cannot_vanish(by_file):
    both = [row | {"faithfulness": 0.9} for row in ranks(1)]
    past = {"baseline": both} if by_file else {"state": "state"}
    gate(both, state="state")
    renamed = [{k.replace("retrieved_ids", "hits"): v for k, v in row.items()} for row in both]
    for new in (ranks(1), renamed):
        found = gate(new, **past)
        assert found.code == 2 and "no longer gives" in found.report["error"]
    assert gate(ranks(1), metric="ndcg@10", **past).code == 0


def test_a_vanished_metric_can_be_given_up():
    remembered(rows(score=0.9, faithfulness=0.9))
    assert remembered(GOOD, accept_regression="no more RAG").code == remembered(GOOD).code == 0


def test_a_gated_metric_stays_gated_when_another_appears():
    remembered(GOOD)
    assert remembered([row | {"score": 0.75} for row in ranks(1)]).code == 1


def test_answers_that_could_not_be_judged_are_on_the_first_screen():
    found = gate(rows(score=0.9, answer="It is free.", passages=["The fee is 4 euros."]))
    assert found.report["status"] == "warn"
    assert "100 answers not judged" in found.summary.partition("###")[0]
    assert gate(rows(score=0.9, answer="It is free.")).report["status"] == "pass"


@pytest.mark.parametrize("spelled", ["Q{}", "{}", "query-{}"])
@pytest.mark.parametrize("with_eval", [True, False])
def test_qrels_under_other_ids_are_an_error_that_shows_a_pair(spelled, with_eval):
    ids = ["q0", "q1", *(spelled.format(i) for i in range(2, 100))]
    Path("qrels.txt").write_text("".join(f"{id_} 0 right 1\n" for id_ in ids))
    results = rows(retrieved_ids=["right"])
    found = gate(results, qrels="qrels.txt", **({"eval": rows()} if with_eval else {}))
    number = 2 if with_eval else 10
    assert found.code == 2
    assert f"`q{number}` is not the `{spelled.format(number)}`" in found.report["error"]


def test_mostly_unjudged_queries_warn():
    Path("qrels.txt").write_text("q0 0 right 1\n")
    found = gate(rows(retrieved_ids=["right"]), qrels="qrels.txt")
    assert found.check("unjudged")["status"] == "warn"


def test_a_second_run_against_scores_jsonl_is_as_red_as_the_first():
    gate(GOOD)
    worse = {"results": rows(score=0.8), "baseline": "evaldrift-report/scores.jsonl"}
    assert [gate(**worse).code for _ in range(2)] == [1, 1]
    assert Path("evaldrift-report/scores-new.jsonl").exists()


@pytest.mark.parametrize("baseline", ["r.jsonl", "./r.jsonl", "r.*", "link.jsonl"])
def test_a_run_is_not_compared_with_itself(baseline):
    Path("link.jsonl").symlink_to(write_rows("r.jsonl", GOOD))
    assert "itself" in gate("r.jsonl", baseline=baseline).report["error"]


@pytest.mark.parametrize(
    "settings, code",
    [
        ({"fail_on": "regression/scroe"}, 2),
        ({"fail_on": "regression/mrr/c9"}, 2),
        ({"fail_on": "drift"}, 2),
        ({"fail_on": "drift, regression"}, 1),
        ({"fail_on": "regression/rr"}, 1),
        ({"fail_on": "regression/MRR/C0"}, 1),
        ({"variant": "new"}, 2),
        ({"variant": "Old"}, 1),
    ],
)
def test_a_name_must_match_something_and_aliases_do(settings, code):
    found = gate(rows(mrr=0.8, variant="old"), baseline=rows(mrr=0.9), metric="rr", **settings)
    assert found.code == code


def test_one_cluster_whatever_its_spelling():
    spellings = {0: "C0", 5: "c 0", 10: "c0.", 15: " Ｃ0"}
    new = rows(
        mrr=lambda i: 0.8 if i in spellings else 0.9,
        cluster=lambda i: spellings.get(i, f"c{i % 5}"),
    )
    found = gate(new, baseline=rows(mrr=0.9))
    assert (len(found.gate["clusters"]), found.named("fail")) == (5, {"regression/mrr/c0"})


def test_a_waiver_reaches_the_cluster_s_status_by_any_alias():
    Path("w.yml").write_text("- {check: regression/rr/c0, reason: r, expires: 2999-01-01}")
    found = gate(
        rows(mrr=lambda i: 0.9 if i % 5 else 0.88), baseline=rows(mrr=0.9), waivers="w.yml"
    )
    assert (found.code, found.cluster("c0")["status"]) == (0, "warn")


def test_a_cluster_named_shared_is_not_taken_for_an_accepted_regression():
    same = rows(score=0.9, cluster=lambda i: "shared" if i % 2 else "other")
    found = gate(same, baseline=same, accept_regression="just in case")
    assert (found.report["status"], found.history[-1]["accepted_regression"]) == ("pass", None)
