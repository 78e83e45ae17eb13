"""Holding one group of queries to its floor and to an earlier run."""

from dataclasses import dataclass, replace

from evaldrift.gate.groups import GroupScore
from evaldrift.gate.paired import Change
from evaldrift.gate.scales import Limits
from evaldrift.report import EVERYTHING, SMALL_CLUSTERS, Check, Identity, Status
from evaldrift.wording import amount, distance, movement, queries, quoted

# Means of floats miss an exact limit by a rounding error.
SLACK = 1e-9
ACCEPT = "If that is intended, start a manual run with `accept-regression: REASON`."


@dataclass(frozen=True)
class Moved:
    """A group's change against the baseline or the anchor."""

    against: str
    change: Change
    whole: Change  # of all queries
    level: float  # the chance of a false alarm that this test may take


def check_floor(score: GroupScore, name: str, limits: Limits, level: float | None) -> Check:
    """With a `level`, a breach that noise explains only warns."""
    scale, bound = limits.scale, limits.bound
    assert bound is not None
    title, limit = scale.metric.title, amount(bound, scale.raw)
    shown = amount(score.mean, scale.raw, bound)
    word, side, mark = ("floor", "under", "≥") if scale.sign > 0 else ("ceiling", "over", "≤")
    scored = "" if score.scored == score.n else f" ({score.scored} of {score.n} scored)"
    check = replace(
        about("floor", name, limits, score.n),
        detail=f"{subject(name)}: {title} is {shown}{scored}, and the {word} is {limit}.",
        value=score.mean,
        limit=bound,
        value_text=shown + scored,
        limit_text=f"{mark} {limit}",
    )
    if score.mean is not None and scale.sign * (bound - score.mean) > SLACK:
        if level is not None and score.chance > level:
            doubt = f"On {queries(score.scored)} that could be noise; more of them would tell."
            return replace(check, status=Status.WARN, detail=f"{check.detail} {doubt}")
        step = (
            f"Fix the worst-scoring queries in {object_(name)}; `scores.jsonl` has each one. "
            f"`min-score` sets the {word}."
        )
        where = "" if name == EVERYTHING else f" on {object_(name)}"
        headline = f"{title} is {shown}{where}, {side} the {word} of {limit}"
        step = limits.advice.get(name, step)
        return replace(check, status=Status.FAIL, next_step=step, headline=headline)
    if score.worst is None or scale.sign * (bound - score.worst) > SLACK:
        detail = f"{check.detail} The unscored queries could put it {side}."
        return replace(check, status=Status.UNKNOWN, detail=detail)
    return check


def check_drop(moves: list[Moved], name: str, n: int, limits: Limits) -> Check:
    """The gravest finding. The baseline comes first, so the anchor is named only if it matters."""
    if not moves:
        detail = f"{subject(name)}: no scored query is shared with the baseline."
        return replace(about("regression", name, limits, n), status=Status.SKIPPED, detail=detail)
    found = (_check_move(moved, name, n, limits) for moved in moves)
    return max(found, key=lambda check: check.status.severity)


def _check_move(moved: Moved, name: str, n: int, limits: Limits) -> Check:
    scale, change = limits.scale, moved.change
    allowed, title = limits.max_drop.allowed(change.before), scale.metric.title
    shown, is_anchor = movement(change.mean, scale.raw), moved.against == "anchor"
    mark = "≥" if scale.sign > 0 else "≤"
    share = f" ({limits.max_drop.amount:.0%})" * limits.max_drop.relative
    check = replace(
        about("regression", name, limits, n),
        value=-scale.sign * change.mean + 0.0,
        limit=allowed,
        value_text=shown + " against the anchor" * is_anchor,
        limit_text=f"{mark} {movement(-scale.sign * allowed, scale.raw)}{share}",
        detail=f"{subject(name)}: {title} moved {shown} on the {queries(change.n)} shared with the "
        + ("anchor, the level that small falls add up against." if is_anchor else "baseline."),
        against=moved.against,
    )
    if -scale.sign * change.mean <= allowed + SLACK:
        return check
    if limits.noise_aware and change.low is None:
        detail = f"{check.detail} One query cannot tell a drop from noise."
        return replace(check, status=Status.UNKNOWN, detail=detail)
    if limits.noise_aware and change.chance(-scale.sign) > moved.level + SLACK:
        return _within_noise(check, change, name, limits)
    fixed = " With `drop-rule: noise-aware`, only a fall beyond noise blocks." * (
        not limits.noise_aware
    )
    step = (
        f"Fix what hurt {object_(name)}, starting from the worst-hit queries. `max-drop` allows "
        f"{distance(allowed, scale.raw)}.{fixed} {ACCEPT}"
    )
    step, headline = limits.advice.get(name, step), _headline(moved, name, limits)
    return replace(check, status=Status.FAIL, next_step=step, headline=headline)


def _within_noise(check: Check, change: Change, name: str, limits: Limits) -> Check:
    scale = limits.scale
    worst = (change.low if scale.sign > 0 else change.high) or 0.0
    if not scale.raw:
        worst = min(max(worst, -change.before), 1 - change.before)
    doubt = (
        f"That could be noise, but a {'fall' if scale.sign > 0 else 'rise'} of up to "
        f"{distance(worst, scale.raw)} cannot be ruled out."
    )
    count = f"about {change.enough:,}" if change.enough else "more"
    step = (
        f"To settle whether {scale.metric.title} got worse, run each query several times (rows "
        f"with one id are averaged), or compare on {count} queries."
    )
    return replace(
        check,
        status=Status.WARN,
        detail=f"{check.detail} {doubt}",
        next_step=step if name == EVERYTHING else None,
    )


def _headline(moved: Moved, name: str, limits: Limits) -> str:
    scale = limits.scale

    def went(change: Change) -> str:
        if abs(change.mean) < SLACK:
            return "did not move"
        return f"{'rose' if change.mean > 0 else 'fell'} {distance(change.mean, scale.raw)}"

    own = went(moved.change) + " over several runs" * (moved.against == "anchor")
    if name == EVERYTHING:
        return f"{scale.metric.title} {own}"
    link = "though" if scale.sign * moved.whole.mean > -SLACK else "and"
    return f"{object_(name)} {own}, {link} {scale.metric.title} {went(moved.whole)} overall"


def about(group: str, name: str, limits: Limits, n: int) -> Check:
    metric = limits.scale.metric
    cluster, part = (None, name) if name == EVERYTHING else (name, None)
    title = f"{subject(name)} (n = {n:,}), {metric.title}" + " change" * (group == "regression")
    return Check(Identity(group, group, metric.name, cluster, part), title, Status.PASS, "")


def subject(name: str) -> str:
    return name.capitalize() if name in (EVERYTHING, SMALL_CLUSTERS) else f"Cluster {quoted(name)}"


def object_(name: str) -> str:
    known = {EVERYTHING: "the eval set", SMALL_CLUSTERS: "the small clusters"}
    return known.get(name) or quoted(name)
