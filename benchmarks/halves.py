"""How often two random halves of one set fail the whole drift group.

python -m benchmarks.halves DATA
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.query_sets import CachedEncoder, read
from evaldrift.drift.assessment import judge_drift
from evaldrift.drift.checks import DriftOptions
from evaldrift.drift.sides import Side

# Queries a side, and seeds. None is half the set, or 5,000.
SIZES = ((30, 100), (100, 40), (None, 10))


def failed_checks(texts, size, seed, encoder):
    drawn = np.random.default_rng(seed).permutation(texts)[: 2 * size]
    sides = (Side(range(size), size, half.tolist()) for half in np.split(drawn, 2))
    return [
        c.name for c in judge_drift(*sides, DriftOptions(), encoder, 0).checks if c.status == "fail"
    ]


def main(data):
    encoder = CachedEncoder()
    paths = [data / name / "queries.jsonl" for name in ("arena-hard", "bing-covid")]
    for path in paths + sorted(data.glob("xsid/*.jsonl")):
        texts, cells = read(path), []
        for size, seeds in SIZES:
            size = size or min(len(texts) // 2, 5000)
            runs = [failed_checks(texts, size, seed, encoder) for seed in range(seeds)]
            names = Counter(name for run in runs for name in run)
            cells.append(f"{sum(map(bool, runs))} of {seeds} {dict(names) or ''}")
        print(path.parent.name, path.stem, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
