"""Keep only the latest vote of a user who changed their mind.

Votes that name no user count as one user's, since only the asker sees an answer. Votes that have
no time, or the same time, are all kept.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from evaldrift.readers import field_names
from evaldrift.readers.fields import Field
from evaldrift.readers.timestamps import TimeParser, UnclearDate

_VOTER = Field(field_names.VOTER)
_TIME = Field(field_names.TIME)
_TIME_PARSER = TimeParser(None, list)


def replaced_in_list(votes: list[Any]) -> list[bool]:
    """Mark each vote whose voter voted later, of those that one row lists for one rating."""
    replaced = [False] * len(votes)
    times_by_voter: dict[str, dict[int, float]] = defaultdict(dict)
    for index, vote in enumerate(votes):
        if (time := _time_of(vote)) is not None:
            times_by_voter[str(_VOTER.get(vote) or "")][index] = time
    for times in times_by_voter.values():
        latest = max(times.values())
        for index, time in times.items():
            replaced[index] = time < latest
    return replaced


def replaced_among_rows(questions: np.ndarray, voters: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Mark each vote whose voter voted later on the same question. An unknown time is NaN."""
    _, groups = np.unique(np.column_stack([questions, voters]), axis=0, return_inverse=True)
    groups = groups.ravel()
    latest = np.full(len(groups), -np.inf)
    np.fmax.at(latest, groups, times)
    return times < latest[groups]


def _time_of(vote: Any) -> float | None:
    if not isinstance(vote, dict):
        return None
    try:
        return _TIME_PARSER.seconds(_TIME.get(vote), "timestamp")
    except UnclearDate:
        return None
