"""Usage: check.py TAILWISE LLAMA_SERVER MODEL

Has tailwise judge runs through a real llama-server, behind a relay that records each exchange.
"""

import json
import math
import socket
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TAILWISE, LLAMA_SERVER, MODEL = sys.argv[1:4]
KEY = "key-of-the-test-server"
CONTEXT_TOKENS = 512
RUN = {
    "question": "Which river flows through Paris?",
    "tool_calls": [
        {"name": "search", "args": {"query": "Paris river"}, "output": "The Seine crosses Paris."}
    ],
    "final_answer": "The Thames.",
}
ONE_QUESTION = {"answer_wrong": {"type": "noul", "instructions": "Is the final answer wrong?"}}


def call(port, method, path, body=None, headers=None):
    connection = HTTPConnection("127.0.0.1", port, timeout=300)
    try:
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.read()
    finally:
        connection.close()


class Relay(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, reply = call(self.server.upstream, "POST", self.path, body, dict(self.headers))
        self.server.exchanges.append((status, json.loads(reply)))
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


def mass(reply, label):
    candidates = reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
    return sum(math.exp(c["logprob"]) for c in candidates if c["token"].strip().lower() == label)


class RealServer(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        with socket.create_server(("127.0.0.1", 0)) as placeholder:
            port = placeholder.getsockname()[1]
        log_path = cls.folder / "server.log"
        options = f"--host 127.0.0.1 --port {port} -c {CONTEXT_TOKENS} -np 1 -t 1 --api-key {KEY}"
        with log_path.open("w") as log:
            server = subprocess.Popen(
                [LLAMA_SERVER, "-m", MODEL, "--alias", "smol", *options.split()],
                stdout=log,
                stderr=log,
            )
        cls.enterClassContext(server)
        cls.addClassCleanup(server.kill)
        deadline = time.monotonic() + 120
        while not cls.is_healthy(port):
            assert server.poll() is None and time.monotonic() < deadline, log_path.read_text()
            time.sleep(0.1)

        cls.relay = cls.enterClassContext(ThreadingHTTPServer(("127.0.0.1", 0), Relay))
        cls.relay.upstream = port
        threading.Thread(target=cls.relay.serve_forever).start()
        cls.addClassCleanup(cls.relay.shutdown)

    @staticmethod
    def is_healthy(port):
        try:
            return call(port, "GET", "/health")[0] == 200
        except ConnectionError:
            return False

    def score(self, run, questions=None, key=KEY, kind="openai"):
        self.relay.exchanges = []
        scorer = {
            "kind": kind,
            "endpoint": f"http://127.0.0.1:{self.relay.server_port}/v1",
            "model": "smol",
            "api_key_env": "JUDGE_KEY",
            "timeout": "110s",
        }
        if questions:
            (self.folder / "manifest.json").write_text(json.dumps({"questions": questions}))
            scorer["manifest"] = "manifest.json"
        config = self.folder / "tailwise.yaml"
        config.write_text(json.dumps({"scorer": scorer, "exporters": []}))
        return subprocess.run(
            [TAILWISE, "score", "-config", config, "-"],
            input=json.dumps(run),
            env={"JUDGE_KEY": key, "HOME": str(self.folder)},
            capture_output=True,
            text=True,
            check=False,
        )

    def decide(self, run, questions=None):
        result = self.score(run, questions)
        self.assertEqual(result.returncode, 0, result.stderr)
        decision = json.loads(result.stdout)
        self.assertEqual(decision["model"], "smol", result.stdout + result.stderr)
        return decision

    def test_answers_are_the_servers_logprobs(self):
        decision = self.decide(RUN)
        replies = [reply for _, reply in self.relay.exchanges]
        self.assertEqual(len(replies), 7)
        self.assertEqual(len(decision["answers"]), 6)
        for answer, reply in zip(decision["answers"].values(), replies[:6], strict=True):
            yes, no = mass(reply, "yes"), mass(reply, "no")
            self.assertAlmostEqual(answer, yes / (yes + no), places=5)
        self.assertEqual(decision["p_keep"], decision["answers"]["answer_wrong"])
        self.assertEqual(
            decision["input_tokens"], sum(r["usage"]["prompt_tokens"] for r in replies)
        )
        self.assertNotIn("trimmed", decision)
        for reply in replies[1:]:
            self.assertGreater(reply["timings"]["cache_n"], 50, "the state is read only once")

    def test_a_run_past_the_context_is_shrunk_and_asked_again(self):
        answer = " ".join(f"Bridge {number} crosses it." for number in range(300))
        decision = self.decide({**RUN, "final_answer": answer}, ONE_QUESTION)
        (status, refusal), *_, (last_status, reply) = self.relay.exchanges
        self.assertEqual((status, refusal["error"]["type"]), (400, "exceed_context_size_error"))
        self.assertEqual(last_status, 200)
        self.assertGreater(reply["usage"]["prompt_tokens"], CONTEXT_TOKENS / 2)
        self.assertTrue(decision["trimmed"])

    def test_a_wrong_key_is_named_and_decides_nothing(self):
        result = self.score(RUN, key="another-key")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("refused the API key in JUDGE_KEY", result.stderr)

    def test_a_chat_model_is_no_system_one_judge(self):
        result = self.score(RUN, kind="llama.cpp")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertRegex(result.stderr, r"check scorer\.(endpoint|model)")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
