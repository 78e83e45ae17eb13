"""Joining eval queries, judgements and results into the cases that the gate judges."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from evaldrift.errors import InputError
from evaldrift.gate.matching import Key, digest, key_of, match
from evaldrift.records import EvalSet, Qrels, ResultRow
from evaldrift.wording import label_key, queries, quoted

Trials = tuple[ResultRow, ...]  # the results of one query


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

    @property
    def row(self) -> ResultRow | None:
        return self.rows[0] if self.rows else None

    @cached_property
    def key(self) -> Key:
        return key_of(self.id, self.text)

    @cached_property
    def judgements_hash(self) -> str | None:
        if self.relevant is not None:
            return digest(repr(sorted((d, float(g)) for d, g in self.relevant.items() if g > 0)))
        return self.reference_contexts and digest(repr(sorted(self.reference_contexts))) or None


@dataclass(frozen=True)
class Joined:
    cases: list[Case]
    strangers: list[ResultRow]  # results of no eval query; their text is never published


def join(eval_set: EvalSet | None, rows: Sequence[ResultRow], qrels: Qrels | None) -> Joined:
    """Cases come in the eval set's order. Without one, the results and qrels name the queries."""
    if eval_set is not None:
        return with_results(cases_in(eval_set), rows, qrels)
    cases = _judged(_cases_of(rows), qrels)
    absent = sorted(set(qrels or ()) - {case.id for case in cases})
    return Joined(cases + [Case(id_, relevant=(qrels or {})[id_]) for id_ in absent], [])


def cases_in(eval_set: EvalSet) -> list[Case]:
    return _named(
        [
            Case(q.id or "", q.text, q.relevant, q.reference_contexts, q.cluster, q.high_stakes)
            for q in eval_set.queries
        ]
    )


def with_results(cases: Sequence[Case], rows: Sequence[ResultRow], qrels: Qrels | None) -> Joined:
    groups = _by_query(rows)
    pairs = match([case.key for case in cases], [_key(trials[0]) for trials in groups])
    if not pairs:
        raise InputError(
            f"No row of `results` matches an eval query by id or text (see {rows[0].where}). "
            "Write each result with its query's `id` or exact text, or set `id-field`, "
            "`query-field` or `strip-pattern`."
        )
    own = {i: groups[j] for i, j in pairs.items()}
    by_text = {cases[i].key.text: i for i in sorted(own, key=lambda i: cases[i].id)}
    used = set(pairs.values())
    strangers: list[ResultRow] = []
    for trials in (trials for j, trials in enumerate(groups) if j not in used):
        # Some harnesses give each trial an id of its own.
        if (text := _key(trials[0]).text) and text in by_text:
            own[by_text[text]] += trials
        else:
            strangers += trials
    for i, case in enumerate(cases):  # A query that the eval set holds twice, with no ids to tell.
        twin = own.get(by_text.get(case.key.text, -1), ()) if case.text and i not in own else ()
        if twin and twin[0].id is None:
            own[i] = twin
    joined = [_with_rows(case, own[i]) if i in own else case for i, case in enumerate(cases)]
    return Joined(_judged(joined, qrels), strangers)


def join_baseline(rows: Sequence[ResultRow], current: Joined, qrels: Qrels | None) -> list[Case]:
    """The baseline's rows as cases, taking from today's query whatever they do not say."""
    former = _with_trials_together(_cases_of(rows), current.cases)
    pairs = match([case.key for case in former], [case.key for case in current.cases])
    for i, j in pairs.items():
        old, now = former[i], current.cases[j]
        same_judgements = old.relevant is None or (now.row and now.row.relevant == old.relevant)
        former[i] = replace(
            old,
            text=old.text or now.text,
            relevant=now.relevant if same_judgements else old.relevant,
            reference_contexts=old.reference_contexts or now.reference_contexts,
            cluster=now.cluster,
            high_stakes=now.high_stakes,
        )
    # A row that both runs hold and no eval query has was never part of the eval set.
    strays = {_key(row) for row in current.strangers if not row.scores}
    for i, old in enumerate(former):
        if i not in pairs and old.relevant is None:
            former[i] = replace(old, relevant=(qrels or {}).get(old.id))
    return [
        case
        for i, case in enumerate(former)
        if i in pairs or case.relevant or _key(case.rows[0]) not in strays
    ]


