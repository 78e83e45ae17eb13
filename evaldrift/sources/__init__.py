"""Turning a path, a URL or `artifact:NAME` into local files that the readers can open."""

from evaldrift.sources.artifacts import Artifact, NoArtifact
from evaldrift.sources.fetch import Sources
from evaldrift.sources.path_or_url import ARTIFACT_PREFIX, is_artifact, is_remote, is_url

__all__ = [
    "ARTIFACT_PREFIX",
    "Artifact",
    "NoArtifact",
    "Sources",
    "is_artifact",
    "is_remote",
    "is_url",
]
