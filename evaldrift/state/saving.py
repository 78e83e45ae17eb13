"""Writing the state to where `state` names, and to `out`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from evaldrift.gate.baseline_and_anchor_rules import Storage
from evaldrift.github.client import GitHub
from evaldrift.state.branch import write_branch
from evaldrift.state.folder import check_folder, is_state_folder, write_folder
from evaldrift.state.loading import LoadedState
from evaldrift.state.merging import history_only_in, with_artifacts, with_history_of
from evaldrift.state.model import EvalSets, EvalState
from evaldrift.state.updating import Update


def check_state_writable(state: LoadedState, out: Path | None, inputs: Collection[Path]) -> None:
    if state.why_unreadable:
        return
    if folder := _writable_folder(state):
        check_folder(folder, "state", inputs)
    if out:
        check_folder(out, "out", inputs)


def save_state(
    state: LoadedState, update: Update, github: GitHub, out: Path | None, inputs: Collection[Path]
) -> LoadedState:
    """Apply `update` to this step's entry wherever it is kept, and return the state as saved."""
    if state.why_unreadable:
        return state
    check_state_writable(state, out, inputs)
    name, writer = state.name, state.run.writer
    folder, branch = _writable_folder(state), state.location.branch

    def updated(eval_sets: Mapping[str, EvalState], is_own_state: bool = True) -> EvalSets:
        if not is_own_state:
            return {**eval_sets, name: update(eval_sets.get(name, EvalState()), False)}
        # Until a change is merged, the file still has its earlier name.
        moves_entry = state.takes_over_entry and writer != "change"
        entry = state.whole_entry(eval_sets) if moves_entry else eval_sets.get(name, EvalState())
        entry = with_artifacts(entry, state.from_artifacts)
        if state.side_branch:
            own = update(entry.branches.get(state.side_branch, EvalState()), True)
            entry = replace(entry, branches=entry.branches | {state.side_branch: own})
        else:
            entry = update(entry, True)
        others = {k: v for k, v in eval_sets.items() if not moves_entry or k != state.earlier_name}
        return others | {name: entry}

    def update_folder(present: EvalSets) -> EvalSets:
        if state.run.storage is Storage.READ_ONLY_FOLDER and out and is_state_folder(out):
            # `out` holds a state that this run was not compared with.
            return updated(present, is_own_state=False)
        return updated(_combined(state.eval_sets, present), is_own_state=state.run.has_state)

    def update_copy_in_out(present: EvalSets) -> EvalSets:
        # An entry with a history of its own may belong to another `state`, so it is not replaced.
        others = {
            key: entry
            for key, entry in present.items()
            if history_only_in(entry, saved.get(key, EvalState()))
        }
        if name in others:
            others = updated(others, is_own_state=False)
        return saved | others

    if branch and writer == "change":
        saved = updated(state.eval_sets)
    elif branch:
        saved = write_branch(github, branch, name, updated)
    elif folder:
        saved = write_folder(folder, update_folder, writer, "state", inputs)
    elif out:  # It is the only copy, to be uploaded or given to the next run.
        saved = write_folder(out, update_folder, writer, "out", inputs)
    else:
        saved = {}
    if out and (branch or (folder and out.resolve() != folder.resolve())):
        write_folder(out, update_copy_in_out, writer, "out", inputs)
    return replace(state, eval_sets=saved)


def _writable_folder(state: LoadedState) -> Path | None:
    return state.location.folder if state.run.storage is Storage.FOLDER else None


def _combined(loaded: Mapping[str, EvalState], present: EvalSets) -> EvalSets:
    """Prefer what was loaded, unless the folder has gone on from it. No history is dropped."""
    combined = dict(loaded)
    for name, theirs in present.items():
        ours = combined.get(name, EvalState())
        if history_only_in(ours, theirs):
            combined[name] = with_history_of(ours, theirs)
        else:
            combined[name] = theirs
    return combined
