"""The action that the workflow uses: the commit that this evaldrift was installed from."""

import json
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from evaldrift.app.init.repository import Remote, Repository
from evaldrift.models.hub import is_default

REF = re.compile(r"(?!OWNER/)[\w.-]+/[\w./-]+@[\w./-]+")
PINNED = re.compile(r".*@[0-9a-f]{40}")


def installed_ref(own: Remote | None) -> str | None:
    """None unless that commit is on github.com, or on the server of the `own` repository."""
    try:  # PEP 610
        source = json.loads(metadata.distribution("evaldrift").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    url, commit = source.get("url", ""), source.get("vcs_info", {}).get("commit_id")
    remote = Remote.parse(url)
    if url.startswith("file:"):
        clone = Repository(Path(url2pathname(urlsplit(url).path)))
        remote, commit = clone.origin, commit or clone.git("rev-parse", "HEAD")
        is_pushed = clone.git("branch", "--remotes", "--contains", commit, "--list", "origin/*")
        if not is_pushed or clone.top != clone.folder.resolve():
            return None
    if remote and commit and remote.host in ("github.com", own and own.host):
        return f"{remote.name}@{commit}"
    return None


def able_to_run(ref: str, model: str) -> str:
    """Only the full image runs a model other than the default."""
    if model.lower() == "none" or is_default(model) or "/full@" in ref:
        return ref
    return ref.replace("@", "/full@")
