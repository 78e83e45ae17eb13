"""Handing drift its two sides, and checking the log that one of them came from."""

from dataclasses import replace

from evaldrift.app.loading import Inputs, load_intents
from evaldrift.app.session import Session
from evaldrift.drift.assessment import DriftOutcome, judge_drift
from evaldrift.drift.checks import DriftOptions, check_age
from evaldrift.drift.sides import eval_side, prod_side
from evaldrift.errors import Unavailable
from evaldrift.judges.claude_labels import Labeller
from evaldrift.judges.replies import Replies
from evaldrift.report import Check, unknown_group


def assess_drift(session: Session, inputs: Inputs) -> DriftOutcome:
    settings = session.settings
    if settings.prod is None and settings.prod_embeddings is None:
        return DriftOutcome()
    if why := inputs.missing("eval", "eval-embeddings", "prod", "prod-embeddings"):
        return DriftOutcome([unknown_group("drift", "Drift", why)])
    evals = eval_side(inputs.eval_set, inputs.eval_vectors)
    prod = prod_side(inputs.traffic, inputs.prod_vectors, settings.sample_size, settings.seed)
    if not evals or not prod:
        return DriftOutcome(notes=["Drift was not judged, since there is no `eval`."])
    options = settings.options(DriftOptions, intents=load_intents(settings.intents))
    # Labels derive from production text, so they stay out of the state.
    labels = Replies({}, session.disk_cache)
    labeller = Labeller(settings.claude_labels or (), session.claude, labels)
    try:
        found = judge_drift(evals, prod, options, session.encoder, settings.seed, labeller)
    except Unavailable as error:  # Claude's key, on a fork.
        return DriftOutcome([unknown_group("drift", "Drift", str(error))])
    return replace(found, checks=found.checks + age_checks(session, inputs, "prod"))


def age_checks(session: Session, inputs: Inputs, setting: str) -> list[Check]:
    newest = inputs.newest(setting)
    return [check_age(newest, session.now, session.settings.max_age)] if newest else []
