"""Keep one text that is repeated word for word from deciding the verdict.

It may be a monitor's or a popular question, and a log seldom says which. So it is cut to a share
at which it still shows as a topic, but can neither turn a Fresh verdict red nor hide a stale one.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from evaldrift.readers.traffic.log import Log
from evaldrift.readers.traffic.where import checksum
from evaldrift.records import RepeatedText

# This much untested traffic, on top of the most that is Fresh, is still not Stale.
_MOST_SHARE = 0.1
_LEAST_REPEATS = 20
# In a log of a few texts, such as a menu's, all are frequent. A text is only cut if it is over
# twice as frequent as the one at this place.
_ORDINARY_PLACE = 10
_LEAST_USERS = 5


def cap_repeated_texts(
    log: Log, rows: np.ndarray, eval_texts: Sequence[str]
) -> tuple[np.ndarray, tuple[RepeatedText, ...]]:
    """Return the rows to drop, and the texts that were cut, the most frequent first."""
    hashes, lengths = log.scan.text_hashes[rows], log.scan.text_lengths[rows]
    texts, counts = _most_frequent(hashes)
    if len(texts) < _ORDINARY_PLACE:
        return rows[:0], ()
    is_frequent = counts > max(_LEAST_REPEATS, 2 * counts[-1])
    if not is_frequent.any():
        return rows[:0], ()
    usual_length = float(lengths[~np.isin(hashes, texts[is_frequent])].mean())
    tested = set(map(hash, eval_texts))

    heavy: list[tuple[np.ndarray, float]] = []  # Each has a text's rows, and what one weighs.
    for text in texts[is_frequent].tolist():
        own = rows[hashes == text]
        # A long text could breach the length check with far fewer rows.
        weight = max(1, log.scan.text_lengths[own[0]] / usual_length - 1)
        # A question that many people ask and the eval set tests is rightly counted as covered.
        is_excused = text in tested and _is_from_many_users(log.users[own])
        if len(own) * weight > _MOST_SHARE * len(rows) and not is_excused:
            heavy.append((own, weight))

    other_rows = len(rows) - sum(len(own) for own, _ in heavy)
    room = other_rows * _MOST_SHARE / (1 - _MOST_SHARE)  # The heavy texts split it between them.
    dropped, cut = [rows[:0]], []
    for own, weight in heavy:
        keep = max(1, int(room / len(heavy) / weight))
        if keep >= len(own):
            continue
        dropped.append(_all_but_evenly_spaced(log, own, keep))
        position = int(np.searchsorted(log.query_rows, own[0]))
        text_checksum = checksum(log.store.get(own[0]).text)
        cut.append(RepeatedText(position, text_checksum, len(own) / len(rows), len(own), keep))
    cut.sort(key=lambda text: (-text.count, text.position))
    return np.concatenate(dropped), tuple(cut)


def _most_frequent(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    texts, counts = np.unique(hashes, return_counts=True)
    top = np.argsort(-counts, kind="stable")[:_ORDINARY_PLACE]
    return texts[top], counts[top]


def _is_from_many_users(users: np.ndarray) -> bool:
    _, counts = np.unique(users[users != 0], return_counts=True)
    return len(counts) >= _LEAST_USERS and 2 * counts.max() < counts.sum()


def _all_but_evenly_spaced(log: Log, rows: np.ndarray, keep: int) -> np.ndarray:
    by_time = rows[np.argsort(log.times[rows], kind="stable")]
    return np.delete(by_time, ((np.arange(keep) + 0.5) * len(rows) / keep).astype(int))
