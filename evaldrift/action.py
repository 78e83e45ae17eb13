"""The GitHub Action: the same commands, with settings from the runner's INPUT_* variables."""

import os
from collections.abc import Mapping
from pathlib import Path

from evaldrift.cli import execute, settings_from_variables
from evaldrift.publishers.files import hand_over
from evaldrift.settings import DECLARED, salvage_settings

# action.yml's default for an input that has none. It tells "not given" from an unset secret.
NOT_GIVEN = "(not set)"


def main(env: Mapping[str, str] = os.environ) -> int:
    inputs = {name: env.get(f"INPUT_{name.upper()}", NOT_GIVEN) for name in DECLARED}
    chosen = {k: v for k, v in inputs.items() if v not in (NOT_GIVEN, DECLARED[k].default)}
    given = settings_from_variables(env) | chosen
    try:
        return execute(env.get("INPUT_COMMAND", "run").strip().lower(), given, env)
    finally:
        workspace = Path(env.get("GITHUB_WORKSPACE", "."))
        settings = salvage_settings(given)
        written = [settings.out, settings.to, settings.state, settings.cache, "~/.cache"]
        if workspace.is_dir():
            paths = (Path(path).expanduser() for path in written if path)
            hand_over(paths, workspace, Path(env.get("RUNNER_TEMP", workspace)))
