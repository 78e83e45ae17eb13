"""What `state` names: a folder, an artifact or a data branch."""

import re
from dataclasses import dataclass
from pathlib import Path

from evaldrift.errors import InputError, Unavailable
from evaldrift.sources import ARTIFACT, is_url

BRANCH = "branch:"
_PREFIX = re.compile(r"[A-Za-z]{2,} ?:")
_BRANCH_NAME = re.compile(r"(?!refs/|HEAD$|.*(\.\.|\.lock(/|$)|\.$))\w[\w.-]*(/\w[\w.-]*)*")


@dataclass(frozen=True)
class Place:
    folder: Path | None = None
    branch: str | None = None
    artifacts: tuple[str, ...] = ()  # beside a branch, those to move in from


def place_of(state: str | None) -> Place:
    if state is None:
        return Place()
    if not state or is_url(state):
        raise Unavailable("`state` is empty or a URL. Set it to `branch:NAME` or to a folder.")
    if state.startswith(ARTIFACT) and BRANCH not in state:
        return Place(artifacts=(state.removeprefix(ARTIFACT).strip(),))
    folder = Path(state).expanduser()
    # A mistyped prefix would make a folder, which a runner throws away.
    if not state.startswith(BRANCH) and (folder.exists() or not _PREFIX.match(state)):
        return Place(folder=folder)
    first, *rest = (part.strip() for part in re.split(r"[,\n]", state))
    branch = first.removeprefix(BRANCH).strip()
    if not _BRANCH_NAME.fullmatch(branch) or not all(part.startswith(ARTIFACT) for part in rest):
        raise InputError(
            "`state` is not valid. Write `branch:evaldrift-state` or `artifact:evaldrift-state`, "
            "or `branch:NEW, artifact:OLD` to move from one to the other."
        )
    return Place(branch=branch, artifacts=tuple(p.removeprefix(ARTIFACT).strip() for p in rest))
