"""Add, change and remove the entries of a JSON or YAML text, in the style of their neighbours."""

import json
import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from evaldrift.publishers.eval_edits.nodes import Entry, Node
from evaldrift.publishers.eval_edits.splices import (
    Splice,
    cut,
    line_end,
    line_ending,
    line_start,
    lines_after,
)

NewEntry = tuple[str | None, Any]  # An item of a list has no key.

_COMMA = re.compile(r"\s*(,) *")
_LINE_BREAKS = re.compile("[\n\r\x85\u2028\u2029]")


class NodeEditor:
    """Makes splices for one text. What is in brackets is written as JSON, which YAML takes too."""

    def __init__(self, text: str) -> None:
        self.text = text

    def change(self, node: Node, old: Any, new: Any) -> list[Splice]:
        """Touch only the members that differ, so that the others keep their form and comments."""
        if not (node.is_object and isinstance(old, dict) and isinstance(new, dict)):
            return [Splice(node.start, node.end, self.json_like(new, node))]
        if old.keys() - new.keys() and not node.is_block:
            return [Splice(node.start, node.end, self.json_like(new, node))]
        splices, added = [], []
        for key, value in new.items():
            if value == old.get(key):
                continue
            if entry := node.member(key):
                splices += self.change_entry(node, entry, old.get(key), value)
            else:
                added.append((key, value))
        return [*splices, *self.append(node, added)]

    def change_entry(self, parent: Node, entry: Entry, old: Any, new: Any) -> list[Splice]:
        keeps_keys = isinstance(old, dict) and isinstance(new, dict) and old.keys() <= new.keys()
        if not parent.is_block or (keeps_keys and entry.value.is_object):
            return self.change(entry.value, old, new)
        written = self._block_entry((entry.key, new), entry)
        return [Splice(entry.start, entry.value.end, written)]

    def append(self, node: Node, new: Sequence[NewEntry]) -> list[Splice]:
        if not new:
            return []
        if not node.entries:
            written = ", ".join(self._json_entry(each, node) for each in new)
            return [Splice(node.end - 1, node.end - 1, written)]
        last = node.entries[-1]
        if node.is_block:
            margin = self._margin(last.start)
            lines = [margin + self._block_entry(each, last) for each in new]
            return [lines_after(self.text, node.end, lines)]
        separator = self._separators[0]
        if not self._before(last.start).strip():
            separator = "," + line_ending(self.text) + self._before(last.start)
        written = "".join(separator + self._json_entry(each, last.value) for each in new)
        return [Splice(last.value.end, last.value.end, written)]

    def remove(self, node: Node, indices: Collection[int]) -> list[Splice]:
        splices = []
        for index in indices:
            entry = node.entries[index]
            end = entry.value.end
            if node.is_block:
                end = line_end(self.text, end)
            elif comma := _COMMA.match(self.text, end):
                end = comma.end()
            splices.append(cut(self.text, entry.start, end))
        kept = [entry for index, entry in enumerate(node.entries) if index not in indices]
        has_new_last = kept and kept[-1] is not node.entries[-1]
        # JSON allows no comma after what is now the last entry.
        if has_new_last and (comma := _COMMA.match(self.text, kept[-1].value.end)):
            splices.append(Splice(comma.start(1), comma.end()))
        return splices

    def json_like(self, value: Any, like: Node) -> str:
        """Write on one line, or else indented, as `like` is."""
        escapes = self._escapes_non_ascii
        inner = re.search(r"[\r\n]([ \t]*)\S", self.text[like.start : like.end])
        if not inner:
            return json.dumps(value, ensure_ascii=escapes, separators=self._separators)
        before = self._before(like.start)
        margin = before.removesuffix(before.lstrip())
        written = json.dumps(value, ensure_ascii=escapes, indent=inner[1].removeprefix(margin))
        return written.replace("\n", line_ending(self.text) + margin)

    def _json_entry(self, new: NewEntry, like: Node) -> str:
        key, value = new
        if key is None:
            return self.json_like(value, like)
        return self.json_like(key, like) + self._separators[1] + self.json_like(value, like)

    def _block_entry(self, new: NewEntry, like: Entry) -> str:
        key, value = new
        document = [value] if key is None else {key: value}
        written = _block_yaml(document, bracket_lists=": [" in self.text)
        return written.replace("\n", line_ending(self.text) + self._margin(like.start))

    def _before(self, offset: int) -> str:
        return self.text[line_start(self.text, offset) : offset]

    def _margin(self, offset: int) -> str:
        return " " * len(self._before(offset))

    @cached_property
    def _separators(self) -> tuple[str, str]:
        first_colon = re.search(r'":(.)', self.text)
        if first_colon and first_colon[1] != " ":
            return ",", ":"
        return ", ", ": "

    @cached_property
    def _escapes_non_ascii(self) -> bool:
        return self.text.isascii() and "\\u" in self.text


def _block_yaml(document: Any, *, bracket_lists: bool) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, False)  # People indent a list under its key.

        def ignore_aliases(self, data: Any) -> bool:
            return True

    def represent_text(dumper: Dumper, text: str) -> yaml.Node:
        # Double quotes keep a text on one line, where indentation cannot change it.
        style = '"' if _LINE_BREAKS.search(text) else None
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_list(dumper: Dumper, items: list[Any]) -> yaml.Node:
        is_flat = items is not document and not any(isinstance(x, dict | list) for x in items)
        return dumper.represent_sequence("tag:yaml.org,2002:seq", items, bracket_lists and is_flat)

    Dumper.add_representer(str, represent_text)
    Dumper.add_representer(list, represent_list)
    written = yaml.dump(document, Dumper=Dumper, allow_unicode=True, sort_keys=False, width=2**30)
    return written.removesuffix("\n")
