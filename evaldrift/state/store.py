"""Reading and writing the state in a folder."""

import json
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import msgspec

from evaldrift.errors import InputError
from evaldrift.files import check_writable, write_atomically
from evaldrift.state.model import VERSION, EvalState, State, Writer

STATE_FILE, HISTORY_FILE = "state.json", "history.jsonl"
_STATE_MARK = ".evaldrift-state"


def decode_state(path: Path, where: str) -> State:
    try:
        raw = msgspec.json.decode(path.read_bytes())
        version = raw.get("version") if isinstance(raw, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise InputError(
                f"The state in {where} has format {version}, and this evaldrift reads up to "
                f"{VERSION}. Upgrade evaldrift. The state was left as it is."
            )
        return msgspec.convert(raw, State)
    except (msgspec.MsgspecError, OSError, RecursionError, UnicodeError) as error:
        raise InputError(
            f"The state in {where} is damaged, or not evaldrift's ({error}). It was left as it is. "
            "Restore it, or move it away to fall back on an older artifact or start afresh."
        ) from None


def read_folder(folder: Path) -> State | None:
    if (folder / STATE_FILE).exists():
        return decode_state(folder / STATE_FILE, f"`{folder / STATE_FILE}`")
    if (folder / HISTORY_FILE).exists():
        raise InputError(
            f"`{folder}` has a {HISTORY_FILE} but no {STATE_FILE}, so part of the state is lost. "
            f"Restore {STATE_FILE}. To start afresh, or if the file is your own, move it away."
        )
    return None


def is_borrowed(folder: Path) -> bool:
    """Whether it is another run's `out`, and has never been a `state` that was written to."""
    return (folder / "report.json").exists() and not is_state_folder(folder)


def is_state_folder(folder: Path) -> bool:
    return (folder / _STATE_MARK).exists()


def check_folder(folder: Path, setting: str, inputs: Collection[Path]) -> State | None:
    """The state that is there, if both files may be replaced."""
    copy = folder / HISTORY_FILE
    # Read first, as it is written last: it may lag behind the state, but never leads.
    lines = copy.read_text("utf-8", errors="replace").splitlines() if copy.is_file() else []
    state = read_folder(folder)
    known = {"", *history_text(state.eval_sets if state else {}).splitlines()}
    check_writable(folder / STATE_FILE, setting, inputs, recognised=True)
    check_writable(copy, setting, inputs, recognised=known.issuperset(lines))
    return state


def write_folder(
    folder: Path,
    change: Callable[[dict[str, EvalState]], dict[str, EvalState]],
    writer: Writer,
    setting: str,
    inputs: Collection[Path],
) -> dict[str, EvalState]:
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


def history_text(eval_sets: Mapping[str, EvalState]) -> str:
    lines = [line for entry in eval_sets.values() for line in entry.history]
    lines.sort(key=lambda line: str(line.get("date")))
    return "".join(json.dumps(line) + "\n" for line in lines)
