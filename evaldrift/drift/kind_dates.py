"""Tell when a missing kind of query began, from the memory of traffic or from a dated log."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from evaldrift.drift.coverage import LEAST_TRAFFIC
from evaldrift.drift.kinds import TIMES_RARER, Kind, kind_names, with_languages_and_forms
from evaldrift.drift.memory import RememberedKind
from evaldrift.drift.past_and_present import Past
from evaldrift.drift.rulings import TopicStatus
from evaldrift.drift.sides import Side
from evaldrift.drift.traffic_dates import day_it_began, rows_before_last_week, times_of


def kinds_of_past(evals: Side, prod: Side, past: Past) -> list[RememberedKind]:
    """Return the memory's kinds, or else the earlier part of the log's, or else today's."""
    if past.memory and past.memory.kinds:
        return past.memory.kinds
    earlier = past.before_window or prod.only(rows_before_last_week(prod, past.newest))
    if len(earlier.texts or ()) < LEAST_TRAFFIC:
        earlier = prod
    counts = Counter(kind_names(with_languages_and_forms(earlier), evals))
    return [
        RememberedKind(name, round(counts[name] / counts.total(), 3)) for name in sorted(counts)
    ]


def with_dates(
    kinds: Sequence[Kind], remembered: Sequence[RememberedKind], prod: Side, past: Past
) -> list[Kind]:
    known = {kind.name: kind for kind in remembered}
    times = times_of(prod)
    dated = []
    for kind in kinds:
        before = known.get(kind.name, RememberedKind(kind.name, 0.0))
        first_seen = before.first_seen
        has_grown = len(kind.prod_rows) / len(times) > TIMES_RARER * before.share
        if kind.status is TopicStatus.MISSING and has_grown and not first_seen:
            first_seen = str(day_it_began(times[kind.prod_rows], times, past.today))
        dated.append(replace(kind, first_seen=first_seen))
    return dated


def kinds_to_remember(
    kinds: Sequence[Kind], remembered: Sequence[RememberedKind]
) -> list[RememberedKind]:
    """The past's shares stay as they are, so that a slow rise adds up."""
    known = {kind.name: kind for kind in remembered}
    for kind in kinds:
        if kind.first_seen:
            share = known[kind.name].share if kind.name in known else 0.0
            known[kind.name] = RememberedKind(kind.name, share, kind.first_seen)
    return list(known.values())
