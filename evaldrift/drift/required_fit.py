"""Decide how well an eval query must fit a topic to cover it. One value serves a whole run."""

from dataclasses import dataclass

import numpy as np

from evaldrift.drift.topic_fit import EvalFit
from evaldrift.drift.topics import LEAST_ROWS, MAX_CLUSTERED

SOFTNESS = 0.1  # fits that are this far apart are hard to tell apart
_LOWEST_REQUIRED = 0.3  # or a lone eval query, which has no rival, would cover whatever it faces


@dataclass(frozen=True)
class Tuning:
    """At the strict end of what `python -m benchmarks.coverage` fits: a false green costs more."""

    highest_required: float = 0.79  # a fit this good covers a topic, however large the eval set
    thinness: float = 7.0  # gives back the fit that eval queries lose to thin traffic
    slope: float = 2.23  # how fast the required fit rises with the expected fit
    margin: float = 1.61  # makes the interval hold at its level


@dataclass(frozen=True)
class ExpectedFit:
    """What sets how well this eval set would fit a topic that it does cover."""

    style: float  # the fit of eval queries to their nearest topics: lower if written than sampled
    thinness: float  # topics per query: in thin traffic, many eval queries find none of their own
    crowding: float  # the log of how many eval queries are near a topic: one of many fits by luck


def expected_fit(fit: EvalFit) -> ExpectedFit:
    # A few much repeated queries say nothing about how wide a topic is.
    sizes = fit.topics.sizes
    is_wide = sizes >= min(LEAST_ROWS, sizes.max())
    fits, sizes = fit.fits[is_wide], sizes[is_wide]
    clustered_queries = sizes.sum() * min(MAX_CLUSTERED / len(fit.topics.vectors), 1)
    best = fits.max(axis=1)
    rivals = np.exp((fits - best[:, None]) / SOFTNESS).sum(axis=1)
    # Luck matters where the fit is poor. A query from a topic's centre needs none.
    crowding = np.average(np.log(rivals), weights=sizes * np.maximum(1 - best, 0.01))
    return ExpectedFit(
        style=float(fits.max(axis=0).mean()),
        thinness=float(len(sizes) / clustered_queries),
        crowding=float(crowding),
    )


def required_fit(expected: ExpectedFit, tuning: Tuning) -> float:
    style = expected.style + tuning.thinness * expected.thinness**2
    # A poor style lowers it only so far, since an eval set that is off topic looks the same.
    poor_style = tuning.highest_required - 2 * SOFTNESS
    above_poor = max(style - poor_style, SOFTNESS / 2)
    required = tuning.slope * (above_poor + SOFTNESS * expected.crowding)
    return min(max(required, _LOWEST_REQUIRED), tuning.highest_required)


def best_fits(fit: EvalFit, highest_required: float) -> np.ndarray:
    """Return each topic's best fit to an eval query.

    A topic also counts as covered if eval queries are the nearest neighbours of many of its
    queries, and as certainly covered if the eval set holds one of them.
    """
    best = fit.fits.max(axis=1).astype(float)
    mingled = fit.topics_with(fit.mingles_with)
    best[mingled] = np.maximum(best[mingled], highest_required)
    best[fit.topics_with(fit.copy_of)] = np.inf
    return best


def chance_missing(fits: np.ndarray, required: float) -> np.ndarray:
    """Return a logistic curve of the fits, which is one half at the required fit."""
    return (1 + np.tanh((required - fits) / SOFTNESS / 2)) / 2
