"""The settings that the gate obeys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# The key of a limit that was given without a metric's name.
EVERY_METRIC = "*"


@dataclass(frozen=True)
class Drop:
    """How far a score may fall, as `max-drop` gives it."""

    amount: float
    relative: bool = False  # a share of the earlier score

    def allowed(self, before: float | None) -> float:
        return self.amount * abs(before or 0) if self.relative else self.amount


@dataclass(frozen=True)
class GateOptions:
    """Each field is filled from the setting of its name."""

    metric: Sequence[str] | None = None
    min_score: Mapping[str, float] | None = None
    max_drop: Mapping[str, Drop] | None = None
    score_range: Mapping[str, tuple[float, float]] | None = None
    lower_is_better: Mapping[str, bool] | None = None
    drop_rule: str = "auto"
    clusters: int = 5
    min_cluster_size: int = 5
    max_unscored: float = 0
    score_field: str | None = None
    judge: str | None = None
    model: str = ""
    given: frozenset[str] = frozenset()  # the names of the settings that the user set
    show_examples: bool = False
