import gzip
import io
import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

from evaldrift.errors import InputError, Unavailable
from evaldrift.sources import limits
from evaldrift.sources.file_selection import matches
from tests.fake_platform import zipped


@pytest.fixture
def fetch(sources, tmp_path, monkeypatch):
    """Write the files in the working directory, then fetch `spec`."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")

    def write_and_fetch(spec, files, setting="prod"):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
        found = sources().fetch(spec, setting=setting)
        return [(file.name, file.path.read_bytes()) for file in found]

    return write_and_fetch


def test_a_folder_gives_its_data_in_order_without_clutter(fetch):
    clutter = [".DS_Store", "_SUCCESS", "README.md", "LICENSE", ".git/x", "~$a.xlsx", "a.csv.crc"]
    files = {f"logs/{name}": b"x" for name in clutter}
    files |= {"logs/b/1.csv": b"b", "logs/a.csv": b"a", "logs/empty.csv": b""}
    files |= {"logs/license-questions.txt": b"l"}
    expected = [("logs/a.csv", b"a"), ("logs/b/1.csv", b"b"), ("logs/license-questions.txt", b"l")]
    for spec in ("logs", "logs/", "logs/*", "logs/**", "logs/**/*"):
        assert fetch(spec, files, "eval") == expected


def test_what_is_spelled_out_is_read(fetch):
    files = {".evals/a.csv": b"a", "log[1].csv": b"b"}
    assert fetch(".evals/*.csv", files) == fetch(".evals", files) == [(".evals/a.csv", b"a")]
    assert fetch("../work/.evals/*.csv", files)[0][1] == b"a"
    assert fetch("log[1].csv", files) == [("log[1].csv", b"b")]


def test_links_neither_double_a_file_nor_loop(fetch):
    fetch("logs", {"logs/a.csv": b"a"})
    Path("logs/latest.csv").symlink_to("a.csv")
    Path("logs/self").symlink_to(".")
    assert fetch("logs", {}) == [("logs/a.csv", b"a")]


def test_a_pipe_is_copied_so_that_it_can_be_read_twice(fetch):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=(b"query",), daemon=True).start()
    assert fetch("pipe", {}) == [("pipe", b"query")]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (" \n", "prod is empty"),
        ("nothing.csv", 'no file matches "nothing.csv"'),
        ("*.json", "no file matches"),
        ("empty.csv", "empty.csv is empty"),
        ("docs", "no data file"),
        ("x" * 5000, "could not be read"),
    ],
)
def test_missing_and_empty_inputs_are_unavailable(fetch, spec, cause):
    with pytest.raises(Unavailable, match=cause):
        fetch(spec, {"empty.csv": b"", "docs/README.md": b"x"})


def test_zips_are_unpacked_but_gzip_and_workbooks_are_left_whole(fetch):
    packed, workbook = gzip.compress(b"g"), zipped({"[Content_Types].xml": "x"})
    inner = zipped({"c.csv": "c", "__MACOSX/._c.csv": "x"})
    outer = zipped({"a.gz": packed, "book": workbook, "d\\in.zip": inner, "d/": ""})
    assert fetch("logs.zip", {"logs.zip": outer}, "eval") == [
        ("logs.zip/a.gz", packed),
        ("logs.zip/book", workbook),
        ("logs.zip/d/in.zip/c.csv", b"c"),
    ]


def bzip2_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.csv", "a")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"../out.csv": "x"}), "leads outside"),
        (zipped({"/out.csv": "x"}), "leads outside"),
        (zipped({"C:\\out.csv": "x"}), "leads outside"),
        (zipped({"a": "x", "./a": "y"}), "two files"),
        (zipped({"a": "x", "a/b": "y"}), "damaged"),
        (zipped({"a.csv": "x" * 100})[:-30], "damaged"),
        (zipped({"2": zipped({"3": zipped({"a.csv": "x"})})}), "nested too deep"),
        (zipped({}), "no data file"),
        (bzip2_zip(), "compression method"),
    ],
    ids=lambda value: value if isinstance(value, str) else "zip",
)
def test_bad_zips_are_refused(fetch, content, cause):
    with pytest.raises(InputError, match=cause):
        fetch("logs.zip", {"logs.zip": content})


def test_a_zip_past_the_size_limit_is_refused_before_anything_is_written(
    fetch, monkeypatch, tmp_path
):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1500)
    with pytest.raises(InputError, match="unpacks to more than"):
        fetch("a.zip", {"a.zip": zipped({"a": "0" * 1000, "b": "0" * 1000})})
    assert not [path for path in (tmp_path / "scratch").rglob("*") if path.is_file()]


def test_the_zips_of_one_input_share_the_limits(fetch, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILES", 3)
    two = zipped({"a": "x", "b": "x"})
    with pytest.raises(InputError, match="more than 3 files"):
        fetch("zips", {"zips/1.zip": two, "zips/2.zip": two})
    with pytest.raises(InputError, match="more than 3 files"):
        fetch("logs", {f"logs/{n}.csv": b"x" for n in range(4)})


@pytest.mark.parametrize(
    ("pattern", "selected"),
    [
        (None, True),
        ("a", True),
        ("a/b/", True),
        ("./a/*/c.csv", True),
        ("**/*.csv", True),
        ("a/b/**/c.csv", True),
        ("*.csv", False),
        ("b", False),
        ("a/b/c.csv/d", False),
    ],
)
def test_globs_in_a_zip_mean_what_they_mean_on_disk(pattern, selected):
    assert matches("a/b/c.csv", pattern) is selected


def test_local_paths_do_not_import_the_http_library(tmp_path):
    code = f"""
import sys, pathlib, evaldrift.publishers.comment, evaldrift.publishers.slack
from evaldrift.github.context import Context
from evaldrift.sources import Sources
sources = Sources(Context(), token="", auth_header=None, scratch=pathlib.Path({str(tmp_path)!r}))
sources.fetch({__file__!r}, setting="eval")
print("httpx2" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
