"""A comparison in words: which system to ship, and how far to believe it."""

from dataclasses import dataclass, replace

from evaldrift.drift.checks import describe_uncovered
from evaldrift.metrics import metric_named
from evaldrift.report import Check, Comparison, Drift, Status, System
from evaldrift.wording import amount, distance, queries, quoted


@dataclass(frozen=True)
class Recommendation:
    comparison: Comparison
    status: Status
    headline: str
    answers: list[str]
    next_steps: list[str]


def recommend(found: Comparison, drift: Drift | None, checks: list[Check]) -> Recommendation:
    verdict = drift.verdict if drift else None
    first, second = found.systems[:2]
    assert second.against_leader
    title, lead = (
        metric_named(found.metric).title,
        distance(second.against_leader.delta, found.raw_units),
    )
    weighted = ", weighted by traffic," * (first.weighted_mean is not None)
    answers = [
        f"On {queries(found.n)}{weighted or ','} {quoted(first.name)} is {lead} ahead of "
        f"{quoted(second.name)} in {title}{' (lower is better)' * found.lower_is_better}."
    ]
    if not (second.against_leader.wins or second.against_leader.losses):
        answers = [f"{quoted(first.name)} and {quoted(second.name)} score alike on every query."]
    if found.unweighted_leader != first.name:
        answers.append(
            f"Traffic changes the {'winner' if found.winner else 'order'}: on the plain mean, "
            f"{quoted(found.unweighted_leader)} comes first."
        )
    answers += _trade_offs(first, second)

    steps = [
        check.next_step for check in checks if check.status is not Status.PASS and check.next_step
    ]
    if verdict == "rotting":
        found, headline = replace(found, winner=None), "No winner: the eval set is Rotting"
    else:
        headline = (
            f"Ship {quoted(found.winner)}"
            if found.winner
            else "No winner: the lead is within noise"
        )
        if not found.winner:
            steps.append(_what_would_tell(found))
        if verdict == "stale":
            headline = f"The eval set is Stale, so trust this little. {headline}"
    if drift and drift.uncovered:
        answers.append(describe_uncovered(drift))
    answers += [check.detail for check in checks if check.status is Status.UNKNOWN]
    is_clear = found.winner and all(c.status in (Status.PASS, Status.SKIPPED) for c in checks)
    status = Status.PASS if is_clear and verdict != "stale" else Status.WARN
    return Recommendation(found, status, headline, answers, list(dict.fromkeys(steps)))


def _trade_offs(first: System, second: System) -> list[str]:
    """The metrics that do not decide, where the runner-up does better by a point or more."""
    told = []
    for name, ours in first.other_means.items():
        metric, theirs = metric_named(name), second.other_means[name]
        if (
            ours is not None
            and theirs is not None
            and (ours - theirs) * (1 if metric.lower_is_better else -1) > 0.01
        ):
            shown = " against ".join(amount(x, max(ours, theirs) > 1) for x in (theirs, ours))
            told.append(f"But {quoted(second.name)} is better in {metric.title}: {shown}.")
    return told


def _what_would_tell(found: Comparison) -> str:
    if found.more_queries is None:
        return "No number of queries like these would tell them apart: choose by cost or speed."
    return (
        f"About {found.more_queries:,} more eval queries would tell, if the gap is as large as it "
        "looks. Otherwise choose by cost or speed."
    )
