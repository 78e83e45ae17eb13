"""The one result of a run. report.json is this, field for field.

Strings are plain text in which `backticks` mark names and users' words. Renderers escape them.
"""

from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum, StrEnum, auto
from typing import Any

SCHEMA_VERSION = 1
EVERYTHING, SMALL_CLUSTERS = "all queries", "small clusters"
# Past this, figures differ with the order of summation and with what was cached.
_DECIMALS = 7


class Status(StrEnum):
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"
    UNKNOWN = "unknown"
    SKIPPED = "skipped"

    @property
    def severity(self) -> int:
        """The one order of statuses: a higher number is worse."""
        order = [Status.SKIPPED, Status.PASS, Status.WARN, Status.UNKNOWN, Status.FAIL]
        return order.index(self)

    @property
    def needs_attention(self) -> bool:
        return self.severity > Status.PASS.severity


@dataclass(frozen=True)
class Identity:
    """Which check this is. Decisions rest on these fields; the name is only for people."""

    group: str
    kind: str
    metric: str | None = None
    cluster: str | None = None
    part: str | None = None  # in place of a cluster: the aggregate, or an aspect such as age

    @property
    def names(self) -> list[str]:
        """What a waiver or `fail-on` may call it, from its group down to its own name."""
        path = list(filter(None, [self.kind, self.metric, self.cluster or self.part]))
        return [self.group, *("/".join(path[: n + 1]) for n in range(len(path)))]


EVERY_CHECK = Identity("all", "all")


class Cause(Enum):
    """Why a check could not be measured, where that decides what happens to the run."""

    INPUT_UNAVAILABLE = auto()  # an input or the state is missing, empty or unreachable
    JUDGE_UNAVAILABLE = auto()  # Claude was asked for, and there is no key
    TOO_FEW_SCORED = auto()
    BASELINE_UNUSABLE = auto()  # the `baseline` file lacks the metric
    NOT_COMPARABLE = auto()  # the eval set or its scoring changed since the baseline
    NO_BASELINE = auto()  # one was expected, but a first run looks the same


@dataclass(frozen=True)
class Excuse:
    """What let a failing check through: a waiver, or `accept-regression`."""

    text: str  # the reason, and a waiver's expiry
    is_acceptance: bool = False


@dataclass(frozen=True)
class Check:
    identity: Identity
    title: str
    status: Status
    detail: str
    value: float | None = None
    limit: float | None = None
    value_text: str = ""
    limit_text: str = ""
    next_step: str | None = None
    headline: str | None = None  # what the report's title says if this is the worst check
    cause: Cause | None = None
    against: str | None = None  # what a regression check compared with: "baseline" or "anchor"
    # `policy.decide` fills in the rest.
    blocking: bool = True  # whether `fail-on` names it
    excuse: Excuse | None = None
    waiver: str | None = None  # the YAML that would excuse this red

    @property
    def name(self) -> str:
        return self.identity.names[-1]

    @property
    def group(self) -> str:
        return self.identity.group

    @property
    def cluster(self) -> str | None:
        return self.identity.cluster

    @property
    def essential(self) -> bool:
        """Whether the run cannot be judged without this check, whatever `on-unknown` says."""
        return self.cause not in (None, Cause.NO_BASELINE)

    @property
    def waived(self) -> str | None:
        return self.excuse.text if self.excuse else None

    @property
    def accepted(self) -> bool:
        return self.excuse is not None and self.excuse.is_acceptance


# The attributes of a check that report.json holds, in its order.
WRITTEN_OF_CHECK = (
    "name",
    "group",
    "title",
    "status",
    "detail",
    "value",
    "limit",
    "value_text",
    "limit_text",
    "next_step",
    "cluster",
    "essential",
    "blocking",
    "waiver",
    "waived",
    "accepted",
    "against",
)


def unknown_group(
    group: str, title: str, why: str, cause: Cause = Cause.INPUT_UNAVAILABLE
) -> Check:
    """Return the one check that stands for a whole group, when none of it could be measured."""
    return Check(Identity(group, group), title, Status.UNKNOWN, why, cause=cause)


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
class Nearby:
    id: str
    query: str | None


