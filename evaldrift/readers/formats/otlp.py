"""OpenTelemetry's spans as OTLP JSON, from a collector, an SDK or Tempo."""

from __future__ import annotations

from typing import Any

from evaldrift.readers.field_names import fold
from evaldrift.readers.fields import Row
from evaldrift.readers.values import objects_in

KEYS = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")


def spans_in(document: Row) -> list[Row] | None:
    """A row for each span, or None if this is something else."""
    resources = [resource for key in KEYS for resource in objects_in(document.get(key))]
    if not any(key in resource for resource in resources for key in _SCOPES):
        return None
    rows = []
    for resource in resources:
        about = resource.get("resource")
        shared = _pairs(about.get("attributes")) if isinstance(about, dict) else {}
        for scope in (scope for key in _SCOPES for scope in objects_in(resource.get(key))):
            for span in objects_in(scope.get("spans")):
                logged = [_pairs(e.get("attributes")) for e in objects_in(span.get("events"))]
                own = prompts_in(logged) | _pairs(span.get("attributes"))
                rows.append(span | {"attributes": shared | own})
    return rows


def prompts_in(events: list[Row]) -> Row:
    """Some instrumentations log the prompt as an event of the span."""
    return {k: v for event in events for k, v in event.items() if k.startswith("gen_ai.")}


def _pairs(pairs: Any) -> Row:
    return {str(pair.get("key")): _value(pair.get("value")) for pair in objects_in(pairs)}


def _value(typed: Any) -> Any:
    """OTLP wraps each value in an object that names its type: {"stringValue": "..."}."""
    if not isinstance(typed, dict) or not typed:
        return None
    kind, value = next(iter(typed.items()))
    if not isinstance(value, dict):
        return value
    if fold(kind) == "kvlistvalue":
        return _pairs(value.get("values"))
    return [_value(item) for item in objects_in(value.get("values"))]
