#include <stdio.h>

#include "core/base/file.h"
#include "core/trace/wire.h"
#include "tests/e2e/scenario.h"
#include "tests/support/grpc_client.h"
#include "tests/support/socket_client.h"

#define GRPC_METRICS "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"
#define PROTOBUF "application/x-protobuf"
#define ONE_TRY "exporters: [{name: test, endpoint: '$BACK_END', max_deliver: 1}]\n"
#define DEAD_LETTERED "export dead-lettered"
#define FORMAT(...) tw_str_format(&rig->arena, __VA_ARGS__).ptr

static tw_mock_reply give(void *reply, tw_arena *arena, const tw_mock_request *request)
{
    (void)arena, (void)request;
    return *(tw_mock_reply *)reply;
}

/* `yaml` has one %s, for the URL of `peer`. */
static tw_rig *start_with(tw_mock *peer, const char *yaml)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_rig_configure(rig, FORMAT(yaml, tw_mock_url(peer, "/in")));
    tw_rig_set_env(rig, "HEADERS", "X-Key=from%20env");
    tw_rig_set_env(rig, "OTEL_EXPORTER_OTLP_HEADERS", "X-Global=1");
    tw_rig_launch(rig);
    return rig;
}

static void stop_with(tw_mock *peer, tw_rig *rig)
{
    tw_rig_stop(rig);
    tw_mock_stop(peer);
}

static tw_str child(tw_str message, uint32_t field)
{
    return tw_wire_find(message, field).bytes;
}

static tw_value attribute(tw_str message, uint32_t field, const char *key)
{
    return tw_attributes_get((tw_attributes){message, field}, tw_str_of(key));
}

static tw_str find_metric(tw_str request, const char *name)
{
    tw_str rest = child(child(request, 1), 2);
    for (tw_field field; tw_wire_next(&rest, &field);)
        if (field.number == 2 && tw_str_is(child(field.bytes, 1), name)) return field.bytes;
    cr_assert_fail("%s was not pushed", name);
    return rest;
}

static double number_of(tw_str point)
{
    double value;
    memcpy(&value, &(uint64_t){tw_wire_find(point, 4).value}, sizeof value);
    return value;
}

Test(telemetry, the_last_push_comes_at_shutdown_with_its_headers_and_resource)
{
    tw_mock *peer = tw_mock_start(NULL, NULL);
    tw_rig *rig = start_with(peer, "observability: {metrics: {endpoint: '%s', interval: 1h, "
                                   "headers: {X-Plain: a}, headers_env: HEADERS, "
                                   "resource_attributes: {deployment.environment: test}}}");
    tw_await_runs(rig->back_end, tw_send_bad_runs(rig, 1), 1);
    cr_assert_eq(tw_mock_count(peer), 0);
    tw_rig_shut_down(rig);
    cr_assert_eq(tw_mock_count(peer), 1);

    const tw_mock_request *push = tw_mock_request_at(peer, 0);
    cr_assert_str_eq(tw_mock_header(push, "X-Plain"), "a");
    cr_assert_str_eq(tw_mock_header(push, "X-Key"), "from env");
    cr_assert_null(tw_mock_header(push, "X-Global"));
    tw_str resource = child(child(push->body, 1), 1);
    cr_assert(tw_str_is(attribute(resource, 1, "service.name").text, "tailwise"));
    cr_assert(tw_str_is(attribute(resource, 1, "deployment.environment").text, "test"));
    tw_str kept = child(child(find_metric(push->body, "tailwise.decisions"), 7), 1);
    cr_assert_eq(number_of(kept), 1);
    cr_assert(tw_str_is(attribute(kept, 7, "tailwise.decision").text, "keep"));
    tw_str request = child(child(find_metric(push->body, "http.server.request.duration"), 9), 1);
    cr_assert_eq(attribute(request, 9, "http.response.status_code").integer, 200);
    cr_assert_gt(number_of(child(child(find_metric(push->body, "tailwise.store.size"), 5), 1)), 0);
    stop_with(peer, rig);
}

Test(telemetry, pushes_go_on_through_failures_which_are_logged_once)
{
    tw_mock *peer = tw_mock_start(give, &(tw_mock_reply){.status = 404});
    tw_rig *rig = start_with(peer, "observability: {metrics: {endpoint: '%s', interval: 10ms}}");
    tw_rig_await_metric(rig, "tailwise_errors_total", "telemetry", 3);
    const cJSON *line = tw_rig_await_lines(rig, TW_NAMES("msg", "push metrics"), 1);
    cr_assert(strstr(tw_json_get(line, "error")->valuestring, "/v1/metrics"));
    cr_assert_eq(tw_rig_count_lines(rig, TW_NAMES("msg", "push metrics")), 1);
    stop_with(peer, rig);
}

