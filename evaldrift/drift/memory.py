"""What the state remembers of a product's traffic, from one run to the next.

It holds no query, and no vector finer than a mean of ten (`query_means.py`). The fields of these
types are keys of state.json, and cannot be renamed. `following.py` says how a run uses them.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evaldrift.models.vectors import nearest, unit
from evaldrift.report import NewTraffic

# The means are stored as base64, so these bytes take about 300 kB of the state.
_MOST_BYTES = 200_000


@dataclass(frozen=True)
class QueryMean:
    """The mean embedding of ten or more queries.

    It never changes once it is stored: the difference between two versions would be a finer vector.
    """

    values: bytes  # one signed byte for each dimension
    scale: float
    rows: int  # the traffic that it stands for
    topic: int  # a position in `TrafficMemory.topics`
    best_fit: float  # of any eval query to it, when its topic was last judged


@dataclass(frozen=True)
class RememberedTopic:
    name: str | None  # None in a memory that serves one run, where only new topics need a name
    chance_missing: float  # over one half means missing
    theme: str | None = None
    first_seen: str | None = None  # a date; None if it was always there
    is_new: bool = False  # whether it came after `TrafficMemory.since`
    lost_eval_queries: bool = False  # since `scope` was last edited; it ends a `covered` ruling


@dataclass(frozen=True)
class RememberedKind:
    name: str
    share: float  # of the traffic that the memory began with
    first_seen: str | None = None  # the date from which it was far commoner, and untested


@dataclass(frozen=True)
class Calibration:
    """How familiar unchanged traffic is. That depends on the means, and on the size of a batch."""

    means: int  # it holds for so many of the past's means, from the first
    queries: int  # how many it was measured on
    batch_sizes: list[int]  # ascending
    cutoffs: list[list[float]]  # for each size, low quantiles of familiarity


@dataclass(frozen=True)
class Week:
    date: str
    uncovered: float
    themes: dict[str, float]  # each theme's share of traffic


@dataclass(frozen=True)
class TrafficMemory:
    shared_part: list[float]  # of all this product's queries; fixed, so that fits can be compared
    calibration: Calibration
    began: str  # the date of the first traffic that it holds
    since: str  # the date from which traffic counts as new
    means: list[QueryMean] = field(default_factory=list)
    topics: list[RememberedTopic] = field(default_factory=list)
    kinds: list[RememberedKind] = field(default_factory=list)
    model: list[float] = field(default_factory=list)  # the start of a fixed sentence's embedding
    eval_digest: str = ""
    scope_digest: str | None = None
    # These two tell which rows of a later log the means were already made from.
    until: float | None = None  # epoch seconds
    row_digests: list[str] = field(default_factory=list)
    new: NewTraffic | None = None  # as last measured
    scattered_new_since: str | None = None  # when new traffic outside `topics` was first found
    verdict: str | None = None
    weeks: list[Week] = field(default_factory=list)  # oldest first

    @cached_property
    def origin(self) -> np.ndarray:
        return np.array(self.shared_part, dtype=np.float32)

    @cached_property
    def placed_means(self) -> np.ndarray:
        values = np.array([np.frombuffer(mean.values, np.int8) for mean in self.means])
        scales = np.array([[mean.scale] for mean in self.means], dtype=np.float32)
        return self.place(values * scales)

    @cached_property
    def mean_topic(self) -> np.ndarray:
        return np.array([mean.topic for mean in self.means])

    @cached_property
    def came_later(self) -> np.ndarray:
        """Flags the topics that were not always there."""
        return np.array([topic.first_seen is not None for topic in self.topics])

    @cached_property
    def is_in_past(self) -> np.ndarray:
        """Flags the means of topics that were always there. They are what new traffic is not."""
        return ~self.came_later[self.mean_topic]

    @property
    def room(self) -> int:
        """How many more means fit in the state."""
        return most_means(len(self.origin)) - len(self.means)

    def place(self, vectors: np.ndarray) -> np.ndarray:
        """Make embeddings comparable with `placed_means`."""
        return unit(vectors - self.origin)

    def best_fits(self, evals: np.ndarray) -> np.ndarray:
        """Return, for each mean, its similarity to the nearest of these eval queries."""
        return nearest(self.placed_means, self.place(evals), 1)[1][:, 0]


def most_means(dimensions: int) -> int:
    return _MOST_BYTES // max(dimensions, 384)


def stored_mean(vector: np.ndarray, rows: int, topic: int, best_fit: float) -> QueryMean:
    scale = float(f"{max(float(np.abs(vector).max()), 1e-9) / 127:.4g}")
    values = np.clip(np.round(vector / scale), -127, 127).astype(np.int8)
    return QueryMean(values.tobytes(), scale, rows, topic, round(best_fit, 3))
