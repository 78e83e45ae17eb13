"""Per-query results: rankings, ready scores, answers and their contexts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from evaldrift.errors import InputError, Unavailable
from evaldrift.metrics import Metric, is_score_name, metric_named
from evaldrift.readers import field_names
from evaldrift.readers.fields import Field, Keys, Row
from evaldrift.readers.formats.opening import RowSource, format_names, input_name, open_tables
from evaldrift.readers.formats.sniffing import QRELS
from evaldrift.readers.formats.streams import Place
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.publishable import TrustedName, listing
from evaldrift.readers.shapes.case_fields import (
    CaseFields,
    as_passages,
    case_fields_used,
    is_deepeval,
    repeat_share,
)
from evaldrift.readers.shapes.rankings import as_ranking, by_score, document_id, required_number
from evaldrift.readers.shapes.ready_scores import Scores, has_errored, not_a_score, ready_scores
from evaldrift.readers.values import BadRow, as_label, as_number, clean, is_truth, unwrap
from evaldrift.readers.variant_columns import Variant, split_variants
from evaldrift.records import ReadStats, ResultRow, Results, Source

Tagged = tuple[Variant, ResultRow, int]  # with the number of records behind the row

_VARIANT_PARTS = [Field(paths) for paths in field_names.VARIANT_PARTS]
_SURE_DOCUMENT = Field(field_names.DOCUMENT)
_DOCUMENT = Field(field_names.DOCUMENT + field_names.SHORT_DOCUMENT)
_ONE_CONTEXT = Field(field_names.SINGLE_CONTEXT)
_DOCUMENT_SCORE = Field(field_names.DOCUMENT_SCORE)
_RANK = Field(field_names.DOCUMENT_RANK)
_OF_DOCUMENT = field_names.folded(_DOCUMENT.paths, _DOCUMENT_SCORE.paths, _RANK.paths)
_NOT_SCORES = field_names.QUERY | field_names.folded(
    field_names.ID, field_names.TIME, field_names.CLUSTER, ["reference", "name"]
)


def read_results(
    files: Sequence[Source], options: ReadOptions, *, private: bool = False
) -> Results:
    """One system's results: those of `variant`, if the files hold several."""
    systems = read_systems(files, options, private=private)
    choices = listing(sorted(filter(None, systems)), private=private)
    if options.variant:
        wanted = options.variant.casefold()
        matches = [name for name in systems if name.casefold() == wanted] or [
            name
            for name, found in systems.items()
            if all(wanted in map(str.casefold, row.variant) for row in found.rows)
        ]
        if len(matches) == 1:
            return systems[matches[0]]
    if len(systems) == 1:
        return next(iter(systems.values()))
    raise InputError(
        f"{input_name(files)}: it holds results for several prompts, providers or runs. "
        f"Set variant to one of: {choices}."
    )


def read_systems(
    files: Sequence[Source], options: ReadOptions, *, private: bool = False
) -> dict[str, Results]:
    """The results of each prompt, provider or run, by its name.

    `private` is for files that may be production data: nothing published then quotes them.
    """
    tables = open_tables(files, options, private=private, every_sheet=True)
    readers = [_ResultFields(table, options) for table in tables]
    tagged = [item for reader in readers for item in reader.read()]
    if not tagged:
        raise Unavailable(f"{input_name(files)}: it has no rows. Check the step that writes it.")
    records = sum(count for _, _, count in tagged)
    declared = {name: said for reader in readers for name, said in reader.declared.items()}

    def results(chosen: list[Tagged]) -> Results:
        rows = _with_same_scores(chosen)
        fields = case_fields_used(readers)
        if rows[0].scores:
            fields["scores"] = listing(rows[0].scores, private=private, most=100)
        others = Counter({"another variant": records - sum(count for _, _, count in chosen)})
        repeats = repeat_share([row.text for row in rows if row.text])
        stats = ReadStats(
            format_names(tables), fields, records, len(rows), dict(+others), repeat_share=repeats
        )
        return Results(tuple(rows), stats, declared, any(r.unread_passages for r in readers))

    return {name: results(chosen) for name, chosen in _by_variant(tagged, options.variant).items()}


def lists_one_document(row: Row) -> bool:
    """Whether this is a line of a run or of qrels, rather than a query's whole result."""
    whole = Field([*field_names.RETRIEVED, *field_names.ANSWER]).keys_in(row)
    graded = any(field.keys_in(row) for field in (Field(field_names.GRADE), _DOCUMENT_SCORE, _RANK))
    bare = len(row) <= 4 and not field_names.folded(row) & field_names.QUERY
    return bool((_DOCUMENT if bare else _SURE_DOCUMENT).keys_in(row)) and graded and not whole


