"""Put users' ratings on a scale from 0 to 1. A scale is told from a whole column, never a row."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaldrift.readers.field_names import fold
from evaldrift.readers.traffic.rating_fields import RatingColumns

# These are searched for in a column's folded name.
_YES_OR_NO = re.compile(r"thumb|helpful|like|vote|satisfied")
_ONLY_GOOD = re.compile(r"(thumbs?up|upvoted?|(?<!dis)liked?)$")
_ONLY_BAD = re.compile(r"((?<!up)(?<!ups)down(voted?)?|disliked?)$")
_OUTLIER_SHARE = 0.01  # This share is ignored, so that one 99 does not set the scale.


@dataclass(frozen=True)
class Ratings:
    rows: np.ndarray
    values: np.ndarray
    doubt: str | None  # This says why a column was not used.


def scale_ratings(columns: RatingColumns) -> Ratings:
    names = columns.names()
    has_good_flag = any(_ONLY_GOOD.search(fold(name)) for name in names)
    has_bad_flag = any(_ONLY_BAD.search(fold(name)) for name in names)
    all_rows, all_values = [np.zeros(0)], [np.zeros(0)]
    doubt = None
    for column in names:
        name = fold(column)
        rows, values = _rows_and_values(columns.scaled.get(column, ()))
        number_rows, numbers = _rows_and_values(columns.unscaled.get(column, ()))
        if len(numbers):
            is_yes_or_no = bool(_YES_OR_NO.search(name)) or len(values) > 0
            scaled = _scale(numbers, is_yes_or_no=is_yes_or_no, is_stars="star" in name)
            if scaled is None:
                doubt = doubt or _unclear_scale_message(column, numbers)
                continue
            rows, values = np.r_[rows, number_rows], np.r_[values, scaled]
        is_rating = ~np.isnan(values)
        if has_good_flag and has_bad_flag and (_ONLY_GOOD.search(name) or _ONLY_BAD.search(name)):
            # With a flag for each thumb, false only says that this one was not pressed.
            is_rating = values == 1
        if _ONLY_BAD.search(name):
            values = 1 - values
        all_rows.append(rows[is_rating])
        all_values.append(values[is_rating])
    if columns.named and not names:
        doubt = "no row has a rating that can be read where `feedback-field` points."
    return Ratings(np.concatenate(all_rows).astype(int), np.concatenate(all_values), doubt)


def _rows_and_values(alternating: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    numbers = np.array(alternating)
    return numbers[0::2], numbers[1::2]


def _scale(numbers: np.ndarray, *, is_yes_or_no: bool, is_stars: bool) -> np.ndarray | None:
    """Return the numbers from 0 to 1, with NaN for no rating, or None if the scale is unclear."""
    ordered = np.sort(numbers)
    outliers = int(_OUTLIER_SHARE * len(numbers))
    low, high = ordered[0], ordered[-1]
    # Rare thumbs among zeros are not outliers, so only the top of a wider scale is trimmed.
    if high > 5:
        high = ordered[-1 - outliers]

    def between(bottom: float, top: float) -> np.ndarray:
        inside = (numbers >= bottom) & (numbers <= top)
        return np.where(inside, (numbers - bottom) / (top - bottom), np.nan)

    if low == -1 and high <= 1:
        return np.where(numbers == 0, np.nan, between(-1, 1))
    if low >= 0 and high <= 1 and not is_stars:
        if is_yes_or_no or low < high or 0 < low < 1:
            return between(0, 1)
        return None  # All ones may be one star each, and all zeros a default.
    is_whole_or_half = numbers * 2 % 1 == 0
    if is_whole_or_half.mean() < 0.5:  # These are averages, such as a product's.
        return None
    # Where most rows have 0 or -1, that is the default and not a rating.
    starts_at_one = (numbers < 1).mean() > 0.5 or ordered[outliers] >= 1
    if starts_at_one and (3 < high <= 5 or (is_stars and 1 <= high <= 5)):
        return between(1, 5)
    if 8 < high <= 10 and low >= 0 and (numbers == 0).mean() <= 0.5:
        return between(min(low, 1), 10)
    if 80 < high <= 100 and low >= 0 and not is_stars:
        return between(0, 100)
    return None


def _unclear_scale_message(column: str, numbers: np.ndarray) -> str:
    low, high = numbers.min(), numbers.max()
    if max(-low, high) > 100:
        # Numbers far outside any scale may be ids, which must not be published.
        holds = "large numbers"
    elif low == high:
        holds = f"only the value {low:g}"
    else:
        holds = f"values from {low:g} to {high:g}"
    return (
        f"`{column}` has {holds}, so its scale is unclear. "
        "Log ratings like `up`, `down` or `4/5`, or name another `feedback-field`."
    )
