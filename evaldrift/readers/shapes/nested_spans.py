"""List the spans that a trace holds in its own row, in the order that they may give its query."""

from __future__ import annotations

from typing import NamedTuple

from evaldrift.readers import field_names
from evaldrift.readers.fields import Field, Keys, Row
from evaldrift.readers.values import unwrap

_SPANS = Field(field_names.NESTED_SPANS)
_TRACE_OR_PARENT = Field(field_names.TRACE + field_names.PARENT)
_PARENT = Field(field_names.PARENT)
_KIND = Field(field_names.SPAN_KIND)
_START = Field(field_names.TIME)


class NestedSpan(NamedTuple):
    path: Keys
    row: Row
    start: str  # One exporter writes all times alike, so they are in order as text.


def spans_inside(trace: Row) -> list[NestedSpan]:
    """Return top-level spans first, and among equals a model call and then the earliest.

    Tool and embedding calls are left out.
    """
    spans = []
    for key, value in _SPANS.all_values(trace):
        items = unwrap(value)
        for index, item in enumerate(items if isinstance(items, list) else []):
            is_span = isinstance(item, dict) and _TRACE_OR_PARENT.keys_in(item)
            if is_span and not field_names.TOOL_OR_EMBEDDING_KIND.search(str(_KIND.get(item))):
                spans.append(NestedSpan((key, str(index)), item, str(_START.get(item) or "")))
    return sorted(spans, key=_preference)


def _preference(span: NestedSpan) -> tuple[bool, bool, str]:
    is_model_call = field_names.MODEL_KIND.search(str(_KIND.get(span.row)))
    return bool(_PARENT.get(span.row)), not is_model_call, span.start
