"""promptfoo configs that keep their tests in other files."""

import zipfile
from pathlib import Path

import pytest

from evaldrift.errors import InputError
from evaldrift.readers import ReadOptions, limits, read_eval, read_traffic
from tests.readers.test_exports import ASKED, FILES


@pytest.fixture
def read(sources, tmp_path, monkeypatch):
    """Write files into a workspace, beside which lies a secret, and read the first."""
    (tmp_path / "secret.csv").write_text("question\nsecret\n")
    (tmp_path / "workspace").mkdir()
    monkeypatch.chdir(tmp_path / "workspace")

    def texts(spec, files=None):
        for name, content in (files or {}).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(content)
        found = read_eval(sources().fetch(str(spec), setting="eval"), ReadOptions())
        return [query.text for query in found.queries]

    return texts


def test_tests_in_a_table(read):
    assert read(FILES / "14-promptfoo-files.yaml") == [ASKED[4], ASKED[0], ASKED[2]]
    assert read(FILES / "17-promptfoo-file-tests.yaml") == [ASKED[0], ASKED[2]]


@pytest.mark.parametrize(
    "config",
    [
        "tests: ../data/t.csv",
        "tests: ['file://../data/*.csv']",
        "tests: file://../data/list.yaml",
        '{"tests": ["file://../data/t.csv"]}',
        "tests: [{vars: {question: 'file://../data/a.txt', context: 'file://gone.pdf'}}, "
        "{vars: 'file://../data/vars.yaml'}]",
        "scenarios: [{config: [{vars: {context: x}}], tests: 'file://../data/t.csv'}]",
        "scenarios: [{config: 'file://../data/t.csv', tests: [{assert: []}]}]",
        "scenarios: ['file://../data/scenario.yaml']",
    ],
)
def test_ways_to_refer(read, config):
    name = "evals/c.json" if config.startswith("{") else "evals/c.yaml"
    files = {
        name: config,
        "data/t.csv": "ask,__expected\na,contains: x\nb,\n",
        "data/list.yaml": "- vars: {ask: a}\n- file://vars.yaml\n",
        "data/vars.yaml": "ask: b\n",
        "data/a.txt": "a\n",
        "data/scenario.yaml": "config: [{vars: {ask: a}}, {vars: {ask: b}}]\ntests: [{vars: {}}]",
    }
    assert read(name, files) == ["a", "b"]


@pytest.mark.parametrize(
    "target", ["../secret.csv", "{outside}/secret.csv", "link.csv", "up/secret.csv", "l*.csv"]
    + ["../*.csv", "../absent.csv", ".git/a.csv", "env.csv"],
)  # fmt: skip
def test_nothing_outside_the_workspace_is_read(read, tmp_path, target):
    Path("link.csv").symlink_to(tmp_path / "secret.csv")
    Path("up").symlink_to(tmp_path)
    Path("env.csv").symlink_to(".env")
    files = {"c.yaml": f"tests: file://{target.format(outside=tmp_path)}"}
    with pytest.raises(InputError, match="^c.yaml:1.*inside the workspace"):
        read("c.yaml", files | {".git/a.csv": "question\na\n", ".env": "KEY=a\n"})


def test_a_variable_outside_the_workspace_is_not_read(read, tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    with pytest.raises(InputError, match="^c.yaml:1: the query refers to another file"):
        read("c.yaml", {"c.yaml": "tests: [{vars: {question: 'file://../secret.txt'}}]"})


def test_nothing_is_followed_from_a_zip(read):
    with zipfile.ZipFile("e.zip", "w") as archive:
        archive.writestr("c.yaml", f"tests: file://{Path.cwd()}/t.csv")
    with pytest.raises(InputError, match="not followed from a download"):
        read("e.zip", {"t.csv": "question\na\n"})


def test_a_query_that_looks_like_a_reference_is_a_query(sources, tmp_path):
    (tmp_path / "t.txt").write_text("secret")
    Path("log.json").write_text('["file://t.txt", {"vars": {"question": "file://t.txt"}}]')
    found = read_traffic(sources().fetch("log.json", setting="prod"), ReadOptions())
    assert found.texts == ("file://t.txt",) * 2


def test_a_broken_row_is_named_in_its_own_file(read):
    with pytest.raises(InputError, match=r"c.yaml:1 .*t.csv:3\): the query is missing"):
        read("c.yaml", {"c.yaml": "tests: file://t.csv", "t.csv": "question,n\na,1\n,2\n"})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"0.yaml": "tests: file://1.yaml", "1.yaml": "- file://0.yaml"}, "in a circle"),
        ({f"{n}.yaml": f"tests: file://{n + 1}.yaml" for n in range(12)}, "limit of 10"),
        ({f"{n}.yaml": f"- file://{n + 1}.yaml\n- vars: {{q: a}}\n" * 4 for n in range(4)}
         | {"4.yaml": "q: a"}, "more files"),
        ({"0.yaml": f"scenarios: [{{config: {[{}] * 40}, tests: {[{'q': 'a'}] * 40}}}]"
          .replace("'q'", "query")}, "more tests"),
        ({"0.yaml": "tests: file://gone.csv"}, "does not exist"),
    ],
)  # fmt: skip
def test_references_come_to_an_end(read, monkeypatch, files, message):
    monkeypatch.setattr(limits, "MAX_REFERENCES", 50)
    monkeypatch.setattr(limits, "MAX_EXPANDED_TESTS", 1000)
    with pytest.raises(InputError, match=message):
        read("0.yaml", files)
