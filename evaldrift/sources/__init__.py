"""Turning a path, a URL or `artifact:NAME` into local files that the readers can open."""

from evaldrift.sources.addresses import ARTIFACT, is_artifact, is_remote, is_url
from evaldrift.sources.artifacts import Artifact, NoArtifact
from evaldrift.sources.fetch import Sources

__all__ = ["ARTIFACT", "Artifact", "NoArtifact", "Sources", "is_artifact", "is_remote", "is_url"]
