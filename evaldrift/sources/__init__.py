"""Paths, URLs and artifacts in, local files out."""

from evaldrift.sources.artifacts import Artifact, NoArtifact
from evaldrift.sources.fetch import Sources

__all__ = ["Artifact", "NoArtifact", "Sources"]
