"""Where a run's state goes: to its home, and to `out`."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from evaldrift.state.model import EvalState, Update
from evaldrift.state.recall import Memory, StateOptions, state_folder
from evaldrift.state.store import check_folder, is_state_folder, write_folder

EvalSets = dict[str, EvalState]


def check_state_writable(memory: Memory, options: StateOptions, inputs: Collection[Path]) -> None:
    for setting, folder in (("state", _home(memory, options)), ("out", options.out)):
        if folder and not memory.failure:
            check_folder(folder, setting, inputs)


def save_state(
    memory: Memory, update: Update, options: StateOptions, inputs: Collection[Path]
) -> Memory:
    """The memory as it is afterwards."""
    if memory.failure:
        return memory
    check_state_writable(memory, options, inputs)
    name, home, out = memory.name, _home(memory, options), options.out

    def updated(eval_sets: EvalSets, is_ours: bool = True) -> EvalSets:
        return eval_sets | {name: update(eval_sets.get(name, EvalState()), is_ours)}

    def carried(present: EvalSets) -> EvalSets:
        if memory.borrowed and out and is_state_folder(out):  # It is not this run's to renew.
            return updated(present, False)
        return updated(_joined(memory.eval_sets, present), memory.is_kept)

    def mirrored(present: EvalSets) -> EvalSets:
        """An entry with a past of its own may be another `state`, so it only gains a line."""
        own = {k: e for k, e in present.items() if _lines_beyond(e, saved.get(k, EvalState()))}
        return saved | (updated(own, False) if name in own else own)

    saved = dict(memory.eval_sets)
    if home:
        saved = write_folder(home, carried, memory.writer, "state", inputs)
        if out and out.resolve() != home.resolve():
            write_folder(out, mirrored, memory.writer, "out", inputs)
    elif out:
        saved = write_folder(out, carried, memory.writer, "out", inputs)
    return replace(memory, eval_sets=saved)


def _home(memory: Memory, options: StateOptions) -> Path | None:
    return None if memory.borrowed else state_folder(options)


def _joined(loaded: Mapping[str, EvalState], present: EvalSets) -> EvalSets:
    """What was recalled, unless the folder has gone on from it. No line of history is dropped."""
    joined = dict(loaded)
    for name, theirs in present.items():
        ours = joined.get(name, EvalState())
        if not _lines_beyond(ours, theirs):
            joined[name] = theirs
        elif more := _lines_beyond(theirs, ours):
            history = sorted(more + ours.history, key=lambda line: str(line.get("date")))
            joined[name] = replace(ours, history=history)
    return joined


def _lines_beyond(entry: EvalState, other: EvalState) -> list[dict[str, object]]:
    if entry.history == other.history[: len(entry.history)]:
        return []
    lines = Counter(map(json.dumps, entry.history)) - Counter(map(json.dumps, other.history))
    return list(map(json.loads, lines.elements()))
