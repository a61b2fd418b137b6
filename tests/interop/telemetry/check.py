"""The engine's own telemetry, read by promtool and the real Collector, all on loopback.

The Collector decodes what the engine sends and writes it again as JSON, to a receiver here.
"""

import json
import re
import signal
import socket
import subprocess
import tempfile
import threading
import time
import unittest
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BUILD = Path(__file__).parents[3] / "build"
DEADLINE_SECONDS = 60
ANY_PORT = "127.0.0.1:0"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
AWKWARD_NAME = 'a "quoted" \\ naïve policy'


def wait_for(what, probe):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def ask(address, path, document=None):
    body = None if document is None else json.dumps(document).encode()
    headers = {"Content-Type": "application/json"}
    with DIRECT.open(
        urllib.request.Request(f"http://{address}{path}", body, headers), timeout=DEADLINE_SECONDS
    ) as reply:
        return reply.read().decode()


def listens(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def attributes(item):
    return {pair["key"]: next(iter(pair["value"].values())) for pair in item.get("attributes", [])}


def spans(first, count):
    def span(number):
        times = {"startTimeUnixNano": "1000000", "endTimeUnixNano": "5000000"}
        return {"traceId": f"{number:032x}", "spanId": "01" * 8, "name": "op", **times}

    items = [span(number) for number in range(first, first + count)]
    return {"resourceSpans": [{"scopeSpans": [{"spans": items}]}]}


class Receiver(BaseHTTPRequestHandler):
    """Keeps metrics and logs, and refuses traces, which gives the engine errors to report."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        refused = self.path == "/v1/traces"
        if not refused:
            self.server.received.append(json.loads(body))
        self.send_response(400 if refused else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


class Telemetry(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        receiver = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Receiver))
        self.received = receiver.received = []
        self.receiver_url = f"http://127.0.0.1:{receiver.server_port}"
        threading.Thread(target=receiver.serve_forever, args=[0.05], daemon=True).start()
        self.addCleanup(receiver.shutdown)

    def spawn(self, program, flag, config, **streams):
        with tempfile.NamedTemporaryFile("w", dir=self.home, delete=False) as file:
            json.dump(config, file)
        command = [program, flag, file.name]
        process = subprocess.Popen(command, env={"HOME": str(self.home)}, **streams)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def start_collector(self, exporters=None):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        as_json = {"endpoint": self.receiver_url, "encoding": "json", "compression": "none"}
        exporters = exporters or {"otlp_http": as_json}
        pipeline = {"receivers": ["otlp"], "exporters": list(exporters)}
        config = {
            "receivers": {"otlp": {"protocols": {"http": {"endpoint": address}}}},
            "exporters": exporters,
            "service": {
                "pipelines": {"metrics": pipeline, "logs": pipeline},
                "telemetry": {"metrics": {"level": "none"}, "logs": {"level": "error"}},
            },
        }
        self.spawn(BUILD / "peers/otelcol", "--config", config)
        wait_for("the Collector", lambda: listens(address))
        return address

    def start_engine(self, otlp=None, **more):
        """Its stdout is a pipe, which is not read after the first line."""
        config = {
            "server": {"addr": ANY_PORT},
            "otlp": {"http_addr": ANY_PORT, "grpc_addr": ANY_PORT, **(otlp or {})},
            "tail_sampling": {
                "decision_wait": "50ms",
                "policies": [{"name": AWKWARD_NAME, "type": "always_sample"}],
            },
            "exporters": [{"name": "test", "endpoint": f"{self.receiver_url}/v1/traces"}],
            **more,
        }
        self.engine = self.spawn(BUILD / "tailwise", "-config", config, stdout=subprocess.PIPE)
        self.at = json.loads(self.engine.stdout.readline())

    def stop_engine(self):
        self.engine.terminate()
        self.assertEqual(self.engine.wait(DEADLINE_SECONDS), 0)

    def total(self, name):
        found = re.findall(rf"^{name}\b.* (\S+)$", ask(self.at["addr"], "/metrics"), re.M)
        return sum(map(float, found))

    def make_traffic(self):
        ask(self.at["otlp_http_addr"], "/v1/traces", spans(1, 3))
        wait_for("dead letters", lambda: self.total("tailwise_dead_letters_total") == 3)
        ask(self.at["otlp_http_addr"], "/v1/traces", spans(1, 1))
        ask(self.at["addr"], "/v1/traces:score", {"question": "Why?", "final_answer": "Because."})

    def items(self, signal_name, field):
        return [
            (attributes(resource.get("resource", {})), item)
            for request in list(self.received)
            for resource in request.get(f"resource{signal_name}", [])
            for scope in resource[f"scope{signal_name}"]
            for item in scope[field]
        ]

    def test_promtool_accepts_the_second_listeners_page(self):
        self.start_engine(observability={"prometheus_addr": ANY_PORT})
        self.make_traffic()
        self.engine.send_signal(signal.SIGHUP)
        wait_for("the reload", lambda: self.total("tailwise_config_reloads_total"))
        page = ask(self.at["prometheus_addr"], "/metrics")
        self.assertGreaterEqual(page.count("# TYPE"), 15)
        subprocess.run(
            [BUILD / "peers/promtool", "check", "metrics"], input=page.encode(), check=True
        )

    def test_the_collector_reads_what_prometheus_would(self):
        push = {"endpoint": f"http://{self.start_collector()}/v1/metrics", "interval": "1h"}
        self.start_engine(observability={"metrics": {**push, "resource_attributes": {"a": "b"}}})
        self.make_traffic()
        page = ask(self.at["addr"], "/metrics")
        self.stop_engine()
        pushed = wait_for("the last push", lambda: self.items("Metrics", "metrics"))
        self.assertLessEqual({"service.name": "tailwise", "a": "b"}.items(), pushed[0][0].items())
        metrics = {metric["name"]: metric for _, metric in pushed}
        self.assertEqual(len(metrics), page.count("# TYPE"))

        votes = metrics["tailwise.policy.votes"]["sum"]
        self.assertEqual((votes["aggregationTemporality"], votes["isMonotonic"]), (2, True))
        self.assertEqual(votes["dataPoints"][0]["asDouble"], 3)
        self.assertEqual(attributes(votes["dataPoints"][0])["tailwise.policy"], AWKWARD_NAME)
        self.assertGreater(metrics["tailwise.store.size"]["gauge"]["dataPoints"][0]["asDouble"], 0)
        duration = metrics["tailwise.operation.duration"]
        point = duration["histogram"]["dataPoints"][0]
        self.assertEqual((duration["unit"], point["count"]), ("s", "3"))
        self.assertAlmostEqual(point["sum"], 0.012)
        self.assertEqual(point["bucketCounts"][point["explicitBounds"].index(0.005)], "3")
        self.assertEqual(len(point["bucketCounts"]), len(point["explicitBounds"]) + 1)
        self.assertLess(int(point["startTimeUnixNano"]), int(point["timeUnixNano"]))

    def test_the_collector_reads_errors_as_log_records(self):
        sink = {"kind": "otlp", "endpoint": f"http://{self.start_collector()}/v1/logs"}
        self.start_engine(observability={"error_sinks": [sink]})
        before = time.time()
        self.make_traffic()
        wait_for("three records", lambda: len(self.items("Logs", "logRecords")) == 3)
        resource, record = self.items("Logs", "logRecords")[0]
        self.assertEqual(resource["service.name"], "tailwise")
        self.assertEqual(record["body"], {"stringValue": "export dead-lettered"})
        self.assertEqual((record["severityText"], record["severityNumber"]), ("ERROR", 17))
        self.assertEqual(attributes(record)["exporter"], "test")
        self.assertTrue(before - 1 < int(record["timeUnixNano"]) / 1e9 <= time.time())

    def test_a_collectors_metrics_pass_through_to_another(self):
        endpoint = f"http://{self.start_collector()}/v1/metrics"
        self.start_engine(otlp={"metrics_passthrough": {"endpoint": endpoint}})
        over_grpc = {"endpoint": self.at["otlp_grpc_addr"], "tls": {"insecure": True}}
        over_http = {"endpoint": f"http://{self.at['otlp_http_addr']}", "compression": "zstd"}
        sender = self.start_collector({"otlp_grpc": over_grpc, "otlp_http": over_http})
        gauge = {"name": "g", "gauge": {"dataPoints": [{"timeUnixNano": "7", "asInt": "42"}]}}
        ask(sender, "/v1/metrics", {"resourceMetrics": [{"scopeMetrics": [{"metrics": [gauge]}]}]})
        wait_for("both copies", lambda: len(self.items("Metrics", "metrics")) == 2)
        self.assertEqual([metric for _, metric in self.items("Metrics", "metrics")], [gauge] * 2)

    def test_a_reader_of_stdout_that_stops_holds_up_neither_work_nor_shutdown(self):
        self.start_engine(exporters=[])
        for first in (1, 10001):
            ask(self.at["otlp_http_addr"], "/v1/traces", spans(first, 10000))
        wait_for("every decision", lambda: self.total("tailwise_decisions_total") == 20000)
        wait_for("dropped lines", lambda: self.total("tailwise_log_dropped_lines_total"))
        self.stop_engine()

    def test_a_reader_of_stdout_that_keeps_up_gets_every_line(self):
        self.start_engine(exporters=[])
        ask(self.at["otlp_http_addr"], "/v1/traces", spans(1, 20000))
        decided = set()
        while len(decided) < 20000:
            line = json.loads(self.engine.stdout.readline())
            decided |= {line["trace_id"]} if line["msg"] == "decision" else set()
        self.stop_engine()
        self.assertIn(b"tailwise stopped", self.engine.stdout.read())


if __name__ == "__main__":
    unittest.main()
