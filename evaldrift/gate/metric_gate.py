"""Gating one metric: all queries together, each large cluster, and the pooled small clusters.

`rows` are always positions among today's queries.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evaldrift.gate import completeness, noise, rules
from evaldrift.gate.baseline import Baseline, ScoredQuery, pair_queries, scored_queries
from evaldrift.gate.baseline_and_anchor_rules import next_anchor
from evaldrift.gate.baseline_checks import check_disjoint
from evaldrift.gate.columns import Column
from evaldrift.gate.joining import shown_id
from evaldrift.gate.metric_slices import MetricSlices
from evaldrift.gate.must_pass import measure_must_pass
from evaldrift.gate.score_meaning import ScoreMeaning
from evaldrift.gate.scored_run import ClusteredCases
from evaldrift.gate.statistics import (
    TOLERANCE,
    Change,
    MeanScore,
    are_true_or_false,
    differences,
    measure_change,
    measure_mean,
    pooled_variance,
)
from evaldrift.gate.what_changed import answers_of, describe_change
from evaldrift.metrics import Layer
from evaldrift.report import EVERYTHING, SMALL_CLUSTERS, Check, Cluster, Gate, QueryNote, Status
from evaldrift.text.masking import mask_personal

_WORST_SHOWN = 10
_QUERY_LENGTH = 300


class MetricGate:
    def __init__(
        self,
        shared: ClusteredCases,
        column: Column,
        baseline: Baseline | None,
        meaning: ScoreMeaning,
    ) -> None:
        self._shared = shared
        self._column = column
        self._meaning = meaning
        self._skipped_a_run = baseline is not None and baseline.skipped_a_run
        self.today = scored_queries(shared.cases, shared.clusters, meaning.metric.name, column)
        self._scores = meaning.mapped(column.array)

        self._pairing = pair_queries(self.today, baseline.queries) if baseline else None
        self._anchor_pairing = self._pairing
        if baseline and baseline.anchor:
            self._anchor_pairing = pair_queries(self.today, baseline.anchor)
        self._earlier = self._earlier_scores()
        self._exact = meaning.may_be_true_or_false and are_true_or_false(
            self._scores, *self._earlier.values()
        )

        self._clusters: dict[str, list[int]] = {name: [] for name in shared.clusters}
        for i, name in enumerate(shared.clusters):
            if i not in column.exempt:
                self._clusters[name].append(i)
        self._all_rows = [i for rows in self._clusters.values() for i in rows]
        self._gated = self._gated_clusters(baseline)
        self._pooled = {
            against: pooled_variance(
                [differences(self._scores[rows], before[rows]) for rows in self._clusters.values()]
            )
            for against, before in self._earlier.items()
        }
        self._overall = self._changes(EVERYTHING, self._all_rows)
        self._slices = MetricSlices(shared, meaning, self._scores, self._earlier)
        self.must_pass = measure_must_pass(
            self.today, self._pairing, column, meaning, has_eval=shared.has_eval
        )

    def judge(
        self, why_unscored: str, advice: Mapping[str, str], *, judges_edits: bool = True
    ) -> tuple[Gate, list[Check]]:
        """`advice` is what to do about a red, by cluster, where more is known than the score."""
        total = self._mean(self._all_rows)
        checks = [
            *completeness.check_scored(
                total, self._column, self._meaning, self._shared.max_unscored, why_unscored
            ),
            *completeness.check_scale(self._meaning, total.mean),
        ]
        if total.scored:
            checks += self._checks(EVERYTHING, self._all_rows, advice)
        for name, rows in self._gated.items():
            # One cluster that holds every query would repeat the aggregate.
            if 0 < len(rows) < total.n:
                checks += self._checks(name, rows, advice)
        slices = self._slices.figures(self._hit_query_note)
        checks = self._slices.leading(checks, slices, has_advice=bool(advice))
        checks = self._with_chance_named(checks)
        checks += completeness.check_trials(self.today, self._pairing)
        if judges_edits:
            checks = self._with_lost_queries(checks, total)
        if judges_edits and self._pairing:
            checks += completeness.check_appended_run(
                self._shared.cases, self._pairing, self._column, self._meaning
            )
        return replace(self._figures(total), slices=slices), checks

    def next_anchor(self) -> list[ScoredQuery] | None:
        if self._anchor_pairing is None or not self._overall:
            return None
        against = "anchor" if "anchor" in self._earlier else "baseline"
        ungated = sorted(set(self._all_rows).difference(*self._gated.values()))
        clusters = [
            (rows, self._changes(name, rows).get(against))
            for name, rows in [*self._gated.items(), (SMALL_CLUSTERS, ungated)]
        ]
        return next_anchor(
            self.today,
            self._anchor_pairing.pairs,
            self._overall.get(against),
            clusters,
            len(self._gated),
            self._meaning,
            self._still_lost(),
        )

    def _still_lost(self) -> list[ScoredQuery]:
        """Without an eval set, a query that is gone counts as lost until another replaces it."""
        assert self._anchor_pairing and self._pairing
        if self._shared.has_eval:
            return []
        just_lost = {old.id for old in self._pairing.removed}
        lost = sorted(self._anchor_pairing.removed, key=lambda old: old.id not in just_lost)
        shortfall = max(len(lost) - len(self._anchor_pairing.added), 0)
        return [replace(old, id=shown_id(old.id)) for old in lost[:shortfall]]

    def _earlier_scores(self) -> dict[str, np.ndarray]:
        """Return the scores of the "baseline" and, if they differ from those, of the "anchor"."""
        if self._pairing is None or self._anchor_pairing is None:
            return {}
        baseline = self._meaning.mapped(self._pairing.earlier_scores(len(self.today)))
        anchor = self._meaning.mapped(self._anchor_pairing.earlier_scores(len(self.today)))
        if np.array_equal(baseline, anchor, equal_nan=True):
            return {"baseline": baseline}
        return {"baseline": baseline, "anchor": anchor}

    def _gated_clusters(self, baseline: Baseline | None) -> dict[str, list[int]]:
        """Return each cluster that was ever large enough, and the pool of the rest if it is."""
        earlier_sizes = Counter(old.cluster for old in baseline.queries) if baseline else Counter()
        least = self._shared.min_cluster_size
        peaks = {name: self._peak_size(name, earlier_sizes[name]) for name in self._clusters}
        gated = {name: rows for name, rows in self._largest_first() if peaks[name] >= least}
        small = [name for name in self._clusters if name not in gated]
        pool = [i for name in small for i in self._clusters[name]]
        if pool and sum(peaks[name] for name in small) >= least:
            gated[SMALL_CLUSTERS] = pool
        return gated

    def _peak_size(self, name: str, earlier_size: int) -> int:
        return max(self._shared.peak_sizes.get(name, 0), earlier_size)

    def _is_gated(self, name: str, earlier_size: int) -> bool:
        return self._peak_size(name, earlier_size) >= self._shared.min_cluster_size

    def _largest_first(self) -> list[tuple[str, list[int]]]:
        by_name = sorted(self._clusters.items())
        return sorted(by_name, key=lambda cluster: len(cluster[1]), reverse=True)

    def _drop_level(self, name: str, against: str) -> float:
        share = noise.share_of_level(self._meaning, self._shared.meanings)
        if name == EVERYTHING:
            level = noise.aggregate_drop_level(share)
        else:
            level = noise.cluster_drop_level(len(self._gated), share)
        if against == "baseline" and "anchor" in self._earlier:
            return level * noise.BASELINE_BESIDE_ANCHOR
        return level

    def _is_beyond_noise(self, name: str, rows: list[int], against: str, change: Change) -> bool:
        """Whether a fall past the limit would block under the noise-aware rule."""
        meaning, level = self._meaning, self._drop_level(name, against)
        allowed = meaning.max_drop.allowed(change.before)
        if -meaning.sign * change.mean <= allowed + TOLERANCE:
            return False
        excused = 0.0 if meaning.is_noisy or self._exact else meaning.sign * allowed
        tested = measure_change(
            self._scores[rows] + excused,
            self._earlier[against][rows],
            level,
            pooled=None if name == EVERYTHING else self._pooled[against],
            exact=self._exact,
            signs_count=True,
        )
        if tested and tested.p_value(-meaning.sign) <= level + TOLERANCE:
            return True
        return self._slices.has_broken_slice(rows, against)

    def _with_chance_named(self, checks: list[Check]) -> list[Check]:
        """Under the fixed rule, say so if noise explains every fall that blocks."""
        falls = [x for x in checks if x.against and x.status is Status.FAIL]
        if self._meaning.noise_aware or not falls:
            return checks
        for name, rows in [(EVERYTHING, self._all_rows), *self._gated.items()]:
            for against, change in self._changes(name, rows).items():
                if self._is_beyond_noise(name, rows, against, change):
                    return checks
        return [rules.as_within_chance(check) if check in falls else check for check in checks]

    def _has_fallen_since_last_run(self, rows: list[int]) -> bool:
        """Whether any query is worse than in the baseline, or in the anchor if it is only there."""
        last = self._earlier["baseline"]
        last = np.where(np.isnan(last), self._earlier.get("anchor", last), last)
        losses = self._meaning.sign * (last[rows] - self._scores[rows])
        return self._skipped_a_run or bool((losses > TOLERANCE).any())

    def _floor_level(self, name: str) -> float | None:
        if name == EVERYTHING or not self._meaning.noise_aware:
            return None
        return noise.cluster_floor_level(len(self._gated))

    def _mean(self, rows: list[int]) -> MeanScore:
        meaning = self._meaning
        return measure_mean(self._scores[rows], meaning.bound, meaning.sign, exact=self._exact)

    def _changes(self, name: str, rows: list[int]) -> dict[str, Change]:
        """Return the change against each earlier run that has a score for any of `rows`."""
        is_moderated = self._meaning.noise_aware and name != EVERYTHING
        changes = {}
        for against, before in self._earlier.items():
            change = measure_change(
                self._scores[rows],
                before[rows],
                self._drop_level(name, against)
                if self._meaning.noise_aware
                else noise.DISPLAY_ONLY,
                pooled=self._pooled[against] if is_moderated else None,
                exact=self._exact,
                signs_count=True,
            )
            if change:
                changes[against] = change
        return changes

    def _checks(self, name: str, rows: list[int], advice: Mapping[str, str]) -> list[Check]:
        meaning, step = self._meaning, advice.get(name)
        checks = []
        if meaning.bound is not None:
            level = self._floor_level(name)
            checks.append(rules.check_floor(self._mean(rows), name, meaning, level, step))
        if self._overall:
            has_fallen = self._has_fallen_since_last_run(rows)
            tests = [
                rules.DropTest(
                    against,
                    change,
                    self._overall[against],
                    has_fallen,
                    self._is_beyond_noise(name, rows, against, change),
                )
                for against, change in self._changes(name, rows).items()
            ]
            checks.append(rules.check_drop(tests, name, len(rows), meaning, step))
        return checks

    def _with_lost_queries(self, checks: list[Check], total: MeanScore) -> list[Check]:
        """A check for lost queries replaces its cluster's regression check, unless that failed."""
        if self._pairing is None or self._anchor_pairing is None or not total.scored:
            return checks
        if not self._overall:
            return [*checks, check_disjoint(self._meaning.metric)]
        has_eval = self._shared.has_eval
        losses = completeness.check_lost_queries(
            self._pairing if has_eval else self._anchor_pairing,
            self._column,
            self._meaning,
            self._is_gated,
            has_eval=has_eval,
        )
        by_identity = {check.identity: check for check in checks}
        for loss in losses:
            present = by_identity.get(loss.identity)
            if present and present.status is Status.FAIL:
                # Both stay, so that accepting the fall does not hide the loss.
                loss = replace(loss, identity=replace(loss.identity, kind="lost-queries"))
            by_identity[loss.identity] = loss
        return list(by_identity.values())

    def _figures(self, total: MeanScore) -> Gate:
        meaning, column, pairing = self._meaning, self._column, self._pairing
        cases = self._shared.cases
        change = self._overall.get("baseline")
        anchor_change = self._overall.get("anchor", change)
        pool = self._gated.get(SMALL_CLUSTERS)
        broken = [
            i for i in self._shared.alike.in_order_of_ids if cases[i].id in self.must_pass.broken
        ]
        trial_counts = [len(case.rows) for case in cases if case.rows]
        return Gate(
            metric=meaning.metric.name,
            n=total.n,
            scored=total.scored,
            missing=sum(i in column.zeroed or not cases[i].rows for i in self._all_rows),
            unjudged=len(column.unjudged_rows),
            mean=total.mean,
            baseline_mean=change.before if change else None,
            delta=change.mean if change else None,
            min_score=meaning.bound,
            max_drop=meaning.max_drop.allowed(change.before if change else total.mean),
            drop_rule="noise-aware" if meaning.noise_aware else "fixed",
            clusters=[self._cluster_figures(name, rows) for name, rows in self._largest_first()],
            small_clusters=self._cluster_figures(SMALL_CLUSTERS, pool) if pool else None,
            worst=[self._hit_query_note(i) for i in self._worst_rows()],
            must_pass=[self._hit_query_note(i) for i in broken[:_WORST_SHOWN]],
            added=self._query_notes(pairing.added) if pairing else [],
            edited=self._query_notes(pairing.edited) if pairing else [],
            removed=self._removed_notes(pairing.removed) if pairing else [],
            anchor_mean=anchor_change.before if anchor_change else None,
            anchor_delta=anchor_change.mean if anchor_change else None,
            lower_is_better=meaning.metric.lower_is_better,
            raw_units=meaning.raw_units,
            is_ready=column.ready,
            score_range=list(meaning.span) if meaning.span else None,
            trials=sum(trial_counts) / len(trial_counts) if trial_counts else 1.0,
        )

    def _worst_rows(self) -> list[int]:
        """Return the queries that fell the most or, if none fell, those furthest past the floor."""
        sign, bound = self._meaning.sign, self._meaning.bound
        losses = np.zeros(len(self._scores))
        for before in self._earlier.values():
            losses = np.maximum(losses, np.nan_to_num(sign * (before - self._scores)))
        if losses[self._all_rows].max(initial=0) <= TOLERANCE and bound is not None:
            losses = np.nan_to_num(sign * (bound - self._scores))
        rows = [i for i in self._all_rows if losses[i] > TOLERANCE]
        rows.sort(key=lambda i: self._shared.cases[i].id)
        rows.sort(key=lambda i: losses[i], reverse=True)
        return rows[:_WORST_SHOWN]

    def _query_notes(self, rows: Iterable[int]) -> list[QueryNote]:
        return sorted(map(self._query_note, rows), key=lambda note: note.id)

    def _query_note(self, i: int) -> QueryNote:
        case = self._shared.cases[i]
        text = None
        if self._shared.may_quote and case.text:
            text = mask_personal(case.text)[:_QUERY_LENGTH]
        before = _number(self._earlier["baseline"][i]) if self._earlier else None
        return QueryNote(case.id, text, self._shared.clusters[i], _number(self._scores[i]), before)

    def _hit_query_note(self, i: int) -> QueryNote:
        shared, metric = self._shared, self._meaning.metric
        case = shared.cases[i]
        row = self._column.lowest_trial(i, case.rows)
        old = self._pairing.pairs.get(i) if self._pairing else None
        before = old.details if old else None
        what_changed = describe_change(case, row, before, metric, may_quote=shared.may_quote)
        note = replace(self._query_note(i), what_changed=what_changed)
        if metric.layer in (Layer.RANKING, Layer.CONTEXT, Layer.RESOURCE):
            return note
        if shared.shows_answers:
            return replace(note, answers=answers_of(case, row, before))
        return replace(note, withheld_answers=answers_of(case, row, before))

    def _removed_notes(self, removed: Iterable[ScoredQuery]) -> list[QueryNote]:
        notes = []
        for old in sorted(removed, key=lambda old: old.id):
            before = _number(self._meaning.mapped(np.array(old.score, float)))
            id_ = old.id if self._shared.has_eval else shown_id(old.id)
            notes.append(QueryNote(id_, None, old.cluster, None, before))
        return notes

    def _cluster_figures(self, name: str, rows: list[int]) -> Cluster:
        """`with_statuses` fills in the status, once waivers have been applied to the checks."""
        holds_every_query = len(rows) == len(self._all_rows)
        score = self._mean(rows)
        changes = self._changes(EVERYTHING if holds_every_query else name, rows)
        change = changes.get("baseline")
        anchor_change = changes.get("anchor", change)
        detectable = None
        if change and change.detectable is not None and self._meaning.noise_aware:
            detectable = max(change.detectable, self._meaning.max_drop.allowed(change.before))
        return Cluster(
            name=name,
            n=score.n,
            ids=sorted(self._shared.cases[i].id for i in rows),
            scored=score.scored,
            score=score.mean,
            paired=change.n if change else 0,
            baseline=change.before if change else None,
            delta=change.mean if change else None,
            delta_low=change.low if change else None,
            delta_high=change.high if change else None,
            detectable_drop=detectable,
            status=Status.SKIPPED,
            anchor_delta=anchor_change.mean if anchor_change else None,
        )


def with_statuses(gate: Gate, checks: Sequence[Check]) -> Gate:
    """Give each cluster the worst status among its floor and regression checks."""
    statuses = defaultdict(list)
    for check in checks:
        if check.identity.metric == gate.metric and check.identity.kind == check.group:
            statuses[check.cluster or check.identity.part].append(check.status)

    def with_status(cluster: Cluster) -> Cluster:
        name = EVERYTHING if cluster.n == gate.n else cluster.name
        worst = max(statuses[name], key=lambda status: status.severity, default=Status.SKIPPED)
        return replace(cluster, status=worst)

    pool = with_status(gate.small_clusters) if gate.small_clusters else None
    return replace(gate, clusters=list(map(with_status, gate.clusters)), small_clusters=pool)


def _number(value: np.ndarray | float) -> float | None:
    return None if np.isnan(value) else float(value)
