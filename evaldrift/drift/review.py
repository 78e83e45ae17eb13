"""Choose the topics that `review` and `label` ask a person to rule on."""

from dataclasses import dataclass

from evaldrift.drift.coverage import Topic
from evaldrift.drift.ledger import Ledger
from evaldrift.drift.published_topics import typical_queries
from evaldrift.drift.rulings import TopicStatus

_PHRASE_LENGTH = 500


@dataclass(frozen=True)
class Question:
    name: str
    share: float
    status: TopicStatus  # as it stands
    phrases: list[str]  # typical queries, masked: all that an answer stores
    nearest: list[str]  # eval queries
    prod_rows: tuple[int, ...]


def questions_about(ledger: Ledger) -> list[Question]:
    """Return a question for each topic that is not settled, most traffic in doubt first."""
    unsettled = [
        (topic.name, part)
        for topic in ledger.topics
        for part in topic.parts
        if part.ruling is None and part.chance_missing > 0
    ]
    unsettled.sort(key=lambda pair: -share_in_doubt(pair[1]))
    evals = ledger.evals.texts
    questions = []
    for name, topic in unsettled:
        queries = typical_queries(ledger, topic)
        phrases = [" ".join(query.split())[:_PHRASE_LENGTH] for query in queries]
        nearest = [evals[row] for row in topic.nearest_eval_rows] if evals else []
        questions.append(
            Question(name, topic.share, topic.status, phrases, nearest, topic.prod_rows)
        )
    return questions


def share_in_doubt(topic: Topic) -> float:
    """A topic that is plainly missing is still worth a question, as it may be out of scope."""
    chance = topic.chance_missing
    return topic.share * max(min(chance, 1 - chance), chance / 2)
