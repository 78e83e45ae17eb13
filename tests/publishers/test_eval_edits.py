"""Saving labels changes the rows that were edited, and nothing else."""

import gzip
import json
import random
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from evaldrift.curation.edits import Edits, Labels, NewRow
from evaldrift.errors import InputError
from evaldrift.gate.joining import cases_in
from evaldrift.publishers.eval_edits import apply_changes, describe_change, plan_edits
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.evalset import read_eval
from evaldrift.readers.shapes.rankings import read_qrels
from evaldrift.records import SourceFile

FIXTURES = Path(__file__).parents[1] / "fixtures"
DAY = "2026-03-04"
AWKWARD = [
    '=HYPERLINK("http://example.com", "x")',
    "- yes: no # not a comment",
    "أين طلبي؟ \u200fשלום",
    'two\nlines, "quoted"; a|b\tc',
    "no",
    "@everyone, +1 \\ {braces} \u2028 🙂",
]


def new(query="new one", trace=None, **labels):
    return NewRow(query, Labels(**labels), DAY, trace)


def write(folder, name, text):
    path = folder / name
    path.write_bytes(text.encode())
    return path


def save(path, qrels=None, **edits):
    changes = plan_edits([path], qrels, Edits(**edits), ReadOptions())
    apply_changes(changes)
    return changes


def read(path):
    return read_eval([SourceFile(path, path.name)], ReadOptions())


def text_of(path):
    return path.read_bytes().decode()


# Each file loses its first row, has its second relabelled, and gains one.
EXACT = {
    "a.jsonl": (
        '# note\n{"qid":"q08","question":"one","gold_ids":["a"]}\n\n'
        '{"qid":"q09", "question":"two","gold_ids":["b"],"n":1.50}',
        '# note\n\n{"qid":"q09", "question":"two","gold_ids":["x","y"],"n":1.50}\n'
        '{"qid":"q10","question":"new one","gold_ids":["z"],"added_on":"2026-03-04"}',
    ),
    "a.json": (
        '{\n\t"v": 1,\n\t"data": [\n\t\t{\n\t\t\t"query": "one"\n\t\t},\n'
        '\t\t{\n\t\t\t"query": "two"\n\t\t}\n\t]\n}\n',
        '{\n\t"v": 1,\n\t"data": [\n\t\t{\n\t\t\t"query": "two",\n\t\t\t"relevant_ids": ["x", "y"]'
        '\n\t\t},\n\t\t{\n\t\t\t"query": "new one",\n\t\t\t"relevant_ids": [\n\t\t\t\t"z"\n\t\t\t],'
        '\n\t\t\t"added_on": "2026-03-04"\n\t\t}\n\t]\n}\n',
    ),
    "keyed.json": (
        '{"q1": {"query": "one"}, "q2": {"query": "two", "qrels": {"x": 3, "b": 1}}}',
        '{"q2": {"query": "two", "qrels": {"x": 3, "y": 1}}, '
        '"q3": {"query": "new one", "qrels": {"z": 1}, "added_on": "2026-03-04"}}',
    ),
    "a.yaml": (
        "# top\ntests:\n  - vars:\n      query: one\n  # about two\n  - vars:\n"
        "      query: |\n        two\n\n    metadata:\n      relevant_ids: [b]  # checked\n"
        "\n# end\nproviders: [echo]\n",
        "# top\ntests:\n  # about two\n  - vars:\n      query: |\n        two\n\n"
        "    metadata:\n      relevant_ids: [x, y]  # checked\n"
        "  - vars:\n      query: new one\n    metadata:\n      relevant_ids: [z]\n"
        "      added_on: '2026-03-04'\n\n# end\nproviders: [echo]\n",
    ),
    "a.csv": (
        'Our questions\n\nID;Question;Relevant IDs\n1;"one\nmore";a, b\n2;"two";c\nTotal;2;\n',
        'Our questions\n\nID;Question;Relevant IDs;added_on\n2;"two";x, y;\n'
        "3;new one;z;2026-03-04\nTotal;2;\n",
    ),
    "a.tsv": (
        '"query"\t"relevant_ids"\n"one"\t"[\'a\']"\n"two"\t"[\'b\']"\n"three"\t""',
        '"query"\t"relevant_ids"\t"added_on"\n"two"\t"[\'x\', \'y\']"\t\n"three"\t""\n'
        '"new one"\t"[\'z\']"\t"2026-03-04"',
    ),
}
THREE_EDITS = {
    "added": [new(relevant_ids=("z",))],
    "removed": [0],
    "relabelled": {1: Labels(relevant_ids=("x", "y"))},
}


