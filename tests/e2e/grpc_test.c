#include <signal.h>

#include "net/reply.h"
#include "tests/e2e/receivers.h"
#include "tests/support/grpc_client.h"

static tw_rig *rig;
static tw_grpc_client *client;

static void start(void)
{
    rig = tw_rig_start(TW_KEEP_ALL, TW_RIG_LOCAL_JUDGE);
    client = tw_grpc_connect(rig->otlp_grpc_addr);
}

static void stop(void)
{
    tw_rig_stop(rig);
    tw_grpc_disconnect(client);
}

static tw_grpc_stream *begin_run(uint64_t trace, tw_encoding encoding)
{
    return tw_grpc_begin(client,
                         (tw_grpc_request){NULL, tw_run_request(rig, trace), .encoding = encoding});
}

static const tw_grpc_stream *expect_call(tw_grpc_request request, tw_grpc_code code,
                                         const char *words)
{
    const tw_grpc_stream *stream = tw_grpc_begin(client, request);
    int got = tw_grpc_await(client, stream);
    const char *message = tw_grpc_field(stream, "grpc-message");
    cr_expect(got == (int)code && strstr(message, words), "expected %d with \"%s\", not %d: %s",
              code, words, got, message);
    return stream;
}

static double calls_with_status(tw_grpc_code code)
{
    return tw_rig_metric(rig, "rpc_server_call_duration_seconds_count",
                         tw_str_format(&rig->arena, "rpc_grpc_status_code=\"%d\"", code).ptr);
}

Test(grpc, many_streams_in_every_encoding_share_a_connection, .init = start)
{
    const tw_grpc_stream *streams[600];
    for (size_t i = 0; i < TW_COUNT(streams); i++) streams[i] = begin_run(i + 1, i % 3);
    for (size_t i = 0; i < TW_COUNT(streams); i++) {
        cr_assert_eq(tw_grpc_await(client, streams[i]), TW_GRPC_OK);
        cr_assert(tw_str_eq(tw_buf_str(&streams[i]->received), TW_STR("\0\0\0\0\0")));
    }
    for (size_t i = 0; i < TW_COUNT(streams); i++)
        tw_back_end_await(rig->back_end, tw_test_trace_id(i + 1), TW_RUN_SPANS);
    cr_expect_eq((size_t)calls_with_status(TW_GRPC_OK), TW_COUNT(streams));
    for (int i = 0; i < 50; i++) cr_assert(tw_grpc_ping(client));
    stop();
}

Test(grpc, takes_logs_empty_requests_and_partly_bad_ones, .init = start)
{
    expect_call((tw_grpc_request){0}, TW_GRPC_OK, "");
    expect_call((tw_grpc_request){TW_GRPC_LOGS, .message = tw_logs_request(rig, 2)}, TW_GRPC_OK,
                "");
    cr_expect_eq(tw_rig_metric(rig, "tailwise_logs_received_total", NULL), 2);
    const tw_grpc_stream *stream =
        expect_call((tw_grpc_request){.message = tw_partly_bad_request(rig, 1)}, TW_GRPC_OK, "");
    tw_expect_rejected(tw_str_skip(tw_buf_str(&stream->received), 5), 2);
    tw_back_end_await(rig->back_end, tw_test_trace_id(1), TW_RUN_SPANS);
    stop();
}