/* A back end's refusal is an error with a line of its own. */
static void cause_errors(tw_rig *rig, uint64_t first, uint64_t last)
{
    tw_back_end_answer(rig->back_end, 400);
    for (uint64_t number = first; number <= last; number++)
        tw_json_run_queue(rig, number, TW_BAD_ANSWER);
    tw_rig_await_metric(rig, "tailwise_dead_letters_total", "given_up", (double)last);
}

static bool file_has_error(tw_rig *rig, void *path)
{
    tw_buf text = {0};
    bool was_read = tw_file_read(path, &text, &(tw_error){0});
    return tw_str_find(tw_buf_finish(&text, &rig->arena), TW_STR(DEAD_LETTERED)) && was_read;
}

Test(telemetry, errors_go_to_the_sinks_listed_and_only_there)
{
    tw_mock *peer = tw_mock_start(NULL, NULL);
    tw_rig *rig =
        start_with(peer, ONE_TRY "observability: {error_sinks: [{kind: file, path: e.log}, "
                                 "{kind: otlp, endpoint: '%s', headers_env: HEADERS}]}");
    const char *path = FORMAT("%s/e.log", rig->dir), *rotated = FORMAT("%s.1", path);
    cause_errors(rig, 1, 1);
    tw_rig_await(rig, "the error in the file", file_has_error, (void *)path);
    cr_assert(tw_mock_await(peer, 1));
    const tw_mock_request *sent = tw_mock_request_at(peer, 0);
    cr_assert_str_eq(tw_mock_header(sent, "X-Key"), "from env");
    tw_str record = child(child(child(sent->body, 1), 2), 2);
    cr_assert(tw_str_is(tw_value_read(child(record, 5)).text, DEAD_LETTERED));
    cr_assert_eq(tw_wire_find(record, 2).value, 17);
    cr_assert(tw_str_is(attribute(record, 6, "kind").text, "rejected"));
    cr_assert_eq(attribute(record, 6, "deliveries").integer, 1);

    cr_assert_eq(rename(path, rotated), 0);
    cause_errors(rig, 2, 2);
    tw_rig_shut_down(rig);
    cr_assert(file_has_error(rig, (void *)path));
    cr_assert_eq(tw_rig_count_lines(rig, TW_NAMES("msg", DEAD_LETTERED)), 0);
    cr_assert_eq(tw_rig_count_lines(rig, TW_DECISIONS), 2);
    stop_with(peer, rig);
}

Test(telemetry, a_sink_that_is_away_holds_nothing_up_feeds_no_sink_and_catches_up)
{
    tw_mock *peer = tw_mock_start(give, &(tw_mock_reply){.status = 503});
    tw_rig *rig = start_with(peer, ONE_TRY "observability: {error_sinks: [{kind: stdout}, "
                                           "{kind: otlp, endpoint: '%s'}]}");
    tw_mock_hold(peer, 1);
    cause_errors(rig, 1, 20);
    tw_rig_await_lines(rig, TW_NAMES("msg", DEAD_LETTERED), 20);
    tw_rig_await_lines(rig, TW_NAMES("msg", "error sink failed", "sink", "otlp"), 1);
    tw_mock_script(peer, NULL, NULL);
    tw_mock_release(peer);
    tw_rig_shut_down(rig);
    size_t records = 0;
    for (size_t i = 1; i < tw_mock_count(peer); i++) {
        tw_str rest = child(child(tw_mock_request_at(peer, i)->body, 1), 2);
        for (tw_field field; tw_wire_next(&rest, &field);) records += field.number == 2;
    }
    cr_assert_eq(records, 20);
    stop_with(peer, rig);
}

Test(telemetry, a_file_that_cannot_be_written_stops_the_start)
{
    tw_rig *rig = tw_rig_open("observability: {error_sinks: [{kind: file, path: none/e.log}]}",
                              TW_RIG_LOCAL_JUDGE);
    tw_rig_result result = tw_rig_run(rig, TW_NAMES("-config", rig->config_path));
    cr_assert_eq(result.status, 1);
    cr_assert(strstr(result.err.ptr, "error_sinks[0]") && strstr(result.err.ptr, "none/e.log"));
    tw_rig_stop(rig);
}

