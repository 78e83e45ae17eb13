"""One job of a team's workflow, run so that several can overlap."""

from pathlib import Path

from evaldrift.app import action
from tests.running import Outcome, scored, write_rows

BRANCH = "branch:data"


def level(score, n=6):
    return scored({"billing": [score] * n})


def prepare(platform, event="push", score=0.9, *, runner=None, **settings):
    """Start the run now, and return the step that judges it."""
    home = Path(f"job-{len(list(Path().glob('job-*')))}").absolute()
    home.mkdir()
    out = home / "workspace/evaldrift-report"
    if "results" not in settings:
        rows = score if isinstance(score, list) else level(score)
        settings["results"] = write_rows(home / "results.jsonl", rows)
    given = {"state": BRANCH, "model": "none", "out": out} | settings
    inputs = {key.replace("_", "-"): value for key, value in given.items() if value is not None}
    env = platform.runner_env(home, event, inputs=inputs, **(runner or {}))
    run_id, branch = platform.run["id"], platform.run["branch"]

    def step():
        code = action.main(env | {"EVALDRIFT_CACHE": "none"})
        if str(given["state"]).startswith("artifact:"):
            name = given["state"].removeprefix("artifact:")
            platform.upload(name, out, run_id=run_id, branch=branch)
        return Outcome(code, out, env)

    return step


def job(platform, *args, **settings):
    return prepare(platform, *args, **settings)()


def again(outcome, **more):
    """The `runner` of a re-run."""
    return {"run_id": outcome.env["GITHUB_RUN_ID"], **more}


def requests_of(platform, step):
    start = len(platform.requests)
    outcome = step()
    made = platform.requests[start:]
    return outcome, [r for r in made if "/repos/" in r.path and "/issues/" not in r.path]
