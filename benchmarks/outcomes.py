"""A case's estimate beside its truth, and tables of them."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from benchmarks.teams import Case, Domain
from evaldrift.drift.coverage import Coverage, coverage_of
from evaldrift.drift.required_fit import Tuning
from evaldrift.drift.topic_fit import EvalFit, TopicCentres, find_centres, measure_fit
from evaldrift.drift.topics import find_topics
from evaldrift.drift.verdict import verdict_of
from evaldrift.models.vectors import random_generator

FRESH, STALE = 1 / 7, 0.25  # the verdict's lines
GOOD, BAD = 0.10, 0.35  # true shares


class Outcome(NamedTuple):
    truth: float
    share: float = np.nan  # NaN is `unknown`
    low: float = np.nan
    high: float = np.nan
    is_red: bool = False
    beyond_chance: float = np.nan  # the true share, less what a random sample would leave


def fit_of(case: Case) -> EvalFit:
    centres = _centres(case.domain, tuple(case.prod.tolist()))
    return measure_fit(case.domain.vectors[case.evals], centres)


@lru_cache(maxsize=8)
def _centres(domain: Domain, rows: tuple[int, ...]) -> TopicCentres:
    """Cases in a row often share their traffic."""
    prod = domain.vectors[list(rows)]
    return find_centres(prod, find_topics(prod, random_generator(0, "topics")))


def measured(case: Case) -> Coverage:
    return coverage_of(fit_of(case), (), Tuning())


def outcome(case: Case, coverage: Coverage) -> Outcome:
    truth, found = float(case.uncovered.mean()), coverage.estimate
    shares = np.unique(case.domain.labels[case.prod], return_counts=True)[1] / len(case.prod)
    beyond_chance = truth - float(shares @ (1 - shares) ** len(case.evals))
    if not found:
        return Outcome(truth, beyond_chance=beyond_chance)
    is_red = verdict_of(coverage).is_red
    return Outcome(truth, found.share, found.low, found.high, is_red, beyond_chance)


def print_outcomes(groups: Mapping[str, Sequence[Outcome]]) -> None:
    verdicts = "Unknown", "Fresh", "Red", "Clearly bad: red", "Bad: Fresh", "Good: red"
    print_header("Cases", "Runs", "Mean error", "Bias", *verdicts, "Interval holds", "Width")
    for name, runs in groups.items():
        truth, share, low, high, red, beyond_chance = np.array(runs).T
        is_bad, known = truth >= BAD - 1e-9, ~np.isnan(share)
        holds, error = ((low <= truth) & (truth <= high))[known], (share - truth)[known]
        flags = [
            ~known,
            share <= FRESH,
            red,
            red[is_bad & (beyond_chance >= 0.2)],
            share[is_bad] <= FRESH,
            red[truth <= GOOD],
            holds,
        ]
        errors, rates = [mean(abs(error), ".3f"), mean(error, "+.2f")], map(mean, flags)
        print_row(name, len(runs), *errors, *rates, mean((high - low)[known], ".2f"))


def mean(values: Sequence[float] | np.ndarray, form: str = ".1%") -> str:
    return format(np.mean(values), form) if len(values) else "–"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))
