"""The types that hold the result of a run. report.json is a `Report`, field for field.

Strings are plain text in which `backticks` mark names and users' words. Renderers escape them.
"""

import math
from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum, StrEnum, auto
from typing import Any

from evaldrift.wording import is_numbered_name, percent, queries, quoted

SCHEMA_VERSION = 1
# These stand in a check's name where a cluster's name would.
EVERYTHING, SMALL_CLUSTERS = "all queries", "small clusters"
MUST_PASS = "must-pass"
# Past this, figures differ with the order of summation and with what was cached.
_DECIMALS = 7


class Status(StrEnum):
    """How a check came out. `unknown` was wanted but not measurable; `skipped` does not apply."""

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

    group: str  # such as drift, floor or regression
    kind: str  # such as overlap; a score's own check has its group as its kind
    metric: str | None = None
    cluster: str | None = None
    part: str | None = None  # in place of a cluster: the aggregate, or an aspect such as age

    @property
    def names(self) -> list[str]:
        """What a waiver or `fail-on` may call it, from its group down to its own name."""
        path = [step for step in (self.kind, self.metric, self.cluster or self.part) if step]
        prefixes = ["/".join(path[:length]) for length in range(1, len(path) + 1)]
        return [self.group, *prefixes]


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
    """What let a failing check through: a waiver, or an acceptance of the fall."""

    text: str  # the reason, and a waiver's expiry
    is_acceptance: bool = False


@dataclass(frozen=True)
class Fall:
    """What a regression check compared: mean scores, or numbers of queries."""

    before: float
    after: float
    sign: int = 1  # −1 where lower is better
    slack: float = 0.0  # how far another run of the same system may be from these levels


@dataclass(frozen=True)
class Check:
    """One measurement held against its limit, with the sentences that explain it."""

    identity: Identity
    title: str  # what a table calls it
    status: Status
    detail: str  # what was found, in whole sentences
    value: float | None = None
    limit: float | None = None
    value_text: str = ""  # `value` as it is shown, with its unit
    limit_text: str = ""
    next_step: str | None = None  # what the user should do about it
    headline: str | None = None  # what the report's title says if this is the worst check
    cause: Cause | None = None
    against: str | None = None  # what a regression check compared with: "baseline" or "anchor"
    fall: Fall | None = None
    # `policy.decide` fills in the rest.
    blocking: bool = True  # whether `fail-on` names it
    excuse: Excuse | None = None
    waiver: str | None = None  # the YAML that would excuse this failure
    in_error: bool = False  # whether the report's `error` already gives its detail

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
    def size_of_breach(self) -> float:
        """How far the value is from its limit, so that breaches of any metrics can be ranked."""
        if self.value is None or self.limit is None:
            return 0.0
        if self.identity.kind == MUST_PASS:
            return math.inf  # The team has said that these matter most.
        scale = max(abs(self.fall.before if self.fall else self.limit), 1)
        # All queries come before a cluster, unless the cluster is over twice as bad.
        weight = 1 if self.cluster else 2
        return round(weight * abs(self.value - self.limit) / scale, 6)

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
    """A share of traffic, with the ends of its confidence interval."""

    share: float
    low: float
    high: float


@dataclass(frozen=True)
class OneSidedTopic:
    """A topic that only one side has: production if it is missing, the eval set if retired."""

    name: str
    share: float
    eval_n: int  # the number of its eval queries
    prod_rows: list[int]  # the positions of its production queries
    examples: list[str] = field(default_factory=list)  # only with `show-examples`


@dataclass(frozen=True)
class Bar:
    """The share of each side's queries that have one intent, or one range of lengths."""

    label: str
    eval_share: float
    prod_share: float


@dataclass(frozen=True)
class Nearby:
    """An eval query that is close to a topic."""

    id: str
    query: str | None


@dataclass(frozen=True)
class LedgerTopic:
    """One of production's topics."""

    name: str
    share: float  # of the traffic in scope or, if it is out of scope, of all traffic
    status: str  # covered, missing or out_of_scope
    eval_ids: list[str]
    prod_rows: list[int]
    nearest: list[Nearby]
    ruled: bool  # by the `scope` file
    rising: bool | None  # whether its share of traffic is growing
    examples: list[str]
    eval_score: float | None = None
    rated: int | None = None  # how many of its queries have a rating
    rated_good: float | None = None  # the share of those that are rated good
    theme: str | None = None  # None if it is out of scope
    first_seen: str | None = None  # the date on which it began; None if it was always there
    ruled_by_claude: bool = False


