"""The weighted score and `refresh`: python -m benchmarks.remedies DATA [--seeds N]"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.outcomes import FRESH, fit_of, mean, measured, print_header, print_row
from benchmarks.reviewing import ledger_of
from benchmarks.scenarios import SETS, sampled
from benchmarks.teams import Case, Domain, encoder_of, load, sampled_case, two_draws
from evaldrift.drift.refresh import RefreshOptions, propose
from evaldrift.drift.weighted_score import TrafficWeights, weighted_score
from evaldrift.models import DEFAULT_MODEL
from evaldrift.records import ReadStats, Traffic
from evaldrift.text.masking import mask_personal


def weighting(domain: Domain, seed: int) -> dict[str, float]:
    """Skewed traffic, where the three busiest labels score 0.4 and the rest 0.9."""
    case = Case(domain, "skewed", 500, seed, *sampled(domain.labels, 0, seed, skewed=True))
    busiest = np.argsort(-np.bincount(domain.labels[case.prod]))[:3]
    scores = np.where(np.isin(domain.labels, busiest), 0.4, 0.9)
    truth = scores[case.prod].mean()
    found = weighted_score(scores[case.evals], TrafficWeights(*case.sides, measured(case)))
    return {
        "Error of the plain mean": abs(scores[case.evals].mean() - truth),
        "Error of the weighted score": abs(found.mean - truth),
        "Its 95% interval holds": found.low <= truth <= found.high,
    }


def refreshed(case: Case, count: int | None) -> Case:
    """With the queries that `refresh` proposes added to the eval set."""
    ledger = ledger_of(case, fit_of(case).topics.row_topic, measured(case))
    texts, n = tuple(ledger.prod.texts), len(case.prod)
    traffic = Traffic(texts, tuple(range(n)), (None,) * n, n, None, ReadStats("", {}, n, n, {}))
    proposal = propose(ledger, traffic, RefreshOptions(count), encoder_of(DEFAULT_MODEL), 0)
    rows = dict(zip(map(mask_personal, texts), case.prod, strict=True))
    return replace(case, evals=np.r_[case.evals, [rows[pick.query] for pick in proposal.picks]])


def picks(domain: Domain, seed: int) -> dict[str, float]:
    """500 against 2,000, of which 35% is new."""
    case = sampled_case(domain, 0.35, seed)
    fifty, other = refreshed(case, 50), two_draws(refreshed(case, None))[0]
    reads = measured(other).uncovered.mean()
    return {
        "50 picks: new traffic whose label they reach": 1 - fifty.uncovered[case.uncovered].mean(),
        "No count given: picks": len(other.evals) - len(case.evals),
        "Then, on other traffic: uncovered share": reads,
        "Then, on other traffic: true share": other.uncovered.mean(),
        "Then, on other traffic: Fresh": reads <= FRESH,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=30)
    arguments = parser.parse_args()
    domains = [load(arguments.data, name) for name in SETS]
    print_header(f"Mean of {arguments.seeds} seeds", *SETS)
    for measure in (weighting, picks):
        runs = [[measure(domain, seed) for seed in range(arguments.seeds)] for domain in domains]
        for name in runs[0][0]:
            print_row(name, *(mean([run[name] for run in own], ".3f") for own in runs))


if __name__ == "__main__":
    main()
