"""Ordinary exports in fixtures/failing, which were once misread, and others of each kind."""

import csv
import gzip
import io
import json
import zipfile

import pytest

from evaldrift.errors import InputError
from evaldrift.readers import ReadOptions, describe, read_qrels, read_systems
from tests.readers.test_eval import workbook, write_and_read
from tests.reading import FORMATS, eval_set, eval_texts, results, save, sources, traffic, utc
from tests.running import command, read_rows, run

FILES = FORMATS.parent / "failing"
ASKED = [row["query"] for row in read_rows(FILES / "eval.jsonl")]
A, B = ASKED[:2]


@pytest.fixture
def file(tmp_path):
    def write(content, name="f"):
        return save(tmp_path / name, json.dumps(content) if isinstance(content, dict) else content)

    return write


@pytest.fixture(params=["as it is", "downloaded"])
def sample(request, file):
    if request.param == "as it is":
        return lambda name: FILES / name
    return lambda name: file(gzip.compress((FILES / name).read_bytes()), "download")


def inspected(path, **options):
    return describe(sources(path), ReadOptions(**options))


def mean(found, name):
    return sum(row.scores[name] for row in found.rows) / len(found.rows)


def table(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("01-promptfoo-results.json", ASKED[:4]),
        ("02-langfuse-export.csv", ASKED),
        ("04-one-to-five.json", ASKED),
        ("08-trec-topics.txt", ["day pass price", "lost helmet"]),
        ("10-tempo-batches.json", ASKED[:3]),
        ("10-jaeger.json", ASKED[:3]),
        ("11-inspect-log.json", ASKED[:4]),
        ("11-inspect-log.eval", ASKED[:4]),
        ("12-llamaindex-pairs.json", [ASKED[0], ASKED[2]]),
        ("13-rasa-nlu.yml", [ASKED[0], ASKED[3], ASKED[2]]),
        ("14-promptfoo-scenarios.yaml", [ASKED[0], ASKED[3]]),
        ("18-cloudwatch.csv", ASKED[:3]),
    ],
)
def test_inspect_shows_the_queries_and_a_field_that_run_finds(sample, name, texts):
    stats, found = inspected(sample(name))
    assert found == texts == eval_texts(sample(name))
    named = eval_set(sample(name), query_field=stats.fields["query"])
    assert [query.text for query in named.queries] == texts
    assert named.stats.fields["query"] == stats.fields["query"]


@pytest.mark.parametrize(
    ("name", "options", "rows", "means"),
    [
        ("01-promptfoo-results.json", {}, 4, {"score": 0.75, "success": 0.75}),
        ("03-hallucination-new.json", {}, 6, {"hallucination": 1, "success": 0}),
        ("05-promptfoo-all-fail.csv", {}, 6, {"score": 0.8, "status": 0}),
        ("11-inspect-log.json", {}, 4, {"includes": 0.75}),
        ("11-inspect-log.eval", {}, 4, {"includes": 0.75}),
        ("15-promptfoo-two-prompts.csv", {"variant": "short"}, 4, {"score": 0.75, "status": 0.75}),
        ("15-promptfoo-two-prompts.csv", {"variant": "bikebot/long"}, 4, {"score": 1, "status": 1}),
        ("15-two-sheets.xlsx", {"variant": "baseline"}, 3, {"score": 0.8}),
    ],
)
def test_scores(sample, name, options, rows, means):
    found = results(sample(name), **options)
    assert len(found.rows) == rows
    assert {score: mean(found, score) for score in found.rows[0].scores} == pytest.approx(means)


@pytest.mark.parametrize(
    "given", [{"eval": FILES / "12-llamaindex-pairs.json"}, {"qrels": FILES / "16-qrels.tsv"}]
)
def test_judgements_reach_the_gate(given):
    outcome = run(results=FILES / "12-run.jsonl", model="none", **given)
    assert (outcome.code, [row["ndcg@10"] for row in outcome.scores.values()]) == (0, [1, 1])


def test_a_zipped_log_is_not_unpacked_even_without_its_extension(file):
    outcome = run(results=file((FILES / "11-inspect-log.eval").read_bytes()), model="none")
    assert [row["includes"] for row in outcome.scores.values()] == [1, 1, 0, 1]


