"""Group the spans of a log into traces, and choose the one span that gives each trace's query."""

from __future__ import annotations

import re
from array import array
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from evaldrift.readers import field_names
from evaldrift.readers.field_names import fold
from evaldrift.readers.fields import Field, Keys, Row
from evaldrift.readers.traffic import row_kinds
from evaldrift.readers.traffic.row_store import RowStore

# The types of span. A row that is in no trace counts as a root.
ROOT = 0
MODEL_CALL = 1
OTHER_SPAN = 2
TOOL_OR_EMBEDDING = 3
# Among spans of the same depth, the query is taken from the first of these types.
SPAN_TYPES = (ROOT, MODEL_CALL, OTHER_SPAN, TOOL_OR_EMBEDDING)
# A trace without a query is counted under the first of these kinds that one of its spans has.
_REASONS_FOR_NO_QUERY = (
    row_kinds.BLANK_QUERY,
    row_kinds.NO_QUERY_FIELD,
    row_kinds.FILTERED_WITHOUT_QUERY,
    row_kinds.REPLY,
    row_kinds.ASKS_NOTHING,
)

# With tracing off, every row gets the same placeholder.
_PLACEHOLDER_ID = re.compile(r"(0x)?[0\s-]*|none|null|nan|n/a|unknown|undefined", re.I)
_KIND_WITH_A_QUERY = re.compile(rf"{field_names.MODEL_KIND.pattern}|agent|chain", re.I)
_MAX_DEPTH = 50  # This also ends a loop of spans that are each other's parents.


class SpanTable(NamedTuple):
    """The rows that are in a trace. Ids are hashed, and 0 stands for none."""

    rows: np.ndarray
    traces: np.ndarray
    ids: np.ndarray
    parents: np.ndarray
    types: np.ndarray

    def select(self, which: np.ndarray) -> SpanTable:
        return SpanTable(*(column[which] for column in self))


class SpanReader:
    """Notes where each row stands in its trace while the log is scanned."""

    def __init__(self) -> None:
        self.trace = Field(field_names.TRACE)
        self._id = Field(field_names.SPAN)
        self._parent = Field(field_names.PARENT)
        self._kind = Field(field_names.SPAN_KIND)
        self._rows = array("i")
        self._traces = array("q")
        self._ids = array("q")
        self._parents = array("q")
        self._types = array("b")

    def read(
        self, keys: Keys, rows: Sequence[Row], numbers: Sequence[int], *, tools_may_ask: bool
    ) -> list[int]:
        """Note rows that all have `keys`, and return the type of span that each one is."""
        traces = self.trace.column(keys, rows)
        if not traces:
            return [ROOT] * len(rows)
        absent = [0] * len(rows)
        parents = _hashed(self._parent.column(keys, rows)) or absent
        kinds = self._kind.column(keys, rows) or absent
        types = [
            _span_type(str(kind or "llm"), parent != 0, tools_may_ask)
            for kind, parent in zip(kinds, parents, strict=True)
        ]
        self._rows.extend(numbers)
        self._traces.extend(_hashed(traces))
        self._ids.extend(_hashed(self._id.column(keys, rows)) or absent)
        self._parents.extend(parents)
        self._types.extend(types)
        return types

    def table(self) -> SpanTable:
        columns = (self._rows, self._traces, self._ids, self._parents, self._types)
        spans = SpanTable(*(np.frombuffer(column, column.typecode) for column in columns))
        if spans.traces.all():
            return spans
        return spans.select(spans.traces != 0)

    def is_unrelated_span(self, row: Row) -> bool:
        """Recognise the web requests and database calls that an export of spans also holds."""
        keys = tuple(row)
        is_span = any(fold(key).startswith(("attributes", "spanid")) for key in keys)
        if not is_span or not self.trace.getters(keys):
            return False
        return not _KIND_WITH_A_QUERY.search(str(self._kind.get(row)))


def _hashed(ids: Sequence[Any]) -> list[int]:
    return [0 if _PLACEHOLDER_ID.fullmatch(text) else hash(text) for text in map(str, ids)]


