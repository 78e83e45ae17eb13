"""The topics that most need a person's word."""

from dataclasses import dataclass

from evaldrift.drift.coverage import Cover, Finding
from evaldrift.drift.entries import typical_queries
from evaldrift.drift.ledger import Ledger

_PHRASE_LENGTH = 500


@dataclass(frozen=True)
class Question:
    name: str
    share: float
    status: Cover  # as it stands
    phrases: list[str]  # typical queries, masked: all that an answer stores
    nearest: list[str]  # eval queries


def questions_about(ledger: Ledger) -> list[Question]:
    """Most traffic in doubt first."""
    open_topics = [
        (account, part)
        for account in ledger.accounts
        for part in account.parts
        if part.ruling is None and part.chance_missing > 0
    ]
    open_topics.sort(key=lambda pair: -_doubt(pair[1]))
    evals = ledger.evals.texts or ()
    return [
        Question(
            account.name,
            part.share,
            part.status,
            [" ".join(text.split())[:_PHRASE_LENGTH] for text in typical_queries(ledger, part)],
            [evals[row] for row in part.nearest_eval_rows if evals],
        )
        for account, part in open_topics
    ]


def _doubt(topic: Finding) -> float:
    """The traffic that may be misjudged. A plainly missing topic may yet be out of scope."""
    chance = topic.chance_missing
    return topic.share * max(min(chance, 1 - chance), chance / 2)
