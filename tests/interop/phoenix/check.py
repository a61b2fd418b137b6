"""Usage: check.py TAILWISE

Sends runs before Phoenix is up, starts Phoenix, and reads what it stored through its REST API.
"""

import contextlib
import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import StatusCode

DEADLINE_SECONDS = 300
PROJECT = "review"
CONFIG = """
server: {addr: "127.0.0.1:0"}
otlp: {http_addr: "127.0.0.1:0", grpc_addr: "", idle_timeout: 200ms}
queue: {store_dir: store}
policy: {random_floor: 0}
rules:
  - {name: no-apology, on_fail: keep, final_answer: {not_matches: Sorry}}
exporters:
  - name: phoenix
    endpoint: PHOENIX/v1/traces
    resource_attributes: {openinference.project.name: review}
"""
JSON_RUN = {
    "trace_id": "json-run",
    "question": "Où est ma commande ?",
    "tool_calls": [{"name": "get_order", "args": {"id": 7}, "status": "error"}],
    "final_answer": "Sorry, je ne sais pas.",
}

direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url, body=None):
    with direct.open(url, body and json.dumps(body).encode(), timeout=30) as reply:
        return json.load(reply)


def wait_for(what, process, probe):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while time.monotonic() < deadline and process.poll() is None:
        with contextlib.suppress(OSError):
            if found := probe():
                return found
        time.sleep(0.2)
    sys.exit(f"gave up waiting for {what}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def running(command, log, environment):
    with log.open("w") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env={"HOME": str(log.parent), **environment}
        )
    try:
        yield process
    except BaseException:
        print(f"{log.name} ends:\n{log.read_text()[-3000:]}", file=sys.stderr)
        raise
    finally:
        process.kill()
        process.wait()


def logged(log, message):
    lines = [line for line in log.read_text().splitlines() if line.endswith("}")]
    return [line for line in map(json.loads, lines) if line["msg"] == message]


def record_run(tracer, tool_fails, answer):
    """Returns the ids of the trace, its root and its tool span."""
    with tracer.start_as_current_span("agent") as root:
        root.set_attribute("openinference.span.kind", "AGENT")
        root.set_attribute("input.value", "Which river flows through Paris?")
        with tracer.start_as_current_span("search") as tool:
            tool.set_attribute("openinference.span.kind", "TOOL")
            tool.set_attribute("input.value", '{"query": "river of Paris"}')
            if tool_fails:
                tool.set_status(StatusCode.ERROR, "timed out")
                tool.record_exception(TimeoutError("timed out"))
            else:
                tool.set_attribute("output.value", "The Seine flows through Paris.")
        if answer:
            root.set_attribute("output.value", answer)
    ids = root.get_span_context()
    return f"{ids.trace_id:032x}", f"{ids.span_id:016x}", f"{tool.get_span_context().span_id:016x}"


def send_runs(engine):
    """Returns the ids of the SDK's runs that must be kept."""
    provider = TracerProvider(resource=Resource.create({"service.name": "geography"}))
    exporter = OTLPSpanExporter(f"http://{engine['otlp_http_addr']}/v1/traces")
    provider.add_span_processor(BatchSpanProcessor(exporter))
    tracer = provider.get_tracer("interop")
    record_run(tracer, False, "The Seine flows through Paris.")
    failed = [record_run(tracer, True, None), record_run(tracer, True, "Sorry, no idea.")]
    provider.shutdown()
    fetch(f"http://{engine['addr']}/v1/traces", JSON_RUN)
    return failed


def check_spans(stored, failed, decisions):
    reasons = {line["trace_id"]: line["reason"] for line in decisions}
    spans = {span["context"]["span_id"]: span for span in stored}
    for trace_id, root_id, tool_id in failed:
        root, tool = spans.pop(root_id), spans.pop(tool_id)
        assert root["context"]["trace_id"] == trace_id and root["span_kind"] == "AGENT", root
        assert root["attributes"]["eval.reason"] == reasons[trace_id], root
        assert root["attributes"]["eval.agent"] == "geography", root
        assert tool["parent_id"] == root_id and tool["status_code"] == "ERROR", tool
        assert tool["events"][0]["name"] == "exception", tool

    rebuilt = {span["name"]: span["attributes"] for span in spans.values()}
    assert len(spans) == 2 and set(rebuilt) == {"agent_run", "get_order"}, spans
    root = rebuilt["agent_run"]
    assert root["input.value"] == JSON_RUN["question"], root
    assert root["eval.reason"] == reasons["json-run"] == root["eval.rules.no-apology"], root
    assert root["eval.rules"] == "no-apology" and root["eval.severity"] == 1, root


def check(tailwise, home, stack):
    port = free_port()
    phoenix = f"http://127.0.0.1:{port}"
    config, log = home / "tailwise.yaml", home / "tailwise.log"
    config.write_text(CONFIG.replace("PHOENIX", phoenix))
    engine = stack.enter_context(running([tailwise, "-config", config], log, {}))
    failed = send_runs(wait_for("tailwise", engine, lambda: logged(log, "tailwise starting"))[0])
    decisions = wait_for(
        "decisions", engine, lambda: len(found := logged(log, "decision")) == 4 and found
    )

    environment = {
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_WORKING_DIR": str(home),
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    }
    serve = [sys.executable, Path(__file__).with_name("serve_phoenix.py")]
    server = stack.enter_context(running(serve, home / "phoenix.log", environment))
    url = f"{phoenix}/v1/projects/{PROJECT}/spans"
    stored = wait_for(
        "spans in Phoenix", server, lambda: len(found := fetch(url)["data"]) >= 6 and found
    )
    check_spans(stored, failed, decisions)


def main():
    with tempfile.TemporaryDirectory() as home, contextlib.ExitStack() as stack:
        check(sys.argv[1], Path(home), stack)
    print("Phoenix holds the three kept runs, each with eval.reason on its root.")


if __name__ == "__main__":
    main()
