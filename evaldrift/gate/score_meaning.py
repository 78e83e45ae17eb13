"""What a score means in this run: whether it is gated, and its range, direction and limits.

`gated_metrics` picks the metrics, and `meaning_of` builds a `ScoreMeaning` for each. The settings
come first, then what the tool that wrote the results declared, then the defaults that `metrics.py`
lists for the name. A column is never gated just for being a number, and a direction is never
guessed: where a name could point either way, the run stops and asks.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evaldrift.errors import InputError
from evaldrift.gate.columns import READY, RETRIEVAL, Column, Scores
from evaldrift.gate.options import EVERY_METRIC, Drop, GateOptions
from evaldrift.metrics import (
    FEEDBACK,
    USUAL_DROP,
    USUAL_FLOOR,
    Layer,
    Metric,
    metric_named,
    score_name,
)
from evaldrift.records import Results
from evaldrift.wording import listed, quoted

Span = tuple[float, float]  # the lowest and highest possible score

_UNIT = (0.0, 1.0)
_MIDDLE = 0.5
_SPAN_TOLERANCE = 0.05  # of the range: a cosine that serves as a score can be just under 0
_DEFAULT_RESOURCE_DROP = Drop(0.1, relative=True)
_DEFAULT_RANKING = "ndcg@10"
# These say whether an answer is the right one. They are gated beside whatever else is.
RIGHT_ANSWER_METRICS = (
    "correctness",
    "tool_correctness",
    "answer_relevance",
    "refusal_correctness",
)
# These follow an answer's wording and length, so no value of theirs says that it is wrong.
_WITHOUT_PASS_MARK = ("answer_relevance", "context_precision")
_OURS_TRUE_OR_FALSE = ("answered", "refusal_correctness", "tool_correctness")
_LEAST_UNIT_RATIO = 30  # a latency or cost this many times better is taken for a change of unit
_HIGHEST_SCORE = 100  # a column of unknown meaning with larger numbers does not look like a score
_RUN_SETTINGS = re.compile(r"temperature|top_p|attempt|trial|repeat|step|turn|(.*_)?number")
_WHAT_TO_WRITE = (
    "Write `retrieved_ids` and `relevant_ids`, `answer` and `contexts`, or a `score` on each row."
)


@dataclass(frozen=True)
class ScoreMeaning:
    """All that the gate needs to know to judge one gated metric."""

    metric: Metric
    span: Span | None  # what is mapped to 0–1. None keeps the raw units
    bound: float | None  # the floor, or the ceiling where lower is better
    max_drop: Drop
    noise_aware: bool
    may_be_true_or_false: bool  # if every score is 0 or 1, no other value is possible
    all_ones_assumed_best: bool  # every score is 1, and only the name says that 1 is the best
    is_added: bool = False  # one of `RIGHT_ANSWER_METRICS`, beside the metrics that come first
    is_noisy: bool = True  # an unchanged system may get another score, whatever the `drop-rule`

    @property
    def raw_units(self) -> bool:
        return self.span is None

    @property
    def sign(self) -> int:
        """A change times this is a gain."""
        return -1 if self.metric.lower_is_better else 1

    @property
    def has_pass_mark(self) -> bool:
        has_scale = not self.raw_units or self.bound is not None
        return has_scale and self.metric.name not in _WITHOUT_PASS_MARK

    @property
    def pass_mark(self) -> float:
        """The score that one query needs in order to pass: the floor, but at least the middle.

        A floor is for a mean, and may be set very low.
        """
        if self.raw_units:
            return self.bound or 0.0
        if self.bound is None:
            return _MIDDLE
        return max(self.bound, _MIDDLE) if self.sign > 0 else min(self.bound, _MIDDLE)

    def mapped(self, values: np.ndarray) -> np.ndarray:
        low, high = self.span or _UNIT
        return (values - low) / (high - low)

    def is_same_scale(self, earlier: np.ndarray, today: np.ndarray) -> bool:
        """Whether an earlier run's raw scores can be on today's scale."""
        earlier, today = _scored(earlier), _scored(today)
        if not len(earlier) or not len(today):
            return True
        if self.metric.layer is Layer.RESOURCE:
            lower, higher = np.median(today), np.median(earlier)
            if self.sign > 0:
                lower, higher = higher, lower
            return not 0 < lower * _LEAST_UNIT_RATIO < higher
        was_unit = _within(earlier, _UNIT) and earlier.min() < 1
        if was_unit and today.mean() > 1 + _SPAN_TOLERANCE and self.sign > 0:
            return False
        return self.span is None or _within(earlier, self.span)


# Whether a metric is gated


def gated_metrics(
    options: GateOptions,
    scores: Scores,
    declared: Mapping[str, Metric],
    gated_before: Iterable[str] = (),
) -> list[str]:
    """Metrics that the baseline was gated on stay gated, if the results still have them."""
    columns = scores.columns
    if options.metric:
        metrics = list(options.metric)
    else:
        metrics = default_metrics(options, scores, declared)
        metrics += [name for name in gated_before if name in columns]
        if metrics:  # A score that `lower-is-better` names is gated too.
            metrics += [name for name in _given_a_direction(options) if name in columns]
    advice = f"Set `metric` to one of {listed(columns, 12)}." if columns else _WHAT_TO_WRITE
    if not metrics:
        if columns:
            advice += " Unless it runs from 0 to 1, give its `score-range` too."
        raise InputError(f"It is not clear which value of `results` is the score. {advice}")
    if unknown := [metric for metric in metrics if metric not in columns]:
        raise InputError(f"`results` has no values for {listed(unknown)}. {advice}")
    # Refusals are left out of faithfulness, so refusing everything must fail somewhere else.
    if {"faithfulness", "support"} & set(metrics) and "answered" in columns:
        metrics.append("answered")
    if any(metric_named(name).layer is Layer.ANSWER for name in metrics) and _declines(scores):
        metrics.append("refusal_correctness")
    _refuse_unused_names(options, metrics)
    return list(dict.fromkeys(metrics))


def default_metrics(
    options: GateOptions, scores: Scores, declared: Mapping[str, Metric]
) -> list[str]:
    """Return the metrics to gate when `metric` is not set."""
    columns = scores.columns
    has_ranking = _DEFAULT_RANKING in columns and columns[_DEFAULT_RANKING].has_values
    metrics = []
    if has_ranking and not options.score_field:
        metrics.append(_DEFAULT_RANKING)
    elif "score" in columns:
        metrics.append("score")

    ready = ready_scores(scores, declared)
    cannot_judge = scores.answers and options.model.lower() == "none"
    if "faithfulness" in columns and not (cannot_judge and (metrics or ready)):
        metrics.append("faithfulness")

    # A good mean must not hide that the tests failed, or that the answers do harm.
    verdicts_and_harms = [metric.name for metric in ready if is_verdict_or_harm(metric)]
    grades = [metric.name for metric in ready if metric.name not in verdicts_and_harms]
    if not metrics and len(grades) == 1:
        metrics = grades
    # A tool's verdict already sums up the scores that the tool itself declared.
    if not options.score_field and (metrics or set(grades) <= set(declared)):
        metrics += verdicts_and_harms

    # If it is not clear which of the team's own scores to gate, ours are no substitute.
    if metrics or not ready:
        metrics += _right_answer_metrics(scores)

    if not metrics and _DEFAULT_RANKING in columns:
        return [_DEFAULT_RANKING]
    return list(dict.fromkeys(metrics))


def _right_answer_metrics(scores: Scores) -> list[str]:
    columns = scores.columns
    # Where we could have judged the answers, the team's own score of that name takes our place.
    judged = {
        name: column
        for name, column in columns.items()
        if name in scores.judgeable or column.scorer != READY
    }
    metrics = []
    if "correctness" in judged:
        metrics.append("correctness")
    if "tool_correctness" in columns and columns["tool_correctness"].has_values:
        metrics.append("tool_correctness")
    # Relevance says less than correctness does, and stands in for it.
    if _scores_most(judged.get("answer_relevance")) and not _scores_most(judged.get("correctness")):
        metrics.append("answer_relevance")
    if _declines(scores):
        metrics.append("refusal_correctness")
    return metrics


def _scores_most(column: Column | None) -> bool:
    return column is not None and 2 * len(_scored(column.array)) > len(column.values)


def _declines(scores: Scores) -> bool:
    """Whether refusals can be judged. A retriever that always returns its top ten never refuses."""
    column = scores.columns.get("refusal_correctness")
    return column is not None and (scores.has_answers or any(column.values))


def is_verdict_or_harm(metric: Metric) -> bool:
    """A name whose direction is not known may be of harm, so it counts until the user says."""
    if metric.layer is Layer.RESOURCE:
        return False
    return metric.layer is Layer.VERDICT or metric.lower_is_better or not metric.direction_is_known


def ungated_scores(
    options: GateOptions, scores: Scores, results: Results, gated: Collection[str]
) -> list[str]:
    """Return what looks like a score or a verdict, or could have been scored, and is not gated."""
    names = set(results.unread_scores) - set(scores.columns)
    for name, column in scores.columns.items():
        layer = (results.declared.get(name) or metric_named(name)).layer
        values = _scored(column.array)
        could_be_score = _within(values, (0, _HIGHEST_SCORE)) and not _RUN_SETTINGS.fullmatch(name)
        if column.ready and len(values) and (layer is not Layer.UNKNOWN or could_be_score):
            names.add(name)
    names.update({"refusal_correctness", "tool_correctness"} & scores.columns.keys())
    names.update({"correctness"} & set(scores.judgeable))
    is_gated = {*gated, *map(score_name, (options.score_field or "").split(","))}
    return sorted(name for name in names if score_name(name) not in is_gated)


def ready_scores(scores: Scores, declared: Mapping[str, Metric]) -> list[Metric]:
    """Return the rows' own columns that are known to measure quality."""
    ready = (name for name, column in scores.columns.items() if column.ready)
    metrics = (declared.get(name) or metric_named(name) for name in ready)
    return [metric for metric in metrics if metric.layer not in (Layer.UNKNOWN, Layer.RESOURCE)]


