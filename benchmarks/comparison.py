"""Other signals beside ours: python -m benchmarks.comparison DATA RIVALS_PYTHON (see rivals.py)"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.coverage import print_header, print_row
from benchmarks.query_sets import CachedEncoder
from benchmarks.scenarios import DESIGNS, SETS, LabelledSet, Scenario
from evaldrift.drift.coverage import measure_coverage
from evaldrift.drift.distances import centroid_distance
from evaldrift.text.words import measure_words

SEEDS = range(5)
SIGNALS = ("evaldrift", "Word Jaccard", "Centroid", "Evidently alarms", "livingeval", "goldset")


def signals(queries: LabelledSet, drawn: Scenario, rivals: subprocess.Popen) -> list[float]:
    evals, prod = (queries.texts[rows].tolist() for rows in (drawn.evals, drawn.prod))
    sides = queries.sides(drawn)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scenario.npz")
        np.savez(path, evals=evals, prod=prod, vectors=np.vstack(sides))
        print(path, file=rivals.stdin, flush=True)
        found = json.loads(rivals.stdout.readline())
    found["evaldrift"] = measure_coverage(*sides, np.random.default_rng(0)).share
    found["Word Jaccard"] = measure_words(evals, prod, np.random.default_rng(0)).jaccard
    found["Centroid"] = centroid_distance(*sides, np.random.default_rng(0)).statistic
    return [found[name] for name in SIGNALS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("rivals_python")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--new", nargs="+", type=float, default=[0, 0.15, 0.35, 0.6])
    arguments = parser.parse_args()
    command = [arguments.rivals_python, "-P", Path(__file__).with_name("rivals.py")]
    print_header("Set", "Design", *SIGNALS)
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as rivals:
        for name in arguments.sets:
            queries = LabelledSet(arguments.data / name / "queries.jsonl", CachedEncoder())
            for design in DESIGNS:
                runs = [
                    [signals(queries, queries.draw(design, new, seed), rivals) for seed in SEEDS]
                    for new in arguments.new
                ]
                by_signal = np.mean(runs, axis=1).T
                print_row(name, design, *(" / ".join(f"{x:.2f}" for x in xs) for xs in by_signal))


if __name__ == "__main__":
    main()
