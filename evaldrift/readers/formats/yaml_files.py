"""Read YAML files: the rows of an input, and small files of settings."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from evaldrift.errors import InputError
from evaldrift.readers import limits
from evaldrift.readers.formats import promptfoo
from evaldrift.readers.formats.documents import FoldedNames, document_rows
from evaldrift.readers.formats.streams import FENCE, Rows, open_text
from evaldrift.readers.values import objects_in
from evaldrift.records import SourceFile

_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NODE_COST = 8  # This gives a size to a bomb that is made of empty lists.


class _Loader(_SafeLoader):
    """Leaves `no`, `007` and `1.10` as they were typed, and notes where each mapping starts."""

    yaml_implicit_resolvers = {
        first: [(tag, rule) for tag, rule in rules if tag.endswith((":null", ":merge"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.lines: dict[int, int] = {}

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        value = super().construct_object(node, deep)
        if isinstance(value, dict):
            self.lines[id(value)] = node.start_mark.line + 1
        return value

    def construct_mapping(self, node: yaml.Node, deep: bool = False) -> dict[str, Any]:
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


def yaml_rows(file: SourceFile, query_keys: FoldedNames) -> Rows:
    documents, lines = load_yaml(file)
    for document in documents:
        if isinstance(document, list) and any("vars" in test for test in objects_in(document)):
            document = promptfoo.marked(document)
        rows = document_rows(document, file.name, alone=len(documents) == 1, query_keys=query_keys)
        for number, row in enumerate([document] if rows is None else rows, 1):
            yield lines.get(id(row), f"1 (row {number})"), row


def read_document(path: Path, setting: str) -> Any:
    """Read a small file of settings. Values stay strings, as they were typed."""
    if not path.is_file():
        raise InputError(f"`{setting}`: there is no file `{path}`. Check the path.")
    documents, _ = load_yaml(SourceFile(path, str(path)))
    if len(documents) > 1:
        raise InputError(f"{path}: it holds several YAML documents. Remove the `---` between them.")
    return documents[0] if documents else None


def read_entries(path: Path, setting: str) -> list[tuple[str, str, Any]]:
    """Return the place, key and value of each entry of a mapping. A repeated key comes twice."""
    document = read_document(path, setting)
    if not isinstance(document, dict | None):
        raise InputError(f"{path}:1: expected lines like `name: value`, with a space after `:`.")
    if not document:
        return []
    root = yaml.compose(_text_of(SourceFile(path, str(path))), _SafeLoader)
    assert root
    return [
        (f"{path}:{key.start_mark.line + 1}", key.value, document.get(key.value))
        for key, _ in root.value
    ]


def load_yaml(file: SourceFile) -> tuple[list[Any], dict[int, int]]:
    """Return the file's documents, and the line of each mapping by its id()."""
    text = _text_of(file)
    try:
        _check_limits(text, file.name)
        loader, documents = _Loader(text), []
        while loader.check_data():
            documents.append(loader.get_data())
    except (yaml.YAMLError, ValueError) as error:
        # The parser's own message quotes the file.
        mark = getattr(error, "problem_mark", None)
        where = f"{file.name}:{mark.line + 1}" if mark else file.name
        raise InputError(
            f"{where}: not valid YAML. Indent with spaces, and put quotes around text that has "
            "a colon or starts with a symbol."
        ) from None
    if any(map(limits.is_too_deep, documents)):  # Aliases can add depth.
        raise limits.too_deep(file.name)
    return [document for document in documents if document is not None], loader.lines


def _text_of(file: SourceFile) -> str:
    with open_text(file) as stream:
        text = stream.read(limits.MAX_YAML_BYTES + 1)
    limits.check_size(file.name, len(text), limits.MAX_YAML_BYTES)
    if text.startswith(FENCE):
        # The opening fence becomes a comment, so that the lines keep their numbers.
        return "#" + text.rstrip().removesuffix(FENCE)
    return text


def _check_limits(text: str, name: str) -> None:
    """Measure the document as if its aliases were written out, before building any of it."""
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    total = 0
    for event in yaml.parse(text, Loader=_SafeLoader):
        if isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + _NODE_COST
            total += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, total))
            sizes[event.anchor] = limits.MAX_YAML_BYTES  # An alias to itself never ends.
            total += _NODE_COST
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = total - start
        if len(open_nodes) > limits.MAX_DEPTH:
            raise limits.too_deep(name)
        limits.check_size(name, total, limits.MAX_YAML_BYTES)
