#include "net/grpc_call.h"

#include <arpa/inet.h>

#include "core/base/utf8.h"
#include "net/access.h"
#include "net/passthrough.h"

static const char *const paths[] = {
    [TW_SIGNAL_SPANS] = "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
    [TW_SIGNAL_LOGS] = "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
};

void tw_grpc_call_init(tw_grpc_call *call, tw_net *net, tw_task_fn *answer)
{
    *call = (tw_grpc_call){.timeout_ms = TW_NEVER};
    tw_inbound_init(&call->request, net, answer);
    call->request.most_bytes = TW_OTLP_MAX_BODY_BYTES;
}

static void read_path(tw_grpc_call *call, tw_str path)
{
    if (tw_str_is(path, "/" TW_GRPC_METRICS_METHOD)) {
        call->method = TW_GRPC_METRICS_METHOD;
        call->request.is_metrics = true;
        return;
    }
    for (size_t signal = 0; signal < TW_COUNT(paths); signal++) {
        if (!tw_str_is(path, paths[signal])) continue;
        call->method = paths[signal] + 1;
        call->request.content.signal = (tw_signal)signal;
        return;
    }
    tw_error_set(&call->request.error, TW_UNSUPPORTED,
                 "no such method: %.*s; this port takes OTLP traces and logs",
                 TW_FMT(tw_utf8_clip(path, 120)));
}

/* Up to eight digits and a unit. */
static bool read_timeout(tw_str text, int64_t *ms)
{
    static const char units[] = "numSMH";
    static const double unit_ms[] = {1e-6, 1e-3, 1, 1e3, 60e3, 3600e3};
    uint64_t count;
    if (text.len < 2 || text.len > 9) return false;
    const char *unit = memchr(units, text.ptr[text.len - 1], TW_COUNT(unit_ms));
    if (!unit || !tw_str_to_u64(tw_str_head(text, text.len - 1), &count)) return false;
    *ms = (int64_t)((double)count * unit_ms[unit - units]);
    return true;
}

void tw_grpc_call_header(tw_grpc_call *call, tw_str name, tw_str value)
{
    tw_inbound *request = &call->request;
    if (tw_str_is(name, ":method")) {
        call->is_post = tw_str_is(value, "POST");
    } else if (tw_str_is(name, ":path")) {
        read_path(call, value);
    } else if (tw_str_is(name, "content-type")) {
        call->is_grpc = tw_str_eq_nocase(tw_str_head(value, 16), TW_STR("application/grpc"));
    } else if (tw_str_is(name, "grpc-encoding")) {
        if (!tw_encoding_parse(value, &request->content.encoding, &request->error))
            tw_error_prefix(&request->error, "grpc-encoding");
    } else if (tw_str_is(name, "grpc-timeout")) {
        if (!read_timeout(value, &call->timeout_ms))
            tw_error_set(&request->error, TW_INVALID, "grpc-timeout is malformed");
    } else if (tw_str_is(name, "authorization")) {
        call->has_token = tw_bearer_is(value, request->net->options.ingest_token);
    } else if (tw_str_is(name, "origin")) {
        call->code = TW_GRPC_PERMISSION_DENIED;
    }
}

void tw_grpc_call_end_headers(tw_grpc_call *call)
{
    tw_error *err = &call->request.error;
    if (call->code == TW_GRPC_PERMISSION_DENIED) {
        tw_error_set(err, TW_REJECTED, "requests from another Origin are refused");
    } else if (!call->is_grpc || !call->is_post || (!call->method && !err->kind)) {
        tw_error_set(err, TW_UNSUPPORTED, "this port takes only POST with application/grpc");
    } else if (call->request.net->options.ingest_token && !call->has_token) {
        call->code = TW_GRPC_UNAUTHENTICATED;
        tw_error_set(err, TW_REJECTED, TW_NEEDS_INGEST_TOKEN);
    }
}

static void read_prefix(tw_grpc_call *call)
{
    tw_inbound *request = &call->request;
    uint32_t len;
    memcpy(&len, call->prefix + 1, sizeof len);
    if (call->prefix[0] > 1)
        tw_error_set(&request->error, TW_INVALID, "a message's compressed flag must be 0 or 1");
    else if (call->prefix[0] == 0)
        request->content.encoding = TW_ENCODING_NONE;
    else if (request->content.encoding == TW_ENCODING_NONE)
        tw_error_set(&request->error, TW_INVALID, "a compressed message needs grpc-encoding");
    tw_inbound_declare(request, ntohl(len));
}

