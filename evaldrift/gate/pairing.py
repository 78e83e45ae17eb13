"""Today's queries against the baseline's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evaldrift.gate.baselines import Scored
from evaldrift.gate.joining import Case, match
from evaldrift.gate.scoring import Column


@dataclass(frozen=True)
class Pairing:
    pairs: dict[int, Scored]  # by position among today's queries
    added: list[int]
    edited: dict[int, Scored]
    removed: list[Scored]
    former_sizes: Counter[str]
    emptied: list[str]  # the baseline's clusters of which no query is left as it was


def snapshot(cases: Sequence[Case], clusters: Sequence[str | None], column: Column) -> list[Scored]:
    # In a baseline, a missing result's 0 would turn into a gain that hides real losses.
    values = [None if i in column.zeroed else x for i, x in enumerate(column.values)]
    return [
        Scored(case.id, case.key[1], case.judgements_hash, cluster, value)
        for case, cluster, value in zip(cases, clusters, values, strict=True)
    ]


def pair(today: Sequence[Scored], baseline: Sequence[Scored]) -> Pairing:
    found = match(*([(q.id, q.text_hash) for q in side] for side in (today, baseline)))
    taken = set(found.values())
    unmatched = {old.id: old for j, old in enumerate(baseline) if j not in taken}
    pairs: dict[int, Scored] = {}
    edited: dict[int, Scored] = {}
    added = []
    for i, query in enumerate(today):
        if i in found:
            old = baseline[found[i]]
            rejudged = len({query.judgements_hash, old.judgements_hash} - {None}) > 1
            (edited if rejudged else pairs)[i] = old
        elif query.id in unmatched:
            edited[i] = unmatched.pop(query.id)
        else:
            added.append(i)
    sizes = Counter(old.cluster for old in baseline if old.cluster)
    emptied = sorted(sizes.keys() - {old.cluster for old in pairs.values()})
    return Pairing(pairs, added, edited, list(unmatched.values()), sizes, emptied)
