"""What `state` names: a folder, an artifact or a data branch."""

import re
from dataclasses import dataclass
from pathlib import Path

from evaldrift.errors import InputError, Unavailable
from evaldrift.gate.baseline_and_anchor_rules import Storage
from evaldrift.sources import ARTIFACT_PREFIX, is_artifact, is_url

BRANCH = "branch:"
_PREFIX = re.compile(r"[A-Za-z]{2,} ?:")
_BRANCH_NAME = re.compile(r"(?!refs/|HEAD$|.*(\.\.|\.lock(/|$)|\.$))\w[\w.-]*(/\w[\w.-]*)*")


@dataclass(frozen=True)
class Location:
    folder: Path | None = None
    branch: str | None = None
    artifacts: tuple[str, ...] = ()  # beside a branch, those to move in from

    @property
    def storage(self) -> Storage:
        if self.branch:
            return Storage.DATA_BRANCH
        if self.folder:
            return Storage.FOLDER
        if self.artifacts:
            return Storage.ARTIFACT
        return Storage.NONE


def parse_location(state: str | None) -> Location:
    if state is None:
        return Location()
    if not state or is_url(state):
        raise Unavailable("`state` is empty or a URL. Set it to `branch:NAME` or to a folder.")
    if is_artifact(state) and BRANCH not in state:
        return Location(artifacts=(state.removeprefix(ARTIFACT_PREFIX).strip(),))
    folder = Path(state).expanduser()
    # A mistyped prefix would make a folder, which a runner throws away.
    if not state.startswith(BRANCH) and (folder.exists() or not _PREFIX.match(state)):
        return Location(folder=folder)
    first, *rest = (part.strip() for part in re.split(r"[,\n]", state))
    branch = first.removeprefix(BRANCH).strip()
    if not _BRANCH_NAME.fullmatch(branch) or not all(is_artifact(part) for part in rest):
        raise InputError(
            "`state` is not valid. Write `branch:evaldrift-state` or `artifact:evaldrift-state`, "
            "or `branch:NEW, artifact:OLD` to move from one to the other."
        )
    artifacts = tuple(part.removeprefix(ARTIFACT_PREFIX).strip() for part in rest)
    return Location(branch=branch, artifacts=artifacts)
