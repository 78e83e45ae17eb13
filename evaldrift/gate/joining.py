"""Joining eval queries, judgements and results into the cases that the gate judges."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache

from evaldrift.errors import InputError
from evaldrift.gate.matching import Key, digest, id_hash, key_of, match, text_hash
from evaldrift.records import NOTHING_EXPECTED, EvalSet, Expectation, Qrels, ResultRow
from evaldrift.text.masking import mask_personal
from evaldrift.wording import label_key, queries, quoted

Trials = tuple[ResultRow, ...]  # the results of one query
_RANKS_KEPT = 5


@dataclass(frozen=True)
class Case:
    """One query that the gate judges. `rows` is empty when the results lack it."""

    id: str
    text: str | None = None
    relevant: Mapping[str, float] | None = None  # empty when nobody judged it; None if not known
    reference_contexts: tuple[str, ...] | None = None
    cluster: str | None = None
    high_stakes: bool = False
    rows: Trials = ()
    category: str | None = None
    expected: Expectation = NOTHING_EXPECTED
    label: str | None = None
    has_no_document: bool = False  # its own row says so, with `relevant_ids: []`

    @property
    def row(self) -> ResultRow | None:
        return self.rows[0] if self.rows else None

    @property
    def answer(self) -> str | None:
        return self.rows[0].answer if self.rows else None

    @property
    def expects_refusal(self) -> bool:
        if self.expected.refusal:
            return True
        if self.expected.answers:
            return all(map(_is_refusal, self.expected.answers))
        is_answered_otherwise = self.relevant or self.reference_contexts or self.expected.tools
        return self.has_no_document and not is_answered_otherwise

    @property
    def references(self) -> tuple[str, ...]:
        """The reference answers, unless a refusal is expected."""
        return () if self.expects_refusal else self.expected.answers

    @property
    def expected_hash(self) -> str | None:
        own = self.row.own if self.row else None
        if own and own.expected_hash:
            return own.expected_hash
        if self.expected == NOTHING_EXPECTED:
            return None
        answers = sorted(text_hash(answer) or "" for answer in self.expected.answers)
        tools = [json.dumps(asdict(call), sort_keys=True) for call in self.expected.tools or ()]
        return digest(repr((answers, self.expected.refusal, sorted(tools))))

    def ranks_in(self, row: ResultRow) -> Mapping[str, int] | None:
        """Return the ranks of the first few relevant documents, by ids that may be published."""
        if row.retrieved is None or not self.relevant:
            return row.own.ranks if row.own else None
        ranks = {}
        for rank, document in enumerate(dict.fromkeys(row.retrieved), 1):
            if document in self.relevant and self.relevant[document] > 0:
                ranks[shown_id(document)] = rank
                if len(ranks) == _RANKS_KEPT:
                    break
        return ranks

    @cached_property
    def key(self) -> Key:
        return key_of(self.id, self.text)

    @cached_property
    def judgements_hash(self) -> str | None:
        if self.relevant is not None:
            grades = [(doc, float(grade)) for doc, grade in self.relevant.items() if grade > 0]
            return digest(repr(sorted(grades)))
        if self.reference_contexts:
            return digest(repr(sorted(self.reference_contexts)))
        return None


@lru_cache(maxsize=2**16)
def _is_refusal(reference: str) -> bool:
    from evaldrift.judges.claims import is_refusal  # slow to import

    return is_refusal(reference)


@dataclass(frozen=True)
class Joined:
    cases: list[Case]
    unmatched: list[ResultRow]  # results of no eval query; their text is never published


def join(eval_set: EvalSet | None, rows: Sequence[ResultRow], qrels: Qrels | None) -> Joined:
    """Cases come in the eval set's order. Without one, the results and qrels name the queries."""
    if eval_set is not None:
        return with_results(cases_in(eval_set), rows, qrels)
    cases = with_qrels(_cases_of(rows), qrels)
    if qrels:
        unanswered = sorted(set(qrels) - {case.id for case in cases})
        cases += [Case(id_, relevant=qrels[id_]) for id_ in unanswered]
    return Joined(cases, [])


def cases_in(eval_set: EvalSet) -> list[Case]:
    cases = [
        Case(
            query.id or "",
            query.text,
            query.relevant,
            query.reference_contexts,
            query.cluster,
            query.high_stakes,
            category=query.category,
            expected=query.expected,
            label=query.label,
            has_no_document=query.relevant == {},
        )
        for query in eval_set.queries
    ]
    return _with_ids(cases)


