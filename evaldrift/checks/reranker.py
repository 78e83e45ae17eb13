"""The reranker watch."""

from dataclasses import replace
from datetime import UTC, datetime

from evaldrift.measures.reranker import WINDOW, Level, Watch
from evaldrift.records import RerankerScores
from evaldrift.report import Check, Reranker, Status
from evaldrift.wording import figure

# In standard errors. Searching every earlier window takes a higher bar than testing the latest.
_LATEST_BAR, _EARLIER_BAR = 3.0, 4.5
_ABOUT = Check("reranker", "reranker", "Reranker score, fall since launch", Status.PASS, "")


def check_too_few(n: int) -> tuple[Reranker, Check]:
    detail = f"There are {n:,} reranker scores, and one window takes {WINDOW:,}."
    step = f"Log `reranker_score` for at least {WINDOW:,} queries, or widen `window`."
    return Reranker(n), replace(_ABOUT, status=Status.UNKNOWN, detail=detail, next_step=step)


def check_reranker(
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