Test(telemetry, overflow_expiry_and_late_spans_are_counted)
{
    tw_rig *rig = tw_rig_start("queue: {dlq_max_age: 1ms}\n"
                               "exporters: [{name: test, endpoint: '$BACK_END', queue_size: 1}]",
                               TW_RIG_SCRIPTED_JUDGE);
    tw_mock_hold(tw_back_end_mock(rig->back_end), 0);
    const tw_trace_id *ids = tw_send_bad_runs(rig, 4);
    tw_rig_await_lines(rig, TW_DECISIONS, 4);
    cr_assert_eq(tw_rig_metric(rig, "tailwise_dead_letters_total",
                               "tailwise_queue=\"export:test\",tailwise_reason=\"overflow\""),
                 3);
    tw_mock_release(tw_back_end_mock(rig->back_end));
    tw_await_runs(rig->back_end, ids, 4);
    tw_await_empty_queues(rig);
    cr_assert_eq(tw_rig_metric(rig, "tailwise_spans_late_age_seconds_count", NULL), 0);

    tw_back_end_answer(rig->back_end, 400);
    tw_rig_send_span(rig, (tw_test_span){1, 9, .parent = 1});
    cr_assert_eq(tw_rig_metric(rig, "tailwise_spans_late_age_seconds_count", "keep"), 1);
    tw_rig_await_metric(rig, "tailwise_dead_letters_expired_total", NULL, 1);
    tw_rig_stop(rig);
}

static tw_http_reply post_metrics(tw_rig *rig, const char *type, tw_str body)
{
    return tw_rig_request(rig, rig->otlp_http_addr, "/v1/metrics", type, body);
}

static tw_grpc_stream *call_metrics(tw_grpc_client *client, tw_str body, int status)
{
    tw_grpc_stream *stream =
        tw_grpc_begin(client, (tw_grpc_request){GRPC_METRICS, .message = body});
    cr_assert_eq(tw_grpc_await(client, stream), status, "%s",
                 tw_grpc_field(stream, "grpc-message"));
    return stream;
}

#define PASS_THROUGH "otlp: {metrics_passthrough: {endpoint: '%s', headers_env: HEADERS}}"
/* An empty ResourceMetrics, and a field of some later version. */
#define METRICS TW_STR("\x0a\x00\x78\x07")

Test(telemetry, metrics_pass_through_as_the_bytes_that_came)
{
    tw_mock *peer = tw_mock_start(NULL, NULL);
    tw_rig *rig = start_with(peer, PASS_THROUGH);
    tw_grpc_client *client = tw_grpc_connect(rig->otlp_grpc_addr);
    tw_buf packed = {0};
    tw_compress(&packed, TW_ENCODING_GZIP, METRICS);
    const tw_str bodies[] = {METRICS, TW_STR("{ \"resourceMetrics\": [] }"), METRICS,
                             tw_buf_finish(&packed, &rig->arena)};
    cr_assert_eq(post_metrics(rig, PROTOBUF, bodies[0]).status, 200);
    cr_assert_str_eq(post_metrics(rig, "application/json", bodies[1]).body.ptr, "{}");
    call_metrics(client, bodies[2], 0);
    cr_assert_eq(tw_socket_ask(&rig->arena, rig->otlp_http_addr, "POST /v1/metrics",
                               "Content-Type: " PROTOBUF "\r\nContent-Encoding: gzip\r\n"
                               "Authorization: Bearer theirs\r\n",
                               bodies[3])
                     .status,
                 200);
    cr_assert_eq(tw_mock_count(peer), TW_COUNT(bodies));
    for (size_t i = 0; i < TW_COUNT(bodies); i++) {
        const tw_mock_request *passed = tw_mock_request_at(peer, i);
        cr_assert(tw_str_eq(passed->body, bodies[i]));
        cr_assert_str_eq(tw_mock_header(passed, "Content-Type"),
                         i == 1 ? "application/json" : PROTOBUF);
        cr_assert(
            tw_str_is(tw_str_of(tw_mock_header(passed, "Content-Encoding")), i == 3 ? "gzip" : ""));
        cr_assert_str_eq(tw_mock_header(passed, "X-Key"), "from env");
        cr_assert_null(tw_mock_header(passed, "Authorization"));
    }
    tw_grpc_disconnect(client);
    stop_with(peer, rig);
}

