"""A gated metric's range, direction and limits: from its name, its tool, or the settings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evaldrift.errors import InputError
from evaldrift.gate.choices import EVERY_METRIC, Drop, GateOptions
from evaldrift.gate.scoring import RETRIEVAL, Column
from evaldrift.metrics import Layer, Metric, metric_named, score_name
from evaldrift.wording import quoted

_UNIT = (0.0, 1.0)
_SLACK = 0.05  # of the range: a cosine that serves as a score can be just under 0
_USUAL_DROP, _USUAL_RESOURCE_DROP = Drop(0.01), Drop(0.1, relative=True)


@dataclass(frozen=True)
class Scale:
    metric: Metric
    span: tuple[float, float] | None  # mapped to 0–1. None keeps the raw units

    @property
    def raw(self) -> bool:
        return self.span is None

    @property
    def sign(self) -> int:
        """A change times this is a gain."""
        return -1 if self.metric.lower_is_better else 1

    def mapped(self, values: np.ndarray) -> np.ndarray:
        low, high = self.span or _UNIT
        return (values - low) / (high - low)

    def fits(self, earlier: np.ndarray, today: np.ndarray) -> bool:
        """Whether an earlier run's raw scores can be on this scale too."""
        earlier, today = earlier[~np.isnan(earlier)], today[~np.isnan(today)]
        if not len(earlier) or not len(today) or self.metric.layer is Layer.RESOURCE:
            return True
        grew = _within(earlier, _UNIT) and earlier.min() < 1 and today.mean() > 1 + _SLACK
        return not (grew and self.sign > 0) and (self.span is None or _within(earlier, self.span))


@dataclass(frozen=True)
class Limits:
    scale: Scale
    bound: float | None  # the floor, or the ceiling where lower is better
    max_drop: Drop
    noise_aware: bool
    true_or_false: bool = False  # if every score is 0 or 1, that is all that it can be
    unproven: bool = False  # every score is 1, and only the name says that this is the best
    # What to do about a red, by cluster, where more is known than that a score is low.
    advice: Mapping[str, str] = field(default_factory=dict)


def limits_for(
    name: str,
    columns: Mapping[str, Column],
    gated: Sequence[str],
    declared: Mapping[str, Metric],
    options: GateOptions,
    earlier: np.ndarray | None = None,
) -> Limits:
    """`earlier` are the baseline's raw scores, which may show the range when today's do not."""
    column, metric = columns[name], _meaning(name, declared, options)
    fellows = [_meaning(other, declared, options) for other in gated]
    floors, drops = options.min_score or {}, options.max_drop or {}

    # A bare limit is for the usual kind of score. It reaches another only if that is all.
    bound = floors.get(name)
    if bound is None and (not metric.lower_is_better or all(m.lower_is_better for m in fellows)):
        bound = floors.get(EVERY_METRIC)
        if metric.lower_is_better and bound == 0:  # "no minimum" is no ceiling of 0
            bound = np.inf
    is_resource = metric.layer is Layer.RESOURCE
    drop = drops.get(name) or drops.get(EVERY_METRIC)
    is_alone = all(other.layer is Layer.RESOURCE for other in fellows)
    if is_resource and drop and not (name in drops or drop.relative or is_alone):
        drop = None
    drop = drop or (_USUAL_RESOURCE_DROP if is_resource else _USUAL_DROP)

    stated = _stated_span(metric, column, declared, options)
    scale = Scale(metric, _span(metric, columns, stated, bound, earlier))
    seen = np.concatenate([column.array, [] if earlier is None else earlier])
    told = (
        stated
        or bound is not None
        or name in declared
        or any(m.layer is Layer.VERDICT for m in fellows)
    )
    unproven = name == "score" and not told and np.unique(seen[~np.isnan(seen)]).tolist() == [1]
    if stated:
        # Beside a range such as 1-5, a limit under 1 can only be meant for the mapped score.
        if bound is not None and not (stated[1] > 1 and 0 <= bound < 1):
            bound = float(scale.mapped(np.array(bound)))
        if drop.amount >= 1 and not drop.relative:
            drop = Drop(drop.amount / (stated[1] - stated[0]))
    usual = 1 - metric.floor if metric.lower_is_better else metric.floor
    is_companion = name == "answered" or (metric.layer is Layer.VERDICT and len(gated) > 1)
    if is_companion and name not in {*floors, *(options.metric or ())} and bound is not None:
        bound = min(bound, usual)  # A floor meant for the main score must not tighten this one.
    if bound is None and not scale.raw:
        bound = round(usual, 9)

    noisy = metric.noisy and column.scorer != RETRIEVAL
    noise_aware = noisy if options.drop_rule == "auto" else options.drop_rule != "fixed"
    true_or_false = not scale.raw and (column.ready or name == "answered")
    bound = None if bound == np.inf else bound
    return Limits(scale, bound, drop, noise_aware, true_or_false, unproven)


