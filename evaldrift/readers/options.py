"""The settings that say how to read an input."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from evaldrift.metrics import FEEDBACK


@dataclass(frozen=True)
class ReadOptions:
    """Each `*_field` is a path expression, or a comma list of alternatives."""

    query_field: str | None = None
    id_field: str | None = None
    time_field: str | None = None
    label_field: str | None = None
    cluster_field: str | None = None
    score_field: str | None = None
    reranker_field: str | None = None
    user_field: str | None = None
    conversation_field: str | None = None
    feedback_field: str | None = None
    where: str | None = None
    strip_pattern: str | None = None
    date_order: str | None = None  # "dmy" or "mdy"
    variant: str | None = None
    metric: tuple[str, ...] | None = None  # These are read even if named like a cost or a time.
    score_range: Mapping[str, tuple[float, float]] | None = None

    @property
    def feedback_range(self) -> tuple[float, float] | None:
        return (self.score_range or {}).get(FEEDBACK)

    def named_fields(self) -> list[str]:
        settings = (value for name, value in vars(self).items() if name.endswith("_field"))
        return [path for setting in settings for path in alternatives(setting)]


def alternatives(setting: str | None) -> list[str]:
    return [path.strip() for path in (setting or "").split(",") if path.strip()]
