"""Read a JUnit XML report as a row for each test that ran."""

from __future__ import annotations

import re
from typing import Any
from xml.parsers import expat

from evaldrift.errors import InputError
from evaldrift.readers.formats.streams import Place, Rows, open_bytes
from evaldrift.readers.limits import MAX_DEPTH, too_deep
from evaldrift.records import SourceFile

JUNIT = "JUnit XML"
_START = re.compile(r"(?:\s*+(?:<\?[^>]*+>|<!--.*?-->))*+\s*+<testsuites?[\s>/]", re.DOTALL)
# pytest writes a test's parameters after its name: "test_answer[q7]".
_PARAMETER = re.compile(r"[^\[]*\[(.+)\]", re.DOTALL)


def is_junit(head: list[str]) -> bool:
    return bool(_START.match("".join(head)[:10_000]))


def junit_rows(file: SourceFile) -> Rows:
    """A test with an error has no verdict. One that was skipped has no row."""
    reader = _Reader(file.name)
    try:
        with open_bytes(file) as stream:
            reader.parser.ParseFile(stream)
    except expat.ExpatError as error:
        raise InputError(
            f"{file.name}:{error.lineno}: the XML is broken or cut off "
            f"({expat.ErrorString(error.code)}). Run the tests again to write it anew."
        ) from None
    return iter(reader.rows)


class _Reader:
    def __init__(self, name: str) -> None:
        self._name = name
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.rows: list[tuple[Place, dict[str, Any]]] = []
        self._open: list[tuple[str, dict[str, str]]] = []
        self._line = 0
        self._outcomes: set[str] = set()
        self._properties: dict[str, str] = {}

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append((tag, attributes))
        if len(self._open) > MAX_DEPTH:
            raise too_deep(f"{self._name}:{self.parser.CurrentLineNumber}")
        if tag == "testcase":
            self._line, self._outcomes, self._properties = self.parser.CurrentLineNumber, set(), {}
        elif tag == "property" and "name" in attributes:
            self._properties[attributes["name"]] = attributes.get("value", "")
        else:
            self._outcomes.add(tag)

    def _end(self, tag: str) -> None:
        _, attributes = self._open.pop()
        if tag != "testcase":
            return
        outcomes = self._outcomes & {"failure", "error"}
        was_skipped = "skipped" in self._outcomes or attributes.get("status") == "notrun"
        if was_skipped and not outcomes:
            return
        name = attributes.get("name", "")
        suite = attributes.get("classname") or self._open[-1][1].get("name", "")
        parameter = _PARAMETER.fullmatch(name)
        row: dict[str, Any] = {
            "test_id": f"{suite}.{name}" if suite else name,
            "suite": suite,
            "test_names": [name, parameter[1]] if parameter else [name],
            "passed": None if outcomes == {"error"} else not outcomes,
        }
        self.rows.append((self._line, self._properties | row))
