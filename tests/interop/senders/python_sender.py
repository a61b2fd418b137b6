"""Usage: python_sender.py RUNS OUTPUT_BYTES

Sends agent runs, and a GenAI log record for each, through the Python SDK's OTLP exporters, which
OTEL_* variables configure. Prints each run's trace id. The SDK reports failures on stderr.
"""

import importlib
import os
import sys

from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def exporter_module(name):
    transport = os.environ["OTEL_EXPORTER_OTLP_PROTOCOL"].split("/")[0]
    return importlib.import_module(f"opentelemetry.exporter.otlp.proto.{transport}.{name}")


def step(kind, given, output):
    return {"openinference.span.kind": kind, "input.value": given, "output.value": output}


def main(runs, output_bytes):
    spans, logs = TracerProvider(), LoggerProvider()
    spans.add_span_processor(
        BatchSpanProcessor(exporter_module("trace_exporter").OTLPSpanExporter())
    )
    logs.add_log_record_processor(
        BatchLogRecordProcessor(exporter_module("log_exporter").OTLPLogExporter())
    )
    start = spans.get_tracer("python_sender").start_as_current_span
    for _ in range(runs):
        with start("agent", attributes=step("AGENT", "Which river?", "The Seine")) as root:
            with start("search", attributes=step("TOOL", "{}", "x" * output_bytes)):
                logs.get_logger("python_sender").emit(event_name="gen_ai.choice", body={"index": 0})
        print(f"{root.get_span_context().trace_id:032x}")
    spans.force_flush()
    logs.force_flush()


main(*map(int, sys.argv[1:]))