@dataclass(frozen=True)
class QueryKind:
    """A way of asking, such as a comparison or a language, whatever the subject."""

    name: str
    share: float  # of the traffic in scope or, if it is out of scope, of all traffic
    eval_share: float
    status: str  # covered, missing or out_of_scope
    eval_n: int
    ruled: bool  # by the `scope` file
    examples: list[str]  # of a missing kind, and only with `show-examples`
    first_seen: str | None = None  # the date on which it began; None if it was always there
    eval_score: float | None = None
    rated: int | None = None  # how many of its queries have a rating
    rated_good: float | None = None  # the share of those that are rated good


@dataclass(frozen=True)
class ThemeShare:
    date: str
    share: float


@dataclass(frozen=True)
class Theme:
    """A group of related topics."""

    name: str
    share: float  # of the traffic in scope, as is the next
    uncovered: float  # the sum of its missing topics
    eval_n: int  # the eval queries that are nearest to one of its topics, and cover it
    first_seen: str | None = None  # that of its earliest topic, if all of them are new
    over_time: list[ThemeShare] = field(default_factory=list)  # oldest first; for large themes


@dataclass(frozen=True)
class NewTraffic:
    """The share of traffic that the product did not have before `since`, with a 90% interval."""

    share: float
    low: float
    high: float
    since: str  # a date


@dataclass(frozen=True)
class Drift:
    """How well the eval set represents production."""

    verdict: str  # fresh, aging, stale, rotting or unknown
    eval_n: int
    prod_n: int
    prod_total: int  # the queries that `prod_n` was sampled from
    overlap: float | None = None  # from 0 to 1; the verdict is read from it
    uncovered: Interval | None = None  # the traffic that no eval query tests
    jaccard: float | None = None  # the overlap of the two sides' words
    jaccard_without_drift: float | None = None  # what `jaccard` would be by sampling alone
    centroid_distance: float | None = None
    length_distance: float | None = None
    intent_distance: float | None = None
    topics: list[OneSidedTopic] = field(default_factory=list)  # missing from the eval set
    retired_topics: list[OneSidedTopic] = field(default_factory=list)  # no longer asked about
    charts: dict[str, list[Bar]] = field(default_factory=dict)  # under "intent" and "length"
    ledger: list[LedgerTopic] = field(default_factory=list)  # all of production's topics
    scattered: float | None = None  # uncovered, but in no topic; it includes the missing kinds
    interval_level: float | None = None  # the confidence level of `uncovered`
    out_of_scope: float | None = None  # of all traffic
    excused: float | None = None  # of all traffic: what `scope` keeps from counting as uncovered
    scope: str | None = None  # a hash of its phrases
    unknown_because: str | None = None  # why there is no verdict
    explanation: str | None = None  # what the share alone does not say about the verdict
    new: NewTraffic | None = None  # None when there is no earlier traffic to compare with
    untested_new: float | None = None  # the part of `uncovered` that the past did not have
    uncovered_before: float | None = None  # as last measured on an earlier day
    themes: list[Theme] = field(default_factory=list)  # the most uncovered first
    expires: str | None = None  # the date by which the eval set is expected to be Stale
    expires_earliest: str | None = None  # this and the next are the range of that date
    expires_latest: str | None = None
    kinds: list[QueryKind] = field(default_factory=list)  # the busiest first
    model: str | None = None  # that embedded the queries; None if the user brought vectors

    @property
    def missing_kinds(self) -> list[QueryKind]:
        return [kind for kind in self.kinds if kind.status == "missing"]


@dataclass(frozen=True)
class Cluster:
    """The scores of one group of eval queries, on one metric."""

    name: str
    n: int
    ids: list[str]
    scored: int  # how many of the `n` queries have a score
    score: float | None
    paired: int  # how many can be compared with the baseline
    baseline: float | None  # on the paired queries, as is `delta`
    delta: float | None
    delta_low: float | None  # this and the next are the interval of `delta`
    delta_high: float | None
    detectable_drop: float | None  # the smallest drop that could be told from noise
    status: Status
    anchor_delta: float | None = None  # the change against the anchor


