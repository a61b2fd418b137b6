#include <signal.h>
#include <unistd.h>

#include "export/rebuild.h"
#include "tests/e2e/receivers.h"

#define AS_CURL "Content-Type: application/x-www-form-urlencoded\r\n"
#define MINIMAL_RUN "{\"question\":\"q\",\"final_answer\":\"a\"}"

static tw_rig *rig;

static void start(void)
{
    rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
}

static tw_socket_reply ask(const char *start_line, const char *headers, tw_str body)
{
    return tw_socket_ask(&rig->arena, rig->api_addr, start_line, headers, body);
}

/* Checks the status, and that the reply's member `key` holds `words`. Returns that member. */
static tw_str expect_reply(tw_socket_reply reply, unsigned status, const char *key,
                           const char *words)
{
    const cJSON *json = tw_json_parse(&rig->arena, reply.body, NULL);
    tw_str text = tw_str_copy(&rig->arena, tw_json_text(&rig->arena, tw_json_get(json, key)));
    cr_expect(reply.status == status && strstr(text.ptr, words), "expected %u with \"%s\": %s%s",
              status, words, reply.head.ptr, reply.body.ptr);
    return text;
}

Test(api, a_run_is_queued_with_any_content_type_and_gets_an_id, .init = start)
{
    const char *headers[] = {"", AS_CURL, TW_AS_JSON, "Content-Encoding: gzip\r\n"};
    for (size_t i = 0; i < TW_COUNT(headers); i++) {
        tw_str body = tw_compressed(rig, i == 3, TW_STR(MINIMAL_RUN));
        tw_str id = expect_reply(ask("POST /v1/traces", headers[i], body), 202, "trace_id", "");
        cr_assert(tw_str_unhex(id, &(tw_trace_id){0}, sizeof(tw_trace_id)), "%s", id.ptr);
        tw_expect_decision(rig, id.ptr, 1, "drop", "below_threshold");
    }
    tw_rig_stop(rig);
}

Test(api, both_score_routes_answer_with_the_decision_and_export_a_keep, .init = start)
{
    tw_json_run run = tw_json_run_make(rig, 1, TW_BAD_ANSWER);
    tw_socket_reply reply = ask("POST /v1/traces:score", AS_CURL, run.json);
    expect_reply(reply, 200, "decision", "keep");
    expect_reply(reply, 200, "trace_id", run.id);
    tw_await_runs(rig->back_end, &run.rebuilt, 1);

    reply = ask("POST /v1/otlp/traces%3Ascore", TW_AS_PROTOBUF "Content-Encoding: gzip\r\n",
                tw_compressed(rig, TW_ENCODING_GZIP, tw_run_request(rig, 2)));
    expect_reply(reply, 200, "rule", "above_threshold");
    expect_reply(reply, 200, "trace_id", tw_test_trace_hex(&rig->arena, 2));
    tw_back_end_await(rig->back_end, tw_test_trace_id(2), TW_RUN_SPANS);
    tw_rig_stop(rig);
}

Test(api, big_integers_nuls_and_lone_surrogates_reach_the_back_end, .init = start)
{
    tw_str json =
        TW_STR("{\"trace_id\":\"odd\",\"question\":\"a\\u0000b\",\"tool_calls\":[{\"name\":"
               "\"get\",\"args\":{\"id\":18446744073709551615}}],"
               "\"final_answer\":\"" TW_RIG_WRONG " \\ud83d\"}");
    expect_reply(ask("POST /v1/traces", AS_CURL, json), 202, "trace_id", "odd");
    tw_run run;
    TW_ASSERT(tw_run_from_json(&rig->arena, json, &run, &(tw_error){0}));
    const tw_trace *trace = tw_back_end_await(rig->back_end, tw_rebuilt_trace_id(&run), 2);
    const tw_span *root = tw_marked_span(trace), *tool = &trace->spans[root == trace->spans];
    cr_expect(tw_str_eq(tw_test_span_text(root, "input.value"), TW_STR("a\0b")));
    cr_expect(tw_str_is(tw_test_span_text(root, "output.value"), TW_RIG_WRONG " \xEF\xBF\xBD"));
    cr_expect(tw_str_is(tw_test_span_text(tool, "input.value"), "{\"id\":18446744073709551615}"));
    tw_rig_stop(rig);
}

