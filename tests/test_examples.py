"""The workflow that `init` writes, and the examples, played from their YAML against the fake."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from evaldrift.app import action
from evaldrift.app.settings import DECLARED
from tests.conftest import ROOT
from tests.fake_platform import read_outputs, read_summary
from tests.running import command

EXAMPLES = ROOT / "examples"
WRITTEN = ".github/workflows/evaldrift.yml"
WORKFLOWS = sorted([*EXAMPLES.glob("workflows/*.yml"), *ROOT.glob(".github/workflows/demo-*.yml")])
RUN_EVALS = "python3 scripts/run_eval.py evals/golden.jsonl build/results.jsonl"


def is_ours(step):
    return step.get("uses") == "./" or "/evaldrift@" in step.get("uses", "")


def is_upload(step):
    return step.get("uses", "").startswith("actions/upload-artifact")


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_inputs_exist_and_a_state_in_artifacts_is_always_uploaded(path):
    steps = [
        step for job in yaml.safe_load(path.read_text())["jobs"].values() for step in job["steps"]
    ]
    [ours] = filter(is_ours, steps)
    assert ours["uses"] in ("./", "OWNER/evaldrift@main")
    assert set(ours["with"]) <= {"command", *DECLARED}
    uploads = [(s["if"], s["with"]["name"], s["with"]["path"]) for s in steps if is_upload(s)]
    kind, _, name = ours["with"].get("state", "").partition(":")
    assert uploads == [("always()", name, DECLARED["out"].default)] * (kind == "artifact")


def production(days_ago=0):
    """Stands in for the database: nine customers ask each eval query, in their own way."""
    lines = (EXAMPLES / "evals/golden.jsonl").read_text().splitlines()
    ways = ["{}", "{}?", "hi, {}", "{} please", "hello {}", "{}!", "help: {}", "{} thanks", "so {}"]
    time = datetime.now(UTC) - timedelta(days=days_ago, hours=1)
    rows = [f'{time},"{way.format(json.loads(line)["query"])}"\n' for line in lines for way in ways]
    return "timestamp,query\n" + "".join(rows)


def evaluate(expression, contexts):
    """Python's `and` and `or` give their operands, as GitHub's do."""
    text = expression.replace("&&", "and").replace("||", "or").replace("!cancelled()", "True")
    text = re.sub(
        r"\b(github|secrets|inputs)\.([\w.-]+)",
        lambda found: repr(contexts[found[1]].get(found[2], "")),
        text.removeprefix("${{").removesuffix("}}").strip(),
    )
    return eval(text, {"__builtins__": {}})


@pytest.fixture
def team(platform, tmp_path, monkeypatch):
    """A repository with the examples in it, its secrets, and a runner for its workflows."""
    repository = shutil.copytree(EXAMPLES, tmp_path / "repository")
    monkeypatch.chdir(repository)
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main"], check=True)
    Path(".gitignore").write_text("build\n")
    secrets = {"SLACK_WEBHOOK": platform.slack_webhook}

    def play(workflow, event, *, breaks=None, inputs=None, **options):
        """Run the one job that the event starts. `breaks` is a help page to drop."""
        env = platform.runner_env(tmp_path / str(platform.run["id"]), event, **options)
        github = {"event_name": event, "ref_type": env["GITHUB_REF_TYPE"]}
        contexts = {
            "github": github | {"event.repository.private": True},
            "secrets": {} if options.get("fork") else secrets,
            "inputs": inputs or {},
        }
        document = yaml.safe_load((repository / workflow).read_text())
        assert event in document[True]  # YAML 1.1 reads `on` so
        [job] = [j for j in document["jobs"].values() if evaluate(j.get("if", "True"), contexts)]
        granted = job["permissions"]
        env["INPUT_GITHUB-TOKEN"] = platform.token_with(
            dict.fromkeys(granted, "read") if options.get("fork") else granted
        )
        ignored = shutil.ignore_patterns(".git", "build")
        shutil.copytree(repository, env["GITHUB_WORKSPACE"], dirs_exist_ok=True, ignore=ignored)
        monkeypatch.chdir(env["GITHUB_WORKSPACE"])
        script = Path("scripts/run_eval.py")
        script.write_text(script.read_text().replace(f'"{breaks}":', '"gone":'))
        for step in job["steps"]:
            if is_ours(step):
                for key, value in step["with"].items():
                    filled = evaluate(value, contexts) if "${{" in str(value) else value
                    env[f"INPUT_{key.upper()}"] = str(filled)
                code = action.main(env | {"EVALDRIFT_CACHE": os.environ["EVALDRIFT_CACHE"]})
                return SimpleNamespace(
                    code=code,
                    summary=read_summary(env),
                    outputs=read_outputs(env),
                    permissions=granted,
                )
            if "scripts/export_prod.sh" in step.get("run", ""):
                Path("build").mkdir()
                Path("build/prod.csv").write_text(production())
            elif "run" in step:
                subprocess.run(
                    step["run"].replace("python3", sys.executable), shell=True, check=True
                )
        raise AssertionError("The job does not use the action.")

    return SimpleNamespace(play=play, secrets=secrets)


def report():
    return json.loads(Path("evaldrift-report/report.json").read_text())


def test_a_week_with_the_workflow_that_init_writes(team, platform):
    def serve_log(days_ago=0):
        team.secrets["PROD_SAMPLE_URL"] = platform.serve("prod.csv", production(days_ago))

    def play(event, **options):
        return team.play(WRITTEN, event, **options)

    serve_log()
    subprocess.run([sys.executable, *RUN_EVALS.split()[1:]], check=True)
    given = {"prod": team.secrets["PROD_SAMPLE_URL"], "eval_command": RUN_EVALS}
    assert command("init", action="acme/evaldrift@main", **given) == 0

    adopting = play("pull_request")
    assert (adopting.code, adopting.permissions["contents"]) == (0, "read")
    assert play("push", tag="v0").code == 2  # There is no baseline yet.
    first = play("push")
    assert first.code == 0, first.summary

    assert play("pull_request", breaks="login").code == 1
    unchanged = play("pull_request")
    assert (unchanged.code, unchanged.outputs["status"], report()["gate"]["delta"]) == (
        0,
        "pass",
        0,
    )
    assert len(platform.comments) == 1
    assert play("pull_request", fork=True, pull_request=8, breaks="login").code == 1
    fork = play("pull_request", fork=True, pull_request=8)
    assert (fork.code, fork.outputs["verdict"], len(platform.comments)) == (0, "unknown", 1)

    sunday = play("schedule")
    assert (sunday.code, sunday.outputs["verdict"]) == (0, "fresh")
    assert [line["event"] for line in report()["history"]] == ["push", "push", "schedule"]
    release = play("push", tag="v1")
    assert release.code == 0, release.summary
    assert play("push", tag="v2", breaks="login").code == 1

    # An export that has stopped blocks no merge and alerts on Sunday. No release passes on it.
    serve_log(days_ago=40)
    alerts = len(platform.slack_messages)
    assert (play("pull_request").code, play("push").code) == (0, 0)
    assert len(platform.slack_messages) == alerts
    play("schedule")
    assert len(platform.slack_messages) == alerts + 1
    assert play("push", tag="v3").code == 2

    assert play("push", breaks="login").code == 1
    reason = {"accept-regression": "The page is retired"}
    assert play("workflow_dispatch", breaks="login", inputs=reason).code == 0
    assert play("pull_request", breaks="login").code == 0


def test_the_examples_work_beside_the_config_that_init_writes(team, platform):
    Path(".evaldrift").mkdir()
    Path(".evaldrift/config.yml").write_text("prod: build/prod.csv\nresults: build/results.jsonl")
    assert team.play("workflows/hourly.yml", "workflow_dispatch").code == 0
    assert team.play("workflows/hourly.yml", "schedule").code == 0
    alerts = len(platform.slack_messages)
    assert team.play("workflows/hourly.yml", "schedule", breaks="login").code == 1
    assert len(platform.slack_messages) == alerts + 1
    assert team.play("workflows/refresh.yml", "workflow_dispatch").code == 0