def test_cells_written_as_json_keep_their_times():
    stats = traffic(FILES / "02-langfuse-export.csv").stats
    assert (stats.first_time, stats.last_time) == (utc(2026, 12, 30, 9), utc(2026, 12, 30, 9, 5))


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (table(["id", "input"], ['"a"', json.dumps('"é" \n b')], ['"b"', "null"]), ['"é" \n b']),
        ([{"input": json.dumps(text)} for text in (A, B)], [A, B]),
        ([{"attributes": {"input.value": json.dumps(text)}} for text in (A, B)], [A, B]),
        ([{"input": A}, {"input": json.dumps(json.dumps({"question": B}))}], [A, B]),
        ([{"query": json.dumps(json.dumps(text))} for text in (A, B)], [f'"{A}"', f'"{B}"']),
        (table(["query"], ['"day pass"'], [B]), ['"day pass"', B]),
    ],
)
def test_a_json_string_is_opened_once(file, content, texts):
    assert list(traffic(file(content)).texts) == texts


def test_contexts_joined_by_bars(file):
    (row,) = results(FILES / "06-deepeval-pipes.csv").rows
    assert (len(row.contexts), row.reference_contexts) == (4, ("The night fee is 4 euros.",))
    grid = "| a | b |\n|---|---|\n| 1 | 2 |"
    rows = [{"id": 1, "context": "Home | Prices"}, {"id": 2, "retrieval_context": grid}]
    assert [row.contexts for row in results(file(rows)).rows] == [("Home | Prices",), (grid,)]


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("hits", [["doc-0", "doc-1"], [{"id": "d", "text": "a passage"}], []])
@pytest.mark.parametrize("key", ["results", "items", "data"])
def test_what_a_search_returned_is_no_query(file, count, hits, key):
    path = file([{"q": text, key: hits} for text in ASKED[:count]])
    assert list(traffic(path, query_field="q").texts) == ASKED[:count]
    if count > 1 or key == "results":
        with pytest.raises(InputError, match="Its fields are: q"):
            inspected(path)


@pytest.mark.parametrize(
    "beside",
    [{"prompt": "Be brief."}, {"vars": ["question"]}, {"input": "a.csv"}, {"id": "run-1"}],
)
@pytest.mark.parametrize("key", ["results", "outputs"])
def test_settings_beside_the_rows_are_no_query(file, beside, key):
    rows = [{"question": text, "score": 1} for text in (A, B)]
    assert inspected(file(beside | {key: rows}))[1] == [A, B]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.yaml", "prompts: [Be brief]\nproviders: echo\n"),
        ("c.yaml", "prompts: ['Rider asks: {{question}}']\n"),
        ("c.yaml", "providers: [echo]\ntests: make_tests.py\n"),
        ("c.yaml", "tests: [{path: 'file://make.py:tests'}]\n"),
        ("c.yaml", "tests:\n- huggingface://datasets/a/b\n"),
        ("c.yaml", "openai: {model: large, region: eu}\nlogging: {level: info}\n"),
        ("c.json", '{"resourceSpans": []}'),
        ("c.toml", "[tool]\nname = 'bikebot'\n"),
        ("c", "<queries>\n<q>a</q>\n</queries>\n"),
    ],
)
def test_configuration_is_no_query(file, name, content):
    with pytest.raises(InputError, match=f"^{name}"):
        inspected(file(content, name))


def test_inspect_refuses_a_field_that_run_would(file, capsys):
    path = file([{"query": A}])
    assert command("inspect", path, query_field="qurey") == 2
    assert "no row has the field `qurey`" in capsys.readouterr().err
    assert run(eval=path, prod=path, model="none", query_field="qurey").code == 2