def with_results(cases: Sequence[Case], rows: Sequence[ResultRow], qrels: Qrels | None) -> Joined:
    groups = _by_query(_under_eval_ids(rows, cases))
    pairs = match([case.key for case in cases], [_key(trials[0]) for trials in groups])
    if not pairs:
        raise InputError(
            f"No row of `results` matches an eval query by id or text (see {rows[0].where}). "
            "Write each result with its query's `id` or exact text, or set `id-field`, "
            "`query-field` or `strip-pattern`."
        )
    trials_of = {i: groups[j] for i, j in pairs.items()}
    by_text = {cases[i].key.text: i for i in sorted(trials_of, key=lambda i: cases[i].id)}
    used = set(pairs.values())
    unmatched: list[ResultRow] = []
    for j, trials in enumerate(groups):
        if j in used:
            continue
        # Some harnesses give each trial an id of its own.
        text = _key(trials[0]).text
        if text and text in by_text:
            trials_of[by_text[text]] += trials
        else:
            unmatched += trials
    # If the eval set holds a query twice and its results have no id, both copies take them.
    for i, case in enumerate(cases):
        if i not in trials_of and case.text and case.key.text in by_text:
            trials = trials_of[by_text[case.key.text]]
            if trials[0].id is None:
                trials_of[i] = trials
    joined = [
        _with_rows(case, trials_of[i]) if i in trials_of else case for i, case in enumerate(cases)
    ]
    return Joined(with_qrels(joined, qrels), unmatched)


def join_baseline(rows: Sequence[ResultRow], current: Joined, qrels: Qrels | None) -> list[Case]:
    """Turn the baseline's rows into cases, taking from today's query whatever they do not say."""
    file_cases = _cases_of(_under_eval_ids(rows, current.cases))
    todays_keys = [case.key for case in current.cases]
    pairs = match([case.key for case in file_cases], todays_keys)
    if len(pairs) < len(file_cases):
        file_cases = _with_trials_together(file_cases, pairs)
        pairs = match([case.key for case in file_cases], todays_keys)
    for i, j in pairs.items():
        old, now = file_cases[i], current.cases[j]
        same_judgements = old.relevant is None or (now.row and now.row.relevant == old.relevant)
        same_expectation = old.expected == NOTHING_EXPECTED or (
            now.row and now.row.expected == old.expected
        )
        file_cases[i] = Case(
            id=old.id,
            rows=old.rows,
            text=old.text or now.text,
            relevant=now.relevant if same_judgements else old.relevant,
            reference_contexts=old.reference_contexts or now.reference_contexts,
            cluster=now.cluster,
            category=now.category,
            high_stakes=now.high_stakes or old.high_stakes,
            expected=now.expected if same_expectation else old.expected,
            has_no_document=now.has_no_document,
        )
    # A row that both runs hold and no eval query has was never part of the eval set.
    outside_eval_set = {_key(row) for row in current.unmatched if not row.scores}
    cases = []
    for i, case in enumerate(file_cases):
        if i not in pairs and case.relevant is None:
            case = replace(case, relevant=(qrels or {}).get(case.id))
        if i in pairs or case.relevant or _key(case.rows[0]) not in outside_eval_set:
            cases.append(case)
    return cases


def _under_eval_ids(rows: Sequence[ResultRow], cases: Sequence[Case]) -> Sequence[ResultRow]:
    """A test may be named after an eval query's id or text, or take it as its parameter."""
    if not any(row.other_names for row in rows):
        return rows
    ids = {case.key.text: case.id for case in cases if case.text}
    ids |= {text_hash(case.id): case.id for case in cases}
    renamed = []
    for row in rows:
        known = (ids.get(text_hash(name)) for name in (row.id, *row.other_names))
        renamed.append(replace(row, id=next(filter(None, known), row.id)))
    return renamed


def _with_trials_together(file_cases: list[Case], paired: Collection[int]) -> list[Case]:
    """Rows under ids of their own that repeat a paired row's text are its other trials."""
    by_text = {file_cases[i].key.text: i for i in paired if file_cases[i].text}
    merged = dict(enumerate(file_cases))
    for i, case in enumerate(file_cases):
        if i not in paired and case.key.text in by_text:
            first = by_text[case.key.text]
            merged[first] = replace(merged[first], rows=merged[first].rows + merged.pop(i).rows)
    return list(merged.values())


def _key(row: ResultRow) -> Key:
    return key_of(row.id, row.text)


def _cases_of(rows: Sequence[ResultRow]) -> list[Case]:
    cases = []
    for trials in _by_query(rows):
        row = trials[0]
        cases.append(
            Case(
                row.id or "",
                row.text,
                row.relevant,
                row.reference_contexts,
                row.cluster,
                row.high_stakes,
                trials,
                row.category,
                row.expected,
                has_no_document=row.relevant == {},
            )
        )
    return _with_ids(cases)


def _with_rows(case: Case, rows: Trials) -> Case:
    return Case(
        case.id,
        case.text,
        rows[0].relevant if case.relevant is None else case.relevant,
        case.reference_contexts or rows[0].reference_contexts,
        case.cluster or rows[0].cluster,
        case.high_stakes or rows[0].high_stakes,
        rows,
        case.category or rows[0].category,
        _either(case.expected, rows[0].expected),
        case.label,
        case.has_no_document,
    )


