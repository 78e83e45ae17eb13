"""The GitHub Action: the same commands, with settings from the runner's INPUT_* variables."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from evaldrift.app.cli import execute
from evaldrift.app.config import gather_settings, without_blanks
from evaldrift.app.mounts import Mounts
from evaldrift.app.settings import DECLARED
from evaldrift.files import hand_over
from evaldrift.publishers.runner import set_outputs
from evaldrift.wording import listed

# Every input's default in action.yml. It tells "not given" from an unset secret, and lets a
# variable or the config file speak.
NOT_GIVEN = "(not set)"
COMMANDS = ("run", "compare", "refresh")


def main(env: Mapping[str, str] = os.environ) -> int:
    inputs = {name: env.get(f"INPUT_{name.upper()}", NOT_GIVEN) for name in DECLARED}
    given = without_blanks({name: text for name, text in inputs.items() if text != NOT_GIVEN})
    mounts = Mounts.from_env(env)
    settings = mounts.confine(gather_settings(given, env))
    command = env.get("INPUT_COMMAND", "").strip().lower() or "run"
    if command not in COMMANDS:
        fault = f"`command` is not valid. It takes {listed(COMMANDS)}."
        command, settings = "run", replace(settings, fault=fault)
    try:
        code = execute(command, settings, env)
        report = settings.to if command == "refresh" else settings.out / "report.json"
        if report and report.is_file() and (outside := mounts.on_the_runner(report)):
            set_outputs(env, {"report-path": outside})  # The runner keeps the last value.
        return code
    finally:
        written = [settings.out, settings.to, settings.state, settings.cache, "~/.cache"]
        if mounts.workspace.is_dir():
            paths = (Path(path).expanduser() for path in written if path)
            hand_over(paths, mounts.workspace, mounts.temp)
