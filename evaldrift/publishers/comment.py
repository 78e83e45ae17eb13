"""One pull request comment per step, updated in place."""

import hashlib
from contextlib import suppress

from evaldrift.errors import InputError
from evaldrift.github.client import Forbidden, GitHub, NotFound
from evaldrift.http import Interrupted

_GITHUB_LIMIT = 65_536
_PERMISSION = "pull-requests: write"
_JOB_TOKEN_LOGIN = "github-actions[bot]"


def _marker(identity: str) -> str:
    """Return the hidden first line by which a later run finds this step's comment."""
    digest = hashlib.sha256(identity.encode(errors="replace")).hexdigest()
    return f"<!-- evaldrift:{digest[:16]} -->"


MAX_BODY = _GITHUB_LIMIT - len(_marker("") + "\n\n")


def post_comment(github: GitHub, pull_request: int, *, identity: str, body: str) -> str | None:
    """Return a notice if the comment could not be posted, which never changes the verdict."""
    try:
        try:
            _create_or_update(github, pull_request, _marker(identity), body)
        except Interrupted:
            # A creation that failed midway may have landed, so look again instead of resending.
            _create_or_update(github, pull_request, _marker(identity), body)
    except InputError as error:
        cause = str(error)
        if isinstance(error, Forbidden) and github.context.from_fork:
            cause = "Pull requests from forks get a read-only token."
        return f"The pull request comment was not posted. {cause} The job summary has the report."
    return None


def _create_or_update(github: GitHub, pull_request: int, marker: str, body: str) -> None:
    comments_path = f"/issues/{pull_request}/comments"
    content = {"body": f"{marker}\n\n{body}"}
    comment_id = _find_our_comment(github, comments_path, marker)
    if comment_id is not None:
        with suppress(NotFound):  # Someone has just deleted it.
            github.call("PATCH", f"/issues/comments/{comment_id}", content, needs=_PERMISSION)
            return
    github.call("POST", comments_path, content, needs=_PERMISSION)


def _find_our_comment(github: GitHub, comments_path: str, marker: str) -> int | None:
    """Return its id. Anyone can paste the marker, so the author must be the token's owner too."""
    by_author: dict[str, int] = {}
    for comment in github.items(comments_path, needs=_PERMISSION):
        if comment.get("user") and (comment.get("body") or "").startswith(marker):
            by_author.setdefault(comment["user"]["login"], comment["id"])
    if not by_author:
        return None
    if login := github.user_login():
        return by_author.get(login)
    # The token is an app's or the job's. Which app is only worth asking if another bot commented.
    if any(author.endswith("[bot]") and author != _JOB_TOKEN_LOGIN for author in by_author):
        login = github.app_login()
    return by_author.get(login or _JOB_TOKEN_LOGIN)
