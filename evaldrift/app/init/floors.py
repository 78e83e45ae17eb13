"""Floors that today's system meets, overall and in every gated cluster, with room for noise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evaldrift.gate.options import EVERY_METRIC, GateOptions
from evaldrift.gate.statistics import measure_mean
from evaldrift.report import EVERYTHING, Gate

_MARGIN = 0.05  # of the range
_RAW_MARGIN = 0.25  # of a time or a cost
# In standard errors. The aggregate's floor is strict, and two runs differ by √2 of them, so this
# is three of that difference. A noisy cluster fails only beyond noise, and needs less.
_AGGREGATE_ERRORS = 4.2
_CLUSTER_ERRORS = 1.0
# Two failures and two passes are added, after Agresti and Coull, since a judge that passed every
# query today still flips some.
_ADDED_SCORES = (0.0, 0.0, 1.0, 1.0)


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
    sign = -1 if gate.lower_is_better else 1
    by_id = {row["id"]: row[gate.metric] for row in rows}
    groups = {
        name: np.array([by_id[id_] for id_ in ids], float)
        for name, ids in _gated_ids(gate, options.min_cluster_size).items()
    }
    means = {
        name: float(np.nanmean(scores))
        for name, scores in groups.items()
        if not np.isnan(scores).all()
    }
    low, high = _span(gate, means[EVERYTHING], options)

    def limit(name: str) -> float:
        scores = (groups[name] - low) / (high - low)
        # A floor passes only if it would with the unscored queries at their worst.
        worst = measure_mean(scores, None, sign, exact=False).worst_case
        if worst is None:
            return 0.0 if sign > 0 else 1.0
        return worst - sign * _margin(gate, scores, is_aggregate=name == EVERYTHING)

    bound = sign * min(sign * limit(name) for name in groups)
    weakest = min(means, key=lambda name: sign * means[name])
    if gate.raw_units:
        text = _rounded_leniently(bound, sign, digits=2)
    else:
        text = _as_min_score(bound, sign, low, high)
    return Floor(gate.metric, sign < 0, means[EVERYTHING], weakest, means[weakest], text)


def _gated_ids(gate: Gate, min_cluster_size: int) -> dict[str, list[str]]:
    """Return the query ids of each group that is held to the floor."""
    ids = {EVERYTHING: [id_ for cluster in gate.clusters for id_ in cluster.ids]}
    gated = [cluster for cluster in gate.clusters if cluster.n >= min_cluster_size]
    if gate.small_clusters:
        gated.append(gate.small_clusters)
    return ids | {cluster.name: cluster.ids for cluster in gated if cluster.n < gate.n}


def _span(gate: Gate, raw_mean: float, options: GateOptions) -> tuple[float, float]:
    """Return the `score-range` that the gate mapped this metric from, if it did."""
    if gate.mean is None or math.isclose(raw_mean, gate.mean, abs_tol=1e-9):
        return 0.0, 1.0
    spans = options.score_range or {}
    return spans.get(gate.metric) or spans[EVERY_METRIC]


def _margin(gate: Gate, scores: np.ndarray, *, is_aggregate: bool) -> float:
    scored = scores[~np.isnan(scores)]
    least = _RAW_MARGIN * abs(scored.mean()) if gate.raw_units else _MARGIN
    if gate.drop_rule == "fixed":
        return least
    spread = np.std(scored if gate.raw_units else [*scored, *_ADDED_SCORES])
    errors = _AGGREGATE_ERRORS if is_aggregate else _CLUSTER_ERRORS
    return max(least, errors * float(spread) / math.sqrt(len(scored)))


def _as_min_score(bound: float, sign: int, low: float, high: float) -> str:
    bound = min(max(bound, 0.0), 1.0)
    in_own_units = _rounded_leniently(
        low + bound * (high - low), sign, step=10 ** (_power_of_ten(high - low) - 2)
    )
    # Beside a range such as 0-10, `min-score` reads a number under 1 as the mapped score.
    is_misread = high > 1 and 0 <= float(in_own_units) < 1
    return _rounded_leniently(bound, sign, step=0.01) if is_misread else in_own_units


def _rounded_leniently(value: float, sign: int, *, digits: int = 0, step: float = 0) -> str:
    """Round to the lenient side, to a `step` or to significant `digits`."""
    step = step or 10 ** (_power_of_ten(value) + 1 - digits)
    rounded = sign * math.floor(sign * value / step + 1e-9) * step
    return np.format_float_positional(rounded, precision=12, fractional=False, trim="-")


def _power_of_ten(value: float) -> int:
    return math.floor(math.log10(abs(value))) if value else 0
