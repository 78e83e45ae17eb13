"""Paths, URLs and artifacts in, local files out."""

from evaldrift.sources.addresses import is_url
from evaldrift.sources.artifacts import Artifact, NoArtifact
from evaldrift.sources.fetch import ARTIFACT, Sources

__all__ = ["ARTIFACT", "Artifact", "NoArtifact", "Sources", "is_url"]
