#include <criterion/criterion.h>
#include <otlp.pb-c.h>

#include "net/grpc_call.h"
#include "tests/support/grpc_client.h"

static tw_arena arena;
static tw_net net;
static tw_grpc_call call;

static void set_up(void)
{
    net.loop = tw_loop_open();
    tw_bodies_init(&net.bodies, tw_loop_base(net.loop), 2 * TW_OTLP_MAX_BODY_BYTES);
    tw_grpc_call_init(&call, &net, NULL);
}

static void tear_down(void)
{
    tw_inbound_fini(&call.request);
    tw_bodies_fini(&net.bodies);
    tw_loop_close(net.loop);
    tw_arena_fini(&arena);
}

TestSuite(grpc_call, .init = set_up, .fini = tear_down);

static void begin(const char *name, const char *value)
{
    tw_inbound_fini(&call.request);
    tw_grpc_call_init(&call, &net, NULL);
    tw_grpc_call_header(&call, TW_STR(":method"), TW_STR("POST"));
    tw_grpc_call_header(&call, TW_STR(":path"), TW_STR(TW_GRPC_LOGS));
    tw_grpc_call_header(&call, TW_STR("content-type"), TW_STR("application/grpc+proto"));
    tw_grpc_call_header(&call, tw_str_of(name), tw_str_of(value));
    tw_grpc_call_end_headers(&call);
}

static void feed(tw_str stream, size_t piece_bytes)
{
    for (; stream.len; stream = tw_str_skip(stream, piece_bytes))
        tw_grpc_call_data(&call, tw_str_head(stream, piece_bytes));
    tw_grpc_call_end_data(&call);
}

Test(grpc_call, a_message_may_be_split_anywhere)
{
    for (size_t piece_bytes = 1; piece_bytes < 12; piece_bytes++) {
        bool compressed = piece_bytes % 2;
        begin("grpc-encoding", "gzip");
        feed(compressed ? TW_STR("\1\0\0\0\5hello") : TW_STR("\0\0\0\0\5hello"), piece_bytes);
        cr_assert_eq(tw_grpc_call_code(&call), TW_GRPC_OK);
        cr_expect(tw_str_is((tw_str){call.request.body.ptr, call.request.body.len}, "hello"));
        cr_expect_eq(call.request.content.signal, TW_SIGNAL_LOGS);
        cr_expect_eq(call.request.content.encoding,
                     compressed ? TW_ENCODING_GZIP : TW_ENCODING_NONE);
    }
}

Test(grpc_call, bad_framing_is_named)
{
    const struct {
        tw_str stream;
        tw_grpc_code code;
        const char *message;
    } cases[] = {
        {TW_STR(""), TW_GRPC_INVALID_ARGUMENT, "ended before"},
        {TW_STR("\0\0\0"), TW_GRPC_INVALID_ARGUMENT, "ended before"},
        {TW_STR("\0\0\0\0\2x"), TW_GRPC_INVALID_ARGUMENT, "ended before"},
        {TW_STR("\0\0\0\0\0\0\0\0\0\0"), TW_GRPC_INVALID_ARGUMENT, "exactly one"},
        {TW_STR("\2\0\0\0\0"), TW_GRPC_INVALID_ARGUMENT, "flag"},
        {TW_STR("\1\0\0\0\0"), TW_GRPC_INVALID_ARGUMENT, "grpc-encoding"},
        {TW_STR("\0\4\0\0\1"), TW_GRPC_RESOURCE_EXHAUSTED, "64 MiB"},
    };
    for (size_t i = 0; i < 2 * TW_COUNT(cases); i++) {
        begin("te", "trailers");
        feed(cases[i / 2].stream, i % 2 ? 1 : 100);
        cr_expect_eq(tw_grpc_call_code(&call), cases[i / 2].code, "case %zu", i / 2);
        cr_expect(strstr(call.request.error.message, cases[i / 2].message), "case %zu", i / 2);
    }
}

Test(grpc_call, timeouts_take_every_unit)
{
    const struct {
        const char *text;
        int64_t ms;
    } cases[] = {{"2H", 7200000},    {"3M", 180000},     {"10S", 10000}, {"7m", 7},  {"1n", 0},
                 {"9999000u", 9999}, {"123456789S", -1}, {"5", -1},      {"5s", -1}, {"-5S", -1}};
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        begin("grpc-timeout", cases[i].text);
        cr_expect_eq(call.request.error.kind ? -1 : call.timeout_ms, cases[i].ms, "%s",
                     cases[i].text);
    }
}

/* NULL if the reply to this error has no such field. */
static const char *error_field(tw_grpc_code code, const char *message, const char *name)
{
    tw_grpc_reply reply;
    tw_grpc_reply_build(&reply, &arena, &call, code, message);
    for (size_t i = 0; i < reply.header_count; i++)
        if (strcmp(reply.headers[i].key, name) == 0) return reply.headers[i].value;
    return NULL;
}

Test(grpc_call, a_message_stays_one_line_of_ascii)
{
    cr_expect_str_eq(error_field(TW_GRPC_INVALID_ARGUMENT, "5% \xC3\xA9\r\n", "grpc-message"),
                     "5%25 %C3%A9\\u000d\\u000a");
}

static void expect_one_second(const void *bytes, size_t len)
{
    Otlp__RetryInfo *info = otlp__retry_info__unpack(NULL, len, bytes);
    cr_assert(info && info->retry_delay && info->retry_delay->seconds == 1);
    otlp__retry_info__free_unpacked(info, NULL);
}

static tw_str retry_field(const char *name)
{
    const char *text = error_field(TW_GRPC_UNAVAILABLE, "full", name);
    tw_str bytes;
    cr_assert(text && !strchr(text, '=') && tw_str_unbase64(&arena, tw_str_of(text), &bytes));
    return bytes;
}

Test(grpc_call, only_unavailable_says_when_to_retry)
{
    tw_str bytes = retry_field("google.rpc.retryinfo-bin");
    expect_one_second(bytes.ptr, bytes.len);
    bytes = retry_field("grpc-status-details-bin");
    Otlp__RpcStatus *status = otlp__rpc_status__unpack(NULL, bytes.len, (const void *)bytes.ptr);
    cr_assert(status && status->code == TW_GRPC_UNAVAILABLE && status->n_details == 1);
    ProtobufCBinaryData type = status->details[0]->type_url, value = status->details[0]->value;
    cr_expect(tw_str_is((tw_str){(char *)type.data, type.len},
                        "type.googleapis.com/google.rpc.RetryInfo"));
    expect_one_second(value.data, value.len);
    otlp__rpc_status__free_unpacked(status, NULL);
    cr_expect_null(error_field(TW_GRPC_RESOURCE_EXHAUSTED, "big", "grpc-status-details-bin"));
}
