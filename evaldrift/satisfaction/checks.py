"""The `satisfaction` check: where users' experience contradicts the eval score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evaldrift.metrics import metric_named
from evaldrift.report import Check, Faithfulness, Gate, Identity, Satisfaction, Status
from evaldrift.satisfaction.ratings import Ratings
from evaldrift.wording import amount, counted, figure, percent, quoted

_POOR = 0.5  # rated good
_GOOD_SCORE = 0.6
_FAITHFULNESS_GAP = 0.15
_LEAST_RATINGS, _LEAST_ANSWERS = 20, 5
_ABOUT = Check(Identity("satisfaction", "satisfaction"), "Users' experience", Status.PASS, "")


@dataclass(frozen=True)
class _Contradiction:
    headline: str
    detail: str
    step: str


def scores_well(score: float | None, gate: Gate | None) -> bool:
    """With no eval score, nothing says that the eval set sees the trouble."""
    if score is None or gate is None or gate.mean is None:
        return True
    sign = -1 if gate.lower_is_better else 1
    if gate.raw_units:
        level = gate.mean if gate.min_score is None else gate.min_score
        return sign * (score - level) >= 0
    return (1 - score if gate.lower_is_better else score) >= _GOOD_SCORE


def check_satisfaction(
    found: Satisfaction | None, blind_spots: Sequence[Ratings], gate: Gate | None, *, required: bool
) -> list[Check]:
    """`required` is for a team that gates on it, which must hear that nothing was measured."""
    if found is None or not (found.rated >= _LEAST_RATINGS or _judged(found) >= _LEAST_ANSWERS):
        if not required:
            return []
        rated = counted(found.rated if found else 0, "rating")
        detail = f"Users' experience was not measured: {rated}, of the {_LEAST_RATINGS} needed."
        step = "Log a `feedback` field with each query, or name yours in `feedback-field`."
        return [replace(_ABOUT, status=Status.UNKNOWN, detail=detail, next_step=step)]
    contradictions = [
        *_poor_ratings(found, gate),
        *_blind_spots(blind_spots, gate),
        *_unfaithful(found),
    ]
    if not contradictions:
        shown = f"{percent(found.overall)} rated good" if found.rated else "no contradiction"
        detail = "Nothing that users experience contradicts the eval score."
        return [replace(_ABOUT, detail=detail, value=found.overall, value_text=shown)]
    first = contradictions[0]
    shown = counted(len(blind_spots), "blind spot") if blind_spots else "worse than the eval score"
    return [
        replace(
            _ABOUT,
            status=Status.WARN,
            detail=" ".join(x.detail for x in contradictions),
            value=found.overall,
            value_text=shown,
            next_step=first.step,
            headline=first.headline,
        )
    ]


def _judged(found: Satisfaction) -> int:
    return found.answers.overall.scored if found.answers else 0


def _is_surely_under(mean: float | None, n: int, limit: float) -> bool:
    """By two standard errors, for outcomes from 0 to 1 that vary as much as such can."""
    standard_error = math.sqrt(max(limit * (1 - limit), 0) / max(n, 1))
    return mean is not None and mean < limit - 2 * standard_error


def _poor_ratings(found: Satisfaction, gate: Gate | None) -> list[_Contradiction]:
    # Where only uncovered traffic is rated badly, the verdict already says why.
    everywhere = found.covered is None or found.covered < _POOR
    is_poor = found.rated >= _LEAST_RATINGS and _is_surely_under(found.overall, found.rated, _POOR)
    if not (everywhere and is_poor and scores_well(gate.mean if gate else None, gate)):
        return []
    headline = f"users rate only {percent(found.overall)} of answers good"
    detail = "Ratings are poor across the board"
    if gate and gate.mean is not None:
        headline += ", though the eval score is high"
        detail += ", so the eval score does not measure what users want"
    step = "Read some badly rated answers, and add a metric for what is wrong with them."
    return [_Contradiction(headline, f"{detail}.", step)]


def _blind_spots(spots: Sequence[Ratings], gate: Gate | None) -> list[_Contradiction]:
    contradictions = []
    for spot in spots[:3]:
        name, scoring = quoted(spot.topic.name), "is covered"
        if gate and spot.score is not None:
            scoring = f"scores {amount(spot.score, gate.raw_units)}"
        detail = (
            f"Blind spot: {name} {scoring}, but only {spot.good:,} of its "
            f"{counted(spot.rated, 'rating')} are good."
        )
        step = f"Read the badly rated answers on {name}, and add eval queries that fail as they do."
        contradictions.append(_Contradiction(f"{name} is a blind spot", detail, step))
    return contradictions


def _unfaithful(found: Satisfaction) -> list[_Contradiction]:
    answers = found.answers
    if not answers:
        return []
    expected = answers.eval_set
    limit = metric_named("faithfulness").floor if expected is None else expected - _FAITHFULNESS_GAP
    beside = "" if expected is None else f", against {figure(expected)} on the eval set"
    step = "Fix the generator, and add such queries to the eval set so that the gate sees it."
    parts: dict[str, Faithfulness] = {
        "production": answers.covered,
        "new kinds of query": answers.uncovered,
        "long queries": answers.long,
        "short queries": answers.short,
    }
    low = [
        kind
        for kind, x in parts.items()
        if x.scored >= _LEAST_ANSWERS and _is_surely_under(x.mean, x.scored, limit)
    ]
    if not low:
        return []
    part = answers.overall if low[0] == "production" else parts[low[0]]
    judged = counted(part.scored, "answer")
    detail = f"On {low[0]}, faithfulness is {figure(part.mean)} over {judged}{beside}."
    return [_Contradiction(f"the generator is unfaithful on {low[0]}", detail, step)]
