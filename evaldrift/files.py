"""Writing files, and which files may be written."""

import hashlib
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from evaldrift.errors import InputError

# Beside our files: the digest of each, by which a later run knows that nobody has touched it.
RECEIPTS = ".evaldrift-written"
_MAX_RECEIPTS, _RECEIPTS_KEPT = 1000, 10  # lines in all, and for each name after a trim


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
    # The file is read first, since another run adds its receipt before it replaces the file.
    if not (recognised or not path.stat().st_size or _digest(path) in _receipts(path.parent)):
        raise Occupied(
            f"`{path}` was edited, or not written by evaldrift, so it was left alone. "
            f"Move or delete it, or change `{setting}`."
        )


def is_among(path: Path, others: Collection[Path]) -> bool:
    """By identity, which sees through links and letter case."""
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


def write_output(path: Path, content: bytes, setting: str, inputs: Collection[Path]) -> None:
    check_writable(path, setting, inputs)
    path.parent.mkdir(parents=True, exist_ok=True)
    _add_receipts(path.parent, {path.name: hashlib.sha256(content).hexdigest()})
    write_atomically(path, content)


def adopt(folder: Path, names: Iterable[str]) -> None:
    """Take these files for our own."""
    if digests := {name: _digest(folder / name) for name in names}:
        _add_receipts(folder, digests)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _receipts(folder: Path) -> str:
    path = folder / RECEIPTS
    return path.read_text("utf-8", errors="replace") if path.exists() else ""


def _add_receipts(folder: Path, digests: dict[str, str]) -> None:
    """Appended, so that runs which share a folder need no lock."""
    if len(lines := _receipts(folder).splitlines()) > _MAX_RECEIPTS:
        by_name: dict[str, list[str]] = {}
        for line in lines:
            by_name.setdefault(line.partition(" ")[2], []).append(f"{line}\n")
        kept = (line for own in by_name.values() for line in own[-_RECEIPTS_KEPT:])
        write_atomically(folder / RECEIPTS, "".join(kept).encode())
    with (folder / RECEIPTS).open("a", encoding="utf-8", errors="replace") as file:
        file.write("".join(f"{digest} {name}\n" for name, digest in digests.items()))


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
    except OSError as error:  # A full disk names no file, and other faults the partial one.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def hand_over(paths: Iterable[Path], workspace: Path, runner_temp: Path) -> None:
    """A container action runs as root, and later steps could not change or delete root's files."""
    owner = workspace.stat()
    if not hasattr(os, "geteuid") or os.geteuid() != 0 or owner.st_uid == 0:
        return
    roots = [root.resolve() for root in (workspace, runner_temp, Path.home())]
    written = list(paths)
    written += [receipts for path in written if (receipts := path.parent / RECEIPTS).exists()]
    for path in map(Path.resolve, written):
        inside = [p for p in (path, *path.parents) if any(root in p.parents for root in roots)]
        for made in [*inside, *path.rglob("*")] if inside else ():
            with suppress(OSError):
                if made.lstat().st_uid == 0:
                    os.lchown(made, owner.st_uid, owner.st_gid)
