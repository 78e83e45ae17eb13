"""Reading and making commits through the REST API, since the action's image has no git."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from evaldrift.github.client import Forbidden, GitHub, NotFound

_READ, _WRITE = "contents: read", "contents: write"
# A longer file is sent by itself, since a request for a tree is reported to fail from about 2.5 MB.
_MAX_INLINE_CHARS = 200_000


def merged_onto(github: GitHub) -> str | None:
    """Return the commit that a proposed change is merged onto for this run.

    A pull request's event may name an older commit, so the merge commit's first parent is used.
    """
    context = github.context
    if context.event == "pull_request" and context.sha:
        with suppress(Forbidden, NotFound):
            parents = github.call("GET", f"/git/commits/{context.sha}", needs=_READ)["parents"]
            if len(parents) == 2:
                return str(parents[0]["sha"])
    return context.base_sha


def head_of(github: GitHub, branch: str) -> str | None:
    try:
        found = github.call("GET", f"/git/ref/heads/{quote(branch)}", needs=_READ)
    except NotFound:
        return None
    return str(found["object"]["sha"])


def make_commit(github: GitHub, parent: str | None, files: Mapping[str, str], message: str) -> str:
    """Commit the files on top of `parent`. With no parent, the commit holds only these files."""

    def create(kind: str, body: dict[str, Any]) -> str:
        made = github.call("POST", f"/git/{kind}", body, needs=_WRITE, harmless_twice=True)
        return str(made["sha"])

    def entry(path: str, text: str) -> dict[str, str]:
        content = {"content": text}
        if len(text) > _MAX_INLINE_CHARS:
            content = {"sha": create("blobs", content | {"encoding": "utf-8"})}
        return {"path": path, "mode": "100644", "type": "blob", **content}

    tree: dict[str, Any] = {"tree": [entry(path, text) for path, text in files.items()]}
    if parent:
        tree["base_tree"] = github.call("GET", f"/git/commits/{parent}", needs=_READ)["tree"]["sha"]
    parents = [parent] if parent else []
    return create(
        "commits", {"message": message, "tree": create("trees", tree), "parents": parents}
    )


def move_branch(github: GitHub, branch: str, commit: str, *, is_new: bool) -> None:
    """Point the branch at the commit, never by force. Raise Rejected if another run was first."""
    if is_new:
        created = {"ref": f"refs/heads/{branch}", "sha": commit}
        github.call("POST", "/git/refs", created, needs=_WRITE, harmless_twice=True)
    else:
        moved = {"sha": commit, "force": False}
        github.call("PATCH", f"/git/refs/heads/{quote(branch)}", moved, needs=_WRITE)
