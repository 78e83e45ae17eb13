"""Build the ledger: production's topics, each with its name, its status and its share of traffic.

The report, `refresh` and `review` all start from it. `text/topic_names.py` chooses the names.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evaldrift.drift.coverage import LEAST_TRAFFIC, Coverage, Topic
from evaldrift.drift.following import NOT_REMEMBERED, Followed
from evaldrift.drift.kinds import Kind, kind_called, with_languages_and_forms
from evaldrift.drift.measuring import ClaudeRulings, Measured, Measurer, digest
from evaldrift.drift.memory import RememberedTopic, TrafficMemory
from evaldrift.drift.past_and_present import Past
from evaldrift.drift.rulings import TopicStatus
from evaldrift.drift.sides import Side, embed
from evaldrift.drift.topics import SUBJECT_DISTANCE
from evaldrift.drift.verdict import Verdict, verdict_of
from evaldrift.models import Encoder
from evaldrift.models.vectors import unit
from evaldrift.text.prepare import prepare
from evaldrift.text.topic_names import name_topics, unused_numbered_names

Scope = Mapping[TopicStatus, Sequence[str]]  # the phrases of the `scope` file, by what they rule

# Its embedding tells whether a memory was made by the model in use.
_PROBE = "Where is the order that I placed last week?"


@dataclass(frozen=True)
class NamedTopic:
    """A line of the ledger: one or more topics that have the same name and status."""

    name: str
    status: TopicStatus
    parts: tuple[Topic, ...]
    is_named: bool = True  # False if no words were safe to publish, and it has only a number
    first_seen: str | None = None  # a date; None if it was always there
    theme: str | None = None

    @property
    def share(self) -> float:
        return sum(part.share for part in self.parts)

    @cached_property
    def prod_rows(self) -> list[int]:
        return [row for part in self.parts for row in part.prod_rows]

    @cached_property
    def eval_rows(self) -> list[int]:
        return list(dict.fromkeys(row for part in self.parts for row in part.eval_rows))


@dataclass(frozen=True)
class Ledger:
    evals: Side
    prod: Side
    row_topic: np.ndarray  # the topic number of each production row
    coverage: Coverage
    topics: list[NamedTopic]  # busiest first
    measurer: Measurer
    followed: Followed | None = None  # None when there is no past
    notes: Sequence[str] = ()
    kinds: Sequence[Kind] = ()  # busiest first
    encoder: Encoder | None = None

    def coverage_with(self, added_rows: Sequence[int]) -> Coverage:
        """Measure again, as if these production rows had joined the eval set."""
        return self.measurer.measure(added_rows).coverage

    @property
    def missing_kinds(self) -> list[Kind]:
        return [kind for kind in self.kinds if kind.status is TopicStatus.MISSING]

    @property
    def verdict(self) -> Verdict:
        if not self.evals.positions:
            return Verdict.UNKNOWN
        last = self.followed.memory.verdict if self.followed else None
        return verdict_of(self.coverage, Verdict(last) if last else None)

    @property
    def vectors(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.evals.vectors is not None and self.prod.vectors is not None
        return self.evals.vectors, self.prod.vectors

    def renamed(self, new_names: Mapping[str, str]) -> "Ledger":
        """`new_names` is keyed by the old names. Topics that come to share a name are merged."""
        named = [
            replace(topic, name=new_names[topic.name], is_named=True)
            if topic.name in new_names
            else topic
            for topic in self.topics
        ]
        return replace(self, topics=_merge_by_name(named, self.followed))


def build_ledger(
    evals: Side,
    prod: Side,
    scope: Scope,
    encoder: Encoder | None,
    seed: int,
    past: Past | None = None,
    ask_claude: Callable[[Measured, Side, Side], ClaudeRulings] | None = None,
) -> Ledger | None:
    """Return None when there are no vectors and no model to make them. `evals` may be empty."""
    notes: list[str] = []
    measurer = make_measurer(evals, prod, scope, encoder, seed, past, notes)
    if measurer is None:
        return None
    evals, prod = measurer.evals, measurer.prod
    found = measurer.measure()
    if ask_claude and (by_claude := ask_claude(found, evals, prod)):
        found = measurer.measure(by_claude=by_claude)
    return Ledger(
        evals,
        prod,
        found.row_topic,
        found.coverage,
        _merge_by_name(_with_names(found, evals, prod), found.followed),
        measurer,
        found.followed,
        notes,
        found.kinds,
        encoder,
    )


def make_measurer(
    evals: Side,
    prod: Side,
    scope: Scope,
    encoder: Encoder | None,
    seed: int,
    past: Past | None,
    notes: list[str],
) -> Measurer | None:
    evals, prod = with_languages_and_forms(evals), with_languages_and_forms(prod)
    phrases = [
        (phrase, status)
        for status in TopicStatus
        for phrase in scope.get(status, ())
        if not kind_called(phrase)
    ]
    # Vectors that the user brought were made from unmasked text, so no mean of them is kept.
    own_encoder = encoder if evals.vectors is None and prod.vectors is None else None
    evals, prod, phrase_vectors = embed(evals, prod, encoder, [phrase for phrase, _ in phrases])
    if evals.vectors is None or prod.vectors is None:
        return None
    if not (prod.texts and evals.positions):
        past = None
    return Measurer(
        evals,
        prod,
        phrases,
        phrase_vectors,
        kind_rulings(scope),
        scope_digest(scope),
        _usable_past(past, own_encoder, notes) if past else None,
        own_encoder,
        seed,
    )


def kind_rulings(scope: Scope) -> dict[str, TopicStatus]:
    """Return the status of each kind of query that the `scope` file names."""
    return {name: status for status in scope for name in map(kind_called, scope[status]) if name}


def scope_digest(scope: Scope) -> str | None:
    phrases = sorted((status.value, phrase) for status in scope for phrase in scope[status])
    return digest(phrases) if phrases else None


def _usable_past(past: Past, own_encoder: Encoder | None, notes: list[str]) -> Past:
    """Drop a memory that this model did not make, and embed the earlier rows if they are needed."""
    if own_encoder is None:
        earlier = past.before_window
        has_vectors = earlier is not None and earlier.vectors is not None
        return Past(past.today, past.newest, before_window=earlier if has_vectors else None)
    if past.is_kept:
        past = replace(past, model=_mark_of(own_encoder))
        if past.memory and not is_made_by(past.memory, own_encoder):
            notes.append("The embedding model has changed, so the memory of traffic begins again.")
            past = replace(past, memory=None)
    earlier = past.before_window
    if past.memory or not earlier or not earlier.texts or len(earlier.texts) < LEAST_TRAFFIC:
        return replace(past, before_window=None)
    vectors = own_encoder.encode(prepare(earlier.texts)[0])
    return replace(past, before_window=replace(earlier, vectors=vectors))


def _mark_of(encoder: Encoder) -> list[float]:
    return encoder.encode([_PROBE])[0, :16].astype(float).round(4).tolist()


def is_made_by(memory: TrafficMemory, encoder: Encoder) -> bool:
    mark = _mark_of(encoder)
    return len(memory.model) == len(mark) and np.allclose(memory.model, mark, atol=0.005)


def _with_names(found: Measured, evals: Side, prod: Side) -> list[NamedTopic]:
    """A remembered topic keeps its name. The others are named from this run's queries."""
    assert prod.vectors is not None
    followed = found.followed
    named, old, new = [], [], []
    for topic in found.coverage.topics:
        row = topic.prod_rows[0]
        if followed and followed.remembered[row] != NOT_REMEMBERED:
            held = followed.memory.topics[followed.remembered[row]]
            name = held.name or ""
            named.append(
                NamedTopic(name, topic.status, (topic,), True, held.first_seen, held.theme)
            )
        elif followed and followed.judgement.is_new[row]:
            new.append(topic)
        else:
            old.append(topic)

    new_since = followed.memory.scattered_new_since if followed else None
    groups = [(group, None) for group in _group_close_topics(old, prod.vectors)]
    dated = [*groups, *((group, new_since) for group in _group_close_topics(new, prod.vectors))]
    names: Sequence[str | None] = [None] * len(dated)
    if prod.texts and dated:
        rows = [[row for topic in group for row in topic.prod_rows] for group, _ in dated]
        names = name_topics(rows, prod.texts, prod.users, evals.quotable_texts)
    for own_name, (group, first_seen) in zip(names, dated, strict=True):
        named.append(NamedTopic(own_name or "", group[0].status, group, bool(own_name), first_seen))
    return named


