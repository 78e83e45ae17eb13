"""The records that sources and readers hand to the rest of the program."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evaldrift.metrics import Metric

if TYPE_CHECKING:
    import numpy as np

Progress = Callable[[int, int], None]  # It takes the number done and the total.
Qrels = Mapping[str, Mapping[str, float]]  # This maps a query id to each document's grade.

# These are reasons why a row of a log could not be read. Any other reason means that it is broken.
BLANK_QUERY = "blank query"
NO_QUERY_FIELD = "no query field"
NO_TIME = "no readable time"
PLACEHOLDER = "a placeholder for the query"

NO_LEVEL = "not comparable"  # An acceptance gives this for a check that measured no fall.


@dataclass(frozen=True)
class SourceFile:
    """A local copy of an input. `name` is safe to publish: it holds no URL secret."""

    path: Path
    name: str
    uploaded: datetime | None = None


@dataclass(frozen=True)
class HeldRows:
    """An input that is in memory already, as plain JSON values."""

    rows: Sequence[Any]
    name: str


Source = SourceFile | HeldRows


@dataclass(frozen=True)
class ReadStats:
    """How an input was read. It holds no text from the rows, so it may be published."""

    format: str
    fields: Mapping[str, str]  # role ("query", "time", "id", ...) to the field used
    records: int  # rows, spans or tests in the files
    count: int  # queries among them, before the window and the sample
    skipped: Mapping[str, int]  # reason to number of records
    first_time: datetime | None = None
    last_time: datetime | None = None
    repeat_share: float | None = None
    no_later_than: datetime | None = None  # in place of last_time, if dates are ambiguous
    newest: datetime | None = None  # when the log ends, ignoring a few stray later times
    unread: Mapping[str, int] = field(default_factory=dict)  # the part of `skipped` that is a fault
    unread_share: float = 0.0  # as a share of the traffic in the window
    latest_unread_share: float = 0.0  # as a share of the window's last day


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Expectation:
    """What a query should lead to, besides its documents."""

    answers: tuple[str, ...] = ()  # references, of which any one is right
    refusal: bool = False
    tools: tuple[ToolCall, ...] | None = None  # empty if none may be called


NOTHING_EXPECTED = Expectation()


@dataclass(frozen=True)
class OwnScores:
    """What a row of our own scores.jsonl adds, so that it can serve as a baseline."""

    judge: str | None = None
    judged: tuple[str, ...] | None = None  # the metrics that `judge` scored, if the row says
    ranks: Mapping[str, int] | None = None  # of the relevant documents that were found
    expected_hash: str | None = None  # of the query's `Expectation`


@dataclass(frozen=True)
class EvalQuery:
    text: str
    id: str | None = None
    label: str | None = None  # its intent
    cluster: str | None = None
    relevant: Mapping[str, float] | None = None  # document id to grade
    reference_contexts: tuple[str, ...] | None = None
    high_stakes: bool = False
    has_expected_answer: bool = False
    category: str | None = None  # a group of the team's that may serve as its cluster
    expected: Expectation = NOTHING_EXPECTED
    chat_question: str | None = None  # what the user came for, if `text` is a chat's last turn

    @property
    def question(self) -> str:
        """The text to compare with production's. Results are matched by `text`."""
        return self.chat_question or self.text


@dataclass(frozen=True)
class EvalSet:
    queries: tuple[EvalQuery, ...]
    stats: ReadStats
    may_be_log: bool = False  # It looks like production data, so its queries are never quoted.


@dataclass(frozen=True)
class Document:
    id: str
    title: str
    text: str


@dataclass(frozen=True)
class RerankerScores:
    """Every score in the window, oldest first (in file order when there are no times)."""

    values: np.ndarray
    times: np.ndarray | None  # epoch seconds


class NotFromUsers(Enum):
    """Why a query in a log is not a user's question. The value is its reason in `skipped`."""

    REPLAY = "a replay of the eval set"
    APP_PROMPT = "the app's own prompt"
    PROBE = "a health check or command"
    BOT = "marked as a bot's"
    RETRY = "a retry of a request"


@dataclass(frozen=True)
class RepeatedText:
    """A text that is so much of the log, word for word, that only some of its rows are judged."""

    position: int  # of its first row
    checksum: str  # what `where` knows it by
    share: float
    count: int
    kept: int


