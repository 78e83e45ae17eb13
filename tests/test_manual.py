"""The manual's commands run as they are written, on the demo's data, and its links lead somewhere.

A command should exit 0, unless its line ends with a comment such as `# exits 1`.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml

from evaldrift.app import cli
from evaldrift.app.settings import DECLARED
from tests.conftest import ROOT
from tests.curation.pages import actions_on, answer_pick, save, served
from tests.running import DEMO, read_rows, write_rows

DOCS = ROOT / "docs"
QUICK_START = DOCS / "quick-start.md"
PYTHON_GUIDE = DOCS / "guides/python.md"
GUIDES = sorted(DOCS.glob("guides/*.md"))
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md"), *ROOT.glob("benchmarks/*.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def page_name(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    return [code for tag, code in FENCED.findall(page.read_text("utf-8")) if tag == language]


def commands(page):
    """Yield the arguments of each `evaldrift` command, and the exit code that the page gives."""
    script = "".join(blocks(page, "bash")).replace("\\\n", " ")
    for line in script.replace("OWNER/", "acme/").splitlines():
        if line.startswith("evaldrift "):
            stated = re.search(r"# exits (\d)$", line)
            yield shlex.split(line, comments=True)[1:], int(stated[1]) if stated else 0


@pytest.fixture
def files():
    """The files that the manual names. `new.jsonl` is a system that lost the unlocking pages."""
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main"], check=True)
    shutil.copy(DEMO / "eval.jsonl", "eval.jsonl")
    shutil.copy(DEMO / "prod-drifted.jsonl", "prod.jsonl")
    shutil.copy(DEMO / "results.jsonl", "results.jsonl")
    shutil.copy(DEMO / "results.jsonl", "old.jsonl")
    results = read_rows("results.jsonl")
    for row in results:
        row["retrieved_ids"] = [id_ for id_ in row["retrieved_ids"] if "unlock" not in id_]
    write_rows("new.jsonl", results)
    Path("answers.jsonl").write_text("".join(blocks(DOCS / "guides/answers.md", "json")))


def label(flags):
    """Open the page that the command serves. Then label 20 picks and save, as its buttons do."""
    settings = {
        flag.removeprefix("--"): value for flag, value in zip(flags[::2], flags[1::2], strict=True)
    }
    with served(**settings) as process, build_opener(ProxyHandler({})).open(process.url) as page:
        assert page.headers.get_content_type() == "text/html"
    with actions_on(**settings) as actions:
        for _ in range(20):
            answer_pick(actions)
        save(actions)


def follow(page):
    """Run the page's commands in order."""
    steps = list(commands(page))
    assert steps
    for words, expected in steps:
        if words[0] == "label":
            label(words[1:])
        else:
            code = cli.main(words, {"EVALDRIFT_CACHE": os.environ["EVALDRIFT_CACHE"]})
            assert code == expected, shlex.join(words)


def test_the_quick_start_prints_what_it_shows(files, capsys):
    follow(QUICK_START)
    printed = " ".join(capsys.readouterr().out.split())
    [shown] = blocks(QUICK_START, "text")
    for line in shown.splitlines():
        assert line in printed


def test_the_quick_starts_step_takes_real_inputs():
    [workflow] = blocks(QUICK_START, "yaml")
    step = yaml.safe_load(workflow)["jobs"]["evals"]["steps"][-1]
    assert step["uses"] == "OWNER/evaldrift@v1"
    assert set(step["with"]) <= set(DECLARED)


@pytest.mark.parametrize("page", [page for page in GUIDES if page != PYTHON_GUIDE], ids=page_name)
def test_a_guides_commands_exit_as_it_says(page, files):
    follow(page)
    if page.name == "label.md":
        report = json.loads(Path("evaldrift-report/report.json").read_text())
        assert report["drift"]["verdict"] == "fresh"


def test_the_python_guide_runs(files):
    names = {}
    exec("\n".join(blocks(PYTHON_GUIDE, "python")), names)
    names["test_retrieval_is_good_enough"]()
    assert names["proposal"].after.verdict == "fresh"
    assert "old" in names["report"].comparison.winner


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_every_relative_link_and_anchor_resolves(page):
    broken = []
    for link in re.findall(r"\]\((?!https?://)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_links_to_every_page_of_the_manual():
    readme = prose(ROOT / "README.md")
    assert [page for page in DOCS.rglob("*.md") if f"({page_name(page)})" not in readme] == []
