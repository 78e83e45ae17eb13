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

# This much untested traffic, on top of the most that is Fresh, is still not Stale. It holds for
# the share of all characters too, so that one long text cannot breach the length check.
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
    characters = int(lengths.sum(dtype=np.int64))
    tested = set(map(hash, eval_texts))
    heavy: list[np.ndarray] = []
    most_of_others = 0
    for text, count in zip(texts.tolist(), counts.tolist(), strict=True):
        own = np.flatnonzero(hashes == text)
        share = max(count / len(rows), count * int(lengths[own[0]]) / characters)
        is_heavy = share > _MOST_SHARE and count > max(_LEAST_REPEATS, 2 * counts[-1])
        # A question that many people ask and the eval set tests is rightly counted as covered.
        if is_heavy and not (text in tested and _is_from_many_users(log.users[rows[own]])):
            heavy.append(rows[own])
        else:
            most_of_others = max(most_of_others, min(count, int(_MOST_SHARE * len(rows))))
    if not heavy:
        return rows[:0], ()

    # The heavy texts split the share between them.
    part = _MOST_SHARE / (1 - _MOST_SHARE) / len(heavy)
    all_heavy = np.concatenate(heavy)
    other_rows = len(rows) - len(all_heavy)
    other_characters = characters - int(log.scan.text_lengths[all_heavy].sum(dtype=np.int64))
    dropped, cut = [], []
    for own in heavy:
        most_by_length = part * other_characters / log.scan.text_lengths[own[0]]
        keep = max(1, int(min(max(part * other_rows, most_of_others), most_by_length)))
        if keep >= len(own):
            continue
        dropped.append(_all_but_evenly_spaced(log, own, keep))
        position = int(np.searchsorted(log.query_rows, own[0]))
        text_checksum = checksum(log.store.get(own[0]).text)
        cut.append(RepeatedText(position, text_checksum, len(own) / len(rows), len(own), keep))
    return np.concatenate([rows[:0], *dropped]), tuple(cut)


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
