"""The git side of the fake GitHub: objects, refs and contents, as the REST API's spec has them."""

import hashlib
import json
import re
import threading
from urllib.parse import unquote

MAX_TREE_REQUEST = 2_500_000  # Not in the spec: users report failures from about this size.
MAX_FILE = 100 * 2**20


class FakeGit:
    def __init__(self):
        self.refs, self.commits, self.trees, self.blobs = {}, {}, {}, {}
        self.protected = set()
        self._lock = threading.Lock()

    def push(self, branch, files=None, *, sha=None):
        """Commit as a person would. A file that is None is deleted."""
        head = self.refs.get(branch)
        tree = self._tree_of(head) | {
            path: text and self._add(self.blobs, text) for path, text in (files or {}).items()
        }
        tree = {path: blob for path, blob in tree.items() if blob}
        self.refs[branch] = self.commit([head] if head else [], tree, sha)
        return self.refs[branch]

    def commit(self, parents, tree=None, sha=None):
        commit = {"tree": self._add(self.trees, tree or {}), "parents": parents}
        sha = sha or _digest([commit, len(self.commits)])
        self.commits.setdefault(sha, commit)
        return sha

    def files(self, branch):
        return {path: self.blobs[blob] for path, blob in self._tree_of(self.refs[branch]).items()}

    def log(self, sha):
        """That commit and its ancestors."""
        found, waiting = [], [sha]
        while waiting:
            found.append(waiting.pop())
            waiting += self.commits[found[-1]]["parents"]
        return found

    def answer(self, route, request):
        """A status, and a body or an error's message."""
        body = json.loads(request.body or "{}")
        with self._lock:
            if found := re.fullmatch(r"GET /contents/(.+)", route):
                return self._contents(unquote(found[1]), request)
            if found := re.fullmatch(r"GET /git/ref/heads/(.+)", route):
                sha = self.refs.get(unquote(found[1]))
                return (200, {"object": {"type": "commit", "sha": sha}}) if sha else _NOT_FOUND
            if commit := self.commits.get(route.removeprefix("GET /git/commits/")):
                parents = [{"sha": sha} for sha in commit["parents"]]
                return 200, {"tree": {"sha": commit["tree"]}, "parents": parents}
            if found := re.fullmatch(r"PATCH /git/refs/heads/(.+)", route):
                return self._move(unquote(found[1]), body)
            if route == "POST /git/trees" and len(request.body) > MAX_TREE_REQUEST:
                return 422, "Sorry, your request timed out."
            if found := re.fullmatch(r"POST /git/(blobs|trees|commits|refs)", route):
                return getattr(self, f"_post_{found[1]}")(body)
        return _NOT_FOUND

    def _contents(self, path, request):
        ref = request.query.get("ref", "main")
        sha = self.refs.get(ref.removeprefix("refs/heads/"), ref)
        if sha not in self.commits:
            return 404, f"No commit found for the ref {ref}"
        if path not in (tree := self._tree_of(sha)):
            return _NOT_FOUND
        if request.headers["Accept"] != "application/vnd.github.raw+json":
            return 200, {"type": "file", "sha": tree[path], "encoding": "none", "content": ""}
        return 200, self.blobs[tree[path]].encode()

    def _post_blobs(self, body):
        if len(body["content"]) > MAX_FILE or body.get("encoding", "utf-8") != "utf-8":
            return 422, "Invalid request."
        return 201, {"sha": self._add(self.blobs, body["content"])}

    def _post_trees(self, body):
        if "base_tree" in body and body["base_tree"] not in self.trees:
            return 422, "base_tree is not a valid tree oid"
        tree = dict(self.trees.get(body.get("base_tree"), {}))
        for entry in body["tree"]:
            is_file = (entry["mode"], entry["type"]) == ("100644", "blob")
            if not is_file or ("content" in entry) == (entry.get("sha") in self.blobs):
                return 422, "Must supply either tree.sha or tree.content."
            tree[entry["path"]] = entry.get("sha") or self._add(self.blobs, entry["content"])
        return 201, {"sha": self._add(self.trees, tree)}

    def _post_commits(self, body):
        parents = body.get("parents", [])
        if body["tree"] not in self.trees or not all(sha in self.commits for sha in parents):
            return 422, "Tree or parent SHA does not exist"
        return 201, {"sha": self.commit(parents, self.trees[body["tree"]])}

    def _post_refs(self, body):
        branch = body["ref"].removeprefix("refs/heads/")
        if branch in self.refs:
            return 422, "Reference already exists"
        return self._set(branch, body["sha"], 201)

    def _move(self, branch, body):
        if branch not in self.refs:
            return 422, "Reference does not exist"
        if not body.get("force") and self.refs[branch] not in self.log(body["sha"]):
            return 422, "Update is not a fast forward"
        return self._set(branch, body["sha"], 200)

    def _set(self, branch, sha, status):
        if branch in self.protected:
            return 422, "Repository rule violations found"
        self.refs[branch] = sha
        return status, {"ref": f"refs/heads/{branch}", "object": {"type": "commit", "sha": sha}}

    def _tree_of(self, sha):
        return self.trees[self.commits[sha]["tree"]] if sha else {}

    def _add(self, objects, value):
        objects[sha := _digest(value)] = value
        return sha


_NOT_FOUND = 404, "Not Found"


def _digest(value):
    return hashlib.sha1(json.dumps(value, sort_keys=True).encode()).hexdigest()
