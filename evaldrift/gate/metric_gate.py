"""Gating one metric: the aggregate, each cluster, and the pooled small clusters."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evaldrift.gate import rules
from evaldrift.gate.baseline_checks import check_disjoint
from evaldrift.gate.baselines import Baseline
from evaldrift.gate.groups import GroupScore, differences, measure_group
from evaldrift.gate.joining import Case
from evaldrift.gate.paired import pooled_variance
from evaldrift.gate.pairing import Pairing, pair, snapshot
from evaldrift.gate.rules import Limits
from evaldrift.gate.scoring import RETRIEVAL, Column
from evaldrift.report import EVERYTHING, SMALL_CLUSTERS, Check, Cluster, Gate, QueryNote, Status

_WORST_SHOWN, _QUERY_LENGTH = 10, 300


@dataclass(frozen=True)
class Frame:
    """What all metrics of a run share."""

    cases: Sequence[Case]
    clusters: Sequence[str]
    peaks: Mapping[str, int]
    min_size: int
    max_unscored: float
    metrics: int
    quotable: bool  # the cases are the eval set's own


def gate_metric(
    frame: Frame, column: Column, baseline: Baseline | None, limits: Limits, why_unscored: str
) -> tuple[Gate, list[Check]]:
    today = snapshot(frame.cases, frame.clusters, column)
    pairing = pair(today, baseline.queries) if baseline else None
    scores = np.array(column.values, dtype=float)
    before = np.full(len(scores), np.nan)
    for i, old in pairing.pairs.items() if pairing else ():
        before[i] = np.nan if old.score is None else old.score

    members: dict[str, list[int]] = defaultdict(list)
    for i, name in enumerate(frame.clusters):
        members[name] += [] if i in column.exempt else [i]
    gated, pool = _gated(frame, members, pairing)
    tests, pooled = 1, (0.0, 0)
    if limits.noise_aware:
        tests = frame.metrics * (len(gated) + 1 + bool(pool))
        pooled = pooled_variance([differences(scores[r], before[r]) for r in members.values()])
    everything = [i for rows in members.values() for i in rows]
    total = measure_group(scores[everything], before[everything], tests=tests)
    found = rules.check_scored(total, limits.metric, frame.max_unscored, why_unscored)
    compared = total.change is not None

    def judge(name: str, rows: list[int], is_gated: bool) -> Cluster:
        score = measure_group(scores[rows], before[rows], tests=tests, pooled=pooled)
        is_whole = len(rows) == len(everything)
        own = _checks(score, name, limits, compared) if rows and (is_gated or is_whole) else []
        # One cluster that holds every query would repeat the aggregate.
        found.extend([] if is_whole else own)
        return _cluster(name, sorted(frame.cases[i].id for i in rows), score, own, limits)

    found += _checks(total, EVERYTHING, limits, compared) if total.scored else []
    order = sorted(members, key=lambda name: (-len(members[name]), name))
    clusters = [judge(name, members[name], name in gated) for name in order]
    small = judge(SMALL_CLUSTERS, pool, True) if pool else None
    if pairing and compared:
        lost = [name for name in pairing.emptied if _peak(frame, pairing, name) >= frame.min_size]
        found += [rules.check_emptied(n, pairing.former_sizes[n], limits.metric) for n in lost]
    elif pairing and total.scored:
        found.append(check_disjoint(limits.metric))

    def note(i: int) -> QueryNote:
        case = frame.cases[i]
        text = case.text[:_QUERY_LENGTH] if frame.quotable and case.text else None
        old = None if np.isnan(before[i]) else float(before[i])
        return QueryNote(case.id, text, frame.clusters[i], column.values[i], old)

    def notes(rows: Sequence[int]) -> list[QueryNote]:
        return sorted(map(note, rows), key=lambda query: query.id)

    fell = [q for q in notes(everything) if _loss(q) > 1e-9]
    low = [q for q in notes(everything) if q.score is not None and q.score < limits.min_score]
    worst = sorted(fell, key=lambda q: -_loss(q)) or sorted(low, key=lambda q: q.score or 0)
    removed = sorted(pairing.removed if pairing else [], key=lambda old: old.id)
    return Gate(
        metric=limits.metric,
        n=total.n,
        scored=total.scored,
        missing=sum(i in column.zeroed or frame.cases[i].row is None for i in everything),
        unjudged=len(column.exempt) if column.scorer == RETRIEVAL else 0,
        mean=total.mean,
        baseline_mean=total.baseline,
        delta=total.change.mean if total.change else None,
        min_score=limits.min_score,
        max_drop=limits.max_drop,
        drop_rule="noise-aware" if limits.noise_aware else "fixed",
        clusters=clusters,
        small_clusters=small,
        worst=worst[:_WORST_SHOWN],
        added=notes(pairing.added if pairing else []),
        edited=notes(list(pairing.edited) if pairing else []),
        removed=[QueryNote(old.id, None, old.cluster, None, old.score) for old in removed],
    ), found


def _gated(
    frame: Frame, members: Mapping[str, list[int]], pairing: Pairing | None
) -> tuple[set[str], list[int]]:
    """The clusters that are or ever were large enough, and the others' rows if they add up."""
    gated = {name for name in members if _peak(frame, pairing, name) >= frame.min_size}
    small = [name for name in members if name not in gated]
    enough = sum(_peak(frame, pairing, name) for name in small) >= frame.min_size
    return gated, [i for name in small for i in members[name]] if enough else []


def _peak(frame: Frame, pairing: Pairing | None, name: str) -> int:
    return max(frame.peaks.get(name, 0), pairing.former_sizes[name] if pairing else 0)


def _checks(score: GroupScore, name: str, limits: Limits, compared: bool) -> list[Check]:
    floor = rules.check_floor(score, name, limits)
    return [floor, rules.check_drop(score, name, limits)] if compared else [floor]


def _cluster(
    name: str, ids: list[str], score: GroupScore, own: list[Check], limits: Limits
) -> Cluster:
    statuses = {check.status for check in own}
    worst = (s for s in (Status.FAIL, Status.UNKNOWN, Status.PASS) if s in statuses)
    change = score.change
    detectable = change.detectable if change and limits.noise_aware else None
    return Cluster(
        name=name,
        n=score.n,
        ids=ids,
        scored=score.scored,
        score=score.mean,
        paired=score.paired,
        baseline=score.baseline,
        delta=change.mean if change else None,
        delta_low=change.low if change else None,
        delta_high=change.high if change else None,
        detectable_drop=None if detectable is None else max(float(detectable), limits.max_drop),
        status=next(worst, Status.SKIPPED),
    )


def _loss(query: QueryNote) -> float:
    return 0.0 if query.score is None or query.baseline is None else query.baseline - query.score
