/* Where a kept run has gone: each exporter has acknowledged it, still holds it, or neither. */
#include "core/pipeline/admin/kept_run.h"
#include "core/pipeline/admin/messages.h"

typedef struct {
    tw_admin_task *task;
    const tw_stream *stream;
    uint64_t part;
    cJSON *object;
    bool found;
} search;

static bool note_holder(void *context, const tw_browsed *browsed)
{
    search *self = context;
    const tw_message *message = &browsed->message;
    if (message->kept != self->part) return true;
    bool waits = tw_message_replays_itself(self->stream, message);
    tw_task_add_text(self->task, self->object, "state",
                     !self->stream->holds_letters ? "queued"
                     : waits                      ? "awaiting_replay"
                                                  : "dead");
    if (self->stream->holds_letters)
        tw_task_add_text(self->task, self->object, "error",
                         tw_message_header(message, TW_HEADER_DEAD_ERROR));
    self->found = true;
    return false;
}

/* Returns a part that was not acknowledged, or 0. A first part without spans was never queued. */
static uint64_t find_unsent(const tw_kept_run *kept, const tw_queue *queue, tw_wall *sent_at)
{
    for (size_t i = 0; i < kept->part_count - kept->starts_empty; i++) {
        tw_wall at = tw_kept_acknowledged(queue, kept->parts[i]);
        if (!at.unix_ms) return kept->parts[i];
        sent_at->unix_ms = TW_MAX(sent_at->unix_ms, at.unix_ms);
    }
    return 0;
}

static bool add_delivery(tw_admin_task *task, cJSON *object, const tw_kept_run *kept,
                         const tw_stream *own, tw_streams all, tw_str exporter, tw_error *err)
{
    const tw_queue *queue = own->lanes.items[0].queue;
    tw_wall sent_at = {0};
    search self = {task, own, find_unsent(kept, queue, &sent_at), .object = object};
    if (self.part && !tw_messages_each(own, &(tw_choice){0}, note_holder, &self, err)) return false;
    for (size_t i = 0; self.part && !self.found && i < all.count; i++) {
        self.stream = &all.items[i];
        if (self.stream->holds_letters && self.stream->holds_exports
            && !tw_messages_each(self.stream, &(tw_choice){.exporter = exporter}, note_holder,
                                 &self, err))
            return false;
    }
    if (self.found) return true;
    /* It may have been acknowledged during the search. */
    bool sent = !find_unsent(kept, queue, &sent_at) && sent_at.unix_ms;
    tw_task_add_text(task, object, "state",
                     sent                                    ? "delivered"
                     : task->pipeline->options->store.shared ? "shared"
                                                             : "not_delivered");
    if (sent) tw_task_add_time(task, object, "at", sent_at);
    return true;
}

bool tw_add_deliveries(tw_admin_task *task, const tw_kept_run *kept, tw_error *err)
{
    cJSON *list = tw_json_add_array(task->arena, task->result, "deliveries");
    tw_streams all = tw_streams_list(task);
    for (const tw_stream *stream = all.items; stream < all.items + all.count; stream++) {
        if (!stream->holds_exports || stream->holds_letters) continue;
        size_t index;
        const char *exporter = tw_stream_exporter(task, stream, &index);
        /* An archive is sent spans as they arrive, whatever is decided. */
        if (index != SIZE_MAX && task->pipeline->options->exporters[index].send == TW_SEND_ALL)
            continue;
        cJSON *object = tw_json_add_object(task->arena, list, NULL);
        tw_task_add_text(task, object, "exporter", exporter);
        if (!add_delivery(task, object, kept, stream, all, tw_str_of(exporter), err)) return false;
    }
    return true;
}
