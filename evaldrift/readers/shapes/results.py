"""Read each query's results: rankings, ready scores, answers and their contexts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from evaldrift.errors import InputError, Unavailable
from evaldrift.metrics import Metric, is_score_name, metric_named, score_name
from evaldrift.readers import field_names
from evaldrift.readers.fields import Field, Keys, Row
from evaldrift.readers.formats.detection import QRELS
from evaldrift.readers.formats.junit import JUNIT
from evaldrift.readers.formats.opening import RowSource, format_names, input_name, open_tables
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
from evaldrift.readers.shapes.field_hints import field_hint
from evaldrift.readers.shapes.rankings import as_ranking, by_score, document_id, required_number
from evaldrift.readers.shapes.ready_scores import ReadyScoreReader, Scores, not_a_score
from evaldrift.readers.shapes.several_runs import names_runs, refuse_trials_far_apart
from evaldrift.readers.shapes.tool_calls import called_tools
from evaldrift.readers.values import BadRow, as_label, clean, is_boolean, unwrap
from evaldrift.readers.variant_columns import Variant, split_variants
from evaldrift.records import OwnScores, ReadStats, ResultRow, Results, Source

_VARIANT_PARTS = tuple(Field(paths) for paths in field_names.VARIANT_PARTS)
_RUN_IDS = tuple(Field([name]) for name in field_names.RUN_ID)
_TRANSCRIPT = Field(field_names.TRANSCRIPT)
_ANY_TOOL_CALLS = Field(field_names.CALLED_TOOLS + field_names.TRANSCRIPT)
_OWN_FIELDS = frozenset(["judge", "judged", "relevant_ranks", "expected_hash"])
_TIME = Field(field_names.TIME)
_SURE_DOCUMENT = Field(field_names.DOCUMENT)
_DOCUMENT = Field(field_names.DOCUMENT + field_names.SHORT_DOCUMENT)
_ONE_CONTEXT = Field(field_names.SINGLE_CONTEXT)
_DOCUMENT_SCORE = Field(field_names.DOCUMENT_SCORE)
_RANK = Field(field_names.DOCUMENT_RANK)
_OF_DOCUMENT = field_names.folded(_DOCUMENT.paths, _DOCUMENT_SCORE.paths, _RANK.paths)
_NOT_SCORES = field_names.QUERY | field_names.folded(
    field_names.ID, field_names.TIME, field_names.CLUSTER, field_names.RUN_ID, ["reference", "name"]
)


class _VariantRow(NamedTuple):
    variant: Variant
    row: ResultRow
    records: int  # A run has many lines for one row of results.
    run_id: str | None = None
    time: Any = None  # as it was written


def read_results(
    files: Sequence[Source], options: ReadOptions, *, private: bool = False
) -> Results:
    """Return one system's results: those of `variant`, if the files hold several."""
    systems = read_systems(files, options, private=private)
    if options.variant:
        matches = _systems_called(options.variant.casefold(), systems)
        if len(matches) == 1:
            return matches[0]
    if len(systems) == 1:
        return next(iter(systems.values()))
    choices = listing(sorted(name for name in systems if name), private=private)
    raise InputError(
        f"{input_name(files)}: it holds results for several prompts, providers or runs. "
        f"Set variant to one of: {choices}. Or write only one of them to it."
    )


def _systems_called(wanted: str, systems: dict[str, Results]) -> list[Results]:
    """Return the systems with this whole name, or else those that have it as a part of theirs."""
    exact = [results for name, results in systems.items() if name.casefold() == wanted]
    if exact:
        return exact
    return [
        results
        for results in systems.values()
        if all(wanted in map(str.casefold, row.variant) for row in results.rows)
    ]


def read_systems(
    files: Sequence[Source], options: ReadOptions, *, private: bool = False
) -> dict[str, Results]:
    """Return the results of each prompt, provider or run, by its name.

    `private` is for files that may be production data: nothing published then quotes them.
    """
    tables = open_tables(files, options, private=private, every_sheet=True)
    readers = [_ResultFields(table, options) for table in tables]
    variant_rows = [item for reader in readers for item in reader.read()]
    if not variant_rows:
        raise Unavailable(f"{input_name(files)}: it has no rows. Check the step that writes it.")
    records = sum(item.records for item in variant_rows)
    declared: dict[str, Metric] = {}
    for reader in readers:
        declared |= reader.scores.declared
    unread_scores = frozenset().union(*(reader.scores.unread for reader in readers))
    unread_passages = any(reader.unread_passages for reader in readers)

    systems = {}
    for name, chosen in _by_run(_by_variant(variant_rows, options.variant)).items():
        rows = _with_same_scores(chosen)
        refuse_trials_far_apart(rows, [item.time for item in chosen])
        fields = case_fields_used(readers)
        if rows[0].scores:
            fields["scores"] = listing(sorted(rows[0].scores), private=private, most=100)
        of_others = records - sum(item.records for item in chosen)
        stats = ReadStats(
            format=format_names(tables),
            fields=fields,
            records=records,
            count=len(rows),
            skipped={"another variant": of_others} if of_others else {},
            repeat_share=repeat_share([row.text for row in rows if row.text]),
        )
        systems[name] = Results(tuple(rows), stats, declared, unread_passages, unread_scores)
    return systems


