"""The `where` setting: conditions that a production row must meet to be kept."""

from __future__ import annotations

import re
from typing import Any
from zlib import crc32

from evaldrift.errors import InputError
from evaldrift.readers.fields import Field, Row
from evaldrift.readers.values import as_label

_CONDITION = re.compile(
    r"""\s*(?P<path>[^=!~<>]+?)\s*(?P<operator>==|!=|!~|=|~)\s*
    (?:"(?P<double>[^"]*)"|'(?P<single>[^']*)'|(?P<bare>[^\s"'=~]\S*))
    (?:\s+and\s+(?=\S)|\s*$)""",
    re.VERBOSE | re.IGNORECASE,
)

_CHECKSUM = "query_checksum"


def checksum(query: str) -> str:
    """Return a name for a text that a report may show. It is too short to give the text away."""
    return f"{crc32(query.encode(errors='replace')) & 0xFFFF:04x}"


class Condition:
    def __init__(self, path: str, operator: str, value: str) -> None:
        self.path = path
        self.field = Field([path])
        self.negated = operator.startswith("!")
        self.seen = path in ("query", _CHECKSUM)  # This becomes true once any row has the field.
        if "~" in operator:
            pattern = value
        elif value == "null":
            pattern = r"\A\Z"
        else:
            pattern = rf"\A{re.escape(value)}\Z"
        try:
            self.pattern = re.compile(pattern, re.IGNORECASE)
        except re.error as error:
            raise InputError(f"where: the pattern for {path} is not valid: {error}.") from None

    def holds(self, row: Row, query: str) -> bool:
        value: Any
        if self.path == "query":
            value = query
        elif self.path == _CHECKSUM:
            value = checksum(query)
        else:
            value = self.field.get(row)
        self.seen = self.seen or value is not None or bool(self.field.keys_in(row))
        items = value if isinstance(value, list) and value else [value]
        matches = any(self.pattern.search(as_label(item) or "") for item in items)
        return not matches if self.negated else matches


class WhereFilter:
    def __init__(self, text: str) -> None:
        self.conditions: list[Condition] = []
        while text.strip():
            match = _CONDITION.match(text)
            if not match:
                raise InputError(
                    'where: write conditions like `env = prod and user_agent !~ "bot|probe"`. '
                    "The operators are =, !=, ~ and !~, and a value with spaces needs quotes."
                )
            value = match["double"] or match["single"] or match["bare"] or ""
            self.conditions.append(Condition(match["path"], match["operator"], value))
            text = text[match.end() :]

    def keeps(self, row: Row, query: str) -> bool:
        # Every condition is tried, so that each learns whether its field exists.
        results = [condition.holds(row, query) for condition in self.conditions]
        return all(results)

    def unseen_paths(self) -> list[str]:
        """Return the fields that no row had. A typo in one would let every bot through."""
        return [condition.path for condition in self.conditions if not condition.seen]
