"""Floors that today's system meets, overall and in every gated cluster, with room for noise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evaldrift.gate.choices import EVERY_METRIC, GateOptions
from evaldrift.gate.groups import measure_group
from evaldrift.report import EVERYTHING, Gate

_ROOM, _RAW_ROOM = 0.05, 0.25  # of the range, and of a time or a cost
# In standard errors. The aggregate's floor is strict, and two runs differ by √2 of them, so this
# is three of that difference. A noisy cluster fails only beyond noise, and needs less.
_AGGREGATE_ERRORS, _CLUSTER_ERRORS = 4.2, 1.0
# Agresti and Coull's four, since a judge that passed every query today still flips some.
_IMAGINED = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Floor:
    """Figures are in the units of the results."""

    metric: str
    is_ceiling: bool
    mean: float
    weakest: str  # the cluster
    weakest_mean: float
    text: str  # as `min-score` takes it


def propose_floor(gate: Gate, rows: Sequence[Mapping[str, Any]], options: GateOptions) -> Floor:
    """`rows` are each query's scores, as in scores.jsonl."""
    sign, by_id = -1 if gate.lower_is_better else 1, {row["id"]: row[gate.metric] for row in rows}
    gated = [cluster for cluster in gate.clusters if cluster.n >= options.min_cluster_size]
    members = {EVERYTHING: [id_ for cluster in gate.clusters for id_ in cluster.ids]}
    members |= {c.name: c.ids for c in (*gated, gate.small_clusters) if c and c.n < gate.n}
    groups = {name: np.array([by_id[id_] for id_ in ids], float) for name, ids in members.items()}
    means = {name: float(np.nanmean(x)) for name, x in groups.items() if not np.isnan(x).all()}
    low, high = _span(gate, means[EVERYTHING], options)

    def limit(name: str) -> float:
        scores = (groups[name] - low) / (high - low)
        # A floor passes only if it would with the unscored queries at their worst.
        worst = measure_group(scores, None, sign, exact=False).worst
        if worst is None:
            return 0.0 if sign > 0 else 1.0
        return worst - sign * _room(gate, scores, is_aggregate=name == EVERYTHING)

    bound = sign * min(sign * limit(name) for name in groups)
    weakest = min(means, key=lambda name: sign * means[name])
    text = _outward(bound, sign, digits=2) if gate.raw_units else _typed(bound, sign, low, high)
    return Floor(gate.metric, sign < 0, means[EVERYTHING], weakest, means[weakest], text)


def _span(gate: Gate, raw_mean: float, options: GateOptions) -> tuple[float, float]:
    """The `score-range` that the gate mapped this metric from, if it did."""
    if gate.mean is None or math.isclose(raw_mean, gate.mean, abs_tol=1e-9):
        return 0.0, 1.0
    spans = options.score_range or {}
    return spans.get(gate.metric) or spans[EVERY_METRIC]


def _room(gate: Gate, scores: np.ndarray, *, is_aggregate: bool) -> float:
    scored = scores[~np.isnan(scores)]
    least = _RAW_ROOM * abs(scored.mean()) if gate.raw_units else _ROOM
    if gate.drop_rule == "fixed":
        return least
    spread = np.std(scored if gate.raw_units else [*scored, *_IMAGINED])
    errors = _AGGREGATE_ERRORS if is_aggregate else _CLUSTER_ERRORS
    return max(least, errors * float(spread) / math.sqrt(len(scored)))


def _typed(bound: float, sign: int, low: float, high: float) -> str:
    bound = min(max(bound, 0.0), 1.0)
    own = _outward(low + bound * (high - low), sign, step=10 ** (_power(high - low) - 2))
    # Beside a range such as 0-10, `min-score` reads a number under 1 as the mapped score.
    is_misread = high > 1 and 0 <= float(own) < 1
    return _outward(bound, sign, step=0.01) if is_misread else own


def _outward(value: float, sign: int, *, digits: int = 0, step: float = 0) -> str:
    """Rounded to the lenient side, to a `step` or to significant `digits`."""
    step = step or 10 ** (_power(value) + 1 - digits)
    rounded = sign * math.floor(sign * value / step + 1e-9) * step
    return np.format_float_positional(rounded, precision=12, fractional=False, trim="-")


def _power(value: float) -> int:
    return math.floor(math.log10(abs(value))) if value else 0
