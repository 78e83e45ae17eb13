"""Prepare what `drift` needs from the settings and the loaded inputs, and run it."""

from dataclasses import replace
from functools import partial
from typing import Any

from evaldrift.app.loading import Inputs, load_inputs, load_intents
from evaldrift.app.model_choice import ModelChoice, choose_model
from evaldrift.app.scope_file import ScopeFile, load_scope, rulings_in_force
from evaldrift.app.session import Session
from evaldrift.app.suggestions import label_command, refresh_command, review_command
from evaldrift.drift.assessment import DriftOutcome, describe_traffic, judge_drift
from evaldrift.drift.checks import NEW_TOPIC, DriftOptions, check_overlap, check_scope
from evaldrift.drift.kinds import with_languages_and_forms
from evaldrift.drift.ledger import Ledger, Scope, build_ledger
from evaldrift.drift.past_and_present import Past
from evaldrift.drift.sides import NO_EVAL_SET, Side, eval_side, prod_side, side_before_window
from evaldrift.drift.traffic_checks import check_traffic
from evaldrift.errors import InputError, Unavailable
from evaldrift.gate.joining import cases_in, with_private_ids
from evaldrift.gate.scoreable import scoreable_rows
from evaldrift.judges.claude_labels import Labeller
from evaldrift.judges.replies import Replies
from evaldrift.report import Cause, Status, merged_runs, unknown_group
from evaldrift.state.loading import LoadedState
from evaldrift.wording import queries

_SIDES = ("eval", "eval-embeddings", "prod", "prod-embeddings")


def assess_drift(
    session: Session, inputs: Inputs, state: LoadedState, replies: Replies
) -> DriftOutcome:
    settings = session.settings
    if settings.prod is None and settings.prod_embeddings is None:
        return DriftOutcome()
    if why := inputs.why_unavailable(*_SIDES):
        return DriftOutcome([unknown_group("drift", "Drift", why)])
    evals, prod, notes = _sides(session, inputs)
    if not evals or not prod:
        return DriftOutcome(notes=["Drift was not judged, since there is no `eval`."])
    options = _options(session, rulings_in_force(load_scope(settings), evals.texts, notes))
    if NEW_TOPIC in state.entry.open_alerts and settings.slack_webhook:
        options = replace(options, repeat_new_topics=True)
    # Labels derive from production text, so they stay out of the state.
    labels = Replies({}, session.disk_cache)
    labeller = Labeller(settings.claude_labels or (), session.claude, labels, replies)
    log = check_traffic(inputs.traffic, inputs.newest("prod"), session.now, settings.max_age)
    past = past_of(session, inputs, state)
    model = choose_model(session, evals, prod, options.scope, past.memory)
    try:
        found = judge_drift(
            evals, prod, options, model.encoder, settings.seed, labeller, log.fault, past
        )
    except Unavailable as error:  # Claude's key, on a fork.
        return DriftOutcome([unknown_group("drift", "Drift", str(error), Cause.JUDGE_UNAVAILABLE)])
    found = _with_model(found, model, options)
    history = merged_runs(state.entry.history)
    measured = [line for line in history if line.get("uncovered") is not None]
    before = [line["uncovered"] for line in measured if str(line.get("date")) < str(past.today)]
    if found.drift and found.drift.uncovered and before:
        found = replace(found, drift=replace(found.drift, uncovered_before=before[-1]))
    earlier = None
    if session.context.is_change and measured:
        earlier = measured[-1].get("scope"), measured[-1].get("excused") or 0.0
    scope = check_scope(found.drift, earlier) if found.drift else []
    return replace(
        found, checks=found.checks + log.checks + scope, notes=notes + log.notes + found.notes
    )


def show_traffic(session: Session, inputs: Inputs) -> DriftOutcome:
    """For a run that has a log and nothing else."""
    _, prod, _ = _sides(session, inputs)
    assert prod
    options = _options(session, load_scope(session.settings).phrases)
    model = choose_model(session, NO_EVAL_SET, prod, options.scope, None)
    return _with_model(
        describe_traffic(prod, options, model.encoder, session.settings.seed), model, options
    )


