"""The OpenTelemetry SDK: spans as its console exporter prints them, and as OTLP JSON."""

import json
from pathlib import Path

from content import CASES, TEMPLATE
from google.protobuf.json_format import MessageToJson
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter


def asking(operation, text):
    messages = [{"role": "user", "parts": [{"type": "text", "content": text}]}]
    return {"gen_ai.operation.name": operation, "gen_ai.input.messages": json.dumps(messages)}


with Path("out/console.json").open("w") as console:
    provider = TracerProvider(resource=Resource({"service.name": "bikebot"}))
    memory = InMemorySpanExporter()
    for exporter in (memory, ConsoleSpanExporter(out=console)):
        provider.add_span_processor(SimpleSpanProcessor(exporter))
    span = provider.get_tracer("bikebot").start_as_current_span
    for question, _, _ in CASES:
        with (
            span("ask", attributes=asking("invoke_agent", question)),
            span("chat", attributes=asking("chat", TEMPLATE.format(question))),
        ):
            pass
request = encode_spans(memory.get_finished_spans())
Path("out/otlp.json").write_text(MessageToJson(request, indent=None) + "\n")
