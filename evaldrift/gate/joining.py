"""Joining eval queries, judgements and results: by id or text, never by position."""

import hashlib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from evaldrift.errors import InputError
from evaldrift.records import EvalSet, Qrels, ResultRow, Results
from evaldrift.wording import quoted

Key = tuple[str | None, str | None]  # id and text hash

_DERIVED = "q-"


@dataclass(frozen=True)
class Case:
    """One query that the gate judges. `row` is None when the results lack it."""

    id: str
    text: str | None = None
    relevant: Mapping[str, float] | None = None  # empty when nobody judged it; None if not known
    reference_contexts: tuple[str, ...] | None = None
    cluster: str | None = None
    high_stakes: bool = False
    row: ResultRow | None = None

    @cached_property
    def key(self) -> Key:
        return self.id, text_hash(self.text)

    @cached_property
    def judgements_hash(self) -> str | None:
        if self.relevant is not None:
            return _digest(repr(sorted((d, float(g)) for d, g in self.relevant.items() if g > 0)))
        return self.reference_contexts and _digest(repr(sorted(self.reference_contexts))) or None


@dataclass(frozen=True)
class Joined:
    cases: list[Case]
    strangers: list[ResultRow]  # results of no eval query; their text is never published


def text_hash(text: str | None) -> str | None:
    if text is None:
        return None
    return _digest(" ".join(unicodedata.normalize("NFC", text).casefold().split()))


def match(ours: Sequence[Key], theirs: Sequence[Key]) -> dict[int, int]:
    """Pair by id where the texts do not disagree, then by text."""
    by_id = {id_: j for j, (id_, _) in enumerate(theirs) if id_ is not None}
    pairs = {}
    for i, (id_, text) in enumerate(ours):
        j = by_id.get(id_) if id_ is not None else None
        if j is not None and (text is None or theirs[j][1] in (None, text)):
            pairs[i] = j
    taken = set(pairs.values())
    by_text = defaultdict(list)
    for j, (_, text) in reversed(list(enumerate(theirs))):
        if text is not None and j not in taken:
            by_text[text].append(j)
    for i in sorted(range(len(ours)), key=lambda i: ours[i][0] or ""):
        if i not in pairs and (waiting := by_text.get(ours[i][1] or "")):
            pairs[i] = waiting.pop()
    return pairs


def join(eval_set: EvalSet | None, results: Results, qrels: Qrels | None) -> Joined:
    """Cases come in the eval set's order. Without one, the results and qrels name the queries."""
    rows = _distinct(results.rows)
    if eval_set is None:
        cases = _named([_from_row(row) for row in rows])
        absent = sorted(set(qrels or ()) - {case.id for case in cases})
        cases += [Case(id_) for id_ in absent]
        return Joined(_judged(cases, qrels), [])

    cases = _named(
        [
            Case(q.id or "", q.text, q.relevant, q.reference_contexts, q.cluster, q.high_stakes)
            for q in eval_set.queries
        ]
    )
    pairs = match([case.key for case in cases], [(row.id, text_hash(row.text)) for row in rows])
    if not pairs:
        raise InputError(
            f"No row of `results` matches an eval query by id or text (see {rows[0].where}). "
            "Write each result with its query's `id` or exact text, or set `id-field`, "
            "`query-field` or `strip-pattern`."
        )
    used = set(pairs.values())
    strangers = [row for j, row in enumerate(rows) if j not in used]
    _refuse_rival_rows([rows[j] for j in used], strangers)
    cases = [
        _with_row(case, rows[pairs[i]]) if i in pairs else case for i, case in enumerate(cases)
    ]
    return Joined(_judged(cases, qrels), strangers)


def join_baseline(baseline: Results, current: Joined, qrels: Qrels | None) -> list[Case]:
    """The baseline's rows as cases, taking from today's query whatever they do not say."""
    former = _named([_from_row(row) for row in _distinct(baseline.rows)])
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
    # A row that both runs hold and nobody judged was never part of the eval set.
    noise = {(row.id, text_hash(row.text)) for row in current.strangers if not row.scores}
    for i, old in enumerate(former):
        if i not in pairs and old.relevant is None:
            former[i] = replace(old, relevant=(qrels or {}).get(old.id))
    return [
        case
        for i, case in enumerate(former)
        if i in pairs
        or case.relevant
        or case.row is None
        or (case.row.id, case.key[1]) not in noise
    ]


def _from_row(row: ResultRow) -> Case:
    return _with_row(Case(row.id or "", row.text), row)


def _with_row(case: Case, row: ResultRow) -> Case:
    return replace(
        case,
        row=row,
        relevant=row.relevant if case.relevant is None else case.relevant,
        reference_contexts=case.reference_contexts or row.reference_contexts,
        cluster=case.cluster or row.cluster,
        high_stakes=case.high_stakes or row.high_stakes,
    )


def _judged(cases: list[Case], qrels: Qrels | None) -> list[Case]:
    if qrels is None:
        return cases

    def grades(case: Case) -> Mapping[str, float]:
        return (
            qrels.get(case.id) or qrels.get(case.row and case.row.id or "") or case.relevant or {}
        )

    return [replace(case, relevant=grades(case)) for case in cases]


def _named(cases: list[Case]) -> list[Case]:
    """Give each query without an id one made from its text."""
    seen: Counter[str] = Counter()
    named = list(cases)
    for i in sorted(range(len(cases)), key=lambda i: cases[i].judgements_hash or ""):
        if not cases[i].id:
            stem = f"{_DERIVED}{text_hash(cases[i].text)}"
            seen[stem] += 1
            named[i] = replace(cases[i], id=stem + (f"-{seen[stem]}" if seen[stem] > 1 else ""))
    return named


def _distinct(rows: Sequence[ResultRow]) -> list[ResultRow]:
    """Sorted by content, since ties between equal texts must not follow the file's order."""
    by_id: dict[str, ResultRow] = {}
    for row in rows:
        first = by_id.setdefault(row.id, row) if row.id is not None else row
        if first is not row and _content(first) != _content(row):
            raise _rival(first, row, f"the id {quoted(row.id or '')}")
    return sorted([*by_id.values(), *(row for row in rows if row.id is None)], key=_content)


def _refuse_rival_rows(used: list[ResultRow], strangers: list[ResultRow]) -> None:
    by_text = {text_hash(row.text): row for row in used if row.id is None}
    for row in strangers:
        first = by_text.get(text_hash(row.text)) if row.id is None else None
        if first and _content(first) != _content(row):
            raise _rival(first, row, "one query")


def _rival(first: ResultRow, second: ResultRow, subject: str) -> InputError:
    return InputError(
        f"{second.where}: this row and {first.where} give different results for {subject}. "
        "Keep one row per query, or pick one prompt or provider with `variant`."
    )


def _content(row: ResultRow) -> str:
    relevant = row.relevant and sorted(row.relevant.items())
    scores = sorted(row.scores.items())
    return repr(
        (row.id, text_hash(row.text), relevant, row.retrieved, row.contexts, row.answer, scores)
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
