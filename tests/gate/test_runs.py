import json
from pathlib import Path

import pytest

from tests.running import DEMO, ranked, read_rows, run, scored, shuffled, write_rows

FORMATS = Path(__file__).parent.parent / "fixtures/formats"
STEADY = {"billing": [0.9] * 6, "login": [0.8] * 6}


def gate(**settings):
    return run(model="none", **settings)


@pytest.mark.parametrize("unscored", ["NaN", "null", None])
def test_unscored_rows_neither_lift_the_score_nor_pass(unscored):
    rows = [{"id": id_, "score": score} for id_, score in zip("abcd", (1, 1, 0, 0), strict=True)]
    ending = f', "score": {unscored}}}' if unscored else "}"
    lines = [*map(json.dumps, rows[:2]), '{"id": "c"' + ending, '{"id": "d"' + ending]
    Path("new.jsonl").write_text("\n".join(lines))
    found = gate(results="new.jsonl", baseline=rows, min_score=0.8)
    assert found.code == 2
    assert (found.gate["scored"], found.gate["delta"]) == (2, 0.0)
    assert "2 of 4 scored" in found.summary
    assert "NaN" not in found.published()
    allowed = gate(results="new.jsonl", min_score=0.8, max_unscored=2)
    assert allowed.check("floor/score/all queries")["status"] == "unknown"
    assert allowed.report["status"] == "warn"


def test_nothing_scored_has_no_mean_and_no_pass():
    found = gate(results=[{"id": "a", "score": None}], max_unscored=5, fail_on="regression")
    assert (found.code, found.gate["mean"], found.named("pass")) == (2, None, set())


def test_a_breach_outranks_unscored_rows():
    assert gate(results=scored({"billing": [0.1] * 5 + [None]})).code == 1


def test_judged_queries_missing_from_the_run_score_zero():
    Path("run.txt").write_text("1 Q0 a 1 2.0 t\n2 Q0 x 1 2.0 t\n2 Q0 b 2 1.0 t\n9 Q0 a 1 1.0 t\n")
    Path("qrels.txt").write_text("1 0 a 1\n2 0 b 1\n3 0 c 1\n4 0 d 1\n")
    found = gate(results="run.txt", qrels="qrels.txt", metric="mrr, recall@5")
    assert [found.gate[key] for key in ("n", "mean", "missing", "unjudged")] == [4, 0.375, 2, 1]
    assert found.report["other_gates"][0]["mean"] == 0.5
    assert "2 queries missing" in found.summary


def test_a_missing_result_whose_judgements_went_with_it_cannot_pass():
    evals = [{"id": id_, "query": f"about {id_}"} for id_ in "ab"]
    assert gate(eval=evals, results=[ranked("a", 1)]).code == 2


def test_ids_join_across_numbers_and_strings():
    results = [{"id": 7, "retrieved_ids": [55, 12, 30], "relevant_ids": ["12", "30"]}]
    row = gate(eval=[{"id": "7", "query": "lost helmet"}], results=results, metric="ndcg@3")
    found = [row.scores["7"][metric] for metric in ("recall@3", "mrr", "ndcg@3")]
    assert found == pytest.approx([1, 0.5, 0.693426], abs=1e-6)


@pytest.mark.parametrize(
    "evals, results, qrels, metric, mean",
    [
        ("beir_queries.jsonl", "retrieval.jsonl", None, "ndcg@10", 0.643702),
        ("trec_topics.tsv", "trec.run", "trec.qrels", "nDCG@10", 0.538957),
        ("trec_topics.tsv", "trec.run", "trec.qrels", "AP", 0.486111),
        ("beir_queries.jsonl", "beir_results.json", "beir_qrels.tsv", "P@5", 0.283333),
        ("promptfooconfig.yaml", "promptfoo_results.json", None, "correctness", 0.804545),
        ("ragas.jsonl", "ragas_scores.csv", None, "faithfulness", 0.863636),
        ("deepeval_goldens.json", "deepeval_test_run.json", None, "Answer Relevancy", 0.8125),
    ],
)
def test_each_tool_s_files_join_and_score(evals, results, qrels, metric, mean):
    judgements = {"qrels": FORMATS / "results" / qrels} if qrels else {}
    found = gate(
        eval=FORMATS / "eval" / evals,
        results=FORMATS / "results" / results,
        metric=metric,
        **judgements,
    )
    assert (found.gate["n"], found.gate["mean"]) == (12, pytest.approx(mean, abs=1e-6))


def test_one_cluster_blocks_although_the_mean_rose():
    new = scored({"billing": [0.88] * 6, "login": [0.95] * 6})
    found = gate(results=new, baseline=scored(STEADY))
    assert found.gate["delta"] > 0
    assert (found.code, found.named("fail")) == (1, {"regression/score/billing"})
    assert found.cluster("billing")["delta"] == pytest.approx(-0.02)


def test_a_drop_or_score_exactly_at_the_limit_passes():
    new = scored({"billing": [0.89] * 6, "login": [0.79] * 6})
    assert gate(results=new, baseline=scored(STEADY), min_score=0.79).code == 0


