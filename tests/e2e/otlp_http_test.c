#include <unistd.h>

#include "tests/e2e/receivers.h"

static tw_rig *rig;

static void start(void)
{
    rig = tw_rig_start(TW_KEEP_ALL, TW_RIG_LOCAL_JUDGE);
}

static tw_socket_reply post(const char *headers, tw_str body)
{
    return tw_socket_ask(&rig->arena, rig->otlp_http_addr, "POST /v1/traces", headers, body);
}

static void await_run(uint64_t trace)
{
    tw_back_end_await(rig->back_end, tw_test_trace_id(trace), TW_RUN_SPANS);
}

static tw_str chunked(tw_str body, size_t chunk_bytes)
{
    tw_buf out = {0};
    for (; body.len; body = tw_str_skip(body, chunk_bytes)) {
        tw_buf_format(&out, "%zx\r\n", TW_MIN(body.len, chunk_bytes));
        tw_buf_add(&out, tw_str_head(body, chunk_bytes));
        tw_buf_add(&out, TW_STR("\r\n"));
    }
    tw_buf_add(&out, TW_STR("0\r\n\r\n"));
    return tw_buf_finish(&out, &rig->arena);
}

/* The body must be a google.rpc.Status, in protobuf only if that is the reply's type. */
static void expect_refusal(tw_socket_reply reply, unsigned status, bool in_protobuf,
                           const char *words)
{
    const cJSON *json = tw_json_parse(&rig->arena, reply.body, NULL);
    tw_str message = in_protobuf ? tw_wire_find(reply.body, 2).bytes
                                 : tw_json_text(&rig->arena, tw_json_get(json, "message"));
    cr_expect(reply.status == status && tw_str_find(message, tw_str_of(words))
                  && strstr(reply.head.ptr, in_protobuf ? TW_AS_PROTOBUF : TW_AS_JSON),
              "expected %u with \"%s\": %s%s", status, words, reply.head.ptr, reply.body.ptr);
}

Test(otlp_http, takes_every_encoding_and_framing_on_one_connection, .init = start)
{
    const char *names[] = {"identity", "GZIP", "zstd"};
    int fd = tw_socket_open(rig->otlp_http_addr);
    for (uint64_t i = 0; i < 12; i++) {
        bool is_chunked = i & 1, expects = i & 2;
        tw_str body = tw_compressed(rig, i / 4, tw_run_request(rig, i + 1));
        tw_str headers = tw_str_format(
            &rig->arena, "content-type: Application/X-Protobuf; a=b\r\n%s%s%s%s\r\n",
            is_chunked ? "Transfer-Encoding: chunked\r\n" : "",
            expects ? "Expect: 100-continue\r\n" : "", "Content-Encoding: ", names[i / 4]);
        tw_socket_send_head(fd, "POST /v1/traces?x=1", headers.ptr, body.len);
        if (expects) cr_assert_eq(tw_socket_read_reply(fd, &rig->arena).status, 100);
        tw_socket_send(fd, is_chunked ? chunked(body, 7) : body);
        tw_socket_reply reply = tw_socket_read_reply(fd, &rig->arena);
        cr_assert(reply.status == 200 && !reply.body.len && strstr(reply.head.ptr, TW_AS_PROTOBUF),
                  "%s%s", headers.ptr, reply.head.ptr);
    }
    close(fd);
    for (uint64_t trace = 1; trace <= 12; trace++) await_run(trace);
    cr_expect_eq(tw_rig_metric(rig, "http_server_request_duration_seconds_count",
                               "tailwise_server=\"otlp\",http_request_method=\"POST\","
                               "http_route=\"/v1/traces\",http_response_status_code=\"200\""),
                 12);
    tw_rig_stop(rig);
}

Test(otlp_http, requests_sent_back_to_back_are_answered_in_order, .init = start)
{
    tw_buf all = {0};
    for (int i = 0; i < 20; i++)
        tw_buf_format(&all,
                      "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\n" TW_AS_JSON
                      "Content-Length: 2\r\n\r\n%s",
                      i % 3 ? "{}" : "[]");
    int fd = tw_socket_open(rig->otlp_http_addr);
    tw_socket_send(fd, tw_buf_finish(&all, &rig->arena));
    for (int i = 0; i < 20; i++)
        cr_assert_eq(tw_socket_read_reply(fd, &rig->arena).status, i % 3 ? 200 : 400);
    close(fd);
    tw_rig_stop(rig);
}

