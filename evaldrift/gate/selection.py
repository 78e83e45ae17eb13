"""Which metrics a run is gated on. A column is never chosen for being a number."""

from collections.abc import Iterable, Mapping

from evaldrift.errors import InputError
from evaldrift.gate.choices import EVERY_METRIC, GateOptions
from evaldrift.gate.scoring import Scores
from evaldrift.metrics import Layer, Metric, metric_named, score_name
from evaldrift.wording import listed

_RANKING = "ndcg@10"
_WHAT_TO_WRITE = (
    "Write `retrieved_ids` and `relevant_ids`, `answer` and `contexts`, or a `score` on each row."
)


def gated_metrics(
    options: GateOptions, scores: Scores, declared: Mapping[str, Metric], before: Iterable[str] = ()
) -> list[str]:
    """`before` are the metrics that the baseline was gated on, which stay so if they are there."""
    columns = scores.columns
    if options.metric:
        metrics = list(options.metric)
    else:
        metrics = usual_metrics(options, scores, declared) + [m for m in before if m in columns]
    choices = f"Set `metric` to one of {listed(columns, 12)}." if columns else _WHAT_TO_WRITE
    if not metrics:
        raise InputError(
            f"It is not clear which value of `results` is the score. {choices}"
            + " Unless it runs from 0 to 1, give its `score-range` too." * bool(columns)
        )
    if unknown := [metric for metric in metrics if metric not in columns]:
        raise InputError(f"`results` has no values for {listed(unknown)}. {choices}")
    # Refusals are left out of faithfulness, so refusing everything must fail somewhere else.
    if {"faithfulness", "support"} & set(metrics) and "answered" in columns:
        metrics.append("answered")
    _refuse_unused_names(options, metrics)
    return list(dict.fromkeys(metrics))


def usual_metrics(
    options: GateOptions, scores: Scores, declared: Mapping[str, Metric]
) -> list[str]:
    columns = scores.columns
    ranked = _RANKING in columns and columns[_RANKING].has_values
    main = "score" if options.score_field or not ranked else _RANKING
    metrics = [main] if main in columns else []
    ready = ready_scores(scores, declared)
    cannot_judge = scores.answers and options.model.lower() == "none"
    if "faithfulness" in columns and not (cannot_judge and (metrics or ready)):
        metrics.append("faithfulness")
    # A good mean must not hide that the tests failed, or that the answers do harm.
    guards = [m.name for m in ready if m.layer is Layer.VERDICT or m.lower_is_better]
    graded = [metric.name for metric in ready if metric.name not in guards]
    if not metrics and len(graded) == 1:
        metrics = graded
    # A tool's verdict already sums up the scores that the tool itself declared.
    if not options.score_field and (metrics or set(graded) <= set(declared)):
        metrics += guards
    return list(dict.fromkeys(metrics)) or [_RANKING] * (_RANKING in columns)


def ready_scores(scores: Scores, declared: Mapping[str, Metric]) -> list[Metric]:
    """The rows' own columns that are known to measure quality."""
    ready = (name for name, column in scores.columns.items() if column.ready)
    metrics = (declared.get(name) or metric_named(name) for name in ready)
    return [metric for metric in metrics if metric.layer not in (Layer.UNKNOWN, Layer.RESOURCE)]


def _refuse_unused_names(options: GateOptions, metrics: list[str]) -> None:
    named = {
        "min-score": options.min_score,
        "max-drop": options.max_drop,
        "score-range": options.score_range,
        "lower-is-better": set(options.lower_is_better or ())
        - {"none", score_name(options.score_field or "")},
    }
    for setting, names in named.items():
        if unused := sorted(set(names or ()) - {EVERY_METRIC, *metrics}):
            raise InputError(
                f"`{setting}` names {listed(unused)}, but the gated metrics are {listed(metrics)}. "
                "Add it to `metric`."
            )