def _options(session: Session, scope: Scope) -> DriftOptions:
    return session.settings.options(
        DriftOptions,
        intents=load_intents(session.settings.intents),
        scope=scope,
        repeat_new_topics=False,
        refresh=partial(refresh_command, session),
        review=review_command(session),
        label=label_command(session),
    )


def _with_model(found: DriftOutcome, model: ModelChoice, options: DriftOptions) -> DriftOutcome:
    assert found.drift
    drift, checks = replace(found.drift, model=model.name), found.checks
    if model.cannot_read and options.verdict_from != "words":
        drift = replace(drift, unknown_because=model.cannot_read)
        overlap = check_overlap(drift, options, model.next_step)
        checks = [overlap if check.identity == overlap.identity else check for check in checks]
    notes = [model.note] if model.note else []
    return replace(found, drift=drift, checks=checks, notes=notes + found.notes)


def load_sides(session: Session) -> Inputs:
    """Only the eval set, its judgements and the log, whatever else the config file names."""
    of_the_gate: dict[str, Any] = dict.fromkeys(
        ("results", "baseline", "reranker_scores", "variant", "score_field", "cluster_field")
    )
    return load_inputs(replace(session, settings=replace(session.settings, **of_the_gate)))


def load_ledger(
    session: Session, inputs: Inputs, scope: ScopeFile, state: LoadedState
) -> tuple[Ledger, list[str]]:
    """For the commands that work on the queries themselves."""
    if why := inputs.why_unavailable(*_SIDES, "qrels"):
        raise InputError(why)
    evals, prod, notes = _sides(session, inputs)
    evals = evals or NO_EVAL_SET
    if evals.texts is None or not (prod and prod.texts and session.encoder):
        raise InputError("This needs `prod` and a `model`, and queries' text rather than vectors.")
    rulings, past = rulings_in_force(scope, evals.texts, notes), past_of(session, inputs, state)
    model = choose_model(session, evals, prod, rulings, past.memory)
    if model.cannot_read:
        raise InputError(
            f"There are no topics to show, since {model.cannot_read}. {model.next_step}"
        )
    ledger = build_ledger(evals, prod, rulings, model.encoder, session.settings.seed, past)
    assert ledger
    notes += filter(None, [model.note, *ledger.notes])
    if state.why_unreadable:
        notes.append(f"This traffic was judged without its past. {state.why_unreadable}")
    log = check_traffic(
        inputs.traffic, inputs.newest("prod"), session.now, session.settings.max_age
    )
    return ledger, notes + log.notes + [c.detail for c in log.checks if c.status is not Status.PASS]


def past_of(session: Session, inputs: Inputs, state: LoadedState) -> Past:
    newest = inputs.traffic.stats.newest if inputs.traffic else None
    return Past(
        today=session.now.date(),
        newest=newest.timestamp() if newest else None,
        memory=state.entry.traffic,
        is_kept=state.run.has_state and not state.why_unreadable,
        before_window=side_before_window(inputs.traffic, inputs.prod_vectors),
    )


def _sides(session: Session, inputs: Inputs) -> tuple[Side | None, Side | None, list[str]]:
    settings, eval_set = session.settings, inputs.eval_set
    prod = prod_side(inputs.traffic, inputs.prod_vectors, settings.sample_size, settings.seed)
    if prod and session.encoder and (eval_set or settings.results is None):
        prod = with_languages_and_forms(prod)
    if eval_set is None:
        return eval_side(None, inputs.eval_vectors), prod, []
    cases = cases_in(eval_set)
    if eval_set.may_be_log:
        cases = with_private_ids(cases)
    ids = [case.id for case in cases]
    rows = scoreable_rows(eval_set, inputs.results, inputs.qrels)
    notes = []
    if len(rows) < len(ids):
        unscoreable = queries(len(ids) - len(rows), "eval ")
        notes.append(f"{unscoreable} cannot be scored, and so cover nothing. Give them labels.")
    evals = eval_side(eval_set, inputs.eval_vectors, ids, rows)
    if evals and session.encoder:
        evals = with_languages_and_forms(evals)
    return evals, prod, notes