@pytest.mark.parametrize(
    ("row", "field"),
    [
        ({"detail": {"question": A}, "response": {"text": "no"}}, "detail.question"),
        ({"@message": json.dumps({"ctx": {"user_query": A}})}, "@message.ctx.user_query"),
        ({"event/text": A, "usage.prompt": "12", "config.prompt": "no"}, "event/text"),
        ({"attributes": {"app.question": A, "db.query": "no"}}, "attributes.app.question"),
        ({"tags": {"input.value": A}}, "tags.input.value"),
    ],
)
def test_a_usual_name_under_an_unusual_parent(file, row, field):
    empty = [{"query": "", "draft": {"query": "no"}}, {"attributes": {"url.query": "page=2"}}]
    found = traffic(file([row, *empty]))
    assert (found.texts, found.stats.fields["query"]) == ((A,), field)


@pytest.mark.parametrize(
    "content",
    [
        "<top>\n<num> Number: 051\n<title> Topic: tea &amp;\n cake\n<desc> no\n</top>\n",
        "<top><num>51</num><EN-title>tea & cake</EN-title></top>",
        '<?xml version="1.0"?>\n<topics>\n<topic number="51" type="a">\n<query>tea &amp; cake'
        "</query><question>no</question></topic></topics>",
    ],
)
def test_tagged_topics(file, content):
    assert [(q.id, q.text) for q in eval_set(file(content)).queries] == [("51", "tea & cake")]
    with pytest.raises(InputError, match="f:.*not closed"):
        eval_set(file(content + "\n<top>\n<title> cut o"))


def test_topics_can_be_asked_by_their_description():
    texts = eval_texts(FILES / "08-trec-topics.txt", query_field="topic.desc")
    assert texts[0] == "What does a day pass cost?"


def test_other_wrappings_of_spans(file):
    traces = json.loads((FILES / "10-jaeger.json").read_bytes())["data"]
    tempo = json.loads((FILES / "10-tempo-batches.json").read_bytes())
    wrapped = {"trace": {"resourceSpans": tempo["batches"]}}
    for content in (traces, json.dumps(traces), json.dumps([tempo]), wrapped):
        assert list(traffic(file(content)).texts) == ASKED[:3]


def test_a_jaeger_trace_speaks_through_its_root(file):
    def span(id_, text, *parents):
        return {
            "traceID": "a1",
            "spanID": id_,
            "references": [{"refType": "CHILD_OF", "spanID": parent} for parent in parents],
            "tags": [{"key": "input.value", "value": text}],
        }

    trace = {"traceID": "a1", "spans": [span("2", f"Answer: {A}", "1"), span("1", A)]}
    assert traffic(file({"data": [trace]})).texts == (A,)


def test_intents_with_their_examples(file):
    found = eval_set(FILES / "13-rasa-nlu.yml").queries
    assert [query.label for query in found] == ["price", "price", "lost_kit"]
    rasa = """nlu:
    - synonym: bike
      examples: |
        - cycle
    - intent: price
      examples:
      - text: |
          a [day]{"entity": "pass"} pass
    """
    listed = {"intents": [{"tag": "price", "patterns": ["a day pass"], "responses": ["9"]}]}
    older = "## intent:price\n- a [day](pass) pass\n\n## synonym:bike\n- cycle\n"
    for content in (rasa, listed, older):
        assert [(q.text, q.label) for q in eval_set(file(content)).queries] == [
            ("a day pass", "price")
        ]


def inspect_log(**changes):
    return json.loads((FILES / "11-inspect-log.json").read_bytes()) | changes


def test_an_inspect_samples_scores(file):
    scores = [{"value": "P"}, {"value": "N"}, {"value": 0.25}, {"value": {"tone": "C"}}]
    samples = [{"id": n, "input": A, "scores": {"refusal": s}} for n, s in enumerate(scores)]
    samples.append(samples[0] | {"id": 9, "error": {"message": "timed out"}})
    found = results(file(inspect_log(samples=samples)))
    assert [row.scores["refusal"] for row in found.rows] == [0.5, 0, 0.25, None, None]
    assert found.rows[3].scores["refusal_tone"] == 1
    assert not found.declared["refusal"].lower_is_better


