"""Edit the cells of one sheet in a workbook's XML, and copy its other parts as they are.

Saving through openpyxl would drop charts and the stored results of formulas. A removed row is
emptied and not closed up, so that every formula and range still points where it did.
"""

import io
import re
import warnings
import zipfile
from itertools import islice
from typing import Any
from xml.dom import minidom

from evaldrift.publishers.eval_edits.row_edits import CannotEdit, RowEdits
from evaldrift.publishers.proposals import as_cell
from evaldrift.readers.formats import tables
from evaldrift.readers.variant_columns import number_repeats


def edit_xlsx(
    content: bytes, variant: str | None, wanted: frozenset[str], edits: RowEdits
) -> bytes:
    member, header_line, header = find_sheet(content, variant, wanted)
    columns = number_repeats(header)
    new_columns = edits.new_columns(columns)
    columns = [*columns, *new_columns]
    last_line = max([header_line, *edits.places])
    source = zipfile.ZipFile(io.BytesIO(content))
    sheet = _Sheet(source.read(member))

    for name in new_columns:
        column = columns.index(name) + 1
        sheet.write(header_line, column, name, style=sheet.style(header_line, len(header)))
    for index in edits.changed:
        for name, value in edits.changed_cells(index).items():
            if name in columns:
                sheet.write(edits.places[index], columns.index(name) + 1, value)
    for line, row in enumerate(edits.added, last_line + 1):
        if sheet.has_values(line):
            raise CannotEdit(
                f"row {line}, where a new query would go, holds something else, such as a total. "
                "Move that further down or to another sheet"
            )
        for column, name in enumerate(columns, 1):
            sheet.write(line, column, row.get(name), style=sheet.style(last_line, column))
    for index in edits.removed:
        sheet.clear(edits.places[index])

    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as target:
        for part in source.infolist():
            target.writestr(part, sheet.xml() if part.filename == member else source.read(part))
    return stream.getvalue()


def find_sheet(
    content: bytes, variant: str | None, wanted: frozenset[str]
) -> tuple[str, int, list[str]]:
    """Return the name of the rows' sheet within the zip, and the line and cells of its header."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # They are about parts that it would drop.
        book: Any = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    candidates = []
    for sheet in book.worksheets:
        sheet.reset_dimensions()
        rows = islice(sheet.iter_rows(values_only=True), tables.HEADER_WITHIN)
        cells = [["" if cell is None else str(cell).strip() for cell in row] for row in rows]
        score, index = tables.find_header(list(enumerate(cells, 1)), wanted)
        if sheet.sheet_state == "visible" and index >= 0:
            is_named = sheet.title.casefold() == (variant or "").casefold()
            rank = (score.names_query, is_named, score.known_columns)
            candidates.append((rank, (sheet._worksheet_path, index + 1, cells[index])))
    return max(candidates, key=lambda candidate: candidate[0])[1]


class _Sheet:
    """Lines and columns count from 1."""

    def __init__(self, xml: bytes) -> None:
        self.document: Any = minidom.parseString(xml)
        (self.data,) = self.document.getElementsByTagNameNS("*", "sheetData")
        self.rows = {int(row.getAttribute("r")): row for row in _children(self.data, "row")}

    def xml(self) -> bytes:
        # The stated size is optional, and some programs would read no further than it says.
        for size in _children(self.document.documentElement, "dimension"):
            size.parentNode.removeChild(size)
        return self.document.toxml("UTF-8", standalone=True)

    def style(self, line: int, column: int) -> str:
        cell = self._cells(line).get(column)
        return cell.getAttribute("s") if cell else ""

    def has_values(self, line: int) -> bool:
        return any(cell.hasChildNodes() for cell in self._cells(line).values())

    def clear(self, line: int) -> None:
        for column in self._cells(line):
            self.write(line, column, None)

    def write(self, line: int, column: int, value: Any, style: str = "") -> None:
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

        cell = self._emptied_cell(line, column)
        if style and not cell.hasAttribute("s"):
            cell.setAttribute("s", style)
        if value in (None, ""):
            return
        if isinstance(value, bool):
            kind, holder, text = "b", self._add(cell, "v"), str(int(value))
        elif re.fullmatch(r"[1-9]\d{0,14}", str(value)):
            kind, holder, text = "n", self._add(cell, "v"), str(value)
        else:  # An inline string is text, even if it starts with "=".
            kind, holder = "inlineStr", self._add(self._add(cell, "is"), "t")
            holder.setAttribute("xml:space", "preserve")
            text = ILLEGAL_CHARACTERS_RE.sub(" ", str(as_cell(value)))
        cell.setAttribute("t", kind)
        holder.appendChild(self.document.createTextNode(text))

    def _emptied_cell(self, line: int, column: int) -> Any:
        from openpyxl.utils import get_column_letter

        name = f"{get_column_letter(column)}{line}"
        if line not in self.rows:
            self.rows[line] = self._add(self.data, "row", _first_after(self.rows, line))
            self.rows[line].setAttribute("r", str(line))
        cells = self._cells(line)
        cell = cells.get(column) or self._add(self.rows[line], "c", _first_after(cells, column))
        if _children(cell, "f"):  # Other cells may share it, and the workbook lists it elsewhere.
            raise CannotEdit(f"cell {name} holds a formula. Edit that row in a spreadsheet")
        cell.setAttribute("r", name)
        if cell.hasAttribute("t"):
            cell.removeAttribute("t")
        for child in list(cell.childNodes):
            cell.removeChild(child)
        return cell

    def _cells(self, line: int) -> dict[int, Any]:
        from openpyxl.utils.cell import coordinate_to_tuple

        if line not in self.rows:
            return {}
        cells = _children(self.rows[line], "c")
        return {coordinate_to_tuple(cell.getAttribute("r"))[1]: cell for cell in cells}

    def _add(self, parent: Any, name: str, before: Any = None) -> Any:
        prefix = self.data.tagName.removesuffix("sheetData")
        element = self.document.createElementNS(self.data.namespaceURI, prefix + name)
        return parent.insertBefore(element, before)


def _children(parent: Any, name: str) -> list[Any]:
    return [child for child in parent.childNodes if child.localName == name]


def _first_after(elements: dict[int, Any], number: int) -> Any:
    later = [each for each in elements if each > number]
    return elements[min(later)] if later else None
