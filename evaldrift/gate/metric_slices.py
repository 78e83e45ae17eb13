"""One metric's slices: which are looked for, which count as broken, and how they are described."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from evaldrift.gate import noise
from evaldrift.gate.rules import HOW_TO_ACCEPT
from evaldrift.gate.score_meaning import ScoreMeaning
from evaldrift.gate.scored_run import ClusteredCases
from evaldrift.gate.slices import FoundSlice, find_slices
from evaldrift.gate.statistics import TOLERANCE
from evaldrift.report import Check, Identity, QueryNote, Slice, Status
from evaldrift.wording import amount, distance, is_numbered_name, listed, queries

_QUERIES_SHOWN = 10
_NAMES_IN_STEP = 3


class MetricSlices:
    """`earlier` has the scores of the "baseline", and of the "anchor" if they differ."""

    def __init__(
        self,
        shared: ClusteredCases,
        meaning: ScoreMeaning,
        scores: np.ndarray,
        earlier: Mapping[str, np.ndarray],
    ) -> None:
        self._shared, self._meaning, self._scores, self._earlier = shared, meaning, scores, earlier
        self._fallen: dict[str, list[FoundSlice]] = {}

    def has_broken_slice(self, rows: Sequence[int], against: str) -> bool:
        """Whether any of these queries is in a slice that shows their fall to be no noise."""
        level = noise.BROKEN_SLICE if self._meaning.is_noisy else noise.BROKEN_SLICE_WITHOUT_NOISE
        return any(
            found.p_value <= level
            and self._is_broken(found, against)
            and not set(rows).isdisjoint(found.group.rows)
            for found in self._fallen_against(against)
        )

    def figures(self, note_of: Callable[[int], QueryNote]) -> list[Slice]:
        shared, (against, found) = self._shared, self._shown
        if not found:
            return []
        slices = []
        for each, name in zip(found, self._names, strict=True):
            rows = each.group.rows
            score = float(self._scores[rows].mean())
            before = float(self._earlier[against][rows].mean()) if against else None
            losses = self._losses(against)
            worst_first = sorted(rows, key=lambda i: -losses[i])
            slices.append(
                Slice(
                    name=name,
                    ids=sorted(shared.cases[i].id for i in rows),
                    change=None if before is None else score - before,
                    score=score,
                    baseline=before,
                    traffic_share=shared.traffic.share_nearest(rows) if shared.traffic else None,
                    worst=[note_of(i) for i in worst_first[:_QUERIES_SHOWN]],
                )
            )
        return slices

    def leading(self, checks: list[Check], slices: list[Slice], *, has_advice: bool) -> list[Check]:
        """Make the reds lead with the worst slice, or warn of a broken one that none covers."""
        against, found = self._shown
        if not slices:
            return checks
        kind = "regression" if against else "floor"
        reds = [x for x in checks if x.identity.kind == kind and x.status is Status.FAIL]
        reds = [check for check in reds if check.value is not None]
        clause = self._describe(slices[0])
        if not reds:
            if against and self.has_broken_slice(found[0].group.rows, against):
                return [*checks, self._warning(clause, slices)]
            return checks
        if found[0].group.is_cluster:  # The reds name it already.
            return checks

        def led(check: Check) -> Check:
            rest = self._describe_others() if against else f", and {check.headline}"
            step = check.next_step if has_advice else self._step(slices)
            return replace(check, headline=clause + rest, next_step=step)

        return [led(check) if check in reds else check for check in checks]

    @cached_property
    def _shown(self) -> tuple[str | None, list[FoundSlice]]:
        """Return what the slices fell against, or None if they are of low scores, and the slices.

        Low scores are news only for queries that the baseline does not have.
        """
        for against, before in self._earlier.items():
            found = self._fallen_against(against)
            if found := [each for each in found if self._is_past_limit(each, before)]:
                return against, found
        is_new = np.isnan(self._earlier.get("baseline", np.full(len(self._scores), np.nan)))
        low = self._losses(None)
        if (low[is_new] > 0).sum() < 2:
            return None, []
        shown = []
        for each in find_slices(low, self._shared.alike, self._shared.seed):
            rows = each.group.rows
            others = float(np.nanmean(np.delete(self._scores, rows)))
            is_far_below = self._lost_over_half(others, float(self._scores[rows].mean()))
            if is_far_below and is_new[rows].mean() > 0.5:
                shown.append(each)
        return None, shown

    @cached_property
    def _names(self) -> list[str]:
        return self._shared.alike.names_of([each.group for each in self._shown[1]])

    def _fallen_against(self, against: str) -> list[FoundSlice]:
        if against not in self._fallen:
            losses = self._losses(against)
            self._fallen[against] = find_slices(losses, self._shared.alike, self._shared.seed)
        return self._fallen[against]

    def _losses(self, against: str | None) -> np.ndarray:
        """Return how far each query fell or, against nothing, how far it is from a pass."""
        meaning, scores = self._meaning, self._scores
        if against is None:
            if not meaning.has_pass_mark:
                return np.zeros(len(scores))
            return np.maximum(meaning.sign * (meaning.pass_mark - scores), 0)
        before = self._earlier[against]
        losses = meaning.sign * (before - scores)
        if not meaning.raw_units:
            # A query that fails in both runs could not have fallen with the others.
            worst = 0 if meaning.sign > 0 else 1
            losses[(before == worst) & (scores == worst)] = np.nan
        return losses

    def _is_past_limit(self, found: FoundSlice, before: np.ndarray) -> bool:
        earlier, now = (float(scores[found.group.rows].mean()) for scores in (before, self._scores))
        allowed = self._meaning.max_drop.allowed(earlier)
        return self._meaning.sign * (earlier - now) > allowed + TOLERANCE

    def _is_broken(self, found: FoundSlice, against: str) -> bool:
        before = self._earlier[against]
        earlier, now = (float(scores[found.group.rows].mean()) for scores in (before, self._scores))
        return self._is_past_limit(found, before) and self._lost_over_half(earlier, now)

    def _lost_over_half(self, before: float, now: float) -> bool:
        if self._meaning.sign > 0:
            return 2 * now < before
        if self._meaning.raw_units:
            return now > 2 * before
        return 2 * (1 - now) < 1 - before

    def _describe(self, worst: Slice) -> str:
        meaning = self._meaning
        subject = worst.subject
        now = amount(worst.score, meaning.raw_units)
        if worst.baseline is None:
            return f"{subject} average {now}"
        verb = "broke" if self._lost_over_half(worst.baseline, worst.score) else "got worse"
        before = amount(worst.baseline, meaning.raw_units)
        return f"{subject} {verb}, from {before} to {now} in {meaning.metric.title}"

    def _describe_others(self) -> str:
        """The worst slice must not read as the whole story if it is not."""
        against, found = self._shown
        assert against
        losses = self._meaning.sign * (self._earlier[against] - self._scores)
        losses[found[0].group.rows] = np.nan
        loss = float(np.nanmean(losses))
        if loss <= self._meaning.max_drop.allowed(float(np.nanmean(self._earlier[against]))):
            return ""
        return f", and the others got worse by {distance(loss, self._meaning.raw_units)}"

    def _step(self, slices: list[Slice]) -> str:
        names = [each.name for each in slices if not is_numbered_name(each.name)]
        subject = "those queries"
        if names:
            subject = f"the queries about {listed(names, _NAMES_IN_STEP)}"
        if slices[0].baseline is None:
            return f"Fix {subject} first. `min-score` sets the limit."
        return f"Fix what hurt {subject}. {HOW_TO_ACCEPT}"

    def _warning(self, clause: str, slices: list[Slice]) -> Check:
        metric = self._meaning.metric
        return Check(
            Identity("regression", "slice", metric.name),
            f"Worst slice, {metric.title}",
            Status.WARN,
            f"{clause}. No cluster that holds them is past its limit.",
            value_text=queries(len(slices[0].ids)),
            next_step=self._step(slices).removesuffix(HOW_TO_ACCEPT).strip(),
            headline=clause,
        )