Test(grpc, a_refused_call_says_why_and_leaves_the_connection_usable, .init = start)
{
    const struct {
        tw_grpc_request request;
        tw_grpc_code code;
        const char *words, *http_status;
    } cases[] = {
        {{.message = TW_STR("\x0A\x7F")}, TW_GRPC_INVALID_ARGUMENT, "invalid protobuf", "200"},
        {{.raw = TW_STR("\1\0\0\0\1x"), .encoding = TW_ENCODING_GZIP},
         TW_GRPC_INVALID_ARGUMENT,
         "gzip",
         "200"},
        {{.raw = TW_STR("\0\0\0\0\7x")}, TW_GRPC_INVALID_ARGUMENT, "ended before", "200"},
        {{"/other.Service/Export", .left_open = true},
         TW_GRPC_UNIMPLEMENTED,
         "other.Service",
         "200"},
        {{.header = {"grpc-encoding", "snappy"}}, TW_GRPC_UNIMPLEMENTED, "snappy", "200"},
        {{.header = {"content-type", "text/plain"}}, TW_GRPC_UNIMPLEMENTED, "grpc", "415"},
        {{.header = {"origin", "https://site.example"}},
         TW_GRPC_PERMISSION_DENIED,
         "Origin",
         "200"},
        {{.header = {"grpc-timeout", "20m"}, .left_open = true},
         TW_GRPC_DEADLINE_EXCEEDED,
         "time",
         "200"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        const tw_grpc_stream *stream = expect_call(cases[i].request, cases[i].code, cases[i].words);
        cr_expect_str_eq(tw_grpc_field(stream, ":status"), cases[i].http_status);
    }
    cr_expect_eq(tw_grpc_await(client, begin_run(1, TW_ENCODING_NONE)), TW_GRPC_OK);
    tw_socket_reply reply =
        tw_socket_ask(&rig->arena, rig->otlp_grpc_addr, "POST /v1/traces", "", TW_STR("{}"));
    cr_expect(reply.status == 400 && strstr(reply.body.ptr, "otlp.http_addr"), "%s",
              reply.body.ptr);
    stop();
}

Test(grpc, the_largest_message_passes_and_one_byte_more_does_not, .init = start)
{
    tw_str largest = tw_padded_request(rig, 1, TW_OTLP_MAX_BODY_BYTES);
    tw_str larger = tw_padded_request(rig, 2, TW_OTLP_MAX_BODY_BYTES + 1);
    for (tw_encoding encoding = TW_ENCODING_NONE; encoding <= TW_ENCODING_GZIP; encoding++) {
        expect_call((tw_grpc_request){.message = larger, encoding}, TW_GRPC_RESOURCE_EXHAUSTED,
                    "64 MiB");
        expect_call((tw_grpc_request){.message = largest, encoding}, TW_GRPC_OK, "");
    }
    tw_back_end_await(rig->back_end, tw_test_trace_id(1), TW_RUN_SPANS);
    stop();
}

Test(grpc, a_full_store_is_unavailable_with_a_delay)
{
    rig = tw_rig_start(TW_KEEP_ALL "queue: {max_bytes: 16MiB}", TW_RIG_LOCAL_JUDGE);
    client = tw_grpc_connect(rig->otlp_grpc_addr);
    tw_back_end_answer(rig->back_end, 503);
    const tw_grpc_stream *stream;
    uint64_t trace = 0;
    do {
        uint64_t noise[32 * TW_KIB];
        for (size_t i = 0; i < TW_COUNT(noise); i++)
            noise[i] = tw_str_hash(TW_STR(""), trace << 20 | i);
        tw_buf request = {0};
        tw_test_span_add(
            &request,
            (tw_test_span){++trace, 1, .input = tw_str_hex(&rig->arena, noise, sizeof noise).ptr});
        stream = tw_grpc_begin(client, (tw_grpc_request){.message = tw_buf_str(&request)});
        tw_buf_fini(&request);
    } while (tw_grpc_await(client, stream) == TW_GRPC_OK && trace < 200);
    cr_expect_eq(tw_grpc_await(client, stream), TW_GRPC_UNAVAILABLE);
    cr_expect(*tw_grpc_field(stream, "grpc-status-details-bin")
              && *tw_grpc_field(stream, "google.rpc.retryinfo-bin"));
    stop();
}

Test(grpc, a_client_may_leave_while_its_request_is_being_stored, .init = start)
{
    for (uint64_t trace = 1; trace <= 60; trace++) {
        tw_grpc_request request = {.message = tw_run_request(rig, trace), trace % 2};
        if (trace % 3 == 0) request.header = (tw_pair){"grpc-timeout", "1n"};
        const tw_grpc_stream *stream = tw_grpc_begin(client, request);
        if (trace % 3 == 1) tw_grpc_cancel(client, stream);
        if (trace % 3 == 0) cr_assert(tw_grpc_ping(client));
        if (trace % 3 != 2) continue;
        tw_grpc_flush(client);
        tw_grpc_disconnect(client);
        client = tw_grpc_connect(rig->otlp_grpc_addr);
    }
    tw_back_end_await(rig->back_end, tw_test_trace_id(1), TW_RUN_SPANS);
    tw_rig_await_metric(rig, "rpc_server_call_duration_seconds_count", "rpc_grpc_status_code=\"1\"",
                        1);
    cr_expect_eq(tw_grpc_await(client, begin_run(100, TW_ENCODING_NONE)), TW_GRPC_OK);
    stop();
}

Test(grpc, shutdown_says_goaway_and_acknowledges_only_what_it_stored, .init = start)
{
    const tw_grpc_stream *streams[100];
    cr_assert(tw_grpc_ping(client));
    for (size_t i = 0; i < TW_COUNT(streams); i++) streams[i] = begin_run(i + 1, i % 2);
    cr_assert(tw_grpc_ping(client));
    kill(rig->pid, SIGTERM);
    cr_expect(tw_grpc_await_goaway(client));
    tw_rig_await_exit(rig);
    tw_rig_launch(rig);
    for (size_t i = 0; i < TW_COUNT(streams); i++) {
        int code = tw_grpc_await(client, streams[i]);
        cr_assert(code == TW_GRPC_OK || code == TW_GRPC_UNAVAILABLE, "call %zu: %d", i, code);
        if (!code) tw_back_end_await(rig->back_end, tw_test_trace_id(i + 1), TW_RUN_SPANS);
    }
    stop();
}
