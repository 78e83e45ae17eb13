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
from evaldrift.models.vectors import random_generator

FRESH, STALE = 1 / 7, 0.25  # the verdict's lines
GOOD, BAD = 0.10, 0.35  # true shares


class Outcome(NamedTuple):
    truth: float
    share: float = np.nan  # NaN is `unknown`
    low: float = np.nan
    high: float = np.nan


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
    return Outcome(truth, found.share, found.low, found.high) if found else Outcome(truth)


def print_outcomes(groups: Mapping[str, Sequence[Outcome]]) -> None:
    verdicts = "Unknown", "Fresh", "Bad: Stale or worse", "Bad: Fresh", "Good: Stale or worse"
    print_header("Cases", "Runs", "Mean error", "Bias", *verdicts, "Interval holds", "Width")
    for name, runs in groups.items():
        truth, share, low, high = np.array(runs).T
        bad, good, known = share[truth >= BAD - 1e-9], share[truth <= GOOD], ~np.isnan(share)
        holds, error = ((low <= truth) & (truth <= high))[known], (share - truth)[known]
        flags = ~known, share <= FRESH, bad > STALE, bad <= FRESH, good > STALE, holds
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
