"""Listing and downloading a repository's workflow artifacts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from evaldrift.errors import Unavailable
from evaldrift.github.client import GitHub, Gone, NotFound
from evaldrift.records import SourceFile
from evaldrift.sources import quotas
from evaldrift.sources.urls import extension, save_response

_PERMISSION = "actions: read"
_RUNS_TO_ASK = 3  # with the first page and the list of runs, five requests


class NoArtifact(Unavailable):
    """No trusted artifact has that name or, if `expired`, only expired ones do."""

    def __init__(self, message: str = "No such artifact.", *, expired: bool = False) -> None:
        super().__init__(message)
        self.expired = expired


@dataclass(frozen=True)
class Artifact:
    id: int
    name: str
    branch: str | None  # for a run on a tag, the tag
    run_id: str
    created: datetime
    expired: bool
    size: int
    sha256: str | None
    commit: str | None = None


class Listing:
    """The artifacts of one name, asked for only as far as they are needed.

    A fork can upload any name from a branch called main, so forks' are left out.
    """

    def __init__(self, github: GitHub, name: str) -> None:
        self._github, self._name = github, name
        self._source = github.pages("/actions/artifacts", needs=_PERMISSION, name=name)
        self._pages: list[list[dict[str, Any]]] = []
        self._is_whole = False

    def batches(
        self, *, branch: str | None = None, commit: str | None = None
    ) -> Iterator[list[Artifact]]:
        """Newest first. Each batch may cost a request, so stop at the first that serves."""
        given: set[int] = set()
        for found in self._search(branch, commit):
            batch = [
                artifact
                for artifact in found
                if artifact.id not in given
                and branch in (None, artifact.branch)
                and commit in (None, artifact.commit)
            ]
            given.update(artifact.id for artifact in batch)
            if batch:
                yield batch

    def _search(self, branch: str | None, commit: str | None) -> Iterator[list[Artifact]]:
        first = self._page(0) or []
        # GitHub lists the newest first, but does not promise to.
        in_order = all(a["id"] > b["id"] for a, b in pairwise(first))
        if in_order and not self._is_whole:
            yield self._trusted(first)
        if (branch or commit) and not self._is_whole:
            # Pull requests can bury a branch's artifact, so its latest runs are asked for theirs.
            covered = min(item.get("created_at") or "" for item in first) if in_order else None
            runs = self._runs(branch, commit, covered)
            for run_id in (runs or [])[:_RUNS_TO_ASK]:
                yield in_run(self._github, self._name, run_id)
            if runs is not None and len(runs) <= _RUNS_TO_ASK:
                return
        for number in count():
            if (page := self._page(number)) is None or self._is_whole:
                break
            if in_order:
                yield self._trusted(page)
        yield self._trusted(item for page in self._pages for item in page)

    def _page(self, number: int) -> list[dict[str, Any]] | None:
        if number == len(self._pages) and not self._is_whole:
            page, self._is_whole = next(self._source, ({"artifacts": []}, True))
            self._pages.append(page["artifacts"])
        return self._pages[number] if number < len(self._pages) else None

    def _runs(
        self, branch: str | None, commit: str | None, covered: str | None
    ) -> list[str] | None:
        """Those whose artifacts may lie before the time `covered`. None if that is not known."""
        query = {"branch": branch} if branch else {"head_sha": commit or ""}
        query |= {"created": f"<={covered}"} if covered else {}
        try:
            page, _ = next(self._github.pages("/actions/runs", needs=_PERMISSION, **query))
        except NotFound:
            return None
        own = [
            run["id"]
            for run in page["workflow_runs"]
            if (run.get("head_repository") or {}).get("id") == run["repository"]["id"]
        ]
        is_whole = page["total_count"] <= len(page["workflow_runs"])
        ids = list(map(str, sorted(own, reverse=True)))
        return ids if is_whole or len(ids) > _RUNS_TO_ASK else None

    def _trusted(self, items: Iterable[dict[str, Any]]) -> list[Artifact]:
        return _newest_first(filter(_is_from_own_repository, items), self._name)


def in_run(github: GitHub, name: str, run_id: str) -> list[Artifact]:
    path = f"/actions/runs/{run_id}/artifacts"
    return _newest_first(github.items(path, "artifacts", needs=_PERMISSION, name=name), name)


def download_artifact(github: GitHub, artifact: Artifact, folder: Path) -> SourceFile:
    """The artifact as GitHub stores it: a zip, or one raw file if it was not archived."""
    name = f"artifact:{artifact.name}"
    quotas.check_download(artifact.size, name)
    path = folder / "download"
    try:
        github.stream(
            f"/actions/artifacts/{artifact.id}/zip",
            lambda response: save_response(response, path, name, artifact.sha256),
            needs=_PERMISSION,
        )
    except Gone:
        raise NoArtifact(f"{name} has expired. Upload it again.", expired=True) from None
    except NotFound:
        raise Unavailable(f"{name} is listed but could not be downloaded. Run again.") from None
    return SourceFile(path, name, artifact.created)


def as_raw_file(download: SourceFile) -> SourceFile:
    """An artifact that was not archived is named after its file, extension included."""
    path = download.path.rename(download.path.with_name("file" + extension(download.name)))
    return SourceFile(path, download.name, download.uploaded)


def _is_from_own_repository(item: dict[str, Any]) -> bool:
    run = item.get("workflow_run") or {}
    return run.get("repository_id") is not None and (
        run.get("head_repository_id") == run["repository_id"]
    )


def _newest_first(items: Iterable[dict[str, Any]], name: str) -> list[Artifact]:
    # An upload during paging shifts the pages, so an id can come twice.
    artifacts = {item["id"]: _parse(item) for item in items if item["name"] == name}
    return sorted(artifacts.values(), key=lambda a: (a.created, a.id), reverse=True)


def _parse(item: dict[str, Any]) -> Artifact:
    run = item.get("workflow_run") or {}
    algorithm, _, digest = (item.get("digest") or "").partition(":")
    return Artifact(
        id=item["id"],
        name=item["name"],
        branch=run.get("head_branch"),
        run_id=str(run.get("id", "")),
        created=datetime.fromisoformat(item.get("created_at") or "1970-01-01T00:00:00Z"),
        expired=bool(item.get("expired")),
        size=item.get("size_in_bytes") or 0,
        sha256=digest.lower() if algorithm == "sha256" else None,
        commit=run.get("head_sha"),
    )
