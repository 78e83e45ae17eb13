"""Groups of eval queries that are alike, of every size, among which slices are looked for.

Queries are alike if the team gave them one label, if they need the same document, or if their
texts are close: every branch of a tree over their vectors is a group. Without a model, or where a
tree would take too long, the queries that share a word are a group instead.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evaldrift.gate.clusters import NO_CLUSTER
from evaldrift.gate.joining import Case
from evaldrift.models import Encoder
from evaldrift.models.clusters import MOST_IN_TREE, branches
from evaldrift.models.vectors import centred
from evaldrift.text.masking import mask_personal
from evaldrift.text.naming import name_groups
from evaldrift.text.prepare import prepare
from evaldrift.text.terms import clip, terms


@dataclass(frozen=True)
class Group:
    rows: Sequence[int]  # positions among today's queries
    name: str | None = None  # the team's own, if it has one
    is_cluster: bool = False


@dataclass(frozen=True)
class AlikeQueries:
    cases: Sequence[Case]
    clusters: Sequence[str]
    eval_vectors: np.ndarray | None
    encoder: Encoder | None
    private: bool  # The queries may be users', so only words that many share may name a group.

    @cached_property
    def in_order_of_ids(self) -> list[int]:
        """Everything is done in this order, so that the order of the rows decides nothing."""
        return sorted(range(len(self.cases)), key=lambda i: self.cases[i].id)

    @cached_property
    def groups(self) -> list[Group]:
        """Of groups with the same queries, the first is kept, so the team's names come first."""
        distinct: dict[tuple[int, ...], Group] = {}
        for group in (*self._by_labels(), *self._by_documents(), *self._by_text()):
            if len(group.rows) > 1:
                distinct.setdefault(tuple(sorted(group.rows)), group)
        return list(distinct.values())

    def names_of(self, groups: Sequence[Group]) -> list[str]:
        texts = [[mask_personal(self.cases[i].text or "") for i in x.rows] for x in groups]
        background = [case.text for case in self.cases if case.text]
        by_words = name_groups(texts, background, private=self.private)
        return [group.name or words for group, words in zip(groups, by_words, strict=True)]

    def _by_labels(self) -> Iterator[Group]:
        by_cluster, by_label = defaultdict(list), defaultdict(list)
        for i in self.in_order_of_ids:
            by_cluster[self.clusters[i]].append(i)
            for label in {self.cases[i].label, self.cases[i].category}:
                if label:
                    by_label[label].append(i)
        for name, rows in sorted(by_cluster.items()):
            if name != NO_CLUSTER:
                yield Group(rows, name, is_cluster=True)
        for name, rows in sorted(by_label.items()):
            yield Group(rows, None if self.private else name)

    def _by_documents(self) -> Iterator[Group]:
        by_document = defaultdict(list)
        for i in self.in_order_of_ids:
            for document, grade in (self.cases[i].relevant or {}).items():
                if grade > 0:
                    by_document[document].append(i)
        return (Group(rows) for _, rows in sorted(by_document.items()))

    def _by_text(self) -> Iterator[Group]:
        rows = [i for i in self.in_order_of_ids if self.cases[i].text]
        texts = [self.cases[i].text or "" for i in rows]
        vectors = None
        if 2 < len(rows) <= MOST_IN_TREE:
            if self.eval_vectors is not None and len(self.eval_vectors) == len(self.cases):
                vectors = self.eval_vectors[rows]
            elif self.encoder:
                vectors = self.encoder.encode(prepare(texts)[0])
        if vectors is not None:
            return (Group([rows[j] for j in branch]) for branch in branches(centred(vectors)[0]))
        by_term = defaultdict(list)
        for i, text in zip(rows, texts, strict=True):
            for term in terms(clip(text)):
                by_term[term].append(i)
        return (Group(rows) for _, rows in sorted(by_term.items()))
