"""What the streams hold, as another client sees it."""

import base64
import hashlib
import json
import urllib.error

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from peers import wait_for
from traces import deal, make, request_of, span_of, spans_in, to_keep

RUN = {"question": "Why?", "final_answer": "mistaken"}
AT_ONCE = {"max_deliver": 1}


def test_another_producers_traces_are_scored_or_dead_lettered(site):
    server = site.server()
    engine = site.engine(server.url, judged=True)
    for body in json.dumps(RUN), json.dumps(RUN | {"trace_id": "named"}), "no trace":
        server.request("tailwise.traces", body.encode())
    wait_for("exports", lambda: len(site.back_end.marked) == 2)
    derived = hashlib.sha256(b"TAILWISE_TRACES:1").hexdigest()[:32]
    assert {line["trace_id"] for line in engine.lines("decision")} == {derived, "named"}
    wait_for("the letter", lambda: server.depth("TRACES_DLQ") == 1 and not server.depth("TRACES"))
    letter = server.api("STREAM.MSG.GET.TAILWISE_TRACES_DLQ", seq=1)["message"]
    headers = base64.b64decode(letter["hdrs"]).decode()
    assert base64.b64decode(letter["data"]) == b"no trace"
    for header in "Dead-Reason: invalid_payload", "Source-Sequence: 3", "Deliveries: 1":
        assert f"Tailwise-{header}\r\n" in headers


def test_letters_of_an_outage_are_replayed_by_another_engine(site):
    server = site.server()
    site.judge.is_down = True
    first = site.engine(server.url, judged=True, queue=AT_ONCE)
    traces = make(5, text="mistaken")
    deal(traces, [first])
    wait_for("the letters", lambda: server.depth("TRACES_DLQ") == 5)
    letter = server.api("STREAM.MSG.GET.TAILWISE_TRACES_DLQ", seq=1)["message"]
    assert {"question", "otlp_spans"} <= json.loads(base64.b64decode(letter["data"])).keys()
    assert b"Tailwise-Dead-Reason: system_error" in base64.b64decode(letter["hdrs"])
    first.stop()
    site.judge.is_down = False
    second = site.engine(server.url, judged=True, queue=AT_ONCE)
    site.settle(server, [second], spans_in(traces))
    wait_for("the letters to go", lambda: server.depth("TRACES_DLQ") == 0)


def test_exports_past_queue_size_wait_as_letters(site):
    server = site.server()
    site.back_end.is_down = True
    engine = site.engine(server.url, exporter={"queue_size": 3})
    traces = make(100)
    deal(traces, [engine])
    wait_for("the overflow", lambda: server.depth("EXPORTS_DLQ") >= 17)
    site.back_end.is_down = False
    site.settle(server, [engine], to_keep(traces))
    wait_for("the letters to go", lambda: server.depth("EXPORTS_DLQ") == 0)


def test_a_full_stream_refuses_input_and_loses_none(site):
    server = site.server()
    site.judge.is_down = True
    queue = {"max_messages": 3, "redelivery_backoff": ["200ms"], "max_deliver": 1000}
    engine = site.engine(server.url, judged=True, queue=queue)
    accepted = []

    def is_refused():
        try:
            engine.post(RUN | {"trace_id": f"t{len(accepted)}"})
        except urllib.error.HTTPError as refusal:
            return refusal.code == 503
        accepted.append(True)
        return False

    wait_for("a refusal", is_refused)
    site.judge.is_down = False
    wait_for("every accepted trace", lambda: len(site.back_end.marked) == len(accepted))


@pytest.mark.parametrize("judged", [False, True], ids=["policies", "judge"])
def test_messages_over_the_payload_limit_are_split(site, judged):
    server = site.server("max_payload: 16KB")
    engine = site.engine(server.url, judged=judged)
    traces = make(5, text="mistaken " * 5000)
    deal(traces, [engine])
    site.settle(server, [engine], spans_in(traces) if judged else to_keep(traces))
    wait_for("the parts to go", lambda: server.depth("PARTS") == 0)


def test_a_trace_too_large_to_look_at_whole_is_exported_whole(site):
    server = site.server()
    engine = site.engine(server.url, otlp={"idle_timeout": "5s"})
    (spans,) = make(1)
    spans += [span_of(spans[0].trace_id, number, "x" * 900_000) for number in range(6, 46)]
    for span in spans:
        engine.send(request_of([span]))
    site.settle(server, [engine], spans_in([spans]))
    assert site.back_end.duplicates() == 0


def test_log_records_reach_the_judge_with_their_spans(site):
    server = site.server()
    engines = [site.engine(server.url, judged=True) for _ in range(2)]
    root = Span(trace_id=b"t" * 16, span_id=b"s" * 8, name="chat")
    root.attributes.add(key="gen_ai.operation.name").value.string_value = "chat"
    logs = ExportLogsServiceRequest()
    records = logs.resource_logs.add().scope_logs.add().log_records
    ids = {"trace_id": root.trace_id, "span_id": root.span_id}
    question = records.add(event_name="gen_ai.user.message", **ids).body.kvlist_value
    question.values.add(key="content").value.string_value = "Why?"
    choice = records.add(event_name="gen_ai.choice", **ids).body.kvlist_value
    answer = choice.values.add(key="message").value.kvlist_value
    answer.values.add(key="content").value.string_value = "mistaken"
    body = logs.SerializeToString()
    engines[0].call("otlp_http_addr", "/v1/logs", body, "application/x-protobuf")
    engines[1].send(request_of([root]))
    site.settle(server, engines, spans_in([[root]]))
    assert len(site.judge.asked_at) == 1
