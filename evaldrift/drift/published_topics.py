"""Turn the ledger into what a report may show: names, shares and row numbers, but no query.

Production queries are quoted only as examples, when the user asks for them.
"""

import numpy as np

from evaldrift import report
from evaldrift.drift.coverage import Topic
from evaldrift.drift.ledger import Ledger, NamedTopic
from evaldrift.drift.rulings import TopicStatus
from evaldrift.text.masking import mask_personal
from evaldrift.text.terms import sample

_EXAMPLES, _QUERY_LENGTH = 3, 300
_FALSE_ALARMS = 0.05  # the chance of marking any topic as rising when nothing has changed
_RISE = 1.5  # times a topic's earlier share


def publish_topics(ledger: Ledger, *, with_examples: bool) -> list[report.LedgerTopic]:
    is_late = _is_in_later_half(ledger)
    published = []
    for topic in ledger.topics:
        rising = None
        if is_late is not None:
            rising = _is_rising(is_late, topic, len(ledger.topics))
        examples = typical_queries(ledger, topic.parts[0]) if with_examples else []
        published.append(
            report.LedgerTopic(
                name=topic.name,
                share=topic.share,
                status=topic.status.value,
                eval_ids=sorted(ledger.evals.ids[row] for row in topic.eval_rows),
                prod_rows=sorted(int(ledger.prod.positions[row]) for row in topic.prod_rows),
                nearest=[_nearby(ledger, row) for row in topic.parts[0].nearest_eval_rows],
                ruled=any(part.ruling is not None for part in topic.parts),
                rising=rising,
                examples=[example[:_QUERY_LENGTH] for example in examples],
                theme=topic.theme,
                first_seen=topic.first_seen,
                ruled_by_claude=any(part.is_ruled_by_claude for part in topic.parts),
            )
        )
    return published


def publish_kinds(ledger: Ledger, *, with_examples: bool) -> list[report.QueryKind]:
    in_scope = ledger.coverage.in_scope
    published = []
    for kind in ledger.kinds:
        share = int(in_scope[kind.prod_rows].sum()) / int(in_scope.sum())
        if kind.status is TopicStatus.OUT_OF_SCOPE:
            share = len(kind.prod_rows) / len(in_scope)
        examples = []
        if with_examples and kind.status is TopicStatus.MISSING:
            texts = sample((ledger.prod.asked[row] for row in kind.prod_rows), _EXAMPLES)
            examples = [mask_personal(text)[:_QUERY_LENGTH] for text in texts]
        published.append(
            report.QueryKind(
                name=kind.name,
                share=share,
                eval_share=len(kind.eval_rows) / len(ledger.evals.positions),
                status=kind.status.value,
                eval_n=len(kind.eval_rows),
                ruled=kind.is_ruled,
                examples=examples,
                first_seen=kind.first_seen,
            )
        )
    return published


def missing_topics(topics: list[report.LedgerTopic]) -> list[report.OneSidedTopic]:
    return [
        report.OneSidedTopic(
            topic.name, topic.share, len(topic.eval_ids), topic.prod_rows, topic.examples
        )
        for topic in topics
        if topic.status == TopicStatus.MISSING
    ]


def typical_queries(ledger: Ledger, topic: Topic) -> list[str]:
    """Return a topic's most typical queries, masked and all different."""
    texts = ledger.prod.texts
    if not texts:
        return []
    rows = topic.prod_rows[: min(topic.distinct_n, _EXAMPLES)]
    return list(dict.fromkeys(mask_personal(texts[row]) for row in rows))


def excused_share(ledger: Ledger) -> float:
    """Return the share of all traffic that rulings keep from counting as uncovered."""
    is_excused = ~ledger.coverage.in_scope
    for kind in ledger.kinds:
        if kind.is_ruled and kind.status is TopicStatus.COVERED:
            is_excused[kind.prod_rows] |= ~ledger.coverage.uncovered[kind.prod_rows]
    for topic in ledger.coverage.topics:
        if topic.ruling is TopicStatus.COVERED and not topic.eval_rows:
            is_excused[list(topic.prod_rows)] = True
    return int(is_excused.sum()) / len(is_excused)


def _nearby(ledger: Ledger, eval_row: int) -> report.Nearby:
    texts = ledger.evals.quotable_texts
    query = texts[eval_row][:_QUERY_LENGTH] if texts else None
    return report.Nearby(ledger.evals.ids[eval_row], query)


def _is_in_later_half(ledger: Ledger) -> np.ndarray | None:
    """Return 1 for a row in the later half of the traffic, 0 in the earlier, NaN with no time."""
    times = np.array(ledger.prod.times, dtype=float)
    known = times[~np.isnan(times)]
    if not len(known) or known.min() == known.max():
        return None
    middle = np.median(known)
    is_late = times >= middle if middle == known.max() else times > middle
    return np.where(np.isnan(times), np.nan, is_late)


def _is_rising(is_late: np.ndarray, topic: NamedTopic, topic_count: int) -> bool:
    from scipy.special import bdtrc

    own = is_late[topic.prod_rows]
    dated, late = int((~np.isnan(own)).sum()), int(np.nansum(own))
    usual_late_share = float(np.nanmean(is_late))
    grew = late / usual_late_share > _RISE * (dated - late) / (1 - usual_late_share)
    chance_of_so_many = bdtrc(late - 1, dated, usual_late_share)
    return bool(grew and chance_of_so_many < _FALSE_ALARMS / topic_count)