def _given_a_direction(options: GateOptions) -> list[str]:
    """The field that `score-field` names is gated already, as "score"."""
    of_score = score_name(options.score_field or "")
    return [name for name in options.lower_is_better or () if name != of_score]


def _refuse_unused_names(options: GateOptions, metrics: list[str]) -> None:
    names_by_setting = {
        "min-score": options.min_score,
        "max-drop": options.max_drop,
        "score-range": set(options.score_range or ()) - {FEEDBACK},
        "lower-is-better": _given_a_direction(options),
    }
    for setting, names in names_by_setting.items():
        if unused := sorted(set(names or ()) - {EVERY_METRIC, *metrics}):
            raise InputError(
                f"`{setting}` names {listed(unused)}, but the gated metrics are {listed(metrics)}. "
                "Add it to `metric`."
            )


# A gated metric's range, direction and limits. A "bare" setting is one that names no metric.


def meaning_of(
    name: str,
    columns: Mapping[str, Column],
    gated: Sequence[str],
    declared: Mapping[str, Metric],
    options: GateOptions,
    earlier: np.ndarray | None = None,
) -> ScoreMeaning:
    """`earlier` are the baseline's raw scores, which may show the range when today's do not."""
    column = columns[name]
    metric = _with_direction(name, declared, options)
    if not metric.direction_is_known:
        raise _unknown_direction(name, options)
    if column.scorer == READY and metric.is_judged:
        metric = replace(metric, floor=USUAL_FLOOR, max_drop=USUAL_DROP)
    # A bare setting means what it would without the added metrics.
    added = [x for x in gated[1:] if x in RIGHT_ANSWER_METRICS and x not in (options.metric or ())]
    all_gated = [_with_direction(x, declared, options) for x in gated if x not in added]
    if name in added:
        options = _with_bare_limits_for_added(options, metric)
    stated_bound = _stated_bound(name, metric, all_gated, options)
    stated_span = _stated_span(metric, column, declared, options)
    span = _span(metric, columns, stated_span, stated_bound, earlier)

    seen = column.array if earlier is None else np.concatenate([column.array, earlier])
    scale_is_known = (
        stated_span is not None
        or stated_bound is not None
        or name in declared
        or any(other.layer is Layer.VERDICT for other in all_gated)
    )
    all_ones = name == "score" and not scale_is_known and np.unique(_scored(seen)).tolist() == [1]

    bound = _mapped_bound(stated_bound, stated_span)
    is_side_metric = name == "answered" or (metric.layer is Layer.VERDICT and len(all_gated) > 1)
    is_named = name in (options.min_score or {}) or name in (options.metric or ())
    if bound is not None and is_side_metric and not is_named:
        # A floor meant for the main score must not tighten this one.
        bound = min(bound, _default_bound(metric))
    if bound is None and span is not None:
        bound = round(_default_bound(metric), 9)
    has_own_floor = is_named or (name not in added and (column.ready or stated_bound is not None))
    if name == "answer_relevance" and not has_own_floor:
        bound = None  # A right answer such as "Yes" is far from its question.

    is_noisy = metric.noisy and column.scorer != RETRIEVAL
    meaning = ScoreMeaning(
        metric=metric,
        span=span,
        bound=None if bound == np.inf else bound,
        max_drop=_max_drop(name, metric, all_gated, stated_span, options),
        noise_aware=is_noisy if options.drop_rule == "auto" else options.drop_rule != "fixed",
        may_be_true_or_false=span is not None and (column.ready or name in _OURS_TRUE_OR_FALSE),
        all_ones_assumed_best=all_ones,
        is_added=name in added,
        is_noisy=is_noisy,
    )
    _refuse_unreachable_limits(meaning, _scored(seen))
    return meaning


