"""A loopback stand-in for Anthropic's Messages API. Point ANTHROPIC_BASE_URL at its `url`."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def data(self):
        """The JSON that the user message holds."""
        return json.loads(self.body["messages"][0]["content"])


@dataclass
class Reply:
    body: object = ""  # a string is sent as it is, anything else as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


def message(content, stop_reason="end_turn", delay=0):
    text = content if isinstance(content, str) else json.dumps(content)
    body = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-haiku-5-5",
        "content": [
            {"type": "thinking", "thinking": "", "signature": ""},
            {"type": "text", "text": text},
        ],
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
    return Reply(body, delay=delay)


def error(status, text="failed", headers=None):
    body = {"type": "error", "error": {"type": "api_error", "message": text}}
    return Reply(body, status, headers or {"retry-after-ms": "1"})


def verdicts(*words, **options):
    items = [{"number": n, "verdict": word} for n, word in enumerate(words, 1)]
    return message({"verdicts": items}, **options)


def labels(*words):
    return message({"labels": [{"number": n, "label": word} for n, word in enumerate(words, 1)]})


def literal(request):
    """Supports the sentences that a context holds word for word.

    A query gets the first intent that it names, else the first one. Every topic is "general help".
    """
    data = request.data
    if "sentences" in data:
        context = " ".join(data["contexts"])
        found = [sentence["text"] in context for sentence in data["sentences"]]
        return verdicts(*("supported" if is_there else "unsupported" for is_there in found))
    schema = request.body["output_config"]["format"]["schema"]
    names = schema["properties"]["labels"]["items"]["properties"]["label"].get("enum")
    if not names:
        return labels(*["general help"] * len(data["items"]))
    return labels(*(next((n for n in names if n in i["item"]), names[0]) for i in data["items"]))


class FakeAnthropic:
    """`with FakeAnthropic(respond) as server:`, where `respond` maps a Request to a Reply."""

    def __init__(self, respond=literal):
        self.respond = respond
        self.requests = []
        self.most_at_once = 0
        self._at_once = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            reply = self.respond(request)
        self._closing.wait(reply.delay)
        with self._lock:
            self._at_once -= 1
        return reply


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.fake.answer(Request(self.path, headers, body))
        content = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        with suppress(ConnectionError):  # The client may have given up by now.
            self.send_response(reply.status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(content)))
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass
