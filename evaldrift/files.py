"""Writing files."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """A kill at any moment leaves the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def hand_over(paths: Iterable[Path], workspace: Path, runner_temp: Path) -> None:
    """A container action runs as root, and later steps could not change or delete root's files."""
    owner = workspace.stat()
    if not hasattr(os, "geteuid") or os.geteuid() != 0 or owner.st_uid == 0:
        return
    roots = [root.resolve() for root in (workspace, runner_temp, Path.home())]
    for path in map(Path.resolve, paths):
        inside = [p for p in (path, *path.parents) if any(root in p.parents for root in roots)]
        for made in [*inside, *path.rglob("*")] if inside else ():
            with suppress(OSError):
                if made.lstat().st_uid == 0:
                    os.lchown(made, owner.st_uid, owner.st_gid)
