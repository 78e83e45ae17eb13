"""Writing a path so that the workflow's other steps can open it."""

from pathlib import Path

from evaldrift.github.context import Context


def relative_to_workspace(path: Path, context: Context) -> str:
    """The workspace has another path outside the container, so only a relative one works there."""
    if context.workspace and path.is_relative_to(context.workspace):
        path = path.relative_to(context.workspace)
    return path.as_posix()
