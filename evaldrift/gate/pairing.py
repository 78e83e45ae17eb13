"""Today's queries against an earlier run's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaldrift.gate.baselines import Scored
from evaldrift.gate.joining import Case
from evaldrift.gate.matching import match
from evaldrift.gate.scoring import Column


@dataclass(frozen=True)
class Pairing:
    pairs: dict[int, Scored]  # by position among today's queries
    added: list[int]
    edited: dict[int, Scored]
    removed: list[Scored]

    def scores(self, n: int) -> np.ndarray:
        """The earlier score of each of today's `n` queries, or NaN."""
        return np.array(
            [old.score if (old := self.pairs.get(i)) else None for i in range(n)], float
        )


def snapshot(cases: Sequence[Case], clusters: Sequence[str | None], column: Column) -> list[Scored]:
    def scored(i: int, case: Case) -> Scored:
        # In a baseline, a missing result's 0 would turn into a gain that hides real losses.
        score, key = None if i in column.zeroed else column.values[i], case.key
        wording = None if key.wording == key.text else key.wording
        return Scored(case.id, key.text, case.judgements_hash, clusters[i], score, wording)

    return [scored(i, case) for i, case in enumerate(cases)]


def pair(today: Sequence[Scored], earlier: Sequence[Scored]) -> Pairing:
    found = match([query.key for query in today], [query.key for query in earlier])
    taken = set(found.values())
    unmatched = {old.id: old for j, old in enumerate(earlier) if j not in taken}
    pairs: dict[int, Scored] = {}
    edited: dict[int, Scored] = {}
    added = []
    for i, query in enumerate(today):
        if i in found:
            old = earlier[found[i]]
            rejudged = len({query.judgements_hash, old.judgements_hash} - {None}) > 1
            (edited if rejudged else pairs)[i] = old
        elif query.id in unmatched:
            edited[i] = unmatched.pop(query.id)
        else:
            added.append(i)
    return Pairing(pairs, added, edited, list(unmatched.values()))
