"""Work out what kind of input a file is, and read it as that, for `evaldrift inspect`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from evaldrift.errors import InputError, Unavailable
from evaldrift.metrics import Layer, is_score_name, metric_named
from evaldrift.readers import field_names
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.formats.detection import NUMBERS, QRELS, RUN, TAGGED_TOPICS, TOPICS
from evaldrift.readers.formats.junit import JUNIT
from evaldrift.readers.formats.opening import open_tables
from evaldrift.readers.limits import MAX_LOG_BYTES
from evaldrift.readers.options import ReadOptions, alternatives
from evaldrift.readers.shapes.evalset import read_eval
from evaldrift.readers.shapes.field_hints import field_hint
from evaldrift.readers.shapes.rankings import read_qrels
from evaldrift.readers.shapes.results import lists_one_document, read_results
from evaldrift.readers.traffic.reranker_scores import read_reranker_scores
from evaldrift.readers.traffic.steps import read_traffic
from evaldrift.readers.variant_columns import blocks
from evaldrift.records import ReadStats, Source


def describe(
    files: Sequence[Source], options: ReadOptions, *, limit: int | None = None, private: bool = True
) -> tuple[ReadStats, list[str]]:
    """Return how the files are read, and their queries in order: the first `limit`, or all.

    Any file may be a production log, so `private` holds even if it reads as something else.
    """
    table = open_tables(files, options, MAX_LOG_BYTES, private=private, every_sheet=True)[0]
    row = table.first_row()
    is_log = bool(options.where) or _has(
        row, [*field_names.TIME, *alternatives(options.time_field)]
    )
    if table.format == NUMBERS or (len(row) == 1 and _is_bare_score(row)):
        return _as_reranker_scores(files, options), []
    one_document = lists_one_document(row)
    if table.format == QRELS or (one_document and _is_judgement(row) and table.format != RUN):
        return read_qrels(files, private=private)[1], []
    like_results = one_document or blocks(tuple(row)) or _is_scored(row)
    is_results = table.format == JUNIT or _has(row, field_names.ONLY_IN_RESULTS)
    if is_results or (not is_log and like_results):
        return _as_results(files, options, limit, private)
    is_topics = table.format in (TOPICS, TAGGED_TOPICS)
    if (
        is_topics
        or _has(row, field_names.ONLY_IN_TESTS)
        or (not is_log and _has(row, field_names.USUAL_IN_EVAL_SETS))
    ):
        eval_set = read_eval(files, options, private=private)
        return eval_set.stats, [query.text for query in eval_set.queries[:limit]]
    try:
        traffic = read_traffic(files, options, sample_size=limit)
    except Unavailable as error:
        if _has(row, field_names.RERANKER):
            return _as_reranker_scores(files, options), []
        if found := _as_textless_results(files, options, private):
            return found, []
        # The reader of logs hides rare names, which a terminal outside CI may show.
        screened = field_hint(replace(table, private=True))
        if screened and str(error).endswith(screened):
            raise Unavailable(str(error).removesuffix(screened) + field_hint(table)) from None
        raise
    return traffic.stats, list(traffic.texts)


def _has(row: Row, paths: Sequence[str]) -> bool:
    field = Field(paths)
    return bool(field.keys_in(row)) or field.get(row) is not None


def _is_bare_score(row: Row) -> bool:
    return _has(row, ["score"]) or isinstance(row.get("text"), int | float)


def _as_reranker_scores(files: Sequence[Source], options: ReadOptions) -> ReadStats:
    return read_reranker_scores(files, options, start=None, end=None)[1]


def _is_judgement(row: Row) -> bool:
    """A grade is a whole number, and has no rank beside it."""
    return str(Field(field_names.GRADE).get(row)).strip().isdigit() and not _has(row, ["rank"])


def _is_scored(row: Row) -> bool:
    # Any log may have a rating. Beside a reference answer, or among `outputs`, it is a result.
    has_reference = _has(row, [*field_names.REFERENCE_CONTEXTS, "reference", "ground_truth"])
    possible_grades = [key for key in row if has_reference or key.startswith("outputs.")]
    numeric = (key for key in possible_grades if str(row[key]).replace(".", "", 1).isdigit())
    has_grade = any(metric_named(key).layer is Layer.WHOLE for key in numeric)
    return _has(row, field_names.RETRIEVED) or any(map(is_score_name, row)) or has_grade


def _as_results(
    files: Sequence[Source], options: ReadOptions, limit: int | None, private: bool
) -> tuple[ReadStats, list[str]]:
    results = read_results(files, options, private=private)
    return results.stats, [row.text for row in results.rows if row.text][:limit]


def _as_textless_results(
    files: Sequence[Source], options: ReadOptions, private: bool
) -> ReadStats | None:
    """Rows of an id and numbers are results. With any other text, the query field is unknown."""
    try:
        stats, texts = _as_results(files, options, 1, private)
    except InputError:
        return None
    return stats if not texts and "scores" in stats.fields else None
