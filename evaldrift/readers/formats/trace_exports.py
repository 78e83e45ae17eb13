"""Turn exported traces into a row for each span.

This reads OpenTelemetry's OTLP JSON, from a collector, an SDK or Tempo, and Jaeger's own JSON.
"""

from __future__ import annotations

from typing import Any

from evaldrift.readers.field_names import fold
from evaldrift.readers.fields import Row
from evaldrift.readers.values import objects_in

OTLP_KEYS = ("resourceSpans", "resource_spans", "batches")
_OTLP_SCOPE_KEYS = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")


def otlp_spans(document: Row) -> list[Row] | None:
    """Return a row for each span, or None if the document is not OTLP."""
    resources = _objects_under(document, OTLP_KEYS)
    if not any(key in resource for resource in resources for key in _OTLP_SCOPE_KEYS):
        return None
    rows = []
    for resource in resources:
        about = resource.get("resource")
        shared = _otlp_attributes(about.get("attributes")) if isinstance(about, dict) else {}
        for scope in _objects_under(resource, _OTLP_SCOPE_KEYS):
            rows += [_otlp_row(span, shared) for span in objects_in(scope.get("spans"))]
    return rows


def jaeger_spans(trace: Row) -> list[Row] | None:
    """Return a row for each span, or None if the trace is not Jaeger's."""
    spans = objects_in(trace.get("spans"))
    if not spans or "spanID" not in spans[0]:
        return None
    processes = trace.get("processes")
    if not isinstance(processes, dict):
        processes = {}
    return [_jaeger_row(span, processes) for span in spans]


def _objects_under(parent: Row, keys: tuple[str, ...]) -> list[Row]:
    return [item for key in keys for item in objects_in(parent.get(key))]


def _prompts_in(events: list[Row]) -> Row:
    """Some instrumentations log the prompt as an event of the span."""
    return {
        key: value for event in events for key, value in event.items() if key.startswith("gen_ai.")
    }


def _otlp_row(span: Row, resource_attributes: Row) -> Row:
    events = [_otlp_attributes(event.get("attributes")) for event in objects_in(span.get("events"))]
    own = _prompts_in(events) | _otlp_attributes(span.get("attributes"))
    return span | {"attributes": resource_attributes | own}


def _otlp_attributes(pairs: Any) -> Row:
    return {str(pair.get("key")): _otlp_value(pair.get("value")) for pair in objects_in(pairs)}


def _otlp_value(typed: Any) -> Any:
    """OTLP wraps each value in an object that names its type: {"stringValue": "..."}."""
    if not isinstance(typed, dict) or not typed:
        return None
    kind, value = next(iter(typed.items()))
    if not isinstance(value, dict):
        return value
    if fold(kind) == "kvlistvalue":
        return _otlp_attributes(value.get("values"))
    return [_otlp_value(item) for item in objects_in(value.get("values"))]


def _jaeger_row(span: Row, processes: Row) -> Row:
    process = span.get("process") or processes.get(str(span.get("processID")))
    tags: Row = {}
    if isinstance(process, dict):
        tags = {"service.name": process.get("serviceName")} | _jaeger_tags(process.get("tags"))
    tags |= _prompts_in([_jaeger_tags(log.get("fields")) for log in objects_in(span.get("logs"))])
    tags |= _jaeger_tags(span.get("tags"))
    references = objects_in(span.get("references"))
    parent = references[0].get("spanID") if references else None
    # Tags go by their own names, and also where other exporters of the same spans put them.
    return tags | {"parentSpanID": parent} | span | {"tags": tags, "attributes": tags}


def _jaeger_tags(tags: Any) -> Row:
    return {str(tag.get("key")): tag.get("value") for tag in objects_in(tags)}