@dataclass(frozen=True)
class Answers:
    """The start of a query's answers, masked."""

    before: str | None  # None if the baseline does not hold it
    now: str
    reference: str | None


@dataclass(frozen=True)
class QueryNote:
    """An eval query that is listed for its score, or because it was added, edited or removed."""

    id: str
    query: str | None  # only for rows of the eval set
    cluster: str | None
    score: float | None
    baseline: float | None
    what_changed: str | None = None  # such as where its relevant document went
    answers: Answers | None = None  # only with `show-examples`
    withheld_answers: Answers | None = field(default=None, metadata={"written": False})


@dataclass(frozen=True)
class Slice:
    """Alike eval queries that fell together, or score low together, by more than chance gives."""

    name: str
    ids: list[str]
    change: float | None  # None if it is a slice of low scores, as is `baseline`
    score: float
    baseline: float | None
    traffic_share: float | None  # the production queries that are nearest to these
    worst: list[QueryNote]

    @property
    def subject(self) -> str:
        """How a sentence names it."""
        text = queries(len(self.ids), "alike ")
        if not is_numbered_name(self.name):
            text = f"{queries(len(self.ids))} about {quoted(self.name, 60)}"
        if self.traffic_share:
            text += f" ({percent(self.traffic_share)} of traffic)"
        return text


@dataclass(frozen=True)
class Weighted:
    """The eval score with each query weighted by the traffic it covers, and its interval."""

    mean: float
    low: float
    high: float
    unspoken_share: float  # of traffic: uncovered, or nearest to unscored eval queries


@dataclass(frozen=True)
class Gate:
    """The release gate's figures for one metric."""

    metric: str
    n: int
    scored: int
    missing: int  # eval queries that are not in the results
    unjudged: int
    mean: float | None
    baseline_mean: float | None
    delta: float | None  # the change against the baseline
    min_score: float | None  # a ceiling where lower is better
    max_drop: float
    drop_rule: str
    clusters: list[Cluster]
    small_clusters: Cluster | None  # those too small to gate alone, pooled
    worst: list[QueryNote]  # the worst-hit queries
    added: list[QueryNote]  # this and the next two are since the baseline
    edited: list[QueryNote]
    removed: list[QueryNote]
    weighted_mean: float | None = None
    weighted: Weighted | None = None
    anchor_mean: float | None = None  # the anchor is an older baseline that catches slow declines
    anchor_delta: float | None = None
    lower_is_better: bool = False
    raw_units: bool = False  # the figures are not on a scale of 0 to 1
    trials: float = 1.0  # results per query
    score_range: list[float] | None = None  # what was mapped to 0–1
    is_ready: bool = False  # the results brought these scores
    slices: list[Slice] = field(default_factory=list)  # the worst first
    must_pass: list[QueryNote] = field(default_factory=list)  # high-stakes queries that broke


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
    """One of the systems that `compare` ranks."""

    name: str
    mean: float
    weighted_mean: float | None
    against_leader: Lead | None  # None for the leader itself
    best_in: list[str]  # clusters
    other_means: dict[str, float | None]  # of the metrics that do not decide


@dataclass(frozen=True)
class ClusterMeans:
    """Every compared system's mean score on one cluster."""

    name: str
    n: int
    means: list[float]  # in the order of `systems`


@dataclass(frozen=True)
class Comparison:
    """What `compare` found."""

    winner: str | None  # None if the lead is noise or is `blocked`, or the eval set is Rotting
    systems: list[System]  # best first
    metric: str
    n: int
    clusters: list[ClusterMeans]
    lower_is_better: bool
    raw_units: bool
    unweighted_leader: str  # differs from the first system when traffic changes the order
    more_queries: int | None  # about how many more would tell the first two apart
    # Why the gate would block the first system against the second, the worst reason first.
    blocked: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Unsupported:
    """A sentence of an answer that the retrieved contexts do not support."""

    id: str
    sentence: str
    passage: str | None = None  # what it was checked against; only with `show-examples`


