"""Which eval queries can be scored. One that was pasted in without labels tests nothing."""

from evaldrift.gate.joining import Case, cases_in, with_results
from evaldrift.gate.scoring import can_be_judged
from evaldrift.records import EvalQuery, EvalSet, Qrels, Results

# Fewer labelled rows than this are an optional column, in a set that is judged without references.
LEAST_LABELLED = 0.1


def scoreable_rows(eval_set: EvalSet, results: Results | None, qrels: Qrels | None) -> list[int]:
    """Return positions in the eval set: all of them, if nothing tells the rows apart."""
    cases = cases_in(eval_set)
    if results:
        cases = with_results(cases, results.rows, qrels).cases
    scored = {i for i, case in enumerate(cases) if _has_score(case)}
    queries = eval_set.queries
    referenced = {i for i, query in enumerate(queries) if _has_reference(cases[i], query, qrels)}
    labelled = [i for i, query in enumerate(queries) if query.label]
    least = LEAST_LABELLED * len(cases)
    if scored or len(referenced) >= least:
        return sorted(scored | referenced)
    if len(labelled) >= least:
        return labelled
    return list(range(len(cases)))


def _has_reference(case: Case, query: EvalQuery, qrels: Qrels | None) -> bool:
    has_judgements = case.relevant or (qrels and qrels.get(case.id))
    if has_judgements or query.reference_contexts or query.has_expected_answer:
        return True
    return case.expects_refusal or case.expected.tools is not None


def _has_score(case: Case) -> bool:
    return any(
        any(score is not None for score in row.scores.values())
        or can_be_judged(row)
        or (row.retrieved is not None and bool(case.relevant))
        for row in case.rows
    )
