"""Choosing the workflow's `uses:` value: the installed commit, or the release of its code."""

import json
import re
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from urllib.request import url2pathname

from evaldrift import __version__
from evaldrift.app.init.repository import Remote, Repository
from evaldrift.models.defaults import default_embedding

REF = re.compile(r"(?!OWNER/)[\w.-]+/[\w./-]+@[\w./-]+")
PINNED = re.compile(r".*@[0-9a-f]{40}")
_RELEASE_TAG = f"v{__version__}"
_BUILD_COST = (
    "installs torch, and downloads three models from Hugging Face without a token and converts "
    "them. That is over two minutes of CPU before a check of seconds, and Hugging Face may refuse "
    "a shared runner."
)


@dataclass(frozen=True)
class Installation:
    """Where this evaldrift was installed from."""

    remote: Remote
    commit: str
    url: str = field(repr=False)  # It may hold credentials.

    @property
    def ref(self) -> str:
        return f"{self.remote.name}@{self.commit}"


@dataclass(frozen=True)
class Pin:
    ref: str
    note: str  # It says what each job will cost.
    tag: str | None = None  # This is the release that `ref` is the commit of.


@dataclass(frozen=True)
class _Release:
    commit: str
    has_same_code: bool
    is_prebuilt: bool


def choose_pin(ref: str, model: str, installed: Installation | None) -> Pin:
    """Prefer the release, whose image is prebuilt. A `ref` that the user named is kept."""
    ref = _ref_for_model(ref, model)
    if installed is None:
        return Pin(
            ref, f"Unless the action is a release, every job builds its image: it {_BUILD_COST}"
        )
    action = ref.partition("@")[0]
    cost = f"Every job will build the action's image: it {_BUILD_COST}"
    release = _find_release(installed, "full/action.yml" if "/full@" in ref else "action.yml")
    if release is None:
        return Pin(
            ref,
            f"{cost} A release only pulls an image, but {_RELEASE_TAG} is not published or could "
            "not be reached. Put a release's commit in `uses:` when there is one.",
        )
    if not release.is_prebuilt:
        return Pin(ref, f"{cost} So would {_RELEASE_TAG}, which has no public image.")
    # The version stays the same between releases. Only the same code is sure to accept this
    # config, and to give the scores that the floors came from.
    if not release.has_same_code:
        source = f"git+https://{installed.remote.host}/{installed.remote.name}@{_RELEASE_TAG}"
        return Pin(
            ref,
            f"{cost} {_RELEASE_TAG} only pulls an image, but its code differs from this "
            f"evaldrift's, so it may not understand this config. To use it, install `{source}`, "
            "delete the config and the workflow, and run `init` again.",
        )
    note = f"The action is pinned to the release {_RELEASE_TAG}, so jobs pull a prebuilt image."
    return Pin(f"{action}@{release.commit}", note, _RELEASE_TAG)


def _find_release(installed: Installation, action_file: str) -> _Release | None:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Repository(Path(folder))
        scratch.git("init", "--bare")
        commit = scratch.fetch(installed.url, f"refs/tags/{_RELEASE_TAG}")
        if not commit or not scratch.fetch(installed.url, installed.commit):
            return None
        released_code = scratch.git("rev-parse", f"{commit}:evaldrift")
        installed_code = scratch.git("rev-parse", f"{installed.commit}:evaldrift")
        action = scratch.git("show", f"{commit}:{action_file}")
    return _Release(
        commit,
        has_same_code=bool(released_code) and released_code == installed_code,
        is_prebuilt="image: docker://" in action,
    )


def installation(own: Remote | None) -> Installation | None:
    """Return the installed commit if a workflow could fetch it, and else None.

    The commit must be on github.com, or on the same server as the user's `own` repository.
    """
    try:  # An installer records where a package came from in this file (PEP 610).
        source = json.loads(metadata.distribution("evaldrift").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    url = source.get("url", "")
    commit = source.get("vcs_info", {}).get("commit_id")
    remote = Remote.parse(url)
    if url.startswith("file:"):
        clone = Repository(Path(url2pathname(urlsplit(url).path)))
        remote, url = clone.origin, clone.git("remote", "get-url", "origin")
        commit = commit or clone.git("rev-parse", "HEAD")
        is_pushed = clone.git("branch", "--remotes", "--contains", commit, "--list", "origin/*")
        # A release's commit is on no branch.
        is_release = clone.git("rev-parse", f"refs/tags/{_RELEASE_TAG}^{{commit}}") == commit
        if not (is_pushed or is_release) or clone.top != clone.folder.resolve():
            return None
    if remote and commit and remote.host in ("github.com", own and own.host):
        return Installation(remote, commit, url)
    return None


def _ref_for_model(ref: str, model: str) -> str:
    """Switch to the `/full` action if the model is one that only its image can run."""
    if model.lower() == "none" or default_embedding(model) or "/full@" in ref:
        return ref
    return ref.replace("@", "/full@")
