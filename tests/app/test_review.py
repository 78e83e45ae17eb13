import os
import sys
from pathlib import Path

import pexpect
import pytest

from evaldrift.app.scope_file import add_phrases, read_scope
from evaldrift.drift.rulings import TopicStatus
from tests.conftest import ROOT
from tests.running import DEMO, command, read_rows, run, write_rows

EVAL = DEMO / "eval.jsonl"


def test_keys_in_a_real_terminal_write_the_scope_that_later_runs_obey():
    texts = [
        f"{row['query']} - ada@example.com" * ("seat" in row["query"]) or row["query"]
        for row in read_rows(DEMO / "prod-drifted.jsonl")
    ]
    before = run(eval=EVAL, prod=texts)  # It fills the cache, too.
    env = {name: value for name, value in os.environ.items() if name != "CI"}
    words = ["-m", "evaldrift", "review", f"--eval={EVAL}", "--prod=prod.jsonl"]
    terminal = pexpect.spawn(
        sys.executable,
        words,
        env=env | {"PYTHONPATH": str(ROOT)},
        encoding="utf-8",
        timeout=120,
        dimensions=(50, 300),
    )
    seen, skipped = "", ""
    while terminal.expect([r"\[q\]uit: ", pexpect.EOF]) == 0:
        asked = terminal.before.partition("Nearest eval queries")[0]
        key = "o" if "child seat" in asked else "s"
        seen, skipped = seen + asked * (key == "o"), skipped + asked * (key == "s")
        terminal.waitnoecho()  # Keys that are typed before a topic is shown do not count.
        terminal.send(key)
    terminal.close()
    phrases = read_scope(Path(".evaldrift/scope.yml")).phrases[TopicStatus.OUT_OF_SCOPE]
    assert terminal.exitstatus == 0 and "watch" in skipped
    assert all(phrase in seen and "[email]" in phrase for phrase in phrases)
    after = run(eval=EVAL, prod=texts)
    assert after.drift["out_of_scope"] == pytest.approx(0.085, abs=0.01)
    assert after.drift["uncovered"]["share"] < before.drift["uncovered"]["share"]
    command("refresh", eval=EVAL, prod="prod.jsonl", to="new.jsonl", count=200)
    assert not [row for row in read_rows("new.jsonl") if "child seat" in row["query"]]


def test_it_shows_no_query_without_a_terminal(capsys):
    assert command("review", eval=EVAL, prod=write_rows("p.jsonl", ["zebra"])) == 2
    assert "needs a terminal" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "# ours\nmissing:\n- old  # why",
        "# ours\nMissing:   # why\n\n    - old\ncovered:\n    - other\n",
        "# ours\nmissing: [old]  # why\r\n",
    ],
)
def test_adding_keeps_what_a_person_wrote(text):
    path = Path("scope.yml")
    path.write_text(text)
    awkward = ['say "hi": #1 \\ ü', "- no"]
    add_phrases(path, TopicStatus.MISSING, awkward)
    add_phrases(path, TopicStatus.OUT_OF_SCOPE, ["new"])
    scope = read_scope(path).phrases
    assert (scope[TopicStatus.MISSING], scope[TopicStatus.OUT_OF_SCOPE]) == (
        [*awkward, "old"],
        ["new"],
    )
    assert "# ours" in path.read_text() and "# why" in path.read_text()