void tw_grpc_call_data(tw_grpc_call *call, tw_str bytes)
{
    tw_inbound *request = &call->request;
    for (; !request->error.kind && bytes.len && call->prefix_len < TW_GRPC_PREFIX_BYTES;
         bytes = tw_str_skip(bytes, 1)) {
        call->prefix[call->prefix_len++] = (uint8_t)*bytes.ptr;
        if (call->prefix_len == TW_GRPC_PREFIX_BYTES) read_prefix(call);
    }
    if (!request->error.kind && bytes.len > request->most_bytes - request->body.len)
        tw_error_set(&request->error, TW_INVALID, "Export takes exactly one message");
    tw_inbound_append(request, bytes);
}

void tw_grpc_call_end_data(tw_grpc_call *call)
{
    tw_inbound *request = &call->request;
    if (!request->error.kind && request->body.len < request->most_bytes)
        tw_error_set(&request->error, TW_INVALID, "the stream ended before its message did");
}

tw_grpc_code tw_grpc_call_code(const tw_grpc_call *call)
{
    return call->code ? call->code : tw_status_codes_of(call->request.error.kind).grpc;
}

static const char *percent_encode(tw_arena *arena, const char *message)
{
    tw_buf out = {0};
    for (const char *at = tw_utf8_printable(arena, tw_str_of(message)).ptr; *at; at++) {
        if (*at == '%' || (*at & 0x80))
            tw_buf_format(&out, "%%%02X", (uint8_t)*at);
        else
            tw_buf_byte(&out, *at);
    }
    return tw_buf_finish(&out, arena).ptr;
}

/* The value of a -bin field: base64 with no padding. Releases `bytes`. */
static const char *binary_value(tw_arena *arena, tw_buf *bytes)
{
    tw_str padded = tw_str_base64(arena, tw_buf_finish(bytes, arena));
    return tw_str_copy(arena, tw_str_split(&padded, TW_STR("="))).ptr;
}

static void add_header(tw_grpc_reply *reply, const char *name, const char *value)
{
    TW_ASSERT(reply->header_count < TW_COUNT(reply->headers));
    reply->headers[reply->header_count++] = (tw_pair){name, value};
}

static tw_str framed_response(tw_arena *arena, const tw_inbound *request)
{
    tw_buf out = {0};
    tw_buf_put(&out, (char[TW_GRPC_PREFIX_BYTES]){0}, TW_GRPC_PREFIX_BYTES);
    if (request->is_metrics)
        tw_reply_metrics(&out, false, request);
    else
        tw_reply_export(&out, false, request->rejected_spans);
    uint32_t len = htonl((uint32_t)(out.len - TW_GRPC_PREFIX_BYTES));
    memcpy(out.ptr + 1, &len, sizeof len);
    return tw_buf_finish(&out, arena);
}

void tw_grpc_reply_build(tw_grpc_reply *reply, tw_arena *arena, const tw_grpc_call *call,
                         tw_grpc_code code, const char *message)
{
    *reply = (tw_grpc_reply){0};
    add_header(reply, ":status", !call->is_grpc ? "415" : !call->is_post ? "405" : "200");
    add_header(reply, "content-type", "application/grpc");
    add_header(reply, "grpc-accept-encoding", "gzip,zstd");
    if (code == TW_GRPC_OK) {
        reply->message = framed_response(arena, &call->request);
        return;
    }
    add_header(reply, "grpc-status", tw_str_format(arena, "%d", code).ptr);
    add_header(reply, "grpc-message", percent_encode(arena, message));
    if (code != TW_GRPC_UNAVAILABLE) return;
    tw_buf detail = {0};
    tw_reply_status(&detail, false, code, message);
    add_header(reply, "grpc-status-details-bin", binary_value(arena, &detail));
    /* The Python SDK looks for the delay here instead. */
    tw_reply_retry_info(&detail);
    add_header(reply, "google.rpc.retryinfo-bin", binary_value(arena, &detail));
}
