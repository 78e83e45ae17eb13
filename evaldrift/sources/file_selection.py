"""Choosing the data files of a folder, a zip or an artifact, and skipping the rest."""

import re
from pathlib import PurePosixPath

# Export jobs, archivers, spreadsheets and people leave these files and folders beside the data.
_SIDE_FILE = re.compile(
    r"""\..* | ~\$.* | .*\.(md|crc|md5|sha256)
    | _success | _(started|committed)_.* | _(common_)?metadata | _delta_log | _temporary
    | __macosx | __pycache__ | thumbs\.db | desktop\.ini | sha256sums
    | (readme|licen[cs]e|notice|copying|changelog)(\.txt|\.rst)?""",
    re.IGNORECASE | re.VERBOSE,
)


def is_side_file(name: str) -> bool:
    return _SIDE_FILE.fullmatch(name) is not None


def is_data(path: str, pattern: str | None) -> bool:
    """Return whether `pattern` selects the file. It selects a side file only by its exact name."""
    if not matches(path, pattern):
        return False
    named_in_pattern = PurePosixPath(pattern or "").parts
    side_files = [part for part in PurePosixPath(path).parts if is_side_file(part)]
    return all(part in named_in_pattern for part in side_files)


def matches(path: str, pattern: str | None) -> bool:
    """Return whether the glob names the file or a folder above it. Only `**` crosses folders."""
    from wcmatch import glob

    as_glob = PurePosixPath(pattern or "**").as_posix()
    # The brackets in a name such as "log[1].csv" may be meant literally.
    as_literal = glob.escape(as_glob, unix=True)
    globs = [as_glob, f"{as_glob}/**", as_literal, f"{as_literal}/**"]
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX
    return glob.globmatch(PurePosixPath(path).as_posix(), globs, flags=flags)