Test(otlp_http, json_loses_no_digit_and_no_span, .init = start)
{
    tw_str json = tw_str_format(
        &rig->arena,
        "{\"resourceSpans\":[{\"scopeSpans\":[{\"spans\":[{\"traceId\":\"bad\"},"
        "{\"traceId\":\"%s\",\"spanId\":\"0100000000000000\",\"name\":\"a\\u0000b\","
        "\"startTimeUnixNano\":1800000000000000123,\"endTimeUnixNano\":\"1800000000000000457\","
        "\"attributes\":[{\"key\":\"id\",\"value\":{\"intValue\":9007199254740993}},"
        "{\"key\":\"cut\",\"value\":{\"stringValue\":\"x\\ud83d\"}}]}]}]}]}",
        tw_test_trace_hex(&rig->arena, 1));
    tw_socket_reply reply = post("Content-Type: application/json; charset=utf-8\r\n", json);
    const cJSON *partial =
        tw_json_get(tw_json_parse(&rig->arena, reply.body, NULL), "partialSuccess");
    cr_assert(reply.status == 200 && tw_json_text_is(tw_json_get(partial, "rejectedSpans"), "1"),
              "%s", reply.body.ptr);
    const tw_span *span = tw_back_end_await(rig->back_end, tw_test_trace_id(1), 1)->spans;
    cr_expect(span->start_ns == 1800000000000000123 && span->end_ns == 1800000000000000457);
    cr_expect_eq(tw_attributes_get(tw_span_attributes(span), TW_STR("id")).integer,
                 9007199254740993);
    cr_expect(tw_str_eq(span->name, TW_STR("a\0b")));
    cr_expect(tw_str_is(tw_test_span_text(span, "cut"), "x\xEF\xBF\xBD"));
    tw_rig_stop(rig);
}

Test(otlp_http, bad_spans_are_a_partial_success_and_no_spans_a_success, .init = start)
{
    tw_socket_reply reply = post(TW_AS_PROTOBUF, tw_partly_bad_request(rig, 1));
    cr_expect_eq(reply.status, 200);
    tw_expect_rejected(reply.body, 2);
    await_run(1);
    cr_expect_eq(post(TW_AS_PROTOBUF, TW_STR("")).status, 200);
    cr_expect_eq(post(TW_AS_PROTOBUF "Content-Encoding: gzip\r\n", TW_STR("")).status, 200);
    cr_expect_str_eq(post(TW_AS_JSON, TW_STR("{}")).body.ptr, "{}");
    tw_rig_stop(rig);
}

Test(otlp_http, logs_are_taken_and_foreign_records_are_no_error, .init = start)
{
    tw_socket_reply reply = tw_socket_ask(&rig->arena, rig->otlp_http_addr, "POST /v1/logs",
                                          TW_AS_PROTOBUF, tw_logs_request(rig, 1));
    cr_expect(reply.status == 200 && !reply.body.len);
    cr_expect_eq(tw_rig_metric(rig, "tailwise_logs_received_total", NULL), 2);
    tw_rig_stop(rig);
}

Test(otlp_http, a_refusal_is_a_status_in_the_encoding_of_the_request, .init = start)
{
    tw_str good = tw_run_request(rig, 1);
    expect_refusal(post(TW_AS_PROTOBUF, tw_str_head(good, 50)), 400, true, "invalid protobuf");
    expect_refusal(post(TW_AS_JSON, TW_STR("{\"resourceSpans\":7}")), 400, false, "resourceSpans");
    expect_refusal(post(TW_AS_PROTOBUF "Content-Encoding: gzip\r\n", good), 400, true, "gzip");
    expect_refusal(post(TW_AS_PROTOBUF "Content-Encoding: br\xFF\r\n", good), 415, true,
                   "br\xEF\xBF\xBD");
    expect_refusal(post("Content-Type: text/plain\r\n", good), 415, false, "Content-Type");
    expect_refusal(post(TW_AS_PROTOBUF "Origin: https://site.example\r\n", good), 403, true,
                   "Origin");
    tw_socket_reply reply =
        tw_socket_ask(&rig->arena, rig->otlp_http_addr, "GET /v1/traces", "", TW_STR(""));
    expect_refusal(reply, 405, false, "POST");
    cr_expect(strstr(reply.head.ptr, "Allow: POST\r\n"));
    expect_refusal(
        tw_socket_ask(&rig->arena, rig->otlp_http_addr, "POST /v1/profiles", TW_AS_PROTOBUF, good),
        404, true, "/v1/traces, /v1/logs");
    cr_expect_eq(tw_rig_metric(rig, "tailwise_spans_received_total", NULL), 0);
    cr_expect_eq(tw_rig_count_lines(rig, TW_NAMES("msg", "request refused")), 1);
    tw_rig_stop(rig);
}

