"""A planned change to a file, and writing it unless the file has changed meanwhile."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from evaldrift.errors import InputError
from evaldrift.files import write_atomically
from evaldrift.records import SourceFile


@dataclass(frozen=True)
class FileChange:
    path: Path
    before: bytes | None  # None if the file is new
    after: bytes


def content_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


@contextmanager
def as_file(path: Path, content: bytes) -> Iterator[SourceFile]:
    """Let the readers see `content` as if it were at `path`, which is left alone."""
    with TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        copy.write_bytes(content)
        yield SourceFile(copy, str(path))


def apply_changes(changes: Sequence[FileChange]) -> None:
    """Every file is written beside its place first, so a full disk leaves all as they were."""
    targets = [change.path.resolve() for change in changes]
    drafts = [target.with_name(f".{target.name}.{os.getpid()}.new") for target in targets]
    try:
        for change, draft in zip(changes, drafts, strict=True):
            _write_draft(change, draft)
        for change in changes:
            if content_of(change.path) != change.before:
                raise InputError(
                    f"{change.path}: it has changed since it was read, so nothing was saved. "
                    "Load it again, and look over the changes before saving."
                )
        for draft, target in zip(drafts, targets, strict=True):
            draft.replace(target)
    finally:
        for draft in filter(Path.exists, drafts):
            draft.unlink()


def _write_draft(change: FileChange, draft: Path) -> None:
    exists = change.path.exists()
    if exists and not os.access(change.path, os.W_OK):
        raise InputError(f"{change.path}: it is read-only, so nothing was saved. Make it writable.")
    try:
        write_atomically(draft, change.after)
        if exists:
            shutil.copymode(change.path, draft)
    except OSError as error:
        raise InputError(
            f"{change.path}: cannot be written ({error.strerror}), so nothing was saved. "
            "Check its folder's permissions and the free space."
        ) from None
