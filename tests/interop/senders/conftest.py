"""An engine that keeps every trace, and the back end it exports to, both on loopback."""

import collections
import gzip
import json
import subprocess
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

BUILD = Path(__file__).parents[3] / "build"
DEADLINE_SECONDS = 60


def wait_for(what, probe):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


class BackEnd(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            for span in (span for scope in resource.scope_spans for span in scope.spans):
                values = {pair.key: pair.value.string_value for pair in span.attributes}
                self.server.traces[span.trace_id.hex()][span.name] = values
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


class Engine:
    """`traces` holds the string attributes that the back end got, by trace id and span name."""

    def __init__(self, home, back_end):
        self.home, self.back_end, self.traces = home, back_end, back_end.traces
        self.addresses = collections.defaultdict(lambda: "127.0.0.1:0")

    def start(self):
        """A second start binds the same ports."""
        at = self.addresses
        config = {
            "server": {"addr": at["addr"]},
            "otlp": {"http_addr": at["otlp_http_addr"], "grpc_addr": at["otlp_grpc_addr"]},
            "tail_sampling": {
                "decision_wait": "200ms",
                "policies": [{"name": "all", "type": "always_sample"}],
            },
            "exporters": [
                {"name": "test", "endpoint": f"http://127.0.0.1:{self.back_end.server_port}/"}
            ],
        }
        (self.home / "tailwise.yaml").write_text(json.dumps(config))
        log = self.home / "tailwise.log"
        command = [BUILD / "tailwise", "-config", self.home / "tailwise.yaml"]
        with log.open("w") as output:
            self.process = subprocess.Popen(command, stdout=output, env={"HOME": str(self.home)})

        def start_lines():
            return [
                line for line in log.read_text().split("\n")[:-1] if "tailwise starting" in line
            ]

        self.addresses = json.loads(wait_for("the engine", start_lines)[0])

    def stop(self):
        self.process.terminate()
        assert self.process.wait(DEADLINE_SECONDS) == 0

    def metric(self, name, label=""):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.addresses['addr']}/metrics") as reply:
            lines = reply.read().decode().splitlines()
        return sum(float(one.split()[-1]) for one in lines if one.startswith(name) and label in one)

    def requests(self, label):
        names = ("http_server_request_duration", "rpc_server_call_duration")
        return sum(self.metric(f"{name}_seconds_count", label) for name in names)


@pytest.fixture
def engine(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), BackEnd) as back_end:
        back_end.traces = collections.defaultdict(dict)
        threading.Thread(target=back_end.serve_forever, args=[0.05], daemon=True).start()
        running = Engine(tmp_path, back_end)
        running.start()
        yield running
        running.stop()
        back_end.shutdown()


@pytest.fixture
def spawn():
    """Starts a process with only the variables given, and ends it with the test."""
    processes = []

    def start(command, environment):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen(command, env=environment, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
