"""Input past a limit is refused by a process that has too little memory to hold it."""

import gzip
import json
import os
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evaldrift.errors import InputError
from evaldrift.readers import limits
from evaldrift.readers.formats import json_files
from evaldrift.readers.limits import MIB
from evaldrift.readers.traffic import scan
from tests.reading import eval_texts, save, traffic

CAPPED_READ = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (700 * 2**20,) * 2)
from evaldrift.errors import InputError
from evaldrift.readers import ReadOptions
from evaldrift.readers import describe
from evaldrift.records import SourceFile
try:
    describe([SourceFile(Path(sys.argv[1]), "file")], ReadOptions())
except InputError as error:
    print(error)
"""


def gzip_bomb(path):
    save(path, gzip.compress(b"\n" * 16 * MIB) * 256)


def sparse_log(path):
    save(path, [{"query": "a"}])
    os.truncate(path, limits.MAX_LOG_BYTES + 1)


def endless(start):
    def write(path):
        save(path, start + "a" * (limits.MAX_ROW_CHARS + 1))
        os.truncate(path, 2048 * MIB)

    return write


def open_quote(path):
    save(path, 'id,query\n1,"' + ("a" * 999 + "\n") * 17_000)


def aliases(path):
    levels = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
    save(path, "---\na0: &a0 []\n" + "".join(levels))


def workbook_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", b" " * 40 * MIB)


def parquet_bomb(path):
    pq.write_table(pa.table({"query": ["a" * 40 * MIB]}), path, compression="zstd")


def parquet_repeats(path):
    column = pa.DictionaryArray.from_arrays([0] * 1000, ["a" * 20 * MIB])
    pq.write_table(pa.table({"query": column}), path, store_schema=False)


def text(content):
    return lambda path: save(path, content)


CASES = {
    "gzip bomb": (gzip_bomb, "500 times its size"),
    "huge log": (sparse_log, "8,192 MiB"),
    "JSONL row": (endless('{"query": "a"}\n{"query": "'), "file:2: the row is longer"),
    "array row": (endless('["'), "the row is longer"),
    "document": (endless('{"query": "'), "128 MiB"),
    "text row": (endless(""), "file:1: the row is longer"),
    "CSV row": (open_quote, "file:2: the row is longer"),
    "deep JSON": (text("[" * 100_000), "100 levels"),
    "deep JSONL": (text('{"query": "a"}\n' + '{"a":' * 101 + "1" + "}" * 101), "file:2: nested"),
    "deep YAML": (text("tests: " + "[" * 200 + "]" * 200), "100 levels"),
    "YAML aliases": (aliases, "16 MiB"),
    "YAML loop": (text("tests: &a [*a]"), "16 MiB"),
    "workbook bomb": (workbook_bomb, "500 times its size"),
    "Parquet bomb": (parquet_bomb, "500 times its size"),
    "Parquet repeats": (parquet_repeats, "the row is longer"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
@pytest.mark.parametrize("case", CASES)
def test_refused_under_a_memory_cap(tmp_path, case):
    write, message = CASES[case]
    path = tmp_path / "file"
    write(path)
    command = [sys.executable, "-c", CAPPED_READ, path]
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=120)
    path.unlink()
    assert message in done.stdout, done.stderr


def test_nesting_at_the_limit_is_read(tmp_path):
    row = '{"query": "a", "b":' + "[" * 99 + "]" * 99 + ', "c": []}\n'
    assert eval_texts(save(tmp_path / "e", row * 2)) == ["a", "a"]


def test_too_many_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "MAX_LOG_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 rows"):
        traffic(save(tmp_path / "log", [{"query": "a"}] * 3))


@pytest.mark.parametrize("piece", [1, 2, 7])
def test_an_array_reads_the_same_wherever_its_pieces_end(tmp_path, monkeypatch, piece):
    monkeypatch.setattr(json_files, "PIECE_CHARS", piece)
    rows = [{"query": f'é "{n}" 🚲', "x": [-1.5e-3, True, None, float("-inf")]} for n in range(40)]
    path = save(tmp_path / "e.json", json.dumps(rows, indent=1))
    assert eval_texts(path) == [row["query"] for row in rows]