@pytest.mark.parametrize("name", EXACT)
@pytest.mark.parametrize(("bom", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_the_edited_rows_change(tmp_path, name, bom, ending):
    before, after = (bom + text.replace("\n", ending) for text in EXACT[name])
    path = write(tmp_path, name, before)
    save(path, **THREE_EDITS)
    assert text_of(path) == after


@pytest.mark.parametrize(
    ("name", "before", "gained"),
    [
        ("a.csv", "qid,question,answer,added_on\n", f"q1,new one,Yes.,{DAY}\n"),
        (
            "a.jsonl",
            "# Our set\n",
            f'{{"id": "q1", "query": "new one", "reference": "Yes.", "added_on": "{DAY}"}}\n',
        ),
        (
            "a.yaml",
            "- id: 1\n  query: one\n  metadata:\n    ideal:\n",
            f"- id: 2\n  query: new one\n  metadata:\n    ideal: Yes.\n    added_on: '{DAY}'\n",
        ),
    ],
)
def test_a_set_with_no_labels_yet_keeps_its_own_names(tmp_path, name, before, gained):
    path = write(tmp_path, name, before)
    save(path, added=[new(reference="Yes.")])
    assert text_of(path) == before + gained


def test_a_gzipped_file_stays_gzipped_and_is_described_by_its_rows(tmp_path):
    before, after = EXACT["a.jsonl"]
    path = tmp_path / "a.jsonl.gz"
    path.write_bytes(gzip.compress(before.encode()))
    (change,) = save(path, **THREE_EDITS)
    assert gzip.decompress(path.read_bytes()).decode() == after
    assert '+{"qid": "q10"' in describe_change(change)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.txt", "one, too\n\ntwo\n", "\ntwo\nnew one\n"),
        ("a.tsv", "7\tone\n8\ttwo", "8\ttwo\n9\tnew one"),
        ("a.json", '["one", "two"]', '["two", "new one"]'),
        ("a.json", '{"q1": "one", "q2": "two"}', '{"q2": "two", "q3": "new one"}'),
        ("a.yaml", "- one\n- two # b\n", "- two # b\n- new one\n"),
        ("a.csv", "query\none\ntwo, too\n", "query\ntwo, too\nnew one\n"),
        (
            "a.txt",
            "<top>\n<num> Number: 1\n<title> one\n</top>\n",
            "\n<top>\n<num> Number: 2\n<title> new one\n</top>\n",
        ),
    ],
)
def test_a_format_without_room_takes_the_query_and_refuses_labels(tmp_path, name, before, after):
    path = write(tmp_path, name, before)
    with pytest.raises(InputError, match=rf"{name}.*no room.*Convert it to JSONL"):
        save(path, added=[new(reference="An answer.")])
    save(path, added=[new()], removed=[0])
    assert text_of(path) == after