def _with_bare_limits_for_added(options: GateOptions, metric: Metric) -> GateOptions:
    """Limits that were meant for the main score may loosen an added metric's, but not tighten."""
    floors, drops = dict(options.min_score or {}), dict(options.max_drop or {})
    if EVERY_METRIC in floors:
        floors[EVERY_METRIC] = min(floors[EVERY_METRIC], metric.floor)
    drop = drops.get(EVERY_METRIC)
    if drop and not metric.max_drop <= drop.amount < 1:
        del drops[EVERY_METRIC]
    return replace(options, min_score=floors, max_drop=drops)


def _unknown_direction(name: str, options: GateOptions) -> InputError:
    if name == "score" and options.score_field:
        name = score_name(options.score_field)
    return InputError(
        f"The name {quoted(name)} does not say whether a smaller value is better. If it is, set "
        f"`lower-is-better: {name}`. If a larger one is, set `lower-is-better: {name}=false`. If "
        "it is no score, list the ones to gate in `metric`."
    )


def _refuse_unreachable_limits(meaning: ScoreMeaning, seen: np.ndarray) -> None:
    """A limit that nothing could breach was meant in other units, such as points or percent."""
    if meaning.metric.layer is Layer.RESOURCE or not len(seen) or seen.min() < 0:
        return
    name, drop = meaning.metric.name, meaning.max_drop
    if drop.relative:
        is_unreachable = meaning.sign > 0 and drop.amount >= 1
    elif meaning.raw_units:
        is_unreachable = meaning.sign > 0 and drop.amount >= max(seen.max(), 1)
    else:
        is_unreachable = drop.amount >= 1
    if is_unreachable:
        raise InputError(
            f"`max-drop` allows {quoted(name)} its whole range, so nothing could breach it. Two "
            "points on a scale of 0 to 1 are `0.02`. To let any fall pass, leave `regression` out "
            "of `fail-on`."
        )
    has_high_ceiling = meaning.raw_units and meaning.sign < 0 and (meaning.bound or 0) > 1
    if has_high_ceiling and _within(seen, _UNIT) and ((seen > 0) & (seen < 1)).any():
        raise InputError(
            f"`min-score` puts the ceiling of {quoted(name)} at {meaning.bound:g}, but its values "
            "lie between 0 and 1. Write 30% as `0.3`, or give its scale as `score-range`."
        )


