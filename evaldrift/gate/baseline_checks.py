"""Checks on the baseline itself: that there is one, that it can be compared with, and its age."""

from dataclasses import replace

from evaldrift.gate.baseline import Baseline, BaselineInputs
from evaldrift.gate.columns import Column
from evaldrift.gate.rules import HOW_TO_ACCEPT
from evaldrift.gate.score_meaning import ScoreMeaning
from evaldrift.metrics import Metric
from evaldrift.report import Cause, Check, Identity, Status
from evaldrift.wording import counted, judge_title, listed, quoted

MAX_AGE_DAYS = 7


def check_comparable(
    baseline: Baseline | None, column: Column, meaning: ScoreMeaning, earlier: BaselineInputs
) -> list[Check]:
    """Return the check that says why there is nothing to compare with, or none if there is."""
    metric = meaning.metric
    if baseline:
        if meaning.is_same_scale(baseline.scores, column.array):
            return []
        return [_check_rescaled(metric)]
    if meaning.is_added and not earlier.why_unreadable:
        # The main metric's check already says if the whole baseline is missing.
        status = Status.WARN if earlier.file or earlier.stored else Status.SKIPPED
        detail = f"The baseline has no {metric.title} from {quoted(judge_title(column.scorer))}."
        return [_baseline_check(metric, status, detail, "none")]
    if earlier.file:
        why = f"`baseline` has no {metric.title} from {quoted(judge_title(column.scorer))}."
        step = "Give a `baseline` with the fields of `results`, or set `metric` to what both have."
        return [_unusable(metric, Cause.BASELINE_UNUSABLE, why, step)]
    if earlier.why_unreadable:
        return [_unusable(metric, Cause.INPUT_UNAVAILABLE, earlier.why_unreadable)]
    return [_check_absent(meaning, earlier)]


def _check_absent(meaning: ScoreMeaning, earlier: BaselineInputs) -> Check:
    """A lost baseline looks like a first run, so one that is expected and absent is unknown."""
    if meaning.bound is None:
        status, effect = Status.UNKNOWN, "nothing limits it. Give one, or a `min-score`"
    else:
        status, effect = Status.SKIPPED, "only the floor applies"
    detail = f"There is no baseline for {meaning.metric.title}, so {effect}."
    check = _baseline_check(meaning.metric, status, detail, "none")
    if not earlier.how_to_begin:
        return check
    if earlier.stored:
        descriptions = dict.fromkeys(map(_describe, earlier.stored))
        detail += f" The state has baselines only for {listed(descriptions)}."
    elif earlier.why_absent:
        detail += f" {earlier.why_absent}"
    return replace(
        check,
        status=Status.UNKNOWN,
        detail=detail.strip(),
        next_step=earlier.how_to_begin,
        cause=Cause.NO_BASELINE,
    )


def _describe(baseline: Baseline) -> str:
    if baseline.track == "release":
        return f"{baseline.metric} ({baseline.scorer}, of a release)"
    return f"{baseline.metric} ({baseline.scorer})"


def check_disjoint(metric: Metric) -> Check:
    why = f"No scored query is shared with the baseline, so {metric.title} was not compared."
    step = "Check that the baseline is of this eval set and that it was not rewritten."
    return _not_comparable(metric, "shared", why, step)


def _check_rescaled(metric: Metric) -> Check:
    why = f"The baseline's {metric.title} is on another scale than today's, so it was not compared."
    step = "Score both on one scale, and give it as `score-range`."
    return _not_comparable(metric, "scale", why, step)


def check_vanished(metric: Metric) -> Check:
    why = f"The baseline has {metric.title}, but `results` no longer gives it."
    step = "Restore the field that it came from, or list the metrics to gate in `metric`."
    return _not_comparable(metric, "lost", why, step)


def _not_comparable(metric: Metric, part: str, why: str, step: str) -> Check:
    check = _unusable(metric, Cause.NOT_COMPARABLE, why, f"{step} {HOW_TO_ACCEPT}")
    return replace(check, identity=replace(check.identity, part=part))


def _unusable(metric: Metric, cause: Cause, why: str, step: str | None = None) -> Check:
    check = _baseline_check(metric, Status.UNKNOWN, why, "unusable")
    return replace(check, next_step=step, cause=cause)


def _baseline_check(metric: Metric, status: Status, detail: str, value_text: str) -> Check:
    identity = Identity("regression", "regression", metric.name)
    return Check(identity, f"Baseline for {metric.title}", status, detail, value_text=value_text)


def check_age(baseline: Baseline, earlier: BaselineInputs) -> list[Check]:
    """Warn if the baseline is old, or if the eval set was last found to be out of date."""
    if baseline.date is None:
        return []
    if baseline.track == "release":
        source = "the last passing release"
        how_to_renew = "The next passing release renews the baseline."
    else:
        source = "a run"
        how_to_renew = (
            "Run the gate on the default branch, by a push or a schedule, to renew the baseline."
        )
    days = max((earlier.today - baseline.date).days, 0)
    is_old = days > MAX_AGE_DAYS
    status = Status.WARN if is_old else Status.PASS
    value_text = counted(days, "day")
    detail = f"The baseline is from {source} on {baseline.date}."
    if baseline.accepted:
        detail += f" It accepted a regression: {quoted(baseline.accepted, 300)}."
    if earlier.last_verdict:
        verdict, day = earlier.last_verdict
        value_text += f"; eval set {verdict.capitalize()}"
        if verdict in ("stale", "rotting"):
            status = Status.WARN
            detail += (
                f" The eval set was {verdict.capitalize()} on {day}, "
                "so even a new baseline does not speak for production."
            )
    check = Check(
        Identity("regression", "baseline-age"),
        "Age of the baseline",
        status,
        detail,
        value=days,
        limit=MAX_AGE_DAYS,
        value_text=value_text,
        limit_text=f"≤ {MAX_AGE_DAYS}",
        next_step=how_to_renew if is_old else None,
    )
    return [check]


def without_advice_to_renew(check: Check) -> Check:
    """This is for a run that has itself become the baseline."""
    return replace(check, next_step=None) if check.identity.kind == "baseline-age" else check
