"""Loading the newest state that this run may trust, from wherever `state` names."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from evaldrift.errors import InputError
from evaldrift.gate.baseline_and_anchor_rules import Run, Storage
from evaldrift.github.context import Context, relative_to_workspace
from evaldrift.sources import Sources, is_artifact
from evaldrift.sources.path_or_url import hide_urls, may_be_url
from evaldrift.state.artifacts import TooManyArtifacts, read_artifacts
from evaldrift.state.branch import read_branch
from evaldrift.state.folder import is_another_runs_out, read_folder
from evaldrift.state.location import Location, parse_location
from evaldrift.state.merging import merged, with_artifacts
from evaldrift.state.model import EvalSets, EvalState
from evaldrift.state.side_branches import is_long_lived, seen_from, side_branch_of
from evaldrift.wording import listed, quoted


@dataclass(frozen=True)
class StateOptions:
    """Each field is filled from the setting of its name."""

    out: Path | None
    state: str | None
    name: str | None
    eval: str | None = field(repr=False)
    qrels: str | None = field(repr=False)
    results: str | None = field(repr=False)
    baseline: str | None = field(repr=False)
    baseline_from: str
    keep_baseline: bool
    matrix: str | None = field(repr=False)


@dataclass(frozen=True)
class LoadedState:
    """The state as a run found it, and what the baseline rules need to know of that run."""

    name: str  # of this step's entry
    run: Run
    location: Location = Location()
    eval_sets: Mapping[str, EvalState] = field(default_factory=dict)
    # The entries that a data branch is to take in, by the name of their artifact.
    from_artifacts: Mapping[str, EvalState] = field(default_factory=dict)
    why_incomplete: str | None = None
    why_absent: str | None = None  # why there is no entry under this name
    why_unreadable: str | None = None  # If this is set, nothing may be written.
    matrix_suffix: str = ""  # how `name` ends, in a matrix job on a data branch
    # Another entry with the same queries. If its file is gone, this one takes it over whole.
    earlier_name: str | None = None
    takes_over_entry: bool = False
    context: Context = field(default_factory=Context)

    @cached_property
    def side_branch(self) -> str | None:
        """The long-lived branch, other than the default one, whose baselines this run uses."""
        if self.run.storage in (Storage.NONE, Storage.ARTIFACT):
            return None
        return side_branch_of(self.run, self.context, self.whole_entry(self.eval_sets))

    @cached_property
    def entry(self) -> EvalState:
        """What this run is compared with."""
        entry = self.whole_entry(self.eval_sets)
        if self.earlier_name and not entry.baselines:
            other = self.eval_sets[self.earlier_name]
            entry = replace(
                entry, baselines=other.baselines, earlier=other.earlier, grouping=other.grouping
            )
        return seen_from(entry, self.side_branch, self.run) if self.side_branch else entry

    def whole_entry(self, eval_sets: Mapping[str, EvalState]) -> EvalState:
        """Return this step's entry, with what was stored before its eval file was renamed."""
        entry = eval_sets.get(self.name, EvalState())
        if self.takes_over_entry and self.earlier_name and self.earlier_name in eval_sets:
            return merged(eval_sets[self.earlier_name], entry)
        return entry


def load_state(options: StateOptions, context: Context, sources: Sources) -> LoadedState:
    state = LoadedState(
        _entry_name(options, context), _describe_run(options, context), context=context
    )
    try:
        location = parse_location(options.state)
        state = replace(state, location=location, run=replace(state.run, storage=location.storage))
        if options.out:
            read_folder(options.out)  # It is about to be extended, so it must be whole.
        if location.branch:
            state = _from_branch(state, location.branch, options, context, sources)
        elif location.folder:
            state = _from_folder(state, location.folder, options.out)
        elif location.artifacts:
            state = _from_artifact(state, location.artifacts[0], context, sources)
    except InputError as error:
        run = replace(state.run, state_is_unreadable=True)
        return replace(state, run=run, why_unreadable=str(error))

    if state.name in state.eval_sets:
        return replace(state, why_absent=None)
    if not state.eval_sets:
        return state
    renamed = (
        f"The state knows nothing of {quoted(state.name)}, only of {listed(state.eval_sets)}. "
        "If this is one of them renamed, set `name` to the old name."
    )
    if options.results is not None and not state.run.has_baseline_file:
        # The check for the missing baseline says this, so it needs no warning of its own.
        return replace(state, why_absent=renamed)
    return replace(state, why_absent=renamed, why_incomplete=renamed)


def _describe_run(options: StateOptions, context: Context) -> Run:
    is_default_or_tag = context.branch in (None, context.default_branch)
    return Run(
        sha=context.sha,
        base_sha=context.base_sha,
        number=context.run_number,
        is_change=context.is_change,
        is_release=context.is_release,
        is_manual=context.event == "workflow_dispatch",
        is_rerun=context.is_rerun,
        is_triggered_by_workflow=bool(context.upstream_run_id),
        from_fork=context.from_fork,
        on_side_branch=bool(context.default_branch) and not is_default_or_tag,
        on_long_lived_branch=is_long_lived(context),
        is_scheduled=context.event == "schedule",
        in_actions=context.in_actions,
        baseline_from=options.baseline_from,
        has_baseline_file=options.baseline is not None,
        keep_baseline=options.keep_baseline,
    )