@pytest.mark.parametrize("suffix", ["jsonl", "json", "yaml", "csv", "tsv.gz", "xlsx", "parquet"])
def test_random_edits_from_a_new_file_on(tmp_path, suffix):
    rng = random.Random(suffix)
    path = tmp_path / f"eval.{suffix}"
    expected = []

    def labels():
        ids = tuple(rng.sample(["d1", "007", "a b", "x|y"], rng.randrange(3)))
        return Labels(ids, rng.choice(AWKWARD), intent=rng.choice(["billing", "=1"]))

    for _ in range(6):
        removed = set(rng.sample(range(len(expected)), len(expected) // 3))
        relabelled = {i: labels() for i in range(len(expected)) if rng.random() < 0.4}
        added = [NewRow(text, labels(), DAY, "t-1") for text in rng.sample(AWKWARD, 2)]
        (change,) = save(path, added=added, removed=removed, relabelled=relabelled)
        assert DAY in describe_change(change)
        expected = [
            (text, relabelled.get(i, old))
            for i, (text, old) in enumerate(expected)
            if i not in removed
        ] + [(row.query, row.labels) for row in added]
        cases = cases_in(read(path))
        for case, (text, given) in zip(cases, expected, strict=True):
            assert (case.text, case.label) == (text, given.intent)
            assert tuple(case.relevant) == given.relevant_ids
            assert case.expected.answers == (given.reference,)
            assert case.expected.refusal == (not given.relevant_ids)


@pytest.mark.parametrize(
    "fixture",
    [
        *sorted(f"formats/eval/{path.name}" for path in (FIXTURES / "formats/eval").iterdir()),
        *(f"producers/deepeval/goldens.{suffix}" for suffix in ("csv", "json", "jsonl")),
        *(f"producers/ragas/dataset.{suffix}" for suffix in ("csv", "jsonl")),
    ],
)
def test_the_exports_of_tools(tmp_path, fixture):
    path = Path(shutil.copy(FIXTURES / fixture, tmp_path))
    old = read(path)
    labels = {} if "trec" in fixture else {"reference": "Yes.", "relevant_ids": ("d9",)}
    save(path, added=[new(trace="t-1", **labels)], removed=[0], relabelled={1: Labels(**labels)})
    now = read(path)
    assert [x.text for x in now.queries] == [x.text for x in old.queries[1:]] + ["new one"]
    assert now.queries[0].expected.answers == now.queries[-1].expected.answers
    assert now.may_be_log == old.may_be_log


def test_deepeval_and_promptfoo_get_no_unknown_keys(tmp_path):
    goldens = Path(shutil.copy(FIXTURES / "producers/deepeval/goldens.json", tmp_path))
    config = Path(shutil.copy(FIXTURES / "formats/eval/promptfooconfig.yaml", tmp_path))
    for path in (goldens, config):
        save(path, added=[new(trace="t-1", expects_refusal=True)])
    first, *_, last = json.loads(text_of(goldens))
    assert last.keys() == first.keys()
    assert last["additional_metadata"]["source_trace"] == "t-1"
    test = yaml.safe_load(text_of(config))["tests"][-1]
    assert test.keys() <= {"vars", "metadata", "description"}
    assert test["metadata"]["added_on"] == DAY


def test_a_refusal_uses_the_files_own_mark_and_an_answer_lifts_it(tmp_path):
    path = write(tmp_path, "a.csv", "query,answerable,answer\none,no,\ntwo,yes,Two.\n")
    save(path, relabelled={0: Labels(reference="One."), 1: Labels(expects_refusal=True)})
    assert text_of(path) == "query,answerable,answer\none,yes,One.\ntwo,no,Two.\n"


def test_positions_and_ids_count_across_files(tmp_path):
    first = write(tmp_path, "a.csv", "id,query\nq1,one\nq9,nine\n")
    second = write(tmp_path, "b.jsonl", '{"id": "q2", "query": "two"}\n')
    edits = Edits([new()], [1], {2: Labels(intent="billing")})
    apply_changes(plan_edits([first, second], None, edits, ReadOptions()))
    assert text_of(first) == "id,query\nq1,one\n"
    assert [(x.id, x.label) for x in read(second).queries] == [("q2", "billing"), ("q10", None)]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "a.qrels",
            "# by hand\nq1 0 a 1\nq2 0 x 2\nq2 0 b 1\nq2 0 c 0\n",
            "# by hand\nq2 0 x 2\nq2 0 c 0\nq2 0 y 1\nq3 0 z 1\n",
        ),
        (
            "qrels.tsv",
            "query-id\tcorpus-id\tscore\nq1\ta\t1\nq2\tx\t2\n",
            "query-id\tcorpus-id\tscore\nq2\tx\t2\nq2\ty\t1\nq3\tz\t1\n",
        ),
        (
            "qrels.json",
            '{"q1": {"a": 1}, "q2": {"x": 2, "b": 1}}',
            '{"q2": {"x": 2, "y": 1}, "q3": {"z": 1}}',
        ),
        ("qrels.txt", "", "q2 0 x 1\nq2 0 y 1\nq3 0 z 1\n"),
    ],
)
def test_relevant_ids_go_to_the_qrels(tmp_path, name, before, after):
    topics, qrels = write(tmp_path, "a.tsv", "q1\tone\nq2\ttwo\n"), write(tmp_path, name, before)
    save(topics, qrels, **THREE_EDITS)
    assert text_of(topics) == "q2\ttwo\nq3\tnew one\n"
    assert text_of(qrels) == after


