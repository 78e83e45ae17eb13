"""Downloads. A URL is a secret, so no part of it reaches a name or a message."""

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
from evaldrift.sources import quotas

if TYPE_CHECKING:
    from httpx2 import Response

_EXTENSION = re.compile(
    r"(\.(jsonl?|ndjson|[ct]sv|txt|ya?ml|parquet|xlsx|npy|run|qrels|trec))?(\.gz)?$", re.IGNORECASE
)
# Not text/plain, which servers give to any kind of text.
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
    request = http.Request(f"The {setting} URL", url, headers=_parse_header(auth_header))
    try:
        path = http.send(request, lambda r: save_response(r, scratch / _file_name(url, r), name))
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
    quotas.check_download(int(response.headers.get("content-length", 0)), name)
    if save(_watched(response, name), path, name) != sha256 and sha256:
        raise http.Interrupted(f"The download of {name} does not match its digest. Run again.")
    return path


def save(chunks: Iterable[bytes], path: Path, name: str) -> str:
    """Write the chunks, up to the download limit, and return their SHA-256."""
    digest, size = hashlib.sha256(), 0
    with path.open("wb") as file:
        for chunk in chunks:
            size += len(chunk)
            quotas.check_download(size, name)
            digest.update(chunk)
            file.write(chunk)
    return digest.hexdigest()


def extension(file_name: str) -> str:
    """The data format's extension, if the name ends in one."""
    found = _EXTENSION.search(file_name[-20:])
    return found[0].lower() if found else ""


def _watched(response: Response, name: str) -> Iterator[bytes]:
    deadline = monotonic() + quotas.MAX_DOWNLOAD_SECONDS
    size = 0
    for chunk in response.iter_bytes():
        size += len(chunk)
        quotas.check_expansion(size, response.num_bytes_downloaded, name)
        if monotonic() > deadline:
            minutes = quotas.MAX_DOWNLOAD_SECONDS // 60
            raise Unavailable(f"Gave up on {name} after {minutes} minutes. Export a sample.")
        yield chunk


def _file_name(url: str, response: Response) -> str:
    headers = Message()
    for key in ("content-type", "content-disposition"):
        headers[key] = response.headers.get(key, "")
    names = [headers.get_filename(""), url.partition("?")[0], response.url.path]
    by_type = _EXTENSION_OF_TYPE.get(headers.get_content_type(), "")
    return "download" + next(filter(None, map(extension, names)), by_type)


def _parse_header(text: str | None) -> dict[str, str]:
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
