"""Running the real commands on files that a test writes."""

import json
import os
import random
from dataclasses import dataclass
from pathlib import Path

import jsonschema

from evaldrift.app import action, cli
from tests.fake_platform import read_outputs, read_summary

DEMO = Path(cli.__file__).parent.parent / "demo"
SCHEMA = jsonschema.Draft202012Validator(
    json.loads((DEMO.parent / "report.schema.json").read_text())
)


@dataclass
class Outcome:
    code: int
    out: Path
    env: dict | None = None

    def __post_init__(self):
        self.report = json.loads((self.out / "report.json").read_text())
        SCHEMA.validate(self.report)
        self.summary = read_summary(self.env) if self.env else (self.out / "summary.md").read_text()
        self.outputs = read_outputs(self.env) if self.env else None
        self.gate, self.drift = self.report["gate"], self.report["drift"]
        self.scores = {row["id"]: row for row in read_rows(self.out / "scores.jsonl")}
        history = self.out / "history.jsonl"
        self.history = read_rows(history) if history.exists() else None

    def check(self, name):
        [found] = [check for check in self.report["checks"] if check["name"] == name]
        return found

    def named(self, status):
        return {check["name"] for check in self.report["checks"] if check["status"] == status}

    def cluster(self, name):
        [found] = [cluster for cluster in self.gate["clusters"] if cluster["name"] == name]
        return found

    def published(self):
        return "\n".join(path.read_text() for path in self.out.iterdir())


def read_rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write_rows(path, rows):
    rows = [{"query": row} if isinstance(row, str) else row for row in rows]
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def as_settings(settings):
    """A list is written to a file named after its setting."""
    return {
        name.replace("_", "-"): str(write_rows(f"{name}.jsonl", x) if isinstance(x, list) else x)
        for name, x in settings.items()
    }


def command(*words, **settings):
    flags = [f"--{name}={value}" for name, value in as_settings(settings).items()]
    return cli.main([*map(str, words), *flags], {"EVALDRIFT_CACHE": os.environ["EVALDRIFT_CACHE"]})


def run(**settings):
    return Outcome(command("run", **settings), Path(settings.get("out", "evaldrift-report")))


def run_action(platform, event="push", *, runner=None, **settings):
    """One job: a fresh workspace, the action, and the upload that follows it always."""
    folder = Path(f"job-{platform.run['id']}").absolute()
    home = Path.cwd()
    (folder / "workspace").mkdir(parents=True)
    os.chdir(folder / "workspace")
    try:
        env = platform.runner_env(folder, event, inputs=as_settings(settings), **(runner or {}))
        code = action.main(env | {"EVALDRIFT_CACHE": os.environ["EVALDRIFT_CACHE"]})
    finally:
        os.chdir(home)
    out = folder / "workspace/evaldrift-report"
    if settings.get("state", "").startswith("artifact:"):
        platform.upload(settings["state"].removeprefix("artifact:"), out)
    return Outcome(code, out, env)


def ranked(id_, rank, **more):
    """A result whose one relevant document is at `rank`."""
    retrieved = [f"other-{n}" for n in range(1, rank)] + ["right"]
    return {"id": id_, "retrieved_ids": retrieved, "relevant_ids": ["right"], **more}


def scored(clusters):
    """Rows with ready scores, from {cluster: [score, ...]}."""
    return [
        {"id": f"{name}-{n}", "query": f"{name} question {n}", "cluster": name, "score": score}
        for name, scores in clusters.items()
        for n, score in enumerate(scores)
    ]


def shuffled(rows, seed=0):
    return random.Random(seed).sample(list(rows), len(rows))
