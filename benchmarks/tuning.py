"""Fitting the bar and the interval, on other seeds than those that are reported."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import differential_evolution
from scipy.special import expit

from benchmarks.outcomes import BAD, FRESH, GOOD, STALE, fit_of
from benchmarks.scenarios import SETS
from benchmarks.teams import (
    CUT,
    WRITTEN,
    Case,
    awkward_cases,
    load,
    sampled_case,
    team_cases,
    thinned,
)
from evaldrift.drift.coverage import LEAST_TRAFFIC, LEVEL, error_of
from evaldrift.drift.required_fit import (
    Tuning,
    best_fits,
    chance_missing,
    expected_fit,
    required_fit,
)

_SEEDS = (100, 200)  # the first of each run of them
_BARS = np.linspace(0, 1, 201)
_MINGLED = 9.0  # stands for the highest bar, which is not yet known


class Trial:
    """What is needed of a case to judge it at any bar."""

    def __init__(self, case: Case, is_teams: bool) -> None:
        found = fit_of(case)
        self.domain, self.is_teams, self.expected = case.domain.name, is_teams, expected_fit(found)
        self.fits = np.sort(found.by_row(best_fits(found, _MINGLED), np.inf))
        self.truth = float(case.uncovered.mean())
        self.losses = _losses(case, np.searchsorted(self.fits, _BARS) / len(self.fits))

    def margin_needed(self, tuning: Tuning) -> float:
        fits = np.where(self.fits == _MINGLED, tuning.highest_required, self.fits)
        chances = chance_missing(fits, required_fit(self.expected, tuning))
        noise, one = (error_of(chances, self.expected.thinness, margin) for margin in (0, 1))
        return (abs(np.mean(chances > 0.5) - self.truth) - noise) / (one - noise)


def trials_of(data: Path) -> list[Trial]:
    domains = [load(data, name) for name in CUT + WRITTEN]
    teams = [case for domain in domains for seed in _SEEDS for case in team_cases(domain, seed)]
    others = (case for case in _other_cases(data, teams) if len(case.prod) >= LEAST_TRAFFIC)
    return [*(Trial(case, True) for case in teams), *(Trial(case, False) for case in others)]


def fit(trials: Sequence[Trial], without: str | None = None) -> Tuning:
    used = [trial for trial in trials if without not in trial.domain.split("+")]
    # Smoothed over nearby bars, or the fit would chase single topics across the line.
    losses = gaussian_filter1d([trial.losses for trial in used], 2, mode="nearest")

    def loss(constants: np.ndarray) -> float:
        tuning = Tuning(*constants.tolist())
        bars = np.searchsorted(_BARS, [required_fit(trial.expected, tuning) for trial in used])
        return losses[np.arange(len(used)), bars].mean()

    best = differential_evolution(
        loss, [(0.6, 1), (0, 15), (0, 4)], seed=0, tol=0.001, polish=False
    )
    tuning = Tuning(*best.x.round(2).tolist())
    needed = defaultdict(list)
    for trial in used:
        if trial.is_teams:
            needed[trial.domain].append(trial.margin_needed(tuning))
    # Enough for the hardest domain seen, since the next may be harder than the usual one.
    margin = max(np.quantile(each, LEVEL) for each in needed.values())
    return replace(tuning, margin=round(float(margin), 2))


def _other_cases(data: Path, teams: Sequence[Case]) -> Iterator[Case]:
    yield from (thinned(case, 200) for case in teams[::5] if not case.domain.written)
    for name in CUT:
        for seed in (first + n for first in _SEEDS for n in range(2)):
            yield from awkward_cases(data, name, seed)
    for name in SETS:
        for seed in (first + n for first in _SEEDS for n in range(20)):
            yield from (sampled_case(load(data, name), new, seed) for new in (0, 0.35))


def _losses(case: Case, shares: np.ndarray) -> np.ndarray:
    """The error, and a price for each wrong verdict. Kinds with few cases weigh more."""
    truth, is_sampled = case.uncovered.mean(), case.style == "random"
    red, fresh = expit((shares - STALE) / 0.015), expit((FRESH - shares) / 0.015)
    losses = abs(shares - truth)
    if truth >= BAD:
        losses += (0.27 if is_sampled or case.style == "refreshed" else 0.12) * (1 - red)
        losses += 0.24 * fresh
    if truth <= GOOD:
        losses += (0.38 if case.size <= 100 else 0.2) * red + 0.3 * is_sampled * (1 - fresh)
    return losses * (4 if is_sampled else 1.5 if case.domain.written else 1)
