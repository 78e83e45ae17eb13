"""Build the ledger: production's topics, each with its name, its status and its share of traffic.

The report, `refresh` and `review` all start from it. `text/topic_names.py` chooses the names.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evaldrift.drift.coverage import Coverage, Topic, measure_coverage
from evaldrift.drift.rulings import Ruling, TopicStatus, rulings_for
from evaldrift.drift.sides import Side, embed
from evaldrift.drift.topics import find_topics
from evaldrift.models import Encoder
from evaldrift.models.vectors import random_generator, unit
from evaldrift.text.topic_names import name_topics

Scope = Mapping[TopicStatus, Sequence[str]]  # the phrases of the `scope` file, by what they rule

# Missing topics within this cosine distance share a line of the ledger. It changes no share.
_SAME_SUBJECT = 0.4


@dataclass(frozen=True)
class NamedTopic:
    """A line of the ledger: one or more topics that have the same name and status."""

    name: str
    status: TopicStatus
    parts: tuple[Topic, ...]
    is_named: bool = True  # False if no words were safe to publish, and it has only a number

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
    rulings: Sequence[Ruling]
    coverage: Coverage
    topics: list[NamedTopic]  # busiest first

    @property
    def vectors(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.evals.vectors is not None and self.prod.vectors is not None
        return self.evals.vectors, self.prod.vectors

    def renamed(self, new_names: Mapping[str, str]) -> "Ledger":
        """`new_names` is keyed by the old names. Topics that come to share a name are merged."""
        named = []
        for topic in self.topics:
            old_name = topic.name if topic.is_named else None
            named.append((new_names.get(topic.name) or old_name, topic.parts))
        return replace(self, topics=_merge_by_name(named))


def build_ledger(
    evals: Side, prod: Side, scope: Scope, encoder: Encoder | None, seed: int
) -> Ledger | None:
    """Return None when there are no vectors and no model to make them."""
    phrases = [(phrase, status) for status in TopicStatus for phrase in scope.get(status, ())]
    evals, prod, phrase_vectors = embed(evals, prod, encoder, [phrase for phrase, _ in phrases])
    if evals.vectors is None or prod.vectors is None:
        return None
    row_topic = find_topics(prod.vectors, random_generator(seed, "topics"))
    rulings = rulings_for(phrases, phrase_vectors, prod.texts, row_topic)
    coverage = measure_coverage(evals.vectors, prod.vectors, row_topic, rulings)
    groups = _group_close_topics(coverage.topics, prod.vectors)
    names: Sequence[str | None] = [None] * len(groups)
    if prod.texts:
        rows = [[row for topic in group for row in topic.prod_rows] for group in groups]
        names = name_topics(rows, prod.texts, prod.users, evals.texts or ())
    topics = _merge_by_name(list(zip(names, groups, strict=True)))
    return Ledger(evals, prod, row_topic, rulings, coverage, topics)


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
    for number, topic in zip(fcluster(tree, _SAME_SUBJECT, "distance"), topics, strict=True):
        groups[number, topic.status].append(topic)
    return [tuple(group) for group in groups.values()]


def _merge_by_name(groups: Sequence[tuple[str | None, tuple[Topic, ...]]]) -> list[NamedTopic]:
    merged: dict[tuple[str | int, TopicStatus], NamedTopic] = {}
    for position, (name, parts) in enumerate(groups):
        status = parts[0].status
        key = name or position, status  # Topics without a name are never merged.
        if key in merged:
            parts = merged[key].parts + parts
        merged[key] = NamedTopic(name or "", status, parts, is_named=bool(name))
    busiest_first = sorted(merged.values(), key=lambda topic: -len(topic.prod_rows))
    return _with_unique_names(busiest_first)


def _with_unique_names(topics: Sequence[NamedTopic]) -> list[NamedTopic]:
    covered = {topic.name for topic in topics if topic.status is TopicStatus.COVERED}
    missing = {topic.name for topic in topics if topic.status is TopicStatus.MISSING}
    unique, unnamed = [], 0
    for topic in topics:
        name = topic.name
        if not topic.is_named:
            unnamed += 1
            name = f"unnamed topic {unnamed}"
        elif topic.status is TopicStatus.MISSING and name in covered:
            name += " (untested part)"
        elif topic.status is TopicStatus.OUT_OF_SCOPE and name in covered | missing:
            name += " (part out of scope)"
        unique.append(replace(topic, name=name))
    return unique
