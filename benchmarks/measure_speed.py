"""The coverage measures' time and memory: python -m benchmarks.measure_speed DATA"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

from benchmarks.coverage import print_header, print_row
from benchmarks.query_sets import CachedEncoder
from benchmarks.scenarios import LabelledSet
from evaldrift.drift.coverage import measure_coverage
from evaldrift.drift.topics import find_topics
from evaldrift.models.vectors import unit
from evaldrift.text.naming import name_groups


def seconds(queries: LabelledSet, n: int, m: int) -> float:
    """A third of the labels are new. A little noise makes every row distinct."""
    rng = np.random.default_rng(0)
    known = np.flatnonzero(queries.labels % 3)
    rows = np.concatenate([rng.choice(known, n), rng.integers(len(queries.labels), size=m)])
    noise = rng.standard_normal((n + m, queries.vectors.shape[1]), dtype=np.float32) / 200
    evals, prod = np.split(unit(queries.vectors[rows] + noise), [n])
    texts = queries.texts[rows].tolist()

    start = time.perf_counter()
    missing = find_topics(evals, prod, measure_coverage(evals, prod, rng), rng).missing
    name_groups([[texts[n + row] for row in g.prod_rows] for g in missing], texts, private=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    queries = LabelledSet(parser.parse_args().data / "clinc150" / "queries.jsonl", CachedEncoder())
    print_header("Eval", "Production", "Seconds, best of 3", "Peak memory of the process")
    for n, m in ((500, 2000), (5000, 50_000)):
        best = min(seconds(queries, n, m) for _ in range(3))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print_row(f"{n:,}", f"{m:,}", f"{best:.2f}", f"{peak:.2f} GB")


if __name__ == "__main__":
    main()