@lru_cache(maxsize=256)
def _span_type(kind: str, has_parent: bool, tools_may_ask: bool) -> int:
    if field_names.TOOL_OR_EMBEDDING_KIND.search(kind) and not tools_may_ask:
        return TOOL_OR_EMBEDDING
    if not has_parent:
        return ROOT
    return MODEL_CALL if field_names.MODEL_KIND.search(kind) else OTHER_SPAN


def choose_main_rows(
    spans: SpanTable, kinds: np.ndarray, times: np.ndarray, text_hashes: np.ndarray, store: RowStore
) -> np.ndarray:
    """Return, for each row of the log, the row that stands for its trace.

    That is the highest span with a query. Among equals it is a model call, and then the earliest.
    """
    main_row = np.arange(len(kinds))
    sorted_traces = np.sort(spans.traces)
    if (sorted_traces[1:] != sorted_traces[:-1]).all():  # No trace has more than one span.
        return main_row
    spans = _best_first_in_each_trace(spans, kinds, times, store)
    rows = spans.rows
    is_best = np.r_[True, spans.traces[1:] != spans.traces[:-1]]
    best = np.flatnonzero(is_best)[is_best.cumsum() - 1]  # The best span of each span's trace.

    # Below the root, the best span may hold a prompt that was built around the user's question.
    # If the whole query of a span that started no later is a part of it, that span is used.
    has_text = row_kinds.is_any_of(kinds[rows], (*row_kinds.KEPT_QUERY, row_kinds.FILTERED_QUERY))
    started_later = times[rows] > times[rows[best]]
    differs = text_hashes[rows] != text_hashes[rows[best]]
    may_replace = ~is_best & has_text & differs & ~started_later & (spans.types[best] != ROOT)
    chosen = rows.copy()
    for span in np.flatnonzero(may_replace)[::-1].tolist():
        if store.get(rows[span]).text in store.get(rows[best[span]]).text:
            chosen[best[span]] = rows[span]
    main_row[rows] = chosen[best]
    return main_row


def _best_first_in_each_trace(
    spans: SpanTable, kinds: np.ndarray, times: np.ndarray, store: RowStore
) -> SpanTable:
    criteria = (
        spans.traces,
        _rank_in(kinds[spans.rows], _REASONS_FOR_NO_QUERY),  # Spans with a query come first.
        _depths(spans),
        _rank_in(spans.types, SPAN_TYPES),
        times[spans.rows],
        store.sizes[spans.rows],  # This only keeps the order of the rows from deciding a tie.
    )
    return spans.select(np.lexsort(criteria[::-1]))  # lexsort goes by its last key first.


def _rank_in(codes: np.ndarray, preference: Sequence[int]) -> np.ndarray:
    """Return each code's place in `preference`, counted from 1, or 0 if it is not listed."""
    ranks = np.zeros(len(codes), np.int8)
    for rank, code in enumerate(preference, 1):
        ranks[codes == code] = rank
    return ranks


def _depths(spans: SpanTable) -> np.ndarray:
    """Return 0 for a root, and 1 for a child of the root or of a span that was not exported."""
    # Span ids need only differ within a trace, so each is combined with its trace's id.
    own_keys = spans.traces ^ spans.ids
    parent_keys = spans.traces ^ spans.parents
    has_parent = spans.parents != 0
    order = np.argsort(own_keys)
    parent = order[np.searchsorted(own_keys[order], parent_keys).clip(max=len(order) - 1)]
    parent[(own_keys[parent] != parent_keys) | ~has_parent] = -1

    depths = has_parent.astype(np.int8)
    climbing = np.flatnonzero(parent >= 0)
    ancestors = parent[climbing]
    for _ in range(_MAX_DEPTH):
        depths[climbing] += has_parent[ancestors]
        goes_on = parent[ancestors] >= 0
        climbing, ancestors = climbing[goes_on], parent[ancestors[goes_on]]
    return depths


def share_within_traces(rows: np.ndarray, values: np.ndarray, main_row: np.ndarray) -> np.ndarray:
    """Return a value for every row of the log, or 0, given the `values` of some `rows`.

    A trace's main row takes the value of another of its spans if it has none of its own.
    """
    shared = np.zeros(len(main_row), np.int64)
    shared[main_row[rows]] = values
    shared[rows] = values
    return shared
