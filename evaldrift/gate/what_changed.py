"""What to show for one query: where its document went, which tools it called, and its answers."""

import math

from evaldrift.gate.baseline import QueryDetails
from evaldrift.gate.joining import Case, shown_id
from evaldrift.metrics import Layer, Metric
from evaldrift.records import ResultRow
from evaldrift.report import Answers
from evaldrift.text.masking import mask_personal
from evaldrift.wording import listed, ordinal, quoted

_ANSWER_LENGTH = 300
_LONGEST_TITLE = 80  # A longer "id" may be the passage itself.


def shown_answer(answer: str | None) -> str | None:
    if answer is None:
        return None
    from evaldrift.judges.answer_text import answer_proper  # slow to import

    return mask_personal(answer_proper(answer))[:_ANSWER_LENGTH]


def answers_of(case: Case, row: ResultRow | None, before: QueryDetails | None) -> Answers | None:
    if row is None or row.answer is None:
        return None
    reference = case.references[0] if case.references else None
    earlier = before.answer if before else None
    return Answers(shown_answer(earlier), shown_answer(row.answer) or "", shown_answer(reference))


def describe_change(
    case: Case,
    row: ResultRow | None,
    before: QueryDetails | None,
    metric: Metric,
    *,
    may_quote: bool,
) -> str | None:
    """Say what is wrong with a query's result, without any word of an answer or a passage."""
    if row is None:
        return "It has no result"
    if metric.name == "tool_correctness" and case.expected.tools is not None:
        return _describe_tools(case, row)
    if metric.name == "refusal_correctness":
        return "It was answered, and should be refused"
    if metric.name == "answered":
        return "It was refused"
    earlier_ranks = before.ranks if before else None
    if row.retrieved is None or not case.relevant:
        return None
    ranks = {document: rank for rank, document in enumerate(dict.fromkeys(row.retrieved), 1)}
    relevant = sorted(document for document, grade in case.relevant.items() if grade > 0)
    then = {document: (earlier_ranks or {}).get(shown_id(document)) for document in relevant}

    def loss(document: str) -> float:
        return _worth(then[document]) - _worth(ranks.get(document))

    def name(document: str) -> str:
        is_title = may_quote and len(document) <= _LONGEST_TITLE
        return quoted(mask_personal(document) if is_title else shown_id(document))

    if relevant and loss(worst := max(relevant, key=loss)) > 0:
        now = f"is now {ordinal(ranks[worst])}" if worst in ranks else "is no longer retrieved"
        return f"{name(worst)} was {ordinal(then[worst] or 0)}, and {now}"
    absent = [document for document in relevant if document not in ranks]
    if absent and (earlier_ranks is None or metric.layer is Layer.RANKING):
        return f"{name(absent[0])} is not retrieved"
    if relevant and metric.layer is Layer.RANKING:
        last = max(relevant, key=lambda document: ranks[document])
        return f"{name(last)} is {ordinal(ranks[last])}"
    return None


def _worth(rank: int | None) -> float:
    return 1 / math.log2(rank + 1) if rank else 0.0


def _describe_tools(case: Case, row: ResultRow) -> str:
    """Arguments may hold customers' data, so only the tools are named."""
    expected = sorted(call.name for call in case.expected.tools or ())
    called = sorted(call.name for call in row.tools or ())
    if called == expected:
        return f"It called {listed(called)} with other arguments than expected"
    return f"It called {listed(called) or 'no tool'}, and should call {listed(expected) or 'none'}"
