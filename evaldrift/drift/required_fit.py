"""Decide how well an eval query must fit a topic to cover it. One value serves a whole run."""

from dataclasses import dataclass, replace

import numpy as np

from evaldrift.drift.topic_fit import EvalFit
from evaldrift.drift.topics import LEAST_ROWS, MAX_CLUSTERED
from evaldrift.models.vectors import largest

SOFTNESS = 0.1  # fits that are this far apart are hard to tell apart
LOWEST_REQUIRED = 0.3  # or a lone eval query, which has no rival, would cover whatever it faces
_GOOD_STYLE = 0.65  # tuned: about what an eval set that is sampled from the traffic reaches
_QUERIES_IN_USE = 3  # for each topic, so many of the nearest eval queries are taken to be about it


@dataclass(frozen=True)
class Tuning:
    """At the strict end of what `python -m benchmarks.coverage` fits: a false green costs more."""

    highest_required: float = 0.79  # a fit this good covers a topic, however large the eval set
    thinness: float = 5.5  # gives back the fit that eval queries lose to thin traffic
    slope: float = 1.96  # how fast the required fit rises with the expected fit
    margin: float = 1.61  # makes the interval hold at its level


@dataclass(frozen=True)
class ExpectedFit:
    """What sets how well this eval set would fit a topic that it does cover."""

    style: float  # the fit of eval queries to their nearest topics: lower if written than sampled
    # `style` leaves out the eval queries that match no traffic, and this counts them. They may be
    # on retired topics, or they may only be worded unlike any user's.
    style_of_all: float
    thinness: float  # topics per query: in thin traffic, many eval queries find none of their own
    crowding: float  # the log of how many eval queries are near a topic: one of many fits by luck


def expected_fit(fit: EvalFit) -> ExpectedFit:
    # A few much repeated queries say nothing about how wide a topic is.
    sizes = fit.topics.sizes
    is_wide = sizes >= min(LEAST_ROWS, sizes.max())
    fits, sizes = fit.fits[is_wide][:, fit.is_near_traffic], sizes[is_wide]
    clustered_queries = sizes.sum() * min(MAX_CLUSTERED / len(fit.topics.vectors), 1)
    best = fits.max(axis=1)
    rivals = np.exp((fits - best[:, None]) / SOFTNESS).sum(axis=1)
    # Luck matters where the fit is poor. A query from a topic's centre needs none.
    crowding = np.average(np.log(rivals), weights=sizes * np.maximum(1 - best, 0.01))
    own_best = fits.max(axis=0)
    return ExpectedFit(
        style=float(np.average(own_best, weights=_use_of_eval_queries(fits, sizes))),
        style_of_all=float(own_best.mean()),
        thinness=float(len(sizes) / clustered_queries),
        crowding=float(crowding),
    )


def _use_of_eval_queries(fits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return 1 for an eval query with its even share of traffic or more, and 0 with none."""
    nearest_queries = largest(fits, _QUERIES_IN_USE)[0]
    sizes_by_query = np.repeat(sizes, nearest_queries.shape[1])
    traffic = np.bincount(nearest_queries.ravel(), sizes_by_query, fits.shape[1])
    return np.minimum(traffic / traffic.mean(), 1)


def required_fit(expected: ExpectedFit, tuning: Tuning) -> float:
    style = expected.style + tuning.thinness * expected.thinness**2
    # A poor style lowers it only so far, since an eval set that is off topic looks the same.
    poor_style = tuning.highest_required - 2 * SOFTNESS
    above_poor = max(style - poor_style, SOFTNESS / 2)
    required = tuning.slope * (above_poor + SOFTNESS * expected.crowding)
    return min(max(required, LOWEST_REQUIRED), tuning.highest_required)


def lenient_fit(expected: ExpectedFit, tuning: Tuning) -> float:
    """Return the required fit if every eval query that matches no traffic is only worded oddly."""
    # Even in a sample of the traffic, the queries in use fit about this much better than all do.
    style = min(expected.style_of_all + SOFTNESS / 2, expected.style)
    return required_fit(replace(expected, style=style), tuning)


def poor_style_doubt(expected: ExpectedFit) -> float:
    """Return the share of traffic that may look uncovered only because the style is poor."""
    return max(_GOOD_STYLE - expected.style_of_all, 0) / 2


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
