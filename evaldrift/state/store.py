"""Reading and writing the state in a folder."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from evaldrift.errors import InputError
from evaldrift.files import write_atomically
from evaldrift.state.model import VERSION, EvalState, State, Writer

STATE_FILE, HISTORY_FILE = "state.json", "history.jsonl"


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
            f"The state in {where} is damaged ({error}). It was left as it is. Restore it, or "
            "delete it to fall back on an older artifact or start afresh."
        ) from None


def read_folder(folder: Path) -> State | None:
    if (folder / STATE_FILE).exists():
        return decode_state(folder / STATE_FILE, f"`{folder / STATE_FILE}`")
    if (folder / HISTORY_FILE).exists():
        raise InputError(
            f"`{folder}` has a {HISTORY_FILE} but no {STATE_FILE}, so part of the state is lost. "
            f"Restore {STATE_FILE}, or move {HISTORY_FILE} away to start afresh."
        )
    return None


def write_folder(
    folder: Path,
    loaded: Mapping[str, EvalState],
    name: str,
    update: Callable[[EvalState], EvalState],
    writer: Writer,
) -> None:
    """Apply `update` to one eval set, keeping whatever other runs added to the folder meanwhile."""
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        eval_sets = dict(loaded)
        present = read_folder(folder)
        for key, theirs in present.eval_sets.items() if present else ():
            ours = eval_sets.get(key, EvalState()).history
            if len(theirs.history) > len(ours) and theirs.history[: len(ours)] == ours:
                eval_sets[key] = theirs
        eval_sets[name] = update(eval_sets.get(name, EvalState()))
        # history.jsonl only copies state.json, so a kill between the two loses nothing.
        write_atomically(
            folder / STATE_FILE, msgspec.json.encode(State(VERSION, writer, eval_sets))
        )
        lines = [line for entry in eval_sets.values() for line in entry.history]
        lines.sort(key=lambda line: str(line.get("date")))
        write_atomically(
            folder / HISTORY_FILE, "".join(json.dumps(x) + "\n" for x in lines).encode()
        )
