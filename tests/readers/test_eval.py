"""Eval sets as people save them, and new rows written in their shape."""

import csv
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from evaldrift.errors import InputError
from evaldrift.publishers.proposals import write_proposals
from evaldrift.readers import ReadOptions, describe
from evaldrift.records import EvalQuery
from tests.reading import FORMATS, eval_set, eval_texts, results, save, sources, traffic

TWO = [("007", "Où est, la station ?"), ("8", "lost helmet")]
A, B = ({"id": id_, "query": text} for id_, text in TWO)
JA, JB = json.dumps(A), json.dumps(B)
TABLE = 'id,query\n007,"Où est, la station ?"\n8,lost helmet\n'

SAVED = {
    "mark and CRLF.csv": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "old Mac.csv": TABLE.replace("\n", "\r"),
    "semicolons.csv": "ID;Query \n007;Où est, la station ?\n8;lost helmet\n;\n;\n",
    "sep line.csv": "sep=;\nid;query;\n007;Où est, la station ?;\n8;lost helmet;\n",
    "title.csv": "Golden set,\nDate,2025-03-14\n\n" + TABLE,
    "spaces.csv": 'id, User Input\n007, "Où est, la station ?"\n\n8, lost helmet ',
    "joined.csv": TABLE.replace("8,", "id,query\n8,"),
    "short row.csv": TABLE.replace("query", "query,notes"),
    "decomposed.csv": TABLE.replace("ù", "u\u0300"),
    "no-break space.csv": TABLE.replace("lost ", "lost\u00a0"),
    "fenced.csv": f"```csv\n{TABLE}```\n",
    "tabs.tsv": "query\tid\nOù est, la station ?\t007\nlost helmet\t8\n",
    "topics.tsv": "\ufeff007\tOù est, la station ?\r\n\r\n8\tlost helmet \r\n",
    "quoted topics.tsv": '"007"\t"Où est, la station ?"\n"8"\t"lost helmet"\n',
    "mark.jsonl": f"\ufeff{JA}\r\n  \r\n{JB}",
    "comment.jsonl": f"// golden\n{JA},\n{JB},\n",
    "array.jsonl": f"[\n{JA},\n{JB}\n]",
    "lines.json": f"{JA}\n{JB}\n",
    "indented.jsonl": json.dumps(A, indent=2) + "\n" + json.dumps(B, indent=2),
    "fenced.json": f"```json\n[{JA}, {JB},]\n```\n",
    "wrapped.json": json.dumps({"name": "golden", "my_cases": [A, B]}, indent=1),
    "columns.json": json.dumps({key: [A[key], B[key]] for key in A}),
    "pandas.json": json.dumps({key: {"0": A[key], "1": B[key]} for key in A}),
    "by id.json": json.dumps(dict(TWO)),
    "list.yaml": "- id: 007\n  query: Où est, la station ?\n- id: 8\n  query: lost helmet\n",
}


@pytest.fixture
def file(tmp_path):
    return lambda content, name="e": save(tmp_path / name, content)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def pairs(path):
    return [(query.id, query.text) for query in eval_set(path).queries]


@pytest.mark.parametrize("name", SAVED)
def test_saved_another_way(file, name):
    assert pairs(file(SAVED[name], name.upper())) == TWO
    assert pairs(file(SAVED[name], "download")) == TWO


def test_a_mark_and_a_very_long_cell(file):
    path = file(
        "\ufeffquery,context\r\nday pass price," + "x" * 200_000 + "\r\nlost helmet,short\r\n"
    )
    assert eval_texts(path) == ["day pass price", "lost helmet"]
    assert eval_set(path).stats.fields["query"] == "query"
    assert len(results(path).rows[0].contexts[0]) == 200_000


@pytest.mark.parametrize("name", ["e.txt", "e"])
@pytest.mark.parametrize(
    "lines",
    [
        ["[urgent] brakes", "#1 fan here", '"Day pass" price', "question", "null"],
        ["hi, my bike broke", "thanks, bye", "ok, where is the dock?"],
        ["[1] how to pay", "{name} is shown on my bill"],
        ["help", "refund", "price"],
        ["date", "how do I pay?", "where is the dock"],
    ],
)
def test_lines_of_text_stay_text(file, name, lines):
    assert eval_texts(file("\ufeff" + "\n".join(lines), name)) == lines


@pytest.mark.parametrize("header", ["", "Question\n"])
def test_one_column_keeps_commas_and_quotes(file, header):
    path = file(header + 'The dock is full, help\n"a ""b"", c"\n"Day pass" price\n', "e.csv")
    assert eval_texts(path) == ["The dock is full, help", 'a "b", c', '"Day pass" price']


def test_a_json_string_on_each_line(file):
    assert eval_texts(file(['a "b"', "é"])) == ['a "b"', "é"]


