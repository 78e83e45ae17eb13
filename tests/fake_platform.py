"""A loopback fake of GitHub, Slack and a file server, as strict as the real ones.

    with FakePlatform() as platform:
        env = platform.runner_env(tmp_path, "pull_request")  # starts a new run
        ...run the action with env...
        platform.upload("state", tmp_path / "workspace/evaldrift-report")  # from that run
        assert len(platform.comments) == 1

It uses only the standard library, so that the image test can run it outside a virtual environment.
"""

import hashlib
import io
import json
import os
import re
import threading
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.fake_git import FakeGit

REPOSITORY = "acme/search"
REPOSITORY_ID, FORK_ID = 1, 2
TOKEN = "ghs_job"
READ_ONLY_TOKEN = "ghs_read_only"
NO_ACTIONS_TOKEN = "ghs_no_actions"
APP_TOKEN = "ghs_app"
PERSONAL_TOKEN = "ghp_personal"
LOGINS = {
    TOKEN: "github-actions[bot]",
    READ_ONLY_TOKEN: "github-actions[bot]",
    NO_ACTIONS_TOKEN: "github-actions[bot]",
    APP_TOKEN: "acme-ci[bot]",
    PERSONAL_TOKEN: "acme-admin",
}
_SCOPES = {
    "git": "contents",
    "contents": "contents",
    "actions": "actions",
    "issues": "pull-requests",
}
_EVERYTHING = {"contents": "write", "actions": "read", "pull-requests": "write"}
# A folder in which to keep every API request, for `scripts/check-github requests`.
_RECORD_IN = os.environ.get("EVALDRIFT_RECORD_REQUESTS")
_recording = threading.Lock()


@dataclass
class Request:
    server: str  # "api", "storage", "files" or "slack": four origins
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes


@dataclass
class Reply:
    status: int = 200
    body: object = b""  # bytes, text, or a value to send as JSON
    headers: dict = field(default_factory=dict)


