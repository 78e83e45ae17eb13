"""The words that open a report.

They are the headline, and the answers to three questions: can I ship, can I trust my eval score,
and what do I do next.
"""

from dataclasses import replace
from typing import NamedTuple

from evaldrift.drift.checks import describe_uncovered, kinds_headline
from evaldrift.drift.verdict import Verdict
from evaldrift.metrics import metric_named
from evaldrift.policy import COULD_NOT_JUDGE, GATE_GROUPS, PASSED
from evaldrift.report import EVERYTHING, Check, Drift, Gate, Identity, Report, Satisfaction, Status
from evaldrift.wording import amount, counted, figure, listed, movement, percent, spoken_date

_ADVICE_BY_VERDICT = {
    Verdict.FRESH: "trust the eval score when comparing models",
    Verdict.AGING: "add production prompts to a holdout set",
    Verdict.STALE: "rebuild the eval set before comparing models",
    Verdict.ROTTING: "stop comparing models",
}
# When several groups block a run, the headline names the first of them in this order.
_REASON_BY_BLOCKING_GROUP = {
    "regression": "scores fell against the baseline",
    "floor": "scores are under the floor",
    "reranker": "reranker scores have fallen since launch",
    "satisfaction": "users' experience contradicts the eval score",
}
_MOST_LOW_SLICES = 3
_LEAST_UNCOVERED_RATINGS = 10
_LEAST_GAIN_IN_HEADLINE = 0.1  # A noisy judge can give less by chance.
_LEAST_NEW_IN_HEADLINE = 0.02
_LEAST_NEW_IF_TESTED = 0.1  # as a share of traffic that is worth a sentence


class _StepUrgency(NamedTuple):
    """How soon a check's step should be taken. Each field only breaks ties in the ones above."""

    blocks: bool
    failed: bool
    is_regression: bool
    score_distance_from_limit: float


def with_words(report: Report, *, is_change: bool) -> Report:
    """Fill in the report's headline, answers and next steps.

    `is_change` says that the run judges a proposed change, such as a pull request. What the change
    did then comes before the state of the eval set.
    """
    verdict = _verdict_headline(report)
    leads_with_gate = is_change and report.gate is not None
    if verdict and _leads_with_verdict(report, leads_with_gate):
        headline = verdict
        answers = [_trust_answer(report, name_verdict=False), _ship_answer(report)]
    else:
        headline = _checks_headline(report, is_change, leads_with_gate)
        answers = [_ship_answer(report), _trust_answer(report, name_verdict=True)]
    checks_with_steps = _checks_with_steps(report.checks)
    return replace(
        report,
        headline=headline,
        answers=[answer for answer in answers if answer],
        next_steps=_distinct_steps(checks_with_steps),
        leading_steps=_distinct_steps(_first_of_each_group(checks_with_steps)),
    )


def _leads_with_verdict(report: Report, leads_with_gate: bool) -> bool:
    """Whether the verdict on the eval set matters more than anything that the checks found."""
    if report.exit_code == COULD_NOT_JUDGE:
        return False
    blocking = [check for check in _failed(report) if check.blocking]
    if any(check.group in _REASON_BY_BLOCKING_GROUP for check in blocking):
        return False
    if blocking:
        return any(check.identity.kind == "overlap" for check in blocking)
    is_stale = report.drift is not None and report.drift.verdict in (Verdict.STALE, Verdict.ROTTING)
    if is_stale and not leads_with_gate:
        return True
    if _breaches_to_mention(report, leads_with_gate) or _may_have_regressed(report):
        return False
    if _warning_for_headline(report):
        return False
    if report.status is Status.PASS and _large_gain(report) and _was_fully_compared(report):
        return False
    return not (leads_with_gate and _was_fully_compared(report))


def _checks_headline(report: Report, is_change: bool, leads_with_gate: bool) -> str:
    if report.exit_code == COULD_NOT_JUDGE:
        return "Could not judge"
    failed = _failed(report)
    blocking = [check for check in failed if check.blocking]
    if blocking:
        return _blocked_headline(blocking)
    breaches = _breaches_to_mention(report, leads_with_gate)
    if breaches:
        regressions = [check for check in breaches if check.group == "regression"]
        worst = max(regressions or breaches, key=_weight)
        reason = worst.headline or f"{counted(len(failed), 'check')} breached"
        return f"Not blocked, but {reason}"
    if _may_have_regressed(report):
        return "Not blocked, but a regression cannot be ruled out"
    if warning := _warning_for_headline(report):
        return f"Not blocked, but {warning}"
    if report.gate and _was_fully_compared(report):
        headline = "Ship: no regression in this change" if is_change else "Ship: no regression"
        gain = _large_gain(report)
        return f"{headline}, and {gain}" if gain else headline
    if any(check.status is Status.PASS or check.waived for check in report.checks):
        return "No check blocks this run"
    return "Nothing was judged"


def _blocked_headline(blocking: list[Check]) -> str:
    for group, general_reason in _REASON_BY_BLOCKING_GROUP.items():
        in_group = [check for check in blocking if check.group == group]
        if in_group:
            worst = max(in_group, key=_weight)
            return f"Blocked: {worst.headline or general_reason}"
    titles = " and ".join(check.title.lower() for check in blocking)
    return f"Drifted: {titles} past the limit"


def _failed(report: Report) -> list[Check]:
    return [check for check in report.checks if check.status is Status.FAIL]


def _breaches_to_mention(report: Report, leads_with_gate: bool) -> list[Check]:
    if leads_with_gate:  # Drift is not the fault of the change that is being judged.
        return [check for check in _failed(report) if check.group != "drift"]
    return _failed(report)


def _weight(check: Check) -> tuple[float, bool]:
    """How well a failed check would serve as the headline."""
    return check.size_of_breach, check.cluster is None


def _may_have_regressed(report: Report) -> bool:
    """Whether a score fell past its limit outside any one cluster, but within noise."""
    warnings = [
        check for check in report.checks if check.status is Status.WARN and not check.waived
    ]
    return any(check.against is not None and check.cluster is None for check in warnings)


def _warning_for_headline(report: Report) -> str | None:
    kinds = ("slice", "lost-topic")
    return next((check.headline for check in report.checks if check.identity.kind in kinds), None)


def _large_gain(report: Report) -> str | None:
    """Describe a gain of the main score that is worth the headline."""
    gate = report.gate
    if gate is None or gate.delta is None or gate.raw_units or gate.lower_is_better:
        return None
    if gate.delta < _LEAST_GAIN_IN_HEADLINE:
        return None
    return f"{metric_named(gate.metric).title} rose by {100 * gate.delta:.0f} points"


def _was_fully_compared(report: Report) -> bool:
    """Whether every metric had a baseline, and no check of the gate is excused or unknown."""
    gate_checks = [check for check in report.checks if check.group in GATE_GROUPS]
    if any(check.waived or check.status is Status.UNKNOWN for check in gate_checks):
        return False
    return all(gate.delta is not None for gate in report.gates)


def _verdict_headline(report: Report) -> str | None:
    drift = report.drift
    if drift is None:
        return None
    if not drift.eval_n:
        return "No eval set yet: this is what users ask"
    if drift.unknown_because:
        return "Unknown: the eval set could not be judged against this traffic"
    if drift.overlap is None:
        return "No verdict: only words and lengths were compared"
    verdict = Verdict(drift.verdict)
    name = verdict.capitalize()
    if not verdict.is_red:
        for check in report.checks:
            if check.group == "satisfaction" and check.headline:
                return f"{name}, but {check.headline}"
    if new := kinds_headline(drift) or _untested_new_clause(drift, report.date):
        return f"{name}, but {new}" if verdict is Verdict.FRESH else f"{name}: {new}"
    if verdict is Verdict.FRESH and report.status is not Status.PASS:
        return f"{name}, but {_why_not_passed(report)}"
    reasons = (check.headline for check in report.checks if check.identity.kind == "overlap")
    return f"{name}: {next(reasons, None) or _ADVICE_BY_VERDICT[verdict]}"


def _why_not_passed(report: Report) -> str:
    checks = [check for check in report.checks if check.status.needs_attention]
    if headline := next((x.headline for x in checks if x.headline and not x.waived), None):
        return headline
    if all(check.waived for check in checks):
        return f"it passes only with {counted(len(checks), 'excused check')}"
    if any(gate.delta is None for gate in report.gates):
        return "there is no baseline to compare with"
    return f"{counted(len(checks), 'check')} did not pass"


def _untested_new_clause(drift: Drift, today: str) -> str | None:
    dates = [x.first_seen for x in drift.ledger if x.first_seen and x.status == "missing"]
    dates += [kind.first_seen for kind in drift.missing_kinds if kind.first_seen]
    if not dates or (drift.untested_new or 0) < _LEAST_NEW_IN_HEADLINE:
        return None
    since = spoken_date(min(dates), today)
    return (
        f"{percent(drift.untested_new)} of traffic is new since {since}, and no eval query tests it"
    )


def _describe_new(drift: Drift, today: str, *, is_in_headline: bool) -> str | None:
    untested = _untested_new_clause(drift, today)
    if untested:
        return None if is_in_headline else f"{untested}."
    if drift.new is None or drift.new.since == today:
        return None
    since = spoken_date(drift.new.since, today)
    if drift.new.low > 0 and drift.new.share >= _LEAST_NEW_IF_TESTED:
        return f"About {percent(drift.new.share)} of traffic is new since {since}."
    return f"Nothing untested is new since {since}."


def _describe_expiry(drift: Drift, today: str) -> str | None:
    if not (drift.expires and drift.expires_earliest and drift.expires_latest):
        return None
    earliest, latest = (
        spoken_date(x, today) for x in (drift.expires_earliest, drift.expires_latest)
    )
    return (
        f"At this pace the eval set is Stale by {spoken_date(drift.expires, today)} "
        f"(between {earliest} and {latest})."
    )


