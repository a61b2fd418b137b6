/* Tokens, and what keeps other sites out. */
#include "core/base/file.h"
#include "net/reply.h"
#include "tests/e2e/access.h"
#include "tests/support/grpc_client.h"

#define RUN "{\"question\":\"Which river?\",\"final_answer\":\"The Seine\"}"
#define INGEST_TOKEN "sesame-street"

static tw_rig *rig;
static const char *admin_token;

static void start(void)
{
    rig = tw_rig_start(NULL, TW_RIG_LOCAL_JUDGE);
    admin_token = tw_console_token(rig);
}

static tw_socket_reply ask(const char *start, const char *headers)
{
    return tw_socket_ask(&rig->arena, rig->api_addr, start, headers, TW_STR(""));
}

static bool has_header(tw_socket_reply reply, const char *text)
{
    return tw_str_find(reply.head, tw_str_of(text));
}

static void expect_guarded(const char *method, const char *path)
{
    const char *start = tw_request_line(rig, method, path), *token = admin_token;
    int short_len = (int)strlen(token) - 1;
    const char *wrong[] = {
        "",
        "Authorization: Bearer\r\n",
        tw_str_format(&rig->arena, "Authorization: Basic %s\r\n", token).ptr,
        tw_str_format(&rig->arena, "Authorization: Bearer %.*s\r\n", short_len, token).ptr,
        tw_str_format(&rig->arena, "Authorization: Bearer %.*s!\r\n", short_len, token).ptr,
        tw_str_format(&rig->arena, "Authorization: Bearer %s%s\r\n", token, token).ptr,
    };
    for (size_t i = 0; i < TW_COUNT(wrong); i++) {
        tw_socket_reply reply = ask(start, wrong[i]);
        cr_expect_eq(reply.status, 401, "%s, case %zu: %u", start, i, reply.status);
        cr_expect(has_header(reply, "WWW-Authenticate: Bearer"));
    }
    const char *bearer = tw_bearer(rig, token);
    cr_expect_neq(ask(start, bearer).status, 401, "%s", start);
    const char *foreign =
        tw_str_format(&rig->arena, "%sOrigin: http://site.example\r\n", bearer).ptr;
    cr_expect_eq(ask(start, foreign).status, 403, "%s", start);
}

Test(access, every_operation_needs_the_admin_token_which_is_never_logged, .init = start)
{
    for (const tw_admin_operation *one = tw_admin_operations; one->method; one++)
        expect_guarded(one->method, one->path);
    expect_guarded("GET", "/v1/listeners");
    cr_expect_eq(ask("DELETE /v1/kept", "").status, 401);

    tw_str token = tw_str_of(admin_token);
    cr_expect_not(tw_str_find(tw_rig_get(rig, "/metrics").body, token));
    tw_rig_shut_down(rig);
    tw_buf log = {0};
    tw_error err;
    cr_assert(tw_file_read(tw_str_format(&rig->arena, "%s/engine.log", rig->dir).ptr, &log, &err));
    cr_expect_not(tw_str_find(tw_buf_finish(&log, &rig->arena), token));
    tw_rig_stop(rig);
}

Test(access, operations_get_their_query_and_answer_with_fitting_statuses, .init = start)
{
    const struct {
        const char *start;
        unsigned status;
        const char *text;
    } cases[] = {
        {"GET /v1/kept?limit=%37&&agent", 200, "\"limit\":7"},
        {"GET /v1/kept?no+such=1", 400, "no such"},
        {"GET /v1/kept/99", 404, "error"},
        {"POST /v1/kept", 405, "GET"},
        {"GET /v1/listeners", 200, rig->otlp_grpc_addr},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_socket_reply reply = ask(cases[i].start, tw_bearer(rig, admin_token));
        cr_expect_eq(reply.status, cases[i].status, "%s: %u", cases[i].start, reply.status);
        cr_expect(tw_str_find(reply.body, tw_str_of(cases[i].text)), "%s", reply.body.ptr);
        cr_expect(has_header(reply, "Cache-Control: no-store"));
    }
    tw_rig_stop(rig);
}

static unsigned status_under_name(const char *start, const char *host)
{
    int fd = tw_socket_open(rig->api_addr);
    cr_assert(tw_socket_send(
        fd, tw_str_format(&rig->arena, "%s HTTP/1.1\r\nHost: %s\r\n%sConnection: close\r\n\r\n",
                          start, host, tw_bearer(rig, admin_token))));
    unsigned status = tw_socket_read_reply(fd, &rig->arena).status;
    tw_socket_await_close(fd);
    return status;
}