Test(otlp_http, json_for_another_route_is_refused_and_not_lost, .init = start)
{
    tw_str run = tw_json_run_make(rig, 1, TW_BAD_ANSWER).json;
    expect_refusal(post(TW_AS_JSON, run), 400, false, "on the API's port");
    expect_refusal(post(TW_AS_JSON, TW_STR("{\"resourceLogs\":[{}]}")), 400, false, "/v1/logs");
    expect_refusal(post(TW_AS_JSON, TW_STR("{\"a\":[1],\"resourceMetrics\":[{}]}")), 400, false,
                   "/v1/metrics");
    tw_str spans = TW_STR("{\"resourceSpans\":[{}]}");
    expect_refusal(
        tw_socket_ask(&rig->arena, rig->otlp_http_addr, "POST /v1/logs", TW_AS_JSON, spans), 400,
        false, "/v1/traces");
    cr_expect(strstr(tw_rig_post(rig, "/v1/traces", spans).body.ptr, "on the OTLP/HTTP port"));
    for (const char *const *nothing =
             TW_NAMES("{\"future\":1}", "{\"resourceSpans\":[null],\"resourceLogs\":[ ]}");
         *nothing; nothing++)
        cr_expect_eq(post(TW_AS_JSON, tw_str_of(*nothing)).status, 200, "%s", *nothing);
    tw_rig_stop(rig);
}

Test(otlp_http, the_largest_body_passes_and_one_byte_more_does_not, .init = start)
{
    const char *const headers[] = {TW_AS_PROTOBUF, TW_AS_PROTOBUF "Transfer-Encoding: chunked\r\n",
                                   TW_AS_PROTOBUF "Content-Encoding: zstd\r\n"};
    for (size_t i = 0; i < 2 * TW_COUNT(headers); i++) {
        tw_str body = tw_padded_request(rig, i + 1, TW_OTLP_MAX_BODY_BYTES + i % 2);
        if (i / 2 == 1) body = chunked(body, 100000);
        if (i / 2 == 2) body = tw_compressed(rig, TW_ENCODING_ZSTD, body);
        tw_socket_reply reply = post(headers[i / 2], body);
        if (i % 2)
            expect_refusal(reply, 413, true, "64 MiB");
        else
            await_run(i + 1);
    }
    tw_rig_stop(rig);
}

Test(otlp_http, deep_nesting_and_huge_headers_are_refused, .init = start)
{
    tw_buf text = {0};
    tw_buf_add(&text, TW_STR("{\"unknown\":"));
    for (int i = 0; i < 100000; i++) tw_buf_byte(&text, '[');
    expect_refusal(post(TW_AS_JSON, tw_buf_finish(&text, &rig->arena)), 400, false, "nest");
    cr_expect_eq(
        post(tw_str_format(&rig->arena, TW_AS_JSON "X: %030000d\r\n", 0).ptr, TW_STR("{}")).status,
        200);
    cr_expect_eq(post(tw_str_format(&rig->arena, "X: %070000d\r\n", 0).ptr, TW_STR("")).status,
                 431);
    tw_rig_stop(rig);
}

Test(otlp_http, clients_that_idle_stall_or_vanish_cost_the_others_nothing, .init = start)
{
    int fds[300];
    for (size_t i = 0; i < TW_COUNT(fds); i++) {
        tw_str body = tw_run_request(rig, i + 1);
        fds[i] = tw_socket_open(rig->otlp_http_addr);
        if (i % 3 == 0) continue;
        tw_socket_send_head(fds[i], "POST /v1/traces", TW_AS_PROTOBUF, body.len);
        tw_socket_send(fds[i], tw_str_head(body, body.len - i % 3 % 2));
        if (i % 3 == 2) close(fds[i]);
    }
    cr_expect_eq(post(TW_AS_PROTOBUF, tw_run_request(rig, 1000)).status, 200);
    await_run(1000);
    cr_expect_null(tw_back_end_find(rig->back_end, tw_test_trace_id(2)));
    tw_rig_stop(rig);
    for (size_t i = 0; i < TW_COUNT(fds); i++)
        if (i % 3 != 2) close(fds[i]);
}
