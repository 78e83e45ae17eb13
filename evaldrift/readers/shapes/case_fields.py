"""Read the fields that a row of an eval set and a row of results have in common."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from evaldrift.readers import field_names
from evaldrift.readers.fields import Field, Keys, Row, by_folded_name, fields_used
from evaldrift.readers.formats.opening import RowSource
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.expectations import expectation_fields, read_expectation
from evaldrift.readers.shapes.queries import QueryFinder
from evaldrift.readers.shapes.rankings import as_judgements
from evaldrift.readers.values import BadRow, as_flag, as_id, as_label, clean, is_blank, unwrap
from evaldrift.records import NOTHING_EXPECTED

_SHARED_ROLES = ("relevant", "reference_contexts", "cluster", "category", "high_stakes")
_PASSAGE = Field(field_names.PASSAGE_TEXT)
_TABLE_RULE = re.compile(r"\| ?:?---|---:? ?\|")  # The bars of a Markdown table are not separators.


class CaseFields:
    """Reads the rows of one table, and remembers the fields it used."""

    def __init__(
        self, table: RowSource, options: ReadOptions, reference_names: field_names.Names
    ) -> None:
        self.finder = QueryFinder(
            table.setting_if_present(options.query_field), options.strip_pattern
        )
        self.roles = {
            "id": Field(field_names.ID, table.setting_if_present(options.id_field)),
            "label": Field(field_names.LABEL, options.label_field),
            "cluster": Field(field_names.CLUSTER, options.cluster_field),
            "category": Field(field_names.CATEGORY),
            "high_stakes": Field(field_names.HIGH_STAKES),
            "relevant": Field(field_names.RELEVANT),
            "reference_contexts": Field(field_names.REFERENCE_CONTEXTS),
        }
        expectations = expectation_fields(reference_names)
        self.roles |= expectations
        self._shared_roles = lru_cache(maxsize=1024)(self._find_shared_roles)
        self._any_expectation = Field([p for field in expectations.values() for p in field.paths])

    def _find_shared_roles(self, keys: Keys) -> list[str]:
        return [role for role in _SHARED_ROLES if self.roles[role].getters(keys)]

    def get(self, role: str, row: Row) -> Any:
        return self.roles[role].get(row)

    def id(self, row: Row) -> str | None:
        return as_id(self.get("id", row))

    def shared(self, row: Row) -> dict[str, Any]:
        """Return the arguments that EvalQuery and ResultRow both take."""
        keys = tuple(row)
        found = {role: self.roles[role].get(row) for role in self._shared_roles(keys)}
        relevant = found.get("relevant")
        unjudged = is_blank(relevant) or isinstance(relevant, bool)
        references = found.get("reference_contexts")
        if references is None and is_deepeval(row):
            references = row.get("context")
        expected = NOTHING_EXPECTED
        if self._any_expectation.getters(keys):  # Most large files have none of them.
            expected = read_expectation(row, self.roles)
        return {
            "cluster": as_label(found.get("cluster")),
            "category": as_label(found.get("category")),
            "high_stakes": as_flag(found.get("high_stakes"), "the high-stakes mark"),
            "relevant": None if unjudged else as_judgements(relevant),
            "reference_contexts": as_passages(references, joined=True) or None,
            "expected": expected,
        }


def is_deepeval(row: Row) -> bool:
    """DeepEval's "context" is the ideal one. What was retrieved has a field of its own."""
    return not {"retrievalcontext", "metricsdata"}.isdisjoint(by_folded_name(tuple(row)))


def as_passages(value: Any, *, joined: bool = False) -> tuple[str, ...] | None:
    """`joined` says that the field is a list, so that bars in a plain string separate items."""
    if value is None:
        return None
    opened = unwrap(value)
    items = opened if isinstance(opened, list) else [value]
    if joined and opened is value and isinstance(value, str) and not _TABLE_RULE.search(value):
        items = value.split("|")
    texts = [_PASSAGE.get(item) if isinstance(item, dict) else item for item in items]
    if any(text is None and item for text, item in zip(texts, items, strict=True)):
        raise BadRow('a context is an object without a "text". Give contexts as a list of strings')
    return tuple(clean(str(text)) for text in texts if not is_blank(text))


def case_fields_used(readers: Iterable[CaseFields]) -> dict[str, str]:
    used = []
    for reader in readers:
        used.append(("query", reader.finder.used))
        used += [(role, field.used) for role, field in reader.roles.items()]
    return fields_used(used)


def repeat_share(texts: Sequence[str]) -> float | None:
    return 1 - len(set(texts)) / len(texts) if texts else None
