import csv
import gzip
import json
from pathlib import Path

import pytest
from openpyxl import load_workbook

from evaldrift.errors import InputError
from evaldrift.publishers.proposals import check_destination, write_proposals
from evaldrift.readers import ReadOptions, read_eval
from evaldrift.records import EvalQuery, HeldRows, SourceFile
from tests.running import read_rows, write_rows

FORMULA = '=HYPERLINK("http://example.invalid","où")'
TEXTS = [FORMULA, "where is my bike, please?", "+1 on the refund"]
EXTRAS = [{"topic": "=links", "share": 0.25, "answer": "Here.", "retrieved_ids": "d1, d2"}] * 2
EXTRAS += [{"topic": "refunds"}]
SETS = {
    "e.txt": "how do I pay\nlost helmet\n",
    "e.jsonl": '{"id": "q1", "query": "how do I pay", "relevant_ids": ["d"]}\n' * 1
    + '{"id": "q2", "query": "lost helmet", "relevant_ids": ["e"]}\n',
    "e.csv": "id;question;intent\n1;how do I pay;billing\n2;lost helmet;gear\n",
    "e.yaml": "tests:\n- vars: {query: how do I pay}\n  assert: [{type: contains, value: card}]\n",
    "e.json": json.dumps([{"messages": [{"role": "user", "content": "how do I pay"}]}]),
}
FORMATS = {"jsonl": "JSONL", "json": "JSON", "yml": "YAML", "csv": "CSV", "tsv": "TSV"}
FORMATS |= {"txt": "text", "xlsx": "xlsx", "parquet": "Parquet", "jsonl.gz": "JSONL"}


def source(name):
    if name in SETS:
        Path(name).write_text(SETS[name])
    return SourceFile(Path(name), name)


def propose(to, like="e.jsonl", texts=TEXTS, inputs=(), extras=()):
    write_proposals(Path(to), source(like), texts, ReadOptions(), inputs, extras)


@pytest.mark.parametrize("extras", [(), EXTRAS], ids=["plain", "noted"])
@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("like", SETS)
def test_the_name_sets_the_format_and_notes_are_no_labels(like, suffix, extras):
    propose(f"new.{suffix}", like, extras=extras)
    found = read_eval([source(f"new.{suffix}")], ReadOptions())
    assert [query.text for query in found.queries] == TEXTS
    assert all(query == EvalQuery(query.text, query.id) for query in found.queries)
    one_column = suffix == "tsv" and not extras and like in ("e.txt", "e.json")
    assert found.stats.format == ("CSV" if one_column else FORMATS[suffix])


def test_rows_are_shaped_like_the_eval_set_s_with_their_notes():
    propose("new.jsonl", extras=EXTRAS)
    assert read_rows("new.jsonl")[0] == {
        "id": "q3",
        "query": FORMULA,
        "relevant_ids": None,
        "proposed_topic": "=links",
        "proposed_share": 0.25,
        "proposed_answer": "Here.",
        "proposed_retrieved_ids": "d1, d2",
    }
    write_proposals(Path("held.jsonl.gz"), HeldRows(["a b"], "eval"), ["c"], ReadOptions(), ())
    assert gzip.decompress(Path("held.jsonl.gz").read_bytes()) == b'{"query": "c"}\n'


def test_text_stays_text_in_spreadsheets():
    propose("new.csv", "e.txt", extras=EXTRAS)
    with Path("new.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1][:3] == ["'" + FORMULA, "'=links", "0.25"]
    propose("new.xlsx", "e.txt", extras=EXTRAS)
    cells = load_workbook("new.xlsx").active[2][:3]
    assert [(c.value, c.data_type) for c in cells] == [(FORMULA, "s"), ("=links", "s"), (0.25, "n")]


def test_a_format_that_is_not_written_is_refused_early():
    with pytest.raises(InputError, match=r"End it in \.jsonl"):
        check_destination(Path("new.xls"), source("e.txt"), ())


@pytest.mark.parametrize("suffix", FORMATS)
def test_its_own_untouched_proposal_is_replaced(suffix):
    propose(f"new.{suffix}")
    propose(f"new.{suffix}", texts=["one more", "and another"])
    assert read_eval([source(f"new.{suffix}")], ReadOptions()).stats.count == 2


def test_inputs_strangers_and_edited_proposals_are_left_alone():
    propose("log.jsonl")
    Path("link.jsonl").symlink_to("log.jsonl")
    propose("edited.txt", "e.txt")
    Path("edited.txt").write_text(Path("edited.txt").read_text().replace("bike", "e-bike"))
    Path("notes.txt").write_text("call the vendor\n")
    write_rows("blank.jsonl", [{"id": "q3", "query": "mine", "relevant_ids": None}])
    for to in ("log.jsonl", "link.jsonl", "e.jsonl", "edited.txt", "notes.txt", "blank.jsonl"):
        before = Path(to).read_bytes()
        with pytest.raises(InputError, match=rf"`{to}` .* left alone\..*hange `to`"):
            propose(to, inputs=[Path("log.jsonl")])
        assert Path(to).read_bytes() == before