def faithfulness_floor(options: GateOptions) -> float:
    """Return the floor that a diagnosis holds faithfulness to, even where it is not gated."""
    floors = options.min_score or {}
    return floors.get("faithfulness", floors.get(EVERY_METRIC, metric_named("faithfulness").floor))


def _with_direction(name: str, declared: Mapping[str, Metric], options: GateOptions) -> Metric:
    metric = declared.get(name) or metric_named(name)
    names = [name, EVERY_METRIC]
    if name == "score" and options.score_field:
        # The column is called "score", so its meaning comes from the path that it was read at.
        path = options.score_field
        last_key = score_name(re.split(r"[.\[]", path.split(",")[0])[-1])
        of_path = declared.get(last_key) or metric_named(path)
        span = (declared.get(name) or declared.get(last_key) or metric_named(last_key)).span
        metric = replace(
            of_path, name=name, title=metric.title, span=span, floor=metric.floor, noisy=True
        )
        names.insert(0, score_name(path))
    stated = options.lower_is_better or {}
    for own in names:
        if own in stated:
            return metric.with_direction(lower_is_better=stated[own])
    return metric


def _stated_bound(
    name: str, metric: Metric, all_gated: list[Metric], options: GateOptions
) -> float | None:
    """Return the metric's `min-score`. Infinity means that it is to have no ceiling."""
    floors = options.min_score or {}
    if name in floors:
        return floors[name]
    bare = floors.get(EVERY_METRIC)
    if not metric.lower_is_better:
        return bare
    # A bare limit is a floor. It serves as a ceiling only if no gated metric takes a floor.
    if not all(other.lower_is_better for other in all_gated):
        return None
    return np.inf if bare == 0 else bare  # "No minimum" does not mean a ceiling of 0.


