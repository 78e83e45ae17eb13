"""The settings that the gate obeys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

EVERY_METRIC = "*"


@dataclass(frozen=True)
class GateOptions:
    """Each is filled from the setting of its name."""

    metric: Sequence[str] | None = None
    min_score: Mapping[str, float] | None = None
    max_drop: Mapping[str, float] = field(default_factory=dict)
    drop_rule: str = "auto"
    clusters: int = 5
    min_cluster_size: int = 5
    max_unscored: float = 0
    score_field: str | None = None
    judge: str | None = None
    model: str = ""
    show_examples: bool = False