Test(access, a_loopback_listener_is_not_read_under_another_sites_name, .init = start)
{
    const char *starts[] = {"GET /", "GET /metrics", "GET /v1/kept"};
    for (size_t i = 0; i < TW_COUNT(starts); i++) {
        cr_expect_eq(status_under_name(starts[i], "site.example:8080"), 403);
        cr_expect_eq(status_under_name(starts[i], "localhost.site.example"), 403);
        cr_expect_eq(status_under_name(starts[i], "LocalHost:8080"), 200);
        cr_expect_eq(status_under_name(starts[i], "[::1]:8080"), 200);
        cr_expect_eq(status_under_name(starts[i], "host.docker.internal:8080"), 200);
    }
    /* It gets as far as its empty body. */
    cr_expect_eq(status_under_name("POST /v1/traces", "tailwise.example"), 400);
    tw_rig_stop(rig);
}

Test(access, pages_come_with_a_strict_policy, .init = start)
{
    const char *starts[] = {"GET /", "GET /docs", "GET /page/main.js", "GET /page/icon.svg"};
    for (size_t i = 0; i < TW_COUNT(starts); i++) {
        tw_socket_reply reply = ask(starts[i], "");
        cr_expect_eq(reply.status, 200, "%s", starts[i]);
        cr_expect(has_header(reply, "Content-Security-Policy: default-src 'none';"));
        cr_expect(has_header(reply, "frame-ancestors 'none'"));
        cr_expect(has_header(reply, "X-Content-Type-Options: nosniff"));
        cr_expect_not(has_header(reply, "unsafe-") || has_header(reply, "Access-Control-"));
    }
    cr_expect_eq(ask("GET /page/../page.c", "").status, 404);
    tw_rig_stop(rig);
}

static int export_with(tw_grpc_client *client, const char *authorization)
{
    tw_grpc_request request = {.message = tw_run_request(rig, 1),
                               .header = {authorization ? "authorization" : NULL, authorization}};
    return tw_grpc_await(client, tw_grpc_begin(client, request));
}

Test(access, the_ingest_token_guards_all_three_ports_and_nothing_else)
{
    rig = tw_rig_open("server: {ingest_token_env: INGEST}", TW_RIG_LOCAL_JUDGE);
    tw_rig_result unset = tw_rig_run(rig, TW_NAMES("-check", "-config", rig->config_path));
    cr_expect(unset.status && tw_str_find(unset.err, TW_STR("INGEST")), "%s", unset.err.ptr);
    tw_rig_set_env(rig, "INGEST", INGEST_TOKEN "\n");
    tw_rig_launch(rig);
    admin_token = tw_console_token(rig);

    const char *right = "Authorization: bearer " INGEST_TOKEN "\r\n" TW_AS_JSON;
    for (const tw_route *route = tw_routes; route->method; route++) {
        if (strcmp(route->method, "POST") != 0) continue;
        const char *address = tw_service_address(rig, route->service);
        const char *start = tw_request_line(rig, route->method, route->path);
        const char *wrong[] = {TW_AS_JSON, tw_bearer(rig, admin_token)};
        for (size_t i = 0; i < TW_COUNT(wrong); i++)
            cr_expect_eq(tw_socket_ask(&rig->arena, address, start, wrong[i], TW_STR(RUN)).status,
                         401, "%s", start);
        cr_expect_neq(tw_socket_ask(&rig->arena, address, start, right, TW_STR(RUN)).status, 401,
                      "%s", start);
    }
    cr_expect_eq(
        tw_socket_ask(&rig->arena, rig->api_addr, "POST /v1/traces", right, TW_STR(RUN)).status,
        202);

    tw_grpc_client *client = tw_grpc_connect(rig->otlp_grpc_addr);
    cr_expect_eq(export_with(client, NULL), TW_GRPC_UNAUTHENTICATED);
    cr_expect_eq(export_with(client, "Bearer sesame"), TW_GRPC_UNAUTHENTICATED);
    cr_expect_eq(export_with(client, "Bearer " INGEST_TOKEN), TW_GRPC_OK);
    tw_grpc_disconnect(client);

    cr_expect_eq(ask("GET /healthz", "").status, 200);
    cr_expect_eq(ask("GET /v1/kept", right).status, 401);
    tw_rig_stop(rig);
}
