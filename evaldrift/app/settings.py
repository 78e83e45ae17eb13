"""Every setting, declared once. The CLI, action.yml and docs/settings.md are made from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, TypeVar

from evaldrift.app import setting_values as values
from evaldrift.errors import InputError
from evaldrift.gate.options import Drop
from evaldrift.models import DEFAULT_MODEL
from evaldrift.report import Identity

Options = TypeVar("Options")

MOST_USED = (
    *("eval", "prod", "results", "baseline", "state", "threshold"),
    *("metric", "min-score", "max-drop", "fail-on", "query-field", "out"),
)


@dataclass(frozen=True)
class Declaration:
    section: str
    help: str
    default: str | None
    parse: Callable[[str], Any]
    # An unset secret arrives empty. Where that can happen, the code that needs the value checks it.
    may_be_empty: bool = False
    secret: bool = False
    is_source: bool = False  # It names data to read, which Python may give as rows instead.


def _section(section: str) -> Callable[..., Any]:
    """Return a function that declares a setting of this section as a field of `Settings`."""

    def declare(
        help: str, default: str | None = None, parse: Callable[[str], Any] = str, **kind: bool
    ) -> Any:
        # A secret or a source may come from an unset secret, so it may be empty too.
        kind.setdefault("may_be_empty", any(kind.values()))
        declared = Declaration(section, help, default, parse, **kind)
        # Whatever may come from a secret also stays out of the repr.
        return field(repr=not declared.may_be_empty, metadata={"declaration": declared})

    return declare


_input = _section("Inputs")
_reading = _section("Reading")
_drift = _section("Drift")
_gate = _section("Gate")
_judge = _section("Generation")
_reranker = _section("Reranker")
_outcome = _section("Outcome")
_state = _section("State")
_refresh = _section("Refresh")


def _source(help: str) -> Any:
    return _input(help, is_source=True)


@dataclass(frozen=True)
class Settings:
    given: frozenset[str]  # These are the names of the settings that the user set.
    # This is the message for a setting that is not valid. That setting has its default, so that
    # the run can go on far enough to publish the message.
    fault: str | None

    config: str = _input(
        "The YAML file to read these settings from, or `none` to read no file.",
        ".evaldrift/config.yml",
    )
    eval: str | None = _source("The eval set: a path, glob, folder, https URL or artifact:NAME.")
    prod: str | None = _source(
        "The sample of production queries: a path, glob, folder, https URL or artifact:NAME."
    )
    results: str | None = _source(
        "Your system's results on each eval query, which the release gate judges. For `compare`, "
        "list the results of each system."
    )
    qrels: str | None = _source(
        "The judgements of which documents are relevant to each query, if they are in a file of "
        "their own."
    )
    corpus: str | None = _source(
        "Your documents: rows with an id and a text, or a folder of text files. `label` searches "
        "them, and the audit finds eval queries that name other documents."
    )
    baseline: str | None = _source(
        "Earlier results to compare with, instead of those that are kept in `state`."
    )
    eval_embeddings: str | None = _source(
        "A .npy file of your own embeddings, with one row for each eval query."
    )
    prod_embeddings: str | None = _source(
        "A .npy file of your own embeddings, with one row for each production query."
    )
    auth_header: str | None = _input(
        "An HTTP header to send when an input is a URL, written as `Name: value`.", secret=True
    )
    github_token: str | None = _input(
        "The GitHub token that is used to read artifacts and to comment on the pull request.",
        secret=True,
    )
    model: str = _input(
        "The embedding model, or `none` to use no model. Left unset, a multilingual one is used "
        "for traffic that is not in English. The `/full` action also takes any Hugging Face model "
        "name or a folder.",
        DEFAULT_MODEL,
    )
    cache: str = _input(
        "The folder in which embeddings are cached, or `none` to cache nothing.",
        "~/.cache/evaldrift",
    )

    query_field: str | None = _reading(
        "The field that holds the query, such as `input.question`, or the column's number if there "
        "is no header. Separate alternatives with commas."
    )
    id_field: str | None = _reading("The field that holds the query's id.")
    time_field: str | None = _reading("The field that holds the time of a production query.")
    label_field: str | None = _reading("The field that holds the query's intent label.")
    cluster_field: str | None = _reading(
        "The field that holds your own cluster name. It replaces the clusters that K-Means would "
        "find."
    )
    score_field: str | None = _reading(
        "The field that holds a score that you computed yourself. It is gated as the metric "
        "`score`."
    )
    user_field: str | None = _reading(
        "The field that holds the id of the user who sent a production query."
    )
    conversation_field: str | None = _reading(
        "The field that holds the id of the query's conversation."
    )
    feedback_field: str | None = _reading(
        "The field that holds the user's rating of a production answer."
    )
    where: str | None = _reading("Conditions that a production row must meet to be used.")
    strip_pattern: str | None = _reading(
        "A regular expression whose matches are removed from every query, such as the text of a "
        "prompt template.",
        None,
        values.pattern,
    )
    date_order: str | None = _reading(
        "How to read a date such as 01/02/2026: `dmy` if the day comes first, or `mdy` if the "
        "month does.",
        None,
        values.one_of("dmy", "mdy"),
    )
    variant: str | None = _reading("The prompt or provider to gate, if results hold several.")
    window: timedelta | Literal["all"] | None = _reading(
        "How far back to read the production log, such as `7d`, or `all`. By default, the log's "
        "latest 30 days are used.",
        None,
        values.window,
    )
    as_of: datetime | None = _reading(
        "The date or time to treat as the present.", None, values.date_or_time
    )
    max_age: timedelta = _reading(
        "Production data older than this cannot pass as current.", "14d", values.duration
    )
    sample_size: int = _reading(
        "The number of production queries to sample.", "5000", values.whole_number(1)
    )
    seed: int = _reading("The seed for every random choice.", "0", values.whole_number(0))

    threshold: float = _drift(
        "The most traffic that may be untested, such as `25%`. Without a percent sign, it is the "
        "lowest overlap allowed, and 0.6 is the same as 25%.",
        "0.6",
        values.threshold,
    )
    verdict_from: str = _drift(
        "What the overlap is measured from: `traffic` for the share of production traffic that "
        "the eval set covers, or `words` for the raw Jaccard overlap of their words.",
        "traffic",
        values.one_of("traffic", "words"),
    )
    max_centroid: float = _drift(
        "The largest cosine distance allowed between the mean embeddings of the eval set and of "
        "production.",
        "0.3",
        values.number(0),
    )
    max_length: float = _drift(
        "The largest distance allowed between the lengths of eval queries and of production "
        "queries, in words.",
        "5.0",
        values.number(0),
    )
    max_intent: float = _drift(
        "The largest distance allowed between the mix of intents in the eval set and in "
        "production.",
        "0.15",
        values.number(0, 1),
    )
    intents: str | None = _drift(
        "Your own intent classes, as lines of `name: description` or the path of a YAML file of "
        "them."
    )
    scope: Path = _drift(
        "The file that holds your rulings on topics, such as which are out of scope. `evaldrift "
        "review` writes it.",
        ".evaldrift/scope.yml",
        Path,
    )

    metric: tuple[str, ...] | None = _gate(
        "The metrics to gate, separated by commas. By default they are those that the results "
        "allow, such as `ndcg@10`, `correctness` and `faithfulness`.",
        None,
        values.metrics,
    )
    score_range: Mapping[str, tuple[float, float]] | None = _gate(
        "The scale of scores that you computed yourself, so that they can be mapped to 0–1. Give "
        "one scale such as `1-5`, or a list such as `metric=0-100`. `feedback=0-4` gives the "
        "scale of users' ratings.",
        None,
        values.per_metric(values.score_range),
    )
    lower_is_better: Mapping[str, bool] | None = _gate(
        "The metrics where a smaller value is better. Write `NAME=false` where a larger one is, or "
        "`none` if that holds for all. Names such as `toxicity` and `latency` need no setting.",
        None,
        values.directions,
    )
    min_score: Mapping[str, float] | None = _gate(
        "The lowest score allowed, or the highest where lower is better. Give a number, or a list "
        "of `metric=number`. The default is 0.70, but generation metrics have their own.",
        None,
        values.per_metric(values.number()),
    )
    max_drop: Mapping[str, Drop] | None = _gate(
        "The largest change for the worse that is allowed against the baseline. Give a number, a "
        "share such as `10%`, or a list of `metric=…`. The default is 0.01, and 10% for latency "
        "and cost.",
        None,
        values.per_metric(values.drop),
    )
    drop_rule: str = _gate(
        "What happens when a score is past its limit. `fixed` fails, and `noise-aware` only warns "
        "if noise could explain it. `auto` is `fixed` for retrieval metrics and `noise-aware` for "
        "the rest.",
        "auto",
        values.one_of("auto", "fixed", "noise-aware"),
    )
    clusters: int = _gate(
        "The number of clusters that K-Means divides the eval queries into.",
        "5",
        values.whole_number(1),
    )
    min_cluster_size: int = _gate(
        "The fewest queries that a cluster needs to be gated alone. Smaller clusters are pooled "
        "and gated together.",
        "5",
        values.whole_number(1),
    )
    max_unscored: float = _gate(
        "How many queries may go without a score. Give a count, or a share such as `2%`.",
        "0",
        values.count_or_share,
    )

    judge: str | None = _judge(
        "The judge that scores generated answers: `embedding`, `local` or `claude`. By default it "
        "is `local`, unless the results already hold that score.",
        None,
        values.one_of("embedding", "local", "claude"),
    )
    judge_traffic: int = _judge(
        "The number of production answers to judge, if the log holds answers. 0 turns this off.",
        "50",
        values.whole_number(0),
    )
    anthropic_api_key: str | None = _judge(
        "The Anthropic API key that is used to call Claude.", secret=True
    )
    claude_model: str = _judge("The Claude model to call.", "claude-haiku-5-5")
    claude_rows: Literal["all", "high-stakes"] = _judge(
        "The rows that Claude judges: `all`, or `high-stakes` to leave the other rows to the "
        "local judge.",
        "all",
        values.one_of("all", "high-stakes"),
    )
    claude_max_calls: int = _judge(
        "The most calls to Claude for each task, such as judging answers or naming topics.",
        "1000",
        values.whole_number(0),
    )
    claude_deadline: float = _judge(
        "The most seconds to wait for Claude on each task, such as judging answers or naming "
        "topics.",
        "600",
        values.number(0),
    )
    claude_labels: tuple[str, ...] | None = _judge(
        "The tasks for which production text is sent to Claude: `topics` to name topics, "
        "`intents` to label intents, `coverage` to rule on doubtful topics, and `answers` to "
        "judge answers.",
        None,
        values.some_of("topics", "intents", "coverage", "answers"),
    )

    reranker_scores: str | None = _reranker(
        "The reranker's score for the top result of each query, if those scores are in a file of "
        "their own.",
        is_source=True,
    )
    reranker_field: str | None = _reranker(
        "The field that holds the reranker's score. By default it is `reranker_score`."
    )
    reranker_baseline: float | None = _reranker(
        "The mean reranker score at launch. By default it is recorded from the first run.",
        None,
        values.number(),
    )
    max_reranker_drop: float = _reranker(
        "The largest fall allowed from the mean reranker score at launch.", "0.05", values.number(0)
    )

    out: Path = _outcome(
        "The folder that the reports and the state are written to.", "evaldrift-report", Path
    )
    fail_on: tuple[Identity, ...] = _outcome(
        "The checks that may fail the run. Give `all`, `none`, or a list of single checks and "
        "groups (`drift`, `floor`, `regression`, `reranker`, `satisfaction`).",
        "all",
        values.checks,
    )
    on_unknown: str = _outcome(
        "What to do when a check could not be judged: `warn`, or `fail` to exit with code 2.",
        "warn",
        values.one_of("warn", "fail"),
    )
    waivers: Path = _outcome(
        "The file that excuses known failures, and accepts intended falls.",
        ".evaldrift/waivers.yml",
        Path,
    )
    show_examples: bool = _outcome(
        "Whether to quote production queries, answers and passages in what is published.",
        "false",
        values.flag,
    )
    comment: bool = _outcome("Whether to comment on the pull request.", "true", values.flag)
    matrix: str | None = _outcome(
        "The job's matrix values, so that each matrix job has its own comment. The action fills "
        "this in.",
        may_be_empty=True,
    )
    slack_webhook: str | None = _outcome(
        "The URL of the Slack webhook that alerts are sent to.", secret=True
    )
    slack_on: str = _outcome(
        "When to send a Slack alert: `always`, or `breach` for a run that breaches a threshold, "
        "could not judge, or has recovered.",
        "breach",
        values.one_of("breach", "always"),
    )

    state: str | None = _state(
        "Where the baseline and the history are kept between runs: `branch:NAME`, "
        "`artifact:NAME`, or a folder such as the one that `out` names.",
        may_be_empty=True,
    )
    name: str | None = _state(
        "A name that keeps this step's state and comment apart from those of other steps. By "
        "default it is the value of `eval`."
    )
    baseline_from: str = _state(
        "Which baseline to compare with: `branch` for the branch's, or `release` for the last "
        "passing release too. `auto` is `release` on tags and releases, and `branch` otherwise.",
        "auto",
        values.one_of("auto", "branch", "release"),
    )
    keep_baseline: bool = _state(
        "Whether to leave the baseline as it is after this run. Set it for a merge request on a "
        "CI system that evaldrift does not recognise.",
        "false",
        values.flag,
    )
    accept_regression: str | None = _state(
        "Your reason for accepting a regression as the new baseline. It counts only in a run that "
        "was started by hand.",
        may_be_empty=True,
    )

    count: int | None = _refresh(
        "The number of queries to propose. By default, it is as many as it takes for the verdict "
        "to be Fresh.",
        None,
        values.whole_number(1),
    )
    to: Path | None = _refresh("The file that the proposed queries are written to.", None, Path)
    strategy: str = _refresh(
        "How to choose the queries: `gaps` starts with what the eval set misses, and `sample` "
        "takes a plain representative sample.",
        "gaps",
        values.one_of("gaps", "sample"),
    )

    def value(self, name: str) -> Any:
        return getattr(self, name.replace("-", "_"))

    def options(self, kind: type[Options], **others: Any) -> Options:
        """Build the dataclass `kind`, filling each field from the setting of the same name."""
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
    """Return whether `init` takes the setting: it must say what every run reads or judges."""
    is_of_one_run = name in ("config", "baseline", "as-of", "reranker-scores")
    is_publishing = DECLARED[name].section in ("Outcome", "State", "Refresh")
    return not (is_of_one_run or is_publishing or name.endswith("-embeddings"))


def default_value(name: str) -> Any:
    return _parse(name, None)


def parse_settings(given: Mapping[str, str], places: Mapping[str, str] | None = None) -> Settings:
    """Parse each setting's text. `places` tells error messages where in a file it was written."""
    parsed, faults = {}, []
    for name in DECLARED:
        try:
            value = _parse(name, given.get(name))
        except InputError as error:
            value = default_value(name)
            if places and name in places:
                faults.append(f"{places[name]}: {error}")
            else:
                faults.append(str(error))
        parsed[name.replace("-", "_")] = value
    first_fault = faults[0] if faults else None
    return Settings(frozenset(given), first_fault, **parsed)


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


def settings_by_section() -> list[tuple[str, str]]:
    """Return each setting's heading and name, as `--help` and the settings page list them."""
    others = [(x.section, name) for name, x in DECLARED.items() if name not in MOST_USED]
    return [("Most used", name) for name in MOST_USED] + others
