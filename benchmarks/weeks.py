"""The verdict from week to week, with a state: python -m benchmarks.weeks DATA [--seeds N]

Each product has a month of four 500-row weeks, and then a week or more of some story.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np

from benchmarks.outcomes import STALE, mean, print_header, print_row
from benchmarks.teams import STYLES, Domain, encoder_of, eval_rows, load
from evaldrift.drift.assessment import DriftOutcome, judge_drift
from evaldrift.drift.checks import NEW_TOPIC, DriftOptions
from evaldrift.drift.memory import TrafficMemory
from evaldrift.drift.past_and_present import Past
from evaldrift.drift.sides import Side
from evaldrift.drift.verdict import Verdict
from evaldrift.models import DEFAULT_MODEL

DOMAINS = ("banking77", "clinc150", "hwu64", "vira", "squad")
WEEK = 500
FIRST_SUNDAY = date(2026, 1, 4)
# Each story's share of new traffic, and whether that is on one label or on many.
STORIES = {
    "one new, 5%": (0.05, "one"),
    "one new, 10%": (0.10, "one"),
    "many new, 20%": (0.20, "many"),
    "many new, 35%": (0.35, "many"),
}
Figure = tuple[str, float]  # what was measured, and one value of it


@dataclass
class Product:
    """One draw of a domain's labels and rows. Some labels are kept for new traffic."""

    domain: Domain
    rng: np.random.Generator
    month: np.ndarray
    later: np.ndarray  # more rows of the month's labels
    new: dict[str, np.ndarray]

    def evals(self, style: str, size: int, *, tests_new: bool = False) -> np.ndarray:
        pool = self.later[-max(size, len(self.later) // 2) :]
        if tests_new:
            pool = self.rng.permutation(np.r_[pool, self.new["many"][::2]])
        return eval_rows(self.domain, style, size, pool, pool[: max(size, 1000)])

    def usual(self, evals: np.ndarray, week: int, size: int = WEEK) -> np.ndarray:
        """Weeks share no row until the domain runs out of them."""
        rows = self.later[~np.isin(self.later, evals)]
        return np.roll(rows, -week * WEEK)[:size]

    def with_new(self, evals: np.ndarray, week: int, share: float, which: str) -> np.ndarray:
        unseen = self.new[which][~np.isin(self.new[which], evals)]
        new = self.rng.permutation(unseen)[: round(share * WEEK)]
        return np.r_[self.usual(evals, week, WEEK - len(new)), new]

    def new_mix(self, evals: np.ndarray) -> np.ndarray:
        """A quarter of the old labels become three times as busy."""
        labels = self.domain.labels
        rows = self.later[~np.isin(self.later, evals)]
        weights = np.where(self.rng.random(labels.max() + 1) < 0.25, 3.0, 1.0)[labels[rows]]
        return self.rng.choice(rows, WEEK, replace=False, p=weights / weights.sum())

    def is_new(self, rows: np.ndarray) -> np.ndarray:
        return np.isin(rows, np.concatenate(list(self.new.values())))

    def run(
        self, evals: np.ndarray, rows: np.ndarray, week: int, memory: TrafficMemory | None
    ) -> DriftOutcome:
        sunday = FIRST_SUNDAY + timedelta(weeks=week)
        end = datetime.combine(sunday, time(), UTC).timestamp()
        times = (end - self.rng.random(len(rows)) * 7 * 86_400).tolist()
        texts = self.domain.texts
        eval_side = Side(range(len(evals)), len(evals), list(texts[evals]), ids=list(texts[evals]))
        prod = Side(range(len(rows)), len(rows), list(texts[rows]), times=times)
        past = Past(sunday, max(times), memory, is_kept=True)
        encoder = encoder_of(DEFAULT_MODEL)
        return judge_drift(eval_side, prod, DriftOptions(), encoder, 0, past=past)

    def first_month(self, evals: np.ndarray) -> DriftOutcome:
        outcome = DriftOutcome()
        for week, rows in enumerate(self.month.reshape(4, WEEK)):
            outcome = self.run(evals, rows, week, outcome.memory)
        return outcome


def product_of(domain: Domain, seed: int) -> Product:
    rng, labels = np.random.default_rng(seed), domain.labels
    counts = np.bincount(labels)
    order = rng.permutation(len(counts))
    one = next(x for x in order if WEEK // 10 <= counts[x] <= len(labels) // 8)
    many = order[: np.searchsorted(np.cumsum(counts[order]), 0.14 * len(labels)) + 1]
    old = rng.permutation(np.flatnonzero(~np.isin(labels, [one, *many])))
    new = {
        "one": np.flatnonzero(labels == one),
        "many": rng.permutation(np.flatnonzero(np.isin(labels, many))),
    }
    return Product(domain, rng, old[: 4 * WEEK], old[4 * WEEK :], new)


def announced(outcome: DriftOutcome) -> bool:
    return any(x.identity.kind == NEW_TOPIC and x.status == "warn" for x in outcome.checks)


def is_red(outcome: DriftOutcome) -> bool:
    return Verdict(outcome.drift.verdict).is_red


def new_share_figures(outcome: DriftOutcome, story: str, truth: float) -> Iterator[Figure]:
    new = outcome.drift.new
    yield f"New share read: {story}", new.share
    yield "New share: mean error", abs(new.share - truth)
    yield "New share: interval holds", new.low <= truth <= new.high
    yield "New share: interval width", new.high - new.low


def unchanged(product: Product, evals: np.ndarray, month: DriftOutcome) -> Iterator[Figure]:
    shares, last = [], month
    for week in range(4):
        outcome = product.run(evals, product.usual(evals, week), 4 + week, last.memory)
        shares.append(outcome.drift.uncovered.share)
        yield "Unchanged: verdict changes", outcome.drift.verdict != last.drift.verdict
        yield "Unchanged: new-topic warns", announced(outcome)
        yield "Unchanged: has an expiry date", outcome.drift.expires is not None
        yield "Unchanged: red", is_red(outcome)
        yield from new_share_figures(outcome, "unchanged", 0)
        last = outcome
    yield "Unchanged: spread of the share", np.std(shares, ddof=1)


def changed(product: Product, evals: np.ndarray, month: DriftOutcome) -> Iterator[Figure]:
    for week in range(2):
        outcome = product.run(evals, product.new_mix(evals), 4, month.memory)
        yield "New mix: new-topic warns", announced(outcome)
        yield from new_share_figures(outcome, "new mix", 0)
        before = product.run(evals, product.usual(evals, week), 4, month.memory).drift.uncovered
        for story, (share, which) in STORIES.items():
            rows = product.with_new(evals, week, share, which)
            outcome = product.run(evals, rows, 4, month.memory)
            is_new = product.is_new(rows)
            yield from new_share_figures(outcome, story, is_new.mean())
            fall = before.share - outcome.drift.uncovered.share
            yield "Untested traffic added: share falls over 3 points", fall > 0.03
            if which == "one":
                topics = [x for x in outcome.drift.ledger if x.first_seen and x.status == "missing"]
                is_named = any(is_new[topic.prod_rows].mean() > 0.5 for topic in topics)
                yield f"Named: {story}", announced(outcome) and is_named


def any_eval_set(product: Product, seed: int) -> Iterator[Figure]:
    style, size = STYLES[seed % 4], (50, 2000, 500, 100)[(seed + seed // 4) % 4]
    evals = product.evals(style, min(size, len(product.later) // 2))
    month = product.first_month(evals)
    for week in range(2):
        rows = product.with_new(evals, week, 0.35, "many")
        outcome = product.run(evals, rows, 4, month.memory)
        yield "35% new: red, any eval set", is_red(outcome)
        yield f"35% new: red, {size:,} eval queries", is_red(outcome)


def tested_already(product: Product) -> Iterator[Figure]:
    evals = product.evals("even", 2 * (product.domain.labels.max() + 1), tests_new=True)
    month = product.first_month(evals)
    outcome = product.run(evals, product.with_new(evals, 0, 0.35, "many"), 4, month.memory)
    if not is_red(month):
        yield "35% new that two eval queries a label test: red", is_red(outcome)


def drifting(product: Product, evals: np.ndarray, month: DriftOutcome) -> Iterator[Figure]:
    """Two more points are new each week, until the verdict is red and the truth is past 25%."""
    labels = product.domain.labels
    at_first = np.mean(~np.isin(labels[product.month], labels[evals]))
    if at_first > STALE or is_red(month):
        return
    crossing = next(n for n in range(1, 14) if at_first + 0.02 * n * (1 - at_first) > STALE)
    outcomes = [month]
    while not is_red(outcomes[-1]) and len(outcomes) <= 20:
        week = len(outcomes)
        rows = product.with_new(evals, week, 0.02 * week, "many")
        outcomes.append(product.run(evals, rows, 3 + week, outcomes[-1].memory))
    red_week = len(outcomes) - 1
    yield "Drift: red within three weeks of 25%", red_week <= crossing + 3
    yield "Drift: weeks from 25% to red", red_week - crossing
    ahead = outcomes[max(red_week - 4, 0)].drift
    yield "Drift: has a range four weeks before the red", ahead.expires is not None
    if ahead.expires:
        red_day = str(FIRST_SUNDAY + timedelta(weeks=3 + red_week))
        week_before = str(FIRST_SUNDAY + timedelta(weeks=2 + red_week))
        holds = ahead.expires_earliest <= red_day and week_before < ahead.expires_latest
        yield "Drift: that range holds the week of the red", holds


def figures_of(data: Path, job: tuple[str, int]) -> list[Figure]:
    name, seed = job
    product = product_of(load(data, name, most=13_000), seed)
    evals = product.evals("even", 150)
    month = product.first_month(evals)
    return [
        *unchanged(product, evals, month),
        *changed(product, evals, month),
        *any_eval_set(product, seed),
        *tested_already(product),
        *drifting(product, evals, month),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--first-seed", type=int, default=200, help="tuning used those under 200")
    arguments = parser.parse_args()
    for name in DOMAINS:
        load(arguments.data, name, most=13_000)  # Embed once, before the workers start.
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    jobs = [(name, seed) for name in DOMAINS for seed in seeds]
    values = defaultdict(lambda: defaultdict(list))
    with Pool() as pool:
        found = pool.map(partial(figures_of, arguments.data), jobs, 1)
    for (name, _), figures in zip(jobs, found, strict=True):
        for title, value in figures:
            values[title][name].append(value)
            values[title]["all"].append(value)
    print_header("Figure", "Runs", "All", *DOMAINS)
    for title, by_domain in sorted(values.items()):
        cells = [mean(by_domain[name], ".3f") for name in ("all", *DOMAINS)]
        print_row(title, len(by_domain["all"]), *cells)


if __name__ == "__main__":
    main()
