"""Time and peak memory of sampling a large log: python -m benchmarks.large_logs

Each log is read in a fresh process. The targets are 1.5 GB for the large log, and at most
12 times the time of a log one tenth its size.
"""

from __future__ import annotations

import argparse
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import orjson

from evaldrift.readers import ReadOptions, read_traffic
from evaldrift.records import SourceFile

START = datetime(2025, 3, 1, tzinfo=UTC)
WORDS = [
    "how",
    "do",
    "I",
    "find",
    "change",
    "renew",
    "cancel",
    "share",
    "my",
    "pass",
    "card",
    "plan",
    "helmet",
    "lock",
    "receipt",
]
MAX_GB, MAX_RATIO = 1.5, 12


def write_log(path: Path, rows: int, traced: bool, rich: bool) -> None:
    rng = random.Random(0)
    with path.open("wb") as log:
        for number in range(rows):
            row: dict[str, object] = {
                "timestamp": START + timedelta(seconds=number // 2),
                "query": f"{' '.join(rng.choices(WORDS, k=9))} {number}",
            }
            if traced:
                row |= {"trace_id": f"{rng.getrandbits(128):032x}", "reranker_score": rng.random()}
            if rich:
                row |= {
                    "user_id": f"u{rng.randrange(100_000)}",
                    "session_id": f"s{number // 3}",
                    "answer": " ".join(rng.choices(WORDS, k=40)),
                    "feedback": rng.choice(["up", "down", *[None] * 8]),
                }
            log.write(orjson.dumps(row) + b"\n")


def read_log(path: Path) -> None:
    files = [SourceFile(path, path.name)]
    traffic = read_traffic(files, ReadOptions(), start=START, end=None, sample_size=5000, seed=0)
    unit = 1 if sys.platform == "darwin" else 1024
    print(traffic.in_window, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)


def measure(rows: int, traced: bool, rich: bool, runs: int) -> tuple[float, float]:
    """The median seconds and the highest gigabytes."""
    seconds, peaks = [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.jsonl")
        write_log(path, rows, traced, rich)
        for _ in range(runs):
            began = time.perf_counter()
            command = [sys.executable, "-m", "benchmarks.large_logs", "--read", str(path)]
            read, peak = map(int, subprocess.check_output(command).split())
            seconds.append(time.perf_counter() - began)
            peaks.append(peak / 1e9)
            if read != rows:
                raise SystemExit(f"Only {read:,} of {rows:,} rows were read.")
    print(f"{rows:>10,} rows  {statistics.median(seconds):6.1f} s  {max(peaks):.2f} GB")
    return statistics.median(seconds), max(peaks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--traced", action="store_true", help="add trace ids and reranker scores")
    parser.add_argument("--rich", action="store_true", help="add users, answers and ratings")
    parser.add_argument("--read", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.read:
        read_log(arguments.read)
        return 0
    small, _ = measure(arguments.rows // 10, arguments.traced, arguments.rich, arguments.runs)
    large, peak = measure(arguments.rows, arguments.traced, arguments.rich, arguments.runs)
    print(f"time ratio {large / small:.1f} (target {MAX_RATIO}), {peak:.2f} GB (target {MAX_GB})")
    return int(large / small > MAX_RATIO or peak > MAX_GB)


if __name__ == "__main__":
    sys.exit(main())
