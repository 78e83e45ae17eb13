import json
from pathlib import Path

import pytest

from evaldrift.app import action, cli
from evaldrift.app.config import gather_settings
from tests.fake_platform import read_outputs, read_summary
from tests.running import as_settings, command, run, run_action, scored, write_rows

LOW = scored({"billing": [0.5] * 6})


def configure(text):
    Path(".evaldrift").mkdir(exist_ok=True)
    Path(".evaldrift/config.yml").write_text(text)


def test_the_file_can_hold_the_whole_run():
    write_rows("r.jsonl", LOW)
    configure("results: r.jsonl\nmodel: none\nmin-score: 0.4\nout: reports")
    assert command("run") == 0
    assert json.loads(Path("reports/report.json").read_text())["gate"]["min_score"] == 0.4
    assert command("run", config="none", results="r.jsonl", model="none") == 1


def test_a_flag_wins_over_a_variable_and_that_over_the_file():
    configure("clusters: 2\nseed: 2\nsample-size: 2")
    env = {"EVALDRIFT_CLUSTERS": "3", "EVALDRIFT_SEED": "3"}
    settings = gather_settings({"clusters": "4"}, env)
    assert (settings.clusters, settings.seed, settings.sample_size) == (4, 3, 2)


def test_an_input_wins_even_when_it_equals_the_default(platform, workspace):
    inputs = as_settings({"results": LOW, "model": "none"})
    env = platform.runner_env(workspace, inputs=inputs) | {"EVALDRIFT_FAIL_ON": "none"}
    assert action.main(env) == 0
    assert action.main(env | {"INPUT_FAIL-ON": "all"}) == 1


def test_an_empty_input_or_variable_lets_the_next_in_line_speak(platform, workspace):
    configure("min-score: 0.4")
    blanks = dict.fromkeys(("command", "window", "min-score", "config", "out", "fail-on"), "")
    inputs = as_settings({"results": LOW, "model": "none"}) | blanks
    env = platform.runner_env(workspace, inputs=inputs)
    assert action.main(env | {"EVALDRIFT_MIN_SCORE": " "}) == 0
    assert action.main(env | {"EVALDRIFT_MIN_SCORE": "0.6"}) == 1
    for source in ("INPUT_BASELINE", "INPUT_STATE", "EVALDRIFT_QRELS"):
        assert action.main(env | {"INPUT_MIN-SCORE": "0.4", source: ""}) == 2


@pytest.mark.parametrize("name", ["out", "state", "to"])
@pytest.mark.parametrize("path", ["{}/elsewhere", "../../elsewhere", "~/elsewhere"])
def test_the_action_refuses_a_path_that_ends_with_its_container(platform, workspace, name, path):
    found = run_action(platform, results=LOW, model="none", **{name: path.format(workspace)})
    assert found.code == 2 and f"`{name}` is outside the folders" in found.summary
    assert found.outputs["report-path"] == "evaldrift-report/report.json"
    assert not list(workspace.rglob("elsewhere"))


def test_a_report_in_the_temp_folder_is_named_as_the_next_step_knows_it(platform, tmp_path):
    temp = tmp_path / "runner_temp"
    inputs = as_settings({"results": LOW, "model": "none", "out": temp / "evals"})
    env = platform.runner_env(tmp_path, inputs=inputs)
    env |= {"RUNNER_TEMP": str(temp), "RUNNER_WORKSPACE": "/home/runner/work/search"}
    assert action.main(env) == 1, read_summary(env)
    assert read_outputs(env)["report-path"] == "/home/runner/work/_temp/evals/report.json"


def test_yaml_s_lists_mappings_and_spellings_are_understood():
    configure(
        "﻿Metric: [nDCG@10, faithfulness]\nmin_score:\n  ndcg@10: 0.5\n  faithfulness: 0.8\n"
        "comment: no\nas-of: 2026-03-01\nintents:\n  pay: Fees, and refunds\n  ride: Bikes\n"
    )
    settings = gather_settings({}, {})
    assert (settings.fault, settings.metric) == (None, ("ndcg@10", "faithfulness"))
    assert settings.min_score == {"ndcg@10": 0.5, "faithfulness": 0.8}
    assert (settings.comment, settings.as_of.day) == (False, 1)
    assert settings.intents == "pay: Fees, and refunds\nride: Bikes"


@pytest.mark.parametrize(
    "line, cause",
    [
        ("min-scor: 0.1", "Did you mean `min-score`?"),
        ("threshold: 60", "`threshold` is not valid"),
        ("threshold:", "set but empty"),
        ("seed: 2", "also set at .evaldrift/config.yml:1"),
        ("slack-webhook: hush", "holds a secret"),
        ("github_token: hush", "holds a secret"),
        ("prod: https://example.com/log?sig=hush", "holds a secret"),
        ("prod: https://me:hush@example.com/log", "holds a secret"),
        ("prod: ${{ secrets.PROD }}", "only in a workflow"),
        ("accept-regression: always", "belongs to one run"),
        ("\tseed: 2", "not valid YAML"),
    ],
)
def test_a_fault_is_named_with_its_line_and_fails_the_run(line, cause, capsys):
    configure(f"seed: 1\n{line}\n")
    found = run(results=LOW, model="none", fail_on="none")
    assert found.code == 2
    assert ".evaldrift/config.yml:2" in found.report["error"] and cause in found.report["error"]
    assert "hush" not in found.published() + capsys.readouterr().out


def test_a_file_that_was_named_must_exist_and_an_empty_one_is_fine():
    assert "absent.yml" in run(results=LOW, config="absent.yml").report["error"]
    configure("# nothing yet\n")
    assert run(results=LOW, model="none").code == 1


def test_the_demo_ignores_the_file():
    configure("results: absent.jsonl")
    assert cli.main(["demo", "--model", "none"], {}) == 0
