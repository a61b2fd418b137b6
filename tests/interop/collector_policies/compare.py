"""Runs each policy set on tailwise and on the Collector, and compares what reaches a back end."""

import contextlib
import json
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cases

BUILD = Path(__file__).resolve().parents[3] / "build"
TRACES = 300


class Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class BackEnd(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Recorder)
        self.bodies = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1/traces"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def received(self, trace_ids):
        """Random 16-byte ids can be found in uncompressed protobuf without decoding it."""
        everything = b"".join(self.bodies)
        return {one for one in trace_ids if bytes.fromhex(one) in everything}


@contextlib.contextmanager
def running(folder, program, config, *flags):
    path, log = folder / f"{program.name}.yaml", folder / f"{program.name}.log"
    path.write_text(json.dumps(config, ensure_ascii=False), encoding="utf-8")
    with log.open("w") as output:
        process = subprocess.Popen(
            [program, "--config", path, *flags], stdout=output, stderr=output, env={}
        )

    def wait_for(condition):
        deadline = time.monotonic() + 30
        while not (result := condition()):
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{program.name} ended or stalled:\n{log.read_text()[-2000:]}")
            time.sleep(0.02)
        return result

    def logged(message):
        lines = log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if f'"msg":"{message}"' in line]

    try:
        yield wait_for, logged
    finally:
        process.terminate()
        process.wait(30)


def send(address, request):
    post = urllib.request.Request(
        f"http://{address}/v1/traces",
        json.dumps(request).encode(),
        {"Content-Type": "application/json"},
    )
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(post, timeout=30).close()


def run_collector(folder, block, request, back_end):
    """It decides and exports whatever it holds when it is stopped."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    pipeline = {"receivers": ["otlp"], "processors": ["tail_sampling"], "exporters": ["otlp_http"]}
    config = {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": address}}}},
        "processors": {"tail_sampling": {**block, "decision_wait": "10s"}},
        "exporters": {"otlp_http": {"traces_endpoint": back_end.url, "compression": "none"}},
        "service": {
            "telemetry": {"logs": {"encoding": "json"}, "metrics": {"level": "none"}},
            "pipelines": {"traces": pipeline},
        },
    }
    with running(folder, BUILD / "peers/otelcol", config) as (wait_for, logged):
        wait_for(lambda: logged("Everything is ready. Begin running and processing data."))
        send(address, request)


def run_tailwise(folder, block, request, back_end):
    config = {
        "server": {"addr": "127.0.0.1:0"},
        "otlp": {"http_addr": "127.0.0.1:0", "grpc_addr": ""},
        "queue": {"store_dir": str(folder / "store")},
        "scorer": {"kind": "none"},
        "exporters": [{"name": "back-end", "endpoint": back_end.url}],
        "tail_sampling": {**block, "decision_wait": "50ms"},
    }
    with running(folder, BUILD / "tailwise", config, "-log-level=debug") as (wait_for, logged):
        send(wait_for(lambda: logged("tailwise starting"))[0]["otlp_http_addr"], request)
        wait_for(lambda: len(logged("decision")) == TRACES)
        kept = {line["trace_id"] for line in logged("decision") if line["decision"] == "keep"}
        wait_for(lambda: back_end.received(kept) == kept)


def compare(seed, back_end):
    """Returns how many traces both kept, or None after printing how they differ."""
    rng = random.Random(seed)
    block, request = cases.policy_set(rng), cases.request(rng, TRACES)
    traces = {}
    for group in request["resourceSpans"]:
        for span in group["scopeSpans"][0]["spans"]:
            traces.setdefault(span["traceId"], []).append([group["resource"], span])
    kept = []
    for run in run_tailwise, run_collector:
        back_end.bodies.clear()
        with tempfile.TemporaryDirectory() as folder:
            run(Path(folder), block, request, back_end)
        kept.append(back_end.received(traces))
    ours, theirs = kept
    if ours == theirs:
        return len(ours)
    example = min(ours ^ theirs, key=lambda one: len(traces[one]))
    print(f"seed {seed}: tailwise alone kept {len(ours - theirs)}", end=", ")
    print(f"the Collector alone {len(theirs - ours)}\n  {json.dumps(block)}")
    print(f"  {'kept' if example in ours else 'dropped'} by tailwise: {traces[example]}")
    return None


def main(sets=60, first_seed=1):
    back_end = BackEnd()
    results = [compare(seed, back_end) for seed in range(first_seed, first_seed + sets)]
    selective = sum(kept not in (None, 0, TRACES) for kept in results)
    print(f"{sets - results.count(None)} of {sets} policy sets agree on {TRACES} traces each;")
    print(f"{selective} of those keep some traces and not others")
    return None in results or not selective


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
