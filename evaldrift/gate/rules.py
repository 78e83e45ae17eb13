"""The checks of the `floor` and `regression` groups."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from evaldrift.gate.groups import GroupScore
from evaldrift.metrics import metric_named
from evaldrift.report import EVERYTHING, SMALL_CLUSTERS, Check, Identity, Status
from evaldrift.wording import figure, points, queries, quoted

# Means of floats miss an exact limit by a rounding error.
_SLACK = 1e-9
ACCEPT = "If that is intended, start a manual run with `accept-regression: REASON`."


@dataclass(frozen=True)
class Limits:
    metric: str
    min_score: float
    max_drop: float
    noise_aware: bool
    # What to do about a red, by cluster, where more is known than that a score is low.
    advice: Mapping[str, str] = field(default_factory=dict)


def check_floor(score: GroupScore, name: str, limits: Limits) -> Check:
    floor, metric = limits.min_score, metric_named(limits.metric).title
    shown = figure(score.mean, floor)
    scored = "" if score.scored == score.n else f" ({score.scored} of {score.n} scored)"
    check = replace(
        _about("floor", name, limits.metric, score.n),
        detail=f"{_subject(name)}: {metric} is {shown}{scored}, and the floor is {figure(floor)}.",
        value=score.mean,
        limit=floor,
        value_text=shown + scored,
        limit_text=f"≥ {figure(floor)}",
    )
    if score.mean is not None and score.mean < floor - _SLACK:
        step = f"Fix the lowest-scoring queries in {_object(name)}; `scores.jsonl` has each one."
        return replace(check, status=Status.FAIL, next_step=limits.advice.get(name, step))
    if score.least is None or score.least < floor - _SLACK:
        detail = f"{check.detail} The unscored queries could put it under."
        return replace(check, status=Status.UNKNOWN, detail=detail)
    return check


def check_drop(score: GroupScore, name: str, limits: Limits) -> Check:
    check = replace(
        _about("regression", name, limits.metric, score.n),
        limit=limits.max_drop,
        limit_text=f"≥ {points(-limits.max_drop)} points",
    )
    change = score.change
    if change is None:
        detail = f"{_subject(name)}: no scored query is shared with the baseline."
        return replace(check, status=Status.SKIPPED, detail=detail)
    check = replace(
        check,
        value=-change.mean + 0.0,
        value_text=f"{points(change.mean)} points",
        detail=f"{_subject(name)}: {metric_named(limits.metric).title} moved {points(change.mean)} "
        f"points on the {queries(score.paired)} shared with the baseline.",
    )
    if -change.mean <= limits.max_drop + _SLACK:
        return check
    if limits.noise_aware and change.high is None:
        detail = f"{check.detail} One query cannot tell a drop from noise."
        return replace(check, status=Status.UNKNOWN, detail=detail)
    if limits.noise_aware and change.high is not None and change.high >= 0:
        return replace(check, detail=f"{check.detail} That is within noise.")
    step = f"Fix what hurt {_object(name)}, starting from the worst-hit queries. {ACCEPT}"
    return replace(check, status=Status.FAIL, next_step=limits.advice.get(name, step))


def check_emptied(name: str, size: int, metric: str) -> Check:
    return replace(
        _about("regression", name, metric, 0),
        status=Status.FAIL,
        detail=f"{_subject(name)}: all of its {queries(size)} were removed or edited, "
        "so nothing shows that it still works.",
        value_text="no query left",
        next_step=f"Restore some queries of {_object(name)}. {ACCEPT}",
    )


def check_scored(score: GroupScore, metric: str, allowed: float, why: str) -> list[Check]:
    unscored = score.n - score.scored
    if not unscored and score.scored:
        return []
    most = int(allowed * score.n if allowed < 1 else allowed)
    too_many = unscored > most or not score.scored
    title = metric_named(metric).title
    step = "Score every eval query, or allow some with `max-unscored`."
    return [
        Check(
            Identity("floor", "scored", metric),
            f"Queries scored for {title}",
            Status.UNKNOWN if too_many else Status.WARN,
            f"{score.scored:,} of {queries(score.n)} are scored for {title}. {why}".strip(),
            unscored,
            most,
            f"{score.scored:,} of {score.n:,}",
            f"≤ {most} unscored",
            step if too_many else None,
            essential=too_many,
        )
    ]


def check_missing(missing: int) -> list[Check]:
    detail = f"{queries(missing)} missing from the results scored 0."
    step = "Run every eval query, so that none is missing from `results`."
    check = Check(Identity("floor", "missing"), "Missing results", Status.WARN, detail, missing)
    return [replace(check, value_text=queries(missing), next_step=step)] if missing else []


def _about(group: str, name: str, metric: str, n: int) -> Check:
    change = " change" if group == "regression" else ""
    cluster, part = (None, name) if name == EVERYTHING else (name, None)
    return Check(
        Identity(group, group, metric, cluster, part),
        f"{_subject(name)} (n = {n:,}), {metric_named(metric).title}{change}",
        Status.PASS,
        "",
    )


def _subject(name: str) -> str:
    return name.capitalize() if name in (EVERYTHING, SMALL_CLUSTERS) else f"Cluster {quoted(name)}"


def _object(name: str) -> str:
    return {EVERYTHING: "the eval set", SMALL_CLUSTERS: "the small clusters"}.get(
        name, quoted(name)
    )
