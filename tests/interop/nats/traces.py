"""Seeded agent runs as OTLP spans. One in five has a failed step, and should be kept."""

import random

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

SPANS = 6
KEEP_ERRORS = {
    "policies": [
        {"name": "errors", "type": "status_code", "status_code": {"status_codes": ["ERROR"]}}
    ]
}


def span_of(trace_id, number, text, **attributes):
    """Span 0 is the root."""
    span = Span(trace_id=trace_id, span_id=(number + 1).to_bytes(8), name=f"step {number}")
    span.start_time_unix_nano, span.end_time_unix_nano = 10**18, 10**18 + 10**9
    if number:
        span.parent_span_id = (1).to_bytes(8)
    kind = {"openinference.span.kind": "LLM" if number else "AGENT"}
    for key, value in {**kind, "input.value": "Why?", "output.value": text, **attributes}.items():
        span.attributes.add(key=key).value.string_value = value
    return span


def make(count, seed=1, text="Because."):
    """Each trace is a list of spans, the root last."""
    chance = random.Random(seed)
    traces = []
    for index in range(count):
        trace_id = chance.randbytes(16)
        spans = [span_of(trace_id, number, text) for number in reversed(range(SPANS))]
        if index % 5 == 0:
            chance.choice(spans).status.code = Status.STATUS_CODE_ERROR
        traces.append(spans)
    return traces


def request_of(spans):
    request = ExportTraceServiceRequest()
    resource = request.resource_spans.add()
    resource.resource.attributes.add(key="service.name").value.string_value = "agent"
    resource.scope_spans.add().spans.extend(spans)
    return request.SerializeToString()


def deal(traces, engines):
    """Spans go round the engines in turn, so each has part of every trace. Roots go round too."""
    for start in range(0, len(traces), 50):
        hands = [[] for _ in engines]
        for index, spans in enumerate(traces[start : start + 50]):
            for place, span in enumerate(spans):
                hands[(index + place) % len(engines)].append(span)
        for engine, hand in zip(engines, hands, strict=True):
            engine.send(request_of(hand))


def spans_in(traces):
    return {(span.trace_id, span.span_id) for spans in traces for span in spans}


def to_keep(traces):
    return spans_in(spans for spans in traces if any(span.status.code for span in spans))
