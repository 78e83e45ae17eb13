"""The reranker watch's step of a run: finding its scores and its launch level."""

from dataclasses import replace
from datetime import UTC, datetime

from evaldrift.app.loading import Inputs
from evaldrift.app.session import Session
from evaldrift.drift.traffic_checks import check_age
from evaldrift.report import Identity, Status, unknown_group
from evaldrift.reranker import WINDOW, Level, RerankerOutcome, judge_reranker
from evaldrift.state.loading import LoadedState


def assess_reranker(session: Session, inputs: Inputs, state: LoadedState) -> RerankerOutcome:
    settings = session.settings
    source = "prod" if settings.reranker_scores is None else "reranker-scores"
    stated = settings.reranker_baseline
    launch = state.entry.launch if stated is None else Level(stated)
    in_fail_on = any(chosen.group == "reranker" for chosen in settings.fail_on)
    # A production log need not hold reranker scores, unless something says that it should.
    expected = source != "prod" or launch or settings.reranker_field or in_fail_on
    if settings.value(source) is None or (inputs.reranker is None and not expected):
        return RerankerOutcome()
    if why := inputs.why_unavailable(source):
        return RerankerOutcome([unknown_group("reranker", "Reranker watch", why)])
    outcome = judge_reranker(inputs.reranker, launch, settings.max_reranker_drop)
    # A log can go on while its scores have stopped, so their own times count.
    ends = [inputs.newest(source)]
    if inputs.reranker and inputs.reranker.times is not None:
        ends.append(datetime.fromtimestamp(inputs.reranker.times[-1], UTC))
    newest = min(filter(None, ends), default=None)
    if not newest or not outcome.figures or outcome.figures.n < WINDOW:
        return outcome
    age = replace(
        check_age(newest, session.now, settings.max_age),
        identity=Identity("reranker", "reranker", part="age"),
        title="Age of the reranker scores",
        detail=f"The reranker scores end on {newest:%Y-%m-%d}.",
    )
    [watch] = outcome.checks
    if age.status is Status.UNKNOWN:
        age = replace(age, next_step="Check that the reranker's score is still logged.")
        if watch.status is not Status.FAIL:
            watch = replace(watch, status=Status.UNKNOWN, detail=age.detail)
    return replace(outcome, checks=[watch, age])
