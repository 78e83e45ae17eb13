"""Time and memory of coverage, topics and names: python -m benchmarks.measure_speed DATA"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

from benchmarks.outcomes import print_header, print_row
from benchmarks.query_sets import CachedEncoder
from benchmarks.scenarios import LabelledSet
from evaldrift.drift.ledger import build_ledger
from evaldrift.drift.sides import Side
from evaldrift.models.vectors import unit


def seconds(queries: LabelledSet, n: int, m: int) -> float:
    """A third of the labels are new. A little noise makes every row distinct."""
    rng = np.random.default_rng(0)
    known = np.flatnonzero(queries.labels % 3)
    rows = np.concatenate([rng.choice(known, n), rng.integers(len(queries.labels), size=m)])
    noise = rng.standard_normal((n + m, queries.vectors.shape[1]), dtype=np.float32) / 200
    vectors, texts = unit(queries.vectors[rows] + noise), queries.texts[rows].tolist()
    del noise
    evals = Side(range(n), n, texts[:n], vectors=vectors[:n])
    prod = Side(range(m), m, texts[n:], vectors=vectors[n:])

    start = time.process_time()
    build_ledger(evals, prod, {}, None, 0)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    queries = LabelledSet(parser.parse_args().data / "clinc150" / "queries.jsonl", CachedEncoder())
    print_header("Eval", "Production", "CPU seconds, best of 3", "Peak memory of the process")
    for n, m in ((500, 2000), (5000, 50_000)):
        best = min(seconds(queries, n, m) for _ in range(3))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print_row(f"{n:,}", f"{m:,}", f"{best:.2f}", f"{peak:.2f} GB")


if __name__ == "__main__":
    main()
