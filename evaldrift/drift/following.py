"""Follow a product's traffic from run to run: judge this run's rows in the light of its past.

The past is the memory in the state (`memory.py`), or else the earlier part of a dated log. Either
way, a run takes these steps.

1. Rows that the memory has not seen are compared with the past (`new_traffic.py`). Each new topic
   is remembered, with the day on which it began.
2. If the eval set or `scope` was edited, the topics near the edit are judged again
   (`held_statuses.py`), and all that is new so far is remembered and stops counting as new.
3. In its first four weeks, the past takes in traffic in which nothing is new. After that it stays
   as it is, so that slow drift adds up.
4. Each row gets a topic and a chance of being uncovered. With a state, these are the nearest
   remembered topic's. Scattered new rows that no eval query tests are uncovered.
"""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from evaldrift.drift.coverage import LEAST_TRAFFIC, RowJudgement, judge_rows
from evaldrift.drift.held_statuses import (
    NEW_AND_TESTED,
    NEW_AND_UNTESTED,
    after_eval_edits,
    chances_by_topic,
    held_chances,
    tests_new_traffic,
    topic_of_rows,
    with_chances,
)
from evaldrift.drift.memory import TrafficMemory
from evaldrift.drift.new_traffic import TopicSearch
from evaldrift.drift.past_and_present import Past, Present
from evaldrift.drift.query_means import LEAST_WORDINGS
from evaldrift.drift.remembering import Group, room_in_past
from evaldrift.drift.required_fit import Tuning
from evaldrift.drift.sides import Side
from evaldrift.drift.topic_fit import find_centres, measure_fit
from evaldrift.drift.topics import (
    LEAST_ROWS,
    MAX_CLUSTERED,
    SCATTERED,
    find_topics,
    sums_by,
)
from evaldrift.drift.traffic_dates import (
    DAY,
    already_seen,
    day_it_began,
    day_of,
    row_digests,
    rows_before_last_week,
    times_of,
)
from evaldrift.drift.unseen_rows import (
    LEAST_COMPARED,
    UnseenRows,
    compare_if_changed,
    compare_rows,
    new_share,
    untested_scattered_rows,
)
from evaldrift.models.vectors import random_generator, unit

NOT_REMEMBERED = -1

_LEARNING_PERIOD = timedelta(days=27)  # the fifth week's first row is 28 days after the first's
# Daily runs wait for a week or this many rows, since smaller batches make looser means.
_FULL_BATCH = 500
_MOST_MEANS_OF_NEW_TOPIC = 5
_SURE, _SURE_WHILE_LEARNING = 2, 3  # in standard errors of scattered new traffic


@dataclass(frozen=True)
class Followed:
    memory: TrafficMemory  # as this run leaves it
    row_topic: np.ndarray  # numbered as `find_topics` does
    remembered: np.ndarray  # each row's position in `memory.topics`, or NOT_REMEMBERED
    judgement: RowJudgement
    appeared: list[int]  # the remembered topics that this run found
    is_kept: bool  # whether `memory` is fit to be saved
    unsure_new: float  # scattered new traffic that is within noise, and so is not counted


def follow(present: Present, past: Past) -> Followed | None:
    """Return None when there is no past, and nothing from which to begin one."""
    memory = past.memory or _first_memory(present, past)
    if memory is None:
        return None
    unseen = ~already_seen(present.prod, memory.until, memory.row_digests)
    comparison = compare_rows(memory, present, np.flatnonzero(unseen))
    if comparison is None and past.memory:
        comparison = compare_if_changed(memory, present)
    known_topics = len(memory.topics)
    if comparison:
        memory = _with_new_topics(memory, present, comparison, past.today)
    appeared = list(range(known_topics, len(memory.topics)))

    digests_before = memory.eval_digest, memory.scope_digest
    memory = _after_edits(memory, present, comparison, past.today)
    if comparison and (memory.eval_digest, memory.scope_digest) != digests_before:
        comparison = compare_rows(memory, present, comparison.rows)
    scattered_new = np.zeros(len(present.vectors), dtype=bool)
    unsure_new = 0.0
    if comparison:
        excess = comparison.excess(memory)
        is_unseen = bool(unseen[comparison.rows].all())
        is_learning = is_unseen and _is_learning(memory, present, comparison, past)
        # Early cutoffs rest on few queries, and a false alarm would stop them from improving.
        is_sure = excess.is_over(_SURE_WHILE_LEARNING if is_learning else _SURE)
        memory = replace(memory, new=new_share(memory, present, comparison, excess, is_sure))
        if is_sure:
            scattered_new = untested_scattered_rows(memory, present, comparison, excess)
            began = memory.scattered_new_since or _began(present, scattered_new, past.today)
            memory = replace(memory, scattered_new_since=str(began))
        else:
            unsure_new = excess.rows / len(present.vectors)
            memory = replace(memory, scattered_new_since=None)
            if is_learning:
                memory = _with_more_past(memory, present, comparison, past)

    remembered = topic_of_rows(memory, present.vectors)
    is_held = memory.came_later[remembered]
    lost = np.array([topic.lost_eval_queries for topic in memory.topics])[remembered]
    judgement = replace(present.alone, is_new=is_held | scattered_new, lost_eval_queries=lost)
    # A log with too few queries to compare may be new, and must not take old topics' statuses.
    is_mostly_unchecked = comparison is None and unseen.mean() > 1 / 2
    if past.is_kept and not is_mostly_unchecked:
        is_held = is_held | ~(present.has_few_wordings | scattered_new)
    chances = np.where(is_held, held_chances(memory)[remembered], present.alone.chances)
    chances[scattered_new] = NEW_AND_UNTESTED
    return Followed(
        memory,
        _number_topics(present.fit.topics.row_topic, remembered, is_held, scattered_new),
        np.where(is_held, remembered, NOT_REMEMBERED),
        replace(judgement, chances=chances),
        appeared,
        past.is_kept,
        unsure_new,
    )


