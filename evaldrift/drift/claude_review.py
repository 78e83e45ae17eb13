"""Let Claude rule on the doubtful topics, under `claude-labels: coverage`."""

import numpy as np

from evaldrift.drift.coverage import Topic
from evaldrift.drift.following import NOT_REMEMBERED
from evaldrift.drift.measuring import ClaudeRulings, Measured, digest
from evaldrift.drift.review import share_in_doubt
from evaldrift.drift.sides import Side
from evaldrift.judges.claude_coverage import AskedTopic, covering_queries
from evaldrift.judges.claude_labels import Labeller
from evaldrift.text.masking import mask_personal
from evaldrift.wording import counted

_MOST_TOPICS = 40
_LEAST_DOUBT = 0.05  # as a chance of being missing
_QUERIES_PER_TOPIC = 6
_EVAL_QUERIES_PER_TOPIC = 200  # the nearest, so that a usual eval set is shown whole
_QUERY_LENGTH = 300


def rulings_by_claude(
    found: Measured, evals: Side, prod: Side, *, labeller: Labeller | None, notes: list[str]
) -> ClaudeRulings:
    if not (labeller and "coverage" in labeller.jobs):
        return {}
    if not (evals.texts and prod.texts and found.coverage.estimate):
        return {}
    assert evals.vectors is not None and prod.vectors is not None
    topics = found.coverage.topics
    doubtful = [
        number
        for number, topic in enumerate(topics)
        if topic.ruling is None and topic.chance_missing >= _LEAST_DOUBT
    ]
    doubtful = sorted(doubtful, key=lambda number: -share_in_doubt(topics[number]))[:_MOST_TOPICS]
    eval_texts = [mask_personal(text)[:_QUERY_LENGTH] for text in evals.texts]
    eval_digest = digest(evals.texts)
    asked = []
    for number in doubtful:
        topic = topics[number]
        rows = topic.prod_rows[: min(topic.distinct_n, _QUERIES_PER_TOPIC)]
        queries = [mask_personal(prod.asked[row])[:_QUERY_LENGTH] for row in rows]
        fits = evals.vectors @ prod.vectors[list(topic.prod_rows)].mean(axis=0)
        nearest = np.argsort(-fits, kind="stable")[:_EVAL_QUERIES_PER_TOPIC].tolist()
        identity = [eval_digest, _remembered_as(topic, found) or queries]
        asked.append(AskedTopic(queries, identity, nearest))

    ruled = covering_queries(asked, eval_texts, labeller, notes)
    if ruled:
        covered = sum(eval_row is not None for eval_row in ruled.values())
        notes.append(
            f"Claude ruled on {counted(len(ruled), 'doubtful topic')}, and found an eval query for "
            f"{covered:,}. Your own rulings in `scope` come before Claude's."
        )
    return {doubtful[position]: eval_row for position, eval_row in ruled.items()}


def _remembered_as(topic: Topic, found: Measured) -> str | None:
    """Know a remembered topic by its first mean, which stays the same from week to week."""
    followed = found.followed
    number = followed.remembered[topic.prod_rows[0]] if followed else NOT_REMEMBERED
    if not followed or number == NOT_REMEMBERED:
        return None
    return digest([next(mean.values for mean in followed.memory.means if mean.topic == number)])
