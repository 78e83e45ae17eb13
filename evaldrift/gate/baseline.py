"""What a baseline holds, and how today's queries pair with its queries.

state.json stores `ScoredQuery`, `QueryDetails`, `Baseline` and `CommitBaselines` field for field,
so their fields cannot be renamed.
`baseline_and_anchor_rules.py` decides which baseline is used and renewed.
"""

import datetime
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from evaldrift.gate.clusters import Clustering
from evaldrift.gate.columns import Column
from evaldrift.gate.joining import Case
from evaldrift.gate.matching import Key, id_hash, match
from evaldrift.records import Results

# Branches and releases each have their own line of baselines.
Track = Literal["branch", "release"]


@dataclass(frozen=True)
class QueryDetails:
    """What is kept beside a score, to say later what changed. Each is None if it does not apply."""

    ranks: Mapping[str, int] | None = None  # of the first relevant documents, by `shown_id`
    answer: str | None = None  # stored only with `show-examples`
    expected_hash: str | None = None  # for a score that rests on a reference or on expected tools
    trial_range: tuple[float, float] | None = None  # the lowest and the highest of several trials
    high_stakes: bool = False


_NO_DETAILS = QueryDetails()


@dataclass(frozen=True)
class ScoredQuery:
    id: str
    text_hash: str | None
    judgements_hash: str | None
    cluster: str | None
    score: float | None  # in the units that the results had
    wording_hash: str | None = None  # of the text without its punctuation, if it has any
    trials: int = 1
    details: QueryDetails | None = field(default=None, compare=False)

    @property
    def high_stakes(self) -> bool:
        return self.details is not None and self.details.high_stakes

    @property
    def key(self) -> Key:
        return Key(id_hash(self.id), self.text_hash, self.wording_hash or self.text_hash)


@dataclass(frozen=True)
class Baseline:
    """One run's scores for one metric."""

    metric: str
    scorer: str
    queries: list[ScoredQuery]
    date: datetime.date | None = None
    track: Track | None = None  # None for a file given as `baseline`
    sha: str | None = None
    accepted: str | None = None  # why a regression was let in
    # The level that small falls add up against. None when it is this baseline itself.
    anchor: list[ScoredQuery] | None = None
    run: int | None = None  # the workflow run's id
    # The ids of every acceptance on this line of baselines. Each excuses one fall only.
    acceptances: list[str] = field(default_factory=list)
    skipped_a_run: bool = False  # it was never compared with the run that its anchor is from

    @property
    def key(self) -> tuple[Track | None, str, str]:
        """The state holds one current baseline for each key."""
        return self.track, self.metric, self.scorer

    @property
    def scores(self) -> np.ndarray:
        return np.array([query.score for query in self.queries], float)


@dataclass(frozen=True)
class CommitBaselines:
    """The default branch's baselines as they stood at one earlier commit."""

    sha: str
    baselines: list[Baseline] | None  # None if the next commit's scores were the same


@dataclass(frozen=True)
class StoredBaselines:
    """All that the state knows about one eval set's baselines. Each list is oldest first."""

    current: list[Baseline]
    earlier: list[CommitBaselines]
    commits_run: list[str | None]  # the commit of each run in the history


@dataclass(frozen=True)
class BaselineInputs:
    """What the gate is given to compare a run with, or the reasons why it is given nothing."""

    today: datetime.date
    track: Track = "branch"
    is_change: bool = False
    file: Results | None = None  # the `baseline` setting
    file_date: datetime.date | None = None
    stored: Sequence[Baseline] = ()
    clustering: Clustering | None = None
    why_absent: str | None = None
    how_to_begin: str | None = None  # set only if a baseline is expected
    why_unreadable: str | None = None
    last_verdict: tuple[str, str] | None = None  # the eval set's drift verdict, and its date


@dataclass(frozen=True)
class Pairing:
    """Today's queries against an earlier run's. Each number is a position among today's."""

    pairs: dict[int, ScoredQuery]
    added: list[int]
    edited: dict[int, ScoredQuery]
    removed: list[ScoredQuery]

    def earlier_scores(self, n: int) -> np.ndarray:
        """Return the earlier score of each of today's `n` queries, or NaN if it has none."""
        return np.array([self.pairs[i].score if i in self.pairs else None for i in range(n)], float)


def scored_queries(
    cases: Sequence[Case], clusters: Sequence[str | None], metric: str, column: Column
) -> list[ScoredQuery]:
    """Return a run's scores in the form that a baseline keeps."""
    queries = []
    for i, case in enumerate(cases):
        # In a baseline, a missing result's 0 would turn into a gain that hides real losses.
        score = None if i in column.zeroed else column.values[i]
        key = case.key
        wording = None if key.wording == key.text else key.wording
        queries.append(
            ScoredQuery(
                case.id,
                key.text,
                case.judgements_hash,
                clusters[i],
                score,
                wording,
                len(case.rows),
                _details(case, i, metric, column),
            )
        )
    return queries


def _details(case: Case, i: int, metric: str, column: Column) -> QueryDetails | None:
    trials = [x for x in column.by_trial[i] if x is not None] if len(case.rows) > 1 else []
    row = column.lowest_trial(i, case.rows)
    details = QueryDetails(
        ranks=case.ranks_in(row) if row else None,
        answer=row.answer if row else None,
        expected_hash=case.expected_hash if metric in ("correctness", "tool_correctness") else None,
        trial_range=(min(trials), max(trials)) if trials else None,
        high_stakes=case.high_stakes,
    )
    return None if details == _NO_DETAILS else details


def with_answers(
    queries: Sequence[ScoredQuery], as_stored: Callable[[str], str | None]
) -> list[ScoredQuery]:
    """Return the queries with what `as_stored` leaves of each answer."""
    stored = []
    for query in queries:
        if query.details and query.details.answer is not None:
            details = replace(query.details, answer=as_stored(query.details.answer))
            query = replace(query, details=None if details == _NO_DETAILS else details)
        stored.append(query)
    return stored


def pair_queries(today: Sequence[ScoredQuery], earlier: Sequence[ScoredQuery]) -> Pairing:
    """A query whose words, judgements or references changed is edited, and is not compared."""
    matches = match([query.key for query in today], [query.key for query in earlier])
    taken = set(matches.values())
    unmatched = {old.key.id: old for j, old in enumerate(earlier) if j not in taken}
    pairs: dict[int, ScoredQuery] = {}
    edited: dict[int, ScoredQuery] = {}
    added = []
    for i, query in enumerate(today):
        if i in matches:
            old = earlier[matches[i]]
            known_judgements = {query.judgements_hash, old.judgements_hash} - {None}
            if len(known_judgements) > 1 or _expects_something_else(query, old):
                edited[i] = old
            else:
                pairs[i] = old
        elif query.key.id in unmatched:
            edited[i] = unmatched.pop(query.key.id)
        else:
            added.append(i)
    return Pairing(pairs, added, edited, list(unmatched.values()))


def _expects_something_else(query: ScoredQuery, old: ScoredQuery) -> bool:
    if not query.details or not old.details:
        return False
    return len({query.details.expected_hash, old.details.expected_hash} - {None}) > 1
