"""How well an eval query must fit a topic to cover it. One bar serves all of a run's topics."""

from dataclasses import dataclass

import numpy as np

from evaldrift.drift.survey import Survey
from evaldrift.drift.topics import LEAST_ROWS, MAX_CLUSTERED

SOFTNESS = 0.1  # fits this far apart are hard to tell apart
_LOWEST_BAR = 0.3  # or a lone eval query, which has no rival, would cover whatever it faces


@dataclass(frozen=True)
class Tuning:
    """At the strict end of what `python -m benchmarks.coverage` fits: a false green costs more."""

    highest_bar: float = 0.79  # a fit this good belongs, however large the eval set
    thinness: float = 7.0  # gives back the fit that eval queries lose to thin traffic
    slope: float = 2.23  # how fast the bar rises with what the eval set can be expected to reach
    margin: float = 1.61  # makes the interval hold at its level


@dataclass(frozen=True)
class Reach:
    """What sets how well this eval set would fit a topic that it covers."""

    style: float  # the fit of eval queries to their nearest topics: lower if written than sampled
    thinness: float  # topics per query: in thin traffic, many eval queries find none of their own
    crowding: float  # the log of how many eval queries vie for a topic: one of many fits by luck


def reach_of(survey: Survey) -> Reach:
    # A few much repeated queries say nothing about how wide a topic is.
    sizes = survey.layout.sizes
    wide = sizes >= min(LEAST_ROWS, sizes.max())
    fits, sizes = survey.fits[wide], sizes[wide]
    clustered = sizes.sum() * min(MAX_CLUSTERED / len(survey.layout.asked), 1)
    best = fits.max(axis=1)
    rivals = np.exp((fits - best[:, None]) / SOFTNESS).sum(axis=1)
    # Luck matters where the fit is poor. A pick from a topic's middle has no rival and needs none.
    crowding = np.average(np.log(rivals), weights=sizes * np.maximum(1 - best, 0.01))
    return Reach(float(fits.max(axis=0).mean()), float(len(sizes) / clustered), float(crowding))


def bar_for(reach: Reach, tuning: Tuning) -> float:
    style = reach.style + tuning.thinness * reach.thinness**2
    # A poor style earns only so much, as an eval set that is off topic looks the same.
    above_poor = max(style - (tuning.highest_bar - 2 * SOFTNESS), SOFTNESS / 2)
    bar = tuning.slope * (above_poor + SOFTNESS * reach.crowding)
    return min(max(bar, _LOWEST_BAR), tuning.highest_bar)


def best_fits(survey: Survey, highest_bar: float) -> np.ndarray:
    """Each topic's. Mingling clears any bar, and a copy of one of its queries leaves no doubt."""
    best, mingled = survey.fits.max(axis=1).astype(float), survey.topics_with(survey.partner)
    best[mingled] = np.maximum(best[mingled], highest_bar)
    best[survey.topics_with(survey.copy)] = np.inf
    return best


def chance_missing(fits: np.ndarray, bar: float) -> np.ndarray:
    """The logistic curve, which is one half at the bar."""
    return (1 + np.tanh((bar - fits) / SOFTNESS / 2)) / 2
