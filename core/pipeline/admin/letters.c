/* The operations on dead letters. */
#include "core/base/metrics.h"
#include "core/pipeline/admin/messages.h"

static bool choose_streams(tw_admin_task *task, tw_streams *chosen, tw_error *err)
{
    *chosen = (tw_streams){0};
    if (tw_task_text(task, "stream").len) {
        tw_stream *stream = TW_PUSH(task->arena, chosen->items, chosen->count);
        return tw_stream_of_task(task, stream, err)
               && (stream->holds_letters
                   || tw_fail(err, TW_INVALID, "%s is not a dead-letter stream", stream->name));
    }
    if (tw_task_text(task, "sequence").len)
        return tw_fail(err, TW_INVALID, "a sequence needs its stream");
    tw_streams all = tw_streams_list(task);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].holds_letters)
            *TW_PUSH(task->arena, chosen->items, chosen->count) = all.items[i];
    return true;
}

bool tw_admin_list_letters(tw_admin_task *task, tw_error *err)
{
    tw_streams streams;
    return choose_streams(task, &streams, err) && tw_messages_list(task, streams, "letters", err);
}

typedef struct {
    tw_admin_task *task;
    const tw_stream *from;
    tw_lanes lanes;
} replay;

static tw_queue *find_lane(const replay *self, tw_str stream, tw_str lane)
{
    for (size_t i = 0; i < self->lanes.count; i++)
        if (tw_str_is(stream, self->lanes.items[i].stream)
            && tw_str_is(lane, self->lanes.items[i].lane))
            return self->lanes.items[i].queue;
    return NULL;
}

/* A letter that waits is in a lane named STREAM/LANE after its queue. Any other export names its
 * stream, and any other trace can go to the default judge's lane, which routes it by its agent. */
static tw_queue *home_of(const replay *self, const tw_message *message)
{
    for (size_t i = 0; i < self->from->lanes.count; i++) {
        tw_str lane = tw_str_of(self->from->lanes.items[i].lane);
        if (self->from->lanes.items[i].queue != message->queue || !lane.len) continue;
        tw_str stream = tw_str_split(&lane, TW_STR("/"));
        tw_queue *home = find_lane(self, stream, lane);
        if (home) return home;
    }
    if (self->from->holds_exports)
        return find_lane(self, tw_str_of(tw_message_header(message, "Tailwise-Source-Stream")),
                         TW_STR(""));
    tw_str name = tw_str_of(self->from->name);
    return find_lane(self, tw_str_head(name, name.len - strlen("_DLQ")), TW_STR(""));
}

static bool replay_letter(void *context, tw_write *write, const tw_message *message)
{
    const replay *self = context;
    tw_queue *home = home_of(self, message);
    if (!home) return false;
    tw_write_move(write, message, home, (tw_pairs){0}, false);
    const char *exporter = tw_message_header(message, TW_HEADER_EXPORTER);
    TW_METRIC_ADD(TW_METRIC_REPLAYS, 1,
                  exporter ? tw_str_format(&write->arena, "export:%s", exporter).ptr : "traces");
    return true;
}

static bool change_letters(tw_admin_task *task, tw_message_change *change, const char *key,
                           tw_error *err)
{
    tw_streams streams;
    tw_choice choice;
    replay context = {task, .lanes = tw_lanes_list(task->store, task->arena)};
    size_t count = 0;
    bool ok = choose_streams(task, &streams, err) && tw_choice_of_task(task, &choice, err);
    for (size_t i = 0; ok && i < streams.count; i++) {
        context.from = &streams.items[i];
        ok = tw_messages_change(task, context.from, choice, change, &context, &count, err);
    }
    if (count && task->admin->is_running)
        TW_LOG(TW_LOG_INFO, tw_str_format(task->arena, "dead letters %s", key).ptr,
               TW_INT("letters", count));
    tw_task_add_count(task, task->result, key, count);
    return ok;
}

bool tw_admin_replay_letters(tw_admin_task *task, tw_error *err)
{
    return change_letters(task, replay_letter, "replayed", err);
}

bool tw_admin_purge_letters(tw_admin_task *task, tw_error *err)
{
    return change_letters(task, tw_message_purge, "purged", err);
}
