import gzip
import io
import json
from itertools import permutations

import numpy as np
import pytest

from evaldrift.errors import InputError
from evaldrift.metrics import score_name
from evaldrift.readers import ReadOptions, describe, read_qrels, read_vectors
from tests.reading import FORMATS, eval_set, results, save, sources


@pytest.fixture
def file(tmp_path):
    return lambda content, name="r": save(tmp_path / name, content)


def test_nan_and_blank_are_unscored(file):
    path = file("id,baseline,candidate\na,1.0,1.0\nb,1.0,1.0\nc,0.0,NaN\nd,0.0,\n")
    for field, expected in (("baseline", [1, 1, 0, 0]), ("candidate", [1, 1, None, None])):
        assert [row.scores["score"] for row in results(path, score_field=field).rows] == expected


@pytest.mark.parametrize("as_array", [False, True])
def test_json_scores(file, as_array):
    values = [0.5, True, False, "0.25", float("nan"), float("inf"), None]
    rows = [
        {"id": n, "ok": value, "latency_ms": 3, "note": "fine"} for n, value in enumerate(values)
    ]
    rows += [{"id": "left out"}, {"id": "errored", "ok": 0, "error": "timed out"}]
    found = results(file(json.dumps(rows) if as_array else rows))
    assert [row.scores for row in found.rows] == [{"ok": v} for v in [0.5, 1, 0, 0.25, *[None] * 5]]


@pytest.mark.parametrize(
    ("cell", "value"),
    [("0,93", 0.93), ("93%", 0.93), ("9.3E-01", 0.93), (" ０.９３ ", 0.93), ("PASS", 1)]
    + [("Fail.", 0), ("n/a", None), ("#DIV/0!", None), ("-inf", None)],
)
def test_scores_as_typed(file, cell, value):
    assert results(file(f"id;faithfulness\na;{cell}\n")).rows[0].scores == {"faithfulness": value}


@pytest.mark.parametrize("cell", ["about 0.9", "1,000"])
def test_an_unclear_score_is_an_error(file, cell):
    with pytest.raises(InputError, match='r:3: "score" is not a plain number'):
        results(file(f"id;score\na;1\nb;{cell}\n"))


@pytest.mark.parametrize(
    ("name", "normal"),
    [
        *[
            (n, "answer_relevance")
            for n in ("Answer Relevancy", "answer_relevancy", "answerRelevancy")
        ],
        *[(n, "ndcg@10") for n in ("ndcg@10", "nDCG@10", "NDCG @ 10", "ndcg_cut_10")],
        ("Contextual Recall", "context_recall"),
        ("MRR", "mrr"),
    ],
)
def test_score_names(name, normal):
    assert score_name(name) == normal == score_name(normal)


def test_a_closing_row_of_totals_is_no_result(file):
    rows = results(file("query,score\ntotal,1\nday pass,0\n,\nAverage,0.5\n")).rows
    assert [row.text for row in rows] == ["total", "day pass"]


def test_our_own_scores_file_is_a_baseline(file):
    rows = [{"id": "007", "cluster": 2, "ndcg@10": 0.5, "faithfulness": None, "score": 1}]
    rows[0]["judge"] = "local"
    found = results(file(rows), score_field="grade.value")
    (row,) = found.rows
    assert (row.id, row.cluster, row.own.judge) == ("007", "2", "local")
    assert row.scores == {"ndcg@10": 0.5, "faithfulness": None, "score": 1}
    assert "score" not in found.stats.fields


def test_repeated_documents_and_rows_are_left_for_the_gate(file):
    row = {"id": "a", "retrieved_ids": ["m", "x", "m"], "relevant_ids": ["m", "n", "n"]}
    first, second = results(file([row, row])).rows
    assert (first.retrieved, first.relevant) == (("m", "x", "m"), {"m": 1, "n": 1})
    assert (first.where, second.where) == ("r:1", "r:2")


def test_ties_go_to_the_greater_id_in_every_line_order(file):
    for lines in permutations(["1 Q0 d10 1 0.5 t", "1 Q0 d2  2 0.5 t", "1 Q0 d9  3 0.5 t"]):
        assert results(file("\n".join(lines))).rows[0].retrieved == ("d9", "d2", "d10")


def test_numbers_and_strings_are_the_same_id(file):
    (row,) = results(file([{"id": 7, "retrieved_ids": [55, 12.0], "relevant_ids": ["12"]}])).rows
    assert row.id == eval_set(file([{"id": "7", "query": "lost helmet"}])).queries[0].id == "7"
    assert (row.retrieved, row.relevant) == (("55", "12"), {"12": 1})


@pytest.mark.parametrize(
    "value",
    [
        *('["d1", "02"]', "['d1', '02']", "['d1' '02']", "[d1, 02]", "d1|02", "d1; 02", "d1 02"),
        [{"id": "d1", "score": 0.1}, {"doc_id": "02", "score": 0.9}],
        [["d1", 0.9], ["02", 0.1]],
        {"02": 0.1, "d1": 0.9},
    ],
)
def test_spellings_of_a_ranking(file, value):
    assert results(file([{"id": 1, "retrieved": value}])).rows[0].retrieved == ("d1", "02")


def test_contexts_edited_in_a_spreadsheet(file):
    (row,) = results(file("query,contexts\nq,\"['a\nb', 'c\u00a0d']\"\n")).rows
    assert row.contexts == ("a\nb", "c d")


