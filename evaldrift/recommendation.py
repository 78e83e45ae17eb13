"""A comparison in words: which system to ship, and how far to believe it."""

from dataclasses import dataclass, replace

from evaldrift.drift.checks import describe_uncovered
from evaldrift.drift.verdict import Verdict
from evaldrift.metrics import metric_named
from evaldrift.report import Check, Comparison, Drift, Status, System
from evaldrift.wording import amount, distance, queries, quoted

# A smaller advantage in a metric that does not decide is not worth a sentence.
_LEAST_TRADE_OFF = 0.01
_MOST_REASONS = 2


@dataclass(frozen=True)
class Recommendation:
    comparison: Comparison  # It has no winner if the eval set is Rotting.
    status: Status
    headline: str
    answers: list[str]
    next_steps: list[str]


def recommend(comparison: Comparison, drift: Drift | None, checks: list[Check]) -> Recommendation:
    verdict = drift.verdict if drift else None

    answers = _describe_ranking(comparison)
    if drift and drift.uncovered:
        answers.append(describe_uncovered(drift))
    answers += [check.detail for check in checks if check.status is Status.UNKNOWN]

    steps = [
        check.next_step for check in checks if check.status is not Status.PASS and check.next_step
    ]
    if verdict == Verdict.ROTTING:
        comparison = replace(comparison, winner=None)
        headline = "No winner: the eval set is Rotting"
    elif comparison.winner:
        headline = f"Ship {quoted(comparison.winner)}"
    elif comparison.blocked:
        first, second = (quoted(system.name) for system in comparison.systems[:2])
        headline = f"No winner: {first} leads, but the gate would block it against {second}"
        answers[1:1] = comparison.blocked[:_MOST_REASONS]
        steps.append(f"Fix that in {first}, or leave it out and choose among the others.")
    else:
        headline = "No winner: the lead is within noise"
        steps.append(_how_to_break_the_tie(comparison))
    if verdict == Verdict.STALE:
        headline = f"The eval set is Stale, so trust this little. {headline}"

    is_doubtful = verdict == Verdict.STALE or any(check.status.needs_attention for check in checks)
    status = Status.PASS if comparison.winner and not is_doubtful else Status.WARN
    return Recommendation(comparison, status, headline, answers, list(dict.fromkeys(steps)))


def _describe_ranking(comparison: Comparison) -> list[str]:
    first, second = comparison.systems[:2]
    sentences = [_describe_lead(comparison, first, second)]
    if comparison.unweighted_leader != first.name:
        changed = "winner" if comparison.winner else "order"
        sentences.append(
            f"Traffic changes the {changed}: on the plain mean, "
            f"{quoted(comparison.unweighted_leader)} comes first."
        )
    if comparison.blocked:
        return sentences
    return sentences + _describe_trade_offs(first, second)


def _describe_lead(comparison: Comparison, first: System, second: System) -> str:
    lead = second.against_leader
    assert lead
    if not lead.wins and not lead.losses:
        return f"{quoted(first.name)} and {quoted(second.name)} score alike on every query."
    basis = queries(comparison.n)
    if first.weighted_mean is not None:
        basis += ", weighted by traffic"
    metric = metric_named(comparison.metric).title
    if comparison.lower_is_better:
        metric += " (lower is better)"
    gap = distance(lead.delta, comparison.raw_units)
    return f"On {basis}, {quoted(first.name)} is {gap} ahead of {quoted(second.name)} in {metric}."


def _describe_trade_offs(first: System, second: System) -> list[str]:
    """Name the metrics that do not decide the ranking, and in which the runner-up does better."""
    sentences = []
    for name, first_mean in first.other_means.items():
        second_mean = second.other_means[name]
        if first_mean is None or second_mean is None:
            continue
        metric = metric_named(name)
        advantage = first_mean - second_mean if metric.lower_is_better else second_mean - first_mean
        if advantage > _LEAST_TRADE_OFF:
            raw_units = max(first_mean, second_mean) > 1
            sentences.append(
                f"But {quoted(second.name)} is better in {metric.title}: "
                f"{amount(second_mean, raw_units)} against {amount(first_mean, raw_units)}."
            )
    return sentences


def _how_to_break_the_tie(comparison: Comparison) -> str:
    if comparison.more_queries is None:
        return "No number of queries like these would tell them apart: choose by cost or speed."
    return (
        f"About {comparison.more_queries:,} more eval queries would tell, if the gap is as large "
        "as it looks. Otherwise choose by cost or speed."
    )
