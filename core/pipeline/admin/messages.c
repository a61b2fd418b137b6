#include "core/pipeline/admin/messages.h"

#include <ctype.h>
#include <stdlib.h>

#include "core/base/metrics.h"
#include "core/pipeline/settlement.h"

enum { CHANGES_PER_WRITE = 4096, DEFAULT_LIMIT = 100, MAX_LIMIT = 10000 };

static int by_stream(const void *left, const void *right)
{
    const tw_lane_info *a = left, *b = right;
    int order = strcmp(a->stream, b->stream);
    return order ? order : strcmp(a->lane, b->lane);
}

/* The store may have been written under another prefix. */
static tw_stream stream_of(tw_lane_info *first, tw_str prefix)
{
    tw_str name = tw_str_of(first->stream);
    bool is_ours = tw_str_starts(name, prefix);
    tw_str kind = is_ours ? tw_str_skip(name, prefix.len - 1) : name;
    bool holds_exports = tw_str_find(kind, TW_STR("_EXPORTS_"));
    tw_str dead = holds_exports ? TW_STR("_EXPORTS_DLQ") : TW_STR("_TRACES_DLQ");
    return (tw_stream){first->stream, .lanes.items = first, .holds_exports = holds_exports,
                       .holds_letters = tw_str_ends(kind, dead)};
}

tw_streams tw_streams_list(tw_admin_task *task)
{
    tw_lanes all = tw_lanes_list(task->store, task->arena);
    tw_str prefix = tw_str_of(tw_stream_name_in(task->arena, task->pipeline->options, ""));
    tw_streams streams = {0};
    qsort(all.items, all.count, sizeof *all.items, by_stream);
    tw_stream *stream = NULL;
    for (tw_lane_info *lane = all.items; lane < all.items + all.count; lane++) {
        if (!stream || !tw_str_is(tw_str_of(stream->name), lane->stream)) {
            stream = TW_PUSH(task->arena, streams.items, streams.count);
            *stream = stream_of(lane, prefix);
        }
        stream->lanes.count++;
        stream->last_sequence = TW_MAX(stream->last_sequence, lane->last_sequence);
    }
    return streams;
}

bool tw_stream_of_task(tw_admin_task *task, tw_stream *stream, tw_error *err)
{
    tw_str given = tw_task_text(task, "stream"), known = TW_STR("");
    const char *prefixed = tw_stream_name_in(task->arena, task->pipeline->options, given.ptr);
    tw_streams streams = tw_streams_list(task);
    for (size_t i = 0; i < streams.count; i++) {
        *stream = streams.items[i];
        if (tw_str_eq_nocase(given, tw_str_of(stream->name)) || strcmp(prefixed, stream->name) == 0)
            return true;
        known = tw_str_format(task->arena, "%s%s%s", known.ptr, i ? ", " : "", stream->name);
    }
    const char *spans = tw_stream_name_in(task->arena, task->pipeline->options, "spans");
    if (strcmp(prefixed, spans) == 0 || tw_str_eq_nocase(given, tw_str_of(spans)))
        return tw_fail(err, TW_NOT_FOUND,
                       "%s cannot be listed or purged; `status` counts its open traces, and `why` "
                       "finds one",
                       spans);
    return tw_fail(err, TW_NOT_FOUND, "there is no stream \"%.60s\"; there are %s", given.ptr,
                   known.ptr);
}

const char *tw_stream_exporter(tw_admin_task *task, const tw_stream *stream, size_t *index)
{
    const tw_pipeline_options *options = task->pipeline->options;
    for (size_t i = 0; i < options->exporter_count; i++) {
        const char *name = options->exporters[i].name;
        const char *suffix = tw_str_format(task->arena, "exports_%s", name).ptr;
        if (strcmp(stream->name, tw_stream_name_in(task->arena, options, suffix)) != 0) continue;
        *index = i;
        return name;
    }
    *index = SIZE_MAX;
    tw_str rest = tw_str_of(stream->name);
    tw_str_split(&rest, TW_STR("_EXPORTS_"));
    char *name = (char *)tw_str_copy(task->arena, rest).ptr;
    for (char *at = name; *at; at++) *at = (char)tolower((unsigned char)*at);
    return name;
}

const tw_lane_info *tw_lane_of_letters(tw_streams streams, const tw_lane_info *work)
{
    for (const tw_stream *stream = streams.items; stream < streams.items + streams.count;
         stream++) {
        for (size_t i = 0; stream->holds_letters && i < stream->lanes.count; i++) {
            tw_str lane = tw_str_of(stream->lanes.items[i].lane);
            if (tw_str_is(tw_str_split(&lane, TW_STR("/")), work->stream)
                && tw_str_is(lane, work->lane))
                return &stream->lanes.items[i];
        }
    }
    return NULL;
}

bool tw_choice_of_task(tw_admin_task *task, tw_choice *choice, tw_error *err)
{
    tw_pair id = tw_trace_id_header(task->arena, tw_task_text(task, "trace_id"));
    /* A misspelt reason must not pass for an empty stream. */
    static const char *const reasons[] = {"system_error", "overflow", "invalid_payload", "given_up",
                                          NULL};
    size_t reason = TW_COUNT(reasons) - 1;
    if (!tw_task_choice(task, "reason", reasons, &reason, err)) return false;
    *choice = (tw_choice){.trace_id = tw_str_of(id.value),
                          .reason = tw_str_of(reasons[reason]),
                          .exporter = tw_task_text(task, "exporter")};
    return tw_task_number(task, "after", 0, INT64_MAX, &choice->after, err)
           && tw_task_number(task, "sequence", 1, INT64_MAX, &choice->sequence, err);
}

typedef struct {
    const tw_choice *choice;
    uint64_t last;
    tw_browsed_fn *each;
    void *context;
} walk;

