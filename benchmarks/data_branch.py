"""Sizes and times of `state: branch:` after two years of hourly runs, with 5,000 eval queries.

    python -m benchmarks.data_branch

GitHub is the loopback fake, so the times leave out the network. The last lines count the
requests of twenty small matrix jobs that write at once, on a simulated clock.
"""

import io
import json
import os
import random
import subprocess
from contextlib import redirect_stdout
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter

from tests.fake_platform import FakePlatform
from tests.running import scored
from tests.state.crowd import run_matrix
from tests.state.jobs import BRANCH, job, prepare

QUERIES, HOURS = 5_000, 2 * 365 * 24


def results(seed):
    """One system, with some noise from run to run."""
    noise, hardness = random.Random(seed), random.Random(0)
    return scored(
        {
            f"topic {n}": [
                round(hardness.uniform(0.7, 0.98) + noise.uniform(-0.01, 0.01), 6)
                for _ in range(QUERIES // 5)
            ]
            for n in range(5)
        }
    )


def measure(platform, title, event, seed, **settings):
    step, asked = prepare(platform, event, results(seed), **settings), len(platform.requests)
    start = perf_counter()
    with redirect_stdout(io.StringIO()):
        code = step().code
    seconds = perf_counter() - start
    made = [r for r in platform.requests[asked:] if r.server == "api" and "/issues/" not in r.path]
    sent = sum(len(request.body) for request in made) / 1e6
    print(f"{title}: exit {code}, {seconds:.1f} s, {len(made)} requests, {sent:.1f} MB sent")


def growth(platform, seeds):
    """The kilobytes that a run adds to the repository, once git has packed it."""
    folder = Path(mkdtemp(dir="."))

    def git(*words):
        author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
        subprocess.run(["git", *author, *words], cwd=folder, check=True, capture_output=True)

    git("init")
    sizes = []
    for seed in seeds:
        with redirect_stdout(io.StringIO()):
            job(platform, "schedule", results(seed))
        for path, text in platform.git.files("data").items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text)
        git("add", "--all")
        git("commit", "--message", "Record a run")
        git("repack", "-adf")
        sizes.append(sum(pack.stat().st_size for pack in folder.glob(".git/objects/pack/*.pack")))
    return (sizes[-1] - sizes[0]) / (len(sizes) - 1) / 1e3


def matrix(request_seconds, seeds):
    counts, writes, times = [], [], []
    for seed in seeds:
        with FakePlatform() as platform, redirect_stdout(io.StringIO()):
            job(platform)
            _, made, seconds = run_matrix(
                platform, [0.9] * 20, seed=seed, request_seconds=request_seconds
            )
        counts.append(len(made))
        writes.append(sum(request.method != "GET" for request in made))
        times.append(seconds)
    print(
        f"Twenty matrix jobs, {request_seconds} s a request: {min(counts)} to {max(counts)} "
        f"requests, up to {max(writes)} writes, all done in {min(times):.0f} to {max(times):.0f} s"
    )


def main():
    with TemporaryDirectory() as folder, FakePlatform() as platform:
        os.chdir(folder)
        with redirect_stdout(io.StringIO()):
            out = job(platform, score=results(0), state=Path("seed").absolute()).out
        state = json.loads((out / "state.json").read_text())
        entry, start = state["eval_sets"]["default"], date.today() - timedelta(hours=HOURS)
        entry["history"] = [
            entry["history"][0] | {"date": str(start + timedelta(hours=hour))}
            for hour in range(HOURS)
        ]
        platform.upload("data", {"state.json": json.dumps(state)})
        measure(platform, "Move from an artifact", "push", 1, state=f"{BRANCH}, artifact:data")
        for seed in range(2, 8):
            measure(platform, "Push", "push", seed)
        for seed, event in enumerate(("release", "schedule", "pull_request"), 8):
            measure(platform, event, event, seed)
        for path, text in platform.git.files("data").items():
            print(f"{path}: {len(text) / 1e6:.3f} MB, {len(text.splitlines()):,} lines")
        print(f"Growth when every score changes: {growth(platform, range(20, 31)):.1f} kB a run")
        print(f"Growth when none does: {growth(platform, [30] * 11):.1f} kB a run")
        for request_seconds in (0.4, 1.0):
            matrix(request_seconds, range(3))


if __name__ == "__main__":
    main()
