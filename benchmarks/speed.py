"""Whole-process times against the obvious script: python -m benchmarks.speed DATA"""

import argparse
import compileall
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import pexpect

from benchmarks.outcomes import print_header, print_row
from benchmarks.speed_inputs import write_inputs
from evaldrift.models.defaults import EMBEDDING, ENTAILMENT, converted
from evaldrift.models.hub import model_folder

# It loads the model from its folder, so that no wait for the hub flatters the ratios.
OBVIOUS = """
import json, sys
from scipy.spatial.distance import cosine
from scipy.stats import wasserstein_distance
from sentence_transformers import SentenceTransformer
model = SentenceTransformer(sys.argv[1])
sides = [[json.loads(line)["text"] for line in open(path)] for path in sys.argv[2:]]
print(cosine(*(model.encode(side).mean(0) for side in sides)))
print(wasserstein_distance(*([len(text.split()) for text in side] for side in sides)))
"""
API = """
import evaldrift, json, sys
files = dict(argument.split("=") for argument in sys.argv[1:])
evaldrift.run(**{name: [json.loads(line) for line in open(path)] for name, path in files.items()})
"""
ROOT = Path(__file__).resolve().parent.parent
ENTRY_POINT = str(ROOT / "entrypoint.py")


@dataclass(frozen=True)
class Job:
    name: str
    arguments: list[str]
    against: str | None = None
    cached: bool = False  # it keeps the cache of the job before it
    env: dict[str, str] = field(default_factory=dict)
    once: bool = False


def command(name, line, *more, **options):
    return Job(name, ["-m", "evaldrift", *line.split(), "--cache=cache"], *more, **options)


def obvious(name, evals, prod):
    weights = str(model_folder(EMBEDDING.name))
    return Job(name, ["-c", OBVIOUS, weights, f"{evals}.jsonl", f"{prod}.jsonl"])


def jobs():
    usual, small, large = (
        f"--eval={evals}.jsonl --prod={prod}.jsonl"
        for evals, prod in (("eval", "prod"), ("small-eval", "small"), ("large-eval", "large"))
    )
    large += " --sample-size=50000"
    action = {"INPUT_EVAL": "eval.jsonl", "INPUT_PROD": "prod.jsonl", "INPUT_CACHE": "cache"}
    gate = "run --model=none --results=a-{0}.jsonl --baseline=b-{0}.jsonl".format
    compare = "compare --model=none a-{0}.jsonl b-{0}.jsonl c-{0}.jsonl".format
    return [
        obvious("obvious", "eval", "prod"),
        command("drift", f"run {usual}", "obvious"),
        command("drift, cached", f"run {usual}", "obvious", cached=True),
        command("review's first screen, cached", f"review {usual}", "obvious", cached=True),
        command("review's first screen", f"review {usual}", "obvious"),
        command("drift, beginning a memory", f"run {usual} --state=evaldrift-report", "obvious"),
        command("refresh", f"refresh {usual} --to=picks.jsonl", "obvious"),
        Job("drift by the action", [ENTRY_POINT], "obvious", env=action),
        Job("drift from Python", ["-c", API, "eval=eval.jsonl", "prod=prod.jsonl"], "obvious"),
        command("drift, --model none", f"run {usual} --model=none", "obvious"),
        obvious("obvious, small", "small-eval", "small"),
        command("drift, small", f"run {small}", "obvious, small"),
        command("refresh, small", f"refresh {small} --to=picks.jsonl", "obvious, small"),
        obvious("obvious, long", "long-eval", "long"),
        command("drift, long", "run --eval=long-eval.jsonl --prod=long.jsonl", "obvious, long"),
        obvious("obvious, bing", "bing-eval", "bing"),
        command("drift, bing", "run --eval=bing-eval.jsonl --prod=bing.jsonl", "obvious, bing"),
        command("gate, 200", gate(200)),
        command("gate, 20,000", gate(20_000)),
        command("gate, 200, K-Means", gate("200-bare")),
        command("gate, 20,000, K-Means", gate("20000-bare")),
        Job(
            "gate from Python, 20,000",
            ["-c", API, "results=a-20000.jsonl", "baseline=b-20000.jsonl"],
        ),
        command("compare, 3 of 200", compare(200)),
        command("compare, 3 of 20,000", compare(20_000)),
        command("judge, 200", "run --results=answers.jsonl", once=True),
        command("judge, 200, cached", "run --results=answers.jsonl", cached=True, once=True),
        command("drift, large", f"run {large}", once=True),
        command(
            "refresh, large, cached", f"refresh {large} --to=picks.jsonl", cached=True, once=True
        ),
        command("review's first screen, large, cached", f"review {large}", cached=True, once=True),
    ]


def measure(job):
    """Seconds, CPU seconds and peak gigabytes of one Python process."""
    if not job.cached:
        shutil.rmtree("cache", ignore_errors=True)
    shutil.rmtree("evaldrift-report", ignore_errors=True)  # or it carries another job's state
    Path("picks.jsonl").unlink(missing_ok=True)
    env = {name: value for name, value in os.environ.items() if name != "CI"} | job.env
    started = time.perf_counter()
    if "review" in job.arguments:
        with pexpect.spawn(sys.executable, job.arguments, env=env, timeout=600) as terminal:
            terminal.expect("Each answer saves")
            return time.perf_counter() - started, float("nan"), float("nan")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(
        subprocess.Popen([sys.executable, *job.arguments], env=env, **quiet).pid, 0
    )
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        raise SystemExit(f"failed: {job.name}")
    cpu = usage.ru_utime + usage.ru_stime
    return time.perf_counter() - started, cpu, usage.ru_maxrss * 1024 / 1e9


def report(chosen, runs):
    taken = {job.name: [] for job in chosen}
    for run in range(runs):
        for job in chosen:
            if not (run and job.once):
                taken[job.name].append(measure(job))
    medians = {
        name: list(map(statistics.median, zip(*own, strict=True))) for name, own in taken.items()
    }
    print_header("Work", "Seconds", "CPU seconds", "Peak GB", "Against the obvious script")
    for job in chosen:
        seconds, cpu, peak = medians[job.name]
        ratio = f"{seconds / medians[job.against][0]:.3f} ×" if job.against in medians else ""
        print_row(job.name, f"{seconds:.2f}", f"{cpu:.1f}", f"{peak:.2f}", ratio)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default="", help="a pattern for the jobs' names")
    options = parser.parse_args()
    data = options.data.absolute()
    compileall.compile_dir(ROOT / "evaldrift", quiet=1)  # as any install but an editable one does
    for network in (EMBEDDING, ENTAILMENT):
        converted(network)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_inputs(data)
        report([job for job in jobs() if re.search(options.only, job.name)], options.runs)


if __name__ == "__main__":
    main()