def test_topics_keep_their_own_quotes_and_lose_a_spreadsheets(file):
    path = file('1\t"day pass"\n2\t"a" or "b"\n3\t"""a"" or b"\n')
    assert eval_texts(path) == ['"day pass"', '"a" or "b"', '"a" or b']


def test_yaml_retypes_nothing(file):
    path = file("- {id: 1.10, query: no}\n- {id: 0x1F, query: 2025-03-14}\n", "e.yml")
    assert pairs(path) == [("1.10", "no"), ("0x1F", "2025-03-14")]


def test_workbook(tmp_path):
    rows = [["Golden set"], [], ["id", "Question"], *TWO[:1], [8, "lost helmet"], [9, 404]]
    path = workbook(tmp_path / "download", notes=[["Read me first"]], cases=rows)
    assert pairs(path) == [*TWO, ("9", "404")]
    with pytest.raises(InputError, match="sheets old, new"):
        eval_set(workbook(path, old=rows, new=rows))


def test_a_rows_own_fields(file):
    row = {"query": "a", "intent": "pay", "topic": "t", "high_stakes": "yes"}
    row |= {"relevant_ids": {"d": 2}, "reference_contexts": ["c"], "metadata": {"cluster": 1}}
    expected = EvalQuery("a", None, "pay", "1", {"d": 2}, ("c",), True, category="t")
    assert eval_set(file([row, row])).queries == (expected, expected)
    found = eval_set(file([row]), cluster_field="Topic", label_field="nope")
    assert (found.queries[0].cluster, found.stats.fields["cluster"]) == ("t", "Topic")
    assert "label" not in found.stats.fields


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{JA}\n{JB[:-5]}\n", "e:2: not valid JSON"),
        (f"{JA[:-5]}\n{JB}\n", "e:1: not valid JSON"),
        (f"[\n{JA},\n{JB}", "e:3: not valid JSON .the array is cut off"),
        (f"{JA}\n\n{JA}\n", 'e:3: the id "007" is also used at e:1'),
        ([A, {"id": 2, "query": " "}], "e:2: the query is missing"),
        (TABLE + "9,a,b\n", "e:4: more cells"),
        (TABLE + '9,"a\n', "e:4: a quote is not closed"),
        ("query,query\na,b\n", 'two columns are called "query"'),
        ("tests:\n- vars: {q: a}\n- vars: {q: ''}\n", "e:3: the query is missing"),
        ("tests:\n\t- a\n", "e:2: not valid YAML"),
        ("tests: file://tests.csv\n", "refers to another file"),
        ("tests:\n- vars: {city: a, dish: b}\n", "vars.city, vars.dish"),
        (TABLE.encode("cp1252"), "e:2: not UTF-8 text. Save"),
        (TABLE.encode("utf-16"), "not UTF-8 text. Save"),
        ("query\nabc\n".encode("utf-16-le"), "not UTF-8 text. Save"),
        (b"PAR1 cut off", "Parquet data is damaged"),
        (b"PK\x03\x04 cut off", "not a readable Excel workbook"),
        (b"\x1f\x8b\x08\0cut off", "gzip data is damaged"),
    ],
)
def test_a_broken_set_is_an_error(file, content, message):
    with pytest.raises(InputError, match=message):
        eval_set(file(content))


NEW = ['=HYPERLINK("http://localhost")', "no", 'a, "b"; c', "007", "自転車 🚲", "-1 star", "'+x"]


def write_and_read(original, folder, texts=NEW, **options):
    new = folder / f"new{original.suffix}"
    write_proposals(new, sources(original)[0], texts, ReadOptions(**options), ())
    before, after = eval_set(original, **options), eval_set(new, **options)
    assert [query.text for query in after.queries] == texts
    assert after.queries == tuple(EvalQuery(query.text, query.id) for query in after.queries)
    old_ids = {query.id for query in before.queries} - {None}
    assert len({query.id for query in after.queries} - old_ids - {None}) == len(texts) * bool(
        old_ids
    )
    return new


@pytest.mark.parametrize("path", sorted(FORMATS.glob("[ep]*/*")), ids=lambda path: path.name)
def test_new_rows_take_the_shape_of_each_sample(tmp_path, path):
    if path.stem in ("otel_genai.otlp", "bedrock_invocations", "langfuse_traces"):
        # Some of their rows have no query, so they are no eval sets.
        with pytest.raises(InputError, match="the query is missing"):
            write_and_read(path, tmp_path)
        return
    assert eval_set(write_and_read(path, tmp_path)).stats.format == eval_set(path).stats.format


@pytest.mark.parametrize("name", SAVED)
def test_new_rows_follow_a_set_saved_another_way(tmp_path, file, name):
    write_and_read(file(SAVED[name], name), tmp_path)


