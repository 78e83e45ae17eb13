"""Read a production log, and refuse one that is broken or has no queries.

The result has arrays with an item for each row. Elsewhere in this package, "rows" are indices into
those arrays, and a name that starts with `is_` or `has_` is a mask over them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

import numpy as np

from evaldrift.errors import InputError, Unavailable
from evaldrift.readers import field_names
from evaldrift.readers.formats.detection import NUMBERS, QRELS, RUN
from evaldrift.readers.formats.opening import RowSource, as_row, input_name, open_tables
from evaldrift.readers.limits import MAX_LOG_BYTES
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.field_hints import field_hint
from evaldrift.readers.timestamps import without_future
from evaldrift.readers.traffic import identity, row_kinds
from evaldrift.readers.traffic.chat_questions import (
    LEAST_TEMPLATE_ROWS,
    TEMPLATE_SHARE,
    is_template,
)
from evaldrift.readers.traffic.conversations import Conversations
from evaldrift.readers.traffic.row_store import RowStore
from evaldrift.readers.traffic.scan import Scan
from evaldrift.readers.traffic.traces import choose_main_rows, share_within_traces
from evaldrift.records import Source

_CHATS_LOOKED_AT = 100


@dataclass(frozen=True)
class Log:
    scan: Scan
    store: RowStore
    kinds: np.ndarray  # These are the codes of row_kinds.py.
    times: np.ndarray  # These are epoch seconds, or NaN where unknown or in the future.
    users: np.ndarray  # This is 0 where the user is unknown.
    conversations: Conversations
    # One trace is one query, so one of its rows stands for it. A row in no trace is its own.
    main_row: np.ndarray
    is_main_row: np.ndarray
    query_rows: np.ndarray  # These are the rows that `inspect` lists, in order.

    def is_main_row_of_kind(self, *kinds: int) -> np.ndarray:
        return self.is_main_row & row_kinds.is_any_of(self.kinds, kinds)

    @property
    def has_query(self) -> np.ndarray:
        """Mark the main rows that have a query, even if `where` drops it."""
        return self.is_main_row_of_kind(*row_kinds.WITH_QUERY)


def read_log(
    files: Sequence[Source],
    options: ReadOptions,
    store: RowStore,
    *,
    needs_times: bool,
    now: datetime | None,
) -> Log:
    tables = open_tables(files, options, MAX_LOG_BYTES)
    for table in tables:
        _refuse_other_data(table)
    # A template turn is only known once every chat has been seen, so the log is then read again.
    templates: frozenset[str] = frozenset()
    while True:
        scan = Scan(input_name(files), tables, options, field_names.RERANKER, templates)
        scan.run(store)
        found = _template_turns(scan, store)
        if found <= templates:
            break
        templates |= found
        store.clear()
    scan.check_readable(needs_times=needs_times or len(scan.scores) > 0)

    main_row = choose_main_rows(scan.spans.table(), scan.kinds, scan.times, scan.text_hashes, store)
    is_main_row = main_row == np.arange(len(main_row))
    query_rows = _query_rows(scan, is_main_row)
    times = without_future(scan.times, now)
    users = share_within_traces(*scan.identities.column(identity.USER), main_row)
    conversation_ids = share_within_traces(*scan.identities.column(identity.CONVERSATION), main_row)
    return Log(
        scan=scan,
        store=store,
        kinds=scan.kinds,
        times=times,
        users=users,
        conversations=Conversations(conversation_ids, users, times),
        main_row=main_row,
        is_main_row=is_main_row,
        query_rows=query_rows,
    )


def _template_turns(scan: Scan, store: RowStore) -> set[str]:
    """Return the texts that close many of the log's chats, whatever those began with."""
    is_question = row_kinds.is_any_of(scan.kinds, (row_kinds.QUESTION, row_kinds.EARLIER_QUESTION))
    hashes, counts = np.unique(scan.text_hashes[is_question], return_counts=True)
    templates = set()
    for text_hash in hashes[counts >= max(LEAST_TEMPLATE_ROWS, TEMPLATE_SHARE * counts.sum())]:
        numbers = np.flatnonzero(scan.text_hashes == text_hash)[:_CHATS_LOOKED_AT].tolist()
        wanted = set(numbers)
        rows = [row for n, row in islice(scan.reread_rows(), numbers[-1] + 1) if n in wanted]
        text = store.get(numbers[0]).text
        if is_template(text, rows, scan.query_finder()):
            templates.add(text)
    return templates


def _refuse_other_data(table: RowSource) -> None:
    head = [as_row(value) for _, value in islice(table.values(), 2)]
    row = head[0] if head else {}
    if table.format in (RUN, QRELS, NUMBERS) or {"testIdx", "metricsData"} & row.keys():
        raise InputError(
            f"{table.file.name}: these are scores or judgements, not production queries. "
            "Give the file as results, qrels or reranker-scores."
        )
    if len(head) == 1 and (row.get("error") or row.get("errors")):
        raise InputError(
            f"{table.file.name}: this is an error reply and not data. "
            "Check the address and auth-header."
        )


def _query_rows(scan: Scan, is_main_row: np.ndarray) -> np.ndarray:
    """Return the rows whose query `where` keeps. There must be some, and none may be ambiguous."""
    if not scan.records:
        raise Unavailable(f"{scan.name}: it has no rows. Check the step that writes it.")
    queries = int((is_main_row & row_kinds.is_any_of(scan.kinds, row_kinds.WITH_QUERY)).sum())
    if not queries:
        raise Unavailable(
            f"{scan.name}: no query in any of its {scan.records:,} rows. "
            f"Name the field that holds it with query-field.{field_hint(scan.tables[0])}"
        )
    if (is_main_row & (scan.kinds == row_kinds.AMBIGUOUS)).any():
        raise InputError(scan.problems.ambiguous_query)
    kept = np.flatnonzero(is_main_row & row_kinds.is_any_of(scan.kinds, row_kinds.KEPT_QUERY))
    if not len(kept):
        raise Unavailable(f"{scan.name}: where keeps none of its {queries:,} queries. Loosen it.")
    return kept