def test_small_clusters_are_gated_as_a_pool():
    small = {name: [0.5, 0.5] for name in ("a", "b", "c")}
    found = gate(results=scored({"large": [1.0] * 20, **small}))
    assert found.named("fail") == {"floor/score/small clusters"}


def test_without_a_baseline_it_says_so_and_applies_the_floor():
    found = gate(results=scored(STEADY))
    assert (found.code, found.gate["baseline_mean"]) == (0, None)
    assert "no baseline" in found.summary


def test_changed_queries_are_reported_and_not_paired():
    old = [ranked(f"q{n}", 1, query=f"question {n}") for n in range(9)]
    old += [ranked(f"r{n}", 1, query=f"request {n}") for n in range(9)]
    new = shuffled(
        [
            *old[:6],
            *old[9:],
            ranked("q6", 9, query="another question"),
            ranked("q7", 1, query="question 7") | {"relevant_ids": ["elsewhere"]},
            ranked("q9", 9, query="a new question"),
        ]
    )
    found = gate(results=new, baseline=old, min_score=0, clusters=1)
    changes = [[note["id"] for note in found.gate[kind]] for kind in ("added", "edited", "removed")]
    assert changes == [["q9"], ["q6", "q7"], ["q8"]]
    assert (found.code, found.gate["delta"]) == (0, 0)


def test_queries_without_ids_pair_by_text():
    old = [{"query": f"question {n}", "score": n / 10} for n in range(10)]
    found = gate(results=shuffled(old), baseline=old, min_score=0, drop_rule="fixed", clusters=1)
    assert (found.code, found.gate["clusters"][0]["paired"], found.gate["worst"]) == (0, 10, [])


def test_a_baseline_that_shares_no_query_cannot_pass():
    found = gate(results=scored(STEADY), baseline=scored({"other": [0.9] * 6}))
    assert found.code == 2
    assert "No scored query is shared" in found.summary


def test_a_baseline_of_another_metric_is_not_compared():
    found = gate(results=[ranked("a", 1)], baseline=[{"id": "a", "score": 1}])
    assert (found.code, found.gate["baseline_mean"]) == (2, None)


def test_scores_jsonl_serves_as_a_baseline():
    evals = [{"id": f"q{n}", "query": f"question {n}"} for n in range(6)]
    gate(eval=evals, results=[ranked(row["id"], 1) for row in evals], out="old")
    worse = [ranked(row["id"], 2) for row in evals]
    found = gate(eval=evals, results=worse, baseline="old/scores.jsonl", min_score=0)
    assert (found.code, found.gate["baseline_mean"]) == (1, 1.0)


def test_one_id_for_two_queries_is_an_error_with_both_lines():
    found = gate(results=[ranked("a", 1, query="x"), ranked("b", 1), ranked("a", 2, query="y")])
    assert found.code == 2
    assert "results.jsonl:3" in found.report["error"] and "results.jsonl:1" in found.report["error"]


def test_an_unknown_metric_names_the_choices():
    found = gate(results=[{"id": "a", "tone": 1, "style": 0.5}])
    assert found.code == 2
    assert "`style`, `tone`" in found.report["error"]


def test_each_metric_has_its_own_limits():
    rows = [{"id": str(n), "tone": 0.6, "style": 0.6} for n in range(5)]
    found = gate(results=rows, metric="tone,style", min_score="0.5, style=0.9")
    assert found.named("fail") == {"floor/style/all queries"}


def test_k_means_finds_and_names_the_topics_whatever_the_row_order():
    evals, results = read_rows(DEMO / "eval.jsonl"), read_rows(DEMO / "results.jsonl")
    found = run(eval=evals, results=results)
    topic = {row["id"]: row["relevant_ids"][0].split("-")[0] for row in evals}
    assert all(len({topic[id_] for id_ in c["ids"]}) == 1 for c in found.gate["clusters"])
    assert any("dock" in cluster["name"] for cluster in found.gate["clusters"])
    assert run(eval=shuffled(evals), results=shuffled(results)).gate == found.gate


def test_results_outside_the_eval_set_are_never_quoted():
    evals = [{"id": "a", "query": "lost helmet"}]
    stray = ranked("z", 5, query="zanzibar zebra")
    found = gate(eval=evals, results=[ranked("a", 1), stray], baseline=[ranked("a", 1), stray])
    assert "zanzibar" not in found.published()
    write_rows("alone.jsonl", [stray])
    assert "zanzibar" not in gate(results="alone.jsonl").published()


def test_fail_on_chooses_what_blocks():
    low = scored({"billing": [0.5] * 6})
    codes = [
        gate(results=low, fail_on=x).code for x in ("all", "floor/score", "regression", "none")
    ]
    assert codes == [1, 1, 0, 0]
    assert gate(results=low, fail_on="none").report["status"] == "warn"


def test_a_tool_s_own_score_is_gated_by_default():
    found = gate(results=FORMATS / "results/promptfoo_results.json", max_unscored=1)
    assert (found.code, found.gate["metric"], found.gate["scored"]) == (0, "score", 11)
