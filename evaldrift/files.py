"""Writing files without destroying any that belong to the user.

Whenever evaldrift writes an output, it adds a receipt to a hidden file in the same folder: a line
with the output's digest and name. A later run overwrites only files whose digest has a receipt.
"""

import glob
import hashlib
import os
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from evaldrift.errors import InputError

RECEIPTS = ".evaldrift-written"
# Past this many receipts, only the latest few for each file are kept.
_MAX_RECEIPTS = 1000
_RECEIPTS_KEPT_PER_FILE = 10
_PARTIAL = ".evaldrift-partial"
_ABANDONED_AFTER = 60  # seconds


class Occupied(InputError):
    """Writing there would destroy something."""


def check_writable(
    path: Path, setting: str, inputs: Collection[Path], *, recognised: bool = False
) -> None:
    """Refuse an input, and a file that evaldrift did not write or that was edited since.

    `recognised` says that the caller has read the file and will lose nothing that it holds.
    """
    if not path.exists():
        return
    if is_among(path, inputs):
        raise Occupied(
            f"`{path}` is an input of this run, so it was left alone. Change `{setting}`."
        )
    if not path.is_file():
        raise Occupied(f"`{path}` is not a plain file, so it was left alone. Change `{setting}`.")
    if recognised or path.stat().st_size == 0:
        return
    # The file is read first, since another run adds its receipt before it replaces the file.
    digest = digest_of(path)
    if digest not in _receipts(path.parent):
        raise Occupied(
            f"`{path}` was edited, or not written by evaldrift, so it was left alone. "
            f"Move or delete it, or change `{setting}`."
        )


def is_among(path: Path, others: Collection[Path]) -> bool:
    """Whether `path` is the same file as one of `others`, even through a link or another case."""
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


def write_output(path: Path, content: bytes, setting: str, inputs: Collection[Path]) -> None:
    check_writable(path, setting, inputs)
    path.parent.mkdir(parents=True, exist_ok=True)
    _add_receipts(path.parent, {path.name: hashlib.sha256(content).hexdigest()})
    write_atomically(path, content)


def adopt(folder: Path, names: Iterable[str]) -> None:
    """Add receipts for files that are already there, so that they may be overwritten."""
    digests = {name: digest_of(folder / name) for name in names}
    if digests:
        _add_receipts(folder, digests)


def unedited_outputs(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Return the digest of each of these files that evaldrift wrote and nobody has edited."""
    receipts = _receipts(folder)
    digests = {name: digest_of(folder / name) for name in names if (folder / name).is_file()}
    return {name: digest for name, digest in digests.items() if digest in receipts}


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _receipts(folder: Path) -> str:
    path = folder / RECEIPTS
    return path.read_text("utf-8", errors="replace") if path.exists() else ""


def _add_receipts(folder: Path, digests: dict[str, str]) -> None:
    """Receipts are appended, so that runs which share a folder need no lock."""
    _trim_receipts(folder)
    with (folder / RECEIPTS).open("a", encoding="utf-8", errors="replace") as file:
        file.write("".join(f"{digest} {name}\n" for name, digest in digests.items()))


def _trim_receipts(folder: Path) -> None:
    lines = _receipts(folder).splitlines()
    if len(lines) <= _MAX_RECEIPTS:
        return
    lines_by_file: dict[str, list[str]] = {}
    for line in lines:
        _, _, name = line.partition(" ")
        lines_by_file.setdefault(name, []).append(f"{line}\n")
    kept = []
    for file_lines in lines_by_file.values():
        kept += file_lines[-_RECEIPTS_KEPT_PER_FILE:]
    write_atomically(folder / RECEIPTS, "".join(kept).encode())


def write_atomically(path: Path, content: bytes) -> None:
    """A kill at any moment leaves the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_partials(path)
    partial = path.with_name(f".{path.name}.{os.getpid()}{_PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        # The error would name the partial file or, on a full disk, no file at all.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def _remove_abandoned_partials(path: Path) -> None:
    """A run that is killed outright leaves its own. A recent one may be another run's."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.*{_PARTIAL}"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_AFTER:
                partial.unlink()


def hand_over(paths: Iterable[Path], workspace: Path, runner_temp: Path) -> None:
    """Give what root wrote to the owner of the workspace.

    A container action runs as root, and later steps could not change or delete root's files.
    """
    owner = workspace.stat()
    if not hasattr(os, "geteuid") or os.geteuid() != 0 or owner.st_uid == 0:
        return
    roots = [root.resolve() for root in (workspace, runner_temp, Path.home())]
    written = list(paths)
    receipts = [path.parent / RECEIPTS for path in written]
    written += [path for path in receipts if path.exists()]
    for path in map(Path.resolve, written):
        # The folders above a file may be new too, but nothing outside the roots is touched.
        below_roots = [each for each in (path, *path.parents) if _is_below(each, roots)]
        if not below_roots:
            continue
        for created in [*below_roots, *path.rglob("*")]:
            with suppress(OSError):
                if created.lstat().st_uid == 0:
                    os.lchown(created, owner.st_uid, owner.st_gid)


def _is_below(path: Path, folders: Iterable[Path]) -> bool:
    return any(folder in path.parents for folder in folders)
