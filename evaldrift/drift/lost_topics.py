"""Find the topics of production that an edit of the eval set leaves without a test.

If a change deletes a document and the only eval queries about it, no score falls. It shows in the
traffic instead: the nearest eval query to that topic is now much less similar than before.
"""

from collections import defaultdict

import numpy as np

from evaldrift.drift.ledger import Ledger
from evaldrift.drift.memory import TrafficMemory
from evaldrift.drift.required_fit import SOFTNESS
from evaldrift.drift.rulings import TopicStatus
from evaldrift.models.vectors import unit
from evaldrift.report import Check, Identity, Status
from evaldrift.wording import listed, percent

_LEAST_LOSS_OF_FIT = 1.5 * SOFTNESS  # losing one of several eval queries on a topic costs less
_MOST_NAMED = 3


def lost_since_memory(memory: TrafficMemory, evals: np.ndarray) -> dict[str, float]:
    """Return the share of traffic that has lost its tests, by the name of its topic."""
    fits = memory.best_fits(evals)
    total = sum(mean.rows for mean in memory.means)
    shares: dict[str, float] = defaultdict(float)
    for mean, fit in zip(memory.means, fits, strict=True):
        topic = memory.topics[mean.topic]
        if topic.name and mean.best_fit - fit > _LEAST_LOSS_OF_FIT:
            shares[topic.name] += mean.rows / total
    return shares


def lost_with(removed: np.ndarray, ledger: Ledger) -> dict[str, float]:
    """Return each topic's share of traffic that only the `removed` eval queries tested."""
    evals, prod = ledger.vectors
    origin = prod.mean(axis=0)
    removed, evals = unit(removed - origin), unit(evals - origin)
    shares: dict[str, float] = defaultdict(float)
    for topic in ledger.topics:
        for part in topic.parts if topic.status is not TopicStatus.OUT_OF_SCOPE else ():
            centre = unit(prod[list(part.prod_rows)].mean(axis=0, keepdims=True) - origin)[0]
            before, now = (removed @ centre).max(), (evals @ centre).max()
            if before - now > _LEAST_LOSS_OF_FIT:
                shares[topic.name] += part.share
    return shares


def check_lost_topics(shares: dict[str, float]) -> list[Check]:
    if not shares:
        return []
    names = listed(sorted(shares, key=lambda name: -shares[name]), _MOST_NAMED)
    share = percent(sum(shares.values()))
    verb = "is" if len(shares) == 1 else "are"
    what = f"{names}, with {share} of traffic, {verb} no longer tested"
    return [
        Check(
            Identity("regression", "lost-topic"),
            "Topics that lost their tests",
            Status.WARN,
            f"Since eval queries were removed or edited, {what}.",
            value_text=f"{share} of traffic",
            next_step="Users still ask about that. Restore its eval queries, or rule it out of "
            "scope with `review`.",
            headline=what,
        )
    ]
