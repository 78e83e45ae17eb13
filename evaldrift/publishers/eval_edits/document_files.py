"""Edit the rows of JSONL, JSON and YAML files."""

from collections.abc import Callable
from typing import Any

from evaldrift.publishers.eval_edits.label_values import id_like
from evaldrift.publishers.eval_edits.node_edits import NewEntry, NodeEditor
from evaldrift.publishers.eval_edits.nodes import Node, json_nodes, json_value, yaml_nodes
from evaldrift.publishers.eval_edits.row_edits import AS_A_TABLE, CannotEdit, RowEdits
from evaldrift.publishers.eval_edits.splices import edit_spans, spliced
from evaldrift.publishers.proposals import without_nulls
from evaldrift.readers.field_names import RANKING
from evaldrift.readers.fields import Keys
from evaldrift.readers.formats import documents
from evaldrift.readers.formats.documents import FoldedNames
from evaldrift.readers.formats.opening import RowSource
from evaldrift.records import SourceFile

_NOT_ROW_BY_ROW = (
    "its rows are not written one by one in a single list. It may be laid out in columns or by "
    f"intent, or take tests from scenarios or other files. {AS_A_TABLE}"
)


def holds_bare_texts(text: str, table: RowSource, query_keys: FoldedNames) -> bool:
    """Recognise {id: query}, whose entries the reader turns into objects."""
    _, stored = documents.locate_rows(_document(text, table), alone=True, query_keys=query_keys)
    if not isinstance(stored, dict) or table.first_row() == stored:
        return False
    return all(isinstance(value, str) for value in stored.values())


def edit_json(text: str, table: RowSource, query_keys: FoldedNames, edits: RowEdits) -> str:
    document = _document(text, table)
    if documents.rows_in(document, alone=True, query_keys=query_keys) is not None:
        return _edit_document(text, document, json_nodes, query_keys, edits)
    nodes = json_nodes(text)
    if len(nodes) != len(edits.rows):
        raise CannotEdit(_NOT_ROW_BY_ROW)
    if len(nodes) == 1 and edits.added and table.file.name.lower().endswith(".json"):
        raise CannotEdit("it is a single row, and JSON needs a list for more. Put it in [ and ]")
    last = nodes[-1] if nodes else Node(len(text.rstrip()), len(text.rstrip()))
    editor = NodeEditor(text)
    changes = []
    for index, row in edits.changed.items():
        changes += editor.change(nodes[index], edits.rows[index], row)
    lines = [editor.json_like(_for_promptfoo(row), last) for row in edits.added]
    # A comma that was typed after a row goes with it.
    spans = [(node.start, node.end + text.startswith(",", node.end)) for node in nodes]
    return edit_spans(text, spans or [(last.start, last.end)], lines, edits.removed, changes)


def edit_yaml(text: str, table: RowSource, query_keys: FoldedNames, edits: RowEdits) -> str:
    document = _document(text, table)
    if document is None:
        raise CannotEdit(_NOT_ROW_BY_ROW)
    return _edit_document(text, document, yaml_nodes, query_keys, edits)


def _document(text: str, table: RowSource) -> Any:
    """Return the file's one document, or None if it has several."""
    loaded = []
    if table.format == "JSON":
        loaded = [json_value(text, node) for node in json_nodes(text)]
    elif table.format == "YAML":
        from evaldrift.readers.formats.yaml_files import load_yaml

        assert isinstance(table.file, SourceFile)
        loaded, _ = load_yaml(table.file)
    return loaded[0] if len(loaded) == 1 else None


def _edit_document(
    text: str,
    document: Any,
    parse: Callable[[str], list[Node]],
    query_keys: FoldedNames,
    edits: RowEdits,
) -> str:
    path, stored = documents.locate_rows(document, alone=True, query_keys=query_keys)
    container = _node_at(parse(text)[0], path)
    is_keyed = isinstance(stored, dict) and documents.is_keyed_by_id(stored, path)
    is_one_to_one = len(container.entries) == len(edits.rows) == len(stored)
    if not is_one_to_one or container.is_object != is_keyed:
        raise CannotEdit(_NOT_ROW_BY_ROW)
    editor = NodeEditor(text)
    splices = []
    for index, row in edits.changed.items():
        entry, old = container.entries[index], edits.rows[index]
        if RANKING in row:
            splices += editor.change_entry(container, entry, old[RANKING], row[RANKING])
        else:
            splices += editor.change_entry(container, entry, old, row)
    added = [_for_promptfoo(row) for row in edits.added]
    if container.is_block:
        added = [without_nulls(row) for row in added]
        if container.entries and not is_keyed:
            last = container.entries[-1].value
            added = [_with_numbers_like(row, last, text) for row in added]
    entries: list[NewEntry] = [(None, row) for row in added]
    if is_keyed:
        entries = [_keyed_entry(row, next(iter(stored.values()))) for row in added]
    text = spliced(text, [*splices, *editor.append(container, entries)])
    if not edits.removed:
        return text
    # Rows are removed last, since which commas must go depends on what follows them.
    container = _node_at(parse(text)[0], path)
    return spliced(text, NodeEditor(text).remove(container, edits.removed))


def _node_at(node: Node, path: Keys) -> Node:
    for key in path:
        entry = node.member(key)
        if entry is None:
            raise CannotEdit(_NOT_ROW_BY_ROW)
        node = entry.value
    return node


def _for_promptfoo(row: Any) -> Any:
    return without_nulls(row) if isinstance(row, dict) and "vars" in row else row


def _with_numbers_like(row: Any, like: Node, text: str) -> Any:
    """The reader gives YAML's `id: 7` as text, which would be written in quotes."""
    if not isinstance(row, dict):
        return row
    numbers = {}
    for entry in like.entries:
        if entry.key in row and text[entry.value.start : entry.value.end].isdigit():
            value = row[entry.key]
            numbers[entry.key] = id_like(value, 0) if isinstance(value, str) else value
    return row | numbers


def _keyed_entry(row: dict[str, Any], like: Any) -> NewEntry:
    """Undo what the reader does to an entry of {id: row}."""
    key = str(row["id"])
    if RANKING in row:
        return key, row[RANKING]
    if isinstance(like, str):
        return key, row["text"]
    return key, {name: value for name, value in row.items() if name != "id" or name in like}