def test_with_qrels_the_row_marks_a_refusal_and_relevant_ids_lift_it(tmp_path):
    path = write(tmp_path, "a.jsonl", '{"id": "q1", "query": "one"}\n')
    qrels = write(tmp_path, "a.qrels", "q1 0 a 1\nq7 0 a 1\n")
    save(path, qrels, added=[new(relevant_ids=())])
    assert [(x.id, x.expects_refusal) for x in cases_in(read(path))][1] == ("q8", True)
    save(path, qrels, relabelled={1: Labels(relevant_ids=("b",))})
    assert not cases_in(read(path))[1].expects_refusal
    assert read_qrels([SourceFile(qrels, "qrels")])[0]["q8"] == {"b": 1}


def test_a_workbook_keeps_its_other_sheets_styles_and_formulas(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Count", "=COUNTA(Set!B:B)"])
    sheet = book.create_sheet("Set")
    for row in (["Our set"], [], ["id", "query", "relevant_ids"], [1, "one", "a|b"], [2, "two"]):
        sheet.append(row)
    sheet["B5"].font = openpyxl.styles.Font(bold=True)
    path = tmp_path / "a.xlsx"
    book.save(path)
    other_sheet = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    save(path, **THREE_EDITS | {"added": [new("=1+1")]})
    assert zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml") == other_sheet
    sheet = openpyxl.load_workbook(path)["Set"]
    assert list(sheet.values)[2:] == [
        ("id", "query", "relevant_ids", "added_on"),
        (None, None, None, None),
        (2, "two", "x|y", None),
        (3, "=1+1", None, DAY),
    ]
    assert sheet["B6"].font.bold
    assert sheet["B6"].data_type == "s"


def test_parquet_keeps_its_types(tmp_path):
    path = tmp_path / "a.parquet"
    columns = {"id": pa.array([1, 2], pa.int16()), "query": ["one", "two"]}
    pq.write_table(pa.table(columns | {"relevant_ids": [[], []]}), path)
    save(path, **THREE_EDITS)
    table = pq.read_table(path)
    assert table.schema.field("id").type == pa.int16()
    assert table["relevant_ids"].to_pylist() == [["x", "y"], ["z"]]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '{"question": ["one", "two"], "answer": ["a", "b"]}', "in columns"),
        ("a.yaml", "nlu:\n- intent: hi\n  examples: |\n    - one\n    - two\n", "by intent"),
        ("a.yaml", "tests:\n- vars:\n    query: [one, two]\n", "several queries"),
        ("a.yaml", "tests: file://more.csv\n", "other files"),
        ("a.yaml", "- &a {query: one}\n- {<<: *a, id: b}\n", "could not be read"),
    ],
)
def test_a_layout_that_cannot_be_edited_safely_is_refused(tmp_path, name, text, cause):
    write(tmp_path, "more.csv", "query\none\n")
    path = write(tmp_path, name, text)
    with pytest.raises(InputError, match=f"{name}: nothing was saved.*{cause}"):
        save(path, removed=[0])
    assert text_of(path) == text


def test_nothing_is_written_if_any_file_changed_meanwhile(tmp_path):
    path, qrels = write(tmp_path, "a.tsv", "q1\tone\n"), write(tmp_path, "a.qrels", "q1 0 a 1\n")
    changes = plan_edits([path], qrels, Edits([new(relevant_ids=("b",))]), ReadOptions())
    qrels.write_text("q1 0 a 2\n")
    with pytest.raises(InputError, match=r"a\.qrels: it has changed"):
        apply_changes(changes)
    assert text_of(path) == "q1\tone\n"
    assert set(tmp_path.iterdir()) == {path, qrels}


def test_saving_follows_a_link_and_keeps_the_mode(tmp_path):
    target, link = write(tmp_path, "a.txt", "one\n"), tmp_path / "link.txt"
    target.chmod(0o640)
    link.symlink_to(target)
    save(link, added=[new()])
    assert link.is_symlink()
    assert (text_of(target), target.stat().st_mode & 0o777) == ("one\nnew one\n", 0o640)


def test_the_description_is_a_diff_of_bounded_size(tmp_path):
    path = write(tmp_path, "a.txt", "one\ntwo\n")
    (change,) = save(path, added=[new(f"query {n}") for n in range(1000)], removed=[0])
    lines = describe_change(change).splitlines()
    assert lines[3:6] == ["-one", " two", "+query 0"]
    assert lines[400:] == ["… and 605 more lines"]