Test(telemetry, the_sender_gets_the_metrics_endpoints_outcome)
{
    const int cases[][3] = {{400, 400, 3},  {415, 400, 3},  {413, 413, 8}, {429, 503, 14},
                            {500, 503, 14}, {401, 503, 14}, {0, 503, 14}};
    tw_mock_reply replies[TW_COUNT(cases)];
    tw_mock *peer = tw_mock_start(NULL, NULL);
    tw_rig *rig = start_with(peer, PASS_THROUGH);
    tw_grpc_client *client = tw_grpc_connect(rig->otlp_grpc_addr);
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        replies[i] = (tw_mock_reply){(unsigned)cases[i][0], .body = TW_STR("its reason")};
        tw_mock_script(peer, give, &replies[i]);
        tw_http_reply reply = post_metrics(rig, PROTOBUF, METRICS);
        cr_assert_eq(reply.status, cases[i][1], "for %d", cases[i][0]);
        cr_assert(i || tw_str_find(reply.body, TW_STR("its reason")));
        call_metrics(client, METRICS, cases[i][2]);
    }
    const char *requests = "http_server_request_duration_seconds_count";
    cr_assert_eq(tw_rig_metric(rig, requests, "error_type"), 4);
    cr_assert_eq(tw_rig_metric(rig, requests, "error_type=\"503\""), 4);
    cr_assert_eq(tw_rig_metric(rig, "rpc_server_call_duration_seconds_count", "error_type=\"14\""),
                 4);

    tw_str partial = TW_STR("\x0a\x07\x08\x02\x12\x03old");
    tw_mock_script(peer, give, &(tw_mock_reply){200, partial, .content_type = PROTOBUF});
    cr_assert(tw_str_eq(post_metrics(rig, PROTOBUF, METRICS).body, partial));
    cr_assert(tw_str_ends(tw_buf_str(&call_metrics(client, METRICS, 0)->received), partial));
    partial =
        TW_STR("{\"partialSuccess\":{\"rejectedDataPoints\":\"2\",\"errorMessage\":\"old\"}}");
    tw_mock_script(peer, give, &(tw_mock_reply){200, .body = partial});
    cr_assert(tw_str_eq(post_metrics(rig, "application/json", TW_STR("{}")).body, partial));
    tw_grpc_disconnect(client);
    stop_with(peer, rig);
}

Test(telemetry, a_slow_metrics_endpoint_holds_up_only_metrics)
{
    tw_mock *peer = tw_mock_start(NULL, NULL);
    tw_rig *rig = start_with(peer, "server: {workers: 1}\n" PASS_THROUGH);
    tw_mock_hold(peer, 0);
    tw_str large = {tw_arena_array(&rig->arena, 16, TW_MIB), 16 * TW_MIB};
    tw_grpc_client *client = tw_grpc_connect(rig->otlp_grpc_addr);
    tw_grpc_stream *held = tw_grpc_begin(client, (tw_grpc_request){GRPC_METRICS, .message = large});
    while (held->unsent.len) cr_assert(tw_grpc_ping(client));
    cr_assert(tw_grpc_ping(client) && tw_mock_await(peer, 1));
    cr_assert_eq(post_metrics(rig, PROTOBUF, METRICS).status, 503);
    cr_assert_eq(
        tw_rig_post(rig, "/v1/traces:score", tw_json_run_make(rig, 1, TW_GOOD_ANSWER).json).status,
        200);
    tw_mock_release(peer);
    cr_assert_eq(tw_grpc_await(client, held), 0);
    cr_assert_eq(post_metrics(rig, PROTOBUF, METRICS).status, 200);
    tw_grpc_disconnect(client);
    stop_with(peer, rig);
}

Test(telemetry, without_an_endpoint_metrics_are_refused_by_name)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_LOCAL_JUDGE);
    tw_http_reply reply = post_metrics(rig, PROTOBUF, METRICS);
    cr_assert_eq(reply.status, 404);
    cr_assert(tw_str_find(reply.body, TW_STR("otlp.metrics_passthrough")));
    tw_grpc_client *client = tw_grpc_connect(rig->otlp_grpc_addr);
    cr_assert(strstr(tw_grpc_field(call_metrics(client, METRICS, 12), "grpc-message"),
                     "otlp.metrics_passthrough"));
    tw_grpc_disconnect(client);
    tw_rig_stop(rig);
}

Test(telemetry, the_second_listener_serves_only_metrics)
{
    tw_rig *rig =
        tw_rig_start("observability: {prometheus_addr: '127.0.0.1:0'}", TW_RIG_LOCAL_JUDGE);
    const cJSON *start = tw_rig_await_lines(rig, TW_NAMES("msg", "tailwise starting"), 1);
    const char *addr = tw_json_get(start, "prometheus_addr")->valuestring;
    tw_http_reply reply = tw_rig_request(rig, addr, "/metrics", NULL, (tw_str){0});
    cr_assert_eq(reply.status, 200);
    cr_assert(tw_str_find(reply.body, TW_STR("tailwise_queue_depth{tailwise_queue=\"traces\"} 0")));
    cr_assert_eq(tw_rig_request(rig, addr, "/v1/kept", NULL, (tw_str){0}).status, 404);
    cr_assert_eq(tw_rig_request(rig, addr, "/v1/traces", "application/json", TW_STR("{}")).status,
                 404);
    tw_rig_stop(rig);
}