def _mapped_bound(bound: float | None, stated_span: Span | None) -> float | None:
    if bound is None or stated_span is None:
        return bound
    low, high = stated_span
    # Beside a range such as 1-5, a limit under 1 can only be meant for the mapped score.
    if high > 1 and 0 <= bound < 1:
        return bound
    return (bound - low) / (high - low)


def _default_bound(metric: Metric) -> float:
    return 1 - metric.floor if metric.lower_is_better else metric.floor


def _max_drop(
    name: str,
    metric: Metric,
    all_gated: list[Metric],
    stated_span: Span | None,
    options: GateOptions,
) -> Drop:
    drops = options.max_drop or {}
    drop = drops.get(name) or drops.get(EVERY_METRIC)
    is_resource = metric.layer is Layer.RESOURCE
    if drop is None:
        return _DEFAULT_RESOURCE_DROP if is_resource else Drop(metric.max_drop)
    if drop.relative:
        return drop
    # A bare amount is in points. It applies to a time or a cost only if nothing else is gated.
    only_resources = all(other.layer is Layer.RESOURCE for other in all_gated)
    if is_resource and name not in drops and not only_resources:
        return _DEFAULT_RESOURCE_DROP
    if stated_span and drop.amount >= 1:
        low, high = stated_span
        return Drop(drop.amount / (high - low))
    return drop


def _stated_span(
    metric: Metric, column: Column, declared: Mapping[str, Metric], options: GateOptions
) -> Span | None:
    """Return the metric's `score-range`. A bare one is for ready scores of unknown range."""
    spans = options.score_range or {}
    if metric.name in spans:
        return spans[metric.name]
    is_known = metric.layer is Layer.RESOURCE or (metric.name in declared and metric.span)
    if column.ready and not is_known:
        return spans.get(EVERY_METRIC)
    return None


def _span(
    metric: Metric,
    columns: Mapping[str, Column],
    stated: Span | None,
    bound: float | None,
    earlier: np.ndarray | None,
) -> Span | None:
    values = _scored(columns[metric.name].array)
    if stated and not _within(values, stated):
        raise InputError(
            f"`score-range` is {stated[0]:g}-{stated[1]:g}, but {_range_text(metric, values)}. "
            f"Correct it. With several metrics, give each its own, as in `{metric.name}=0-100`."
        )
    if stated or metric.layer is Layer.RESOURCE:
        return stated
    fits_unit = _within(values, _UNIT)
    if bound is not None:
        if fits_unit and (bound <= 1 or bound == np.inf):
            return _UNIT
        return None
    # Scores that are all 1 may be the worst of five, unless something says otherwise.
    any_under_one = (values < 1).any() or (earlier is not None and (earlier < 1).any())
    has_maximum_column = any(name in columns for name in ("max_score", "score_max", "out_of"))
    name_gives_range = metric.span and not has_maximum_column
    if fits_unit and (any_under_one or name_gives_range or not len(values)):
        return _UNIT
    raise InputError(
        f"The scale is not known: {_range_text(metric, values)}. Give the lowest and highest "
        "possible score as `score-range`, such as `1-5` or `0-1`. Or set `min-score` in its own "
        "units."
    )


def _scored(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def _within(values: np.ndarray, span: Span) -> bool:
    low, high = span
    tolerance = _SPAN_TOLERANCE * (high - low)
    return bool(((values >= low - tolerance) & (values <= high + tolerance)).all())


def _range_text(metric: Metric, values: np.ndarray) -> str:
    low, high = values.min(), values.max()
    if low == high:
        return f"{quoted(metric.name)} is always {low:g}"
    return f"{quoted(metric.name)} runs from {low:g} to {high:g}"
