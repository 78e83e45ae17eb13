"""Users' votes as ratings from 0 to 1. A scale is told from a whole column, never from a row."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from evaldrift.readers.names import fold
from evaldrift.readers.shapes.feedback import Feedback

_TWO_WAY = re.compile(r"thumb|helpful|like|vote|satisfied")
_ONLY_GOOD = re.compile(r"(thumbs?up|upvoted?|(?<!dis)liked?)$")
_ONLY_BAD = re.compile(r"((?<!up)(?<!ups)down(voted?)?|disliked?)$")
_STRAYS = 0.01  # so that one 99 does not set the scale


@dataclass(frozen=True)
class Votes:
    rows: np.ndarray
    values: np.ndarray
    doubt: str | None  # why a column was not used

    def of(self, owners: np.ndarray, wanted: np.ndarray) -> tuple[float | None, ...]:
        """The mean for each of the sorted rows `wanted`. `owners` gives a row for each vote."""
        kept = np.isin(owners, wanted)
        at = np.searchsorted(wanted, owners[kept])
        sums, counts = (np.bincount(at, x, len(wanted)).tolist() for x in (self.values[kept], None))
        return tuple(total / n if n else None for total, n in zip(sums, counts, strict=True))


def scale_votes(feedback: Feedback) -> Votes:
    columns = sorted({*feedback.numbers, *feedback.verdicts})
    found, doubt = [np.zeros((2, 0))], None
    # With a flag for each thumb, false only says that this one was not pressed.
    paired = all(any(side.search(fold(c)) for c in columns) for side in (_ONLY_GOOD, _ONLY_BAD))
    for column in columns:
        name = fold(column)
        votes, (rows, numbers) = (
            np.array(held.get(column, ())).reshape(-1, 2).T
            for held in (feedback.verdicts, feedback.numbers)
        )
        if len(numbers):
            two_way = bool(_TWO_WAY.search(name) or votes.size)
            scaled = _scaled(numbers, two_way=two_way, stars="star" in name)
            if scaled is None:
                doubt = doubt or _unclear(column, numbers)
                continue
            votes = np.hstack([votes, [rows, scaled]])
        if paired and (_ONLY_GOOD.search(name) or _ONLY_BAD.search(name)):
            votes = votes[:, votes[1] == 1]
        if _ONLY_BAD.search(name):
            votes[1] = 1 - votes[1]
        found.append(votes[:, ~np.isnan(votes[1])])
    if feedback.wanted and not columns:
        doubt = "no row has a rating that can be read where `feedback-field` points."
    rows, values = np.hstack(found)
    return Votes(rows.astype(int), values, doubt)


def _scaled(numbers: np.ndarray, *, two_way: bool, stars: bool) -> np.ndarray | None:
    """NaN stands for no vote, and None for a scale that cannot be told."""
    ordered, strays = np.sort(numbers), int(_STRAYS * len(numbers))
    # Rare thumbs are no strays among zeros, so only the top of a wider scale is trimmed.
    low, high = ordered[0], ordered[-1 - strays] if ordered[-1] > 5 else ordered[-1]

    def between(bottom: float, top: float) -> np.ndarray:
        inside = (numbers >= bottom) & (numbers <= top)
        return np.where(inside, (numbers - bottom) / (top - bottom), np.nan)

    if low == -1 and high <= 1:
        return np.where(numbers == 0, np.nan, between(-1, 1))
    if low >= 0 and high <= 1 and not stars:
        # All ones may be one star each, and all zeros a default.
        return between(0, 1) if two_way or low < high or 0 < low < 1 else None
    if (numbers * 2 % 1 != 0).mean() > 0.5:  # an average, such as a product's
        return None
    # Where most rows have 0 or -1, that is the default, and no vote.
    from_one = (numbers < 1).mean() > 0.5 or ordered[strays] >= 1
    if from_one and (3 < high <= 5 or (stars and 1 <= high <= 5)):
        return between(1, 5)
    if 8 < high <= 10 and low >= 0 and (numbers == 0).mean() <= 0.5:
        return between(min(low, 1), 10)
    return between(0, 100) if 80 < high <= 100 and low >= 0 and not stars else None


def _unclear(column: str, numbers: np.ndarray) -> str:
    low, high = numbers.min(), numbers.max()
    # Numbers far outside any scale may be ids, which are not to be published.
    holds = f"only the value {low:g}" if low == high else f"values from {low:g} to {high:g}"
    return (
        f"`{column}` has {holds if max(-low, high) <= 100 else 'large numbers'}, so its scale is "
        "unclear. Log ratings like `up`, `down` or `4/5`, or name another `feedback-field`."
    )
