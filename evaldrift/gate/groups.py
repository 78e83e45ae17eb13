"""The mean score of a group of queries, and its change on those shared with the baseline."""

from dataclasses import dataclass

import numpy as np

from evaldrift.gate.paired import Change, measure_change


@dataclass(frozen=True)
class GroupScore:
    n: int
    scored: int
    mean: float | None
    least: float | None  # the mean if every unscored query had failed outright
    paired: int
    baseline: float | None
    change: Change | None


def differences(scores: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """NaN marks an unscored or unpaired query. Sorted, so that sums ignore row order."""
    return np.sort((scores - baseline)[~np.isnan(scores - baseline)])


def measure_group(
    scores: np.ndarray, baseline: np.ndarray, *, tests: int, pooled: tuple[float, int] = (0.0, 0)
) -> GroupScore:
    scored = np.sort(scores[~np.isnan(scores)])
    moves = differences(scores, baseline)
    if not len(scored):
        return GroupScore(len(scores), 0, None, None, 0, None, None)
    worst = min(float(scored[0]), 0.0)
    return GroupScore(
        n=len(scores),
        scored=len(scored),
        mean=float(scored.mean()),
        least=float(scored.sum() + worst * (len(scores) - len(scored))) / len(scores),
        paired=len(moves),
        baseline=float(np.sort(baseline[~np.isnan(scores - baseline)]).mean())
        if len(moves)
        else None,
        change=measure_change(moves, tests=tests, pooled=pooled) if len(moves) else None,
    )
