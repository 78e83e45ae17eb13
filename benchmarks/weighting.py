"""The score weighted by traffic, against the truth: python -m benchmarks.weighting DATA

Each intent has one article, made of five of its queries. A query's score is the reciprocal rank
of its article. The truth is the retriever's mean score on the traffic.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.outcomes import mean, measured, print_header, print_row
from benchmarks.teams import Case, Domain, eval_rows, load
from evaldrift.drift.weighted_score import TrafficWeights, weighted_score

DOMAINS = ("banking77", "clinc150", "hwu64")
TRAFFIC = 1500


def scores_by_retriever(domain: Domain, in_articles: list[np.ndarray]) -> dict[str, np.ndarray]:
    words = TfidfVectorizer()
    articles = words.fit_transform(" ".join(domain.texts[rows]) for rows in in_articles)
    centres = np.array([domain.vectors[rows].mean(axis=0) for rows in in_articles])
    similarities = {
        "TF-IDF": (words.transform(domain.texts) @ articles.T).toarray(),
        "dense": domain.vectors @ centres.T,
    }
    scores = {}
    for name, table in similarities.items():
        own = table[np.arange(len(table)), domain.labels]
        scores[name] = 1 / (table >= own[:, None]).sum(axis=1)
    return scores


def cases(domain: Domain, rows: np.ndarray, seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    rows = rng.permutation(rows)
    for size in (60, 200):
        yield Case(domain, "random", size, seed, rows[:size], rows[-TRAFFIC:])
    labels = domain.labels
    count = max(200, 2 * (labels.max() + 1))
    evals = eval_rows(domain, "even", count, rows, rows)
    rest = np.setdiff1d(rows, evals)
    # The traffic follows Zipf's law over the intents.
    chances = (1 / (1 + rng.permutation(labels.max() + 1)) / np.bincount(labels[rest]))[
        labels[rest]
    ]
    prod = rng.choice(rest, TRAFFIC, p=chances / chances.sum())
    yield Case(domain, "even", count, seed, evals, prod)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=200, help="tuning used those under 200")
    arguments = parser.parse_args()
    head = "Bias, plain", "Bias, weighted", "Error, plain", "Error, weighted", "Interval holds"
    print_header("Eval set", "Domain", "Retriever", *head)
    for name in DOMAINS:
        domain = load(arguments.data, name)
        in_articles = [np.flatnonzero(domain.labels == x)[:5] for x in np.unique(domain.labels)]
        rows = np.setdiff1d(np.arange(len(domain.labels)), np.concatenate(in_articles))
        retrievers, runs = scores_by_retriever(domain, in_articles), defaultdict(list)
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
            for case in cases(domain, rows, seed):
                weights = TrafficWeights(*case.sides, measured(case))
                for retriever, scores in retrievers.items():
                    truth, own = scores[case.prod].mean(), scores[case.evals]
                    found = weighted_score(own, weights)
                    run = own.mean() - truth, found.mean - truth, found.low <= truth <= found.high
                    runs[f"{case.style}, {case.size}", retriever].append(run)
        for (style, retriever), own in runs.items():
            *errors, holds = np.array(own).T
            biases = (f"{100 * error.mean():+.1f}" for error in errors)
            sizes = (f"{100 * np.sqrt((error**2).mean()):.1f}" for error in errors)
            print_row(style, name, retriever, *biases, *sizes, mean(holds, ".0%"))


if __name__ == "__main__":
    main()