def _entry_name(options: StateOptions, context: Context) -> str:
    if options.name:
        return options.name
    spec = options.eval or options.qrels or "default"
    if may_be_url(spec):
        return "eval URL"
    if is_artifact(spec):
        return spec
    return relative_to_workspace(Path(spec), context)


def _from_folder(state: LoadedState, folder: Path, out: Path | None) -> LoadedState:
    if folder.is_file():
        raise InputError(f"`state` names the file `{folder}`. Set it to that file's folder.")
    stored = read_folder(folder)
    why_absent = f"The folder `{folder}` held no state."
    if state.run.in_actions:
        why_absent += " A hosted runner keeps no folder: set `state: branch:evaldrift-state`."
    is_own_out = out is not None and folder.resolve() == out.resolve()
    if not is_own_out and is_another_runs_out(folder):
        state = replace(state, run=replace(state.run, storage=Storage.READ_ONLY_FOLDER))
    return replace(state, eval_sets=stored.eval_sets if stored else {}, why_absent=why_absent)


def _from_artifact(
    state: LoadedState, artifact: str, context: Context, sources: Sources
) -> LoadedState:
    eval_sets, passed_over = read_artifacts(artifact, context, sources, state.name, state.run.track)
    if state.run.track == "release" and not state.run.is_change:
        eval_sets = _with_own_branch(eval_sets, artifact, state.name, context, sources)
    why_absent = (
        f"No artifact {quoted(artifact)} holds a state for this run: none was uploaded, or all "
        "have expired. `state: branch:NAME` needs no upload and never expires."
    )
    return replace(state, eval_sets=eval_sets, why_incomplete=passed_over, why_absent=why_absent)


def _with_own_branch(
    of_release: EvalSets, artifact: str, name: str, context: Context, sources: Sources
) -> EvalSets:
    """Add the branch's newest state to the last release's, whose copy of it may be out of date."""
    of_branch: EvalSets = {}
    with suppress(TooManyArtifacts):
        of_branch, _ = read_artifacts(artifact, context, sources, name, "branch", context.sha)
    eval_sets = of_release | of_branch
    for key in of_release.keys() & of_branch.keys():
        releases = [b for b in of_release[key].baselines if b.track == "release"]
        own = of_branch[key]
        entry = merged(replace(own, baselines=[*own.baselines, *releases]), of_release[key])
        eval_sets[key] = replace(entry, open_alerts=of_release[key].open_alerts)
    return eval_sets


def _from_branch(
    state: LoadedState, branch: str, options: StateOptions, context: Context, sources: Sources
) -> LoadedState:
    name = options.name or _with_matrix(state.name, options.matrix)
    stored = read_branch(sources.github, branch)
    eval_sets = dict(stored.eval_sets) if stored else {}
    entry = eval_sets.get(name, EvalState())

    from_artifacts, empty = {}, []
    for artifact in state.location.artifacts:
        if artifact in entry.moved_from:
            continue
        other = _entry_in_artifact(artifact, state.name, context, sources)
        if other.history:
            from_artifacts[artifact] = other
        else:
            empty.append(artifact)
    if from_artifacts:
        eval_sets[name] = with_artifacts(entry, from_artifacts)
    why_incomplete = None
    if empty:
        why_incomplete = (
            f"There is no state of {quoted(state.name)} to move in from {listed(empty)}. Check "
            "the artifact's name and `name`, or take the artifact out of `state`."
        )
    return replace(
        state,
        name=name,
        matrix_suffix=name.removeprefix(state.name),
        eval_sets=eval_sets,
        from_artifacts=from_artifacts,
        why_incomplete=why_incomplete,
        why_absent=f"No branch {quoted(branch)} was found.",
    )


def _with_matrix(name: str, matrix: str | None) -> str:
    """Matrix jobs share the branch, and one model's scores are no baseline for another's."""
    try:
        values = dict(json.loads(matrix or "{}") or {})
    except (TypeError, ValueError):
        values = {"matrix": matrix}
    if not values:
        return name
    suffix = ", ".join(str(values[key]) for key in sorted(values))
    return hide_urls(f"{name} ({suffix})")


def _entry_in_artifact(artifact: str, name: str, context: Context, sources: Sources) -> EvalState:
    """Return what the default branch and the releases last kept in artifacts of that name."""
    on_default_branch = replace(context, branch=None, is_change=False)
    of_branch, _ = read_artifacts(artifact, on_default_branch, sources, name, "branch")
    entry = of_branch.get(name, EvalState())
    # A change is never compared with a release, and finding one can take many downloads.
    if not context.is_change:
        with suppress(TooManyArtifacts):
            of_releases, _ = read_artifacts(artifact, on_default_branch, sources, name, "release")
            entry = merged(entry, of_releases.get(name, EvalState()))
    return entry
