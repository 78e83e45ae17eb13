"""Whole-process times against the obvious script, median of five, and peak memory at size.

python -m benchmarks.speed DATA [runs]
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from evaldrift.models import DEFAULT_MODEL
from evaldrift.models.hub import model_folder

# It loads the model from its folder, so that no wait for the hub flatters the ratios.
BASELINE = """
import json, sys
from scipy.spatial.distance import cosine
from scipy.stats import wasserstein_distance
from sentence_transformers import SentenceTransformer
model = SentenceTransformer(sys.argv[1])
sides = [[json.loads(line)["text"] for line in open(path)] for path in sys.argv[2:]]
print(cosine(*(model.encode(side).mean(0) for side in sides)))
print(wasserstein_distance(*([len(text.split()) for text in side] for side in sides)))
"""
EVALDRIFT = ["-m", "evaldrift"]


def measure(arguments):
    """Seconds and peak gigabytes of one Python process."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        raise SystemExit(f"failed: {arguments}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def write_inputs(data):
    def texts(name):
        rows = [
            json.loads(line)["text"]
            for line in (data / name / "queries.jsonl").read_text().splitlines()
        ]
        return random.Random(0).sample(rows, len(rows))

    banking, clinc, bing = (
        list(dict.fromkeys(texts("banking77"))),
        texts("clinc150"),
        texts("bing-covid"),
    )
    mixed = banking + clinc
    mixed += [f"please, {text}" for text in mixed]
    random.Random(0).shuffle(mixed)
    files = {
        "eval": banking[:500],
        "prod": banking[500:2500],
        "bing-eval": bing[:500],
        "bing": bing,
    }
    for name, rows in (files | {"large-eval": mixed[:5000], "large": mixed[5000:55000]}).items():
        Path(f"{name}.jsonl").write_text(
            "".join(json.dumps({"text": text}) + "\n" for text in rows)
        )


def drift(evals, prod, *more):
    return [
        *EVALDRIFT,
        "run",
        f"--eval={evals}.jsonl",
        f"--prod={prod}.jsonl",
        "--cache=cache",
        *more,
    ]


def main(runs):
    obvious = ["-c", BASELINE, str(model_folder(DEFAULT_MODEL))]
    # Name: command, whether it starts with an empty cache, and the row it is compared with.
    jobs = {
        "baseline": ([*obvious, "eval.jsonl", "prod.jsonl"], False, "baseline"),
        "500 against 2,000": (drift("eval", "prod"), True, "baseline"),
        "the same, cached": (drift("eval", "prod"), False, "baseline"),
        "--help": ([*EVALDRIFT, "--help"], False, "baseline"),
        "inspect": ([*EVALDRIFT, "inspect", "eval.jsonl"], False, "baseline"),
        "--model none": (drift("eval", "prod", "--model=none"), False, "baseline"),
        "bing baseline": ([*obvious, "bing-eval.jsonl", "bing.jsonl"], False, "bing baseline"),
        "500 against bing-covid": (drift("bing-eval", "bing"), True, "bing baseline"),
    }
    seconds = {name: [] for name in jobs}
    for _ in range(runs):
        for name, (command, cold, _) in jobs.items():
            if cold:
                shutil.rmtree("cache", ignore_errors=True)
            seconds[name].append(measure(command)[0])
    for name, (_, _, against) in jobs.items():
        ours, theirs = (statistics.median(seconds[key]) for key in (name, against))
        print(f"{name} | {ours:.2f} s | {ours / theirs:.2f} ×", flush=True)
    took, peak = measure(drift("large-eval", "large", "--sample-size=50000"))
    print(f"5,000 against 50,000 | {took:.0f} s | {peak:.2f} GB")


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_inputs(folder)
        main(int(sys.argv[2]) if sys.argv[2:] else 5)
