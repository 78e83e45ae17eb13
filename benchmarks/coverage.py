"""The verdict on four designs of eval set: python -m benchmarks.coverage DATA [--seeds N]"""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.query_sets import CachedEncoder
from benchmarks.scenarios import DESIGNS, SETS, LabelledSet
from evaldrift.drift.coverage import Coverage, measure_coverage
from evaldrift.drift.verdict import Verdict, verdict_of
from evaldrift.models import DEFAULT_MODEL

NEW_SHARES = (0, 0.15, 0.35, 0.6)
COLUMNS = ("Reads", "Fresh", "Aging", "Stale or worse", "Unknown")


def verdicts(runs: Sequence[Coverage]) -> list[str]:
    """The mean share, and how often each verdict came, in the order of `COLUMNS`."""
    seen = Counter(map(verdict_of, runs))
    red = seen[Verdict.STALE] + seen[Verdict.ROTTING]
    counts = seen[Verdict.FRESH], seen[Verdict.AGING], red, seen[Verdict.UNKNOWN]
    share = np.mean([run.share for run in runs])
    return [f"{share:.2f}", *(f"{count / len(runs):.0%}" for count in counts)]


def accuracy(runs: Sequence[Coverage], truth: float) -> list[str]:
    return [
        f"{np.mean([abs(run.share - truth) for run in runs]):.3f}",
        f"{max(run.high - run.low for run in runs):.2f}",
        f"{np.mean([run.low <= truth <= run.high for run in runs]):.0%}",
    ]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|" + "---|" * len(cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--designs", nargs="+", default=DESIGNS)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    arguments = parser.parse_args()
    encoder = CachedEncoder(arguments.model)
    print_header("Set", "Design", "New", *COLUMNS, "Error", "Widest interval", "Holds the truth")
    for name in arguments.sets:
        queries = LabelledSet(arguments.data / name / "queries.jsonl", encoder)
        for design in arguments.designs:
            for new in NEW_SHARES:
                runs = [
                    measure_coverage(
                        *queries.sides(queries.draw(design, new, seed)), np.random.default_rng(seed)
                    )
                    for seed in range(arguments.seeds)
                ]
                print_row(name, design, f"{new:.0%}", *verdicts(runs), *accuracy(runs, new))


if __name__ == "__main__":
    main()
