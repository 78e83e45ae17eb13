"""The GitHub Action: the same commands, with settings from the runner's INPUT_* variables."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from evaldrift.app.cli import execute
from evaldrift.app.config import gather_settings
from evaldrift.app.settings import DECLARED
from evaldrift.files import hand_over
from evaldrift.wording import listed

# Every input's default in action.yml. It tells "not given" from an unset secret, and lets a
# variable or the config file speak.
NOT_GIVEN = "(not set)"
COMMANDS = ("run", "compare", "refresh")


def main(env: Mapping[str, str] = os.environ) -> int:
    inputs = {name: env.get(f"INPUT_{name.upper()}", NOT_GIVEN) for name in DECLARED}
    settings = gather_settings({k: text for k, text in inputs.items() if text != NOT_GIVEN}, env)
    command = env.get("INPUT_COMMAND", "run").strip().lower()
    if command not in COMMANDS:
        fault = f"`command` is not valid. It takes {listed(COMMANDS)}."
        command, settings = "run", replace(settings, fault=fault)
    try:
        return execute(command, settings, env)
    finally:
        workspace = Path(env.get("GITHUB_WORKSPACE", "."))
        written = [settings.out, settings.to, settings.state, settings.cache, "~/.cache"]
        if workspace.is_dir():
            paths = (Path(path).expanduser() for path in written if path)
            hand_over(paths, workspace, Path(env.get("RUNNER_TEMP", workspace)))
