"""Production's topics with their names: what the report, `refresh` and `review` all start from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evaldrift.drift.coverage import Coverage, Finding, measure_coverage
from evaldrift.drift.rulings import Cover, Ruling, rulings_for
from evaldrift.drift.sides import Side, embed
from evaldrift.drift.topics import find_topics
from evaldrift.models import Encoder
from evaldrift.models.vectors import stream, unit
from evaldrift.text.topic_names import name_topics

Scope = Mapping[Cover, Sequence[str]]  # the team's phrases, by what they rule

_SAME_SUBJECT = 0.4  # cosine distance. It changes no share, only how the ledger's lines are drawn


@dataclass(frozen=True)
class Account:
    """The topics of one name and status. Rows count within each side, most typical first."""

    name: str
    status: Cover
    parts: tuple[Finding, ...]
    is_named: bool = True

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
    topic: np.ndarray  # for each production row
    rulings: Sequence[Ruling]
    coverage: Coverage
    accounts: list[Account]  # busiest first

    @property
    def vectors(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.evals.vectors is not None and self.prod.vectors is not None
        return self.evals.vectors, self.prod.vectors

    def renamed(self, names: Mapping[str, str]) -> "Ledger":
        """By old name. Accounts that come to share a name are merged."""
        named = [
            (names.get(account.name) or (account.name if account.is_named else None), account.parts)
            for account in self.accounts
        ]
        return replace(self, accounts=_accounts(named))


def take_stock(
    evals: Side, prod: Side, scope: Scope, encoder: Encoder | None, seed: int
) -> Ledger | None:
    """None when there are no vectors and no model to make them."""
    ruled = [(phrase, status) for status in Cover for phrase in scope.get(status, ())]
    evals, prod, vectors = embed(evals, prod, encoder, [phrase for phrase, _ in ruled])
    if evals.vectors is None or prod.vectors is None:
        return None
    topic = find_topics(prod.vectors, stream(seed, "topics"))
    rulings = rulings_for(ruled, vectors, prod.texts, topic)
    coverage = measure_coverage(evals.vectors, prod.vectors, topic, rulings)
    subjects = _subjects(coverage.topics, prod.vectors)
    groups = [[row for part in parts for row in part.prod_rows] for parts in subjects]
    names: Sequence[str | None] = [None] * len(groups)
    if prod.texts:
        names = name_topics(groups, prod.texts, prod.users, evals.texts or ())
    accounts = _accounts(list(zip(names, subjects, strict=True)))
    return Ledger(evals, prod, topic, rulings, coverage, accounts)


def _subjects(topics: Sequence[Finding], prod: np.ndarray) -> list[tuple[Finding, ...]]:
    """Close topics that are missing read better as one. Covered ones keep their own scores."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(topics) < 2:
        return [(found,) for found in topics]
    origin = prod.mean(axis=0)
    middles = unit(np.array([prod[list(x.prod_rows)].mean(axis=0) - origin for x in topics]))
    statuses = np.array(
        [str(n) if x.status is Cover.COVERED else x.status.value for n, x in enumerate(topics)]
    )
    apart = np.where(
        statuses[:, None] == statuses, np.maximum(1 - middles @ middles.T, 0), len(topics)
    )
    tree = linkage(apart[np.triu_indices(len(topics), 1)], "average")
    subjects = defaultdict(list)
    for number, found in zip(fcluster(tree, _SAME_SUBJECT, "distance"), topics, strict=True):
        subjects[number, found.status].append(found)
    return list(map(tuple, subjects.values()))


def _accounts(named: Sequence[tuple[str | None, tuple[Finding, ...]]]) -> list[Account]:
    parts: dict[tuple[str | int, Cover], list[Finding]] = defaultdict(list)
    for number, (name, own) in enumerate(named):
        parts[name or number, own[0].status] += own
    merged = [
        Account(name if isinstance(name, str) else "", status, tuple(own), isinstance(name, str))
        for (name, status), own in parts.items()
    ]
    merged.sort(key=lambda account: -len(account.prod_rows))
    covered = {account.name for account in merged if account.status is Cover.COVERED}
    missing = {account.name for account in merged if account.status is Cover.MISSING}
    accounts, unnamed = [], 0
    for account in merged:
        name = account.name
        if not account.is_named:
            name = f"unnamed topic {(unnamed := unnamed + 1)}"
        elif account.status is Cover.MISSING and name in covered:
            name += " (untested part)"
        elif account.status is Cover.OUT_OF_SCOPE and name in covered | missing:
            name += " (part out of scope)"
        accounts.append(replace(account, name=name))
    return accounts
