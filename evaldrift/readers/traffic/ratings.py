"""Give each sampled query the mean of its users' ratings.

A rating may be on the query's own row, on another span of its trace, on a reply, on a follow-up, or
on a row of its own that names the query by an id.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from evaldrift.readers import field_names
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.traffic import row_kinds
from evaldrift.readers.traffic.changed_votes import replaced_among_rows
from evaldrift.readers.traffic.log import Log
from evaldrift.readers.traffic.rating_scales import scale_ratings
from evaldrift.wording import counted

_RATED_ID = Field(field_names.RATED_ID)
_RATABLE_ID = Field(field_names.RATABLE_ID)


def ratings_of(
    log: Log, sample: np.ndarray, is_follow_up: np.ndarray
) -> tuple[tuple[float | None, ...], str | None]:
    """Return a rating or None for each of the sorted rows, and why any were not used."""
    ratings = scale_ratings(log.scan.ratings)
    questions = _questions_rated(log, ratings.rows, is_follow_up)
    is_sampled = np.isin(questions, sample)
    is_own_row = is_sampled & (log.kinds[ratings.rows] == row_kinds.ASKS_NOTHING)
    votes = ratings.rows[is_own_row]
    replaced = replaced_among_rows(questions[is_own_row], log.users[votes], log.times[votes])
    is_sampled[is_own_row] = ~replaced

    places = np.searchsorted(sample, questions[is_sampled])
    sums = np.bincount(places, ratings.values[is_sampled], minlength=len(sample)).tolist()
    counts = np.bincount(places, minlength=len(sample)).tolist()
    means = (total / count if count else None for total, count in zip(sums, counts, strict=True))
    doubts = filter(None, [ratings.doubt, _unjoined_message(questions)])
    return tuple(means), " Also, ".join(doubts) or None


def _unjoined_message(questions: np.ndarray) -> str | None:
    unjoined = int((questions < 0).sum())
    if not unjoined:
        return None
    return (
        f"no query in the log goes with {unjoined:,} of its {counted(len(questions), 'rating')}. "
        "Export the rated queries too, and give each rating its query's `trace_id` or `request_id`."
    )


def _questions_rated(log: Log, rows: np.ndarray, is_follow_up: np.ndarray) -> np.ndarray:
    """Return the question that the rating on each of `rows` is about, or -1."""
    if not len(rows):
        return rows
    owners = log.main_row[rows]
    standalone = rows[log.kinds[owners] == row_kinds.ASKS_NOTHING]
    if linked := _link_by_id(log, set(standalone.tolist())):
        owners = log.main_row[[linked.get(row, row) for row in rows.tolist()]]

    is_question = log.has_query & ~is_follow_up
    kinds = log.kinds[owners]
    has_no_question = row_kinds.is_any_of(kinds, (row_kinds.REPLY, row_kinds.ASKS_NOTHING))
    is_later_turn = is_follow_up[owners] | has_no_question
    questions = owners.copy()
    questions[is_later_turn] = log.conversations.previous(is_question, owners[is_later_turn])

    # A request that repeats the history holds the text of its question, so it needs no id.
    by_text = replace(log.conversations, ids=log.scan.text_hashes)
    repeats_question = (kinds == row_kinds.EARLIER_QUESTION) & (questions < 0)
    questions[repeats_question] = by_text.previous(is_question, owners[repeats_question])
    return questions


def _link_by_id(log: Log, rating_rows: set[int]) -> dict[int, int]:
    """Map ratings on rows of their own to the rows they rate. This reads the log twice more."""
    if not rating_rows:
        return {}
    ids_by_rating = {
        number: _ids(_RATED_ID, row)
        for number, row in log.scan.reread_rows()
        if number in rating_rows
    }
    wanted = {id_ for ids in ids_by_rating.values() for id_ in ids}
    if not wanted:
        return {}
    has_query = row_kinds.is_any_of(log.kinds, row_kinds.WITH_QUERY)
    row_by_id: dict[str, int] = {}
    for number, row in log.scan.reread_rows():
        if number in rating_rows:
            continue
        for id_ in wanted.intersection(_ids(_RATABLE_ID, row)):
            # A vote may name a reply or a span, but a row with a query comes before those.
            if has_query[number] or id_ not in row_by_id:
                row_by_id[id_] = number
    return {
        number: row_by_id[id_]
        for number, ids in ids_by_rating.items()
        for id_ in ids
        if id_ in row_by_id
    }


def _ids(field: Field, row: Row) -> list[str]:
    return [str(value) for _, value in field.all_values(row) if value]
