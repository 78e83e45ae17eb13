"""Paths as the workflow knows them."""

from pathlib import Path

from evaldrift.github.context import Context


def relative_to_workspace(path: Path, context: Context) -> str:
    """The runner maps the host's paths into a container, but not back."""
    if context.workspace and path.is_relative_to(context.workspace):
        path = path.relative_to(context.workspace)
    return path.as_posix()
