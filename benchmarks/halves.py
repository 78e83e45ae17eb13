"""Two random halves of one set should not fail: python -m benchmarks.halves DATA"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.outcomes import print_header, print_row
from benchmarks.query_sets import CachedEncoder, read
from benchmarks.teams import CUT
from evaldrift.drift.assessment import DriftOutcome, judge_drift
from evaldrift.drift.checks import DriftOptions
from evaldrift.drift.sides import Side

SETS = (*(f"{name}/queries" for name in (*CUT, "arena-hard", "bing-covid")), "xsid/en", "xsid/zh")
SIZES, SEEDS = (100, 500), 20


def judged(texts: np.ndarray, size: int, seed: int, encoder: CachedEncoder) -> DriftOutcome:
    drawn = np.random.default_rng(seed).permutation(texts)[: 2 * size]
    ids = list(map(str, range(size)))
    sides = (Side(range(size), size, half.tolist(), ids=ids) for half in np.split(drawn, 2))
    return judge_drift(*sides, DriftOptions(), encoder, 0)


def main(data: Path) -> None:
    encoder = CachedEncoder()
    print_header("Set", "A side", f"Verdicts of {SEEDS}", "Failed checks")
    for name in SETS:
        texts = read(data / f"{name}.jsonl")
        texts = np.random.default_rng(0).permutation(texts)[:3000]
        for size in (min(most, len(texts) // 2) for most in SIZES):
            runs = [judged(texts, size, seed, encoder) for seed in range(SEEDS)]
            verdicts = Counter(run.drift.verdict for run in runs)
            failed = Counter(x.name for run in runs for x in run.checks if x.status == "fail")
            cells = (", ".join(f"{n} {x}" for x, n in c.most_common()) for c in (verdicts, failed))
            print_row(name.removesuffix("/queries"), size, *cells)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
