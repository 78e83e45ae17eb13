import gzip
import json
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers import NoTimestamps, ReadOptions, describe, read_reranker_scores
from tests.reading import FORMATS, save, sources, traffic, utc

NINE = utc(2025, 3, 14, 9)


@pytest.fixture
def log(tmp_path):
    return lambda content, name="log.jsonl": save(tmp_path / name, content)


def daily(days, **extra):
    return [{"query": f"day {d}", "ts": f"2025-03-{d:02}T00:00:00Z", **extra} for d in days]


def test_window_includes_both_ends_and_stats_cover_every_row(log):
    found = traffic(log(daily(range(1, 11))), start=utc(2025, 3, 3), end=utc(2025, 3, 5))
    assert found.texts == ("day 3", "day 4", "day 5")
    assert (found.positions, found.in_window, found.stats.count) == ((2, 3, 4), 3, 10)
    assert (found.stats.first_time, found.stats.last_time) == (utc(2025, 3, 1), utc(2025, 3, 10))


def test_an_old_export_is_unavailable_and_says_its_span(log):
    with pytest.raises(Unavailable, match="from 2025-03-01 00:00 UTC to 2025-03-02 00:00 UTC"):
        traffic(log(daily([1, 2])), start=utc(2025, 6, 1))


def test_a_window_needs_timestamps(log):
    with pytest.raises(NoTimestamps, match="time-field"):
        traffic(log([{"query": "a", "time": 0.25}]), start=NINE)


def test_rows_without_a_time_are_counted_and_keep_their_position(log):
    found = traffic(log([{"query": "untimed"}, *daily([20])]), start=NINE)
    assert (found.texts, found.positions) == (("day 20",), (1,))
    assert found.stats.skipped == {"no readable time": 1}


@pytest.mark.parametrize(
    "stamp",
    [
        *(1741942800, 1741942800.0, "1741942800", 1741942800000, "1741942800000000000"),
        *("2025-03-14 09:00", "2025-03-14 09:00:00 UTC", "2025-03-14T14:30:00+0530"),
        *("2025/03/14 09:00:00", "14.03.2025 09:00", "3/14/25 9:00 AM", "March 14, 2025 9:00"),
        *("Fri, 14 Mar 2025 09:00:00 GMT", "14/Mar/2025:10:00:00 +0100", 20250314090000),
        *("2025-03-14 05:00:00 EDT", "Fri Mar 14 2025 10:00:00 GMT+0100 (Central European Time)"),
        *("2025-03-14 10:00:00 +0100 CET", " 2025-03-14T09:00:00Z "),
        *("2025-03-14 14:30:00 IST", "2025-03-14 03:00 CST", "14 Mar 2025 10:00 BST"),
    ],
)
def test_spellings_of_a_time(log, stamp):
    assert traffic(log([{"query": "a", "time": stamp}])).stats.last_time == NINE


@pytest.mark.parametrize(
    "stamp", ["09:00", "soon", 250, 0, True, "0001-01-01", "2025-03-14 9:00 XYZT"]
)
def test_what_is_no_time(log, stamp):
    assert traffic(log([{"query": "a", "time": stamp}])).stats.last_time is None


def test_a_date_column_and_a_time_column_are_one_time(log):
    assert traffic(log("date,time,query\n2025-03-14,09:00:00,a\n", "l.csv")).stats.last_time == NINE


def test_a_spreadsheets_day_count_is_a_date_but_not_a_bare_time(log):
    assert traffic(log("date,query\n45730.375,a\n", "l.csv")).stats.last_time == NINE
    assert traffic(log("time,query\n45730.375,a\n", "l.csv")).stats.last_time is None


def test_ambiguous_dates_are_refused_only_when_times_matter(log):
    path = log("date,query\n03/04/2025,a\n03/03/2025,b\n", "log.csv")
    with pytest.raises(InputError, match=r"log.csv:2: the date 03/04/2025 .* date-order"):
        traffic(path, start=NINE)
    stats = traffic(path).stats
    assert (stats.count, stats.last_time, stats.no_later_than) == (2, None, utc(2025, 4, 3))
    assert traffic(path, start=NINE, date_order="dmy").texts == ("a",)
    assert traffic(path, date_order="mdy").stats.last_time == utc(2025, 3, 4)


