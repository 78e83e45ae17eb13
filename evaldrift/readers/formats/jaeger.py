"""Jaeger's traces, as its API and its "Download JSON" give them."""

from __future__ import annotations

from typing import Any

from evaldrift.readers.fields import Row
from evaldrift.readers.formats.otlp import prompts_in
from evaldrift.readers.values import objects_in


def spans_in(trace: Row) -> list[Row] | None:
    """A row for each span, or None if this is something else."""
    spans = objects_in(trace.get("spans"))
    if not spans or "spanID" not in spans[0]:
        return None
    processes = trace.get("processes")
    return [_row(span, processes if isinstance(processes, dict) else {}) for span in spans]


def _row(span: Row, processes: Row) -> Row:
    process = span.get("process") or processes.get(str(span.get("processID")))
    tags: Row = {}
    if isinstance(process, dict):
        tags = {"service.name": process.get("serviceName")} | _pairs(process.get("tags"))
    tags |= prompts_in([_pairs(log.get("fields")) for log in objects_in(span.get("logs"))])
    tags |= _pairs(span.get("tags"))
    parents = (reference.get("spanID") for reference in objects_in(span.get("references")))
    # Tags go by their own names, and also where other exporters of the same spans put them.
    return tags | {"parentSpanID": next(parents, None)} | span | {"tags": tags, "attributes": tags}


def _pairs(tags: Any) -> Row:
    return {str(tag.get("key")): tag.get("value") for tag in objects_in(tags)}
