/* The operations on streams. */
#include <inttypes.h>

#include "core/pipeline/admin/messages.h"

typedef struct {
    uint64_t messages, bytes, first_sequence;
    tw_wall oldest_at;
} totals;

static bool add_to_totals(void *context, const tw_browsed *browsed)
{
    totals *self = context;
    if (!self->messages++) {
        self->first_sequence = browsed->message.sequence;
        self->oldest_at = browsed->stored_at;
    }
    self->bytes += browsed->bytes;
    return true;
}

static bool describe(tw_admin_task *task, cJSON *object, const tw_stream *stream, tw_error *err)
{
    totals found = {0};
    if (!tw_messages_each(stream, &(tw_choice){0}, add_to_totals, &found, err)) return false;
    tw_task_add_text(task, object, "name", stream->name);
    tw_task_add_count(task, object, "messages", found.messages);
    tw_task_add_count(task, object, "bytes", found.bytes);
    tw_task_add_count(task, object, "first_sequence", found.first_sequence);
    tw_task_add_count(task, object, "last_sequence", stream->last_sequence);
    tw_task_add_time(task, object, "oldest_at", found.oldest_at);
    return true;
}

bool tw_admin_list_streams(tw_admin_task *task, tw_error *err)
{
    tw_streams streams = tw_streams_list(task);
    cJSON *list = tw_json_add_array(task->arena, task->result, "streams");
    for (size_t i = 0; i < streams.count; i++)
        if (!describe(task, tw_json_add_object(task->arena, list, NULL), &streams.items[i], err))
            return false;
    return true;
}

bool tw_admin_show_stream(tw_admin_task *task, tw_error *err)
{
    tw_stream stream;
    if (!tw_stream_of_task(task, &stream, err) || !describe(task, task->result, &stream, err))
        return false;
    cJSON *list = tw_json_add_array(task->arena, task->result, "lanes");
    for (size_t i = 0; i < stream.lanes.count; i++) {
        const tw_lane_info *lane = &stream.lanes.items[i];
        cJSON *object = tw_json_add_object(task->arena, list, NULL);
        tw_task_add_text(task, object, "name", lane->lane);
        tw_task_add_count(task, object, "messages", tw_queue_depth(lane->queue));
        if (lane->max_messages)
            tw_json_add_int(task->arena, object, "max_messages", lane->max_messages);
        if (lane->max_age_ms)
            tw_json_add_text(task->arena, object, "max_age",
                             tw_duration_format(task->arena, lane->max_age_ms));
        tw_json_add_bool(task->arena, object, "sheddable", tw_queue_is_sheddable(lane->queue));
    }
    return true;
}

bool tw_admin_list_messages(tw_admin_task *task, tw_error *err)
{
    tw_stream stream;
    return tw_stream_of_task(task, &stream, err)
           && tw_messages_list(task, (tw_streams){&stream, 1}, "messages", err);
}

typedef struct {
    tw_admin_task *task;
    const tw_stream *stream;
    tw_message message; /* without its headers */
    bool is_bundle;
    tw_str trace_id;
} showing;

static bool add_shown(void *context, const tw_browsed *browsed)
{
    showing *self = context;
    tw_admin_task *task = self->task;
    const tw_message *message = &browsed->message;
    tw_message_add_json(task, task->result, self->stream, browsed);
    cJSON *headers = tw_json_add_object(task->arena, task->result, "headers");
    for (size_t i = 0; i < message->headers.count; i++) {
        tw_pair header = message->headers.items[i];
        if (strcmp(header.key, TW_HEADER_VERDICT) != 0)
            tw_task_add_text(task, headers, tw_str_copy(task->arena, tw_str_of(header.key)).ptr,
                             header.value);
    }
    self->message = (tw_message){message->queue, message->sequence, .kept = message->kept,
                                 .payload = message->payload};
    self->is_bundle = self->stream->holds_exports || tw_message_header(message, TW_HEADER_VERDICT);
    self->trace_id =
        tw_str_copy(task->arena, tw_str_of(tw_message_header(message, TW_HEADER_TRACE_ID)));
    return false;
}

/* The run in the API's shape, with the spans that it was read from. */
static cJSON *bundle_to_json(const showing *self, tw_str bundle)
{
    tw_arena *arena = self->task->arena;
    tw_trace trace = {0};
    tw_run run;
    tw_error not_a_run;
    tw_bundle_decode(&trace, arena, bundle);
    /* Reading such a trace may be the very thing that crashed the engine. */
    bool is_safe = !tw_json_text_is(tw_json_get(self->task->result, "reason"), "given_up")
                   || self->stream->holds_exports;
    if (!is_safe
        || !tw_run_read(arena, &self->task->pipeline->options->reader, &trace, &run, &not_a_run))
        run = (tw_run){0};
    run.trace_id = self->trace_id;
    cJSON *json = tw_run_to_json(arena, &run);
    trace.log_count = 0;
    tw_buf spans = {0};
    tw_bundle_encode(&spans, &trace, NULL, (tw_str){0});
    tw_json_add_text(arena, json, "otlp_spans", tw_str_base64(arena, tw_buf_str(&spans)));
    tw_buf_fini(&spans);
    return json;
}

bool tw_admin_show_message(tw_admin_task *task, tw_error *err)
{
    tw_arena *arena = task->arena;
    tw_stream stream;
    tw_choice choice;
    showing self = {task, .stream = &stream};
    if (!tw_stream_of_task(task, &stream, err) || !tw_choice_of_task(task, &choice, err)
        || !tw_messages_each(&stream, &choice, add_shown, &self, err))
        return false;
    if (!self.message.queue)
        return tw_fail(err, TW_NOT_FOUND, "%s holds no message %" PRIu64, stream.name,
                       choice.sequence);
    tw_str payload;
    const cJSON *json = NULL;
    if (tw_message_payload(&self.message, arena, &payload, err))
        json =
            self.is_bundle ? bundle_to_json(&self, payload) : tw_json_parse(arena, payload, NULL);
    else if (err->kind == TW_CORRUPT)
        json = tw_json_add_null(arena, NULL, NULL);
    else
        return false;
    if (json)
        tw_json_add_node(arena, task->result, "payload", json);
    else
        tw_json_add_text(arena, task->result, "payload", payload);
    return true;
}

bool tw_admin_purge_stream(tw_admin_task *task, tw_error *err)
{
    tw_stream stream;
    tw_choice choice;
    size_t purged = 0;
    bool ok = tw_stream_of_task(task, &stream, err) && tw_choice_of_task(task, &choice, err)
              && tw_messages_change(task, &stream, choice, tw_message_purge, NULL, &purged, err);
    if (purged && task->admin->is_running)
        TW_LOG(TW_LOG_WARN, "stream purged", TW_TEXT("stream", stream.name),
               TW_INT("messages", purged));
    tw_task_add_count(task, task->result, "purged", purged);
    return ok;
}
