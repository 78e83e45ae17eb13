import re
from pathlib import Path

import pytest

from evaldrift.app import cli
from evaldrift.app.settings import DECLARED, MOST_USED
from tests.drift.sundays import EVAL, NEW, texts_of
from tests.running import run


def flags_in_help(flag, capsys):
    with pytest.raises(SystemExit):
        cli.main(["run", flag], {})
    return re.findall(r"^  --([\w-]+)", capsys.readouterr().out, re.MULTILINE)[1:]


def test_help_shows_a_dozen_settings_and_help_all_the_rest(capsys):
    assert flags_in_help("--help", capsys) == list(MOST_USED)
    every = flags_in_help("--help-all", capsys)
    assert every[:12] == list(MOST_USED)
    assert set(every) == {name for name, x in DECLARED.items() if x.section != "Refresh"}


@pytest.mark.parametrize(("threshold", "code"), [("25%", 1), ("25 %", 1), ("60%", 0), ("25", 2)])
def test_threshold_takes_the_share_that_reports_show(threshold, code):
    found = run(eval=EVAL, prod=texts_of(0, sorted(set(NEW))[:200]), threshold=threshold)
    assert found.code == code
    if code == 2:
        assert "such as 25%" in found.summary
    else:
        assert f"≤ {threshold.replace(' ', '')}" in found.summary


def scored(score):
    return [{"id": row["id"], "score": score} for row in EVAL]


def test_a_fresh_headline_says_why_it_warns():
    found = run(eval=EVAL, prod=texts_of(0), results=scored(0.9), state="state")
    assert found.summary.startswith("## ⚠️ Fresh, but there is no baseline to compare with")


def test_a_large_gain_leads():
    found = run(eval=EVAL, prod=texts_of(0), results=scored(0.9), baseline=scored(0.74))
    assert found.report["headline"] == "Ship: no regression, and score rose by 16 points"
    assert "The eval set is Fresh." in found.summary


def test_a_scope_file_that_excuses_nothing_is_not_mentioned():
    Path("scope.yml").write_text("out-of-scope:\n  - what is the capital of Peru\n")
    assert "excuse" not in run(eval=EVAL, prod=texts_of(0), scope="scope.yml").summary
