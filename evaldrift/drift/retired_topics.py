"""Find the eval set's own topics that production no longer asks about."""

import numpy as np

from evaldrift import report
from evaldrift.drift.ledger import Ledger
from evaldrift.drift.topics import find_topics
from evaldrift.models.vectors import centred, distinct, nearest, random_generator, sample_by_count
from evaldrift.text.naming import name_groups

_FALSE_ALARMS = 0.05  # the chance of calling any topic retired when nothing has changed
_FADED = 0.1  # a retired topic's share of traffic is at most this times its share of the eval set
_MOST_COMPARED = 4000  # distinct production queries


def retired_topics(ledger: Ledger, seed: int) -> list[report.OneSidedTopic]:
    from scipy.special import bdtr

    evals, prod = ledger.vectors
    rng = random_generator(seed, "retired")
    eval_topic = find_topics(evals, rng)
    topic_count = eval_topic.max() + 1
    traffic_share = _nearest_traffic_share(evals, prod, rng)
    in_use = {row for topic in ledger.coverage.topics for row in topic.eval_rows}
    retired = []
    for number in range(topic_count):
        rows = np.flatnonzero(eval_topic == number).tolist()
        share = float(traffic_share[rows].sum())
        if share > _FADED * (len(rows) / len(evals)) or not in_use.isdisjoint(rows):
            continue
        asked = round(share * len(prod))
        chance_of_so_few = bdtr(asked, asked + len(rows), len(prod) / (len(prod) + len(evals)))
        if chance_of_so_few < _FALSE_ALARMS / topic_count:
            retired.append((rows, share))

    names = [f"topic {number}" for number in range(1, len(retired) + 1)]
    texts = ledger.evals.quotable_texts
    if retired and texts:
        groups = [[texts[row] for row in rows] for rows, _ in retired]
        names = name_groups(groups, texts, private=False)
    return [
        report.OneSidedTopic(name, share, len(rows), [])
        for name, (rows, share) in zip(names, retired, strict=True)
    ]


def _nearest_traffic_share(
    evals: np.ndarray, prod: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return, for each eval query, the share of traffic that has it as its nearest."""
    queries = distinct(prod)
    sampled, traffic = sample_by_count(queries.counts, _MOST_COMPARED, rng)
    eval_vectors, prod_vectors = centred(evals, queries.rows[sampled])
    nearest_eval = nearest(prod_vectors, eval_vectors, 1)[0][:, 0]
    return np.bincount(nearest_eval, traffic, len(evals)) / len(prod)
