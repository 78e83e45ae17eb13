"""Tell a file that holds several runs, one appended to another, from one that holds trials.

Trials are averaged. An average of runs would hide the newest one's fall behind the old ones.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers.timestamps import TimeParser
from evaldrift.readers.values import BadRow
from evaldrift.records import ResultRow

_LONGEST_RUN = 12 * 3600  # in seconds


def names_runs(run_ids: Sequence[str | None], rows: Sequence[ResultRow]) -> bool:
    """Whether the ids name whole runs. Some tools give each row a run id of its own."""
    queries_by_run = defaultdict(set)
    for run_id, row in zip(run_ids, rows, strict=True):
        if run_id:
            queries_by_run[run_id].add(row.id or row.text)
    return len(queries_by_run) > 1 and any(len(own) > 1 for own in queries_by_run.values())


def refuse_trials_far_apart(rows: Sequence[ResultRow], times: Sequence[Any]) -> None:
    """`times` holds each row's time as it was written, or None."""
    if not any(times):
        return
    parser = TimeParser(None, lambda: times)
    first: dict[str | None, tuple[float, ResultRow]] = {}
    for row, written in zip(rows, times, strict=True):
        seconds = None
        with suppress(BadRow):
            seconds = parser.seconds(written, "timestamp")
        if seconds is None:
            continue
        earlier, other = first.setdefault(row.id or row.text, (seconds, row))
        if abs(seconds - earlier) > _LONGEST_RUN:
            raise InputError(
                f"{row.where}: this row and {other.where} answer the same query over 12 hours "
                "apart, so the file holds several runs. Write only the newest run to it."
            )
