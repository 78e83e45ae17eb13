"""Which files of a folder or a zip are meant."""

import re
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
    from wcmatch import glob

    # Brackets in a name, as in "log[1].csv", may mean themselves.
    own = PurePosixPath(pattern or "**").as_posix()
    globs = [start + end for start in (own, glob.escape(own, unix=True)) for end in ("", "/**")]
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX
    return glob.globmatch(PurePosixPath(member).as_posix(), globs, flags=flags)
