"""Put users' ratings on a scale from 0 to 1. A scale is told from a whole column, never a row."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaldrift.metric_words import names_harm
from evaldrift.readers.traffic.rating_fields import NO_ROW, RatingColumns

# These are searched for in a column's name, which is written like `was_not_helpful`.
_YES_OR_NO = re.compile(r"thumb|helpful|like|vote|satisfied|positive")
_GOOD_EVENT = re.compile(r"(thumbs?_?up|up_?voted?|liked?|helpful|satisfied)$|positive")
_BAD_EVENT = re.compile(
    r"down(_?voted?)?$|dislike|negative|unhelpful|(un|dis)(satisf|happy)|complain"
    r"|(flagged|reported|rejected)$"
)
_BOTH_EVENTS = re.compile(r"ups?_?(or_)?(thumbs?_?)?down|like_?(or_)?dislike|positive.*negative")
_NEGATION = re.compile(
    r"^((is|was|has|user|answer|response|feedback)_)*(not?_|not(helpful|satisfied|like))"
)
_OUTLIER_SHARE = 0.01  # This share is ignored, so that one 99 does not set the scale.


@dataclass(frozen=True)
class Ratings:
    rows: np.ndarray
    values: np.ndarray
    doubt: str | None  # This says why a column was not used.


def scale_ratings(columns: RatingColumns) -> Ratings:
    names = columns.names()
    bad_events = set(filter(_names_bad_event, names))
    good_events = {name for name in names if _GOOD_EVENT.search(_words(name))} - bad_events
    all_rows, all_values = [np.zeros(0)], [np.zeros(0)]
    doubt = None
    for column in names:
        worded_rows, worded = _rows_and_values(columns.scaled.get(column, ()))
        rows, values = _rows_and_values(columns.flags.get(column, ()))
        number_rows, numbers = _rows_and_values(columns.unscaled.get(column, ()))
        if len(numbers):
            name = _words(column)
            has_words = len(values) + len(worded) > 0
            is_yes_or_no = has_words or column in bad_events or bool(_YES_OR_NO.search(name))
            # Thumbs that are logged beside stars keep their own scale.
            is_thumbs = is_yes_or_no and numbers.max() <= 1 and len(names) > 1
            if columns.stated_range and not is_thumbs:
                scaled = _on_stated_range(numbers, *columns.stated_range)
            else:
                scaled = _scale(numbers, is_yes_or_no=is_yes_or_no, is_stars="star" in name)
            if scaled is None:
                doubt = doubt or _unclear_scale_message(column, numbers, columns.stated_range)
                continue
            rows, values = np.r_[rows, number_rows], np.r_[values, scaled]
        is_rating = ~np.isnan(values)
        is_zero_or_one = np.isin(numbers, (0, 1)).all()
        if good_events and bad_events and column in good_events | bad_events and is_zero_or_one:
            # With a flag for each thumb, false only says that this one was not pressed.
            is_rating = values == 1
        # A word such as "down", or a vote of -1, is bad under any name.
        if column in bad_events and not (numbers < 0).any():
            values = 1 - values
        all_rows += [worded_rows, rows[is_rating]]
        all_values += [worded, values[is_rating]]
    if columns.named and not names:
        doubt = "no row has a rating that can be read where `feedback-field` points."
    rows, values = np.concatenate(all_rows).astype(int), np.concatenate(all_values)
    return Ratings(rows[rows != NO_ROW], values[rows != NO_ROW], doubt)


def _words(column: str) -> str:
    """Write `Thumbs Down` and `thumbsDown` as `thumbs_down`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", column).strip("_").lower()


def _names_bad_event(column: str) -> bool:
    """Return whether true is bad, as for `disliked` and `not_helpful` but not `no_complaint`."""
    name = _words(column)
    if _BOTH_EVENTS.search(name):
        return False
    is_bad = names_harm(name) or bool(_BAD_EVENT.search(name))
    if _NEGATION.search(name):
        return not is_bad
    return is_bad


def _rows_and_values(alternating: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    numbers = np.array(alternating)
    return numbers[0::2], numbers[1::2]


def _on_stated_range(numbers: np.ndarray, bottom: float, top: float) -> np.ndarray | None:
    """Numbers below the range stand for no rating. Those above it show that the range is wrong."""
    if (numbers > top).mean() > _OUTLIER_SHARE:
        return None
    return _between(numbers, bottom, top)


def _between(numbers: np.ndarray, bottom: float, top: float) -> np.ndarray:
    inside = (numbers >= bottom) & (numbers <= top)
    return np.where(inside, (numbers - bottom) / (top - bottom), np.nan)


def _scale(numbers: np.ndarray, *, is_yes_or_no: bool, is_stars: bool) -> np.ndarray | None:
    """Return the numbers from 0 to 1, with NaN for no rating, or None if the scale is unclear."""
    ordered = np.sort(numbers)
    outliers = int(_OUTLIER_SHARE * len(numbers))
    low, high = ordered[0], ordered[-1]
    # Rare thumbs among zeros are not outliers, so only the top of a wider scale is trimmed.
    if high > 5:
        high = ordered[-1 - outliers]
    if low == -1 and high <= 1:
        return np.where(numbers == 0, np.nan, _between(numbers, -1, 1))
    if low >= 0 and high <= 1 and not is_stars:
        if is_yes_or_no or low < high or 0 < low < 1:
            return _between(numbers, 0, 1)
        return None  # All ones may be one star each, and all zeros a default.
    is_whole_or_half = numbers * 2 % 1 == 0
    if is_whole_or_half.mean() < 0.5:  # These are averages, such as a product's.
        return None
    # Where most rows have 0 or -1, that is the default and not a rating.
    starts_at_one = (numbers < 1).mean() > 0.5 or ordered[outliers] >= 1
    # Without a 5, the scale may be 0 to 4, on which a 3 is good. Two stars are bad on either.
    if starts_at_one and (4 < high <= 5 or (is_stars and low >= 1 and high <= 2)):
        return _between(numbers, 1, 5)
    if 8 < high <= 10 and low >= 0 and (numbers == 0).mean() <= 0.5:
        return _between(numbers, min(low, 1), 10)
    if 80 < high <= 100 and low >= 0 and not is_stars:
        return _between(numbers, 0, 100)
    return None


def _unclear_scale_message(
    column: str, numbers: np.ndarray, stated_range: tuple[float, float] | None
) -> str:
    low, high = numbers.min(), numbers.max()
    if max(-low, high) > 100:
        # Numbers far outside any scale may be ids, which must not be published.
        holds = "large numbers"
    elif low == high:
        holds = f"only the value {low:g}"
    else:
        holds = f"values from {low:g} to {high:g}"
    if stated_range:
        return f"`{column}` has {holds}, which go past the top of its `score-range`. Correct that."
    return (
        f"`{column}` has {holds}, so its scale is unclear. Give it as `score-range`, such as "
        "`feedback=0-4` or `feedback=1-5`, or name another `feedback-field`."
    )
