/* The listeners on short limits. No request here gets as far as a pipeline, so there is none. */
#include <criterion/criterion.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "core/base/log.h"
#include "net/reply.h"
#include "net/server.h"
#include "tests/support/grpc_client.h"
#include "tests/support/socket_client.h"

#define PROTOBUF "Content-Type: application/x-protobuf\r\n"
#define ANY_PORT "127.0.0.1:0"

static tw_arena arena;
static tw_server *server;
static const tw_net_options *at;

static void start(tw_net_limits limits)
{
    tw_error err;
    tw_log_configure(TW_LOG_ERROR, stderr);
    server = tw_server_open(&(tw_net_options){ANY_PORT, ANY_PORT, ANY_PORT, .limits = limits}, NULL,
                            &err);
    cr_assert_not_null(server, "%s", err.message);
    at = tw_server_addresses(server);
}

static void stop(void)
{
    tw_server_close(server);
    tw_arena_fini(&arena);
}

TestSuite(net_limits, .fini = stop);

static unsigned health_on(int fd)
{
    tw_socket_send_head(fd, "GET /healthz", "", 0);
    return tw_socket_read_reply(fd, &arena).status;
}

static unsigned health_at(const char *address)
{
    return tw_socket_ask(&arena, address, "GET /healthz", "", (tw_str){0}).status;
}

/* Asks whether a body of this size would be taken, without sending it. */
static tw_socket_reply offer(size_t body_bytes)
{
    int fd = tw_socket_open(at->otlp_http_addr);
    tw_socket_send_head(fd, "POST /v1/traces", PROTOBUF "Expect: 100-continue\r\n", body_bytes);
    tw_socket_reply reply = tw_socket_read_reply(fd, &arena);
    close(fd);
    return reply;
}

static tw_str zeros(size_t len)
{
    return (tw_str){TW_NEW(&arena, char, len), len};
}

/* The body stays with the server until the client leaves. */
static tw_grpc_client *hold_body(size_t bytes)
{
    tw_grpc_client *client = tw_grpc_connect(at->otlp_grpc_addr);
    tw_grpc_begin(client, (tw_grpc_request){.message = zeros(bytes), .left_open = true});
    cr_assert(tw_grpc_ping(client));
    return client;
}

Test(net_limits, idle_clients_are_closed)
{
    start((tw_net_limits){.idle_timeout_ms = 50});
    tw_socket_await_close(tw_socket_open(at->api_addr));
    tw_grpc_client *client = tw_grpc_connect(at->otlp_grpc_addr);
    cr_expect(tw_grpc_await_goaway(client));
    tw_grpc_disconnect(client);
}

static void drip_until_closed(int fd)
{
    for (int i = 0; tw_socket_send(fd, TW_STR("x")); i++) {
        cr_assert_lt(i, 5000, "the client was never dropped");
        usleep(5000);
    }
    close(fd);
}

Test(net_limits, dripping_does_not_move_a_deadline)
{
    start((tw_net_limits){.idle_timeout_ms = 100, .body_timeout_ms = 100});
    int fd = tw_socket_open(at->api_addr);
    tw_socket_send(fd, TW_STR("GET /healthz HTTP/1.1\r\nX-Endless: "));
    drip_until_closed(fd);
    fd = tw_socket_open(at->otlp_http_addr);
    tw_socket_send_head(fd, "POST /v1/traces", PROTOBUF, TW_MIB);
    drip_until_closed(fd);
}

Test(net_limits, a_stalled_call_ends_at_the_earlier_of_two_deadlines)
{
    start((tw_net_limits){.body_timeout_ms = 500});
    tw_grpc_client *client = tw_grpc_connect(at->otlp_grpc_addr);
    tw_grpc_request stalled = {.left_open = true, .header = {"grpc-timeout", "99999999H"}};
    const tw_grpc_stream *patient = tw_grpc_begin(client, stalled);
    stalled.header.value = "2000u";
    const tw_grpc_stream *hasty = tw_grpc_begin(client, stalled);
    cr_expect_eq(tw_grpc_await(client, patient), TW_GRPC_DEADLINE_EXCEEDED);
    cr_expect(hasty->closed);
    cr_expect_eq(tw_grpc_await(client, hasty), TW_GRPC_DEADLINE_EXCEEDED);
    cr_expect(tw_grpc_ping(client));
    tw_grpc_disconnect(client);
}

Test(net_limits, a_new_client_displaces_the_longest_idle_one)
{
    start((tw_net_limits){.max_clients = 3});
    tw_grpc_client *oldest = tw_grpc_connect(at->otlp_grpc_addr);
    cr_assert(tw_grpc_ping(oldest));
    int fds[4];
    for (size_t i = 0; i < TW_COUNT(fds); i++) {
        fds[i] = tw_socket_open(at->api_addr);
        cr_expect_eq(health_on(fds[i]), 200);
    }
    cr_expect(tw_grpc_await_goaway(oldest));
    tw_grpc_disconnect(oldest);
    tw_socket_await_close(fds[0]);
    for (size_t i = 1; i < TW_COUNT(fds); i++) {
        cr_expect_eq(health_on(fds[i]), 200);
        close(fds[i]);
    }
}

