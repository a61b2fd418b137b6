"""NATS servers, engines, a back end and a judge, all on loopback."""

import asyncio
import collections
import contextlib
import gzip
import json
import os
import socket
import subprocess
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import nats
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

BUILD = Path(__file__).parents[3] / "build"
TAILWISE = os.environ.get("TAILWISE", BUILD / "tailwise")
DEADLINE_SECONDS = 120


def wait_for(what, probe):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


class Process:
    def __init__(self, home, command, env):
        home.mkdir()
        self.home, self.command, self.env, self.log = home, command, env, home / "log"
        self.process = None

    def launch(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=self.env)

    def stop(self):
        self.process.terminate()
        return self.process.wait(DEADLINE_SECONDS)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def cpu_seconds(self):
        tasks = Path(f"/proc/{self.process.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


class Server(Process):
    def __init__(self, home, program, settings):
        super().__init__(home, [program, "-c", home / "conf"], {})
        self.port = free_port()
        self.url = f"nats://127.0.0.1:{self.port}"
        (home / "conf").write_text(
            f"listen: 127.0.0.1:{self.port}\nserver_name: {home.name}\n"
            f'jetstream {{store_dir: "{home}"}}\n{settings}\n'
        )

    def start(self):
        self.launch()
        wait_for("NATS to start", lambda: "Server is ready" in self.log.read_text())

    def request(self, subject, body=b""):
        async def ask():
            client = await nats.connect(self.url, allow_reconnect=False)
            try:
                return await client.request(subject, body, timeout=10)
            finally:
                await client.close()

        return asyncio.run(ask())

    def api(self, call, **request):
        body = json.dumps(request).encode() if request else b""
        return json.loads(self.request(f"$JS.API.{call}", body).data)

    def depth(self, stream):
        return self.api(f"STREAM.INFO.TAILWISE_{stream}")["state"]["messages"]


class Cable:
    """A TCP relay to a server, which can be cut."""

    def __init__(self, server):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"nats://127.0.0.1:{self.listener.getsockname()[1]}"
        self.port, self.is_cut, self.ends = server.port, False, []
        in_background(self.accept)

    def accept(self):
        while True:
            near, _ = self.listener.accept()
            if self.is_cut:
                near.close()
                continue
            far = socket.create_connection(("127.0.0.1", self.port))
            self.ends += [near, far]
            for ends in (near, far), (far, near):
                ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                in_background(self.carry, *ends)

    def carry(self, source, target):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 18)) and not self.is_cut:
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def cut(self):
        self.is_cut = True
        for end in self.ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.is_cut = False


class Engine(Process):
    def __init__(self, home, config, env):
        command = [TAILWISE, "-config", home / "tailwise.yaml"]
        super().__init__(home, command, {"TAILWISE_STORE_DIR": str(home / "store"), **env})
        self.config = config

    def start(self):
        (self.home / "tailwise.yaml").write_text(json.dumps(self.config))
        self.launch()

        def started():
            assert self.process.poll() is None, self.log.read_text()
            return self.lines("tailwise starting")

        self.addresses = wait_for("the engine to start", started)[0]

    def lines(self, message):
        whole = self.log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in whole if f'"msg":"{message}"' in line]

    def call(self, listener, path, body=None, content_type="application/json"):
        """Raises unless the request is accepted."""
        url = f"http://{self.addresses[listener]}{path}"
        request = urllib.request.Request(url, body, {"Content-Type": content_type})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.read().decode()

    def run(self, *arguments):
        return subprocess.check_output([TAILWISE, *arguments], env=self.env, text=True)

    def send(self, body):
        self.call("otlp_http_addr", "/v1/traces", body, "application/x-protobuf")

    def post(self, run):
        self.call("addr", "/v1/traces", json.dumps(run).encode())

    def metric(self, start):
        lines = self.call("addr", "/metrics").splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(start))

    def is_linked(self):
        return self.metric("tailwise_nats_connected") == 1

    def has_replicated(self):
        return self.is_linked() and self.metric("tailwise_nats_backlog") == 0


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        is_down = self.server.is_down
        reply = b"" if is_down else self.server.answer(body)
        self.send_response(503 if is_down else 200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


class Service(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1/service"
        self.is_down = False
        in_background(self.serve_forever, 0.05)

    def handle_error(self, *_):
        """A killed engine hangs up."""


class BackEnd(Service):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()
        self.copies = collections.Counter()  # by trace id and span id
        self.marked = set()  # traces with a span that carries the decision

    def answer(self, body):
        with self.lock:
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                for span in (span for scope in resource.scope_spans for span in scope.spans):
                    self.copies[span.trace_id, span.span_id] += 1
                    if any(pair.key.startswith("eval.") for pair in span.attributes):
                        self.marked.add(span.trace_id)
        return b""

    def received(self):
        with self.lock:
            return set(self.copies)

    def duplicates(self):
        with self.lock:
            return self.copies.total() - len(self.copies)


class Judge(Service):
    """Says that an answer is wrong if the run has the word "mistaken"."""

    def __init__(self):
        super().__init__()
        self.seconds, self.asked_at = 0, []

    def answer(self, body):
        self.asked_at.append(time.monotonic())
        time.sleep(self.seconds)
        request = json.loads(body)
        wrong = 0.9 if "mistaken" in request["state"] else 0.1
        answers = {name: {"noul": wrong} for name in request["questions"]}
        answers["why_wrong"] = {"choice": "incomplete"}
        return json.dumps({"model": "test", "answers": answers}).encode()