Test(api, a_refusal_names_the_field_or_the_limit, .init = start)
{
    tw_str largest = tw_str_format(&rig->arena, "%*s", (int)TW_RUN_MAX_JSON_BYTES, MINIMAL_RUN);
    tw_str larger = tw_str_format(&rig->arena, " %s", largest.ptr);
    tw_buf two = {0}, plain = {0};
    for (uint64_t trace = 1; trace <= 2; trace++) tw_buf_add(&two, tw_run_request(rig, trace));
    tw_test_span_add(&plain, (tw_test_span){3, .id = 1});
    const struct {
        const char *start_line, *headers;
        tw_str body;
        unsigned status;
        const char *words;
    } cases[] = {
        {"POST /v1/traces", "", TW_STR("{\"question\":\"q\"}"), 400, "final_answer"},
        {"POST /v1/traces:score", "", TW_STR("{\n,"), 400, "line 2"},
        {"POST /v1/traces", "", TW_STR(""), 400, "JSON"},
        {"POST /v1/traces", "", larger, 413, "8 MiB"},
        {"POST /v1/traces:score", "Content-Encoding: zstd\r\n",
         tw_compressed(rig, TW_ENCODING_ZSTD, larger), 413, "8 MiB"},
        {"POST /v1/traces", TW_AS_PROTOBUF, tw_run_request(rig, 1), 415, "otlp.http_addr"},
        {"POST /v1/otlp/traces:score", "Content-Type: text/csv\r\n", TW_STR("x"), 415,
         "Content-Type"},
        {"POST /v1/otlp/traces:score", AS_CURL, TW_STR("{\"resourceSpans\":1}"), 400,
         "resourceSpans"},
        {"POST /v1/otlp/traces:score", TW_AS_PROTOBUF, tw_buf_finish(&two, &rig->arena), 400,
         "2 traces"},
        {"POST /v1/otlp/traces:score", TW_AS_PROTOBUF, tw_buf_finish(&plain, &rig->arena), 422, ""},
        {"GET /v1/traces", "", TW_STR(""), 405, "POST"},
        {"GET /%ff%22", "", TW_STR(""), 404, "/healthz"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++)
        expect_reply(ask(cases[i].start_line, cases[i].headers, cases[i].body), cases[i].status,
                     "error", cases[i].words);
    expect_reply(ask("POST /v1/traces", "", largest), 202, "trace_id", "");
    tw_rig_stop(rig);
}

Test(api, every_route_refuses_a_foreign_origin, .init = start)
{
    const char *routes[] = {
        "POST /v1/traces", "POST /v1/traces:score", "POST /v1/otlp/traces:score",
        "GET /healthz",    "GET /readyz",           "GET /metrics"};
    for (size_t i = 0; i < TW_COUNT(routes); i++)
        expect_reply(ask(routes[i], "Origin: https://site.example\r\n", TW_STR(MINIMAL_RUN)), 403,
                     "error", "Origin");
    expect_reply(ask("GET /healthz", "Origin: http://localhost\r\n", TW_STR("")), 200, "status",
                 "ok");
    cr_expect_eq(tw_mock_count(rig->judge), 0);
    tw_rig_stop(rig);
}

static tw_mock_reply be_down(void *context, tw_arena *arena, const tw_mock_request *request)
{
    (void)context, (void)arena, (void)request;
    return (tw_mock_reply){.status = 503};
}

static bool is_unready(tw_rig *of, void *context)
{
    (void)context;
    return tw_rig_get(of, "/readyz").status == 503;
}

Test(api, readiness_follows_the_judge_and_health_does_not, .init = start)
{
    expect_reply(ask("GET /readyz", "", TW_STR("")), 200, "status", "ready");
    tw_mock_script(rig->judge, be_down, NULL);
    tw_rig_await(rig, "a 503 from /readyz", is_unready, NULL);
    tw_socket_reply reply = ask("GET /readyz", "", TW_STR(""));
    expect_reply(reply, 503, "status", "unavailable");
    expect_reply(reply, 503, "error", "503");
    expect_reply(ask("GET /healthz", "", TW_STR("")), 200, "status", "ok");
    tw_rig_stop(rig);
}

Test(api, a_full_queue_says_when_to_retry)
{
    rig = tw_rig_start("queue: {max_messages: 2}", TW_RIG_SCRIPTED_JUDGE);
    tw_mock_hold(rig->judge, 0);
    for (uint64_t number = 1; number <= 2; number++) tw_json_run_queue(rig, number, TW_GOOD_ANSWER);
    tw_socket_reply reply = ask("POST /v1/traces", "", TW_STR(MINIMAL_RUN));
    expect_reply(reply, 503, "error", "max_messages");
    cr_expect(strstr(reply.head.ptr, "Retry-After: 1\r\n"));
    tw_mock_release(rig->judge);
    tw_rig_stop(rig);
}

static bool refuses_connections(tw_rig *of, void *context)
{
    (void)context;
    int fd = tw_socket_try(of->api_addr);
    return fd < 0 || close(fd) != 0;
}

Test(api, a_score_in_progress_outlasts_its_client_and_a_shutdown, .init = start)
{
    int fds[2];
    tw_mock_hold(rig->judge, 0);
    for (size_t i = 0; i < TW_COUNT(fds); i++) {
        tw_str json = tw_json_run_make(rig, i, TW_BAD_ANSWER).json;
        fds[i] = tw_socket_open(rig->api_addr);
        tw_socket_send_head(fds[i], "POST /v1/traces:score", "", json.len);
        tw_socket_send(fds[i], json);
    }
    cr_assert(tw_mock_await(rig->judge, 2));
    close(fds[0]);
    expect_reply(ask("GET /healthz", "", TW_STR("")), 200, "status", "ok");
    kill(rig->pid, SIGTERM);
    tw_rig_await(rig, "the port to close", refuses_connections, NULL);
    tw_mock_release(rig->judge);
    expect_reply(tw_socket_read_reply(fds[1], &rig->arena), 200, "decision", "keep");
    tw_socket_await_close(fds[1]);
    tw_rig_await_exit(rig);
    tw_rig_stop(rig);
}

Test(api, a_taken_port_names_its_setting_and_is_free_right_after_a_kill, .init = start)
{
    const char *const listeners[][3] = {
        {"server: {addr: '%s'}", rig->api_addr, "server.addr or TAILWISE_SERVER_ADDR"},
        {"otlp: {http_addr: '%s'}", rig->otlp_http_addr,
         "otlp.http_addr or TAILWISE_OTLP_HTTP_ADDR"},
        {"otlp: {grpc_addr: '%s'}", rig->otlp_grpc_addr,
         "otlp.grpc_addr or TAILWISE_OTLP_GRPC_ADDR"},
    };
    tw_rig *second = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    for (size_t i = 0; i < TW_COUNT(listeners); i++) {
        tw_rig_configure(second, tw_str_format(&rig->arena, listeners[i][0], listeners[i][1]).ptr);
        tw_rig_result result = tw_rig_run(second, TW_NAMES("-config", second->config_path));
        cr_expect(result.status == 1 && strstr(result.err.ptr, listeners[i][2]), "%s",
                  result.err.ptr);
    }
    int fd = tw_socket_open(rig->otlp_grpc_addr);
    tw_rig_get(rig, "/healthz");
    tw_rig_kill(rig);
    tw_rig_launch(second);
    cr_expect_str_eq(second->otlp_grpc_addr, listeners[2][1]);
    close(fd);
    tw_rig_stop(second);
    tw_rig_stop(rig);
}
