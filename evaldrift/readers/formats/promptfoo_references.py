"""Decide which other files a promptfoo config may pull in.

The config may come from a pull request and its queries are shown, so it must not reach secrets.
"""

from __future__ import annotations

import glob
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from evaldrift.readers import limits
from evaldrift.readers.values import BadRow
from evaldrift.records import SourceFile

SCHEME = "file://"
_DATA_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml", ".xlsx", ".txt", ".md")


@dataclass
class Usage:
    """What a config has pulled in so far. Files that each name the next many times multiply."""

    files: int = 0
    size: int = 0
    tests: int = 0
    # Every test may name the same context, which is then read and counted once.
    variables: dict[tuple[Path, str], str | list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Referrer:
    """A file that names others, and the files that led to it."""

    file: SourceFile
    ancestors: tuple[Path, ...] = ()
    usage: Usage = field(default_factory=Usage)

    def follow(self, reference: str) -> list[Referrer]:
        """Return the files that a path or glob names. No message quotes it, as it may be a URL."""
        target = reference.removeprefix(SCHEME)
        # Only a file that was given by its path is named by it.
        if Path(self.file.name) != self.file.path:
            raise BadRow(
                "this refers to another file, which is not followed from a download, a zip or a "
                "pipe. Give that file as eval"
            )
        if "://" in target or "\0" in target or not target.lower().endswith(_DATA_SUFFIXES):
            raise BadRow(
                "this refers to a script, a URL or something else that is no local data file. "
                "Export the tests as CSV or YAML, and give that as eval"
            )
        chain = (*self.ancestors, self.file.path.resolve())
        if len(chain) > limits.MAX_REFERENCE_DEPTH:
            raise BadRow(
                f"files refer to each other deeper than the limit of {limits.MAX_REFERENCE_DEPTH}. "
                "List them in the config itself"
            )
        return [
            replace(self, file=self._admit(path, chain), ancestors=chain)
            for path in _matches(target, chain)
        ]

    def _admit(self, path: Path, chain: tuple[Path, ...]) -> SourceFile:
        if path in chain:
            raise BadRow("the files refer to each other in a circle. Remove this reference")
        self.usage.files += 1
        self.usage.size += path.stat().st_size
        if self.usage.files > limits.MAX_REFERENCES:
            raise BadRow(
                f"more files are referred to than the limit of {limits.MAX_REFERENCES:,}. "
                "Join them into one"
            )
        limits.check_size(self.file.name, self.usage.size, limits.MAX_HELD_BYTES)
        short = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        return SourceFile(short, short.as_posix())


def _matches(target: str, chain: tuple[Path, ...]) -> list[Path]:
    workspace = Path.cwd() if chain[0].is_relative_to(Path.cwd()) else chain[0].parent
    folder = chain[-1].parent
    # The path is checked before the disk is, so that no message tells what exists outside.
    named = _resolve_in_workspace(folder / target, workspace)
    hits = glob.iglob(target, root_dir=folder, recursive=True)  # noqa: PTH207 (it may be absolute)
    paths = [named] if named.is_file() else sorted(islice(hits, limits.MAX_REFERENCES + 1))
    resolved = (_resolve_in_workspace(folder / hit, workspace) for hit in paths)
    found = [path for path in resolved if path.is_file()]
    if not found:
        raise BadRow(
            "the file that this refers to does not exist. Paths start at this file's folder"
        )
    return found


def _resolve_in_workspace(path: Path, workspace: Path) -> Path:
    try:
        real = path.resolve()
        real.exists()
    except (OSError, RuntimeError):  # Links form a loop, or the name is too long.
        raise BadRow("the file that this refers to cannot be opened. Check the path") from None
    # A checkout keeps its token under .git, and a link named like data may lead there.
    inside = real.is_relative_to(workspace) and ".git" not in real.relative_to(workspace).parts
    if not inside or not real.name.lower().endswith(_DATA_SUFFIXES):
        raise BadRow(
            "this refers to something other than a data file inside the workspace. Move it there, "
            "or run evaldrift from a folder that holds both files"
        )
    return real
