"""Every setting, declared once. The CLI, action.yml and docs/settings.md are made from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, TypeVar

from evaldrift.app import setting_values as values
from evaldrift.errors import InputError
from evaldrift.gate.choices import Drop
from evaldrift.models import DEFAULT_MODEL
from evaldrift.report import Identity

Options = TypeVar("Options")


@dataclass(frozen=True)
class Declaration:
    section: str
    help: str
    default: str | None
    parse: Callable[[str], Any]
    # An unset secret arrives empty. Such a value is judged where it is needed, not up front.
    may_be_empty: bool = False
    secret: bool = False
    is_source: bool = False  # Python may give its rows instead


def _section(section: str) -> Callable[..., Any]:
    def declare(
        help: str, default: str | None = None, parse: Callable[[str], Any] = str, **kind: bool
    ) -> Any:
        kind.setdefault("may_be_empty", any(kind.values()))
        declared = Declaration(section, help, default, parse, **kind)
        # Whatever may come from a secret also stays out of the repr.
        return field(repr=not declared.may_be_empty, metadata={"declaration": declared})

    return declare


_input, _reading, _drift = _section("Inputs"), _section("Reading"), _section("Drift")
_gate, _judge, _reranker = _section("Gate"), _section("Generation"), _section("Reranker")
_outcome, _state, _refresh = _section("Outcome"), _section("State"), _section("Refresh")


def _source(help: str) -> Any:
    return _input(help, is_source=True)


@dataclass(frozen=True)
class Settings:
    given: frozenset[str]  # names that the user set
    fault: str | None  # the first that did not parse. It has its default, so the rest still serve

    config: str = _input("File of these settings, or `none`.", ".evaldrift/config.yml")
    eval: str | None = _source("The eval set: a path, glob, folder, https URL or artifact:NAME.")
    prod: str | None = _source("The production sample, from any of the same sources.")
    results: str | None = _source("Per-query results, for the gate. For `compare`, a list of them.")
    qrels: str | None = _source("Relevance judgements, if they are in a file of their own.")
    baseline: str | None = _source("Results to compare with, instead of those in the state.")
    eval_embeddings: str | None = _source("Ready-made .npy embeddings, a row per eval query.")
    prod_embeddings: str | None = _source("Ready-made .npy embeddings, a row per production query.")
    auth_header: str | None = _input("Header for a URL input, as `Name: value`.", secret=True)
    github_token: str | None = _input("Reads artifacts and writes the PR comment.", secret=True)
    model: str = _input(
        "Embedding model: `none`, or in the `/full` action any hub name or folder.",
        DEFAULT_MODEL,
    )
    cache: str = _input("Folder for the embedding cache, or `none`.", "~/.cache/evaldrift")

    query_field: str | None = _reading("Path to the query. A comma list gives alternatives.")
    id_field: str | None = _reading("Path to the query's id.")
    time_field: str | None = _reading("Path to the time of a production query.")
    label_field: str | None = _reading("Path to the intent label.")
    cluster_field: str | None = _reading("Path to your own cluster name, instead of K-Means.")
    score_field: str | None = _reading("Path to a ready score, gated as the metric `score`.")
    user_field: str | None = _reading("Path to the id of the user who sent a production query.")
    conversation_field: str | None = _reading("Path to the id of a query's conversation.")
    feedback_field: str | None = _reading("Path to the user's rating of a production answer.")
    where: str | None = _reading("Filter that production rows must pass.")
    strip_pattern: str | None = _reading(
        "Regular expression cut from every query, such as a template.", None, values.pattern
    )
    date_order: str | None = _reading(
        "`dmy` or `mdy`, for dates such as 01/02/2026.", None, values.one_of("dmy", "mdy")
    )
    variant: str | None = _reading("The prompt or provider to gate, if results hold several.")
    window: timedelta | Literal["all"] | None = _reading(
        "Span of production to use, such as `7d`, or `all`. By default, the log's latest 30 days.",
        None,
        values.window,
    )
    as_of: datetime | None = _reading("Date or time to use as now.", None, values.moment)
    max_age: timedelta = _reading(
        "Production data older than this cannot pass as current.", "14d", values.span
    )
    sample_size: int = _reading("Production queries to sample.", "5000", values.whole(1))
    seed: int = _reading("Seed for everything random.", "0", values.whole(0))

    threshold: float = _drift("Least overlap with production.", "0.6", values.number(0, 1))
    verdict_from: str = _drift(
        "`traffic`, or `words` to judge by the raw word Jaccard.",
        "traffic",
        values.one_of("traffic", "words"),
    )
    max_centroid: float = _drift("Largest centroid distance.", "0.3", values.number(0))
    max_length: float = _drift("Largest length distance, in words.", "5.0", values.number(0))
    max_intent: float = _drift("Largest intent distance.", "0.15", values.number(0, 1))
    intents: str | None = _drift(
        "Your intent classes: lines of `name: description`, or a YAML file of them."
    )
    scope: Path = _drift(
        "Your rulings on topics, as `evaldrift review` writes them.", ".evaldrift/scope.yml", Path
    )

    metric: tuple[str, ...] | None = _gate(
        "Metrics to gate, as a comma list. By default `ndcg@10`, and `faithfulness` for answers.",
        None,
        values.metrics,
    )
    score_range: Mapping[str, tuple[float, float]] | None = _gate(
        "Scale of ready scores, to map them to 0–1: `1-5`, or a list of `metric=0-100`.",
        None,
        values.per_metric(values.score_range),
    )
    lower_is_better: tuple[str, ...] | None = _gate(
        "Metrics for which it is, or `none`. Names such as toxicity or latency need no setting.",
        None,
        values.metrics,
    )
    min_score: Mapping[str, float] | None = _gate(
        "Floor, or ceiling where lower is better: a number, or a list of `metric=number`. "
        "0.70 by default; generation has its own.",
        None,
        values.per_metric(values.number()),
    )
    max_drop: Mapping[str, Drop] | None = _gate(
        "Largest change for the worse: a number, a share such as `10%`, or a list of `metric=…`. "
        "0.01 by default, and 10% for latency and cost.",
        None,
        values.per_metric(values.drop),
    )
    drop_rule: str = _gate(
        "`fixed`, `noise-aware`, or `auto`: fixed for retrieval metrics, noise-aware for the rest.",
        "auto",
        values.one_of("auto", "fixed", "noise-aware"),
    )
    clusters: int = _gate("Number of K-Means clusters.", "5", values.whole(1))
    min_cluster_size: int = _gate("Smaller clusters are gated as a pool.", "5", values.whole(1))
    max_unscored: float = _gate(
        "Unscored queries to allow: a count, or a share such as `2%`.", "0", values.allowance
    )

    judge: str | None = _judge(
        "`embedding`, `local` or `claude`. By default `local`, unless rows hold that score.",
        None,
        values.one_of("embedding", "local", "claude"),
    )
    judge_traffic: int = _judge(
        "Production answers to judge, where the log has them. 0 turns it off.",
        "50",
        values.whole(0),
    )
    anthropic_api_key: str | None = _judge("Key for Claude.", secret=True)
    claude_model: str = _judge("The Claude model.", "claude-haiku-5-5")
    claude_rows: Literal["all", "high-stakes"] = _judge(
        "`all`, or `high-stakes` to leave other rows to the local judge.",
        "all",
        values.one_of("all", "high-stakes"),
    )
    claude_max_calls: int = _judge(
        "Most calls for each job given to Claude.", "1000", values.whole(0)
    )
    claude_deadline: float = _judge(
        "Seconds for each job given to Claude.", "600", values.number(0)
    )
    claude_labels: tuple[str, ...] | None = _judge(
        "Send production text to Claude: `topics` to name, `intents` to label, `answers` to judge.",
        None,
        values.some_of("topics", "intents", "answers"),
    )

    reranker_scores: str | None = _reranker(
        "Top-1 reranker scores, if they are in a file of their own.", is_source=True
    )
    reranker_field: str | None = _reranker("Path to the score; `reranker_score` by default.")
    reranker_baseline: float | None = _reranker(
        "Mean score at launch. By default it is recorded from the first run.", None, values.number()
    )
    max_reranker_drop: float = _reranker("Largest fall from that mean.", "0.05", values.number(0))

    out: Path = _outcome("Folder for the reports and the state.", "evaldrift-report", Path)
    fail_on: tuple[Identity, ...] = _outcome(
        "Groups (`drift`, `floor`, `regression`, `reranker`, `satisfaction`) or checks that may "
        "fail the run, `all` or `none`.",
        "all",
        values.checks,
    )
    on_unknown: str = _outcome(
        "`warn`, or `fail` to make an unknown check exit 2.", "warn", values.one_of("warn", "fail")
    )
    waivers: Path = _outcome("File of waivers.", ".evaldrift/waivers.yml", Path)
    show_examples: bool = _outcome(
        "Quote production queries in what is published.", "false", values.flag
    )
    comment: bool = _outcome("Comment on the pull request.", "true", values.flag)
    matrix: str | None = _outcome(
        "Keeps the comments of matrix jobs apart. The action fills it in.", may_be_empty=True
    )
    slack_webhook: str | None = _outcome("Slack webhook URL for alerts.", secret=True)
    slack_on: str = _outcome(
        "`breach` (also could-not-judge and recovery) or `always`.",
        "breach",
        values.one_of("breach", "always"),
    )

    state: str | None = _state(
        "Where runs keep their state: `branch:NAME`, `artifact:NAME` or a folder, such as `out`.",
        may_be_empty=True,
    )
    name: str | None = _state("Tells this step's state and comment apart. By default, `eval`.")
    baseline_from: str = _state(
        "`branch`, `release` (the last passing one), or `auto`: `release` on tags and releases.",
        "auto",
        values.one_of("auto", "branch", "release"),
    )
    keep_baseline: bool = _state(
        "Never renew the baseline, as for a merge request outside GitHub.", "false", values.flag
    )
    accept_regression: str | None = _state(
        "Reason to accept a regression as the new baseline. Manual runs only.", may_be_empty=True
    )

    count: int | None = _refresh(
        "Queries to propose. By default, as many as it takes to reach Fresh.", None, values.whole(1)
    )
    to: Path | None = _refresh("File to write them to.", None, Path)
    strategy: str = _refresh(
        "`gaps` fills what is missing first; `sample` is a plain representative sample.",
        "gaps",
        values.one_of("gaps", "sample"),
    )

    def value(self, name: str) -> Any:
        return getattr(self, name.replace("-", "_"))

    def options(self, kind: type[Options], **others: Any) -> Options:
        """A small options object, each field of which takes the setting of its name."""
        names = [item.name for item in fields(kind) if item.name not in others]  # type: ignore[arg-type]
        return kind(**{name: self.value(name) for name in names}, **others)

    def raise_fault(self) -> None:
        if self.fault:
            raise InputError(self.fault)


DECLARED: dict[str, Declaration] = {
    item.name.replace("_", "-"): item.metadata["declaration"]
    for item in fields(Settings)
    if item.metadata
}


def taken_by_init(name: str) -> bool:
    """What to read and how to judge it, less what is true of one run only."""
    is_of_one_run = name in ("config", "baseline", "as-of", "reranker-scores")
    is_publishing = DECLARED[name].section in ("Outcome", "State", "Refresh")
    return not (is_of_one_run or is_publishing or name.endswith("-embeddings"))


def parse_settings(given: Mapping[str, str], places: Mapping[str, str] | None = None) -> Settings:
    """`places` says where in a file a setting was written."""
    parsed, faults = {}, []
    for name in DECLARED:
        try:
            value = _parse(name, given.get(name))
        except InputError as error:
            value = _parse(name, None)
            faults.append(f"{places[name]}: {error}" if places and name in places else str(error))
        parsed[name.replace("-", "_")] = value
    return Settings(frozenset(given), next(iter(faults), None), **parsed)


def _parse(name: str, text: str | None) -> Any:
    declared = DECLARED[name]
    text = declared.default if text is None else text
    if text is None:
        return None
    if not text.strip() and not declared.may_be_empty:
        raise InputError(f"`{name}` is set but empty. Give it a value or leave it out.")
    try:
        # Spaces mean something in a pattern.
        return declared.parse(text if declared.parse is values.pattern else text.strip())
    except ValueError as error:
        raise InputError(f"`{name}` is not valid. It takes {error}.") from None
