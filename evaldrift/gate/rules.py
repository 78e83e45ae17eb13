"""The floor check and the regression check, and their wording.

Each is made for one group of queries: a cluster, the pooled small clusters, or all queries.
`name` is that group's name.
"""

from dataclasses import dataclass, replace

from evaldrift.gate.score_meaning import ScoreMeaning
from evaldrift.gate.statistics import TOLERANCE, Change, MeanScore
from evaldrift.report import EVERYTHING, SMALL_CLUSTERS, Check, Fall, Identity, Status
from evaldrift.wording import amount, distance, movement, queries, quoted

HOW_TO_ACCEPT = "If that is intended, add this report's lines for the waivers file to the change."
# These are gated unasked, so a red may only mean that a field was taken for something else.
_IF_MISREAD = {
    "correctness": "If the references are not answers, list the other scores in `metric`.",
    "refusal_correctness": "If a row is only unlabelled, write `relevant_ids: null`, not `[]`.",
}


@dataclass(frozen=True)
class DropTest:
    """One group's change against one earlier run."""

    against: str  # "baseline" or "anchor"
    change: Change
    overall: Change  # of all queries
    has_fallen_since: bool  # whether any of the group's queries is worse than it last was
    is_beyond_noise: bool


def check_floor(
    score: MeanScore, name: str, meaning: ScoreMeaning, level: float | None, advice: str | None
) -> Check:
    """With a `level`, a breach that noise explains only warns. `advice` is a better next step."""
    bound = meaning.bound
    assert bound is not None
    if meaning.sign > 0:
        bound_name, wrong_side, symbol = "floor", "under", "≥"
    else:
        bound_name, wrong_side, symbol = "ceiling", "over", "≤"
    title = meaning.metric.title
    limit = amount(bound, meaning.raw_units)
    mean = amount(score.mean, meaning.raw_units, bound)
    value_text = mean
    if score.scored != score.n:
        value_text += f" ({score.scored} of {score.n} scored)"
    check = replace(
        blank_check("floor", name, meaning, score.n),
        detail=f"{as_subject(name)}: {title} is {value_text}, and the {bound_name} is {limit}.",
        value=score.mean,
        limit=bound,
        value_text=value_text,
        limit_text=f"{symbol} {limit}",
    )
    if score.mean is not None and meaning.sign * (bound - score.mean) > TOLERANCE:
        if level is not None and score.p_value > level:
            doubt = f"On {queries(score.scored)} that could be noise; more of them would tell."
            return replace(check, status=Status.WARN, detail=f"{check.detail} {doubt}")
        step = advice or (
            f"Fix the worst-scoring queries in {as_object(name)}; `scores.jsonl` has each one. "
            f"`min-score` sets the {bound_name}."
        )
        if meaning.metric.name in _IF_MISREAD:
            step += f" {_IF_MISREAD[meaning.metric.name]}"
        where = "" if name == EVERYTHING else f" on {as_object(name)}"
        headline = f"{title} is {mean}{where}, {wrong_side} the {bound_name} of {limit}"
        return replace(check, status=Status.FAIL, next_step=step, headline=headline)
    if score.worst_case is None or meaning.sign * (bound - score.worst_case) > TOLERANCE:
        detail = f"{check.detail} The unscored queries could put it {wrong_side}."
        return replace(check, status=Status.UNKNOWN, detail=detail)
    return check


def check_drop(
    tests: list[DropTest], name: str, n: int, meaning: ScoreMeaning, advice: str | None
) -> Check:
    """Return the worst outcome. The baseline is first, so the anchor is named only if worse."""
    blank = blank_check("regression", name, meaning, n)
    if not tests:
        detail = f"{as_subject(name)}: no scored query is shared with the baseline."
        return replace(blank, status=Status.SKIPPED, detail=detail)
    checks = (_check_one_drop(blank, test, name, meaning, advice) for test in tests)
    return max(checks, key=lambda check: check.status.severity)


def _check_one_drop(
    blank: Check, test: DropTest, name: str, meaning: ScoreMeaning, advice: str | None
) -> Check:
    change = test.change
    allowed = meaning.max_drop.allowed(change.before)
    check = _with_figures(blank, test, name, meaning)
    if -meaning.sign * change.mean <= allowed + TOLERANCE:
        return check
    check = replace(check, fall=_fall_of(change, meaning))
    if not test.has_fallen_since:
        detail = f"{check.detail} No query has fallen since the last run, so this does not block."
        return replace(check, status=Status.WARN, detail=detail)
    if meaning.noise_aware and change.low is None:
        detail = f"{check.detail} One query cannot tell a drop from noise."
        return replace(check, status=Status.UNKNOWN, detail=detail)
    if meaning.noise_aware and not test.is_beyond_noise:
        return _within_noise(check, change, name, meaning)
    sentences = [
        f"Fix what hurt {as_object(name)}, starting from the worst-hit queries.",
        f"`max-drop` allows {distance(allowed, meaning.raw_units)}.",
    ]
    step = advice or " ".join([*sentences, HOW_TO_ACCEPT])
    headline = _headline(test, name, meaning)
    return replace(check, status=Status.FAIL, next_step=step, headline=headline)


