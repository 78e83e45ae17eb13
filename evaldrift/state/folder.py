"""Reading and writing the state in a folder."""

from collections.abc import Callable, Collection
from pathlib import Path

import msgspec

from evaldrift.errors import InputError
from evaldrift.files import check_writable, write_atomically
from evaldrift.gate.baseline_and_anchor_rules import Writer
from evaldrift.state.model import (
    HISTORY_FILE,
    STATE_FILE,
    VERSION,
    EvalSets,
    State,
    decode_state,
    history_text,
)

# An empty file that tells a folder which was written to as `state` from a run's `out`.
_STATE_MARK = ".evaldrift-state"


def read_folder(folder: Path) -> State | None:
    if (folder / STATE_FILE).exists():
        return decode_state(folder / STATE_FILE, f"`{folder / STATE_FILE}`")
    if (folder / HISTORY_FILE).exists():
        raise InputError(
            f"`{folder}` has a {HISTORY_FILE} but no {STATE_FILE}, so part of the state is lost. "
            f"Restore {STATE_FILE}. To start afresh, or if the file is your own, move it away."
        )
    return None


def is_another_runs_out(folder: Path) -> bool:
    """Whether it holds a report, and has never been a `state` that was written to."""
    return (folder / "report.json").exists() and not is_state_folder(folder)


def is_state_folder(folder: Path) -> bool:
    return (folder / _STATE_MARK).exists()


def check_folder(folder: Path, setting: str, inputs: Collection[Path]) -> State | None:
    """Return the state that is there. Raise unless both of its files may be replaced."""
    history_file = folder / HISTORY_FILE
    # The history is written last, so reading it first never finds it ahead of the state.
    lines = []
    if history_file.is_file():
        lines = history_file.read_text("utf-8", errors="replace").splitlines()
    state = read_folder(folder)
    known = {"", *history_text(state.eval_sets if state else {}).splitlines()}
    check_writable(folder / STATE_FILE, setting, inputs, recognised=True)
    check_writable(history_file, setting, inputs, recognised=known.issuperset(lines))
    return state


def write_folder(
    folder: Path,
    change: Callable[[EvalSets], EvalSets],
    writer: Writer,
    setting: str,
    inputs: Collection[Path],
) -> EvalSets:
    """`change` gets what the folder holds now, which other runs may have added to meanwhile."""
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        present = check_folder(folder, setting, inputs)
        eval_sets = change(present.eval_sets if present else {})
        if setting == "state":
            (folder / _STATE_MARK).touch()
        # history.jsonl only copies state.json, so a kill between the two loses nothing.
        write_atomically(
            folder / STATE_FILE, msgspec.json.encode(State(VERSION, writer, eval_sets))
        )
        write_atomically(folder / HISTORY_FILE, history_text(eval_sets).encode())
    return eval_sets
