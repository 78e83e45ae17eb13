"""What git knows of a folder. Without git or a repository, it knows nothing."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

_REMOTE = re.compile(
    r"(?:[a-z+]+://)?(?:[^/]*@)?([\w.-]+)(?::\d+)?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


@dataclass(frozen=True)
class Remote:
    """A URL less its credentials."""

    host: str
    name: str  # OWNER/REPOSITORY

    @classmethod
    def parse(cls, url: str) -> "Remote | None":
        found = _REMOTE.fullmatch(url)
        return cls(found[1].lower(), found[2]) if found else None


@dataclass(frozen=True)
class Repository:
    folder: Path

    def git(self, *arguments: str) -> str:
        try:
            done = subprocess.run(["git", *arguments], cwd=self.folder, capture_output=True)
        except OSError:
            return ""
        return "" if done.returncode else done.stdout.decode(errors="replace").strip()

    @property
    def top(self) -> Path:
        return Path(self.git("rev-parse", "--show-toplevel") or self.folder).resolve()

    @property
    def origin(self) -> Remote | None:
        return Remote.parse(self.git("remote", "get-url", "origin"))

    @property
    def default_branch(self) -> str:
        if named := self.git("symbolic-ref", "--short", "refs/remotes/origin/HEAD"):
            return named.removeprefix("origin/")
        refs = self.git("branch", "--all", "--format=%(refname:short)").split()
        known = {ref.removeprefix("origin/") for ref in refs}
        usual = (name for name in ("main", "master") if name in known)
        return next(usual, None) or self.git("branch", "--show-current") or "main"

    @property
    def release_tags(self) -> str:
        """A pattern that this repository's releases match."""
        return "**" if self.git("tag") and not self.git("tag", "--list", "v*") else "v*"

    def inside(self, path: str) -> str | None:
        """The path from the top folder, as a checkout would know it."""
        whole = (self.folder / Path(path).expanduser()).resolve()
        return whole.relative_to(self.top).as_posix() if whole.is_relative_to(self.top) else None

    def tracks(self, path: str) -> bool:
        return bool(self.git("ls-files", "--", path))

    def ignores(self, path: str) -> bool:
        return bool(self.git("check-ignore", "--", path)) and not self.tracks(path)