Test(net_limits, all_listeners_share_one_budget_for_bodies)
{
    start((tw_net_limits){.max_held_bytes = 4 * TW_MIB, .stall_ms = TW_NEVER});
    tw_grpc_client *holder = hold_body(3 * TW_MIB);
    cr_expect_eq(offer(TW_MIB).status, 100);
    tw_socket_reply refusal = offer(2 * TW_MIB);
    cr_expect_eq(refusal.status, 503);
    cr_expect(strstr(refusal.head.ptr, "Retry-After: 1\r\n"));
    cr_expect(tw_str_find(refusal.body, TW_STR("limit of 4 MiB")));
    cr_expect_eq(health_at(at->api_addr), 200);

    tw_buf chunk = {0};
    tw_buf_format(&chunk, "%zx\r\n", 2 * TW_MIB);
    tw_buf_add(&chunk, zeros(2 * TW_MIB));
    tw_buf_add(&chunk, TW_STR("\r\n0\r\n\r\n"));
    refusal = tw_socket_ask(&arena, at->api_addr, "POST /v1/traces",
                            "Transfer-Encoding: chunked\r\n", tw_buf_finish(&chunk, &arena));
    cr_expect_eq(refusal.status, 503);

    const tw_grpc_stream *second =
        tw_grpc_begin(holder, (tw_grpc_request){.message = zeros(2 * TW_MIB)});
    cr_expect_eq(tw_grpc_await(holder, second), TW_GRPC_UNAVAILABLE);
    tw_grpc_cancel(holder, second->next);
    cr_assert(tw_grpc_ping(holder));
    cr_expect_eq(offer(4 * TW_MIB).status, 100);
    tw_grpc_disconnect(holder);
}

Test(net_limits, a_stalled_body_gives_way_and_its_sender_is_told_to_retry)
{
    start((tw_net_limits){.max_held_bytes = 4 * TW_MIB, .stall_ms = 20});
    tw_grpc_client *client = tw_grpc_connect(at->otlp_grpc_addr);
    tw_grpc_stream *stalled =
        tw_grpc_begin(client, (tw_grpc_request){.message = zeros(3 * TW_MIB), .left_open = true});
    cr_assert(tw_grpc_ping(client));
    for (int i = 0; offer(2 * TW_MIB).status != 100; i++, usleep(5000)) cr_assert_lt(i, 5000);
    tw_grpc_finish(client, stalled);
    cr_expect_eq(tw_grpc_await(client, stalled), TW_GRPC_UNAVAILABLE);
    tw_grpc_disconnect(client);
}

Test(net_limits, a_declared_length_holds_nothing)
{
    start((tw_net_limits){0});
    int fds[8];
    for (size_t i = 0; i < TW_COUNT(fds); i++) {
        fds[i] = tw_socket_open(at->otlp_http_addr);
        tw_socket_send_head(fds[i], "POST /v1/traces", PROTOBUF "Expect: 100-continue\r\n",
                            TW_OTLP_MAX_BODY_BYTES);
        cr_expect_eq(tw_socket_read_reply(fds[i], &arena).status, 100);
        tw_socket_send(fds[i], zeros(100));
    }
    for (size_t i = 0; i < TW_COUNT(fds); i++) close(fds[i]);
}

static double cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

Test(net_limits, running_out_of_descriptors_neither_spins_nor_ends_service)
{
    start((tw_net_limits){0});
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    int probe = dup(STDIN_FILENO);
    close(probe);
    /* The client's own socket is then the last descriptor. */
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)probe + 1, usual.rlim_max});
    int fd = tw_socket_open(at->api_addr);
    double before = cpu_seconds();
    usleep(500000);
    double spent = cpu_seconds() - before;
    setrlimit(RLIMIT_NOFILE, &usual);
    cr_expect_lt(spent, 0.05);
    cr_expect_eq(health_on(fd), 200);
    close(fd);
}

Test(net_limits, a_port_can_be_bound_again_at_once_but_not_twice)
{
    start((tw_net_limits){0});
    tw_net_options same = {"", "", .otlp_grpc_addr = tw_str_format(&arena, "%s", at->api_addr).ptr};
    tw_error err;
    cr_assert_null(tw_server_open(&same, NULL, &err));
    cr_expect(strstr(err.message, same.otlp_grpc_addr) && strstr(err.message, "already in use")
                  && strstr(err.message, "otlp.grpc_addr or TAILWISE_OTLP_GRPC_ADDR"),
              "%s", err.message);

    int fd = tw_socket_open(at->api_addr);
    cr_expect_eq(health_on(fd), 200);
    tw_server_close(server);
    tw_socket_await_close(fd);
    server = tw_server_open(&same, NULL, &err);
    cr_assert_not_null(server, "%s", err.message);
    cr_expect_str_eq(tw_server_addresses(server)->api_addr, "");
}

Test(net_limits, a_named_host_is_bound_on_one_port)
{
    tw_error err;
    server = tw_server_open(&(tw_net_options){.api_addr = "localhost:0"}, NULL, &err);
    cr_assert_not_null(server, "%s", err.message);
    const char *bound = tw_server_addresses(server)->api_addr;
    cr_expect_eq(health_at(bound), 200);
    cr_expect_eq(health_at(tw_str_format(&arena, "127.0.0.1%s", strchr(bound, ':')).ptr), 200);
}

Test(net_limits, quiescing_refuses_new_clients_and_sees_old_ones_off)
{
    start((tw_net_limits){0});
    tw_grpc_client *client = hold_body(10);
    int fd = tw_socket_open(at->api_addr);
    cr_assert_eq(health_on(fd), 200);
    tw_server_quiesce(server);
    cr_expect(tw_grpc_await_goaway(client));
    cr_expect(tw_grpc_ping(client), "a call that has begun keeps its connection");
    tw_grpc_disconnect(client);
    cr_expect_eq(health_on(fd), 200);
    tw_socket_await_close(fd);
    cr_expect_lt(tw_socket_try(at->api_addr), 0);
}