static bool has_header(const tw_message *message, const char *name, tw_str wanted)
{
    return !wanted.len || tw_str_is(wanted, tw_message_header(message, name));
}

static bool pass_chosen(void *context, const tw_browsed *browsed)
{
    const walk *self = context;
    const tw_message *message = &browsed->message;
    if (message->sequence > self->last) return false;
    return !has_header(message, TW_HEADER_TRACE_ID, self->choice->trace_id)
           || !has_header(message, TW_HEADER_DEAD_REASON, self->choice->reason)
           || !has_header(message, TW_HEADER_EXPORTER, self->choice->exporter)
           || self->each(self->context, browsed);
}

bool tw_messages_each(const tw_stream *stream, const tw_choice *choice, tw_browsed_fn *each,
                      void *context, tw_error *err)
{
    uint64_t only = choice->sequence;
    walk self = {choice, only ? only : stream->last_sequence, each, context};
    return tw_lanes_browse(stream->lanes, TW_MAX(choice->after, only ? only - 1 : 0), pass_chosen,
                           &self, err);
}

typedef struct {
    tw_message_change *change;
    void *context;
    tw_write write;
    size_t count;
    uint64_t reached;
} batch;

static bool add_change(void *context, const tw_browsed *browsed)
{
    batch *self = context;
    self->count += self->change(self->context, &self->write, &browsed->message);
    self->reached = browsed->message.sequence;
    return self->count < CHANGES_PER_WRITE;
}

bool tw_messages_change(tw_admin_task *task, const tw_stream *stream, tw_choice choice,
                        tw_message_change *change, void *context, size_t *count, tw_error *err)
{
    for (;;) {
        batch self = {change, context, .write.store = task->store};
        bool ok = tw_messages_each(stream, &choice, add_change, &self, err)
                  && tw_write_commit(&self.write, err);
        tw_write_fini(&self.write);
        if (!ok) return false;
        *count += self.count;
        if (self.count < CHANGES_PER_WRITE) return true;
        choice.after = self.reached;
    }
}

bool tw_message_purge(void *context, tw_write *write, const tw_message *message)
{
    (void)context;
    tw_write_discard(write, message);
    TW_METRIC_ADD(TW_METRIC_SHED, 1, "purged_messages");
    tw_verdict queued;
    if (!tw_str_unhex(tw_str_of(tw_message_header(message, TW_HEADER_VERDICT)), &queued,
                      sizeof queued))
        return true;
    /* Its late spans must not wait for a verdict that will never come. */
    tw_verdict verdict = tw_verdict_find(write->store, queued.id);
    if (verdict.kind == TW_VERDICT_KEEP || verdict.covers != queued.covers) return true;
    verdict.kind = TW_VERDICT_DROP;
    verdict.notes[TW_NOTE_FLAGS] |= TW_WAS_DECIDED;
    verdict.notes[TW_NOTE_RULE] = TW_NO_RULE;
    tw_write_verdict(write, &verdict);
    return true;
}

bool tw_message_replays_itself(const tw_stream *stream, const tw_message *message)
{
    for (size_t i = 0; stream->holds_letters && i < stream->lanes.count; i++)
        if (stream->lanes.items[i].queue == message->queue) return stream->lanes.items[i].lane[0];
    return false;
}

void tw_message_add_json(tw_admin_task *task, cJSON *object, const tw_stream *stream,
                         const tw_browsed *browsed)
{
    const tw_message *message = &browsed->message;
    tw_task_add_text(task, object, "stream", stream->name);
    tw_task_add_count(task, object, "sequence", message->sequence);
    tw_task_add_text(task, object, "trace_id", tw_message_header(message, TW_HEADER_TRACE_ID));
    tw_task_add_time(task, object, "stored_at", browsed->stored_at);
    tw_task_add_count(task, object, "bytes", browsed->bytes);
    uint64_t deliveries = message->deliveries;
    if (stream->holds_letters)
        tw_str_to_u64(tw_str_of(tw_message_header(message, "Tailwise-Deliveries")), &deliveries);
    tw_task_add_count(task, object, "deliveries", deliveries);
    if (!stream->holds_letters) return;
    tw_task_add_text(task, object, "reason", tw_message_header(message, TW_HEADER_DEAD_REASON));
    tw_task_add_text(task, object, "error", tw_message_header(message, TW_HEADER_DEAD_ERROR));
    tw_task_add_text(task, object, "exporter", tw_message_header(message, TW_HEADER_EXPORTER));
    tw_json_add_bool(task->arena, object, "replays_itself",
                     tw_message_replays_itself(stream, message));
}

typedef struct {
    tw_admin_task *task;
    const tw_stream *stream;
    cJSON *list;
    uint64_t total, limit;
} listing;

static bool add_listed(void *context, const tw_browsed *browsed)
{
    listing *self = context;
    if (self->total++ < self->limit)
        tw_message_add_json(self->task, tw_json_add_object(self->task->arena, self->list, NULL),
                            self->stream, browsed);
    return true;
}

bool tw_messages_list(tw_admin_task *task, tw_streams streams, const char *key, tw_error *err)
{
    listing self = {task, .list = tw_json_add_array(task->arena, task->result, key),
                    .limit = DEFAULT_LIMIT};
    tw_choice choice;
    bool ok = tw_choice_of_task(task, &choice, err)
              && tw_task_number(task, "limit", 0, MAX_LIMIT, &self.limit, err);
    for (size_t i = 0; ok && i < streams.count; i++) {
        self.stream = &streams.items[i];
        ok = tw_messages_each(self.stream, &choice, add_listed, &self, err);
    }
    tw_task_add_count(task, task->result, "total", self.total);
    return ok;
}
