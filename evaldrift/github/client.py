"""A client for GitHub's REST API. It follows pages, and its errors say how to fix them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode, urljoin

from evaldrift import http
from evaldrift.errors import Unavailable
from evaldrift.github.context import Context

if TYPE_CHECKING:
    from httpx2 import Response

T = TypeVar("T")

MAX_PAGES = 200  # A page has 100 items. A repository's workflows share 1,000 requests an hour.


class GitHubError(Unavailable):
    """GitHub refused a request."""


class Forbidden(GitHubError):
    """The token lacks a permission."""


class NotFound(GitHubError):
    """It does not exist, or the token may not see it."""


class Gone(GitHubError):
    """It has expired."""


class Rejected(GitHubError):
    """The content is invalid, or at odds with what is there."""


class GitHub:
    """Paths are relative to the repository. `needs` is the permission that a call takes."""

    def __init__(self, context: Context, token: str) -> None:
        self.context = context
        self._headers = {"X-GitHub-Api-Version": "2022-11-28"}
        if token.strip():
            self._headers["Authorization"] = f"Bearer {token.strip()}"

    def call(
        self, method: str, path: str, body: Any = None, *, needs: str, harmless_twice: bool = False
    ) -> Any:
        return self._send(method, self._url(path), _read_json, needs, body, harmless_twice)

    def file(self, path: str, ref: str) -> bytes:
        """Return a file's bytes. The raw form serves up to 100 MB, and the JSON form only 1 MB."""
        url = self._url(f"/contents/{path}?{urlencode({'ref': ref})}")
        raw = "application/vnd.github.raw+json"
        return self._send("GET", url, lambda reply: reply.read(), "contents: read", accept=raw)

    def stream(self, path: str, read: Callable[[Response], T], *, needs: str) -> T:
        return self._send("GET", self._url(path), read, needs)

    def items(
        self, path: str, key: str | None = None, *, needs: str, **query: str
    ) -> Iterator[Any]:
        """Yield every item of a paged list. `key` names the list if the pages are objects."""
        for page, _ in self.pages(path, needs=needs, **query):
            yield from page[key] if key else page

    def pages(self, path: str, *, needs: str, **query: str) -> Iterator[tuple[Any, bool]]:
        """Yield each page and whether it is the last. A page is requested when it is needed."""
        url = f"{self._url(path)}?{urlencode({**query, 'per_page': 100})}"
        for _ in range(MAX_PAGES):
            page, next_url = self._send("GET", url, _read_page, needs)
            yield page, not next_url
            if not next_url:
                return
            url = urljoin(url, next_url)
            if http.origin(url) != http.origin(self.context.api_url):
                raise GitHubError(
                    "GitHub's next page is on another host, which must not get the token. "
                    "Check GITHUB_API_URL."
                )
        raise GitHubError(
            f"GitHub lists over {MAX_PAGES * 100:,} items at {path}. Delete old ones."
        )

    def user_login(self) -> str | None:
        """Return the owner of a personal token, or None for a job's token or an app's."""
        try:
            return self._send("GET", f"{self.context.api_url}/user", _read_json, "").get("login")
        except GitHubError:
            return None

    def app_login(self) -> str | None:
        """Return the name of the bot behind an app's token. Only the GraphQL API gives it."""
        url = self.context.api_url.removesuffix("/v3") + "/graphql"
        try:
            reply = self._send("POST", url, _read_json, "", {"query": "{ viewer { login } }"})
        except GitHubError:
            return None
        login = ((reply.get("data") or {}).get("viewer") or {}).get("login")
        return login and login.removesuffix("[bot]") + "[bot]"

    def _url(self, path: str) -> str:
        if not self.context.repository:
            raise GitHubError(
                "No GitHub repository is known. Outside GitHub Actions, set "
                "GITHUB_REPOSITORY=OWNER/NAME and give github-token."
            )
        return f"{self.context.api_url}/repos/{self.context.repository}{path}"

    def _send(
        self,
        method: str,
        url: str,
        read: Callable[[Response], T],
        needs: str,
        body: Any = None,
        harmless_twice: bool = False,
        accept: str = "application/vnd.github+json",
    ) -> T:
        headers = self._headers | {"Accept": accept}
        repeatable = harmless_twice or method != "POST"
        request = http.Request("GitHub", url, method, headers, body, repeatable)
        try:
            return http.send(request, read)
        except http.Refused as refusal:
            raise _explain(refusal, needs) from None


def _explain(refusal: http.Refused, needs: str) -> GitHubError:
    grant = f"`{needs}` under the job's `permissions`"
    match refusal.status:
        case 401:
            return GitHubError(f"{refusal} github-token is empty, expired or revoked: renew it.")
        case 403:
            return Forbidden(f"{refusal} Add {grant}.")
        case 404:
            return NotFound(f"{refusal} Check the repository, and that the token has {grant}.")
        case 410:
            return Gone(str(refusal))
        case 409 | 422:
            return Rejected(f"{refusal} It found the content invalid or too long.")
    return GitHubError(str(refusal))


def _read_json(response: Response) -> Any:
    try:
        return json.loads(response.read())
    except ValueError:
        raise GitHubError("GitHub's answer is not JSON. Check GITHUB_API_URL.") from None


def _read_page(response: Response) -> tuple[Any, str | None]:
    return _read_json(response), response.links.get("next", {}).get("url")
