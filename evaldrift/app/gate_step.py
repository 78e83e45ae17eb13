"""The gate's step of a run: handing it the results and the baselines to compare them with."""

from dataclasses import replace

from evaldrift.app.loading import Inputs
from evaldrift.app.model_choice import encoder_for_clusters
from evaldrift.app.session import Session
from evaldrift.drift.assessment import DriftOutcome
from evaldrift.errors import InputError
from evaldrift.gate import commit_checks
from evaldrift.gate.baseline import BaselineInputs, StoredBaselines
from evaldrift.gate.baseline_and_anchor_rules import (
    Run,
    baselines_to_compare,
    branch_baseline_in_use,
    may_renew,
)
from evaldrift.gate.joining import cases_in
from evaldrift.gate.judged_columns import JudgeAccess
from evaldrift.gate.matching import key_of
from evaldrift.gate.options import GateOptions
from evaldrift.gate.release import GateOutcome, judge_gate
from evaldrift.gate.scored_run import EvalInputs
from evaldrift.gate.scoring import Scorer
from evaldrift.judges.replies import Replies
from evaldrift.report import Check, Drift, unknown_group
from evaldrift.sources import NoArtifact
from evaldrift.state.loading import LoadedState
from evaldrift.state.model import EvalState
from evaldrift.state.renamed import with_earlier_name


def recognise_eval_set(session: Session, inputs: Inputs, state: LoadedState) -> LoadedState:
    """A `name` says which entry is meant. Without one, a moved file is known by its queries."""
    if session.settings.name or not state.eval_sets or state.entry.baselines:
        return state
    if inputs.eval_set:
        queries = [case.key for case in cases_in(inputs.eval_set)]
    elif inputs.results:
        queries = list(dict.fromkeys(key_of(row.id, row.text) for row in inputs.results.rows))
    else:
        return state
    return with_earlier_name(state, queries)


def assess_gate(
    session: Session, inputs: Inputs, state: LoadedState, drift: DriftOutcome, replies: Replies
) -> GateOutcome:
    settings = session.settings
    if settings.results is None:
        if settings.baseline is not None or settings.qrels is not None:
            raise InputError("`baseline` and `qrels` need `results`. Give it, or remove them.")
        return GateOutcome()
    if why := inputs.why_unavailable("eval", "results", "qrels"):
        titles = {"floor": "Score floor", "regression": "Regression"}
        return GateOutcome([unknown_group(group, title, why) for group, title in titles.items()])
    assert inputs.results

    run, entry = state.run, state.entry
    # Finding this commit can take a request, so it is asked for only where it matters.
    if _upload(session, "baseline") or branch_baseline_in_use(run, entry.stored_baselines):
        run = replace(run, merged_onto=session.sources.merged_onto)
    options = settings.options(GateOptions)
    gate = judge_gate(
        inputs.results,
        EvalInputs(inputs.eval_set, inputs.qrels, inputs.eval_vectors, drift.traffic_weights),
        _baseline_inputs(session, inputs, run, state, drift.drift),
        options,
        encoder_for_clusters(session, inputs.eval_set),
        settings.seed,
        Scorer(options, session.encoder, JudgeAccess(session.claude, replies, session.disk_cache)),
    )
    return replace(gate, checks=gate.checks + _check_commits(session, run, entry))


def _baseline_inputs(
    session: Session, inputs: Inputs, run: Run, state: LoadedState, drift: Drift | None
) -> BaselineInputs:
    uploaded = inputs.uploaded.get("baseline")
    # A verdict of this run's own is already on the first screen.
    has_own_verdict = drift is not None and drift.verdict != "unknown"
    earlier = BaselineInputs(
        today=session.now.date(),
        track=run.track,
        is_change=run.is_change,
        file=inputs.baseline,
        file_date=uploaded.date() if uploaded else None,
        clustering=state.entry.grouping,
        last_verdict=None if has_own_verdict else state.entry.last_verdict,
    )
    if isinstance(inputs.unavailable.get("baseline"), NoArtifact):
        step = "If this is not the first run, check the upload on the base branch, and its name."
        return replace(earlier, why_absent=inputs.why_unavailable("baseline"), how_to_begin=step)
    why_unreadable = inputs.why_unavailable("baseline")
    if not why_unreadable and session.settings.state is not None:
        why_unreadable = state.why_unreadable
    stored = state.entry.stored_baselines
    return replace(
        earlier,
        stored=baselines_to_compare(run, stored),
        why_absent=state.why_absent,
        how_to_begin=_how_to_begin(run, stored, session.settings.on_unknown),
        why_unreadable=why_unreadable,
    )


def _how_to_begin(run: Run, stored: StoredBaselines, on_unknown: str) -> str | None:
    """Say how to get a baseline, should there be none. Without `state`, none is expected."""
    if not run.has_state:
        return None
    if run.track == "release" and on_unknown == "fail" and not run.is_manual:
        if run.in_actions:
            how = "run the workflow by hand on this tag"
        else:
            how = 'run again with `--accept-regression "first release"`'
        step = f"To begin a baseline with this release's scores, {how}."
    elif may_renew(run, stored):
        step = "On a first run, nothing: it begins the baseline."
    else:
        step = "A push to the default branch, or a manual run there, begins a baseline."
    return f"{step} If there should be one already, check `state` and `name`."


def _check_commits(session: Session, run: Run, entry: EvalState) -> list[Check]:
    stored = entry.stored_baselines
    baseline_file = _upload(session, "baseline")
    return [
        *commit_checks.check_results_commit(run, _upload(session, "results")),
        *commit_checks.check_baseline_commit(
            run, stored, baseline_file, session.context.base_branch, entry.red_sha
        ),
        *commit_checks.check_baseline_step(run, stored),
    ]


def _upload(session: Session, setting: str) -> commit_checks.Upload | None:
    artifact = session.sources.artifacts_from_other_runs.get(setting)
    if not artifact:
        return None
    return commit_checks.Upload(artifact.commit, artifact.created.date())
