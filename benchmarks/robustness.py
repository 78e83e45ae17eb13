"""The verdict on awkward input: python -m benchmarks.robustness DATA [PART...]"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.outcomes import mean, measured, outcome, print_header, print_outcomes, print_row
from benchmarks.teams import (
    CUT,
    Case,
    awkward_cases,
    edits_that_mend_nothing,
    load,
    team_cases,
    thinned,
    two_draws,
)
from evaldrift.models import DEFAULT_MODEL

MODELS = (
    DEFAULT_MODEL,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
)


def some_teams(data: Path) -> Iterator[Case]:
    for name in CUT:
        yield from list(team_cases(load(data, name)))[::3]


def tabulate(cases: Iterable[tuple[str, Case]]) -> None:
    groups = defaultdict(list)
    for name, case in cases:
        groups[name].append(outcome(case, measured(case)))
    print_outcomes(groups)


def mixtures(data: Path) -> None:
    cases = (case for name in CUT for seed in range(3) for case in awkward_cases(data, name, seed))
    tabulate((case.style, case) for case in cases)


def thin(data: Path) -> None:
    sizes = 100, 150, 250, 300
    tabulate((f"{n} rows", thinned(case, n)) for case in some_teams(data) for n in sizes)


def repeats(data: Path) -> None:
    def zipf(case: Case) -> Case:
        times = np.random.default_rng(case.seed).zipf(2, len(case.prod)).clip(max=200)
        return replace(case, prod=np.repeat(case.prod, times))

    def flood(seed: int) -> Case:
        cases = awkward_cases(data, "banking77", seed)
        case = next(case for case in cases if case.style == "35% off-topic")
        return replace(case, prod=np.r_[case.prod[:650], case.prod[-1:].repeat(350)])

    tabulate(
        [
            *(("repeats by Zipf's law", zipf(case)) for case in list(some_teams(data))[::2]),
            *(("one off-topic query is 35%", flood(seed)) for seed in range(40)),
        ]
    )


def models(data: Path) -> None:
    tabulate(
        (f"dstc11, {model.partition('/')[2]}", case)
        for model in MODELS
        for case in team_cases(load(data, "dstc11", model))
    )


def adding(data: Path) -> None:
    """The change in the share when the eval set gains queries from last month's traffic."""
    rises = defaultdict(list)
    for case in some_teams(data):
        spare = two_draws(case)[0].prod
        spare, labels = np.random.default_rng(case.seed).permutation(spare), case.domain.labels
        tested = spare[np.isin(labels[spare], labels[case.evals])]
        before = measured(case).uncovered.mean()
        added = {"one": spare[:1], "twenty": spare[:20], "twenty on tested labels": tested[:20]}
        for name, rows in added.items():
            after = measured(replace(case, evals=np.r_[case.evals, rows])).uncovered.mean()
            rises[name].append(after - before)
    print_header("Eval queries added", "Runs", "Mean change", "Up over 0.02", "Over 0.05", "Most")
    for name, rise in rises.items():
        over = (mean(np.array(rise) > limit) for limit in (0.02, 0.05))
        print_row(name, len(rise), mean(rise, "+.3f"), *over, f"{max(rise):.2f}")


def no_better(data: Path) -> None:
    """The change in the share, without a state, from edits that should not lower it."""
    changes = defaultdict(list)
    for name in CUT:
        for seed in range(8):
            for title, before, after in edits_that_mend_nothing(data, name, seed):
                change = measured(after).uncovered.mean() - measured(before).uncovered.mean()
                changes[title].append(change)
    print_header("Edit", "Runs", "Mean change", "Falls over 3 points")
    for title, change in changes.items():
        print_row(title, len(change), mean(change, "+.3f"), mean(np.array(change) < -0.03))


PARTS = {part.__name__: part for part in (mixtures, thin, repeats, models, adding, no_better)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments.data)


if __name__ == "__main__":
    main()
