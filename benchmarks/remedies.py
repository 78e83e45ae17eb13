"""Topics, the weighted score and refresh picks: python -m benchmarks.remedies DATA [--seeds N]"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.query_sets import CachedEncoder
from benchmarks.scenarios import SETS, LabelledSet
from evaldrift.drift.coverage import measure_coverage
from evaldrift.drift.picks import pick_for_gaps
from evaldrift.drift.topics import find_topics
from evaldrift.drift.verdict import Verdict, verdict_of
from evaldrift.drift.weighting import Covered, weighted_score


def topics(queries: LabelledSet, seed: int) -> dict[str, float]:
    def top_five(design: str, new_share: float) -> tuple[np.ndarray, int]:
        drawn, rng = queries.draw(design, new_share, seed), np.random.default_rng(seed)
        sides = queries.sides(drawn)
        found = find_topics(*sides, measure_coverage(*sides, rng), rng).missing[:5]
        return drawn.is_new[[row for group in found for row in group.prod_rows]], drawn.is_new.sum()

    (listed, new), (sparse, _) = top_five("random", 0.35), top_five("sparse", 0.35)
    return {
        "Top five topics: queries that are truly new": listed.sum() / max(len(listed), 1),
        "Top five topics: share of the new queries": listed.sum() / new,
        "Top five topics, sparse design: truly new": sparse.sum() / max(len(sparse), 1),
        "Nothing new: runs that list no topic": not len(top_five("random", 0)[0]),
    }


def weighting(queries: LabelledSet, seed: int) -> dict[str, float]:
    """The skewed design, where the three busiest labels score 0.4 and the rest 0.9."""
    drawn, rng = queries.draw("skewed", 0, seed), np.random.default_rng(seed)
    busiest = np.argsort(-np.bincount(queries.labels[drawn.prod]))[:3]
    scores = np.where(np.isin(queries.labels, busiest), 0.4, 0.9)
    truth, (evals, prod) = scores[drawn.prod].mean(), queries.sides(drawn)
    found = weighted_score(
        scores[drawn.evals], Covered(evals, prod, measure_coverage(evals, prod, rng))
    )
    return {
        "Error of the plain mean": abs(scores[drawn.evals].mean() - truth),
        "Error of the weighted score": abs(found.mean - truth),
        "Its interval holds the truth": found.low <= truth <= found.high,
    }


def picks(queries: LabelledSet, seed: int) -> dict[str, float]:
    """As `refresh` does, pick from two thirds of the traffic and judge on the rest."""
    drawn, rng = queries.draw("random", 0.35, seed), np.random.default_rng(seed)
    evals = queries.vectors[drawn.evals]
    held_out, offered = np.split(rng.permutation(drawn.prod), [len(drawn.prod) // 3])
    picked = offered[pick_for_gaps(evals, queries.vectors[offered], 150, rng)]
    new_labels = queries.labels[drawn.prod[drawn.is_new]]
    refreshed = np.vstack([evals, queries.vectors[picked]])
    after = measure_coverage(refreshed, queries.vectors[held_out], rng)
    few = np.concatenate([drawn.evals, picked[:20]])
    return {
        "20 picks: true share afterwards": 1
        - np.isin(queries.labels[held_out], queries.labels[few]).mean(),
        "20 picks: uncovered share afterwards": measure_coverage(
            queries.vectors[few], queries.vectors[held_out], np.random.default_rng(seed)
        ).share,
        "50 picks: new traffic whose label they reach": np.isin(
            new_labels, queries.labels[picked[:50]]
        ).mean(),
        "150 picks: uncovered share afterwards": after.share,
        "150 picks: runs Aging or better": verdict_of(after) in (Verdict.FRESH, Verdict.AGING),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=40)
    arguments = parser.parse_args()
    encoder = CachedEncoder()
    sets = [LabelledSet(arguments.data / name / "queries.jsonl", encoder) for name in SETS]
    print(f"| Mean of {arguments.seeds} seeds | {' | '.join(SETS)} |\n|---|---|---|")
    for measure in (topics, weighting, picks):
        runs = [[measure(queries, seed) for seed in range(arguments.seeds)] for queries in sets]
        for name in runs[0][0]:
            means = (f"{np.mean([run[name] for run in of_set]):.3f}" for of_set in runs)
            print(f"| {name} | {' | '.join(means)} |", flush=True)


if __name__ == "__main__":
    main()
