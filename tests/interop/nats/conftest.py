"""Every test gets a site of its own, once for each version of the server."""

import pytest
from peers import BUILD, BackEnd, Engine, Judge, Server, free_port, wait_for
from traces import KEEP_ERRORS

PROGRAMS = {
    "debian": BUILD / "peers/debian/usr/sbin/nats-server",
    "current": BUILD / "peers/nats-server",
}


def pytest_addoption(parser):
    parser.addoption("--traces", type=int, default=10000, help="size of the larger scenarios")


class Site:
    def __init__(self, home, program):
        self.home, self.program, self.processes = home, program, []
        self.back_end, self.judge = BackEnd(), Judge()

    def add(self, kind, *arguments):
        process = kind(self.home / f"{kind.__name__}{len(self.processes)}", *arguments)
        self.processes.append(process)
        process.start()
        return process

    def server(self, settings=""):
        return self.add(Server, self.program, settings)

    def cluster(self):
        ports = [free_port() for _ in range(3)]
        routes = ",".join(f'"nats://127.0.0.1:{port}"' for port in ports)
        settings = "cluster {{name: c, listen: 127.0.0.1:{}, routes: [{}]}}"
        return [self.server(settings.format(port, routes)) for port in ports]

    def engine(self, url, *, judged=False, linked=True, env=None, **sections):
        """Keeps traces with errors, or those that the judge finds wrong."""
        config = {
            "server": {"addr": "127.0.0.1:0"},
            "otlp": {"http_addr": "127.0.0.1:0", "grpc_addr": "127.0.0.1:0", "idle_timeout": "2s"},
            "queue": {"url": url, "ack_wait": "8s", "connect_timeout": "500ms"},
            "policy": {"random_floor": 0},
            "scorer": {"kind": "none"},
            "tail_sampling": KEEP_ERRORS,
            "exporters": [{"name": "test", "endpoint": self.back_end.url, "backoff": ["200ms"]}],
        }
        # The marker of a trace that waited for its root may stay that long.
        config["otlp"]["root_wait"] = "45s"
        if judged:
            config["scorer"] = {"kind": "systemone", "endpoint": self.judge.url, "model": "test"}
            config["scorer"]["timeout"] = "5s"
            del config["tail_sampling"]
        config["exporters"][0] |= sections.pop("exporter", {})
        for name, keys in sections.items():
            config[name] = config[name] | keys if name in config else keys
        engine = self.add(Engine, config, env or {})
        if linked:
            wait_for("the link", engine.is_linked)
        return engine

    def settle(self, server, engines, spans):
        """Waits until nothing is left to do, and expects exactly `spans` at the back end."""
        streams = ["PENDING", "TRACES", "EXPORTS_TEST"]
        wait_for("the kept spans", lambda: spans <= self.back_end.received())
        wait_for("replication", lambda: all(engine.has_replicated() for engine in engines))
        wait_for("empty queues", lambda: not any(server.depth(name) for name in streams))
        assert self.back_end.received() == spans
        assert self.back_end.marked == {trace_id for trace_id, _ in spans}


@pytest.fixture(params=PROGRAMS)
def site(request, tmp_path):
    site = Site(tmp_path, PROGRAMS[request.param])
    yield site
    engines = [one for one in site.processes if isinstance(one, Engine)]
    try:
        statuses = [one.stop() for one in engines if one.process.poll() != -9]
    finally:
        for process in site.processes:
            process.kill()
        site.back_end.shutdown()
        site.judge.shutdown()
    assert not any(statuses), "an engine crashed"


@pytest.fixture
def size(request):
    return request.config.getoption("--traces")
