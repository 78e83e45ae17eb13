"""Every sample in fixtures/formats reads to expected.json with no settings."""

import gzip
import json
from datetime import datetime

import pytest

from evaldrift.metrics import score_name
from evaldrift.readers import ReadOptions, describe, read_qrels
from tests.reading import EXPECTED, FORMATS, eval_set, results, save, sources, traffic

FILES = EXPECTED["files"]
PROD = [name for name in FILES if name.startswith("prod/")]
EVAL = [name for name in FILES if name.startswith("eval/")]
SCORED = [name for name in FILES if "scored" in FILES[name]]


@pytest.fixture(params=["as it is", "downloaded"])
def sample(request, tmp_path):
    """A download may be gzipped, and has no extension to go by."""
    if request.param == "as it is":
        return lambda name: FORMATS / name
    return lambda name: save(tmp_path / "download", gzip.compress((FORMATS / name).read_bytes()))


@pytest.mark.parametrize("name", PROD)
def test_production_samples(sample, name):
    found, expected = traffic(sample(name)), FILES[name]
    assert list(found.texts) == EXPECTED[expected["queries"]]
    assert found.positions == tuple(range(12))
    assert found.stats.records == expected.get("records", 12)
    assert found.stats.records == found.stats.count + sum(found.stats.skipped.values())
    assert (found.stats.first_time is None) == (expected["timestamps"] is None)


@pytest.mark.parametrize("name", [name for name in PROD if FILES[name]["timestamps"]])
def test_each_query_has_its_time(name):
    for text, stamp in zip(EXPECTED["queries"], EXPECTED["timestamps"], strict=True):
        moment = datetime.fromisoformat(stamp)
        assert traffic(FORMATS / name, start=moment, end=moment).texts == (text,)


@pytest.mark.parametrize("name", EVAL + [name for name in PROD if "ids" in FILES[name]])
def test_eval_samples(sample, name):
    found, expected = eval_set(sample(name)), FILES[name]
    assert [query.text for query in found.queries] == EXPECTED[expected["queries"]]
    assert [query.id for query in found.queries] == expected.get("ids", [None] * 12)
    assert found.stats.records == expected.get("records", 12)


@pytest.mark.parametrize("name", SCORED)
def test_ready_scores(sample, name):
    rows = {row.text: row for row in results(sample(name)).rows}
    assert len(rows) == 12
    for text, scores in zip(EXPECTED["queries"], FILES[name]["per_query"].values(), strict=True):
        row = rows[text]
        assert row.id is None
        assert set(row.scores) - {"success"} == set(map(score_name, scores))
        assert {metric: row.scores[score_name(metric)] for metric in scores} == scores
        assert len(row.contexts) == FILES[name].get("contexts_per_query", 1)
        assert row.answer or None in scores.values()


@pytest.mark.parametrize("name", [name for name in SCORED if "passed" in FILES[name]])
def test_an_errored_test_is_neither_passed_nor_failed(name):
    outcomes = [row.scores["success"] for row in results(FORMATS / name).rows]
    assert (outcomes.count(1), outcomes.count(0), outcomes.count(None)) == (
        FILES[name]["passed"],
        len(FILES[name]["failed"]),
        len(FILES[name]["errored"]),
    )


@pytest.mark.parametrize("name", ["retrieval.jsonl", "trec.run", "beir_results.json"])
def test_rankings_give_the_expected_reciprocal_ranks(sample, name):
    expected = FILES[f"results/{name}"]
    rows = {row.id: row for row in results(sample(f"results/{name}")).rows}
    if "with" in expected:
        qrels, stats = read_qrels(sources(sample(expected["with"])))
        assert (stats.records, stats.count) == (24, 12)
    else:
        qrels = {id_: row.relevant for id_, row in rows.items()}
    for id_, values in expected["per_query"].items():
        ranking = rows[id_].retrieved if id_ in rows else ()
        hits = [1 / rank for rank, doc in enumerate(ranking, 1) if qrels[id_].get(doc, 0) >= 1]
        assert max(hits, default=0) == pytest.approx(values["rr"], abs=1e-6)


@pytest.mark.parametrize("name", FILES)
def test_describe_reads_a_file_of_any_kind(name):
    stats, texts = describe(sources(FORMATS / name), ReadOptions())
    expected = FILES[name]
    assert stats.count == 12
    if "queries" in expected:
        assert texts == EXPECTED[expected["queries"]]
        assert (stats.last_time is None) == (expected["timestamps"] is None)
    else:
        assert sorted(texts) in ([], sorted(EXPECTED["queries"]))
    assert describe(sources(FORMATS / name), ReadOptions(), limit=3) == (stats, texts[:3])


def test_deepeval_latest_run_nests_the_same_cases(tmp_path):
    path = FORMATS / "results/deepeval_test_run.json"
    nested = save(tmp_path / "run.json", json.dumps({"testRunData": json.loads(path.read_bytes())}))
    assert [row.scores for row in results(nested).rows] == [r.scores for r in results(path).rows]


def test_trec_eval_inputs(data):
    folder = data / "trec_eval"
    assert [len(row.retrieved) for row in results(folder / "results.test").rows] == [500] * 3
    assert results(folder / "results.trunc").stats.records == 584
    for name in ("qrels.test", "qrels.rel_level"):
        assert sum(map(len, read_qrels(sources(folder / name))[0].values())) == 3681
    assert len(read_qrels(sources(data / "cranfield" / "qrels.txt"))[0]) == 225
