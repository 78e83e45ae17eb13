"""Is there a baseline, and can it still be believed?"""

from dataclasses import replace
from datetime import date

from evaldrift.gate.baselines import Baseline
from evaldrift.gate.past import Past
from evaldrift.gate.rules import ACCEPT
from evaldrift.metrics import Metric
from evaldrift.report import Cause, Check, Identity, Status
from evaldrift.wording import counted, listed, quoted

MAX_AGE_DAYS = 7
_RENEW = "Run the gate on the default branch, by a push or a schedule, to renew the baseline."


def check_absent(metric: Metric, past: Past, *, has_bound: bool) -> Check:
    """A lost baseline looks like a first run, so one that is expected and absent is unknown."""
    rest = (
        "only the floor applies" if has_bound else "nothing limits it. Give one, or a `min-score`"
    )
    detail = f"There is no baseline for {metric.title}, so {rest}."
    status = Status.SKIPPED if has_bound else Status.UNKNOWN
    check = replace(_about(metric), status=status, detail=detail, value_text="none")
    if not past.to_begin:
        return check
    held = dict.fromkeys(
        f"{b.metric} ({b.scorer}{', of a release' * (b.track == 'release')})" for b in past.stored
    )
    why = f"The state has baselines only for {listed(held)}." if held else past.lost
    return replace(
        check,
        status=Status.UNKNOWN,
        detail=f"{detail} {why or ''}".strip(),
        next_step=past.to_begin,
        cause=Cause.NO_BASELINE,
    )


def is_absence(check: Check) -> bool:
    return check.status is Status.UNKNOWN and check.cause is Cause.NO_BASELINE


def check_unusable(metric: Metric, cause: Cause, why: str, step: str | None = None) -> Check:
    return replace(
        _about(metric),
        status=Status.UNKNOWN,
        detail=why,
        value_text="unusable",
        next_step=step,
        cause=cause,
    )


def check_disjoint(metric: Metric) -> Check:
    why = f"No scored query is shared with the baseline, so {metric.title} was not compared."
    step = "Check that the baseline is of this eval set and that it was not rewritten."
    return _changed(metric, "shared", why, step)


def check_rescaled(metric: Metric) -> Check:
    why = f"The baseline's {metric.title} is on another scale than today's, so it was not compared."
    return _changed(metric, "scale", why, "Score both on one scale, and give it as `score-range`.")


def check_vanished(metric: Metric) -> Check:
    why = f"The baseline has {metric.title}, but `results` no longer gives it."
    step = "Restore the field that it came from, or list the metrics to gate in `metric`."
    return _changed(metric, "lost", why, step)


def _changed(metric: Metric, part: str, why: str, step: str) -> Check:
    check = check_unusable(metric, Cause.NOT_COMPARABLE, why, f"{step} {ACCEPT}")
    return replace(check, identity=replace(check.identity, part=part))


def check_age(baseline: Baseline, today: date, verdict: tuple[str, str] | None) -> list[Check]:
    """`verdict` is the eval set's latest, with its date."""
    if baseline.date is None:
        return []
    days = max((today - baseline.date).days, 0)
    source = "the last passing release" if baseline.track == "release" else "a run"
    detail = f"The baseline is from {source} on {baseline.date}."
    if baseline.accepted:
        detail += f" It accepted a regression: {quoted(baseline.accepted, 300)}."
    shown = counted(days, "day") + (f"; eval set {verdict[0].capitalize()}" if verdict else "")
    check = Check(
        Identity("regression", "baseline-age"),
        "Age of the baseline",
        Status.PASS,
        detail,
        days,
        MAX_AGE_DAYS,
        shown,
        f"≤ {MAX_AGE_DAYS}",
    )
    if verdict and verdict[0] in ("stale", "rotting"):
        check = replace(
            check,
            status=Status.WARN,
            detail=f"{detail} The eval set was {verdict[0].capitalize()} on {verdict[1]}, "
            "so even a new baseline does not speak for production.",
        )
    if days > MAX_AGE_DAYS:
        step = (
            "The next passing release renews the baseline."
            if baseline.track == "release"
            else _RENEW
        )
        check = replace(check, status=Status.WARN, next_step=step)
    return [check]


def _about(metric: Metric) -> Check:
    identity = Identity("regression", "regression", metric.name)
    return Check(identity, f"Baseline for {metric.title}", Status.PASS, "")