def test_new_rows_keep_nesting_and_system_prompt_but_no_label(tmp_path, file):
    system = {"role": "system", "content": "Be brief."}
    chat = [system, {"role": "user", "content": "old"}, {"role": "assistant", "content": "ok"}]
    row = {
        "id": 9,
        "x": {"chat": chat},
        "relevant_ids": ["d"],
        "intent": "pay",
        "high_stakes": True,
    }
    new = write_and_read(file([row], "e.jsonl"), tmp_path, ["new"], query_field="x.chat")
    assert json.loads(new.read_text()) == {
        "id": 10,
        "x": {"chat": [system, {"role": "user", "content": "new"}]},
        "relevant_ids": None,
        "intent": "",
        "high_stakes": None,
    }


def test_new_rows_are_no_formulas(tmp_path, file):
    sheet = write_and_read(workbook(tmp_path / "e.xlsx", s=[["id", "query"], *TWO]), tmp_path)
    assert {cell.data_type for cell in openpyxl.load_workbook(sheet).active["B"]} == {"s"}
    table = write_and_read(file(TABLE, "e.csv"), tmp_path).read_text(encoding="utf-8")
    assert not any(cell[0] in "=+-@" for row in csv.reader(io.StringIO(table)) for cell in row)


def test_new_parquet_rows_keep_the_column_types(tmp_path):
    table = pa.table({"id": [1], "query": ["a"], "relevant_ids": [["d"]], "weight": [0.5]})
    pq.write_table(table, tmp_path / "e.parquet")
    assert pq.read_schema(write_and_read(tmp_path / "e.parquet", tmp_path)) == table.schema


AWKWARD = st.text(st.sampled_from([*"ab 01,;|\t\n\"'\\=#:-é字🚲\u2028", "\x1f"]), max_size=12)
TEXTS = st.lists(AWKWARD.map(lambda text: f"x{text}y"), min_size=1, max_size=6)


@given(texts=TEXTS, delimiter=st.sampled_from(",;\t"), ending=st.sampled_from(["\n", "\r\n"]))
def test_any_text_survives_any_format(tmp_path_factory, texts, delimiter, ending):
    rows = [{"id": f"{n:03}", "query": text} for n, text in enumerate(texts)]
    table = io.StringIO()
    writer = csv.writer(table, delimiter=delimiter, lineterminator=ending)
    writer.writerows([("id", "query"), *(row.values() for row in rows)])
    jsonl = ending.join(json.dumps(row, ensure_ascii=False) for row in rows)
    for content in (table.getvalue(), jsonl, json.dumps(rows, indent=1), yaml.safe_dump(rows)):
        path = save(tmp_path_factory.getbasetemp() / "download", content)
        assert pairs(path) == [tuple(row.values()) for row in rows]
        assert list(traffic(path).texts) == texts


@given(texts=st.lists(AWKWARD.map(str.strip).filter(bool), min_size=1, max_size=4))
def test_any_text_survives_being_written(tmp_path_factory, texts):
    folder = tmp_path_factory.getbasetemp()
    for name in ("title.csv", "tabs.tsv", "mark.jsonl", "list.yaml"):
        write_and_read(save(folder / name, SAVED[name]), folder, texts)


KEYS = st.sampled_from(
    [
        "id",
        "query",
        "input",
        "messages",
        "role",
        "content",
        "vars",
        "ts",
        "trace_id",
        "parent_id",
        "score",
        "scores",
        "retrieved",
        "relevant",
        "contexts",
        "data",
        "results",
        "resourceSpans",
        "doc_id",
        "error",
        "metricsData",
        "high_stakes",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | AWKWARD | st.just("user"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@given(
    content=st.lists(st.dictionaries(KEYS, VALUES, max_size=5), max_size=3)
    | VALUES.map(json.dumps)
    | st.lists(AWKWARD | KEYS).map("".join)
    | st.binary()
)
def test_any_file_is_read_or_refused_by_name(tmp_path_factory, content):
    path = save(tmp_path_factory.getbasetemp() / "download", content)
    for read in (eval_set, traffic, results):
        try:
            assert read(path).stats.count > 0
        except InputError as error:
            assert str(error).startswith("download")
    try:
        assert describe(sources(path), ReadOptions())[0].records > 0
    except InputError as error:
        assert str(error).startswith("download")


@pytest.mark.parametrize("name", ["10-jaeger.json", "10-tempo-batches.json"])
def test_spans_as_an_eval_set_get_plain_rows(name, tmp_path):
    spans = FORMATS.parent / "failing" / name
    write_proposals(tmp_path / "new.json", sources(spans)[0], NEW, ReadOptions(), ())
    assert [query.text for query in eval_set(tmp_path / "new.json").queries] == NEW
