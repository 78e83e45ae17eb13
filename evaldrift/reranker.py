"""Have the reranker's top scores fallen since launch? Moving means against that level."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np

from evaldrift.records import RerankerScores
from evaldrift.report import Check, Identity, Reranker, Status
from evaldrift.wording import figure

WINDOW = 1000
# In standard errors. Searching every earlier window takes a higher bar than testing the latest.
_LATEST_BAR, _EARLIER_BAR = 3.0, 4.5
_ABOUT = Check(
    Identity("reranker", "reranker"), "Reranker score, fall since launch", Status.PASS, ""
)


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
        check = replace(_ABOUT, status=Status.UNKNOWN, detail=detail, next_step=step)
        return RerankerOutcome([check], Reranker(n))
    level = launch or _first_level(scores.values)
    found = _watch(scores.values, level)
    figures, check = _check_fall(scores, level, found, limit, first_run=not launch)
    return RerankerOutcome([check], figures, None if launch else level)


def _first_level(scores: np.ndarray) -> Level:
    first = scores[:WINDOW].astype(np.float64)
    return Level(float(first.mean()), float(first.std() / np.sqrt(WINDOW)))


def _watch(scores: np.ndarray, launch: Level) -> Watch:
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


def _check_fall(
    scores: RerankerScores, launch: Level, found: Watch, limit: float, *, first_run: bool
) -> tuple[Reranker, Check]:
    def when(position: int) -> str:
        if scores.times is None:
            return f"query {position + 1:,}"
        return f"{datetime.fromtimestamp(float(scores.times[position]), UTC):%Y-%m-%d %H:%M} UTC"

    over = found.drop > limit + 1e-9
    dropped = over and found.drop > _LATEST_BAR * found.error
    # A window that overlaps the present fall is part of it, not an earlier dip.
    earlier = found.drops[: max(found.began - WINDOW + 1, 0) if dropped else -1]
    dipped = len(earlier) and earlier.max() > max(limit, _EARLIER_BAR * found.error)
    figures = Reranker(
        n=len(scores.values),
        baseline=launch.mean,
        latest=found.latest,
        drop=found.drop,
        began=when(found.began) if dropped else None,
        earlier_dip=when(int(earlier.argmax()) + WINDOW - 1) if dipped else None,
    )
    sentences = [
        f"The latest {WINDOW:,} reranker scores average {found.latest:.3f}, against "
        f"{launch.mean:.3f} {'in the first window' if first_run else 'at launch'}.",
        f"The fall began {'around' if found.began else 'at or before'} {figures.began}." * dropped,
        f"Scores this noisy move by {_LATEST_BAR * found.error:.2f} by chance."
        * (over and not dropped),
        f"An earlier window dipped, ending at {figures.earlier_dip}."
        if dipped
        else "No earlier window dipped.",
    ]
    check = replace(
        _ABOUT,
        status=Status.WARN if dipped else Status.PASS,
        detail=" ".join(filter(None, sentences)),
        value=found.drop,
        limit=limit,
        value_text=figure(found.drop, limit),
        limit_text=f"≤ {figure(limit)}",
    )
    if dropped:
        step = (
            f"Find what changed in the index, the reranker or the traffic near {figures.began}. "
            "If the new level is right, set `reranker-baseline` to it."
        )
        check = replace(check, status=Status.FAIL, next_step=step)
    elif first_run and len(scores.values) < 2 * WINDOW:
        check = replace(
            check,
            status=Status.SKIPPED,
            detail=f"The launch level is {launch.mean:.3f}. There is no later window yet.",
        )
    return figures, check
