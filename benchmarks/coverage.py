"""The verdict on eval sets as teams have them: python -m benchmarks.coverage DATA [--shipped]"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

from benchmarks.outcomes import Outcome, fit_of, outcome, print_header, print_outcomes, print_row
from benchmarks.reviewing import review, rulings_on
from benchmarks.scenarios import SETS
from benchmarks.teams import (
    CUT,
    WRITTEN,
    Case,
    Domain,
    load,
    random_samples,
    sampled_case,
    team_cases,
    two_draws,
)
from benchmarks.tuning import fit, trials_of
from evaldrift.drift.coverage import coverage_of
from evaldrift.drift.required_fit import Tuning

DOMAINS = CUT + WRITTEN
KINDS = ("cut", "cut, 100 eval queries or fewer", "cut, refreshed", "written", "all, reviewed")


def unaided(case: Case, tuning: Tuning) -> Outcome:
    return outcome(case, coverage_of(fit_of(case), (), tuning))


def reviewed(case: Case, tuning: Tuning) -> Outcome:
    """Last month's traffic is reviewed, and this month's is judged."""
    earlier, later = two_draws(case)
    phrases = []
    # A handful of rows, which is all that some written sets can spare, may hold no topic.
    if len(earlier.prod) >= 20:
        found = fit_of(earlier)
        phrases = review(earlier, found.topics.row_topic, coverage_of(found, (), tuning))
    found = fit_of(later)
    rulings = rulings_on(later, found.topics.row_topic, phrases)
    return outcome(later, coverage_of(found, rulings, tuning))


def runs_on(domain: Domain, tunings: dict[str, Tuning]) -> Iterator[tuple[str, str, Outcome]]:
    for case in team_cases(domain):
        is_cut = not domain.written
        among = is_cut, is_cut and case.size <= 100, case.style == "refreshed", not is_cut, False
        kinds = [kind for kind, is_among in zip(KINDS, among, strict=True) if is_among]
        for title, tuning in tunings.items():
            run = unaided(case, tuning)
            yield from ((title, kind, run) for kind in (*kinds, domain.name))
            yield title, "all, reviewed", reviewed(case, tuning)
    for case in random_samples(domain):
        for title, tuning in tunings.items():
            yield title, "random sample", unaided(case, tuning)
    for new in (0, 0.35) if domain.name in SETS else ():
        for case in (sampled_case(domain, new, seed) for seed in range(100)):
            for title, tuning in tunings.items():
                yield title, f"{domain.name}, 500 v 2,000, {new:.0%} new", unaided(case, tuning)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--shipped", action="store_true", help="skip the tuning")
    arguments = parser.parse_args()
    tunings = {name: {"Shipped constants": Tuning()} for name in DOMAINS}
    if not arguments.shipped:
        trials = trials_of(arguments.data)
        print_header("Tuned without", *vars(Tuning()))
        print_row("none", *astuple(fit(trials)))
        for name in DOMAINS:
            tunings[name]["Each domain left out"] = tuning = fit(trials, name)
            print_row(name, *astuple(tuning))

    tables = defaultdict(lambda: {name: [] for name in (*KINDS, *DOMAINS)})
    for name in DOMAINS:
        for title, kind, run in runs_on(load(arguments.data, name), tunings[name]):
            tables[title].setdefault(kind, []).append(run)
    for title, groups in tables.items():
        print(f"\n{title}")
        print_outcomes(groups)


if __name__ == "__main__":
    main()
