"""Which eval queries can be scored. One that was pasted in without labels tests nothing."""

from evaldrift.gate.joining import Case, cases_in, with_results
from evaldrift.records import EvalSet, Qrels, Results

# Fewer labelled rows than this are an optional column, in a set that is judged without references.
_LEAST_LABELLED = 0.1


def scoreable_rows(eval_set: EvalSet, results: Results | None, qrels: Qrels | None) -> list[int]:
    """Positions in the eval set. If nothing tells the rows apart, all of them."""
    cases = cases_in(eval_set)
    if results:
        cases = with_results(cases, results.rows, qrels).cases
    queries = list(enumerate(zip(cases, eval_set.queries, strict=True)))
    scored = [i for i, (case, _) in queries if _has_score(case)]
    referenced = [
        i
        for i, (case, query) in queries
        if case.relevant
        or (qrels and qrels.get(case.id))
        or query.reference_contexts
        or query.has_expected_answer
    ]
    labelled = [i for i, (_, query) in queries if query.label]
    for rows in (sorted({*scored, *referenced}), labelled):
        if scored or len(rows) >= _LEAST_LABELLED * len(cases):
            return rows
    return list(range(len(cases)))


def _has_score(case: Case) -> bool:
    return any(
        any(score is not None for score in row.scores.values())
        or (row.answer is not None and row.contexts is not None)
        or (row.retrieved is not None and bool(case.relevant))
        for row in case.rows
    )
