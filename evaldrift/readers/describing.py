"""Read a file of unknown purpose, for `evaldrift inspect`."""

from __future__ import annotations

from collections.abc import Sequence

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers import names
from evaldrift.readers.evalset import read_eval
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.formats import QRELS, RUN, TOPICS, open_tables
from evaldrift.readers.limits import MAX_LOG_BYTES
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.production import read_reranker_scores, read_traffic
from evaldrift.readers.rankings import read_qrels
from evaldrift.readers.results import lists_one_document, read_results
from evaldrift.records import ReadStats, SourceFile

_OF_TESTS = ["vars", "dataset_id"]
_OF_EVAL_SETS = [*names.RELEVANT, *names.CLUSTER, *names.REFERENCE_CONTEXTS, "expected_output"]


def describe(
    files: Sequence[SourceFile], options: ReadOptions, *, limit: int | None = None
) -> tuple[ReadStats, list[str]]:
    """How the files are read, and their queries in order: the first `limit`, or all."""
    table = open_tables(
        files[:1] if files[0].path.stat().st_size else files, options, MAX_LOG_BYTES
    )[0]
    row = table.first_row()
    timed = _has(row, names.TIME)
    one_document = lists_one_document(row)
    if table.format == QRELS or (one_document and _is_judgement(row) and table.format != RUN):
        return read_qrels(files)[1], []
    if _has(row, ["testIdx", "metricsData"]) or (not timed and (one_document or _is_scored(row))):
        return _as_results(files, options, limit)
    if table.format == TOPICS or _has(row, _OF_TESTS) or (not timed and _has(row, _OF_EVAL_SETS)):
        eval_set = read_eval(files, options)
        return eval_set.stats, [query.text for query in eval_set.queries[:limit]]
    try:
        traffic = read_traffic(files, options, None, None, limit, None)
    except Unavailable:
        if _has(row, names.RERANKER):
            return read_reranker_scores(files, options, start=None, end=None)[1], []
        if found := _as_textless_results(files, options):
            return found, []
        raise
    return traffic.stats, list(traffic.texts)


def _has(row: Row, paths: Sequence[str]) -> bool:
    field = Field(paths)
    return bool(field.keys_in(row)) or field.get(row) is not None


def _is_judgement(row: Row) -> bool:
    """A grade is a whole number, and has no rank beside it."""
    return str(Field(names.GRADE).get(row)).strip().isdigit() and not _has(row, ["rank"])


def _is_scored(row: Row) -> bool:
    metrics = (names.METRIC.fullmatch(names.score_name(key)) for key in row)
    return _has(row, names.RETRIEVED) or any(metrics)


def _as_results(
    files: Sequence[SourceFile], options: ReadOptions, limit: int | None
) -> tuple[ReadStats, list[str]]:
    results = read_results(files, options)
    return results.stats, [row.text for row in results.rows if row.text][:limit]


def _as_textless_results(files: Sequence[SourceFile], options: ReadOptions) -> ReadStats | None:
    """Rows of an id and numbers are results. With any other text, the query field is unknown."""
    try:
        stats, texts = _as_results(files, options, 1)
    except InputError:
        return None
    return stats if not texts and "scores" in stats.fields else None
