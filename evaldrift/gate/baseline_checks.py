"""Is there a baseline, and can it still be believed?"""

from dataclasses import replace
from datetime import date

from evaldrift.gate.baselines import Baseline
from evaldrift.gate.rules import ACCEPT
from evaldrift.metrics import metric_named
from evaldrift.report import Check, Identity, Status
from evaldrift.wording import counted, quoted

MAX_AGE_DAYS = 7
_RENEW = "Run the gate on the default branch, by a push or a schedule, to renew the baseline."


def check_absent(metric: str, loss: str | None) -> Check:
    """`loss` says why a baseline that was to be expected is not there."""
    detail = f"There is no baseline for {metric_named(metric).title}, so only the floor applies."
    check = replace(_about(metric), status=Status.SKIPPED, detail=detail, value_text="none")
    if loss:
        return replace(check, status=Status.WARN, detail=f"{detail} {loss}", next_step=_RENEW)
    return check


def check_unusable(metric: str, why: str, step: str | None = None) -> Check:
    return replace(
        _about(metric),
        status=Status.UNKNOWN,
        detail=why,
        value_text="unusable",
        next_step=step,
        essential=True,
    )


def check_disjoint(metric: str) -> Check:
    title = metric_named(metric).title
    check = check_unusable(
        metric,
        f"No scored query is shared with the baseline, so {title} was not compared.",
        f"Check that the baseline is of this eval set and that it was not rewritten. {ACCEPT}",
    )
    return replace(check, identity=replace(check.identity, part="shared"))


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


def _about(metric: str) -> Check:
    title = f"Baseline for {metric_named(metric).title}"
    return Check(Identity("regression", "regression", metric), title, Status.PASS, "")