def _either(of_eval: Expectation, of_result: Expectation) -> Expectation:
    if of_result is NOTHING_EXPECTED:
        return of_eval
    return Expectation(
        of_eval.answers or of_result.answers,
        of_eval.refusal or of_result.refusal,
        of_result.tools if of_eval.tools is None else of_eval.tools,
    )


def _by_query(rows: Sequence[ResultRow]) -> list[Trials]:
    """Gather each query's trials, sorted so that ties do not follow the file's order."""
    groups: dict[tuple[str, str | None, str], list[ResultRow]] = defaultdict(list)
    for row in rows:
        if row.id:
            groups[row.id, "", ""].append(row)
        else:
            judgements = repr(row.relevant and sorted(row.relevant.items()))
            groups["", _key(row).text, judgements].append(row)
    for first, *others in groups.values():
        for row in others:
            if len({_key(first).wording, _key(row).wording} - {None}) > 1:
                raise InputError(
                    f"{row.where}: this row and {first.where} have the id "
                    f"{quoted(shown_id(row.id or ''))} but different queries. Give each query its "
                    "own id, or set `id-field`."
                )
    return [
        tuple(sorted(trials, key=_content) if len(trials) > 1 else trials)
        for _, trials in sorted(groups.items())
    ]


def _content(row: ResultRow) -> str:
    return repr((row.retrieved, row.contexts, row.answer, sorted(row.scores.items()), row.tools))


def with_qrels(cases: list[Case], qrels: Qrels | None) -> list[Case]:
    if qrels is None:
        return cases
    ids = [_id_in_qrels(case, qrels) for case in cases]
    unjudged = [case.id for case, id_ in zip(cases, ids, strict=True) if id_ is None]
    _refuse_mismatched_ids(unjudged, sorted(qrels.keys() - set(ids)), len(cases) - len(unjudged))
    return [
        replace(case, relevant=qrels[id_] if id_ else case.relevant or {})
        for case, id_ in zip(cases, ids, strict=True)
    ]


def _id_in_qrels(case: Case, qrels: Qrels) -> str | None:
    if case.id and qrels.get(case.id):
        return case.id
    if case.row and case.row.id and qrels.get(case.row.id):
        return case.row.id
    return None


def _refuse_mismatched_ids(unjudged: list[str], unclaimed: list[str], matched: int) -> None:
    """Refuse ids that differ only in spelling, as `Q7` and `q7` do, or that mostly do not match.

    It is no mistake for just one side to have many ids that the other lacks.
    """
    alike = _first_alike(unjudged, unclaimed, label_key)
    if not alike and min(len(unjudged), len(unclaimed)) <= matched:
        return
    by_number = _first_alike(unjudged, unclaimed, lambda id_: re.sub(r"^\D*0*", "", id_))
    ours, theirs = map(shown_id, alike or by_number or (unjudged[0], unclaimed[0]))
    raise InputError(
        f"`qrels` has no judgements for {queries(len(unjudged))}, and matches {matched:,}. "
        f"The query {quoted(ours)} is not the {quoted(theirs)} of `qrels`. Spell the ids alike."
    )


def _first_alike(
    ours: list[str], theirs: list[str], key: Callable[[str], str]
) -> tuple[str, str] | None:
    known = {key(id_): id_ for id_ in theirs}
    return next(((id_, known[key(id_)]) for id_ in ours if key(id_) in known), None)


def with_private_ids(cases: list[Case]) -> list[Case]:
    """Hash every id if any is a query's text. Without an eval set, that may be a user's."""
    if any(_may_be_text(case.id) or case.id == case.text for case in cases):
        return [replace(case, id=id_hash(case.id)) for case in cases]
    return cases


@lru_cache(maxsize=2**16)
def shown_id(id_: str) -> str:
    return id_hash(id_) if _may_be_text(id_) else id_


def _may_be_text(id_: str) -> bool:
    """Some scripts have no spaces, so any id outside ASCII may be a sentence."""
    if re.fullmatch(r"[\w-]*", id_, re.ASCII):
        return False
    return len(id_.split()) > 2 or "?" in id_ or not id_.isascii() or id_ != mask_personal(id_)


def _with_ids(cases: list[Case]) -> list[Case]:
    """Give each query without an id one made from its text."""
    seen: Counter[str] = Counter()
    named = list(cases)
    nameless = (i for i, case in enumerate(cases) if not case.id)
    for i in sorted(nameless, key=lambda i: cases[i].judgements_hash or ""):
        stem = f"q-{cases[i].key.text}"
        seen[stem] += 1
        id_ = stem if seen[stem] == 1 else f"{stem}-{seen[stem]}"
        named[i] = replace(cases[i], id=id_)
    return named