def _meaning(name: str, declared: Mapping[str, Metric], options: GateOptions) -> Metric:
    metric, names = declared.get(name) or metric_named(name), {name}
    if name == "score" and (path := options.score_field):
        last = score_name(re.split(r"[.\[]", path.split(",")[0])[-1])
        whole = declared.get(last) or metric_named(path)
        span = (declared.get(name) or declared.get(last) or metric_named(last)).span
        metric = replace(
            metric, layer=whole.layer, span=span, lower_is_better=whole.lower_is_better
        )
        names.add(score_name(path))
    lower = set(options.lower_is_better or ())
    is_lower = bool(names & lower) or (metric.lower_is_better and "none" not in lower)
    return replace(metric, lower_is_better=is_lower)


def _stated_span(
    metric: Metric, column: Column, declared: Mapping[str, Metric], options: GateOptions
) -> tuple[float, float] | None:
    spans = options.score_range or {}
    is_known = metric.layer is Layer.RESOURCE or (metric.name in declared and metric.span)
    bare = spans.get(EVERY_METRIC) if column.ready and not is_known else None
    return spans.get(metric.name, bare)


def _span(
    metric: Metric,
    columns: Mapping[str, Column],
    stated: tuple[float, float] | None,
    bound: float | None,
    earlier: np.ndarray | None,
) -> tuple[float, float] | None:
    values = columns[metric.name].array
    values = values[~np.isnan(values)]
    if stated and not _within(values, stated):
        raise InputError(
            f"`score-range` is {stated[0]:g}-{stated[1]:g}, but {_seen(metric, values)}. Correct "
            f"it. With several metrics, give each its own, as in `{metric.name}=0-100`."
        )
    if stated or metric.layer is Layer.RESOURCE:
        return stated
    # Nothing but ones may as well be the worst of five, unless something says otherwise.
    has_top = any(name in columns for name in ("max_score", "score_max", "out_of"))
    shown = (values < 1).any() or (earlier is not None and (earlier < 1).any())
    is_unit = _within(values, _UNIT) and (shown or (metric.span and not has_top) or not len(values))
    if bound is not None:
        return _UNIT if _within(values, _UNIT) and (bound <= 1 or bound == np.inf) else None
    if is_unit:
        return _UNIT
    raise InputError(
        f"The scale is not known: {_seen(metric, values)}. Give the lowest and highest possible "
        "score as `score-range`, such as `1-5` or `0-1`. Or set `min-score` in its own units."
    )


def _within(values: np.ndarray, span: tuple[float, float]) -> bool:
    slack = _SLACK * (span[1] - span[0])
    return bool(((values >= span[0] - slack) & (values <= span[1] + slack)).all())


def _seen(metric: Metric, values: np.ndarray) -> str:
    low, high = values.min(), values.max()
    seen = f"is always {low:g}" if low == high else f"runs from {low:g} to {high:g}"
    return f"{quoted(metric.name)} {seen}"