class FakePlatform:
    token = TOKEN

    def __init__(self):
        self.comments = []  # as the API lists them, plus "pull_request"
        self.slack_messages = []
        self.requests = []
        self.artifacts = []
        self.lists_expired = False  # as github.com did until September 2026
        self.shuffles = False  # Artifacts come newest first, but the API promises no order.
        self.git = FakeGit()
        self.run = {"id": 1000, "branch": "main", "fork": False, "sha": self.git.push("main")}
        self.runs = {}  # by id. `run` is the latest to start.
        self._permissions = dict.fromkeys(LOGINS, _EVERYTHING) | {
            READ_ONLY_TOKEN: dict.fromkeys(_EVERYTHING, "read"),
            NO_ACTIONS_TOKEN: _EVERYTHING | {"actions": "none"},
        }
        self._blobs, self._served, self._faults, self._servers = {}, {}, [], {}

    def __enter__(self):
        for name in ("api", "storage", "files", "slack"):
            server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
            server.name, server.platform = name, self
            threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
            self._servers[name] = server
        self.api_url = self.url("api")
        self.slack_webhook = self.url("slack") + "/services/T0/B0/webhook-secret"
        return self

    def __exit__(self, *_):
        for server in self._servers.values():
            server.shutdown()
            server.server_close()

    def url(self, server):
        return f"http://127.0.0.1:{self._servers[server].server_port}"

    def upload(
        self, name, files, *, branch=None, run_id=None, created=None, fork=None, expired=False,
        archive=True, id=None,
    ):  # fmt: skip
        """Add an artifact, by default from the latest run, and return its id.

        `files` is a folder, a file, or a dict from path to content. Bytes are served as they are.
        """
        blob = files if isinstance(files, bytes) else _pack(files, archive)
        id = id or max(self._blobs, default=0) + 1
        created = datetime.fromisoformat(created) if isinstance(created, str) else created
        created = created or datetime.now(UTC)
        created -= created.utcoffset() or timedelta()
        fork = self.run["fork"] if fork is None else fork
        self._blobs[id] = blob
        run_id, stamp = int(run_id or self.run["id"]), created.strftime("%Y-%m-%dT%H:%M:%SZ")
        run = self.run if run_id == self.run["id"] else {"id": run_id, "sha": _sha(run_id)}
        run = self.runs.setdefault(run_id, run | {"branch": branch or self.run["branch"]})
        run |= {"fork": fork, "created": min(run.get("created", stamp), stamp)}
        self.artifacts.append(
            {
                "id": id,
                "name": name,
                "size_in_bytes": len(blob),
                "expired": expired,
                "created_at": stamp,
                "digest": "sha256:" + hashlib.sha256(blob).hexdigest(),
                "workflow_run": {
                    "id": run_id,
                    "repository_id": REPOSITORY_ID,
                    "head_repository_id": FORK_ID if fork else REPOSITORY_ID,
                    "head_branch": branch or self.run["branch"],
                    "head_sha": run["sha"],
                },
            }
        )
        return id

    def expire(self, id_or_name):
        for artifact in self.artifacts:
            artifact["expired"] |= id_or_name in (artifact["id"], artifact["name"])

    def serve(self, path, content=b"", *, status=200, headers=None, requires=None):
        """Return a signed URL for `content`. `requires` holds headers that a request must have."""
        content = content.read_bytes() if isinstance(content, Path) else content
        path = "/" + path.lstrip("/")
        self._served[path] = Reply(status, content, headers or {}), requires or {}
        return f"{self.url('files')}{path}?signature=url-secret"

    def fail(self, path, status, *, times=1, method=None, headers=None, body=b""):
        """Answer the next `times` requests whose path contains `path` so. None means all."""
        left = float("inf") if times is None else times
        self._faults.append([path, method, left, Reply(status, body, headers or {})])

    def before(self, path, action, *, method=None):
        """Call `action` once, just before the next such request is answered."""
        self._faults.append([path, method, 1, action])

    def token_with(self, permissions):
        """A job's token. As on GitHub, what `permissions` does not name is denied."""
        token = f"ghs_job_{len(self._permissions)}"
        self._permissions[token] = permissions
        return token

    def heal(self):
        self._faults.clear()

    def add_comment(self, body, *, pull_request=7, author="someone"):
        user = author and {"login": author, "type": "Bot" if author.endswith("[bot]") else "User"}
        id = max((comment["id"] for comment in self.comments), default=0) + 1
        self.comments.append({"id": id, "body": body, "user": user, "pull_request": pull_request})
        return self.comments[-1]

    def runner_env(
        self, folder, event="push", *, branch=None, base="main", tag=None, pull_request=7,
        fork=False, run_id=None, workflow="evals", job="evaldrift", inputs=None, permissions=None,
    ):  # fmt: skip
        """Start a run and return the runner's variables, with its files under `folder`.

        The workspace is `folder/workspace`. `inputs` become INPUT_* variables. A push to a branch
        adds a commit. The `run_id` of an earlier run starts that one again, on its own commit.
        """
        is_pull = event == "pull_request"
        tag = tag or ("v1.0.0" if event == "release" else None)
        branch = branch or ("feature" if is_pull else "main")
        run_id = int(run_id or max([self.run["id"], *self.runs]) + 1)
        self.run = self.runs.setdefault(run_id, {"id": run_id, "created": _now()})
        self.run |= {"branch": tag or branch, "fork": fork, "tries": self.run.get("tries", 0) + 1}
        if "sha" not in self.run:
            self.run |= self._check_out(event, None if tag else branch, base)
        ref = f"refs/tags/{tag}" if tag else f"refs/heads/{branch}"
        payload = {"repository": {"full_name": REPOSITORY, "default_branch": "main"}}
        if is_pull:
            ref = f"refs/pull/{pull_request}/merge"
            repo = {"full_name": "outsider/search" if fork else REPOSITORY}
            head = {"ref": branch, "sha": _sha(self.run["id"]), "repo": repo}
            payload["pull_request"] = {"number": pull_request, "head": head, "base": {"ref": base}}
            payload["pull_request"]["base"]["sha"] = self.run.get("base")
        elif event == "push":
            payload["before"] = self.run.get("base") or "0" * 40
        elif event == "release":
            payload["release"] = {"tag_name": tag}
        elif event == "schedule":
            payload = {"schedule": "0 6 * * 0"}

        workspace, commands = Path(folder, "workspace"), Path(folder, f"run-{self.run['id']}")
        for made in (workspace, commands):
            made.mkdir(parents=True, exist_ok=True)
        for name, text in {"event.json": json.dumps(payload), "output": "", "summary": ""}.items():
            (commands / name).write_text(text)
        token = TOKEN if permissions is None else self.token_with(permissions)
        inputs = {"github-token": READ_ONLY_TOKEN if fork else token, **(inputs or {})}
        return {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTOR": "outsider" if fork else "acme-admin",
            "GITHUB_API_URL": self.api_url,
            "GITHUB_SERVER_URL": "https://github.com",
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": str(self.run["id"]),
            "GITHUB_RUN_ATTEMPT": str(self.run["tries"]),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REF": ref,
            "GITHUB_REF_NAME": ref.split("/", 2)[2],
            "GITHUB_REF_TYPE": "tag" if tag else "branch",
            "GITHUB_HEAD_REF": branch if is_pull else "",
            "GITHUB_BASE_REF": base if is_pull else "",
            "GITHUB_SHA": self.run["sha"],
            "GITHUB_WORKFLOW": workflow,
            "GITHUB_JOB": job,
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_EVENT_PATH": str(commands / "event.json"),
            "GITHUB_OUTPUT": str(commands / "output"),
            "GITHUB_STEP_SUMMARY": str(commands / "summary"),
            **{f"INPUT_{name.upper()}": str(value) for name, value in inputs.items()},
        }

    def _check_out(self, event, branch, base):
        git, own = self.git, _sha(self.run["id"])
        if event == "pull_request":
            onto = git.refs.get(base) or git.push(base)
            return {"sha": git.commit([onto, git.commit([onto], sha=own)]), "base": onto}
        if event == "push" and branch:
            return {"base": git.refs.get(branch), "sha": git.push(branch, sha=own)}
        return {"sha": git.refs.get(branch) or git.refs["main"]}

    def answer(self, request):
        self.requests.append(request)
        if _RECORD_IN and request.server == "api":
            _record(request)
        for fault in self._faults:
            path, method, left, reply = fault
            if left and path in request.path and method in (None, request.method):
                fault[2] -= 1
                if not callable(reply):
                    return reply
                reply()
        return getattr(self, f"_{request.server}")(request)

    def _api(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in self._permissions:
            return _error(401, "Bad credentials")
        if request.headers["X-GitHub-Api-Version"] != "2022-11-28":
            return _error(400, "Unsupported API version")
        route = request.method + " " + request.path.removeprefix(f"/repos/{REPOSITORY}")
        login, granted = LOGINS.get(token, LOGINS[TOKEN]), self._permissions[token]
        scope = _SCOPES.get(route.split("/")[1] if "/" in route else "")
        enough = ("read", "write") if request.method == "GET" else ("write",)
        if (route == "GET /user" and token != PERSONAL_TOKEN) or (
            scope and granted.get(scope) not in enough
        ):
            return _error(403, "Resource not accessible by integration")
        if scope == "contents":
            status, body = self.git.answer(route, request)
            return Reply(status, body) if status < 400 else _error(status, body)
        if route == "GET /actions/runs":
            return self._list_runs(request)
        if route == "GET ":
            return Reply(body={"id": REPOSITORY_ID, "default_branch": "main"})
        if route == "GET /user":
            return Reply(body={"login": login})
        if route == "POST /graphql":
            return Reply(body={"data": {"viewer": {"login": login}}})
        if found := re.fullmatch(r"GET /actions(?:/runs/(\d+))?/artifacts", route):
            return self._list_artifacts(request, found[1])
        if found := re.fullmatch(r"GET /actions/artifacts/(\d+)/zip", route):
            return self._redirect_to_blob(int(found[1]))
        if found := re.fullmatch(r"GET /issues/(\d+)/comments", route):
            return self._page(
                request, [c for c in self.comments if c["pull_request"] == int(found[1])]
            )
        if found := re.fullmatch(
            r"POST /issues/(\d+)/comments|PATCH /issues/comments/(\d+)", route
        ):
            return self._write_comment(request, login, *found.groups())
        return _error(404, "Not Found")

    def _list_artifacts(self, request, run_id):
        listed = [
            artifact
            for artifact in self.artifacts
            if request.query.get("name") in (None, artifact["name"])
            and run_id in (None, str((artifact["workflow_run"] or {}).get("id")))
            and (self.lists_expired or not artifact["expired"])
        ]
        listed.sort(key=lambda a: _sha(a["id"]) if self.shuffles else -a["id"])
        reply = self._page(request, listed)
        reply.body = {"total_count": len(listed), "artifacts": reply.body}
        return reply

    def _list_runs(self, request):
        query = request.query
        listed = [
            {
                "id": run["id"],
                "repository": {"id": REPOSITORY_ID},
                "head_repository": {"id": FORK_ID if run["fork"] else REPOSITORY_ID},
            }
            for _, run in sorted(self.runs.items(), reverse=True)
            if query.get("branch") in (None, run["branch"])
            and query.get("head_sha") in (None, run["sha"])
            and run["created"] <= query.get("created", "<=9").removeprefix("<=")
        ]
        reply = self._page(request, listed)
        reply.body = {"total_count": len(listed), "workflow_runs": reply.body}
        return reply

    def _page(self, request, items):
        size = min(int(request.query.get("per_page", 30)), 100)
        page = int(request.query.get("page", 1))
        reply = Reply(body=items[(page - 1) * size : page * size])
        if page * size < len(items):
            query = urlencode({**request.query, "page": page + 1})
            reply.headers["Link"] = f'<{self.api_url}{request.path}?{query}>; rel="next"'
        return reply

    def _redirect_to_blob(self, id):
        artifact = next((a for a in self.artifacts if a["id"] == id), None)
        if artifact is None:
            return _error(404, "Not Found")
        if artifact["expired"]:
            return _error(410, "Artifact has expired")
        return Reply(302, headers={"Location": f"{self.url('storage')}/blobs/{id}?sig=blob-secret"})

    def _write_comment(self, request, login, pull_request, id):
        body = json.loads(request.body).get("body")
        if not body or len(body) > 65_536:
            return _error(422, "Body is too long (maximum is 65536 characters)")
        if pull_request:
            return Reply(201, self.add_comment(body, pull_request=int(pull_request), author=login))
        for comment in self.comments:
            if comment["id"] == int(id):
                comment["body"] = body
                return Reply(body=comment)
        return _error(404, "Not Found")

    def _storage(self, request):
        if "Authorization" in request.headers:
            return Reply(401, "Server failed to authenticate the request.")
        blob = self._blobs[int(request.path.removeprefix("/blobs/"))]
        kind = "application/zip" if blob.startswith(b"PK") else "application/octet-stream"
        return Reply(body=blob, headers={"Content-Type": kind})

    def _files(self, request):
        reply, requires = self._served.get(request.path, (Reply(404, "No such key"), {}))
        if any(request.headers[name] != value for name, value in requires.items()):
            return Reply(401, "Unauthorized")
        return reply

    def _slack(self, request):
        if (request.method, request.path) != ("POST", urlsplit(self.slack_webhook).path):
            return Reply(404, "no_service")
        try:
            message = json.loads(request.body)
        except ValueError:
            return Reply(400, "invalid_payload")
        blocks = message.get("blocks", [])
        if not (message.get("text") or blocks):
            return Reply(400, "no_text")
        if len(blocks) > 50 or not all(map(_is_valid_block, blocks)):
            return Reply(400, "invalid_blocks")
        self.slack_messages.append(message)
        return Reply(body="ok")


def read_outputs(env):
    """The step outputs in GITHUB_OUTPUT, parsed as the runner parses them."""
    outputs, lines = {}, iter(Path(env["GITHUB_OUTPUT"]).read_text("utf-8").splitlines())
    for line in filter(None, lines):
        name, sign, value = re.fullmatch(r"(.+?)(=|<<)(.*)", line).groups()
        outputs[name] = value if sign == "=" else "\n".join(iter(lines.__next__, value))
    return outputs


def read_summary(env):
    """The job summary as GitHub shows it: one over 1 MiB is dropped whole."""
    summary = Path(env["GITHUB_STEP_SUMMARY"]).read_bytes()
    return summary.decode() if len(summary) <= 2**20 else ""


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _record(request):
    row = {
        "method": request.method,
        "path": request.path,
        "query": request.query,
        "content_type": request.headers["Content-Type"],
        "body": request.body.decode(errors="replace"),
        "test": os.environ.get("PYTEST_CURRENT_TEST"),
    }
    # Tests run in several processes, so each has a file of its own.
    with _recording, Path(_RECORD_IN, f"{os.getpid()}.jsonl").open("a") as file:
        file.write(json.dumps(row) + "\n")


def _pack(files, archive):
    if not isinstance(files, dict):
        path = Path(files)
        root, paths = (path, sorted(path.rglob("*"))) if path.is_dir() else (path.parent, [path])
        files = {p.relative_to(root).as_posix(): p.read_bytes() for p in paths if p.is_file()}
        # upload-artifact leaves out dot-files and dot-folders.
        files = {name: content for name, content in files.items() if "/." not in f"/{name}"}
    if archive:
        return zipped(files)
    [content] = files.values()
    return content.encode() if isinstance(content, str) else content


def _is_valid_block(block):
    def fits(texts, most):
        return all(0 < len(text["text"]) <= most for text in texts)

    texts = [block["text"]] if "text" in block else []
    fields, elements = block.get("fields", []), block.get("elements", [])
    match block["type"]:
        case "header":
            return fits(texts, 150) and [text["type"] for text in texts] == ["plain_text"]
        case "section":
            return texts + fields and fits(texts, 3000) and len(fields) <= 10 and fits(fields, 2000)
        case "context":
            return 0 < len(elements) <= 10 and fits(elements, 3000)
    return block["type"] in ("divider", "actions")


def _error(status, message):
    return Reply(status, {"message": message})


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _sha(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(url.query))
        request = Request(self.server.name, self.command, url.path, query, self.headers, sent)
        reply = self.server.platform.answer(request)
        body = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(ConnectionError):  # A client may refuse a large answer and hang up.
            self.wfile.write(body)

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass
