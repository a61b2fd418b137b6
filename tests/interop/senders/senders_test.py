"""Real exporters send runs, and every run must reach the back end whole."""

import json
import socket
import sys
from pathlib import Path

import pytest
from conftest import BUILD, DEADLINE_SECONDS, wait_for

MIB = 1 << 20
PYTHON = [sys.executable, Path(__file__).with_name("python_sender.py")]
SDKS = {
    "python-http": (PYTHON, "http/protobuf"),
    "python-grpc": (PYTHON, "grpc"),
    "go-grpc": ([BUILD / "peers/go_sender"], "grpc"),
}
# By name: the Collector's exporter and its settings.
EXPORTERS = {
    "collector-grpc": ("otlp_grpc", {}),
    "collector-grpc-zstd": ("otlp_grpc", {"compression": "zstd"}),
    "collector-grpc-plain": ("otlp_grpc", {"compression": "none"}),
    "collector-http": ("otlp_http", {}),
    "collector-http-zstd": ("otlp_http", {"compression": "zstd"}),
    "collector-http-plain": ("otlp_http", {"compression": "none"}),
    "collector-http-json": ("otlp_http", {"encoding": "json"}),
}


def endpoint(engine, transport):
    return "http://" + engine.addresses[f"otlp_{'grpc' if 'grpc' in transport else 'http'}_addr"]


def can_connect(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_collector(engine, spawn, name):
    """Returns the endpoint of its gRPC receiver."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    exporter, settings = EXPORTERS[name]
    settings = settings | {
        "endpoint": endpoint(engine, exporter),
        "tls": {"insecure": True},
        "retry_on_failure": {"initial_interval": "200ms"},
    }
    receiver = {"endpoint": f"127.0.0.1:{port}", "max_recv_msg_size_mib": 64}
    config = {
        "receivers": {"otlp": {"protocols": {"grpc": receiver}}},
        "exporters": {exporter: settings},
        "service": {
            "telemetry": {"metrics": {"level": "none"}, "logs": {"level": "error"}},
            "pipelines": {"traces": {"receivers": ["otlp"], "exporters": [exporter]}},
        },
    }
    (engine.home / "otelcol.yaml").write_text(json.dumps(config))
    spawn([BUILD / "peers/otelcol", "--config", engine.home / "otelcol.yaml"], {})
    wait_for("the Collector", lambda: can_connect(port))
    return f"http://127.0.0.1:{port}"


@pytest.fixture
def sender(request, engine, spawn):
    """Returns a function that starts sending. The Collector is fed by the Go SDK."""
    name = request.param
    command, protocol = SDKS.get(name, SDKS["go-grpc"])
    target = endpoint(engine, name) if name in SDKS else start_collector(engine, spawn, name)

    def send(runs, output_bytes, **variables):
        variables |= {"ENDPOINT": target, "PROTOCOL": protocol}
        environment = {f"OTEL_EXPORTER_OTLP_{key}": value for key, value in variables.items()}
        return spawn([*command, str(runs), str(output_bytes)], environment)

    return send


def through(*names):
    return pytest.mark.parametrize("sender", names, indirect=True)


def expect_delivery(engine, process, runs, output_bytes):
    """Returns what the sender complained of."""
    printed, complaints = process.communicate(timeout=DEADLINE_SECONDS)
    ids = printed.split()
    assert process.returncode == 0 and len(ids) == runs, complaints
    wait_for(f"every run. {complaints}", lambda: all(len(engine.traces[id]) == 2 for id in ids))
    for trace in (engine.traces[id] for id in ids):
        assert trace["agent"]["output.value"] == "The Seine"
        assert trace["search"]["output.value"] == "x" * output_bytes
    return complaints


@through(*SDKS, *EXPORTERS)
@pytest.mark.parametrize(("runs", "output_bytes"), [(900, 3000), (20, MIB)])
def test_runs_arrive_whole(engine, sender, runs, output_bytes):
    assert not expect_delivery(engine, sender(runs, output_bytes), runs, output_bytes)
    assert engine.requests("error_type") == 0


@through(*SDKS)
def test_gzip(engine, sender):
    assert not expect_delivery(engine, sender(50, 3000, COMPRESSION="gzip"), 50, 3000)


@through("python-http", "python-grpc")
def test_log_records_are_taken(engine, sender):
    assert not expect_delivery(engine, sender(50, 10), 50, 10)
    assert engine.metric("tailwise_logs_received_total", "joined") == 50


# The other SDK exporters drop such a batch themselves, at the same limit.
@through("python-grpc")
def test_too_large_a_batch_is_refused(engine, sender):
    _, complaints = sender(65, MIB, TIMEOUT="3").communicate(timeout=DEADLINE_SECONDS)
    assert "RESOURCE_EXHAUSTED" in complaints
    assert engine.metric("tailwise_spans_received_total") == 0


def start_upload(engine):
    """Sends most of a request of the largest size."""
    client = socket.create_connection(engine.addresses["otlp_http_addr"].split(":"))
    head = "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    client.sendall(f"{head}Content-Length: {64 * MIB}\r\n\r\n".encode() + bytes(60 * MIB))
    return client


@through(*SDKS, "collector-grpc-plain", "collector-http-plain")
def test_a_busy_engine_gets_the_batch_again(engine, sender):
    def was_refused():
        for upload in uploads:
            upload.sendall(bytes(8192))
        return engine.requests('status_code="503"') + engine.requests('status_code="14"')

    with start_upload(engine) as first, start_upload(engine) as second:
        uploads = (first, second)
        process = sender(10, MIB)
        wait_for("a refusal", was_refused)
    expect_delivery(engine, process, 10, MIB)


@through("collector-grpc", "collector-http")
def test_a_connected_sender_follows_a_restart(engine, sender):
    expect_delivery(engine, sender(20, 3000), 20, 3000)
    engine.stop()
    process = sender(20, 3000)
    engine.start()
    expect_delivery(engine, process, 20, 3000)