def _with_trials_together(former: list[Case], today: list[Case]) -> list[Case]:
    """Rows under ids of their own that repeat a paired row's text are its other trials."""
    paired = match([case.key for case in former], [case.key for case in today])
    by_text = {former[i].key.text: i for i in paired if former[i].text}
    merged = dict(enumerate(former))
    for i, case in enumerate(former):
        if i not in paired and (first := by_text.get(case.key.text)) is not None:
            merged[first] = replace(merged[first], rows=merged[first].rows + merged.pop(i).rows)
    return list(merged.values())


def _key(row: ResultRow) -> Key:
    return key_of(row.id, row.text)


def _cases_of(rows: Sequence[ResultRow]) -> list[Case]:
    return _named([_with_rows(Case(t[0].id or "", t[0].text), t) for t in _by_query(rows)])


def _with_rows(case: Case, rows: Trials) -> Case:
    return Case(
        case.id,
        case.text,
        rows[0].relevant if case.relevant is None else case.relevant,
        case.reference_contexts or rows[0].reference_contexts,
        case.cluster or rows[0].cluster,
        case.high_stakes or rows[0].high_stakes,
        rows,
    )


def _by_query(rows: Sequence[ResultRow]) -> list[Trials]:
    """Sorted by content, since ties must not follow the file's order."""
    groups = defaultdict(list)
    for row in rows:
        judged = "" if row.id else repr(row.relevant and sorted(row.relevant.items()))
        groups[row.id or "", "" if row.id else _key(row).text, judged].append(row)
    for first, *others in groups.values():
        for row in others:
            if len({_key(first).wording, _key(row).wording} - {None}) > 1:
                raise InputError(
                    f"{row.where}: this row and {first.where} have the id {quoted(row.id or '')} "
                    "but different queries. Give each query its own id, or set `id-field`."
                )
    return [
        tuple(sorted(trials, key=_content) if len(trials) > 1 else trials)
        for _, trials in sorted(groups.items())
    ]


def _content(row: ResultRow) -> str:
    return repr((row.retrieved, row.contexts, row.answer, sorted(row.scores.items())))


def _judged(cases: list[Case], qrels: Qrels | None) -> list[Case]:
    if qrels is None:
        return cases
    ids = [next((x for x in (c.id, c.row and c.row.id) if x and qrels.get(x)), None) for c in cases]
    unjudged = [case.id for case, id_ in zip(cases, ids, strict=True) if id_ is None]
    _refuse_mismatched_ids(unjudged, sorted(qrels.keys() - set(ids)), len(cases) - len(unjudged))
    return [
        replace(case, relevant=qrels[id_] if id_ else case.relevant or {})
        for case, id_ in zip(cases, ids, strict=True)
    ]


def _refuse_mismatched_ids(unjudged: list[str], unclaimed: list[str], matched: int) -> None:
    """Either side may have ids of its own. Mostly so on both is a mistake, as is `Q7`, `q7`."""
    alike = _first_alike(unjudged, unclaimed, label_key)
    if not alike and min(len(unjudged), len(unclaimed)) <= matched:
        return
    by_number = _first_alike(unjudged, unclaimed, lambda id_: re.sub(r"^\D*0*", "", id_))
    ours, theirs = alike or by_number or (unjudged[0], unclaimed[0])
    raise InputError(
        f"`qrels` has no judgements for {queries(len(unjudged))}, and matches {matched:,}. "
        f"The query {quoted(ours)} is not the {quoted(theirs)} of `qrels`. Spell the ids alike."
    )


def _first_alike(
    ours: list[str], theirs: list[str], key: Callable[[str], str]
) -> tuple[str, str] | None:
    known = {key(id_): id_ for id_ in theirs}
    return next(((id_, known[key(id_)]) for id_ in ours if key(id_) in known), None)


def _named(cases: list[Case]) -> list[Case]:
    """Give each query without an id one made from its text."""
    seen: Counter[str] = Counter()
    named = list(cases)
    nameless = (i for i, case in enumerate(cases) if not case.id)
    for i in sorted(nameless, key=lambda i: cases[i].judgements_hash or ""):
        stem = f"q-{cases[i].key.text}"
        seen[stem] += 1
        named[i] = replace(cases[i], id=stem + (f"-{seen[stem]}" if seen[stem] > 1 else ""))
    return named
