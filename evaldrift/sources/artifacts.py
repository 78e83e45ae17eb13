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
from evaldrift.sources import limits
from evaldrift.sources.downloads import extension, save_response
from evaldrift.sources.path_or_url import ARTIFACT_PREFIX

_PERMISSION = "actions: read"
# With the first page of artifacts and the list of runs, this makes five requests.
_RUNS_TO_ASK = 3


class NoArtifact(Unavailable):
    """No trusted artifact has that name or, if `expired`, only expired ones do."""

    def __init__(self, message: str = "No such artifact.", *, expired: bool = False) -> None:
        super().__init__(message)
        self.expired = expired


@dataclass(frozen=True)
class Artifact:
    id: int
    name: str
    branch: str | None  # For a run on a tag, this is the tag.
    run_id: str
    created: datetime
    expired: bool
    size: int
    sha256: str | None
    commit: str | None = None


class Listing:
    """The artifacts of one name, requested from GitHub only as far as they are needed.

    Artifacts from forks are left out, since a fork can upload any name from a branch called main.
    """

    def __init__(self, github: GitHub, name: str) -> None:
        self._github = github
        self._name = name
        self._unread_pages = github.pages("/actions/artifacts", needs=_PERMISSION, name=name)
        self._pages: list[list[dict[str, Any]]] = []
        self._has_all_pages = False

    def batches(
        self, *, branch: str | None = None, commit: str | None = None
    ) -> Iterator[list[Artifact]]:
        """Yield the artifacts, newest first. Each batch may cost a request, so stop early."""
        seen: set[int] = set()
        for found in self._search(branch, commit):
            batch = [
                artifact
                for artifact in found
                if artifact.id not in seen
                and branch in (None, artifact.branch)
                and commit in (None, artifact.commit)
            ]
            seen.update(artifact.id for artifact in batch)
            if batch:
                yield batch

    def _search(self, branch: str | None, commit: str | None) -> Iterator[list[Artifact]]:
        """Yield the first page, then the artifacts of the latest runs, then every other page."""
        first_page = self._page(0) or []
        # GitHub lists the newest first, but does not promise to. If it did not, no page can be
        # used until all of them are read and sorted.
        in_order = all(a["id"] > b["id"] for a, b in pairwise(first_page))
        if in_order and not self._has_all_pages:
            yield self._trusted(first_page)

        if (branch or commit) and not self._has_all_pages:
            # Uploads from pull requests can push a branch's artifact many pages back, so it is
            # cheaper to ask the branch's latest runs for theirs.
            oldest_seen = None
            if in_order:
                oldest_seen = min(item.get("created_at") or "" for item in first_page)
            run_ids = self._run_ids(branch, commit, oldest_seen)
            if run_ids is not None:
                for run_id in run_ids[:_RUNS_TO_ASK]:
                    yield in_run(self._github, self._name, run_id)
                if len(run_ids) <= _RUNS_TO_ASK:
                    return

        for number in count():
            page = self._page(number)
            if page is None or self._has_all_pages:
                break
            if in_order:
                yield self._trusted(page)
        yield self._trusted(item for page in self._pages for item in page)

    def _page(self, number: int) -> list[dict[str, Any]] | None:
        if number == len(self._pages) and not self._has_all_pages:
            page, self._has_all_pages = next(self._unread_pages, ({"artifacts": []}, True))
            self._pages.append(page["artifacts"])
        return self._pages[number] if number < len(self._pages) else None

    def _run_ids(
        self, branch: str | None, commit: str | None, created_by: str | None
    ) -> list[str] | None:
        """Return this repository's runs of the branch or commit up to a time, newest first.

        Return None if GitHub does not list them, or if a short list might not be all of them.
        """
        query = {"branch": branch} if branch else {"head_sha": commit or ""}
        if created_by:
            query["created"] = f"<={created_by}"
        try:
            page, _ = next(self._github.pages("/actions/runs", needs=_PERMISSION, **query))
        except NotFound:
            return None
        own_ids = [
            run["id"]
            for run in page["workflow_runs"]
            if (run.get("head_repository") or {}).get("id") == run["repository"]["id"]
        ]
        has_all_runs = page["total_count"] <= len(page["workflow_runs"])
        if not has_all_runs and len(own_ids) <= _RUNS_TO_ASK:
            return None
        return [str(run_id) for run_id in sorted(own_ids, reverse=True)]

    def _trusted(self, items: Iterable[dict[str, Any]]) -> list[Artifact]:
        return _newest_first(filter(_is_from_own_repository, items), self._name)


def in_run(github: GitHub, name: str, run_id: str) -> list[Artifact]:
    path = f"/actions/runs/{run_id}/artifacts"
    return _newest_first(github.items(path, "artifacts", needs=_PERMISSION, name=name), name)


def download_artifact(github: GitHub, artifact: Artifact, folder: Path) -> SourceFile:
    """Download the artifact as GitHub stores it: a zip, or one file if it was not archived."""
    name = ARTIFACT_PREFIX + artifact.name
    limits.check_download(artifact.size, name)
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
    """Give an artifact that was not archived its extension, which is the end of its name."""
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
    return sorted(
        artifacts.values(), key=lambda artifact: (artifact.created, artifact.id), reverse=True
    )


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
