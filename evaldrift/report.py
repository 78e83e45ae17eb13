"""The one result of a run. report.json is this, field for field.

Strings are plain text in which `backticks` mark names and users' words. Renderers escape them.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

SCHEMA_VERSION = 1
GENERATOR_METRICS = ("faithfulness", "support", "answer_relevance", "answered")


class Status(StrEnum):
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"
    UNKNOWN = "unknown"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Check:
    name: str
    group: str
    title: str
    status: Status
    detail: str
    value: float | None = None
    limit: float | None = None
    value_text: str = ""
    limit_text: str = ""
    next_step: str | None = None
    cluster: str | None = None
    essential: bool = False  # if this is unknown, the run could not judge
    blocking: bool = True  # named by `fail-on`
    waiver: str | None = None  # the YAML that would excuse this red
    waived: str | None = None  # the reason and expiry that did
    accepted: bool = False  # by `accept-regression`, whose reason is then in `waived`


@dataclass(frozen=True)
class Interval:
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Topic:
    name: str
    share: float
    eval_n: int
    prod_rows: list[int]
    examples: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Bar:
    label: str
    eval_share: float
    prod_share: float


@dataclass(frozen=True)
class MapCell:
    column: int
    row: int
    eval_n: int
    prod_n: int
    topic: int | None  # position in `topics`, if most of the cell's traffic belongs to one


@dataclass(frozen=True)
class Drift:
    verdict: str
    eval_n: int
    prod_n: int
    prod_total: int  # the queries that `prod_n` was sampled from
    overlap: float | None = None
    uncovered: Interval | None = None
    jaccard: float | None = None
    jaccard_without_drift: float | None = None
    centroid_distance: float | None = None
    length_distance: float | None = None
    intent_distance: float | None = None
    topics: list[Topic] = field(default_factory=list)
    retired_topics: list[Topic] = field(default_factory=list)
    charts: dict[str, list[Bar]] = field(default_factory=dict)
    map: list[MapCell] = field(default_factory=list)


@dataclass(frozen=True)
class Cluster:
    name: str
    n: int
    ids: list[str]
    scored: int
    score: float | None
    paired: int
    baseline: float | None  # on the paired queries, as is `delta`
    delta: float | None
    delta_low: float | None
    delta_high: float | None
    detectable_drop: float | None
    status: Status


@dataclass(frozen=True)
class QueryNote:
    id: str
    query: str | None  # only for rows of the eval set
    cluster: str | None
    score: float | None
    baseline: float | None


@dataclass(frozen=True)
class Weighted:
    mean: float
    low: float
    high: float
    unspoken_share: float


@dataclass(frozen=True)
class Gate:
    metric: str
    n: int
    scored: int
    missing: int
    unjudged: int
    mean: float | None
    baseline_mean: float | None
    delta: float | None
    min_score: float
    max_drop: float
    drop_rule: str
    clusters: list[Cluster]
    small_clusters: Cluster | None
    worst: list[QueryNote]
    added: list[QueryNote]
    edited: list[QueryNote]
    removed: list[QueryNote]
    weighted_mean: float | None = None
    weighted: Weighted | None = None


@dataclass(frozen=True)
class Unsupported:
    id: str
    sentence: str


@dataclass(frozen=True)
class Diagnosis:
    cluster: str
    context_recall: float | None
    faithfulness: float | None
    layer: str | None  # "retrieval" or "generator"
    advice: str
    unsupported: list[Unsupported]


@dataclass(frozen=True)
class Generation:
    judge: str
    caveat: str | None
    n: int
    scored: int
    refused: int
    faithfulness: float | None
    answer_relevance: float | None
    context_recall: float | None
    context_precision: float | None
    diagnosis: list[Diagnosis]


@dataclass(frozen=True)
class Reranker:
    n: int
    baseline: float | None = None
    latest: float | None = None
    drop: float | None = None
    began: str | None = None
    earlier_dip: str | None = None


@dataclass(frozen=True)
class InputNote:
    setting: str
    format: str
    fields: dict[str, str]
    records: int
    count: int
    skipped: dict[str, int]
    first_time: str | None
    last_time: str | None
    repeat_share: float | None


@dataclass(frozen=True)
class Report:
    name: str
    date: str
    status: Status
    exit_code: int
    headline: str
    answers: list[str] = field(default_factory=list)  # can I trust the score, can I ship
    next_steps: list[str] = field(default_factory=list)
    error: str | None = None
    checks: list[Check] = field(default_factory=list)
    drift: Drift | None = None
    gate: Gate | None = None
    other_gates: list[Gate] = field(default_factory=list)
    generation: Generation | None = None
    reranker: Reranker | None = None
    inputs: list[InputNote] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)
    run_url: str | None = None
    schema_version: int = SCHEMA_VERSION

    @property
    def gates(self) -> list[Gate]:
        return [self.gate, *self.other_gates] if self.gate else []
