"""Which files of a folder or a zip are meant."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

# What export jobs, archivers, spreadsheets and people leave beside the data.
_CLUTTER = re.compile(
    r"""\..* | ~\$.* | .*\.(md|crc|md5|sha256)
    | _success | _(started|committed)_.* | _(common_)?metadata | _delta_log | _temporary
    | __macosx | __pycache__ | thumbs\.db | desktop\.ini | sha256sums
    | (readme|licen[cs]e|notice|copying|changelog)(\.txt|\.rst)?""",
    re.IGNORECASE | re.VERBOSE,
)


def is_clutter(name: str) -> bool:
    return _CLUTTER.fullmatch(name) is not None


def is_data(member: str, pattern: str | None) -> bool:
    """Whether `pattern` selects the member. Clutter counts only if the pattern spells it out."""
    spelled = PurePosixPath(pattern or "").parts
    parts = PurePosixPath(member).parts
    return matches(member, pattern) and not any(is_clutter(p) and p not in spelled for p in parts)


def matches(member: str, pattern: str | None) -> bool:
    """Whether the glob names the member or a folder above it. Only `**` crosses folders."""
    return _starts_with(PurePosixPath(member).parts, PurePosixPath(pattern or "").parts)


def _starts_with(parts: Sequence[str], globs: Sequence[str]) -> bool:
    reached = {0}  # how many parts the globs so far may have used
    for glob in globs:
        if glob == "**" and reached:
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {
                n + 1
                for n in reached
                if n < len(parts) and (parts[n] == glob or fnmatchcase(parts[n], glob))
            }
    return bool(reached)
