"""Finding the local files that a path, a glob or a folder names."""

import glob
from collections.abc import Iterator
from pathlib import Path

from evaldrift.errors import InputError, Unavailable
from evaldrift.records import SourceFile
from evaldrift.sources import limits
from evaldrift.sources.file_selection import is_data, is_side_file
from evaldrift.sources.path_or_url import may_be_url


def find_files(spec: str, *, setting: str, in_actions: bool) -> list[SourceFile]:
    path = Path(spec).expanduser()
    # If a file is really called "log[1].csv", its name is not a glob.
    roots = [path] if path.exists() else _glob(path)
    if not roots:
        raise Unavailable(_not_found(spec, setting, in_actions))
    found: dict[Path, Path] = {}
    seen_folders: set[Path] = set()
    for root in roots:
        for file in _walk(root, seen_folders):
            # A link such as "latest.jsonl" and the file that it points to count once.
            found.setdefault(file.resolve(), file)
            limits.check_file_count(len(found), spec)
    return [SourceFile(file, file.as_posix()) for file in sorted(found.values())]


def existing_files(spec: str) -> list[Path]:
    """Return the local files that a setting's value names, without ever raising an error."""
    try:
        return [file.path for file in find_files(spec, setting="", in_actions=False)]
    except (InputError, OSError, ValueError):  # Reading it will say what is wrong.
        return []


def _glob(pattern: Path) -> list[Path]:
    hits = glob.iglob(str(pattern), recursive=True)  # noqa: PTH207 (Path.glob takes no "/...")
    return sorted(Path(hit) for hit in hits if is_data(Path(hit).as_posix(), pattern.as_posix()))


def _walk(path: Path, seen: set[Path]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif path.resolve() not in seen:  # Links can form a loop.
        seen.add(path.resolve())
        for child in sorted(path.iterdir()):
            if not is_side_file(child.name):
                yield from _walk(child, seen)


def _not_found(spec: str, setting: str, in_actions: bool) -> str:
    if may_be_url(spec) or spec.lower().startswith(("http:", "https:")):
        return f"{setting} matches no file. If it is a URL, start it with https://."
    fix = "Check the path."
    if in_actions and Path(spec).is_absolute():
        fix = "The action's container sees only the workspace and the runner's temp folder."
    elif in_actions:
        fix = "Paths start at the workspace: check out the repository, or write the file, first."
    return f'{setting}: no file matches "{spec}". {fix}'