def test_a_later_shard_settles_the_date_order(log):
    shards = log("date,query\n03/04/2025,a\n", "1.csv"), log("date,query\n13/02/2025,b\n", "2.csv")
    assert traffic(*shards, start=NINE).texts == ("a",)


def test_dates_in_both_orders_are_refused(log):
    with pytest.raises(InputError, match="log.csv:3: this date is not in dmy order"):
        traffic(log("date,query\n13/04/2025,a\n04/14/2025,b\n", "log.csv"), start=NINE)


def test_sample_is_seeded_and_repeats_keep_their_weight(log):
    path = log([{"query": f"rare {n}" if n % 10 else "common", "intent": n} for n in range(4000)])
    first, again, other = (traffic(path, sample_size=1000, seed=seed) for seed in (1, 1, 2))
    assert first == again and first.positions != other.positions
    assert (len(first.texts), first.in_window) == (1000, 4000)
    assert first.texts.count("common") == pytest.approx(100, abs=25)
    assert first.labels == tuple(map(str, sorted(first.positions)))
    assert first.stats.repeat_share == 399 / 4000


def test_every_row_is_as_likely_to_be_sampled(log):
    path = log([{"query": f"q {n}"} for n in range(10)])
    drawn = Counter(p for s in range(300) for p in traffic(path, sample_size=3, seed=s).positions)
    assert all(60 < drawn[position] < 120 for position in range(10))


@pytest.mark.parametrize("tail", [b'{"query": "cut of', '{"query": "é'.encode()[:-1]])
def test_a_few_broken_rows_are_counted(log, tail):
    path = log(b'ry": "cut"}\n' + b'{"query": "a"}\n' * 5 + b'{"query": null}\n' + tail)
    stats = traffic(path).stats
    assert (stats.records, stats.count, sum(stats.skipped.values())) == (8, 5, 3)


def test_a_mostly_broken_log_is_an_error(log):
    with pytest.raises(InputError, match="log.jsonl:2: not valid JSON, and 3 of the 4 rows"):
        traffic(log('{"query": "a"}\n' + "{broken\n" * 3))


def test_an_unclosed_quote_costs_one_row(log):
    found = traffic(log('id,query\n1,"open\n2,b\n3,"c, d"\n4,e\n', "log.csv"))
    assert (found.texts, found.stats.skipped) == (("b", "c, d", "e"), {"a quote is not closed": 1})


@pytest.mark.parametrize(
    "page",
    [
        "<!DOCTYPE html>\n<html>\n<body>Sign in</body>\n</html>\n",
        '<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>',
        '{"message": "Not Found", "status": "404"}',
        '{\n  "error": {"code": 401},\n  "text": "Sign in first"\n}',
        '{"errors": [{"text": "Sign in first"}]}',
        "404: Not Found",
        '2025-03-14T09:00:00Z {"query": "a"}\n' * 3,
        "2025-03-14,no header\n2025-03-15,so these\n2025-03-16,are not lines of text\n",
        "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n",
        *("", "\n \n", "[]", "query\n", "0.5\n0.25\n0.75\n"),
    ],
)
def test_what_is_not_traffic_is_refused(log, page):
    with pytest.raises(InputError, match="^download"):
        traffic(log(page, "download"))


@pytest.mark.parametrize(
    "name",
    ["trec.run", "trec.qrels", "beir_qrels.tsv", "beir_results.json", "promptfoo_results.json"],
)
def test_results_are_not_traffic(name):
    with pytest.raises(InputError, match=name):
        traffic(FORMATS / "results" / name)


def test_two_possible_queries_are_named(log):
    path = log([{"prompt": "Answer: my secret", "question": "my secret"}])
    with pytest.raises(InputError, match='log.jsonl:1: "prompt" and "question"') as raised:
        traffic(path)
    assert "secret" not in str(raised.value)
    assert traffic(path, query_field="question").texts == ("my secret",)
    assert traffic(log([{"prompt": "same", "question": "same"}])).texts == ("same",)


