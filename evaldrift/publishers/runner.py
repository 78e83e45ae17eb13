"""The GitHub runner's files: step outputs and the job summary."""

import secrets
from collections.abc import Mapping
from pathlib import Path


def set_outputs(env: Mapping[str, str], outputs: Mapping[str, str]) -> None:
    def entry(name: str, value: str) -> str:
        end = secrets.token_hex(16)
        return f"{name}={value}\n" if value.isprintable() else f"{name}<<{end}\n{value}\n{end}\n"

    _append(env.get("GITHUB_OUTPUT"), "".join(entry(*item) for item in outputs.items()))


def add_summary(env: Mapping[str, str], markdown: str) -> None:
    _append(env.get("GITHUB_STEP_SUMMARY"), markdown)


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
