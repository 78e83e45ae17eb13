"""The topics that most need a person's word."""

from dataclasses import dataclass

from evaldrift.drift.coverage import Cover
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
    """Most traffic in doubt first. A missing topic is in doubt too: it may be out of scope."""
    open_topics = [
        (account, part)
        for account in ledger.accounts
        for part in account.parts
        if part.ruling is None and part.chance_missing > 0
    ]
    open_topics.sort(
        key=lambda pair: -max(pair[1].doubt, pair[1].share * pair[1].chance_missing / 2)
    )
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
