"""The example workflows, read from their YAML and played step by step against the fake."""

import json
import shlex
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from evaldrift.app import action
from evaldrift.app.settings import DECLARED
from tests.conftest import ROOT
from tests.fake_platform import read_outputs, read_summary

EXAMPLES = ROOT / "examples"
ACTION = ("OWNER/evaldrift@v1", "./")
WORKFLOWS = sorted([*EXAMPLES.glob("workflows/*.yml"), *ROOT.glob(".github/workflows/demo-*.yml")])


def steps_of(path):
    jobs = yaml.safe_load(path.read_text())["jobs"].values()
    return [step for job in jobs for step in job["steps"]]


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_inputs_exist_and_the_state_that_is_read_is_always_uploaded(path):
    steps = steps_of(path)
    [inputs] = [step["with"] for step in steps if step.get("uses") in ACTION]
    assert set(inputs) <= {"command", *DECLARED}
    uploads = [(s["if"], s["with"]["name"], s["with"]["path"]) for s in steps if is_upload(s)]
    name = inputs.get("state", "").removeprefix("artifact:")
    assert uploads == ([("always()", name, DECLARED["out"].default)] if name else [])


def is_upload(step):
    return step.get("uses", "").startswith("actions/upload-artifact")


def export_production(path):
    """Stands in for the database: nine customers ask each eval query, in their own way."""
    cases = [json.loads(line) for line in Path("evals/golden.jsonl").read_text().splitlines()]
    ways = ["{}", "{}?", "hi, {}", "{} please", "hello {}", "{}!", "help: {}", "{} thanks", "so {}"]
    time = datetime.now(UTC) - timedelta(hours=1)
    rows = [f'{time},"{way.format(case["query"])}"\n' for case in cases for way in ways]
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("timestamp,query\n" + "".join(rows))


@pytest.fixture
def play(platform, tmp_path, monkeypatch):
    def play_workflow(name, event, *, breaks=None, **options):
        """Return the exit code and the runner's variables. `breaks` is a page to drop."""
        env = platform.runner_env(tmp_path / str(platform.run["id"]), event, **options)
        shutil.copytree(EXAMPLES, env["GITHUB_WORKSPACE"], dirs_exist_ok=True)
        monkeypatch.chdir(env["GITHUB_WORKSPACE"])
        if breaks:
            script = Path("scripts/run_eval.py")
            script.write_text(script.read_text().replace(f'"{breaks}":', '"gone":'))
        expressions = {
            "${{ secrets.SLACK_WEBHOOK }}": platform.slack_webhook,
            "${{ inputs.accept-regression }}": "",
        }
        for step in steps_of(EXAMPLES / "workflows" / f"{name}.yml"):
            command = shlex.split(step.get("run", "").partition("\n")[0])
            if "scripts/run_eval.py" in command:
                subprocess.run([sys.executable, *command[1:]], check=True)
            elif "scripts/export_prod.sh" in command and not options.get("fork"):
                export_production(command[-1])
            elif step.get("uses") in ACTION:
                for key, value in (step["with"] | {"cache": tmp_path / "cache"}).items():
                    env[f"INPUT_{key.upper()}"] = expressions.get(value, str(value))
                code = action.main(env)
            elif is_upload(step):
                platform.upload(step["with"]["name"], step["with"]["path"])
        return code, env

    return play_workflow


def test_a_week_with_the_three_workflows(play, platform):
    assert play("pull-request", "push")[0] == 0
    assert play("pull-request", "pull_request", breaks="login")[0] == 1
    assert play("pull-request", "pull_request")[0] == 0
    assert play("pull-request", "pull_request", breaks="login", fork=True, pull_request=8)[0] == 1
    assert len(platform.comments) == 1

    code, env = play("sunday", "schedule")
    assert (code, read_outputs(env)["verdict"], platform.slack_messages) == (0, "fresh", [])
    assert len(Path("evaldrift-report/history.jsonl").read_text().splitlines()) == 2

    code, env = play("release", "push", tag="v1")
    assert code == 0, read_summary(env)
    assert play("release", "push", tag="v2", breaks="login")[0] == 1


def test_the_variants(play, platform):
    assert play("daily", "schedule")[0] == 0
    assert play("hourly", "schedule")[0] == 0
    assert play("hourly", "schedule", breaks="login")[0] == 1
    assert len(platform.slack_messages) == 1
    assert play("refresh", "workflow_dispatch")[0] == 0
