"""One loopback server that plays the model and records the OTLP requests."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scenarios import MODEL, as_code, usage


def chat_completion(step, text, calls):
    used_in, used_out, cached = usage(step)
    message = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id, name, arguments in calls
        ]
    finish_reason = "tool_calls" if calls else "stop"
    return {
        "id": f"chatcmpl-{step}",
        "object": "chat.completion",
        "created": 1,
        "model": MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {
            "prompt_tokens": used_in,
            "completion_tokens": used_out,
            "total_tokens": used_in + used_out,
            "prompt_tokens_details": {"cached_tokens": cached},
        },
    }


def response(step, text, calls):
    used_in, used_out, cached = usage(step)
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"type": "message", "id": f"msg_{step}", "role": "assistant", "content": content}
    output = [message] if text else []
    output += [
        {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": args}
        for id, name, args in calls
    ]
    return {
        "id": f"resp_{step}",
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "model": MODEL,
        "output": [item | {"status": "completed"} for item in output],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": used_in,
            "output_tokens": used_out,
            "total_tokens": used_in + used_out,
            "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


class Peer(ThreadingHTTPServer):
    """Follows the scenario one request at a time, then fails. Requests go to `folder`."""

    def __init__(self, scenario, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scenario, self.folder = scenario, folder
        self.step = 0
        self.files = []
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def record(self, signal, body):
        self.files.append(self.folder / f"{len(self.files) + 1:03}.{signal}.pb")
        self.files[-1].write_bytes(body)

    def next_turn(self, request):
        """smolagents takes its answer from a tool, which its code agent calls in Python."""
        steps, answer = self.scenario.steps, self.scenario.answer
        has_answer_tool = "final_answer" in json.dumps(request)
        if self.step < len(steps):
            text, calls = steps[self.step]
        elif not answer:
            return None
        elif has_answer_tool:
            text, calls = "", [("final_answer", {"answer": answer})]
        else:
            text, calls = answer, []
        if has_answer_tool and "tools" not in request:
            return f"Thought: {text}\n<code>\n{as_code(calls)}\n", []
        return text, [
            (f"call_{self.step}_{i}", name, json.dumps(args, ensure_ascii=False))
            for i, (name, args) in enumerate(calls)
        ]

    def complete(self, path, request):
        turn = self.next_turn(request)
        if not turn:
            return 500, {"error": {"message": "The model is overloaded"}}
        reply = (response if path == "responses" else chat_completion)(self.step, *turn)
        self.step += 1
        return 200, reply | {"instructions": request.get("instructions")}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.rsplit("/", 1)[-1]
        with self.server.lock:
            if path in ("traces", "logs"):
                self.server.record(path, body)
                status, content_type, reply = 200, "application/x-protobuf", b""
            else:
                status, value = self.server.complete(path, json.loads(body))
                content_type, reply = "application/json", json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass
