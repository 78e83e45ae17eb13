"""Moving means of top-1 reranker scores against their level at launch."""

from dataclasses import dataclass

import numpy as np

WINDOW = 1000


@dataclass(frozen=True)
class Level:
    mean: float
    error: float = 0.0  # standard error; 0 for a level that the user states


@dataclass(frozen=True)
class Watch:
    latest: float
    drop: float
    error: float  # standard error of any one window's drop
    began: int  # where the present drop most likely began
    drops: np.ndarray  # of every window; window i ends at score i + WINDOW - 1


def first_level(scores: np.ndarray) -> Level:
    first = scores[:WINDOW].astype(np.float64)
    return Level(float(first.mean()), float(first.std() / np.sqrt(WINDOW)))


def watch(scores: np.ndarray, launch: Level) -> Watch:
    """`scores` are in time order and fill at least one window."""
    shortfall = launch.mean - scores.astype(np.float64)
    totals = np.concatenate([[0], shortfall.cumsum()])
    drops = (totals[WINDOW:] - totals[:-WINDOW]) / WINDOW
    drop = float(drops[-1])
    # Page's CUSUM (1954): the likeliest start of a step down of this size.
    began = int((totals[:-1] - np.arange(len(scores)) * drop / 2).argmin())
    return Watch(
        latest=launch.mean - drop,
        drop=drop,
        error=float(np.hypot(shortfall[-WINDOW:].std() / np.sqrt(WINDOW), launch.error)),
        began=began,
        drops=drops,
    )
