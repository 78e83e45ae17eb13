"""Choosing the workflow's `uses:` value: the commit that this evaldrift was installed from."""

import json
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from evaldrift.app.init.repository import Remote, Repository
from evaldrift.models.defaults import default_embedding

REF = re.compile(r"(?!OWNER/)[\w.-]+/[\w./-]+@[\w./-]+")
PINNED = re.compile(r".*@[0-9a-f]{40}")


def installed_ref(own: Remote | None) -> str | None:
    """Return OWNER/REPOSITORY@COMMIT if a workflow could fetch that commit, and else None.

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
        remote = clone.origin
        commit = commit or clone.git("rev-parse", "HEAD")
        is_pushed = clone.git("branch", "--remotes", "--contains", commit, "--list", "origin/*")
        if not is_pushed or clone.top != clone.folder.resolve():
            return None
    if remote and commit and remote.host in ("github.com", own and own.host):
        return f"{remote.name}@{commit}"
    return None


def ref_for_model(ref: str, model: str) -> str:
    """Switch to the `/full` action if the model is one that only its image can run."""
    if model.lower() == "none" or default_embedding(model) or "/full@" in ref:
        return ref
    return ref.replace("@", "/full@")
