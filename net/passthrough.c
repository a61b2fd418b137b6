#include "net/passthrough.h"

#include "core/pipeline/passthrough.h"
#include "core/trace/wire.h"

void tw_inbound_pass_metrics(void *request)
{
    tw_inbound *self = request;
    tw_pipeline_pass_metrics(self->net->pipeline, &self->content, tw_inbound_complete, self);
}

static void reply_json(tw_buf *out, size_t rejected, tw_str message)
{
    tw_arena arena = {0};
    cJSON *response = tw_json_add_object(&arena, NULL, NULL);
    if (rejected || message.len) {
        cJSON *partial = tw_json_add_object(&arena, response, "partialSuccess");
        tw_json_add_text(&arena, partial, "rejectedDataPoints",
                         tw_str_format(&arena, "%zu", rejected));
        tw_json_add_text(&arena, partial, "errorMessage", message);
    }
    tw_buf_add(out, tw_json_print(&arena, response));
    tw_arena_fini(&arena);
}

void tw_reply_metrics(tw_buf *out, bool as_json, const tw_inbound *request)
{
    tw_str message = tw_str_of(request->error.message);
    if (as_json) {
        reply_json(out, request->rejected_spans, message);
    } else if (request->rejected_spans || message.len) {
        size_t partial_success = tw_wire_open(out, 1);
        tw_wire_put_number(out, 1, TW_WIRE_VARINT, request->rejected_spans);
        tw_wire_put_bytes(out, 2, message);
        tw_wire_close(out, partial_success);
    }
}