def lists_one_document(row: Row) -> bool:
    """Return whether this is a line of a run or of qrels, rather than a query's whole result."""
    if Field([*field_names.RETRIEVED, *field_names.ANSWER]).keys_in(row):
        return False
    if not any(field.keys_in(row) for field in (Field(field_names.GRADE), _DOCUMENT_SCORE, _RANK)):
        return False
    # A short name such as "cid" means a document only in a row that has little else.
    has_little_else = len(row) <= 4 and not field_names.folded(row) & field_names.QUERY
    document = _DOCUMENT if has_little_else else _SURE_DOCUMENT
    return bool(document.keys_in(row))


class _ResultFields(CaseFields):
    def __init__(self, table: RowSource, options: ReadOptions) -> None:
        super().__init__(table, options, field_names.REFERENCE)
        self.table = table
        self.scores = ReadyScoreReader(options.metric or ())
        self.unread_passages = False
        self._taken = lru_cache(maxsize=1024)(self._find_taken)
        self.roles |= {
            "retrieved": Field(field_names.RETRIEVED),
            "score": Field((), table.setting_if_present(options.score_field)),
            "answer": Field(field_names.ANSWER),
            "contexts": Field(field_names.CONTEXTS),
            "tools": Field(field_names.CALLED_TOOLS),
        }

    def read(self) -> Iterator[_VariantRow]:
        if self.table.format == QRELS:
            raise InputError(
                f"{self.table.file.name}: these are judgements, not results. Give them as qrels, "
                "or write a run's lines like: query Q0 document rank score tag."
            )
        if lists_one_document(self.table.first_row()):
            yield from self._read_run()
            return
        for position, (place, row) in enumerate(self.table.rows()):
            with self.table.locating_errors(place):
                for block, own in split_variants(row):
                    variant = _variant(row) + block
                    result = self._result(own, self.table.where(place), variant, position)
                    yield _VariantRow(variant, result, 1, _run_id(row), _TIME.get(row))
        self.scores.finish(self.table.delimiter)

    def _key(self, row: Row) -> tuple[str | None, str | None]:
        # promptfoo gives each result a random id, which would join nothing.
        id_ = None if "testIdx" in row and not self.roles["id"].named else self.id(row)
        text = self.finder.text(row) or None
        if id_ is None and text is None:
            raise BadRow(
                "the row has neither an id nor a query. Add one, or name its field with id-field "
                f"or query-field.{field_hint(self.table)}".removesuffix(".")
            )
        return id_, text

    def _result(self, row: Row, where: str, variant: Variant, position: int) -> ResultRow:
        id_, text = self._key(row)
        answer, contexts = self.get("answer", row), self.get("contexts", row)
        if answer is row.get("outputs") and unwrap(answer) is not answer:
            answer = None  # These are a chain's named outputs, and none is known as the answer.
        if is_deepeval(row) and contexts is row.get("context"):
            contexts = None
        if contexts is None and isinstance(answer, str) and not is_deepeval(row):
            references = self.roles["reference"].keys_in(row)
            self.unread_passages = self.unread_passages or _has_passages(row, references)
        has_tools = _ANY_TOOL_CALLS.getters(tuple(row))
        return ResultRow(
            where=where,
            variant=variant,
            position=position,
            id=id_,
            text=text,
            retrieved=as_ranking(self.get("retrieved", row)),
            scores=self._scores(row, where),
            answer=_as_answer(answer),
            contexts=_as_contexts(contexts, row),
            tools=called_tools(row, self.roles["tools"], _TRANSCRIPT) if has_tools else None,
            own=_own_scores(row),
            other_names=tuple(row["test_names"]) if self.table.format == JUNIT else (),
            **self.shared(row),
        )

    def _find_taken(self, keys: Keys) -> set[str]:
        """Return the keys that play some role other than a score's."""
        fields = [field for role, field in self.roles.items() if role != "score"]
        row = dict.fromkeys(keys)
        taken = {key for field in (*fields, *_VARIANT_PARTS) for key in field.keys_in(row)}
        taken |= _OWN_FIELDS - {"judge", "judged"}  # Elsewhere those two may hold scores.
        return taken | {key for key in keys if field_names.fold(key) in _NOT_SCORES}

    def _scores(self, row: Row, where: str) -> Scores:
        chosen = self.roles["score"]
        taken = self._taken(tuple(row))
        scores = self.scores.read(row, taken, where)
        if chosen.paths:
            value, name = chosen.get(row), score_name(chosen.paths[0])
            try:
                scores["score"] = self.scores.number(name, value, row, where)
            except ValueError:
                raise not_a_score(TrustedName(chosen.paths[0])) from None
            if is_boolean(value):
                self.scores.declared["score"] = metric_named("score")
        if self.scores.is_unscored(row, taken):
            return dict.fromkeys(scores)
        return scores

    def _read_run(self) -> Iterator[_VariantRow]:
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
            result = ResultRow(where, id_, text, retrieved=by_score(scores))
            yield _VariantRow(variant, result, lines[key])


