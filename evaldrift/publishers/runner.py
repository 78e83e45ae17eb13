"""The GitHub runner's files: step outputs and the job summary."""

import secrets
from collections.abc import Mapping
from pathlib import Path


def set_outputs(env: Mapping[str, str], outputs: Mapping[str, str]) -> None:
    lines = []
    for name, value in outputs.items():
        if value.isprintable():
            lines.append(f"{name}={value}\n")
        else:
            # The delimiter is random, so that a value cannot end itself and set another output.
            delimiter = secrets.token_hex(16)
            lines.append(f"{name}<<{delimiter}\n{value}\n{delimiter}\n")
    _append(env.get("GITHUB_OUTPUT"), "".join(lines))


def add_summary(env: Mapping[str, str], markdown: str) -> None:
    _append(env.get("GITHUB_STEP_SUMMARY"), markdown)


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