class _ResultFields(CaseFields):
    def __init__(self, table: RowSource, options: ReadOptions) -> None:
        super().__init__(table, options)
        self.table, self.wanted = table, options.metric or ()
        self.declared: dict[str, Metric] = {}
        self.unread_passages = False
        self._taken = lru_cache(maxsize=1024)(self._find_taken)
        self.roles |= {
            "retrieved": Field(field_names.RETRIEVED),
            "score": Field((), table.if_present(options.score_field)),
            "answer": Field(field_names.ANSWER),
            "contexts": Field(field_names.CONTEXTS),
        }

    def read(self) -> Iterator[Tagged]:
        if self.table.format == QRELS:
            raise InputError(
                f"{self.table.file.name}: these are judgements, not results. Give them as qrels, "
                "or write a run's lines like: query Q0 document rank score tag."
            )
        if lists_one_document(self.table.first_row()):
            yield from self._run()
            return
        for place, row in self.table.rows():
            with self.table.blaming(place):
                for side, own in split_variants(row):
                    yield _variant(row) + side, self._result(own, self.table.where(place)), 1

    def _key(self, row: Row) -> tuple[str | None, str | None]:
        # promptfoo gives each result a random id, which would join nothing.
        id_ = None if "testIdx" in row and not self.roles["id"].named else self.id(row)
        text = self.finder.text(row) or None
        if id_ is None and text is None:
            raise BadRow(
                "the row has neither an id nor a query. Add one, or name its field with id-field "
                f"or query-field.{self.table.field_hint()}".removesuffix(".")
            )
        return id_, text

    def _result(self, row: Row, where: str) -> ResultRow:
        id_, text = self._key(row)
        answer, contexts = self.get("answer", row), self.get("contexts", row)
        if is_deepeval(row) and contexts is row.get("context"):
            contexts = None
        if contexts is None and isinstance(answer, str) and not is_deepeval(row):
            self.unread_passages = self.unread_passages or _has_passages(row)
        return ResultRow(
            where=where,
            id=id_,
            text=text,
            retrieved=as_ranking(self.get("retrieved", row)),
            scores=self._scores(row),
            answer=clean(answer) if isinstance(answer, str) else None,
            contexts=as_passages(contexts, joined=contexts is not _ONE_CONTEXT.get(row)),
            judge=as_label(row.get("judge")),
            **self.shared(row),
        )

    def _find_taken(self, keys: Keys) -> set[str]:
        """The keys that play another role than a score's."""
        fields = [field for role, field in self.roles.items() if role != "score"]
        row = dict.fromkeys(keys)
        taken = {key for field in (*fields, *_VARIANT_PARTS) for key in field.keys_in(row)}
        return taken | {key for key in keys if field_names.fold(key) in _NOT_SCORES}

    def _scores(self, row: Row) -> Scores:
        chosen = self.roles["score"]
        scores = ready_scores(row, self._taken(tuple(row)), self.wanted, self.declared)
        if chosen.paths:
            try:
                scores["score"] = as_number(chosen.get(row))
            except ValueError:
                raise not_a_score(TrustedName(chosen.paths[0])) from None
            if is_truth(chosen.get(row)):
                self.declared["score"] = metric_named("score")
        return dict.fromkeys(scores) if has_errored(row) else scores

    def _run(self) -> Iterator[Tagged]:
        """Gather the lines of a run, each of which ranks one document for one query."""
        runs: dict[tuple[Variant, str | None, str | None], tuple[str, dict[str, float]]] = {}
        lines: Counter[object] = Counter()
        # A run has up to millions of lines, but neighbours mostly share their query.
        for _, group in groupby(self.table.rows(), _without_document):
            neighbours = list(group)
            place, row = neighbours[0]
            try:
                key = (_variant(row), *self._key(row))
                _, scores = runs.setdefault(key, (self.table.where(place), {}))
                for place, row in neighbours:  # noqa: B007 (the error names the place)
                    document, score = document_id(_DOCUMENT.get(row)), _document_score(row)
                    scores[document] = max(score, scores.get(document, score))
            except BadRow as error:
                raise InputError(f"{self.table.where(place)}: {error}.") from None
            lines[key] += len(neighbours)
        for key, (where, scores) in runs.items():
            variant, id_, text = key
            yield variant, ResultRow(where, id_, text, retrieved=by_score(scores)), lines[key]


def _has_passages(row: Row) -> bool:
    """Whether some list holds prose, bare or under a key such as `text`."""
    for key, value in row.items():
        with suppress(BadRow):
            listed = field_names.fold(key) not in field_names.QUERY and isinstance(
                unwrap(value), list
            )
            if listed and any(text.count(" ") > 2 for text in as_passages(value) or ()):
                return True
    return False


def _without_document(line: tuple[Place, Row]) -> Row:
    return {
        key: value for key, value in line[1].items() if field_names.fold(key) not in _OF_DOCUMENT
    }


def _document_score(row: Row) -> float:
    score = _DOCUMENT_SCORE.get(row)
    if score is None and (rank := _RANK.get(row)) is not None:
        return -required_number(rank, "rank")
    return required_number(score, "score")


def _variant(row: Row) -> Variant:
    parts = _variant_parts(tuple(row))
    return tuple(label for part in parts if (label := as_label(part.get(row))))


@lru_cache(maxsize=1024)
def _variant_parts(keys: Keys) -> list[Field]:
    return [part for part in _VARIANT_PARTS if part.getters(keys)]


def _by_variant(tagged: list[Tagged], wanted: str | None) -> dict[str, list[Tagged]]:
    systems = defaultdict(list)
    for item in tagged:
        systems["/".join(item[0])].append(item)
    # A router's log names several models too, but answers each query once.
    answered = {(variant, row.id or row.text) for variant, row, _ in tagged}
    routed = len(answered) == len({query for _, query in answered})
    named = {name.casefold() for variant, _ in answered for name in (*variant, "/".join(variant))}
    is_one = routed and len(systems) > 1 and (wanted or "").casefold() not in named - {""}
    return {"": tagged} if is_one else systems


def _with_same_scores(tagged: list[Tagged]) -> list[ResultRow]:
    """Give every row every score, so that one that is left out reads as unscored."""
    present = dict.fromkeys(name for _, row, _ in tagged for name in row.scores)
    scored = {name for _, row, _ in tagged for name, x in row.scores.items() if x is not None}
    # A column that is empty throughout is a score only if its name says so.
    kept = sorted(name for name in present if name in scored or is_score_name(name))
    return [
        replace(row, variant=variant, scores={name: row.scores.get(name) for name in kept})
        for variant, row, _ in tagged
    ]