def _trust_answer(report: Report, *, name_verdict: bool) -> str:
    drift = report.drift
    if drift is None:
        return ""
    sentences = []
    if name_verdict and drift.overlap is not None:
        sentences.append(f"The eval set is {drift.verdict.capitalize()}.")
    if drift.uncovered:
        sentences.append(describe_uncovered(drift))
        is_in_headline = not name_verdict and not kinds_headline(drift)
        new = _describe_new(drift, report.date, is_in_headline=is_in_headline)
        sentences += filter(None, [new, _describe_expiry(drift, report.date)])
    if drift.out_of_scope:
        sentences.append(f"{percent(drift.out_of_scope)} of all traffic is out of scope.")
    if report.satisfaction and report.satisfaction.rated:
        sentences.append(_describe_ratings(report.satisfaction, drift))
    return " ".join(sentences)


def _describe_ratings(satisfaction: Satisfaction, drift: Drift) -> str:
    count = f"({satisfaction.rated:,} of {drift.prod_n:,} are rated)"
    uncovered_share = drift.uncovered.share if drift.uncovered else 0
    has_both_sides = satisfaction.covered is not None and satisfaction.uncovered is not None
    if not has_both_sides or satisfaction.rated * uncovered_share < _LEAST_UNCOVERED_RATINGS:
        return f"Users rate {percent(satisfaction.overall)} of answers good {count}."
    return (
        f"Users rate those answers {percent(satisfaction.uncovered)} good, "
        f"against {percent(satisfaction.covered)} elsewhere {count}."
    )


def _ship_answer(report: Report) -> str:
    sentences = [
        _describe_score(gate, is_main=gate is report.gate)
        for gate in report.gates
        if gate.mean is not None and gate.metric != "answered"
    ]
    low = [
        f"{each.subject} average {amount(each.score, gate.raw_units)}"
        for gate in report.gates
        for each in gate.slices
        if each.change is None
    ]
    if low and not any(check.group == "floor" for check in _failed(report)):
        sentences.append(f"But {'; '.join(low[:_MOST_LOW_SLICES])}.")
    if report.ungated:
        sentences.append(f"Not gated: {listed(report.ungated, 20)}. `metric` lists what to gate.")
    if report.gate:
        gate = report.gate
        edits = {"added": gate.added, "edited": gate.edited, "removed": gate.removed}
        counts = [f"{len(notes):,} {kind}" for kind, notes in edits.items() if notes]
        if counts:
            sentences.append(f"Eval queries not compared with the baseline: {', '.join(counts)}.")
    if report.exit_code == PASSED and any(gate.delta is None for gate in report.gates):
        without = [metric_named(gate.metric).title for gate in report.gates if gate.delta is None]
        scope = (
            f"for {' and '.join(without)}"
            if len(without) < len(report.gates)
            else "to compare with"
        )
        sentences.append(f"There is no baseline {scope}, so a regression would not be seen.")
    return " ".join(sentences)


def _describe_score(gate: Gate, *, is_main: bool) -> str:
    title = metric_named(gate.metric).title
    if not title.startswith("nDCG"):
        title = title[0].upper() + title[1:]
    if gate.lower_is_better:
        title += " (lower is better)"
    text = f"{title} is {amount(gate.mean, gate.raw_units)}"
    if gate.scored < gate.n:
        text += f" ({gate.scored:,} of {gate.n:,} scored)"
    if gate.delta is not None:
        text += f", {movement(gate.delta, gate.raw_units)} against the baseline"
    if gate.anchor_delta not in (None, gate.delta):
        text += f" and {movement(gate.anchor_delta, gate.raw_units)} against the anchor"
    if is_main and gate.weighted and figure(gate.weighted.mean) != figure(gate.mean):
        text += f"; weighted by the traffic it covers, {amount(gate.weighted.mean, gate.raw_units)}"
    return text + "."


def _checks_with_steps(checks: list[Check]) -> list[Check]:
    """Return the checks whose next step is worth giving, the most urgent first."""
    with_steps = [check for check in checks if check.next_step]
    # A cluster's step says where to look, unless all queries are nearly as bad as the cluster is.
    worst_cluster: dict[Identity, float] = {}
    for check in with_steps:
        if check.cluster:
            overall = replace(check.identity, cluster=None, part=EVERYTHING)
            worst_cluster[overall] = max(worst_cluster.get(overall, 0), check.size_of_breach)
    useful = [x for x in with_steps if x.size_of_breach > worst_cluster.get(x.identity, -1)]
    return sorted(useful, key=_step_urgency, reverse=True)


def _step_urgency(check: Check) -> _StepUrgency:
    is_score = check.group in GATE_GROUPS
    return _StepUrgency(
        blocks=check.blocking and check.status.severity > Status.WARN.severity,
        failed=check.status is Status.FAIL,
        is_regression=check.group == "regression",
        score_distance_from_limit=check.size_of_breach if is_score else 0.0,
    )


def _first_of_each_group(checks: list[Check]) -> list[Check]:
    """Keep one check of each group, so that five failed clusters leave room for a stale set."""
    first: dict[str, Check] = {}
    for check in checks:
        group = "gate" if check.group in GATE_GROUPS else check.group
        first.setdefault(group, check)
    return list(first.values())


def _distinct_steps(checks: list[Check]) -> list[str]:
    return list(dict.fromkeys(check.next_step for check in checks if check.next_step))
