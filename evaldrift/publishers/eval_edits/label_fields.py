"""Put labels in a row, each in the field that the file uses for it."""

from collections.abc import Sequence
from typing import Any

from evaldrift.curation.edits import Labels, NewRow
from evaldrift.publishers.eval_edits.label_values import (
    encoded_like,
    flag_like,
    ids_like,
    text_like,
)
from evaldrift.publishers.eval_edits.row_edits import CannotEdit
from evaldrift.readers import field_names
from evaldrift.readers.field_names import fold
from evaldrift.readers.fields import Field, Keys, Row, first_steps, follow, steps_of
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.case_fields import is_deepeval
from evaldrift.readers.shapes.expectations import expectation_fields, read_expectation
from evaldrift.readers.values import is_blank, unwrap

_PLAIN_NAMES = {
    "relevant": "relevant_ids",
    "reference": "reference",
    "label": "intent",
    "expects_refusal": "expects_refusal",
}
# Each role that can mark a refusal, with its values for a refusal and for an answer.
_REFUSAL_MARKS: dict[str, tuple[Any, Any]] = {
    "expects_refusal": (True, False),
    "answerable": (False, True),
    "expected_behaviour": ("refuse", "answer"),
}


class AnsweredInQrels(Labels):
    """The labels of a row that expected a refusal, and now has relevant documents in qrels."""


def asks_for_refusal(labels: Labels) -> bool:
    return labels.expects_refusal or labels.relevant_ids == ()


def asks_for_answer(labels: Labels) -> bool:
    if isinstance(labels, AnsweredInQrels):
        return True
    return not asks_for_refusal(labels) and bool(labels.relevant_ids or labels.reference)


class LabelFields:
    """Learns from the rows of one file where its labels go.

    With `fixed_nesting`, as in Parquet, a new field can only be a new column.
    """

    def __init__(self, rows: Sequence[Row], options: ReadOptions, *, fixed_nesting: bool) -> None:
        self.rows = rows
        self.fields = expectation_fields(field_names.REFERENCE_IN_EVAL_SET) | {
            "relevant": Field(field_names.RELEVANT),
            "label": Field(field_names.LABEL, options.label_field),
        }
        self.home = () if fixed_nesting or not rows else _home_of_new_fields(rows[0])
        self.paths = {role: self._path_in(rows, role) for role in self.fields}

    def labelled(self, row: Row, labels: Labels) -> Row:
        """Return a copy of the row. A label that is not given stays as it was."""
        if labels.relevant_ids is not None:
            old = self.fields["relevant"].get(row)
            ids = ids_like(labels.relevant_ids, self._examples("relevant"), old)
            row = self._with(row, "relevant", ids)
        if labels.reference is not None:
            answer = text_like(labels.reference, self._example(row, "reference"))
            row = self._with(row, "reference", answer)
        if labels.intent is not None:
            row = self._with(row, "label", labels.intent)
        if asks_for_refusal(labels) and not self._expects_refusal(row):
            role = next((role for role in _REFUSAL_MARKS if self.paths[role]), "expects_refusal")
            row = self._with_mark(row, role, _REFUSAL_MARKS[role][0])
        if asks_for_answer(labels) and self._expects_refusal(row):
            row = self._without_refusal(row, labels)
        return row

    def with_origin(self, row: Row, new: NewRow) -> Row:
        row = _put(row, (*self.home, "added_on"), new.date)
        if new.trace_id is not None:
            row = _put(row, (*self.home, "source_trace"), new.trace_id)
        return row

    def _expects_refusal(self, row: Row) -> bool:
        return read_expectation(row, self.fields).refusal

    def _without_refusal(self, row: Row, labels: Labels) -> Row:
        for role, (_, for_answer) in _REFUSAL_MARKS.items():
            if not is_blank(self.fields[role].get(row)):
                row = self._with_mark(row, role, for_answer)
        if labels.reference is None and self._expects_refusal(row):
            return self._with(row, "reference", "")  # It is a word such as "refuse".
        return row

    def _with_mark(self, row: Row, role: str, mark: Any) -> Row:
        if isinstance(mark, bool):
            mark = flag_like(mark, self._example(row, role))
        return self._with(row, role, mark)

    def _with(self, row: Row, role: str, value: Any) -> Row:
        path = self._filled_path([row], role) or self.paths[role]
        if path is None and self.fields[role].named:
            path = steps_of(self.fields[role].named[0])
        return _put(row, path or (*self.home, _PLAIN_NAMES[role]), value)

    def _examples(self, role: str) -> list[Any]:
        values = map(self.fields[role].get, self.rows[:200])
        return [value for value in values if not is_blank(value)]

    def _example(self, row: Row, role: str) -> Any:
        own = self.fields[role].get(row)
        return next(iter(self._examples(role)), None) if is_blank(own) else own

    def _path_in(self, rows: Sequence[Row], role: str) -> Keys | None:
        """Return the path that some row fills, or else a field that is there but always blank."""
        if path := self._filled_path(rows, role):
            return path
        field = self.fields[role]
        for row in rows[:1]:
            for name, _ in field.getters(tuple(row)):
                if name in row:
                    return (name,)
                *parent, last = steps_of(name)
                holder = unwrap(follow(row, tuple(parent)))
                if isinstance(holder, dict) and last in holder:
                    return steps_of(name)
        return None

    def _filled_path(self, rows: Sequence[Row], role: str) -> Keys | None:
        for row in rows:
            for name, value in self.fields[role].all_values(row):
                if not is_blank(value):
                    return (name,) if name in row else steps_of(name)
        return None


def _home_of_new_fields(row: Row) -> Keys:
    """Tools that refuse or drop unknown keys have a place for fields of one's own."""
    for key, value in row.items():
        is_object = isinstance(unwrap(value), dict)
        if fold(key) == "additionalmetadata" or (key == "metadata" and is_object):
            return (key,)
    if "vars" in row:
        return ("metadata",)
    if is_deepeval(row) and "input" in row:
        return ("additional_metadata",)
    return ()


def _put(holder: Any, path: Keys, value: Any) -> Any:
    """Return a copy of `holder` with `value` at `path`, making the objects on the way."""
    if not path:
        return value
    opened = unwrap(holder)
    if not isinstance(opened, dict):
        if not is_blank(holder):
            raise CannotEdit(
                f"the field that would hold `{path[0]}` is not an object. Edit that row by hand"
            )
        return _put({}, path, value)
    key, rest = next(iter(first_steps(tuple(opened), path)), (path[0], path[1:]))
    return encoded_like(opened | {key: _put(opened.get(key), rest, value)}, holder)
