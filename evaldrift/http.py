"""HTTP with retries, for URLs and headers that are secrets.

Errors name the subject (`what`) and never the address. The HTTP library's own errors may quote a
URL or a header, so they are never chained.
"""

from __future__ import annotations

import ipaddress
import json
import logging
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from http.client import responses
from time import sleep, time
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from evaldrift import __version__
from evaldrift.errors import InputError, Unavailable

if TYPE_CHECKING:
    from httpx2 import Client, Response

T = TypeVar("T")

CONNECT_SECONDS = 10
READ_SECONDS = 60
RETRY_PAUSES = (0.5, 1.0, 3.0)
MAX_WAIT_SECONDS = 90  # This is the total over all the retries of one request.
MAX_REDIRECTS = 10

_TEMPORARY_STATUSES = {408, 500, 502, 503, 504}


class Refused(Unavailable):
    """The server answered with an error status. `reply` is untrusted and not in the message."""

    def __init__(self, what: str, status: int, reply: str) -> None:
        super().__init__(f"{what} answered {status} {responses.get(status, '')}".strip() + ".")
        self.status = status
        self.reply = reply


class RateLimited(Unavailable):
    def __init__(self, what: str, seconds: float) -> None:
        super().__init__(f"{what} is rate-limited for another {seconds:.0f} s. Run again later.")
        self.seconds = seconds


class Interrupted(Unavailable):
    """A retry may help: there was no connection, a cut-off answer or a server error."""


@dataclass(frozen=True)
class Request:
    what: str  # This is the subject of error messages, such as "The prod URL".
    url: str = field(repr=False)
    method: str = "GET"
    # The headers are dropped if a redirect leads to another scheme, host or port.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: Any = field(default=None, repr=False)  # It is sent as JSON.
    repeatable: bool = True  # Set it to False if a second delivery would do harm


def send(request: Request, read: Callable[[Response], T]) -> T:
    """Pass the successful, still unread response to `read`. A retry calls `read` afresh."""
    waited = 0.0
    pauses = iter(RETRY_PAUSES)
    while True:
        try:
            return _attempt(request, read)
        except (RateLimited, Interrupted) as error:
            pause = next(pauses, None)
            if pause is None or (isinstance(error, Interrupted) and not request.repeatable):
                raise
            if isinstance(error, RateLimited):
                pause = max(pause, error.seconds)
            waited += pause
            if waited > MAX_WAIT_SECONDS:
                raise
            sleep(pause)


def origin(url: str) -> tuple[str, str, int]:
    """Return the scheme, host and port. The host is empty if the address is malformed."""
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return "", "", 0
    return parts.scheme, parts.hostname or "", port


def _attempt(request: Request, read: Callable[[Response], T]) -> T:
    url, headers = request.url, request.headers
    _, host, _ = origin(url)
    began_on_loopback = _is_loopback(host)
    if not host or not _is_safe_for_secrets(url, allow_loopback=True):
        raise InputError(
            f"{request.what} is not a valid https:// address. Plain http is for loopback only."
        )
    for _ in range(MAX_REDIRECTS + 1):
        with _open(request, url, headers) as response:
            if not response.has_redirect_location:
                _raise_for_status(request.what, response)
                return read(response)
            url = str(response.next_request.url) if response.next_request else ""
        if not _is_safe_for_secrets(url, allow_loopback=began_on_loopback):
            raise Unavailable(f"{request.what} redirects to an address that is not https.")
        if origin(url) != origin(request.url):
            headers = {}
    raise Unavailable(f"{request.what} redirects more than {MAX_REDIRECTS} times.")


@contextmanager
def _open(request: Request, url: str, headers: Mapping[str, str]) -> Iterator[Response]:
    import httpx2

    headers = {"User-Agent": f"evaldrift/{__version__}", **headers}
    content = None
    if request.body is not None:
        content = json.dumps(request.body)
        headers["Content-Type"] = "application/json"
    try:
        with (
            _library_logs_silenced(),
            _client(url) as client,
            client.stream(request.method, url, headers=headers, content=content) as response,
        ):
            yield response
    except (httpx2.InvalidURL, httpx2.LocalProtocolError, UnicodeError):
        raise InputError(
            f"{request.what} has a character in its address or credentials that HTTP does not "
            "allow. Look for a stray line break or quote."
        ) from None
    except httpx2.RequestError as error:
        raise Interrupted(f"{request.what} {_describe(error)}.") from None


@contextmanager
def _library_logs_silenced() -> Iterator[None]:
    """The HTTP libraries would log whole URLs and redirect targets, which may be secret."""
    with ExitStack() as restore:
        for logger in map(logging.getLogger, ("httpx2", "httpcore2")):
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.WARNING)
        yield


def _client(url: str) -> Client:
    import httpx2

    timeout = httpx2.Timeout(READ_SECONDS, connect=CONNECT_SECONDS)
    if origin(url)[0] == "http":
        # Plain http only goes to this machine. A proxy would carry the request elsewhere, and
        # loading certificates would waste time.
        no_certificates = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return httpx2.Client(timeout=timeout, trust_env=False, verify=no_certificates)
    try:
        return httpx2.Client(timeout=timeout)
    except (OSError, ValueError, ImportError, httpx2.InvalidURL):
        raise Unavailable(
            "SSL_CERT_FILE or a proxy variable is not usable. In the action, the certificate file "
            "must be in the workspace or the runner's temp folder."
        ) from None


def _describe(error: Exception) -> str:
    import httpx2

    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "has a certificate that is not trusted. Point SSL_CERT_FILE at its CA bundle"
    if isinstance(error, httpx2.TimeoutException):
        return "timed out. Check that this machine can reach it"
    if isinstance(error, httpx2.ConnectError | httpx2.ProxyError):
        return "could not be reached. Check the address and this machine's network"
    return "sent an answer that was cut off or damaged. Run again"


def _raise_for_status(what: str, response: Response) -> None:
    if response.is_success:
        return
    status = response.status_code
    reply = next(response.iter_bytes(2048), b"").decode(errors="replace")
    seconds = _requested_wait(response.headers) if status in (403, 429, 503) else None
    if seconds is None and (status == 429 or (status == 403 and "rate limit" in reply.lower())):
        seconds = 60  # GitHub advises this wait when a rate limit names no time.
    if seconds is not None:
        raise RateLimited(what, seconds)
    if status in _TEMPORARY_STATUSES:
        raise Interrupted(f"{what} answered {status} {responses[status]}. Run again later.")
    raise Refused(what, status, reply)


def _requested_wait(headers: Mapping[str, str]) -> float | None:
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0.0, float(reset) - time())
    return None


def _is_safe_for_secrets(url: str, *, allow_loopback: bool) -> bool:
    scheme, host, _ = origin(url)
    return scheme == "https" or (scheme == "http" and allow_loopback and _is_loopback(host))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