def test_inspect_runs_in_one_folder_are_not_averaged(file):
    logs = [inspect_log(eval={"task": "t", "model": "m", "created": day}) for day in "12"]
    with pytest.raises(InputError, match="one of: t/m/1, t/m/2"):
        results(file(logs[0], "1"), file(logs[1], "2"))


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", json.dumps(inspect_log(samples=None)))
        for name, text in members.items():
            archive.writestr(f"samples/{name}.json", text)
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (inspect_log(status="cancelled"), "did not finish"),
        (inspect_log(samples=None), "no samples"),
        (zipped(), "no samples"),
        (zipped(a="{cut"), "damaged"),
        (zipped(a="{}")[:-30], "damaged"),
        (zipped(a='{"a":' * 200 + "1" + "}" * 200), "nested deeper"),
        (zipped(a=" " * 2**26), "500 times its size"),
    ],
    ids=range(7),
)
def test_an_incomplete_inspect_log_is_refused(file, content, message):
    with pytest.raises(InputError, match=f"^f.eval.*{message}"):
        results(file(content, "f.eval"))


@pytest.mark.parametrize(
    ("content", "means"),
    [
        (f"question,old,score,new,score\n{A},a,0.5,b,1\n", {"old": 0.5, "new": 1}),
        (f"old,score,new,score,question\na,0.5,b,1,{A}\n", {"old": 0.5, "new": 1}),
        (f"question,old,Score,new,Score.1\n{A},a,0.5,b,1\n", {"old": 0.5, "new": 1}),
        (
            f"ask,[m] a,[m] b\n{A},[FAIL] (0.50) no,[PASS] (1.00) yes\n",
            {"m/a": 0.5, "m/b": 1},
        ),
    ],
)
def test_variants_side_by_side(file, content, means):
    systems = read_systems(sources(file(content, "f.csv")), ReadOptions())
    assert {name: mean(found, "score") for name, found in systems.items()} == means
    assert {row.text for found in systems.values() for row in found.rows} == {A}


def test_scores_that_stand_before_their_variant_are_not_given_to_another(file):
    with pytest.raises(InputError, match='two columns are called "Score"'):
        results(file(f"question,Score,[m] a,Score,[m] b\n{A},1,yes,0,no\n"))


def test_remarks_above_a_single_column(file):
    assert eval_texts(file(f"# Exported: today\ndetail.question\n{A}\n", "f.csv")) == [A]


def test_variants_are_asked_for_and_compared():
    for name, choices in (
        ("15-promptfoo-two-prompts.csv", "bikebot/long, bikebot/short"),
        ("15-two-sheets.xlsx", "baseline, no_retrieval"),
    ):
        with pytest.raises(InputError, match=f"Set variant to one of: {choices}"):
            results(FILES / name)
        assert ", ".join(sorted(read_systems(sources(FILES / name), ReadOptions()))) == choices
    assert eval_texts(FILES / "15-promptfoo-two-prompts.csv") == ASKED[:4]
    assert eval_texts(FILES / "15-two-sheets.xlsx", variant="baseline") == ASKED[:3]


def test_sheets_without_a_query_column_are_variants_too(tmp_path):
    sheets = {name: [["id", "score"], ["a", score]] for name, score in (("old", 1), ("new", 0))}
    assert mean(results(workbook(tmp_path / "r", **sheets), variant="new"), "score") == 0


def test_a_test_that_errored_in_a_table_is_unscored(file):
    (row,) = results(file(f"question,[m] a,Status,Score\n{A},,ERROR,0.00\n")).rows
    assert set(row.scores.values()) == {None}


@pytest.mark.parametrize(
    "content",
    [
        "qid cid score\nq1 d1 2\n",
        "qid iter docno rel\nq1 0 d1 2\n",
        "topic_no,article,relevance\nq1,d1,2\n",
        "article,qid,label\nd1,q1,2\n",
    ],
)
def test_headers_of_qrels(file, content):
    assert read_qrels(sources(file(content)))[0] == {"q1": {"d1": 2}}


@pytest.mark.parametrize(
    "name",
    ["02-langfuse-export.csv", "12-llamaindex-pairs.json", "13-rasa-nlu.yml"]
    + ["14-promptfoo-scenarios.yaml", "15-promptfoo-two-prompts.csv", "18-cloudwatch.csv"],
)
def test_new_rows_for_these_sets_can_be_read(tmp_path, name):
    write_and_read(FILES / name, tmp_path)
