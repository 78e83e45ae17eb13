import itertools
import random

import ir_measures
import pytest

from evaldrift.gate.retrieval import retrieval_scores
from evaldrift.metrics import metric_named
from tests.running import run

pytestmark = pytest.mark.usefixtures("workspace")

TREC_NAMES = {
    "ndcg_cut_5": "ndcg@5",
    "ndcg_cut_10": "ndcg@10",
    "ndcg_cut_100": "ndcg@100",
    "recall_10": "recall@10",
    "recall_1000": "recall@1000",
    "P_5": "precision@5",
    "P_1000": "precision@1000",
    "success_1": "hit@1",
    "success_10": "hit@10",
    "recip_rank": "mrr",
    "map": "map",
}
REFERENCE = {"nDCG@10": "ndcg@10", "nDCG@3": "ndcg@3", "R@5": "recall@5", "P@5": "precision@5"}
REFERENCE |= {"Success@3": "hit@3", "RR": "mrr", "AP": "map"}


def test_a_document_listed_twice_counts_once():
    metrics = ("recall@3", "precision@3", "ndcg@3", "mrr")
    found = retrieval_scores(map(metric_named, metrics), ["m", "x", "m"], {"m": 1, "n": 1})
    assert found == pytest.approx([0.5, 0.333333, 0.613147, 1], abs=1e-6)


@pytest.mark.parametrize("order", list(itertools.permutations(["d10", "d2", "d9"])))
def test_ties_go_to_the_greater_document_id(order, workspace):
    (workspace / "run").write_text("".join(f"1 Q0 {d} {n} 0.5 t\n" for n, d in enumerate(order, 1)))
    (workspace / "qrels").write_text("1 0 d10 1\n")
    row = run(results="run", qrels="qrels", metric="mrr,ndcg@3,precision@1").scores["1"]
    assert [row["mrr"], row["ndcg@3"], row["precision@1"]] == pytest.approx([1 / 3, 0.5, 0])


@pytest.mark.parametrize(
    "results, qrels, output, wanted",
    [
        ("results.test", "qrels.test", "out.test.aq", ""),
        ("results.trunc", "qrels.test", "out.test.aqc", ""),
        ("results.test", "qrels.rel_level", "out.test.aql", "ndcg"),
    ],
)
def test_metrics_equal_trec_eval_s(data, results, qrels, output, wanted):
    folder = data / "trec_eval"
    found = run(
        results=folder / results, qrels=folder / qrels, metric=",".join(TREC_NAMES.values())
    )
    means = {gate["metric"]: gate["mean"] for gate in [found.gate, *found.report["other_gates"]]}
    lines = [line.split() for line in (folder / output).read_text().splitlines()]
    expected = [line for line in lines if line[0] in TREC_NAMES and line[0].startswith(wanted)]
    assert len(expected) >= 9
    for name, query, value in expected:
        ours = (means if query == "all" else found.scores[query])[TREC_NAMES[name]]
        assert ours == pytest.approx(float(value), abs=5.1e-5), (name, query)


@pytest.mark.parametrize("seed", range(5))
def test_metrics_equal_ir_measures_on_random_runs(seed, workspace):
    rng, documents = random.Random(seed), [f"d{n}" for n in range(30)]
    qrels = {f"q{n}": {d: rng.randrange(4) for d in rng.sample(documents, 6)} for n in range(40)}
    runs = {
        q: {d: rng.randrange(8) / 4 for d in rng.sample(documents, rng.randint(1, 20))}
        for q in qrels
    }
    for name, table, line in (("qrels", qrels, "{} 0 {} {}\n"), ("run", runs, "{} Q0 {} 0 {} t\n")):
        (workspace / name).write_text(
            "".join(line.format(q, *x) for q in table for x in table[q].items())
        )
    scores = run(results="run", qrels="qrels", metric=",".join(REFERENCE.values())).scores
    expected = list(ir_measures.iter_calc(map(ir_measures.parse_measure, REFERENCE), qrels, runs))
    assert len(expected) == 40 * len(REFERENCE)
    for metric in expected:
        assert scores[metric.query_id][REFERENCE[str(metric.measure)]] == pytest.approx(
            metric.value
        )
