"""Find the rows of a log that the team's own runs of the eval set put there.

A replay asks most eval queries equally often. Users do not, because some questions are far more
popular than others. An eval set that was sampled from the log does occur equally often, namely
once, but then so do many other texts.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from evaldrift.readers.traffic.app_prompts import quoted_parts
from evaldrift.readers.traffic.log import Log

# Counts within this factor are equal, since runs fail, are retried or are cut by the window.
_EQUAL_COUNTS = 1.25
# Fewer queries than this may be equally popular by chance.
_LEAST_QUERIES = 10
_NEARLY_ALL = 0.9
# A run sends its queries at least this many times as fast as all users together do.
_BURST_SPEED = 10
_TEXTS_READ_PER_QUERY = 3


def find_replays(log: Log, rows: np.ndarray, eval_texts: Sequence[str]) -> np.ndarray:
    """Return those of `rows` that are replays. Users' own copies of an eval query are not."""
    if not eval_texts:
        return rows[:0]
    copies_by_wording = Counter(map(_wording, eval_texts))
    numbers = {wording: number for number, wording in enumerate(copies_by_wording)}
    copies = np.array(list(copies_by_wording.values()))
    query_of_row = _eval_query_of(log, rows, eval_texts, numbers)
    is_match = query_of_row >= 0
    matches, others, queries = rows[is_match], rows[~is_match], query_of_row[is_match]

    counts = np.bincount(queries, minlength=len(copies)) // copies
    equal = _largest_equal_group(counts)
    if len(equal) < 2:
        return rows[:0]
    # Users' questions only add to a count, so the number of runs is near the group's low end.
    runs = int(equal[len(equal) // 4])
    is_in_group = ((counts >= equal[0]) & (counts <= equal[-1]))[queries]
    in_bursts = _comes_in_bursts(log, matches[is_in_group], others)
    if 2 * len(equal) <= len(copies):
        # Only their times can show that a part of the set is run, as a smoke test is.
        is_smoke_test = in_bursts and runs > 1 and len(equal) >= _LEAST_QUERIES
        return matches[is_in_group] if is_smoke_test else rows[:0]
    is_whole_log = runs * len(equal) > _NEARLY_ALL * len(rows)
    if not (is_whole_log or in_bursts or _stands_out(equal, log.scan.text_hashes[others])):
        return rows[:0]

    replays = _closest_together(log, matches, queries, runs * copies)
    # What uneven runs leave over must not pass for traffic where there is hardly any other.
    left_over = len(matches) - len(replays)
    if len(others) < left_over < (_EQUAL_COUNTS - 1) * len(replays):
        return matches
    return replays


def _wording(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".?!")


def _eval_query_of(
    log: Log, rows: np.ndarray, eval_texts: Sequence[str], numbers: dict[str, int]
) -> np.ndarray:
    """Return the number of the eval query that each row asks, or -1."""
    number_by_hash = {hash(text): numbers[_wording(text)] for text in eval_texts}
    hashes = log.scan.text_hashes[rows]
    # The app may log a query in lower case, or inside its prompt. That takes a look at the text,
    # so only the most repeated ones get it.
    for row in rows[_most_repeated(hashes, _TEXTS_READ_PER_QUERY * len(numbers))].tolist():
        text = log.store.get(row).text
        asked = {numbers[part] for part in map(_wording, quoted_parts(text)) if part in numbers}
        if len(asked) == 1:
            number_by_hash.setdefault(hash(text), asked.pop())
    queries = np.full(len(rows), -1, np.int32)
    known = np.flatnonzero(np.isin(hashes, list(number_by_hash)))
    queries[known] = [number_by_hash[text] for text in hashes[known].tolist()]
    return queries


def _most_repeated(hashes: np.ndarray, most: int) -> np.ndarray:
    """Return where each of up to `most` repeated texts first is. Ties at the limit are left out."""
    texts, counts = np.unique(hashes, return_counts=True)
    too_few = np.sort(counts)[-most - 1] if len(counts) > most else 1
    places = np.flatnonzero(np.isin(hashes, texts[counts > too_few]))
    return places[np.unique(hashes[places], return_index=True)[1]]


def _closest_together(
    log: Log, rows: np.ndarray, queries: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Return the `wanted` number of each query's rows: those nearest in time to other rows.

    That leaves the users' own, which may have ratings.
    """
    order = np.lexsort((_gaps_to_nearest(log.times[rows]), queries))
    queries = queries[order]
    place_among_own = np.arange(len(order)) - np.searchsorted(queries, queries)
    return rows[order[place_among_own < wanted[queries]]]


def _largest_equal_group(counts: np.ndarray) -> np.ndarray:
    """Return the most counts that are all about equal, in ascending order."""
    counts = np.sort(counts[counts > 0])
    if not len(counts):
        return counts
    ends = np.searchsorted(counts, counts * _EQUAL_COUNTS, side="right")
    start = int(np.argmax(ends - np.arange(len(counts))))
    return counts[start : ends[start]]


def _stands_out(equal: np.ndarray, other_hashes: np.ndarray) -> bool:
    """Return whether these counts of eval queries are unlike those of the log's other texts.

    If they are not, the eval set may be a sample of the log, or its most popular questions.
    """
    if equal[0] == 1 or len(equal) < _LEAST_QUERIES:
        return False
    _, counts = np.unique(other_hashes, return_counts=True)
    about_as_often = (counts > equal[0] / 2) & (counts <= equal[-1])
    if 2 * about_as_often.sum() < len(equal):
        return True
    # A sample would give the log's usual count, and a list of its top would leave none above.
    middle = equal[len(equal) // 2]
    is_one_count = np.mean(equal == middle) > _NEARLY_ALL
    is_below_the_top = 2 * np.sum(counts > equal[-1]) > len(equal)
    return bool(is_one_count and is_below_the_top and middle > np.median(counts))


def _comes_in_bursts(log: Log, matches: np.ndarray, others: np.ndarray) -> bool:
    own_pause, usual_pause = (_median_pause(log.times[rows]) for rows in (matches, others))
    # Rows that merely outnumber the others are closer together too.
    outnumbering = max(1, len(matches) / max(len(others), 1))
    return _BURST_SPEED * outnumbering * own_pause < usual_pause


def _median_pause(times: np.ndarray) -> float:
    """Return NaN, which no comparison holds for, if there are too few times."""
    pauses = np.diff(np.sort(times[~np.isnan(times)]))
    if len(pauses) < _LEAST_QUERIES - 1:
        return np.nan
    return float(np.median(pauses))


def _gaps_to_nearest(times: np.ndarray) -> np.ndarray:
    order = np.argsort(times)
    pauses = np.diff(times[order])
    gaps = np.empty(len(times))
    gaps[order] = np.fmin(np.r_[np.inf, pauses], np.r_[pauses, np.inf])
    return gaps
