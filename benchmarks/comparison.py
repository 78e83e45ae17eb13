"""Other signals beside ours: python -m benchmarks.comparison DATA RIVALS_PYTHON (see rivals.py)"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.outcomes import BAD, GOOD, mean, measured, print_header, print_row
from benchmarks.scenarios import SETS
from benchmarks.teams import STYLES, Case, load, team_cases
from evaldrift.drift.distances import centroid_distance
from evaldrift.text.words import measure_words

EVAL_SIZE = 200
SIGNALS = (
    "Truth",
    "evaldrift",
    "Word Jaccard",
    "Centroid",
    "Evidently alarms",
    "livingeval",
    "goldset",
)


def signals(case: Case, rivals: subprocess.Popen) -> list[float]:
    evals, prod = (case.domain.texts[rows].tolist() for rows in (case.evals, case.prod))
    sides = case.sides
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scenario.npz")
        np.savez(path, evals=evals, prod=prod, vectors=np.vstack(sides))
        print(path, file=rivals.stdin, flush=True)
        found = json.loads(rivals.stdout.readline())
    found["Truth"], found["evaldrift"] = case.uncovered.mean(), measured(case).uncovered.mean()
    found["Word Jaccard"] = measure_words(evals, prod, np.random.default_rng(0)).jaccard
    found["Centroid"] = centroid_distance(*sides, np.random.default_rng(0)).statistic
    return [found[name] for name in SIGNALS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("rivals_python")
    arguments = parser.parse_args()
    command = [arguments.rivals_python, "-P", Path(__file__).with_name("rivals.py")]
    cases = [case for name in SETS for case in team_cases(load(arguments.data, name))]
    print_header("Eval set", "Runs", *SIGNALS)
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as rivals:
        for style in STYLES:
            own = (case for case in cases if (case.style, case.size) == (style, EVAL_SIZE))
            runs = np.array([signals(case, rivals) for case in own])
            good, bad = runs[runs[:, 0] <= GOOD], runs[runs[:, 0] >= BAD]
            pairs = zip(good.T, bad.T, strict=True)
            cells = (f"{mean(low, '.2f')} / {mean(high, '.2f')}" for low, high in pairs)
            print_row(style, f"{len(good)} / {len(bad)}", *cells)


if __name__ == "__main__":
    main()
