"""The folders that the action's container shares with the runner. All else ends with the step."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from evaldrift.app.settings import Settings, parse_settings

_NO_FOLDER = re.compile(r"[a-z]+:", re.IGNORECASE)  # an artifact, a branch or a URL


@dataclass(frozen=True)
class Mounts:
    workspace: Path
    temp: Path
    temp_on_runner: Path

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "Mounts":
        workspace = Path(env.get("GITHUB_WORKSPACE") or ".").resolve()
        temp = Path(env.get("RUNNER_TEMP") or workspace).resolve()
        # RUNNER_WORKSPACE is not mounted, so it keeps its own path, which is beside the temp folder.
        beside = env.get("RUNNER_WORKSPACE")
        return cls(workspace, temp, Path(beside).parent / "_temp" if beside else temp)

    def confine(self, settings: Settings) -> Settings:
        """A path that would be lost is a fault, and has its default so that this is published."""
        for name in ("out", "state", "to"):
            value = settings.value(name)
            if not value or _NO_FOLDER.match(str(value)) or self._keeps(Path(value)):
                continue
            fault = (
                f"`{name}` is outside the folders that the action's container shares with the "
                "runner, so it would be lost when the step ends. Give a path in the workspace, or "
                "under `${{ runner.temp }}`."
            )
            usual = {name: parse_settings({}).value(name)}
            settings = replace(settings, fault=settings.fault or fault, **usual)
        return settings

    def on_the_runner(self, path: Path) -> str | None:
        """A file of the temp folder as the next step knows it. The runner maps no output back."""
        path = path.resolve()
        if path.is_relative_to(self.workspace) or not path.is_relative_to(self.temp):
            return None
        return (self.temp_on_runner / path.relative_to(self.temp)).as_posix()

    def _keeps(self, path: Path) -> bool:
        """The container's `~` is not the next step's."""
        roots = (self.workspace, Path.cwd(), self.temp)
        return not str(path).startswith("~") and any(map(path.resolve().is_relative_to, roots))