@dataclass(frozen=True)
class SetAside:
    """Queries that were read, and keep their positions, but are not judged."""

    since: datetime | None = None  # the start of the log's latest days, if that left any out
    older: int = 0  # queries before `since`
    follow_ups: int = 0
    capped_users: int = 0
    capped: int = 0  # queries that were dropped from heavy users
    top_user_share: float = 0.0  # the busiest user's share, before the cap
    crowd_queries: int = 0  # queries under a user id that stands for many people
    not_from_users: Mapping[NotFromUsers, int] = field(default_factory=dict)
    repeated: tuple[RepeatedText, ...] = ()
    has_no_users: bool = False  # Nothing else was left, so the sample is of replays.
    latest_days_unknown: bool = False  # The dates could be in either order, so all were used.


@dataclass(frozen=True)
class EarlierTraffic:
    """A sample of the weeks before a short window. The fields are as in `Traffic`."""

    texts: tuple[str, ...]
    positions: tuple[int, ...]
    users: tuple[str | None, ...]
    times: tuple[float, ...]


@dataclass(frozen=True)
class Traffic:
    """A uniform sample of the production queries in the window, in file order."""

    texts: tuple[str, ...]
    positions: tuple[int, ...]  # among all `stats.count` queries read, from 0
    labels: tuple[str | None, ...]
    in_window: int  # queries that the sample stands for
    reranker: RerankerScores | None
    stats: ReadStats
    # Each is parallel to `texts`, with None where the log has nothing.
    users: tuple[str | None, ...] = ()  # opaque, and the same on every run
    times: tuple[float | None, ...] = ()  # epoch seconds
    answers: tuple[str | None, ...] = ()
    contexts: tuple[tuple[str, ...] | None, ...] = ()
    retrieved: tuple[tuple[str, ...] | None, ...] = ()  # document ids, best first
    ratings: tuple[float | None, ...] = ()  # the user's, from 0 (bad) to 1 (good)
    trace_ids: tuple[str | None, ...] = ()  # only if they were asked for
    ratings_doubt: str | None = None  # why ratings that the log has were not used
    set_aside: SetAside = SetAside()
    before_window: EarlierTraffic | None = None

    def __post_init__(self) -> None:
        for name in ("users", "times", "answers", "contexts", "retrieved", "ratings", "trace_ids"):
            if not getattr(self, name):
                object.__setattr__(self, name, (None,) * len(self.texts))


@dataclass(frozen=True)
class ResultRow:
    """One query's outcome. It has an id, a text or both."""

    where: str  # "file:line", for messages
    id: str | None = None
    text: str | None = None
    retrieved: tuple[str, ...] | None = None  # best first, repeats kept
    relevant: Mapping[str, float] | None = None
    scores: Mapping[str, float | None] = field(default_factory=dict)  # None is unscored
    answer: str | None = None
    contexts: tuple[str, ...] | None = None
    reference_contexts: tuple[str, ...] | None = None
    cluster: str | None = None
    high_stakes: bool = False
    variant: tuple[str, ...] = ()  # what tells one system's rows from another's
    own: OwnScores | None = None
    category: str | None = None  # as for `EvalQuery`
    expected: Expectation = NOTHING_EXPECTED
    tools: tuple[ToolCall, ...] | None = None  # those that were called
    other_names: tuple[str, ...] = ()  # a test's name and parameter; either may name its eval query
    position: int = field(default=0, compare=False)  # among its system's rows, as they were read


@dataclass(frozen=True)
class Results:
    rows: tuple[ResultRow, ...]
    stats: ReadStats
    declared: Mapping[str, Metric] = field(default_factory=dict)  # scores' meanings, from the file
    unread_passages: bool = False  # rows hold lists of texts under a name that is not known
    unread_scores: frozenset[str] = frozenset()  # fields that look like scores, but hold no number


@dataclass(frozen=True)
class Waiver:
    check: str | None
    cluster: str | None
    reason: str
    expires: date  # its last valid day


@dataclass(frozen=True)
class Acceptance:
    """An entry of the waivers file that accepts one fall, once."""

    id: str
    falls: Mapping[str, tuple[float, float] | None]  # by check: the levels before and after, if any
    reason: str
    expires: date
