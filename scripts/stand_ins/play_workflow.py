"""Play the workflow that `init` writes, unedited, under act. Run by scripts/check-github.

act picks the job, evaluates the expressions and runs the steps. GitHub's API and Slack are the
tests' fake. act applies neither `permissions` nor the branch and tag filters of `on`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from scripts.stand_ins import repository
from scripts.stand_ins.repository import ACTION, EVAL_COMMAND, ROOT
from tests.fake_platform import FakePlatform
from tests.test_examples import production

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Run:
    title: str
    passed: bool
    report: dict
    log: str

    def expect(self, holds: object, claim: str) -> None:
        if not holds:
            sys.exit(f"{self.log}\n{self.title}: it is not true that {claim}.")
        print(f"  {claim}")


class Runner:
    def __init__(self, platform: FakePlatform, folder: Path):
        self.platform, self.folder, self.checkout = platform, folder, folder / "repository"
        self.secrets = {"GITHUB_TOKEN": platform.token, "SLACK_WEBHOOK": platform.slack_webhook}
        self.serve_traffic(days_ago=0)
        flags = [f"--prod={self.secrets['PROD_SAMPLE_URL']}", f"--eval-command={EVAL_COMMAND}"]
        flags.append("--verdict-from=words")  # The default needs a model.
        workflow = repository.create(self.checkout, *flags).read_text("utf-8")
        upload = re.search(r"actions/upload-artifact@\S+", workflow)[0]
        ours = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
        self.shims = {
            ACTION: self._shim("evaldrift_shim.js", ours),
            upload: self._shim("upload_shim.js", {"name": "Upload", "description": "A copy"}),
        }

    def _shim(self, script: str, declaration: dict) -> Path:
        """Make a Node action that has the inputs and outputs of `declaration`."""
        folder = self.folder / Path(script).stem
        folder.mkdir()
        shutil.copy(HERE / script, folder)
        runs = {"runs": {"using": "node20", "main": script}}
        (folder / "action.yml").write_text(yaml.safe_dump(declaration | runs))
        return folder

    def serve_traffic(self, days_ago: int) -> None:
        self.secrets["PROD_SAMPLE_URL"] = self.platform.serve("prod.csv", production(days_ago))

    def break_retriever(self) -> None:
        script = self.checkout / "scripts/run_eval.py"
        script.write_text(script.read_text().replace('"login":', '"gone":'))

    def play(
        self, title: str, event: str, *, tag: str | None = None, inputs: dict | None = None
    ) -> Run:
        own = self.folder / f"after-{self.platform.run['id']}"
        started = self.platform.runner_env(own, event, tag=tag)
        event_path = Path(started["GITHUB_EVENT_PATH"])
        payload = json.loads(event_path.read_text())
        # act works out the ref and its type from these, which the fake's payloads lack.
        if event == "pull_request":
            payload["number"] = payload["pull_request"]["number"]
        elif event != "schedule":
            payload["ref"] = started["GITHUB_REF"]
        if inputs:
            payload["inputs"] = inputs
        event_path.write_text(json.dumps(payload))
        env = {
            "GITHUB_API_URL": self.platform.api_url,
            "GITHUB_RUN_ID": started["GITHUB_RUN_ID"],
            "SHA_REF": started["GITHUB_SHA"],  # act's name for the commit
            "SHIM_PYTHON": sys.executable,
            "SHIM_ENTRYPOINT": ROOT / "entrypoint.py",
            "SHIM_UPLOADS": own / "uploads",
        }
        began = time.monotonic()
        done = self._act(event, event_path, env)
        print(f"{title} ({time.monotonic() - began:.0f} s)")
        reports = list(own.glob("uploads/*/report.json"))
        if len(reports) != 1:
            sys.exit(f"{done.stdout}\n{title}: {len(reports)} reports were uploaded, not one.")
        return Run(title, done.returncode == 0, json.loads(reports[0].read_text()), done.stdout)

    def _act(self, event: str, event_path: Path, env: dict) -> subprocess.CompletedProcess:
        command = ["act", event, f"--eventpath={event_path}"]
        command += ["--platform=ubuntu-latest=-self-hosted", "--container-daemon-socket=-"]
        command += ["--no-cache-server", "--action-offline-mode"]
        command += [f"--local-repository={uses}={shim}" for uses, shim in self.shims.items()]
        command += [f"--env={name}={value}" for name, value in env.items()]
        command += [f"--secret={name}={value}" for name, value in self.secrets.items()]
        # A home of its own keeps the developer's act settings and tokens out of the run.
        own_env = {"PATH": os.environ["PATH"], "HOME": str(self.folder / "home")}
        return subprocess.run(
            command,
            cwd=self.checkout,
            env=own_env | {"ACT_DISABLE_VERSION_CHECK": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )


def play_a_week(runner: Runner, platform: FakePlatform) -> None:
    comments, alerts = platform.comments, platform.slack_messages

    run = runner.play("A push", "push")
    run.expect(run.passed, "the job passes")
    run.expect(platform.git.refs.keys() - {"main"}, "the state gets a branch")

    branches = dict(platform.git.refs)
    run = runner.play("A pull request", "pull_request")
    run.expect(run.passed and run.report["gate"]["delta"] == 0, "it passes against the baseline")
    run.expect(len(comments) == 1, "it gets a comment")
    run.expect(platform.git.refs == branches, "the state is left alone")

    run = runner.play("A Sunday", "schedule")
    run.expect(run.passed and run.report["drift"]["verdict"] == "fresh", "the eval set is fresh")
    events = [line["event"] for line in run.report["history"]]
    run.expect(events == ["push", "schedule"], "the history holds the push and the Sunday")

    run = runner.play("A release", "push", tag="v1")
    run.expect(run.passed and run.report["gate"]["delta"] == 0, "it passes against the baseline")

    runner.serve_traffic(days_ago=40)
    sent = len(alerts)
    run = runner.play("A push with old traffic", "push")
    run.expect(run.passed and len(alerts) == sent, "it passes, and Slack is not told")
    run = runner.play("A Sunday with old traffic", "schedule")
    run.expect(len(alerts) == sent + 1, "Slack is told")
    run = runner.play("A release with old traffic", "push", tag="v2")
    run.expect(not run.passed and run.report["drift"]["verdict"] == "unknown", "it is stopped")

    runner.serve_traffic(days_ago=0)
    runner.break_retriever()
    first_comment = comments[0]["body"]
    run = runner.play("A pull request that regresses", "pull_request")
    run.expect(not run.passed and run.report["gate"]["delta"] < 0, "it is stopped")
    run.expect(len(comments) == 1 and comments[0]["body"] != first_comment, "its comment is edited")

    reason = {"accept-regression": "The page is retired"}
    run = runner.play("Accepting the regression", "workflow_dispatch", inputs=reason)
    run.expect(run.passed, "the job passes")
    run = runner.play("That pull request again", "pull_request")
    run.expect(run.passed and run.report["gate"]["delta"] == 0, "the baseline has moved")


def main() -> None:
    with TemporaryDirectory() as folder, FakePlatform() as platform:
        play_a_week(Runner(platform, Path(folder)), platform)


if __name__ == "__main__":
    main()
