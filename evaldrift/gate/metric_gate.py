"""Gating one metric: the aggregate, each cluster, and the pooled small clusters."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evaldrift.gate import escapes, rules
from evaldrift.gate.baseline_checks import check_disjoint
from evaldrift.gate.baselines import Baseline, Scored
from evaldrift.gate.groups import GroupScore, measure_group
from evaldrift.gate.joining import Case
from evaldrift.gate.paired import (
    Change,
    are_true_or_false,
    differences,
    measure_change,
    pooled_variance,
)
from evaldrift.gate.pairing import pair, snapshot
from evaldrift.gate.rules import SLACK, Moved
from evaldrift.gate.scales import Limits
from evaldrift.gate.scoring import RETRIEVAL, Column
from evaldrift.report import EVERYTHING, SMALL_CLUSTERS, Check, Cluster, Gate, QueryNote, Status

# Chances of a false alarm in one run, shared among its noisy metrics and their earlier runs.
# The aggregate has the most power and gets the most: 1 in 32 is five true/false tests all breaking.
_AGGREGATE_ALARMS, _CLUSTER_ALARMS, _FLOOR_ALARMS = 1 / 32, 0.01, 0.05
# An anchor that rose by luck would block every later run, so it takes strong evidence to move it.
_LUCKY_RISE = 0.001
_WORST_SHOWN, _QUERY_LENGTH = 10, 300


@dataclass(frozen=True)
class Frame:
    """What all metrics of a run share."""

    cases: Sequence[Case]
    clusters: Sequence[str]
    peaks: Mapping[str, int]
    min_size: int = 5
    max_unscored: float = 0
    noisy_metrics: int = 1
    has_eval: bool = True
    quotable: bool = False


class MetricGate:
    def __init__(
        self, frame: Frame, column: Column, baseline: Baseline | None, limits: Limits
    ) -> None:
        self._frame, self._column, self._limits = frame, column, limits
        self.today = snapshot(frame.cases, frame.clusters, column)
        self._scores = limits.scale.mapped(column.array)
        self._pairing = pair(self.today, baseline.queries) if baseline else None
        self._anchored = (
            pair(self.today, baseline.anchor) if baseline and baseline.anchor else self._pairing
        )
        self._earlier = self._earlier_scores()
        self._exact = limits.true_or_false and are_true_or_false(
            self._scores, *self._earlier.values()
        )

        self._members: dict[str, list[int]] = defaultdict(list)
        for i, name in enumerate(frame.clusters):
            self._members[name] += [] if i in column.exempt else [i]
        self._everything = [i for rows in self._members.values() for i in rows]
        self._groups = self._gated_groups(baseline)
        self._pooled = {
            against: pooled_variance(
                [differences(self._scores[rows], before[rows]) for rows in self._members.values()]
            )
            for against, before in self._earlier.items()
        }
        self._whole = self._changes(EVERYTHING, self._everything)

    def judge(self, why_unscored: str = "") -> tuple[Gate, list[Check]]:
        frame, limits = self._frame, self._limits
        total = self._measure(self._everything)
        overall = self._checks(EVERYTHING, self._everything) if total.scored else []
        # One cluster that holds every query would repeat the aggregate.
        parts = {name: rows for name, rows in self._groups.items() if 0 < len(rows) < total.n}
        checks = [
            *escapes.check_scored(total, limits, frame.max_unscored, why_unscored),
            *escapes.check_scale(limits, total.mean),
            *overall,
            *(check for name, rows in parts.items() for check in self._checks(name, rows)),
        ]
        return self._figures(total), self._with_losses(checks, total)

    def next_anchor(self) -> list[Scored] | None:
        """Today's scores where they are better beyond noise or new, and else the anchor's own."""
        if self._anchored is None or not self._whole:
            return None
        against = list(self._earlier)[-1]
        is_noisy, sign = self._limits.noise_aware, self._limits.scale.sign

        def improved(change: Change | None, level: float) -> bool:
            if change is None or sign * change.mean <= self._limits.max_drop.allowed(change.before):
                return False
            return not is_noisy or change.chance(sign) <= level

        overall, moved = improved(self._whole.get(against), _LUCKY_RISE), set()
        rest = sorted(set(self._everything).difference(*self._groups.values()))
        for name, rows in [*self._groups.items(), (SMALL_CLUSTERS, rest)]:
            change = self._changes(name, rows).get(against)
            # A rise overall must not carry along a cluster that is sliding.
            carried = overall and change is not None and sign * change.mean >= 0
            if carried or improved(change, _LUCKY_RISE / max(len(self._groups), 1)):
                moved.update(rows)
        old = {i: q.score for i, q in self._anchored.pairs.items() if q.score is not None}
        anchor = [
            replace(query, score=old[i])
            if i in old and (i not in moved or query.score is None)
            else query
            for i, query in enumerate(self.today)
        ]
        return None if anchor == self.today else sorted(anchor, key=lambda query: query.id)

    def _earlier_scores(self) -> dict[str, np.ndarray]:
        if self._pairing is None or self._anchored is None:
            return {}
        baseline, anchor = (
            self._limits.scale.mapped(pairing.scores(len(self.today)))
            for pairing in (self._pairing, self._anchored)
        )
        same = np.array_equal(baseline, anchor, equal_nan=True)
        return {"baseline": baseline} | ({} if same else {"anchor": anchor})

    def _gated_groups(self, baseline: Baseline | None) -> dict[str, list[int]]:
        """The clusters that are or ever were large enough, and the others' pool if they add up."""
        former = Counter(old.cluster for old in baseline.queries) if baseline else Counter()
        peaks = {name: max(self._frame.peaks.get(name, 0), former[name]) for name in self._members}
        small = [name for name in self._members if peaks[name] < self._frame.min_size]
        groups = {name: self._members[name] for name in self._by_size() if name not in small}
        pool = [i for name in small for i in self._members[name]]
        enough = sum(peaks[name] for name in small) >= self._frame.min_size
        return groups | ({SMALL_CLUSTERS: pool} if enough and pool else {})

    def _is_gated(self, name: str, former_size: int) -> bool:
        return max(self._frame.peaks.get(name, 0), former_size) >= self._frame.min_size

    def _by_size(self) -> list[str]:
        return sorted(self._members, key=lambda name: (-len(self._members[name]), name))

    def _level(self, name: str) -> float:
        if not self._limits.noise_aware:
            return 0.025  # only for the interval that is shown
        own = (
            _AGGREGATE_ALARMS if name == EVERYTHING else _CLUSTER_ALARMS / max(len(self._groups), 1)
        )
        return own / self._frame.noisy_metrics / max(len(self._earlier), 1)

    def _measure(self, rows: list[int]) -> GroupScore:
        limits = self._limits
        return measure_group(self._scores[rows], limits.bound, limits.scale.sign, exact=self._exact)

    def _changes(self, name: str, rows: list[int]) -> dict[str, Change]:
        borrows = self._limits.noise_aware and name != EVERYTHING
        found = {
            against: measure_change(
                self._scores[rows],
                before[rows],
                self._level(name),
                pooled=self._pooled[against] if borrows else (0.0, 0),
                exact=self._exact,
            )
            for against, before in self._earlier.items()
        }
        return {against: change for against, change in found.items() if change}

    def _checks(self, name: str, rows: list[int]) -> list[Check]:
        limits, checks = self._limits, []
        if limits.bound is not None:
            is_strict = name == EVERYTHING or not limits.noise_aware
            level = None if is_strict else _FLOOR_ALARMS / len(self._groups)
            checks.append(rules.check_floor(self._measure(rows), name, limits, level))
        if self._whole:
            moves = [
                Moved(against, change, self._whole[against], self._level(name))
                for against, change in self._changes(name, rows).items()
            ]
            checks.append(rules.check_drop(moves, name, len(rows), limits))
        return checks

    def _with_losses(self, checks: list[Check], total: GroupScore) -> list[Check]:
        frame = self._frame
        if self._pairing is None or not total.scored:
            return checks
        if not self._whole:
            return [*checks, check_disjoint(self._limits.scale.metric)]
        merged = {check.identity: check for check in checks}
        for loss in escapes.check_losses(
            self._pairing, self._column, self._limits, self._is_gated, has_eval=frame.has_eval
        ):
            if loss.identity not in merged or merged[loss.identity].status is not Status.FAIL:
                merged[loss.identity] = loss
        return list(merged.values())

    def _figures(self, total: GroupScore) -> Gate:
        limits, column, pairing = self._limits, self._column, self._pairing
        recent, anchor = self._whole.get("baseline"), self._whole.get("anchor")
        anchor, cases, sign = anchor or recent, self._frame.cases, limits.scale.sign
        before = self._earlier.get("baseline", np.full(len(cases), np.nan))

        def notes(rows: Iterable[int]) -> list[QueryNote]:
            return sorted((self._note(i, before) for i in rows), key=lambda query: query.id)

        # The queries that fell the furthest or, if none did, those furthest past the floor.
        losses = np.nan_to_num(
            sign * (np.array([*self._earlier.values(), before]) - self._scores)
        ).max(axis=0)
        if losses[self._everything].max(initial=0) <= SLACK and limits.bound is not None:
            losses = np.nan_to_num(sign * (limits.bound - self._scores))
        hit = (i for i in self._everything if losses[i] > SLACK)
        worst = sorted(hit, key=lambda i: (-losses[i], cases[i].id))[:_WORST_SHOWN]
        pool, removed = self._groups.get(SMALL_CLUSTERS), pairing.removed if pairing else []
        answered = [len(case.rows) for case in cases if case.rows]
        return Gate(
            metric=limits.scale.metric.name,
            n=total.n,
            scored=total.scored,
            missing=sum(i in column.zeroed or not cases[i].rows for i in self._everything),
            unjudged=len(column.exempt) if column.scorer == RETRIEVAL else 0,
            mean=total.mean,
            baseline_mean=recent.before if recent else None,
            delta=recent.mean if recent else None,
            min_score=limits.bound,
            max_drop=limits.max_drop.allowed(recent.before if recent else total.mean),
            drop_rule="noise-aware" if limits.noise_aware else "fixed",
            clusters=[self._cluster(name, self._members[name]) for name in self._by_size()],
            small_clusters=self._cluster(SMALL_CLUSTERS, pool) if pool else None,
            worst=[self._note(i, before) for i in worst],
            added=notes(pairing.added if pairing else []),
            edited=notes(pairing.edited if pairing else []),
            removed=[
                QueryNote(
                    old.id,
                    None,
                    old.cluster,
                    None,
                    _number(limits.scale.mapped(np.array(old.score, float))),
                )
                for old in sorted(removed, key=lambda old: old.id)
            ],
            anchor_mean=anchor.before if anchor else None,
            anchor_delta=anchor.mean if anchor else None,
            lower_is_better=sign < 0,
            raw_units=limits.scale.raw,
            score_range=list(limits.scale.span) if limits.scale.span else None,
            trials=sum(answered) / len(answered) if answered else 1.0,
        )

    def _note(self, i: int, before: np.ndarray) -> QueryNote:
        case = self._frame.cases[i]
        text = case.text[:_QUERY_LENGTH] if self._frame.quotable and case.text else None
        cluster = self._frame.clusters[i]
        return QueryNote(case.id, text, cluster, _number(self._scores[i]), _number(before[i]))

    def _cluster(self, name: str, rows: list[int]) -> Cluster:
        """Its status is filled in from its checks, once waivers have been applied to them."""
        is_whole = len(rows) == len(self._everything)
        score, changes = self._measure(rows), self._changes(EVERYTHING if is_whole else name, rows)
        change = changes.get("baseline")
        anchor, detectable = changes.get("anchor", change), None
        if change and change.detectable is not None and self._limits.noise_aware:
            detectable = max(change.detectable, self._limits.max_drop.allowed(change.before))
        return Cluster(
            name=name,
            n=score.n,
            ids=sorted(self._frame.cases[i].id for i in rows),
            scored=score.scored,
            score=score.mean,
            paired=change.n if change else 0,
            baseline=change.before if change else None,
            delta=change.mean if change else None,
            delta_low=change.low if change else None,
            delta_high=change.high if change else None,
            detectable_drop=detectable,
            status=Status.SKIPPED,
            anchor_delta=anchor.mean if anchor else None,
        )


def with_statuses(gate: Gate, checks: Sequence[Check]) -> Gate:
    """Give each cluster the gravest status among its decided checks."""
    statuses = defaultdict(set)
    for check in checks:
        if check.identity.metric == gate.metric and check.identity.kind == check.group:
            statuses[check.cluster or check.identity.part].add(check.status)

    def judged(cluster: Cluster) -> Cluster:
        own = statuses[EVERYTHING if cluster.n == gate.n else cluster.name]
        gravest = (s for s in (Status.FAIL, Status.UNKNOWN, Status.WARN, Status.PASS) if s in own)
        return replace(cluster, status=next(gravest, Status.SKIPPED))

    pool = gate.small_clusters and judged(gate.small_clusters)
    return replace(gate, clusters=list(map(judged, gate.clusters)), small_clusters=pool)


def _number(value: np.ndarray | float) -> float | None:
    return None if np.isnan(value) else float(value)