def as_within_chance(check: Check) -> Check:
    """This is for a red under the fixed rule that `noise-aware` would let through."""
    return replace(
        check,
        headline=f"{check.headline}; that is within chance",
        next_step=f"{check.next_step} A harmless change often moves this many queries this far: "
        "with `drop-rule: noise-aware` it would only warn.",
    )


def _fall_of(change: Change, meaning: ScoreMeaning) -> Fall:
    slack = meaning.max_drop.allowed(change.before)
    if meaning.noise_aware and change.low is not None:
        slack = max(slack, change.mean - change.low)
    return Fall(change.before, change.before + change.mean, meaning.sign, slack)


def _with_figures(blank: Check, test: DropTest, name: str, meaning: ScoreMeaning) -> Check:
    change = test.change
    allowed = meaning.max_drop.allowed(change.before)
    symbol = "≥" if meaning.sign > 0 else "≤"
    limit_text = f"{symbol} {movement(-meaning.sign * allowed, meaning.raw_units)}"
    if meaning.max_drop.relative:
        limit_text += f" ({meaning.max_drop.amount:.0%})"
    moved = movement(change.mean, meaning.raw_units)
    value_text, earlier_run = moved, "baseline"
    if test.against == "anchor":
        value_text += " against the anchor"
        earlier_run = "anchor, the level that small falls add up against"
    return replace(
        blank,
        value=-meaning.sign * change.mean + 0.0,  # Adding zero turns −0.0 into 0.0.
        limit=allowed,
        value_text=value_text,
        limit_text=limit_text,
        detail=f"{as_subject(name)}: {meaning.metric.title} moved {moved} on the "
        f"{queries(change.n)} shared with the {earlier_run}.",
        against=test.against,
    )


def _within_noise(check: Check, change: Change, name: str, meaning: ScoreMeaning) -> Check:
    if meaning.sign > 0:
        direction, worst = "fall", change.low or 0.0
    else:
        direction, worst = "rise", change.high or 0.0
    if not meaning.raw_units:
        # The interval may reach past what a score from 0 to 1 can do.
        worst = min(max(worst, -change.before), 1 - change.before)
    detail = (
        f"{check.detail} That could be noise, but a {direction} of up to "
        f"{distance(worst, meaning.raw_units)} cannot be ruled out."
    )
    check = replace(check, status=Status.WARN, detail=detail)
    if name != EVERYTHING:
        return check
    count = f"about {change.queries_needed:,}" if change.queries_needed else "more"
    step = (
        f"To settle whether {meaning.metric.title} got worse, run each query several times (rows "
        f"with one id are averaged), or compare on {count} queries."
    )
    return replace(check, next_step=step)


def _headline(test: DropTest, name: str, meaning: ScoreMeaning) -> str:
    title = meaning.metric.title
    moved = _movement_in_words(test.change, meaning)
    if test.against == "anchor":
        moved += " over several runs"
    if name == EVERYTHING:
        return f"{title} {moved}"
    link = "though" if meaning.sign * test.overall.mean > -TOLERANCE else "and"
    overall = _movement_in_words(test.overall, meaning)
    return f"{as_object(name)} {moved}, {link} {title} {overall} overall"


def _movement_in_words(change: Change, meaning: ScoreMeaning) -> str:
    if abs(change.mean) < TOLERANCE:
        return "did not move"
    verb = "rose" if change.mean > 0 else "fell"
    return f"{verb} {distance(change.mean, meaning.raw_units)}"


def blank_check(kind: str, name: str, meaning: ScoreMeaning, n: int) -> Check:
    """Return a passing "floor" or "regression" check that has only its identity and title."""
    metric = meaning.metric
    if name == EVERYTHING:
        identity = Identity(kind, kind, metric.name, part=name)
    else:
        identity = Identity(kind, kind, metric.name, cluster=name)
    title = f"{as_subject(name)} (n = {n:,}), {metric.title}"
    if kind == "regression":
        title += " change"
    return Check(identity, title, Status.PASS, "")


def as_subject(name: str) -> str:
    """Name a group of queries at the start of a sentence."""
    if name in (EVERYTHING, SMALL_CLUSTERS):
        return name.capitalize()
    return f"Cluster {quoted(name)}"


def as_object(name: str) -> str:
    """Name a group of queries inside a sentence."""
    known = {EVERYTHING: "the eval set", SMALL_CLUSTERS: "the small clusters"}
    return known.get(name) or quoted(name)