def test_empty_is_not_absent(file):
    rows = [{"id": 1, "retrieved_ids": [], "contexts": [], "answer": " "}, {"id": 2}]
    empty, absent = results(file(rows)).rows
    assert (empty.retrieved, empty.contexts, empty.answer) == ((), (), "")
    assert (absent.retrieved, absent.contexts, absent.answer) == (None, None, None)


@pytest.mark.parametrize(
    "content",
    [
        "query_id,doc_id,score\nq1,b,0.1\nq1,a,0.9\n",
        "qid\tpid\trank\nq1\tb\t2\nq1\ta\t1\n",
        '{"q1": ["a", "b"]}',
        '{"q1": {"retrieved_ids": ["a", "b"]}}',
    ],
)
def test_other_layouts_of_a_run(file, content):
    assert [(row.id, row.retrieved) for row in results(file(content)).rows] == [("q1", ("a", "b"))]


def test_scores_keyed_by_id_are_no_ranking(file):
    (row,) = results(file('{"q1": {"ndcg_cut_10": 0.5, "map": 0.25}}')).rows
    assert (row.retrieved, row.scores) == (None, {"ndcg@10": 0.5, "map": 0.25})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"id": 1, "score": 1}\n{"id": 2, "sco', "r:2: not valid JSON"),
        ('[\n{"id": 1},\n{"id": 2 "score": 1}\n]', "r:3: not valid JSON"),
        ([{"id": 1, "score": 1}, {"score": 1}], "r:2: the row has neither an id nor a query"),
        ("1 Q0 a 1 2.0 t\n1 Q0 b 2 1.0 t\n1 Q0 c\n", "r:3: not like"),
        ("1 Q0 a 1 2.0 t\n1 Q0 b 2 nan t\n", "r:2: a document's score"),
        ("id,retrieved_ids\n1,\"['a', 'b\"\n", "r:2: a list is cut off"),
        ('{"id": 123456789012345678901234567890}\n' * 2, "r:1: an id has too many digits"),
        ("1 0 a 1\n", "judgements, not results"),
    ],
)
def test_a_broken_row_is_an_error_with_its_line(file, content, message):
    with pytest.raises(InputError, match=message):
        results(file(content))


def test_several_providers_are_named_and_one_can_be_picked(file):
    document = json.loads((FORMATS / "results/promptfoo_results.json").read_bytes())
    rows = document["results"]["results"]
    rows += [row | {"promptIdx": 1, "provider": {"id": "other"}, "score": 0.125} for row in rows]
    path = file(json.dumps(document))
    for wrong in (None, "typo"):
        with pytest.raises(InputError, match="one of: demo-provider/0, other/1"):
            results(path, variant=wrong)
    for variant in ("other", "other/1", "1"):
        found = results(path, variant=variant)
        assert {row.scores["score"] for row in found.rows} == {0.125, None}
        assert (found.stats.records, found.stats.skipped) == (24, {"another variant": 12})


def test_two_runs_in_one_file_are_not_merged(file):
    path = file("1 Q0 a 1 2.0 bm25\n1 Q0 b 1 2.0 dense\n")
    with pytest.raises(InputError, match="bm25, dense"):
        results(path)
    assert results(path, variant="dense").rows[0].retrieved == ("b",)


def test_models_that_share_no_query_are_one_system(file):
    assert len(results(file([{"id": n, "model": f"m{n}", "score": 1} for n in range(3)])).rows) == 3


@pytest.mark.parametrize(
    "content",
    [
        "007 0 a 2\n007 0 b 0\n007 0 b 0\n",
        "007 4.5 a 2\n007 1 b 0\n",
        "007\ta\t2\n007\tb\t0\n",
        "query-id,corpus-id,score\n007,a,2\n007,b,0\n",
        '{"007": {"a": 2, "b": 0}}',
        [{"query_id": "007", "doc_id": d, "relevance": g} for d, g in (("a", 2), ("b", 0))],
        [{"id": "007", "relevant_ids": {"a": 2, "b": 0}}],
    ],
)
def test_layouts_of_qrels(file, content):
    assert read_qrels(sources(file(content)))[0] == {"007": {"a": 2, "b": 0}}
    if "relevant_ids" not in str(content):
        assert describe(sources(file(content)), ReadOptions())[0].count == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [("1 0 a 1\n1 0 a 2\n", "r:2: .* another grade"), ("1 Q0 a 1 2.0 t\n", "a run, not qrels")],
)
def test_wrong_qrels(file, content, message):
    with pytest.raises(InputError, match=message):
        read_qrels(sources(file(content)))


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_vectors_become_unit_rows(file):
    shards = file(npy([[3, 4]]), "1"), file(gzip.compress(npy(np.float16([[0, -2]]))), "2")
    vectors = read_vectors(sources(*shards))
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [[0.6, 0.8], [0, -1]], rtol=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy([1.0, 2.0]), "shape"),
        (npy(np.array([[{}]], dtype=object)), "holds object"),
        (npy([[1.0], [0.0]]), "row 2 is all zeros"),
        (npy([[np.nan]]), "row 1"),
        (npy(np.ones((9, 9)))[:-8], "not a complete"),
        (npy([[1.0]]).replace(b"(1, 1), }" + b" " * 12, b"(9999999, 9999999), }"), "the limit"),
        (b"1,2\n3,4\n", "not a complete"),
    ],
    ids=range(7),
)
def test_wrong_vectors(file, content, message):
    with pytest.raises(InputError, match=message):
        read_vectors(sources(file(content)))
