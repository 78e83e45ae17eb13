"""The reranker watch: whether the reranker's top scores have fallen since launch.

The mean of each window of 1,000 scores is compared with the launch level. A fall in the latest
window fails, and a dip in an earlier one warns.
"""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np

from evaldrift.records import RerankerScores
from evaldrift.report import Check, Identity, Reranker, Status
from evaldrift.wording import figure

WINDOW = 1000
# A fall must be this many standard errors. The worst of many earlier windows needs more.
_LATEST_ERRORS = 3.0
_EARLIER_ERRORS = 4.5
_BLANK_CHECK = Check(
    Identity("reranker", "reranker"), "Reranker score, fall since launch", Status.PASS, ""
)


@dataclass(frozen=True)
class Level:
    """The mean score at launch. state.json stores it field for field."""

    mean: float
    error: float = 0.0  # standard error; 0 for a level that the user states


@dataclass(frozen=True)
class _WindowDrops:
    latest: float  # the latest window's mean
    drop: float  # how far that is under the launch level
    error: float  # standard error of any one window's drop
    began: int  # where the present drop most likely began
    drops: np.ndarray  # of every window; window i ends at score i + WINDOW - 1


@dataclass(frozen=True)
class RerankerOutcome:
    checks: list[Check] = field(default_factory=list)
    figures: Reranker | None = None
    launch: Level | None = None  # to record, on a first run


def judge_reranker(
    scores: RerankerScores | None, launch: Level | None, limit: float
) -> RerankerOutcome:
    n = len(scores.values) if scores else 0
    if scores is None or n < WINDOW:
        detail = f"There are {n:,} reranker scores, and one window takes {WINDOW:,}."
        step = f"Log `reranker_score` for at least {WINDOW:,} queries, or widen `window`."
        check = replace(_BLANK_CHECK, status=Status.UNKNOWN, detail=detail, next_step=step)
        return RerankerOutcome([check], Reranker(n))
    level = launch or _level_of_first_window(scores.values)
    windows = _measure_windows(scores.values, level)
    figures = _figures(scores, level, windows, limit)
    check = _check_fall(figures, level, windows, limit, first_run=not launch)
    return RerankerOutcome([check], figures, None if launch else level)


def _level_of_first_window(scores: np.ndarray) -> Level:
    first = scores[:WINDOW].astype(np.float64)
    return Level(float(first.mean()), float(first.std() / np.sqrt(WINDOW)))


def _measure_windows(scores: np.ndarray, launch: Level) -> _WindowDrops:
    """`scores` are in time order and fill at least one window."""
    shortfall = launch.mean - scores.astype(np.float64)
    totals = np.concatenate([[0], shortfall.cumsum()])
    drops = (totals[WINDOW:] - totals[:-WINDOW]) / WINDOW
    drop = float(drops[-1])
    # Page's CUSUM (1954): the likeliest start of a step down of this size.
    began = int((totals[:-1] - np.arange(len(scores)) * drop / 2).argmin())
    return _WindowDrops(
        latest=launch.mean - drop,
        drop=drop,
        error=float(np.hypot(shortfall[-WINDOW:].std() / np.sqrt(WINDOW), launch.error)),
        began=began,
        drops=drops,
    )


def _figures(
    scores: RerankerScores, launch: Level, windows: _WindowDrops, limit: float
) -> Reranker:
    """`began` is set only if the latest window fell, and `earlier_dip` only if another did."""
    began = earlier_dip = None
    earlier = windows.drops[:-1]
    if _is_past(windows.drop, limit) and windows.drop > _LATEST_ERRORS * windows.error:
        began = _when(scores, windows.began)
        # A window that overlaps the present fall is part of it, not an earlier dip.
        earlier = windows.drops[: max(windows.began - WINDOW + 1, 0)]
    if len(earlier) and earlier.max() > max(limit, _EARLIER_ERRORS * windows.error):
        earlier_dip = _when(scores, int(earlier.argmax()) + WINDOW - 1)
    return Reranker(
        len(scores.values), launch.mean, windows.latest, windows.drop, began, earlier_dip
    )


def _is_past(drop: float, limit: float) -> bool:
    return drop > limit + 1e-9


def _when(scores: RerankerScores, position: int) -> str:
    if scores.times is None:
        return f"query {position + 1:,}"
    return f"{datetime.fromtimestamp(float(scores.times[position]), UTC):%Y-%m-%d %H:%M} UTC"


def _check_fall(
    figures: Reranker, launch: Level, windows: _WindowDrops, limit: float, *, first_run: bool
) -> Check:
    at_launch = "in the first window" if first_run else "at launch"
    sentences = [
        f"The latest {WINDOW:,} reranker scores average {windows.latest:.3f}, against "
        f"{launch.mean:.3f} {at_launch}."
    ]
    if figures.began:
        around = "around" if windows.began else "at or before"
        sentences.append(f"The fall began {around} {figures.began}.")
    elif _is_past(windows.drop, limit):
        by_chance = _LATEST_ERRORS * windows.error
        sentences.append(f"Scores this noisy move by {by_chance:.2f} by chance.")
    if figures.earlier_dip:
        sentences.append(f"An earlier window dipped, ending at {figures.earlier_dip}.")
    else:
        sentences.append("No earlier window dipped.")
    check = replace(
        _BLANK_CHECK,
        status=Status.WARN if figures.earlier_dip else Status.PASS,
        detail=" ".join(sentences),
        value=windows.drop,
        limit=limit,
        value_text=figure(windows.drop, limit),
        limit_text=f"≤ {figure(limit)}",
    )
    if figures.began:
        step = (
            f"Find what changed in the index, the reranker or the traffic near {figures.began}. "
            "If the new level is right, set `reranker-baseline` to it."
        )
        check = replace(check, status=Status.FAIL, next_step=step)
    elif first_run and figures.n < 2 * WINDOW:
        check = replace(
            check,
            status=Status.SKIPPED,
            detail=f"The launch level is {launch.mean:.3f}. There is no later window yet.",
        )
    return check
