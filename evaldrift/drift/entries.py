"""The ledger as it is published: names, shares and positions, and examples only on request."""

import numpy as np

from evaldrift.drift.coverage import Cover, Finding
from evaldrift.drift.ledger import Account, Ledger
from evaldrift.drift.topics import find_topics
from evaldrift.models.vectors import centred, distinct, nearest, stream, thin
from evaldrift.report import Entry, Nearby, Topic
from evaldrift.text.masking import mask_personal
from evaldrift.text.naming import name_groups

_EXAMPLES, _QUERY_LENGTH = 3, 300
_BY_CHANCE = 0.05  # of marking any topic as rising, or any as retired, when nothing has changed
_RISE, _FADE = 1.5, 0.1  # of a topic's earlier share, and of its share of the eval set
_MOST_COMPARED = 4000


def entries_of(ledger: Ledger, *, quote: bool) -> list[Entry]:
    evals, prod, late = ledger.evals, ledger.prod, _late_rows(ledger)

    def nearby(row: int) -> Nearby:
        return Nearby(evals.ids[row], evals.texts[row][:_QUERY_LENGTH] if evals.texts else None)

    def entry(account: Account) -> Entry:
        return Entry(
            name=account.name,
            share=account.share,
            status=account.status.value,
            eval_ids=sorted(evals.ids[row] for row in account.eval_rows),
            prod_rows=sorted(int(prod.positions[row]) for row in account.prod_rows),
            nearest=list(map(nearby, account.parts[0].nearest_eval_rows)),
            ruled=any(part.ruling is not None for part in account.parts),
            rising=None if late is None else _is_rising(late, account, len(ledger.accounts)),
            examples=[x[:_QUERY_LENGTH] for x in typical_queries(ledger, account.parts[0])]
            if quote
            else [],
        )

    return list(map(entry, ledger.accounts))


def missing_topics(entries: list[Entry]) -> list[Topic]:
    missing = (entry for entry in entries if entry.status == Cover.MISSING)
    return [Topic(x.name, x.share, len(x.eval_ids), x.prod_rows, x.examples) for x in missing]


def typical_queries(ledger: Ledger, topic: Finding) -> list[str]:
    """Masked, and all different."""
    texts, rows = ledger.prod.texts, topic.prod_rows[: min(topic.distinct_n, _EXAMPLES)]
    return list(dict.fromkeys(mask_personal(texts[row]) for row in rows if texts))


def excused_share(ledger: Ledger) -> float:
    """The share of all traffic that rulings keep from counting as uncovered."""
    coverage = ledger.coverage
    excused = [
        found
        for found in coverage.topics
        if found.status is Cover.OUT_OF_SCOPE
        or (found.ruling is not None and found.status is Cover.COVERED and not found.eval_rows)
    ]
    return sum(len(found.prod_rows) for found in excused) / len(ledger.topic)


def retired_topics(ledger: Ledger, seed: int) -> list[Topic]:
    """The eval set's own topics that far less traffic comes near than their size would have."""
    from scipy.special import bdtr

    evals, prod = ledger.vectors
    rng, asked = stream(seed, "retired"), distinct(prod)
    topic = find_topics(evals, rng)
    kept, traffic = thin(asked.counts, _MOST_COMPARED, rng)
    known, sampled = centred(evals, asked.rows[kept])
    drawn = np.bincount(nearest(sampled, known, 1)[0][:, 0], traffic, len(evals)) / len(prod)
    in_use = {row for found in ledger.coverage.topics for row in found.eval_rows}
    groups = []
    for number in range(topic.max() + 1):
        rows = np.flatnonzero(topic == number)
        own, share = len(rows) / len(evals), float(drawn[rows].sum())
        chance = bdtr(
            round(share * len(prod)),
            round(share * len(prod)) + len(rows),
            len(prod) / (len(prod) + len(evals)),
        )
        if (
            share <= _FADE * own
            and chance < _BY_CHANCE / (topic.max() + 1)
            and in_use.isdisjoint(rows.tolist())
        ):
            groups.append((rows, share))
    names = [f"topic {number}" for number in range(1, len(groups) + 1)]
    if groups and (texts := ledger.evals.texts):
        names = name_groups(
            [[texts[i] for i in rows.tolist()] for rows, _ in groups], texts, private=False
        )
    return [
        Topic(name, share, len(rows), []) for name, (rows, share) in zip(names, groups, strict=True)
    ]


def _late_rows(ledger: Ledger) -> np.ndarray | None:
    """1 for a row in the later half of the traffic, 0 in the earlier, and NaN with no time."""
    times = np.array(ledger.prod.times, dtype=float)
    timed = times[~np.isnan(times)]
    if not len(timed) or timed.min() == timed.max():
        return None
    middle = np.median(timed)
    late = times >= middle if middle == timed.max() else times > middle
    return np.where(np.isnan(times), np.nan, late)


def _is_rising(late: np.ndarray, account: Account, topics: int) -> bool:
    from scipy.special import bdtrc

    own = late[account.prod_rows]
    n, later, usual = int((~np.isnan(own)).sum()), int(np.nansum(own)), float(np.nanmean(late))
    grew = later / usual > _RISE * (n - later) / (1 - usual)
    return bool(grew and bdtrc(later - 1, n, usual) < _BY_CHANCE / topics)
