import asyncio
import json
import subprocess
import sys
from datetime import date, datetime, timedelta
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

import evaldrift
from tests.conftest import ROOT
from tests.fake_anthropic import FakeAnthropic
from tests.running import DEMO, read_rows, run, scored

FILES = {"eval": "eval", "prod": "prod-drifted", "results": "results"}
PATHS = {setting: DEMO / f"{name}.jsonl" for setting, name in FILES.items()}
GOOD = scored({"billing": [0.9] * 6})


class Words:
    """Its rows are plain lists, and not of unit length."""

    def encode(self, texts):
        return HashingVectorizer(n_features=256, norm=None).transform(texts).toarray().tolist()


def figures(report):
    checks = [(check["name"], check["value"], check["status"]) for check in report["checks"]]
    return checks, [report[key] for key in ("drift", "gate", "satisfaction", "headline")]


@pytest.mark.parametrize("shape", [list, pd.DataFrame, pl.DataFrame])
def test_rows_in_memory_give_the_command_line_s_figures(shape, shared_cache):
    rows = {setting: shape(read_rows(path)) for setting, path in PATHS.items()}
    report = evaldrift.run(cache=shared_cache, **rows)
    assert figures(report.to_dict()) == figures(run(**PATHS).report)
    assert json.dumps(report.to_dict()) and report.headline in report.to_markdown()


def test_nothing_is_written_or_printed_whatever_the_surroundings_say(
    workspace, monkeypatch, capsys, platform, tmp_path_factory
):
    runner = tmp_path_factory.mktemp("runner")
    env = platform.runner_env(runner, "pull_request") | {"GITHUB_TOKEN": platform.token}
    for name, value in (env | {"EVALDRIFT_CACHE": "cache", "EVALDRIFT_OUT": "out"}).items():
        monkeypatch.setenv(name, value)
    Path("c.yml").write_text("state: state\nmin-score: 0.95")
    report = evaldrift.run(eval=GOOD, prod=["a lost helmet"] * 9, results=GOOD, config="c.yml")
    assert (report.exit_code, report.gate.min_score) == (1, 0.95)
    assert [path.name for path in workspace.iterdir()] == ["c.yml"]
    assert capsys.readouterr() == ("", "")
    assert not platform.comments and not Path(env["GITHUB_STEP_SUMMARY"]).read_text()


def test_out_and_state_are_written_when_asked_for(workspace):
    evaldrift.run(results=GOOD, state="state")
    assert [path.name for path in workspace.iterdir()] == ["state"]
    report = evaldrift.run(results=scored({"billing": [0.8] * 6}), state="state", out="out")
    assert report.exit_code == 1
    assert json.loads(Path("out/report.json").read_text()) == report.to_dict()


def test_any_object_with_encode_is_an_encoder():
    report = evaldrift.run(eval=PATHS["eval"], prod=PATHS["prod"], encoder=Words())
    assert report.drift.verdict in ("stale", "rotting")


def test_arrays_are_ready_made_embeddings():
    evals, prod = (
        np.array(Words().encode([r["query"] for r in read_rows(PATHS[side])]))
        for side in ("eval", "prod")
    )
    kept = prod.copy()
    alone = evaldrift.run(eval=evals, prod=prod, model="none")
    beside = evaldrift.run(**PATHS, eval_embeddings=evals, prod_embeddings=prod, model="none")
    assert alone.drift.uncovered == beside.drift.uncovered
    assert (prod == kept).all()


def test_a_frame_s_own_kinds_of_value_are_understood():
    results = pd.DataFrame(
        {
            "retrieved_ids": [np.array([7, 8]), np.array([9, 7])],
            "note": pd.array([pd.NA, "x"]),
            "seen": [pd.NaT, pd.Timestamp("2026-01-01")],
        },
        index=pd.Index([1, 2], name="id"),
    )
    qrels = {1: {7: 1}, 2: {7: np.int64(1)}}
    report = evaldrift.run(results=results, qrels=qrels, metric=["mrr"], min_score={"mrr": 0.5})
    assert (report.gate.mean, report.exit_code) == (0.75, 0)


