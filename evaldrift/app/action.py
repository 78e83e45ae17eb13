"""The GitHub Action. It runs a command with settings from the runner's INPUT_* variables.

The action runs in a container, so it must also see that what it writes outlives the step.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from evaldrift.app.cli import execute
from evaldrift.app.config import gather_settings, without_blanks
from evaldrift.app.settings import DECLARED, Settings, default_value
from evaldrift.files import hand_over
from evaldrift.publishers.runner import set_outputs
from evaldrift.wording import listed

# This is every input's default in action.yml. It tells an input that was left out from an unset
# secret, which is empty, and lets a variable or the config file supply the value.
NOT_GIVEN = "(not set)"
COMMANDS = ("run", "compare", "refresh")

_PREFIX = re.compile(r"[a-z]+:", re.IGNORECASE)  # It starts an artifact, a branch or a URL.


def main(env: Mapping[str, str] = os.environ) -> int:
    inputs = {name: env.get(f"INPUT_{name.upper()}", NOT_GIVEN) for name in DECLARED}
    given = without_blanks({name: text for name, text in inputs.items() if text != NOT_GIVEN})
    folders = SharedFolders.from_env(env)
    settings = _refuse_unshared_outputs(gather_settings(given, env), folders)
    command = env.get("INPUT_COMMAND", "").strip().lower() or "run"
    if command not in COMMANDS:
        fault = f"`command` is not valid. It takes {listed(COMMANDS)}."
        command, settings = "run", replace(settings, fault=fault)
    try:
        code = execute(command, settings, env)
        _correct_report_path(command, settings, folders, env)
        return code
    finally:
        written = [settings.out, settings.to, settings.state, settings.cache, "~/.cache"]
        if folders.workspace.is_dir():
            paths = (Path(path).expanduser() for path in written if path)
            hand_over(paths, folders.workspace, folders.temp)


@dataclass(frozen=True)
class SharedFolders:
    """The folders that the container shares with the runner. Others are lost when the step ends."""

    workspace: Path
    temp: Path
    temp_on_runner: Path

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "SharedFolders":
        workspace = Path(env.get("GITHUB_WORKSPACE") or ".").resolve()
        temp = Path(env.get("RUNNER_TEMP") or workspace).resolve()
        # RUNNER_WORKSPACE is not mounted, so it still holds its path on the runner. The runner's
        # temp folder is beside it.
        runner_workspace = env.get("RUNNER_WORKSPACE")
        if runner_workspace:
            return cls(workspace, temp, Path(runner_workspace).parent / "_temp")
        return cls(workspace, temp, temp)

    def contains(self, path: Path) -> bool:
        if str(path).startswith("~"):  # The container's home folder is not the next step's.
            return False
        roots = (self.workspace, Path.cwd(), self.temp)
        return any(path.resolve().is_relative_to(root) for root in roots)

    def path_on_runner(self, path: Path) -> str | None:
        """Return the runner's path for a file in the temp folder, and None for any other file."""
        path = path.resolve()
        if path.is_relative_to(self.workspace) or not path.is_relative_to(self.temp):
            return None
        return (self.temp_on_runner / path.relative_to(self.temp)).as_posix()


def _refuse_unshared_outputs(settings: Settings, folders: SharedFolders) -> Settings:
    """Make a fault of an output path that would be lost.

    The setting goes back to its default, so that the report of the fault is not lost too.
    """
    for name in ("out", "state", "to"):
        value = settings.value(name)
        if not value or _PREFIX.match(str(value)) or folders.contains(Path(value)):
            continue
        fault = (
            f"`{name}` is outside the folders that the action's container shares with the "
            "runner, so it would be lost when the step ends. Give a path in the workspace, or "
            "under `${{ runner.temp }}`."
        )
        settings = replace(settings, fault=settings.fault or fault, **{name: default_value(name)})
    return settings


def _correct_report_path(
    command: str, settings: Settings, folders: SharedFolders, env: Mapping[str, str]
) -> None:
    """The runner does not translate the container's paths in a step's outputs, so do it here."""
    report = settings.to if command == "refresh" else settings.out / "report.json"
    if not report or not report.is_file():
        return
    path = folders.path_on_runner(report)
    if path:
        set_outputs(env, {"report-path": path})  # The runner keeps the last value.
