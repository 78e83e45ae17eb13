"""Where a run's state goes: to its home, and to `out`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from evaldrift.github.client import GitHub
from evaldrift.state.branch import write_branch
from evaldrift.state.merging import lines_beyond, with_lines_of, with_moved
from evaldrift.state.model import EvalSets, EvalState, Update
from evaldrift.state.recall import Memory
from evaldrift.state.store import check_folder, is_state_folder, write_folder


def check_state_writable(memory: Memory, out: Path | None, inputs: Collection[Path]) -> None:
    for setting, folder in (("state", _home(memory)), ("out", out)):
        if folder and not memory.failure:
            check_folder(folder, setting, inputs)


def save_state(
    memory: Memory, update: Update, github: GitHub, out: Path | None, inputs: Collection[Path]
) -> Memory:
    """The memory as it is afterwards."""
    if memory.failure:
        return memory
    check_state_writable(memory, out, inputs)
    name, home, branch = memory.name, _home(memory), memory.place.branch

    def updated(eval_sets: Mapping[str, EvalState], is_ours: bool = True) -> EvalSets:
        entry = with_moved(eval_sets.get(name, EvalState()), memory.moved if is_ours else {})
        return {**eval_sets, name: update(entry, is_ours)}

    def carried(present: EvalSets) -> EvalSets:
        if memory.borrowed and out and is_state_folder(out):  # It is not this run's to renew.
            return updated(present, False)
        return updated(_joined(memory.eval_sets, present), memory.is_kept)

    def mirrored(present: EvalSets) -> EvalSets:
        """An entry with a past of its own may be another `state`, so it only gains a line."""
        own = {k: e for k, e in present.items() if lines_beyond(e, saved.get(k, EvalState()))}
        return saved | (updated(own, False) if name in own else own)

    if branch and memory.writer == "change":
        saved = updated(memory.eval_sets)
    elif branch:
        saved = write_branch(github, branch, name, updated)
    elif home:
        saved = write_folder(home, carried, memory.writer, "state", inputs)
    else:  # `out` is all there is: it is uploaded, or given to the next run.
        saved = write_folder(out, carried, memory.writer, "out", inputs) if out else {}
    if out and (branch or (home and out.resolve() != home.resolve())):
        write_folder(out, mirrored, memory.writer, "out", inputs)
    return replace(memory, eval_sets=saved)


def _home(memory: Memory) -> Path | None:
    return None if memory.borrowed else memory.place.folder


def _joined(loaded: Mapping[str, EvalState], present: EvalSets) -> EvalSets:
    """What was recalled, unless the folder has gone on from it. No line of history is dropped."""
    joined = dict(loaded)
    for name, theirs in present.items():
        ours = joined.get(name, EvalState())
        joined[name] = with_lines_of(ours, theirs) if lines_beyond(ours, theirs) else theirs
    return joined