def _first_memory(present: Present, past: Past) -> TrafficMemory | None:
    """Begin from the earlier part of the log if there is one, and otherwise from all of it."""
    earlier = past.before_window or present.prod.only(
        rows_before_last_week(present.prod, past.newest)
    )
    memory = None
    if len(earlier.positions) >= LEAST_TRAFFIC:
        memory = _memory_of(earlier, present, past)
    if memory is None and past.is_kept:
        memory = _memory_of(present.prod, present, past)
    return memory


def _memory_of(side: Side, present: Present, past: Past) -> TrafficMemory | None:
    assert side.vectors is not None
    rng = random_generator(present.seed, "memory")
    times = times_of(side)
    began = past.today if np.isnan(times).all() else day_of(np.nanmin(times))
    memory = present.remembering.first_memory(side, began, rng)
    if memory is None:
        return None
    memory = _with_rows_seen(memory, side, past.newest)
    is_earlier_part = side is not present.prod
    memory = replace(
        memory,
        since=str(day_of(np.nanmax(times)) if is_earlier_part else past.today),
        model=past.model,
        eval_digest=present.eval_digest,
        scope_digest=present.scope_digest,
    )
    if not past.is_kept:
        return memory

    chances = present.alone.chances
    if is_earlier_part:
        topic = find_topics(side.vectors, random_generator(present.seed, "topics"))
        if topic.max() == SCATTERED:
            return None
        fit = measure_fit(present.remembering.evals, find_centres(side.vectors, topic))
        chances = judge_rows(fit, Tuning()).chances
    row_topic = topic_of_rows(memory, side.vectors)
    return with_chances(memory, chances_by_topic(row_topic, chances, (chances > 0.5).sum()))


def _with_rows_seen(memory: TrafficMemory, side: Side, newest: float | None) -> TrafficMemory:
    times = times_of(side)
    until = memory.until
    if not np.isnan(times).all():
        # A stray time from a bad clock would make every later row look seen.
        until = min(float(np.nanmax(times)), newest or np.inf)
    digests = list(dict.fromkeys([*memory.row_digests, *row_digests(side)]))
    return replace(memory, until=until, row_digests=digests)


def _with_new_topics(
    memory: TrafficMemory, present: Present, comparison: UnseenRows, today: date
) -> TrafficMemory:
    count = len(comparison.queries.rows)
    sample = np.linspace(0, count - 1, min(count, MAX_CLUSTERED), dtype=int)
    queries = comparison.queries.only(sample)
    search = TopicSearch(
        memory.place(queries.vectors),
        queries.weights,
        comparison.likeness.past_traffic[sample],
        LEAST_WORDINGS * int(memory.is_in_past.sum()),
    )
    is_open = comparison.is_open(memory)[sample]
    while (found := search.strongest(is_open)) is not None:
        groups = present.remembering.groups_of(queries.only(found), memory.origin)
        groups = groups[: min(_MOST_MEANS_OF_NEW_TOPIC, memory.room)]
        times = times_of(present.prod)
        began = day_it_began(times[queries.rows[found]], times[comparison.rows], today)
        memory = _with_new_groups(memory, present, groups, began, as_one_topic=True)
        is_open[found] = False
        is_open &= comparison.is_open(memory)[sample]
    return memory


