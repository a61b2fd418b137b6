#include "net/reply.h"

#include "core/base/json.h"
#include "core/base/utf8.h"
#include "core/trace/wire.h"

#define REJECTION "spans need a 16-byte trace id and an 8-byte span id, neither all zero"

tw_status_codes tw_status_codes_of(tw_error_kind kind)
{
    switch (kind) {
    case TW_OK: return (tw_status_codes){200, TW_GRPC_OK};
    case TW_INVALID: return (tw_status_codes){400, TW_GRPC_INVALID_ARGUMENT};
    case TW_TOO_LARGE: return (tw_status_codes){413, TW_GRPC_RESOURCE_EXHAUSTED};
    case TW_UNSUPPORTED: return (tw_status_codes){415, TW_GRPC_UNIMPLEMENTED};
    case TW_UNSCORABLE: return (tw_status_codes){422, TW_GRPC_INVALID_ARGUMENT};
    case TW_NOT_FOUND: return (tw_status_codes){404, TW_GRPC_UNIMPLEMENTED};
    case TW_INTERNAL:
    case TW_REJECTED:
    case TW_MISCONFIGURED:
    case TW_UNAVAILABLE:
    case TW_TIMEOUT:
    case TW_FULL:
    case TW_CORRUPT: break;
    }
    return (tw_status_codes){503, TW_GRPC_UNAVAILABLE};
}

void tw_reply_export(tw_buf *out, bool as_json, size_t rejected_spans)
{
    if (as_json && rejected_spans) {
        tw_buf_format(out,
                      "{\"partialSuccess\":{\"rejectedSpans\":\"%zu\",\"errorMessage\":\"%s\"}}",
                      rejected_spans, REJECTION);
    } else if (as_json) {
        tw_buf_add(out, TW_STR("{}"));
    } else if (rejected_spans) {
        size_t partial_success = tw_wire_open(out, 1);
        tw_wire_put_number(out, 1, TW_WIRE_VARINT, rejected_spans);
        tw_wire_put_bytes(out, 2, TW_STR(REJECTION));
        tw_wire_close(out, partial_success);
    }
}

void tw_reply_retry_info(tw_buf *out)
{
    size_t delay = tw_wire_open(out, 1);
    tw_wire_put_number(out, 1, TW_WIRE_VARINT, TW_RETRY_AFTER_SECONDS);
    tw_wire_close(out, delay);
}

static void put_retry_detail(tw_buf *out)
{
    size_t any = tw_wire_open(out, 3);
    tw_wire_put_bytes(out, 1, TW_STR("type.googleapis.com/google.rpc.RetryInfo"));
    size_t value = tw_wire_open(out, 2);
    tw_reply_retry_info(out);
    tw_wire_close(out, value);
    tw_wire_close(out, any);
}

void tw_reply_status(tw_buf *out, bool as_json, tw_grpc_code code, const char *message)
{
    tw_arena arena = {0};
    tw_str text = tw_utf8_repair(&arena, tw_str_of(message));
    if (as_json) {
        cJSON *status = tw_json_add_object(&arena, NULL, NULL);
        tw_json_add_int(&arena, status, "code", code);
        tw_json_add_text(&arena, status, "message", text);
        tw_buf_add(out, tw_json_print(&arena, status));
    } else {
        tw_wire_put_number(out, 1, TW_WIRE_VARINT, code);
        tw_wire_put_bytes(out, 2, text);
        if (code == TW_GRPC_UNAVAILABLE) put_retry_detail(out);
    }
    tw_arena_fini(&arena);
}