def _as_contexts(value: Any, row: Row) -> tuple[str, ...] | None:
    if value is None:
        return None
    return as_passages(value, joined=value is not _ONE_CONTEXT.get(row))


def _as_answer(value: Any) -> str | None:
    if isinstance(value, str):
        return clean(value)
    return as_label(value) if isinstance(value, int | float) else None


def _own_scores(row: Row) -> OwnScores | None:
    if _OWN_FIELDS.isdisjoint(row):
        return None
    judged, ranks = unwrap(row.get("judged")), unwrap(row.get("relevant_ranks"))
    are_ranks = isinstance(ranks, dict) and all(isinstance(x, int) for x in ranks.values())
    return OwnScores(
        judge=as_label(row.get("judge")),
        judged=tuple(map(str, judged)) if isinstance(judged, list) else None,
        ranks=ranks if are_ranks else None,
        expected_hash=as_label(row.get("expected_hash")),
    )


def _has_passages(row: Row, taken: set[str]) -> bool:
    """Return whether some list holds prose, bare or under a key such as `text`."""
    for key, value in row.items():
        with suppress(BadRow):
            listed = field_names.fold(key) not in field_names.QUERY and isinstance(
                unwrap(value), list
            )
            if (
                listed
                and key not in taken
                and any(text.count(" ") > 2 for text in as_passages(value) or ())
            ):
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
    return _labels(row, _VARIANT_PARTS)


def _run_id(row: Row) -> str | None:
    return "/".join(_labels(row, _RUN_IDS)) or None


def _labels(row: Row, fields: tuple[Field, ...]) -> tuple[str, ...]:
    labels = (as_label(field.get(row)) for field in _present(fields, tuple(row)))
    return tuple(label for label in labels if label)


@lru_cache(maxsize=2048)
def _present(fields: tuple[Field, ...], keys: Keys) -> list[Field]:
    return [field for field in fields if field.getters(keys)]


def _by_run(systems: dict[str, list[_VariantRow]]) -> dict[str, list[_VariantRow]]:
    """Split each system whose queries were answered again in another run."""
    split = defaultdict(list)
    for name, items in systems.items():
        answered = {(item.run_id, item.row.id or item.row.text) for item in items}
        has_repeats = len(answered) > len({query for _, query in answered})
        if not (has_repeats and names_runs([x.run_id for x in items], [x.row for x in items])):
            split[name] = items
            continue
        for item in items:
            variant = (*item.variant, item.run_id or "")
            split["/".join(variant)].append(item._replace(variant=variant))
    return split


def _by_variant(
    variant_rows: list[_VariantRow], wanted: str | None
) -> dict[str, list[_VariantRow]]:
    systems = defaultdict(list)
    for item in variant_rows:
        systems["/".join(item.variant)].append(item)
    # A router's log names several models too, but answers each query once. It is one system,
    # unless `variant` picks one of its models.
    answered = {(item.variant, item.row.id or item.row.text) for item in variant_rows}
    answers_each_once = len(answered) == len({query for _, query in answered})
    names = {name.casefold() for variant, _ in answered for name in (*variant, "/".join(variant))}
    picks_one = bool(wanted and wanted.casefold() in names)
    if len(systems) > 1 and answers_each_once and not picks_one:
        return {"": variant_rows}
    return systems


def _with_same_scores(variant_rows: list[_VariantRow]) -> list[ResultRow]:
    """Give every row every score, so that one that is left out reads as unscored."""
    names: set[str] = set()
    for item in variant_rows:
        for name, score in item.row.scores.items():
            # A column that is empty throughout is a score only if its name says so.
            if name not in names and (score is not None or is_score_name(name)):
                names.add(name)
    rows = []
    for position, (variant, row, *_) in enumerate(variant_rows):
        # Copying a row is slow, and most need nothing changed.
        if (row.variant, row.position) != (variant, position) or row.scores.keys() != names:
            scores = {name: row.scores.get(name) for name in names}
            row = replace(row, variant=variant, scores=scores, position=position)
        rows.append(row)
    return rows