@dataclass(frozen=True)
class Diagnosis:
    """Whether retrieval or the generator is at fault in one cluster, and what to do."""

    cluster: str
    context_recall: float | None
    faithfulness: float | None
    layer: str | None  # "retrieval" or "generator"
    advice: str
    unsupported: list[Unsupported]


@dataclass(frozen=True)
class Generation:
    """What the judge found in the answers to the eval queries."""

    judge: str
    caveat: str | None  # what this judge cannot see
    n: int
    scored: int
    refused: int  # answers that decline to answer
    faithfulness: float | None
    answer_relevance: float | None
    context_recall: float | None
    context_precision: float | None
    diagnosis: list[Diagnosis]
    # The unsupported sentences with their passages, if `diagnosis` leaves those out.
    withheld: list[Unsupported] = field(default_factory=list, metadata={"written": False})


@dataclass(frozen=True)
class Reranker:
    """Production's reranker scores, at launch and lately."""

    n: int
    baseline: float | None = None
    latest: float | None = None
    drop: float | None = None
    began: str | None = None  # when the fall began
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
    """The mean faithfulness of one group of production's answers."""

    scored: int
    mean: float | None


@dataclass(frozen=True)
class ProductionAnswers:
    """The faithfulness of logged answers: in all, by coverage, and by query length."""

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
    """Whether users' experience agrees with the eval score."""

    rated: int  # of the `drift.prod_n` queries
    overall: float | None = None  # the share rated good, as are the next two
    covered: float | None = None
    uncovered: float | None = None
    correlation: Correlation | None = None
    blind_spots: list[str] = field(default_factory=list)  # covered topics that fail users
    answers: ProductionAnswers | None = None


@dataclass(frozen=True)
class InputNote:
    """What was read from one input."""

    setting: str
    format: str
    fields: dict[str, str]  # the field that was read for each role
    records: int  # how many the input holds
    count: int  # how many were read
    skipped: dict[str, int]  # how many were left out, by reason
    first_time: str | None
    last_time: str | None
    repeat_share: float | None


@dataclass(frozen=True)
class AuditFinding:
    """Eval queries that are equal to each other, or that have the same fault."""

    kind: str  # duplicate, contradiction, retired or unscorable
    ids: list[str]
    why: str


@dataclass(frozen=True, repr=False)
class Report:
    """Everything that one run found. Every renderer draws from this alone."""

    name: str  # the eval set's name
    date: str
    status: Status
    exit_code: int
    headline: str
    answers: list[str] = field(default_factory=list)  # can I trust the score, can I ship
    next_steps: list[str] = field(default_factory=list)
    error: str | None = None  # why the run could not judge, or was not saved
    checks: list[Check] = field(default_factory=list)
    drift: Drift | None = None
    gate: Gate | None = None  # for the main metric
    other_gates: list[Gate] = field(default_factory=list)
    generation: Generation | None = None
    reranker: Reranker | None = None
    inputs: list[InputNote] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    history: list[dict[str, Any]] = field(
        default_factory=list
    )  # lines of history.jsonl, oldest first
    run_url: str | None = None
    schema_version: int = SCHEMA_VERSION
    comparison: Comparison | None = None
    satisfaction: Satisfaction | None = None
    ungated: list[str] = field(default_factory=list)  # fields of the results that look like scores
    audit: list[AuditFinding] = field(default_factory=list)
    # The most urgent of `next_steps` for each group of checks. A comparison has none.
    leading_steps: list[str] = field(default_factory=list, metadata={"written": False})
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
    """The verdict on an eval set, and the figures behind it."""

    verdict: str
    overlap: float | None
    uncovered: Interval | None


@dataclass(frozen=True)
class Pick:
    """A production query to label. Its texts are masked."""

    query: str
    topic: str | None
    share: float | None  # its topic's or its kind's, of traffic
    logged_answer: str | None
    logged_ids: list[str] | None
    kind: str | None = None  # only if that kind is missing, and then it has no topic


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


def merged_runs(history: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Leave out the runs of proposed changes. A line without `merged` shows it by its event."""
    proposing = ("pull_request", "pull_request_target", "merge_group")
    return [run for run in history if run.get("merged", run.get("event") not in proposing)]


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
    if isinstance(value, float):
        return round(float(value), _DECIMALS) + 0.0  # Adding zero turns -0.0 into 0.0.
    return value