@pytest.mark.parametrize(
    "content",
    ["2025-03-14,where is alice's parcel\n", "refund alice smith,web\nhello,app\nhi,web\n"],
)
def test_a_table_without_a_header_is_refused_without_quoting_it(log, content):
    with pytest.raises(InputError) as raised:
        traffic(log(content, "log.csv"))
    assert "alice" not in str(raised.value)


def test_an_unknown_field_is_listed(log):
    with pytest.raises(Unavailable, match="Its fields are: when, msg"):
        traffic(log("when,msg\n1,a b\n2,c d\n3,e f\n", "download"))


@pytest.mark.parametrize(
    "path", ["a.b.c[-1].said", "$.a.b.c.1.said", 'a["b.c"][1]["said"]', "nope, A.b.c[1].Said"]
)
def test_path_expressions(log, path):
    row = {"query": "no", "a": json.dumps({"b.c": [{"said": "first"}, {"said": "last"}]})}
    found = traffic(log([row]), query_field=path)
    assert (found.texts, found.stats.fields["query"]) == (("last",), path.split(", ")[-1])


def test_a_file_without_the_named_fields_uses_the_usual_ones(log):
    found = traffic(log(daily([1])), query_field="msg", time_field="at", label_field="topic")
    assert found.stats.fields == {"query": "query", "time": "ts"}


@pytest.mark.parametrize(
    ("row", "text"),
    [
        ({"query": '{"a": 1}'}, '{"a": 1}'),
        ({"query": "[1, 2]"}, "[1, 2]"),
        ({"query": "half \ud83d"}, "half ?"),
        ({"query": "a", "input": 512}, "a"),
        ({"inputs": {"customer_says": "a", "chat_history": []}}, "a"),
        ({"inputs.question": "a"}, "a"),
        ({"role": "user", "content": "a"}, "a"),
        ({"contents": [{"role": "user", "parts": [{"text": "a"}, {"text": "b"}]}]}, "a\nb"),
        ({"input": [{"role": "user", "content": [{"type": "input_text", "text": "a"}]}]}, "a"),
        ({"messages": [["system", "s"], ["human", "a"]]}, "a"),
        ({"messages": "[{'role': 'user', 'content': 'a'}]"}, "a"),
        ({"data": [{"query": "a"}], "next": None}, "a"),
    ],
)
def test_shapes(log, row, text):
    assert traffic(log([row, row])).texts == (text, text)


def test_the_assistants_rows_are_no_queries(log):
    found = traffic(log([{"role": "user", "text": "a"}, {"role": "assistant", "text": "b"}]))
    assert (found.texts, found.stats.skipped) == (("a",), {"not the user's turn": 1})


VISITS = [
    {"query": "ping", "agent": "kube-probe", "env": "prod", "meta": {"test": False}},
    {"query": "helmet", "agent": "Googlebot", "env": "prod", "tags": ["a", "b"]},
    {"query": "refund", "agent": "Firefox", "env": "Prod"},
    {"query": "try", "env": "my staging", "meta": {"test": True}},
]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ('env = prod and agent !~ "bot|probe"', ["refund"]),
        ("query != ping AND meta.test != true", ["helmet", "refund"]),
        ("env == 'my staging'", ["try"]),
        ("agent = null", ["try"]),
        ("tags = b", ["helmet"]),
    ],
)
def test_where(log, where, kept):
    found = traffic(log(VISITS), where=where)
    assert (list(found.texts), found.stats.skipped) == (kept, {"dropped by where": 4 - len(kept)})


@pytest.mark.parametrize(
    "where", ["env", "env = a or env = b", "env > 1", "env ~ (", "agnet != bot", "env = none"]
)
def test_a_wrong_filter_is_an_error(log, where):
    with pytest.raises(InputError, match="where"):
        traffic(log(VISITS), where=where)