@pytest.mark.parametrize("shape", [list, pd.DataFrame, pl.DataFrame])
def test_times_in_memory_obey_the_window(shape):
    prod = shape([{"query": "my bike", "ts": datetime(2026, 3, day, 9)} for day in range(1, 21)])
    window = {"window": timedelta(days=7), "as_of": date(2026, 3, 20)}
    report = evaldrift.run(eval=pd.Series(["my bike"]), prod=prod, model="none", **window)
    assert report.drift.prod_n == 7


@pytest.mark.parametrize(
    "keywords, cause",
    [
        ({}, "nothing to check"),
        ({"results": "absent.jsonl"}, "absent.jsonl"),
        ({"results": []}, "no rows"),
        ({"results": 7}, "not int"),
        ({"results": [*GOOD, {"score": 1}]}, "results:7: the row has neither"),
        ({"results": [{"id": "a", "score": object()}]}, "results:1"),
        ({"results": GOOD, "min_scor": 0.5}, "Did you mean `min-score`"),
        ({"results": GOOD, "threshold": 60}, "`threshold` is not valid"),
        ({"eval": ["a", ""], "prod": ["a"]}, "eval:2"),
        ({"eval": ["a"], "prod": ["a"], "encoder": "a-name"}, "`encoder` takes"),
    ],
)
def test_bad_input_raises(keywords, cause):
    with pytest.raises(evaldrift.InputError, match=cause):
        evaldrift.run(**keywords)


def test_an_encoder_that_returns_nonsense_is_named():
    class Short:
        def encode(self, texts):
            return [[1.0, 0.0]]

    with pytest.raises(evaldrift.InputError, match="one row of finite numbers"):
        evaldrift.run(eval=["a", "b"], prod=["c"], encoder=Short())


def test_refresh_returns_its_picks_and_writes_them_only_to_to(workspace, shared_cache):
    sides = {side: read_rows(PATHS[side]) for side in ("eval", "prod")}
    proposal = evaldrift.refresh(count=20, cache=shared_cache, **sides)
    assert len(proposal.queries) == 20 and not list(workspace.iterdir())
    assert proposal.after.uncovered.share < proposal.before.uncovered.share
    evaldrift.refresh(count=20, cache=shared_cache, to="new.jsonl", **sides)
    assert [row["query"] for row in read_rows("new.jsonl")] == proposal.queries


def test_claude_can_judge_inside_a_running_event_loop(monkeypatch):
    rows = [{"id": "a", "answer": "The fee is 4 euros.", "contexts": ["The fee is 4 euros."]}]

    async def cell():
        return evaldrift.run(results=rows, judge="claude", anthropic_api_key="k", encoder=Words())

    with FakeAnthropic() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        assert asyncio.run(cell()).generation.faithfulness == 1


def test_the_host_process_is_left_as_it_was():
    Path("long.csv").write_text("id,query\n1," + "word " * 40_000 + "\n")
    script = """
import csv, gc, logging, sys
import evaldrift
assert "numpy" not in sys.modules
from transformers.utils.logging import is_progress_bar_enabled
def host():
    collector = gc.isenabled(), gc.get_freeze_count(), gc.get_threshold()
    return collector, csv.field_size_limit(), is_progress_bar_enabled(), logging.root.handlers[:]
before = host()
assert evaldrift.run(eval="long.csv", prod=["a word"]).drift.eval_n == 1
assert host() == before
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_example_notebook_runs_and_shows_the_report(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    notebook = nbclient.execute(nbformat.read(ROOT / "examples/notebook.ipynb", as_version=4))
    shown = notebook.cells[1].outputs[-1].data["text/markdown"]
    assert shown.startswith("## ❌") and "Stale" in shown