@dataclass(frozen=True)
class Entry:
    """One of production's topics."""

    name: str
    share: float  # of the traffic in scope or, if it is out of scope, of all traffic
    status: str  # covered, missing or out_of_scope
    eval_ids: list[str]
    prod_rows: list[int]
    nearest: list[Nearby]
    ruled: bool  # by the `scope` file
    rising: bool | None
    examples: list[str]
    eval_score: float | None = None
    rated: int | None = None
    rated_good: float | None = None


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
    ledger: list[Entry] = field(default_factory=list)
    scattered: float | None = None  # uncovered, but in no topic
    interval_level: float | None = None
    out_of_scope: float | None = None  # of all traffic
    excused: float | None = None  # of all traffic: what `scope` keeps from counting as uncovered
    scope: str | None = None  # a hash of its phrases
    unknown_because: str | None = None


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
    anchor_delta: float | None = None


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
    unspoken_share: float  # of traffic: uncovered, or nearest to unscored eval queries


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
    min_score: float | None  # a ceiling where lower is better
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
    anchor_mean: float | None = None
    anchor_delta: float | None = None
    lower_is_better: bool = False
    raw_units: bool = False  # the figures are not on a scale of 0 to 1
    trials: float = 1.0  # results per query
    score_range: list[float] | None = None  # what was mapped to 0–1


@dataclass(frozen=True)
class Lead:
    """How far a system is ahead of the leader, paired by query. Negative is behind."""

    delta: float
    low: float | None
    high: float | None
    wins: int
    losses: int
    ties: int


@dataclass(frozen=True)
class System:
    name: str
    mean: float
    weighted_mean: float | None
    against_leader: Lead | None
    best_in: list[str]  # clusters
    other_means: dict[str, float | None]  # of the metrics that do not decide


@dataclass(frozen=True)
class ClusterMeans:
    name: str
    n: int
    means: list[float]  # in the order of `systems`


@dataclass(frozen=True)
class Comparison:
    winner: str | None
    systems: list[System]  # best first
    metric: str
    n: int
    clusters: list[ClusterMeans]
    lower_is_better: bool
    raw_units: bool
    unweighted_leader: str  # differs from the first system when traffic changes the order
    more_queries: int | None  # about how many more would tell the first two apart


@dataclass(frozen=True)
class Unsupported:
    id: str
    sentence: str
    passage: str | None = None  # what it was checked against, unless that was every context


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
class Correlation:
    """Across covered topics, of the eval score with the share rated good. The interval is 95%."""

    r: float
    low: float
    high: float
    topics: int


@dataclass(frozen=True)
class Faithfulness:
    scored: int
    mean: float | None


@dataclass(frozen=True)
class ProductionAnswers:
    judge: str
    n: int
    overall: Faithfulness
    covered: Faithfulness
    uncovered: Faithfulness
    short: Faithfulness
    long: Faithfulness
    short_words: int  # the most that a short query has
    eval_set: float | None


@dataclass(frozen=True)
class Satisfaction:
    rated: int  # of the `drift.prod_n` queries
    overall: float | None = None  # the share rated good, as are the next two
    covered: float | None = None
    uncovered: float | None = None
    correlation: Correlation | None = None
    blind_spots: list[str] = field(default_factory=list)
    answers: ProductionAnswers | None = None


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


@dataclass(frozen=True, repr=False)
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
    comparison: Comparison | None = None
    satisfaction: Satisfaction | None = None
    # The Python API fills this in, so that a report can show itself without knowing a renderer.
    summary: str = field(default="", metadata={"written": False})

    @property
    def gates(self) -> list[Gate]:
        return [self.gate, *self.other_gates] if self.gate else []

    def to_dict(self) -> dict[str, Any]:
        """What report.json holds."""
        return as_written(self)

    def to_markdown(self) -> str:
        """The job summary."""
        return self.summary

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def __repr__(self) -> str:
        return f"<Report: exit code {self.exit_code}. {self.headline}>"


@dataclass(frozen=True)
class Standing:
    verdict: str
    overlap: float | None
    uncovered: Interval | None


@dataclass(frozen=True)
class Pick:
    """A production query to label. Its texts are masked."""

    query: str
    topic: str | None
    share: float | None  # its topic's, of traffic
    logged_answer: str | None
    logged_ids: list[str] | None


@dataclass(frozen=True)
class Proposal:
    """What `refresh` picked, and the eval set's standing without and with it."""

    picks: list[Pick]
    before: Standing
    after: Standing
    notes: list[str] = field(default_factory=list)

    @property
    def queries(self) -> list[str]:
        return [pick.query for pick in self.picks]


def as_written(value: Any) -> Any:
    """Turn a report, or a part of one, into the plain values that report.json holds."""
    if isinstance(value, Check):
        return {name: as_written(getattr(value, name)) for name in WRITTEN_OF_CHECK}
    if is_dataclass(value):
        written = (item.name for item in fields(value) if item.metadata.get("written", True))
        return {name: as_written(getattr(value, name)) for name in written}
    if isinstance(value, dict):
        return {key: as_written(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_written, value))
    if isinstance(value, StrEnum):
        return value.value
    return round(float(value), _DECIMALS) + 0.0 if isinstance(value, float) else value
