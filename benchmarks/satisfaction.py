"""Blind spots and the correlation, on public queries with simulated ratings and eval scores.

python -m benchmarks.satisfaction DATA [--seeds N]
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.query_sets import CachedEncoder
from benchmarks.scenarios import SETS, LabelledSet
from evaldrift.drift.ledger import build_ledger
from evaldrift.drift.sides import Side
from evaldrift.satisfaction.ratings import correlation_of, rated_worse, ratings_by_topic

ROWS, RATED, EVALS, SPOT = 5000, 0.2, 300, 0.05


def trial(queries, seed):
    """One draw of traffic, in which one label that the eval set tests is 5%, under each story."""
    rng, labels = np.random.default_rng(seed), queries.labels
    evals, rest = np.split(rng.permutation(len(labels)), [EVALS])
    spot, busy = labels[evals[0]], round(SPOT * ROWS)
    own, others = rest[labels[rest] == spot], rest[labels[rest] != spot]
    prod = np.concatenate([rng.choice(own, busy, replace=len(own) < busy), others[: ROWS - busy]])
    sides = (
        Side(
            range(len(rows)), len(rows), queries.texts[rows].tolist(), vectors=queries.vectors[rows]
        )
        for rows in (evals, prod)
    )
    topics = build_ledger(*sides, {}, None, seed).topics

    def by_topic(eval_levels, user_levels, true_or_false=False):
        """Each label has a level. A rating is a coin toss at it, and a score is it with noise."""
        good = (rng.random(ROWS) < user_levels[labels[prod]]).astype(float)
        good[rng.random(ROWS) >= RATED] = np.nan
        levels = eval_levels[labels[evals]]
        scores = rng.random(EVALS) < levels if true_or_false else rng.normal(levels, 0.1).clip(0, 1)
        return ratings_by_topic(topics, good, scores.astype(float))

    def is_positive(found):
        return correlation_of(found, 1).low > 0

    even, varied, unrelated = (
        np.full(labels.max() + 1, 0.85),
        *rng.uniform(0.4, 1, (2, labels.max() + 1)),
    )
    named = rated_worse(by_topic(even, np.where(np.arange(len(even)) == spot, 0.4, even)))
    return {
        "Blind spot named": any(
            np.mean(labels[prod[x.topic.prod_rows]] == spot) > 0.5 for x in named
        ),
        "One named where there is none": bool(rated_worse(by_topic(even, even))),
        "Ratings follow scores: interval above 0": is_positive(by_topic(varied, varied)),
        "The same, with true/false scores": is_positive(by_topic(varied, varied, True)),
        "Independent: interval above 0": is_positive(by_topic(varied, unrelated)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds, encoder = (
        range(arguments.first_seed, arguments.first_seed + arguments.seeds),
        CachedEncoder(),
    )
    for name in SETS:
        queries = LabelledSet(arguments.data / name / "queries.jsonl", encoder)
        runs = [trial(queries, seed) for seed in seeds]
        for story in runs[0]:
            print(
                name, story, f"{np.mean([run[story] for run in runs]):.1%}", sep=" | ", flush=True
            )


if __name__ == "__main__":
    main()