@pytest.mark.parametrize(
    "pattern", [r"^Notes:.*Asks: | Be brief\.$", r"Asks: (?P<query>.*) Be brief"]
)
def test_strip_pattern(log, pattern):
    path = log([{"prompt": "Notes:\nlong\nAsks: a b Be brief."}, {"prompt": "bare"}])
    assert traffic(path, strip_pattern=pattern).texts == ("a b", "bare")


def test_a_trace_split_over_shards_is_one_query_and_is_filtered_whole(log):
    children = [{"trace_id": t, "parent_id": "p", "input": f"template {t}"} for t in "ab"]
    roots = [{"trace_id": t, "input": f"asked {t}", "user": t} for t in "ab"]
    shards = log(gzip.compress(log(children).read_bytes()), "1.gz"), log("", "2"), log(roots, "3")
    assert traffic(*shards).texts == ("asked a", "asked b")
    assert traffic(*shards, where="user != a").texts == ("asked b",)


def test_without_a_root_input_the_first_model_call_is_the_query(log):
    spans = [("tool", 1), ("retriever", 2), ("llm", 4), ("llm", 3)]
    rows = [
        {
            "trace_id": "t",
            "parent_id": "p",
            "run_type": kind,
            "input": f"{kind} {n}",
            "ts": 1.7e9 + n,
        }
        for kind, n in spans
    ]
    assert traffic(log(rows)).texts == ("llm 3",)


def test_stats_name_only_the_fields_that_gave_queries():
    fields = traffic(FORMATS / "prod/langsmith_runs.jsonl").stats.fields
    assert fields["query"] == "inputs.question, inputs.input, inputs.messages"


def test_an_embedding_call_is_no_query(log):
    rows = [{"trace_id": kind, "call_type": kind, "input": kind} for kind in ("aembedding", "chat")]
    assert traffic(log(rows)).texts == ("chat",)


@pytest.mark.parametrize("trace", [None, "", "0" * 32, "-", "N/A"])
def test_a_placeholder_trace_id_merges_nothing(log, trace):
    assert traffic(log(daily([1, 2], trace_id=trace))).stats.count == 2


def test_parquet_shards(tmp_path):
    for n in range(2):
        stamps = pa.array([1741942800_000000001] * 100, pa.timestamp("ns", "Asia/Tokyo"))
        chats = [[{"role": "user", "content": f"q {n} {i}"}] for i in range(100)]
        pq.write_table(pa.table({"ts": stamps, "messages": chats}), tmp_path / f"part-{n}")
    found = traffic(tmp_path / "part-0", tmp_path / "part-1", start=NINE)
    assert (len(found.texts), found.texts[-1], found.stats.last_time) == (200, "q 1 99", NINE)


def test_reranker_scores_use_every_row_in_the_window_whatever_their_order(log):
    rows = [r for n in range(300) for r in daily([1 + n % 3], reranker_score=n / 300)]
    ordered = traffic(log(rows), start=utc(2025, 3, 2), sample_size=5).reranker
    random.Random(0).shuffle(rows)
    shuffled = traffic(log(rows), start=utc(2025, 3, 2), sample_size=5).reranker
    assert len(ordered.values) == 200 and (np.diff(ordered.times) >= 0).all()
    assert ordered.values.tolist() == shuffled.values.tolist()
    assert abs(np.corrcoef(ordered.values[:100], range(100))[0, 1]) < 0.3


@pytest.mark.parametrize(
    "content",
    [
        "0.9\n0.25\n-1\n",
        "[0.9, 0.25, NaN, -1]",
        "score\n0.9\n0.25\n-1\n",
        [{"reranker_score": [0.1, 0.9]}, {"reranker_score": "0.25"}, {}, {"reranker_score": -1}],
    ],
)
def test_a_file_of_reranker_scores(log, content):
    files = sources(log(content, "scores"))
    scores, stats = read_reranker_scores(files, ReadOptions(), start=None, end=None)
    assert (scores.values.tolist(), scores.times) == ([0.9, 0.25, -1], None)
    assert stats.records == stats.count + sum(stats.skipped.values())
    assert describe(files, ReadOptions())[0].count == 3
