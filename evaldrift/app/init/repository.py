"""Asking git about the user's repository. Without git or a repository, its answers are empty."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

_REMOTE = re.compile(
    r"(?:[a-z+]+://)?(?:[^/]*@)?([\w.-]+)(?::\d+)?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
_FETCH_SECONDS = 20


@dataclass(frozen=True)
class Remote:
    """The host and name in a remote's URL. Any credentials in it are left out."""

    host: str
    name: str  # It has the form OWNER/REPOSITORY.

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

    def fetch(self, url: str, ref: str) -> str:
        """Fetch one commit and return its SHA, or nothing if that stalls or fails."""
        try:
            subprocess.run(
                ["git", "fetch", "--quiet", "--depth=1", "--", url, ref],
                cwd=self.folder,
                env=os.environ | {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                start_new_session=True,  # Without a terminal, ssh cannot ask anything either.
                timeout=_FETCH_SECONDS,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return ""
        return self.git("rev-parse", "FETCH_HEAD^{commit}")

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
        for name in ("main", "master"):
            if name in known:
                return name
        return self.git("branch", "--show-current") or "main"

    @property
    def release_tags(self) -> str:
        """The workflow's pattern for release tags: `v*`, unless the tags are named otherwise."""
        if self.git("tag") and not self.git("tag", "--list", "v*"):
            return "**"
        return "v*"

    def relative_path(self, path: str) -> str | None:
        """Return the path from the repository's top folder, or None if it lies outside."""
        absolute = (self.folder / Path(path).expanduser()).resolve()
        if not absolute.is_relative_to(self.top):
            return None
        return absolute.relative_to(self.top).as_posix()

    def tracks(self, path: str) -> bool:
        return bool(self.git("ls-files", "--", path))

    def ignores(self, path: str) -> bool:
        return bool(self.git("check-ignore", "--", path)) and not self.tracks(path)
