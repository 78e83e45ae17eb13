"""Serve the labelling page on loopback, to the one browser that was given its address.

The page shows customers' text and can edit files, so every request must have the random token in
its path, and this server's own host. One that changes anything must have its origin too.
"""

import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import msgspec
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

from evaldrift.app.error_messages import error_message
from evaldrift.app.label.actions import Actions, Reply
from evaldrift.errors import InputError

_HOST = "127.0.0.1"
_MOST_BYTES = 1_000_000  # of a request
_FILES = {
    "": ("index.html", "text/html"),
    "page.css": ("page.css", "text/css"),
    "page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Page:
    server: BaseWSGIServer
    url: str


class _QuietHandler(WSGIRequestHandler):
    def log(self, *_: Any) -> None:
        """The usual log would print the token with every request."""


def open_page(actions: Actions) -> Page:
    """Listen on a free port. Nothing is answered until `server.serve_forever` is called."""
    token = secrets.token_urlsafe(24)

    @Request.application
    def application(request: Request) -> Response:
        response = _respond(request, actions, token, f"{_HOST}:{server.port}")
        response.headers.update(_HEADERS)
        return response

    server = make_server(_HOST, 0, application, threaded=True, request_handler=_QuietHandler)
    return Page(server, f"http://{_HOST}:{server.port}/{token}/")


def _respond(request: Request, actions: Actions, token: str, host: str) -> Response:
    given, slash, name = request.path.removeprefix("/").partition("/")
    has_token = secrets.compare_digest(given.encode(), token.encode())
    own_origin = f"http://{host}"
    origin = request.headers.get("Origin", own_origin if request.method == "GET" else None)
    if not (has_token and slash) or request.headers.get("Host") != host or origin != own_origin:
        return Response("Open the whole address that `evaldrift label` printed.", 403)
    if request.method == "GET" and name in _FILES:
        file, mimetype = _FILES[name]
        return Response(files(__package__).joinpath("page", file).read_bytes(), mimetype=mimetype)

    request.max_content_length = _MOST_BYTES
    calls: dict[str, Callable[[], object]] = {
        "state": actions.state,
        "answer": lambda: actions.answer(msgspec.json.decode(request.data, type=Reply)),
        "undo": actions.undo,
        "search": lambda: actions.search(msgspec.json.decode(request.data, type=str)),
        "meter": actions.meter,
        "preview": actions.preview,
        "save": lambda: actions.save(msgspec.json.decode(request.data, type=str)),
        "reload": actions.reload,
    }
    if request.method != "POST" or name not in calls:
        return Response("There is no such page.", 404)
    try:
        return _json(calls[name](), 200)
    except msgspec.DecodeError:
        return _json({"error": "That request is not one of this page's."}, 400)
    except Exception as error:  # The page shows it, and the answers so far are kept.
        status = 409 if isinstance(error, InputError) else 500
        return _json({"error": error_message(error, os.environ).replace("`", "")}, status)


def _json(value: object, status: int) -> Response:
    return Response(msgspec.json.encode(value), status, mimetype="application/json")
