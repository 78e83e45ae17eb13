"""The gate and `compare` under noise.

python -m benchmarks.noise DATA [--samples N]
"""

import argparse
import csv
from dataclasses import replace
from datetime import date
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.query_sets import CachedEncoder, read
from evaldrift.gate.baseline import BaselineInputs
from evaldrift.gate.comparison import compare_systems
from evaldrift.gate.options import GateOptions
from evaldrift.gate.release import judge_gate
from evaldrift.gate.scored_run import EvalInputs
from evaldrift.policy import Policy, decide
from evaldrift.records import EvalQuery, EvalSet, ReadStats, ResultRow, Results
from evaldrift.text.prepare import prepare

TODAY = date(2026, 1, 1)
STATS = ReadStats("in memory", {}, 0, 0, {})
NO_FLOOR = GateOptions(min_score={"*": 0})
VICUNA = "vicuna-13b-v1.5-togetherai", "vicuna-13b-v1.5"
FUSECHAT = "FuseChat-Llama-3.1-8B-Instruct", "FuseChat-Llama-3.2-3B-Instruct"
CLAUDE = "claude-2.1", "claude-2.1_concise"


def results(scores, clusters=None):
    """`scores` has a column for each query, and a row for each trial if there are several."""
    rows = [
        ResultRow("simulated", str(n), scores={"score": float(x)}, cluster=clusters and clusters[n])
        for trial in np.atleast_2d(scores)
        for n, x in enumerate(trial)
    ]
    return Results(tuple(rows), STATS)


def releases(runs, clusters=None, options=GateOptions(), evals=EvalInputs(), encoder=None):  # noqa: B008
    """Gate each run in turn, with state. Yield its decision and its figures."""
    earlier = BaselineInputs(TODAY)
    for scores in runs:
        found = judge_gate(results(scores, clusters), evals, earlier, options, encoder, 0)
        decision = decide(found.checks, Policy(TODAY))
        if not any(c.group == "regression" and c.status == "fail" for c in decision.checks):
            earlier = replace(earlier, stored=found.baselines, clustering=found.clustering)
        yield decision, found.gates[0]


def fives(n):
    return [str(5 * i // n) for i in range(n)]


def flaky_judge(seed, runs, *, together=False, trials=1):
    """Which runs are blocked, when 54 of 60 queries truly pass and 5% of verdicts flip."""
    rng = np.random.default_rng(seed)
    truth = np.arange(60) >= 6 if together else rng.permutation(60) >= 6
    verdicts = truth ^ (rng.random((runs + 1, trials, 60)) < 0.05)
    return [bool(decision.exit_code) for decision, _ in releases(verdicts, fives(60))][1:]


def slide(seed):
    """Whether 4 more broken tests of 60 in each run are blocked by the second."""
    order = np.random.default_rng(seed).permutation(60)
    runs = [order >= broken for broken in (0, 4, 8)]
    return any(decision.exit_code for decision, _ in releases(runs, fives(60)))


def cluster_drop(seed, drop):
    """Noise of 0.05 on both runs, and the first cluster of 12 loses `drop`."""
    rng = np.random.default_rng(seed)
    runs = rng.uniform(0.7, 0.85, 60) + rng.normal(0, 0.05, (2, 60))
    runs[1, :12] -= drop
    _, (decision, _) = releases(runs.clip(0, 1), fives(60), NO_FLOOR)
    return any(c.status == "fail" and (not drop or c.cluster == "0") for c in decision.checks)


class AlpacaEval:
    def __init__(self, folder):
        with (folder / "scores.csv").open() as lines:
            rows = list(csv.DictReader(lines))
        self.scores = {
            name: np.array([float(row[name] or "nan") for row in rows])
            for name in list(rows[0])[1:]
        }
        self.texts = read(folder / "queries.jsonl")
        self.vectors = CachedEncoder().encode(prepare(self.texts.tolist())[0])

    def draw(self, pair, n, seed):
        """Both systems' scores on `n` random queries, and those as the eval set."""
        table = np.array([self.scores[name] for name in pair])
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(table.sum(0))))[:n]
        queries = tuple(EvalQuery(text, str(i)) for i, text in enumerate(self.texts[rows]))
        return table[:, rows], EvalInputs(EvalSet(queries, STATS), eval_vectors=self.vectors[rows])

    def gate(self, pair, n, seed):
        """Whether it is blocked, and whether a fall of 5 points reads as a pass."""
        runs, evals = self.draw(pair, n, seed)
        _, (decision, gate) = releases(runs, None, NO_FLOOR, evals)
        return bool(decision.exit_code), gate.delta <= -0.05 and decision.status(None) == "pass"

    def winner(self, pair, n, seed):
        runs, _ = self.draw(pair, n, seed)
        systems = dict(zip(pair, map(results, runs), strict=True))
        return compare_systems(systems, EvalInputs(), GateOptions(), None, 0)[0].winner


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--samples", type=int, default=500)
    arguments = parser.parse_args()
    seeds, alpaca = range(arguments.samples), AlpacaEval(arguments.data / "alpaca-eval")

    def show(title, *shares):
        print(title, *(f"{share:.1%}" for share in shares), sep=" | ", flush=True)

    print("Case | blocked | a fall of 5 points passed")
    for pair, n in ((VICUNA, 60), (VICUNA, 200), (FUSECHAT, 60), (CLAUDE, 200)):
        show(
            f"{' to '.join(pair)}, {n}", *np.mean([alpaca.gate(pair, n, s) for s in seeds], axis=0)
        )
    print("\nFlaky judge | first run | 30th run | all 30")
    for title, options in (
        ("spread", {}),
        ("failures in one cluster", {"together": True}),
        ("three trials", {"trials": 3}),
    ):
        blocked = np.mean([flaky_judge(seed, 30, **options) for seed in seeds], axis=0)
        show(title, blocked[0], blocked[-1], blocked.mean())
    show("\n4 more of 60 broken a run, blocked by the second", np.mean(list(map(slide, seeds))))
    for drop in (0, 0.15):
        show(f"Drop of {drop} in a cluster of 12", np.mean([cluster_drop(s, drop) for s in seeds]))

    show(
        "\nCompare picks FuseChat 8B",
        np.mean([alpaca.winner(FUSECHAT, 200, s) == FUSECHAT[0] for s in seeds]),
    )
    wrong = {}
    for pair in combinations(alpaca.scores, 2):
        worse = min(pair, key=lambda name: np.nanmean(alpaca.scores[name]))
        wrong[pair] = np.mean([alpaca.winner(pair, 200, seed) == worse for seed in seeds])
    show(
        f"Compare names the worse: mean, and most ({max(wrong, key=wrong.get)})",
        np.mean(list(wrong.values())),
        max(wrong.values()),
    )


if __name__ == "__main__":
    main()
