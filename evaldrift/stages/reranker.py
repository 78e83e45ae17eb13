"""Have the reranker's top scores fallen since launch?"""

from dataclasses import dataclass, field
from datetime import datetime

from evaldrift.checks.outcome import unknown_group
from evaldrift.checks.reranker import check_reranker, check_too_few
from evaldrift.measures.reranker import WINDOW, Level, first_level, watch
from evaldrift.report import Check, Reranker
from evaldrift.settings import Settings
from evaldrift.stages.drift import judge_age
from evaldrift.stages.inputs import Inputs
from evaldrift.state.recall import Memory


@dataclass(frozen=True)
class RerankerOutcome:
    checks: list[Check] = field(default_factory=list)
    figures: Reranker | None = None
    launch: Level | None = None  # to record, on a first run


def judge_reranker(
    inputs: Inputs, memory: Memory, settings: Settings, now: datetime
) -> RerankerOutcome:
    source = "prod" if settings.reranker_scores is None else "reranker-scores"
    launch = (
        memory.own.launch
        if settings.reranker_baseline is None
        else Level(settings.reranker_baseline)
    )
    expected = (
        source != "prod" or launch or settings.reranker_field or "reranker" in settings.fail_on
    )
    scores = inputs.reranker
    if settings.value(source) is None or (scores is None and not expected):
        return RerankerOutcome()
    if why := inputs.missing(source):
        return RerankerOutcome([unknown_group("reranker", why)])
    if scores is None or len(scores.values) < WINDOW:
        figures, check = check_too_few(len(scores.values) if scores else 0)
        return RerankerOutcome([check], figures)

    level = launch or first_level(scores.values)
    figures, check = check_reranker(
        scores, level, watch(scores.values, level), settings.max_reranker_drop, first_run=not launch
    )
    checks = [check, *judge_age(inputs, source, "reranker", settings, now)]
    return RerankerOutcome(checks, figures, None if launch else level)
