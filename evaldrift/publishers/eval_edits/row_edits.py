"""Edits in terms of one file's rows, which is what the editor of each format takes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evaldrift.readers.fields import Row

AS_A_TABLE = "Convert it to JSONL or CSV with one query in each row, or edit it by hand"


class CannotEdit(Exception):
    """The cause and the fix. The planner adds the file's name."""


@dataclass(frozen=True)
class RowEdits:
    """Rows are known by their indices in `rows`, which holds them as the readers give them."""

    rows: Sequence[Any]
    places: Sequence[Any]  # the line on which each row starts
    added: Sequence[Any]
    removed: Collection[int]
    changed: Mapping[int, Row]  # the whole of each new row

    def changed_cells(self, index: int) -> Row:
        old = self.rows[index]
        return {key: value for key, value in self.changed[index].items() if value != old.get(key)}

    def new_columns(self, columns: Collection[str]) -> list[str]:
        """Return the keys that some new or changed row fills, and that are not among `columns`."""
        rows = [*self.added, *map(self.changed_cells, self.changed)]
        filled = (key for row in rows for key, value in row.items() if value not in (None, ""))
        return [key for key in dict.fromkeys(filled) if key not in columns]
