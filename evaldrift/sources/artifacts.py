"""Listing and downloading a repository's workflow artifacts."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from evaldrift.errors import Unavailable
from evaldrift.github.client import GitHub, Gone, NotFound
from evaldrift.records import SourceFile
from evaldrift.sources import quotas
from evaldrift.sources.urls import extension, save_response

_PERMISSION = "actions: read"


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


def in_repository(github: GitHub, name: str) -> list[Artifact]:
    """Newest first. A fork can upload any name from a branch called main, so forks are left out."""
    listed = github.items("/actions/artifacts", "artifacts", needs=_PERMISSION, name=name)
    return _newest_first(filter(_is_from_own_repository, listed), name)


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
    )
