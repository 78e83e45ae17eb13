"""Downloading a URL to a file. A URL may be secret, so no name or message holds any of it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from email.message import Message
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from evaldrift import http
from evaldrift.errors import InputError, Unavailable
from evaldrift.records import SourceFile
from evaldrift.sources import limits

if TYPE_CHECKING:
    from httpx2 import Response

_EXTENSION = re.compile(
    r"(\.(jsonl?|ndjson|[ct]sv|txt|ya?ml|parquet|xlsx|npy|run|qrels|trec))?(\.gz)?$", re.IGNORECASE
)
# text/plain is left out, because servers give that type to any kind of text.
_EXTENSION_OF_TYPE = {
    "application/json": ".json",
    "application/jsonl": ".jsonl",
    "application/x-ndjson": ".jsonl",
    "application/yaml": ".yaml",
    "application/vnd.apache.parquet": ".parquet",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
}
_NAMED_HEADER = re.compile(r"([\w-]+):\s*(.*)")
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html)", re.IGNORECASE)


def download_url(url: str, *, setting: str, auth_header: str | None, scratch: Path) -> SourceFile:
    name = f"the {setting} URL"
    request = http.Request(f"The {setting} URL", url, headers=_parse_auth_header(auth_header))

    def save_in_scratch(response: Response) -> Path:
        return save_response(response, scratch / _file_name(url, response), name)

    try:
        path = http.send(request, save_in_scratch)
    except http.Refused as refusal:
        fix = "Check the address."
        if refusal.status in (400, 401, 403):
            fix = "If it is a signed URL, it may have expired. Otherwise check auth-header."
        raise Unavailable(f"{refusal} {fix}") from None
    with path.open("rb") as stream:
        if _WEB_PAGE.match(stream.read(1024)):
            raise Unavailable(
                f"{request.what} gave a web page, perhaps for signing in, and no data. "
                "Use the file's direct download address, and check auth-header."
            )
    return SourceFile(path, name)


def save_response(response: Response, path: Path, name: str, sha256: str | None = None) -> Path:
    if response.status_code == 206:
        raise http.Interrupted(f"Only a part of {name} was sent. Check the server.")
    limits.check_download(int(response.headers.get("content-length", 0)), name)
    digest = save(_chunks_within_limits(response, name), path, name)
    if sha256 and digest != sha256:
        raise http.Interrupted(f"The download of {name} does not match its digest. Run again.")
    return path


def save(chunks: Iterable[bytes], path: Path, name: str) -> str:
    """Write the chunks, up to the download limit, and return their SHA-256."""
    digest, size = hashlib.sha256(), 0
    with path.open("wb") as file:
        for chunk in chunks:
            size += len(chunk)
            limits.check_download(size, name)
            digest.update(chunk)
            file.write(chunk)
    return digest.hexdigest()


def extension(file_name: str) -> str:
    """Return the name's extension if it is that of a data format, and else an empty string."""
    found = _EXTENSION.search(file_name[-20:])
    return found[0].lower() if found else ""


def _chunks_within_limits(response: Response, name: str) -> Iterator[bytes]:
    deadline = monotonic() + limits.MAX_DOWNLOAD_SECONDS
    size = 0
    for chunk in response.iter_bytes():
        size += len(chunk)
        limits.check_expansion(size, response.num_bytes_downloaded, name)
        if monotonic() > deadline:
            minutes = limits.MAX_DOWNLOAD_SECONDS // 60
            raise Unavailable(f"Gave up on {name} after {minutes} minutes. Export a sample.")
        yield chunk


def _file_name(url: str, response: Response) -> str:
    """Return a name that tells the format by its extension and reveals nothing of the URL."""
    headers = Message()
    for key in ("content-type", "content-disposition"):
        headers[key] = response.headers.get(key, "")
    names = [headers.get_filename(""), url.partition("?")[0], response.url.path]
    for name in names:
        if extension(name):
            return "download" + extension(name)
    return "download" + _EXTENSION_OF_TYPE.get(headers.get_content_type(), "")


def _parse_auth_header(text: str | None) -> dict[str, str]:
    text = (text or "").strip()
    if not text:
        return {}
    named = _NAMED_HEADER.fullmatch(text)
    name, value = named.groups() if named else ("Authorization", text)
    if not (value and text.isascii() and text.isprintable()):
        raise InputError(
            'auth-header must be one line of ASCII, such as "Bearer TOKEN" or "X-Api-Key: KEY". '
            "If it is built from a secret, check that the secret is set."
        )
    return {name: value}
