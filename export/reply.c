#include "export/reply.h"

#include "core/base/json.h"
#include "core/base/utf8.h"
#include "core/trace/wire.h"

enum { MAX_QUOTED_BYTES = 200, FIELD_PARTIAL_SUCCESS = 1, FIELD_REJECTED = 1, FIELD_MESSAGE = 2 };

static tw_str quotable(tw_arena *arena, tw_str text)
{
    return tw_utf8_printable(arena, tw_utf8_clip(tw_str_trim(text), MAX_QUOTED_BYTES));
}

static tw_error_kind kind_of(long status)
{
    if (status == 413) return TW_TOO_LARGE;
    if (status == 400 || status == 422) return TW_REJECTED;
    if (status == 408) return TW_TIMEOUT;
    if (status == 429 || status >= 500) return TW_UNAVAILABLE;
    return TW_MISCONFIGURED;
}

/* The message of a google.rpc.Status, else the body as it is. */
static tw_str explanation(tw_str body)
{
    tw_str rest = body, message = {0};
    for (tw_field field; tw_wire_next(&rest, &field);)
        if (field.number == FIELD_MESSAGE) message = field.bytes;
    return message.len && !rest.len ? message : body;
}

bool tw_otlp_reply_ok(const tw_http_reply *reply, const char *peer, tw_error *err)
{
    long status = reply->status;
    if (status / 100 == 2) return true;
    if (!status) return tw_fail(err, reply->error.kind, "%s: %s", peer, reply->error.message);
    tw_arena arena = {0};
    tw_str detail = quotable(&arena, explanation(reply->body));
    /* A refusal of credentials may quote them. */
    if (status == 401 || status == 403) detail = TW_STR("check the credentials in its headers");
    if (status / 100 == 3 || status == 404 || status == 405)
        detail = TW_STR("its endpoint must be the whole traces URL, usually ending in /v1/traces");
    tw_error_set(err, kind_of(status), "%s answered %ld%s%.*s", peer, status,
                 detail.len ? ": " : "", TW_FMT(detail));
    tw_arena_fini(&arena);
    return false;
}

static tw_partial_success partial_from_json(tw_arena *arena, const cJSON *reply)
{
    const cJSON *partial = tw_json_get(reply, "partialSuccess");
    const cJSON *rejected = tw_json_get(partial, "rejectedSpans");
    if (!rejected) rejected = tw_json_get(partial, "rejectedDataPoints");
    tw_partial_success found = {.message =
                                    tw_json_text(arena, tw_json_get(partial, "errorMessage"))};
    if (!tw_json_int(rejected, &found.rejected_spans))
        tw_str_to_i64(tw_json_text(arena, rejected), &found.rejected_spans);
    return found;
}

tw_partial_success tw_otlp_reply_partial(tw_arena *arena, tw_str body)
{
    tw_str fields = tw_wire_find(body, FIELD_PARTIAL_SUCCESS).bytes;
    tw_partial_success found = {(int64_t)tw_wire_find(fields, FIELD_REJECTED).value,
                                tw_wire_find(fields, FIELD_MESSAGE).bytes};
    if (tw_str_starts(body, TW_STR("{")))
        found = partial_from_json(arena, tw_json_parse(arena, body, NULL));
    found.rejected_spans = TW_MAX(found.rejected_spans, 0);
    if (found.message.len) found.message = quotable(arena, found.message);
    return found;
}
