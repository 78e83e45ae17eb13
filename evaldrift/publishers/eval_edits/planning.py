"""Share the edits out among an eval set's files and its qrels, and check what comes of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from evaldrift.curation.edits import Edits, Labels
from evaldrift.errors import InputError
from evaldrift.gate.joining import cases_in
from evaldrift.publishers.eval_edits.changes import FileChange
from evaldrift.publishers.eval_edits.eval_file import edited_eval_file
from evaldrift.publishers.eval_edits.label_fields import (
    AnsweredInQrels,
    asks_for_answer,
    asks_for_refusal,
)
from evaldrift.publishers.eval_edits.qrels_file import Judgements, edited_qrels, qrels_in
from evaldrift.publishers.eval_edits.reading_back import check_queries, queries_in, reading_back
from evaldrift.publishers.eval_edits.row_edits import AS_A_TABLE, CannotEdit
from evaldrift.publishers.eval_edits.stored_file import StoredFile
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.values import BadRow, clean
from evaldrift.records import EvalQuery, EvalSet, ReadStats


def plan_edits(
    eval_files: Sequence[Path], qrels: Path | None, edits: Edits, options: ReadOptions
) -> list[FileChange]:
    """Return the new contents of each file that changes. Nothing is written."""
    files = [StoredFile(path, options) for path in eval_files]
    queries_by_file = [queries_in(file.source, options) for file in files]
    old = [query for queries in queries_by_file for query in queries]
    if any(not 0 <= position < len(old) for position in (*edits.removed, *edits.relabelled)):
        raise InputError(f"{eval_files[0]}: an edit is of a query that it lacks. Load it again.")
    qrels_file = StoredFile(qrels, ReadOptions()) if qrels else None
    old_qrels = qrels_in(qrels_file.source) if qrels_file else {}
    taken_ids = dict.fromkeys([*(query.id for query in old if query.id), *old_qrels])
    edits_of_rows = _without_relevant_ids(edits, old) if qrels else edits

    changes: list[FileChange] = []
    new: list[EvalQuery] = []
    start = 0
    for file, queries in zip(files, queries_by_file, strict=True):
        own = _edits_within(edits_of_rows, range(start, start + len(queries)), file is files[-1])
        start += len(queries)
        if not (own.added or own.removed or own.relabelled):
            new += queries
            continue
        with _naming(file.path):
            content = edited_eval_file(file, len(queries), own, taken_ids)
            with reading_back(file.path, content) as copy:
                found = queries_in(copy, options)
            check_queries(queries, own, found)
        new += found
        changes.append(FileChange(file.path, file.content, content))

    judgements = _judgements(old, new, edits) if qrels_file else {}
    if qrels_file and (any(judgements.values()) or judgements.keys() & old_qrels.keys()):
        with _naming(qrels_file.path):
            content = edited_qrels(qrels_file, old_qrels, judgements)
        changes.append(FileChange(qrels_file.path, qrels_file.content, content))
    return [change for change in changes if change.after != change.before]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (CannotEdit, BadRow) as error:
        raise InputError(f"{path}: nothing was saved, since {error}.") from None
    except (ValueError, LookupError) as error:
        # The readers take more oddities than the editors do, and an editor then loses its way.
        raise InputError(
            f"{path}: nothing was saved, since its layout cannot be edited safely. {AS_A_TABLE}."
        ) from error


def _edits_within(edits: Edits, positions: range, is_last: bool) -> Edits:
    """Return the edits of one file, with positions that count from its start."""
    removed = set(edits.removed)
    relabelled = {
        position - positions.start: labels
        for position, labels in edits.relabelled.items()
        if position in positions and position not in removed and labels != Labels()
    }
    return Edits(
        added=edits.added if is_last else (),
        removed={position - positions.start for position in removed if position in positions},
        relabelled=relabelled,
    )


def _without_relevant_ids(edits: Edits, old: Sequence[EvalQuery]) -> Edits:
    """Qrels cannot say that no document answers a query, so its row has to."""

    def for_row(labels: Labels) -> Labels:
        return replace(labels, relevant_ids=None, expects_refusal=asks_for_refusal(labels))

    relabelled = {}
    for position, labels in edits.relabelled.items():
        relabelled[position] = for_row(labels)
        if old[position].expected.refusal and asks_for_answer(labels):
            relabelled[position] = AnsweredInQrels(reference=labels.reference, intent=labels.intent)
    added = [replace(row, labels=for_row(row.labels)) for row in edits.added]
    return Edits(added, edits.removed, relabelled)


def _judgements(old: Sequence[EvalQuery], new: Sequence[EvalQuery], edits: Edits) -> Judgements:
    old_ids, new_ids = _ids(old), _ids(new)
    labels_by_id = {old_ids[position]: labels for position, labels in edits.relabelled.items()}
    added_ids = new_ids[len(new) - len(edits.added) :]
    labels_by_id |= {id_: row.labels for id_, row in zip(added_ids, edits.added, strict=True)}
    judgements: dict[str, list[str] | None] = {
        id_: list(dict.fromkeys(map(clean, labels.relevant_ids)))
        for id_, labels in labels_by_id.items()
        if labels.relevant_ids is not None
    }
    return judgements | dict.fromkeys(set(old_ids) - set(new_ids))


def _ids(queries: Sequence[EvalQuery]) -> list[str]:
    """Return the ids by which the gate looks queries up in qrels, even those that have none."""
    stats = ReadStats("", {}, len(queries), len(queries), {})
    return [case.id for case in cases_in(EvalSet(tuple(queries), stats))]
