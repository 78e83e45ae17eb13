"""How well an eval query must fit a topic to cover it. One bar serves all of a run's topics."""

from dataclasses import dataclass

import numpy as np

from evaldrift.drift.survey import Survey
from evaldrift.drift.topics import LEAST_ROWS, MAX_CLUSTERED

SOFTNESS = 0.1  # fits this far apart are hard to tell apart


@dataclass(frozen=True)
class Tuning:
    """The defaults are what `python -m benchmarks.tuning` fits."""

    highest_bar: float = 0.78  # a fit this good belongs, however large the eval set
    thinness: float = 1.57  # the fit that eval queries lose to thin traffic, per topic per query
    slope: float = 2.17  # how fast the bar rises with what the eval set can be expected to reach
    margin: float = 0.46  # makes the interval hold at its level


def bar_for(survey: Survey, tuning: Tuning) -> float:
    sizes = survey.layout.sizes
    wide = sizes >= min(LEAST_ROWS, sizes.max())
    fits, sizes = survey.fits[wide], sizes[wide]
    clustered = sizes.sum() * min(MAX_CLUSTERED / len(survey.layout.asked), 1)
    rivals = np.exp((fits - fits.max(axis=1, keepdims=True)) / SOFTNESS).sum(axis=1)
    crowding = np.average(np.log(rivals), weights=sizes)
    style = fits.max(axis=0).mean() + tuning.thinness * len(sizes) / clustered
    above_usual = max(style - (tuning.highest_bar - SOFTNESS / 2), 0)
    return float(min(tuning.slope * (above_usual + SOFTNESS * (1 + crowding)), tuning.highest_bar))