def _group_close_topics(topics: Sequence[Topic], prod: np.ndarray) -> list[tuple[Topic, ...]]:
    """Close topics that are missing read better as one. Covered ones keep their own scores."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(topics) < 2:
        return [(topic,) for topic in topics]
    origin = prod.mean(axis=0)
    centres = unit(np.array([prod[list(x.prod_rows)].mean(axis=0) - origin for x in topics]))
    statuses = np.array([topic.status.value for topic in topics])
    may_join = (statuses[:, None] == statuses) & (statuses != TopicStatus.COVERED.value)
    too_far = len(topics)  # so far that no average of distances brings such a pair together
    distances = np.where(may_join, np.maximum(1 - centres @ centres.T, 0), too_far)
    tree = linkage(distances[np.triu_indices(len(topics), 1)], "average")
    groups = defaultdict(list)
    for number, topic in zip(fcluster(tree, SUBJECT_DISTANCE, "distance"), topics, strict=True):
        groups[number, topic.status].append(topic)
    return [tuple(group) for group in groups.values()]


def _merge_by_name(topics: Sequence[NamedTopic], followed: Followed | None) -> list[NamedTopic]:
    merged: dict[tuple[str | int, TopicStatus, bool], NamedTopic] = {}
    for position, topic in enumerate(topics):
        name = topic.name if topic.is_named else position  # Topics without a name never merge.
        key = name, topic.status, topic.first_seen is None
        if key in merged:
            topic = replace(merged[key], parts=merged[key].parts + topic.parts)
        merged[key] = topic
    busiest_first = sorted(merged.values(), key=lambda topic: -len(topic.prod_rows))
    return _with_unique_names(busiest_first, followed.memory.topics if followed else ())


def _with_unique_names(
    topics: Sequence[NamedTopic], remembered: Sequence[RememberedTopic]
) -> list[NamedTopic]:
    """Remembered topics count even if they have no rows today, so that no name comes and goes."""
    old = {topic.name for topic in topics if topic.first_seen is None}
    old |= {topic.name or "" for topic in remembered if topic.first_seen is None}
    names = [
        f"{topic.name} (new)" if topic.first_seen and topic.name in old else topic.name
        for topic in topics
    ]
    pairs = list(zip(names, topics, strict=True))
    covered = {name for name, topic in pairs if topic.status is TopicStatus.COVERED}
    missing = {name for name, topic in pairs if topic.status is TopicStatus.MISSING}
    covered |= {x.name or "" for x in remembered if x.chance_missing < 0.5 and not x.first_seen}
    numbered = unused_numbered_names(topic.name for topic in remembered)
    unique = []
    for name, topic in pairs:
        if not topic.is_named:
            name = next(numbered)
        elif topic.status is TopicStatus.MISSING and name in covered:
            name += " (untested part)"
        elif topic.status is TopicStatus.OUT_OF_SCOPE and name in covered | missing:
            name += " (part out of scope)"
        unique.append(replace(topic, name=name))
    return unique