def _with_new_groups(
    memory: TrafficMemory,
    present: Present,
    groups: list[Group],
    began: date,
    *,
    as_one_topic: bool,
) -> TrafficMemory:
    """Remember groups of new queries, and judge the topics that they begin."""
    if not groups:
        return memory
    known_topics, known_means = len(memory.topics), len(memory.means)
    remembering = present.remembering
    memory = remembering.with_groups(memory, groups, present.prod, began, as_one_topic=as_one_topic)
    topic = memory.mean_topic[known_means:]
    centres = unit(sums_by(topic, memory.placed_means[known_means:]))
    is_tested = tests_new_traffic(memory, remembering.evals, centres)
    is_in_eval_set = present.is_in_eval_set
    for number, group in zip(topic, groups, strict=True):
        is_tested[number] |= is_in_eval_set[group.rows].any()
    chances = {
        number: NEW_AND_TESTED if is_tested[number] else NEW_AND_UNTESTED
        for number in range(known_topics, len(memory.topics))
    }
    return with_chances(memory, chances)


def _after_edits(
    memory: TrafficMemory, present: Present, comparison: UnseenRows | None, today: date
) -> TrafficMemory:
    eval_was_edited = memory.eval_digest != present.eval_digest
    scope_was_edited = memory.scope_digest != present.scope_digest
    if scope_was_edited:
        topics = [replace(topic, lost_eval_queries=False) for topic in memory.topics]
        memory = replace(memory, topics=topics)
    memory = after_eval_edits(
        memory,
        present.remembering.evals,
        topic_of_rows(memory, present.vectors),
        present.alone.chances,
        present.is_in_eval_set & eval_was_edited,
    )
    if not (eval_was_edited or scope_was_edited):
        return memory

    # Scattered new traffic becomes topics, or the mending of a typo would make it count as tested.
    if comparison and (excess := comparison.excess(memory)).is_over(_SURE):
        found = comparison.least_familiar(comparison.is_open(memory), excess.rows)
        queries = comparison.queries.only(found).at_most(LEAST_WORDINGS * memory.room // 2)
        groups = present.remembering.groups_of(queries, memory.origin)
        began = date.fromisoformat(memory.scattered_new_since or today.isoformat())
        memory = _with_new_groups(memory, present, groups, began, as_one_topic=False)
    return replace(
        memory,
        topics=[replace(topic, is_new=False) for topic in memory.topics],
        since=today.isoformat(),
        eval_digest=present.eval_digest,
        scope_digest=present.scope_digest,
        new=None,
        verdict=None,
    )


def _is_learning(
    memory: TrafficMemory, present: Present, comparison: UnseenRows, past: Past
) -> bool:
    times = times_of(present.prod)[comparison.rows]
    start = past.today if np.isnan(times).all() else day_of(np.nanmin(times))
    is_early = start - date.fromisoformat(memory.began) <= _LEARNING_PERIOD
    return past.is_kept and is_early and LEAST_WORDINGS * room_in_past(memory) >= LEAST_COMPARED


def _with_more_past(
    memory: TrafficMemory, present: Present, comparison: UnseenRows, past: Past
) -> TrafficMemory:
    """Take in the unseen rows, and average their judgement into the topics' statuses."""
    queries = comparison.queries.only(comparison.is_open(memory))
    times = times_of(present.prod)[comparison.rows]
    is_under_a_week = np.isfinite(times).all() and np.ptp(times) < 6 * DAY
    if len(queries.rows) < (_FULL_BATCH if is_under_a_week else LEAST_COMPARED):
        return memory

    grown = present.remembering.with_more_past(memory, queries)
    weight = 1 - memory.is_in_past.sum() / grown.is_in_past.sum()
    row_topic = topic_of_rows(grown, present.vectors)
    rows = ~grown.came_later[row_topic] & ~present.has_few_wordings
    held = held_chances(memory)[topic_of_rows(memory, present.vectors)][rows]
    alone = present.alone.chances[rows]
    missing_rows = (1 - weight) * (held > 0.5).sum() + weight * (alone > 0.5).sum()
    chances = chances_by_topic(row_topic[rows], (1 - weight) * held + weight * alone, missing_rows)
    return _with_rows_seen(with_chances(grown, chances), present.prod, past.newest)


def _number_topics(
    alone_topic: np.ndarray, remembered: np.ndarray, is_held: np.ndarray, is_new: np.ndarray
) -> np.ndarray:
    """Number the remembered topics and this run's own together, the busiest first.

    The scattered new rows of one of this run's topics make a topic apart, if they are enough.
    """
    count = alone_topic.max() + 1
    key = np.where(is_new, alone_topic + count, alone_topic)
    key[alone_topic == SCATTERED] = SCATTERED
    key = np.where(is_held, remembered + 2 * count, key)
    keys, position, sizes = np.unique(key, return_inverse=True, return_counts=True)
    is_topic = (keys != SCATTERED) & ((sizes >= LEAST_ROWS) | (keys >= 2 * count))
    rank = np.argsort(np.argsort(-sizes * is_topic, kind="stable"))
    return np.where(is_topic, rank, SCATTERED)[position]


def _began(present: Present, rows: np.ndarray, today: date) -> date:
    times = times_of(present.prod)
    return day_it_began(times[rows], times, today)
