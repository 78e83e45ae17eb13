"""Check that edited contents read as the old queries with just the edits that were asked for."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from evaldrift.curation.edits import Edits, Labels
from evaldrift.errors import InputError, Unavailable
from evaldrift.publishers.eval_edits.changes import as_file
from evaldrift.publishers.eval_edits.label_fields import asks_for_answer, asks_for_refusal
from evaldrift.publishers.eval_edits.row_edits import AS_A_TABLE, CannotEdit
from evaldrift.readers.field_names import REFERENCE_IN_EVAL_SET
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.evalset import read_eval
from evaldrift.readers.shapes.expectations import expectation_fields, read_expectation
from evaldrift.readers.values import as_label, clean
from evaldrift.records import EvalQuery, Source, SourceFile


def queries_in(source: Source, options: ReadOptions) -> Sequence[EvalQuery]:
    try:
        return read_eval([source], options).queries
    except Unavailable:  # It is missing or has no queries.
        return ()


@contextmanager
def reading_back(path: Path, content: bytes) -> Iterator[SourceFile]:
    with as_file(path, content) as file:
        try:
            yield file
        except InputError as error:
            raise CannotEdit(
                f"it could not be read after the edits ({str(error).rstrip('.')}). {AS_A_TABLE}"
            ) from None


def check_queries(old: Sequence[EvalQuery], edits: Edits, found: Sequence[EvalQuery]) -> None:
    kept = [position for position in range(len(old)) if position not in edits.removed]
    if len(found) != len(kept) + len(edits.added):
        raise CannotEdit(
            f"it would have {len(found):,} queries after the edits, and not "
            f"{len(kept) + len(edits.added):,}. {AS_A_TABLE}"
        )
    for position, query in zip(kept, found, strict=False):
        if position in edits.relabelled:
            is_right = _has_labels(query, old[position], edits.relabelled[position])
        else:
            is_right = query == old[position]
        if not is_right:
            raise CannotEdit(
                f"query {position + 1:,} would not read back as it should. {AS_A_TABLE}"
            )
    for number, (new, query) in enumerate(zip(edits.added, found[len(kept) :], strict=True), 1):
        unlabelled = EvalQuery(query.text, query.id)
        if _words(query.text) != _words(new.query) or not _has_labels(
            query, unlabelled, new.labels
        ):
            raise CannotEdit(
                f"new query {number:,} would not read back with the same text and labels. "
                "Reword it, or add it by hand"
            )


def _words(text: str) -> list[str]:
    """A line of text cannot hold a line break, nor a workbook a control character."""
    return re.findall(r"[^\s\x00-\x1f]+", clean(text))


def _has_labels(query: EvalQuery, old: EvalQuery, labels: Labels) -> bool:
    """Whether `query` is `old` with these labels, and is otherwise the same."""
    wanted, expected = old, old.expected
    if labels.relevant_ids is not None:
        relevant = {id_ for id_, grade in (query.relevant or {}).items() if grade > 0}
        if query.relevant is None or relevant != set(map(clean, labels.relevant_ids)):
            return False
        wanted = replace(wanted, relevant=query.relevant)
    if labels.intent is not None:
        wanted = replace(wanted, label=as_label(labels.intent))
    if asks_for_answer(labels):
        expected = replace(expected, refusal=False)
    if labels.reference is not None:
        fields = expectation_fields(REFERENCE_IN_EVAL_SET)
        alone = read_expectation({"reference": labels.reference}, fields)
        if list(map(_words, alone.answers)) != list(map(_words, query.expected.answers)):
            return False
        refusal = expected.refusal or alone.refusal
        expected = replace(expected, answers=query.expected.answers, refusal=refusal)
    if asks_for_refusal(labels):
        expected = replace(expected, refusal=True)
    return query == replace(
        wanted, expected=expected, has_expected_answer=query.has_expected_answer
    )
