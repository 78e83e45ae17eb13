"""Keep one reading for each week in the memory of traffic, with what the next run must know."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from evaldrift.drift.ledger import Ledger
from evaldrift.drift.memory import TrafficMemory, Week
from evaldrift.drift.verdict import Verdict
from evaldrift.report import Theme

_MOST_WEEKS = 52
_LEAST_DAYS_APART = 6  # so that a Sunday run which starts early still counts


def this_week(ledger: Ledger, themes: Sequence[Theme], day: date) -> Week:
    """The share includes new traffic that is within noise, since a trend is made of such weeks."""
    assert ledger.coverage.estimate and ledger.followed
    share = ledger.coverage.estimate.share + ledger.followed.unsure_new
    return Week(str(day), round(share, 4), {theme.name: round(theme.share, 3) for theme in themes})


def weeks_before(memory: TrafficMemory, week: Week) -> list[Week]:
    """Return the readings from a week or more before this one."""
    return [x for x in memory.weeks if _days_between(x, week) >= _LEAST_DAYS_APART]


def memory_after(ledger: Ledger, week: Week, verdict: Verdict) -> TrafficMemory:
    assert ledger.followed
    memory = ledger.followed.memory
    weeks = memory.weeks
    if weeks == weeks_before(memory, week):
        weeks = [*weeks, week][-_MOST_WEEKS:]

    topics = list(memory.topics)
    for topic in ledger.topics:
        for number in set(ledger.followed.remembered[topic.prod_rows].tolist()):
            if number >= 0 and topics[number].theme is None:
                topics[number] = replace(topics[number], theme=topic.theme)
    return replace(memory, topics=topics, weeks=weeks, verdict=verdict.value)


def _days_between(earlier: Week, later: Week) -> int:
    return (date.fromisoformat(later.date) - date.fromisoformat(earlier.date)).days
