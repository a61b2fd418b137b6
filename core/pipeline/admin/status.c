/* How the store and the engine are doing, now and lately. */
#include <stdlib.h>

#include "core/pipeline/admin/kept_run.h"
#include "core/pipeline/admin/messages.h"
#include "core/pipeline/consumer.h"
#include "core/pipeline/sharing.h"
#include "store/review.h"

static void add_activity(tw_admin_task *task, cJSON *object, tw_activity activity)
{
    tw_task_add_count(task, object, "spans", activity.spans);
    tw_task_add_count(task, object, "decided", activity.decided);
    tw_task_add_count(task, object, "kept", activity.kept);
    tw_task_add_count(task, object, "judge_tokens", activity.judge_tokens);
}

static tw_series read_series(tw_admin_task *task, tw_timeline_range range)
{
    if (!task->admin->is_running) return (tw_series){0};
    return tw_timeline_read(task->pipeline->timeline, range, task->arena);
}

bool tw_admin_history(tw_admin_task *task, tw_error *err)
{
    static const char *const ranges[] = {[TW_LAST_HOUR] = "1h", [TW_LAST_DAY] = "24h", NULL};
    size_t range = TW_LAST_HOUR;
    if (!tw_task_choice(task, "range", ranges, &range, err)) return false;
    tw_series series = read_series(task, (tw_timeline_range)range);
    tw_json_add_int(task->arena, task->result, "step_seconds", series.step_ms / 1000);
    cJSON *list = tw_json_add_array(task->arena, task->result, "points");
    for (size_t i = 0; i < series.count; i++) {
        const tw_levels *levels = &series.points[i].levels;
        cJSON *point = tw_json_add_object(task->arena, list, NULL);
        tw_task_add_time(task, point, "at", series.points[i].at);
        add_activity(task, point, series.points[i].activity);
        tw_task_add_count(task, point, "open_traces", levels->open_traces);
        tw_task_add_count(task, point, "queued_traces", levels->queued_traces);
        tw_task_add_count(task, point, "queued_exports", levels->queued_exports);
        tw_task_add_count(task, point, "dead_letters", levels->dead_letters);
        tw_task_add_count(task, point, "disk_bytes", levels->disk_bytes);
    }
    return true;
}

static void add_store(tw_admin_task *task)
{
    const tw_store_options *options = &task->pipeline->options->store;
    tw_store_usage usage = tw_store_measure(task->store);
    tw_error problem;
    cJSON *store = tw_json_add_object(task->arena, task->result, "store");
    tw_task_add_text(task, store, "dir", options->dir);
    tw_task_add_count(task, store, "used_bytes", usage.used_bytes);
    tw_json_add_int(task->arena, store, "max_bytes", options->max_bytes);
    tw_task_add_count(task, store, "open_traces", usage.open_traces);
    tw_task_add_text(task, store, "problem",
                     tw_store_check(task->store, &problem) ? NULL : problem.message);
}

/* The local judge has no peer, and decides most traces without its queue. */
static const char *state_of(const tw_consumer_health *health, bool has_peer)
{
    if (!has_peer) return "ok";
    if (health->succeeded_at.unix_ms) return health->failing ? "failing" : "ok";
    return health->error.kind ? "failing" : "idle";
}

static void add_link(tw_admin_task *task)
{
    if (!task->admin->is_running || !task->pipeline->sharing) return;
    tw_sharing_state state = tw_sharing_check(task->pipeline);
    cJSON *nats = tw_json_add_object(task->arena, task->result, "nats");
    tw_json_add_bool(task->arena, nats, "connected", !state.problem.kind);
    tw_task_add_text(task, nats, "problem", state.problem.kind ? state.problem.message : NULL);
    tw_task_add_count(task, nats, "span_requests", state.spans.records);
    tw_task_add_count(task, nats, "messages", state.messages);
    tw_json_add_int(task->arena, nats, "lag_seconds", state.spans.oldest_ms / 1000);
}

/* `consumer` is NULL when nothing works on the lane. */
static void add_state(tw_admin_task *task, cJSON *object, tw_streams streams,
                      const tw_lane_info *lane, tw_consumer *consumer, bool has_peer)
{
    tw_consumer_health health = consumer ? tw_consumer_check(consumer) : (tw_consumer_health){0};
    const tw_lane_info *letters = tw_lane_of_letters(streams, lane);
    tw_task_add_text(task, object, "state", consumer ? state_of(&health, has_peer) : "stopped");
    tw_task_add_count(task, object, "queued", tw_queue_depth(lane->queue));
    tw_task_add_count(task, object, "awaiting_replay",
                      letters ? tw_queue_depth(letters->queue) : 0);
    tw_task_add_time(task, object, "last_ok_at", health.succeeded_at);
    tw_task_add_text(task, object, "last_error", health.error.kind ? health.error.message : NULL);
    tw_task_add_time(task, object, "last_error_at", health.failed_at);
}

static void add_judge(tw_admin_task *task, cJSON *list, tw_streams streams,
                      const tw_lane_info *lane)
{
    const tw_pipeline *pipeline = task->pipeline;
    size_t index = pipeline->scorer ? tw_scorer_route(pipeline->scorer, tw_str_of(lane->lane)) : 0;
    const tw_judge_options *judge = pipeline->scorer && (index || !lane->lane[0])
                                        ? tw_scorer_judge(pipeline->scorer, index)
                                        : NULL;
    if (!judge && lane->lane[0] && !tw_queue_depth(lane->queue)) return;
    cJSON *object = tw_json_add_object(task->arena, list, NULL);
    tw_task_add_text(task, object, "agent", lane->lane);
    tw_task_add_text(task, object, "kind", judge ? judge->kind : NULL);
    tw_task_add_text(task, object, "model", judge ? judge->model : NULL);
    add_state(task, object, streams, lane,
              judge && task->admin->is_running ? pipeline->judges[index] : NULL,
              judge && tw_scorer_judge_is_remote(pipeline->scorer, index));
}

static void add_exporter(tw_admin_task *task, cJSON *list, tw_streams streams,
                         const tw_stream *stream)
{
    const tw_pipeline *pipeline = task->pipeline;
    const tw_lane_info *lane = stream->lanes.items, *letters = tw_lane_of_letters(streams, lane);
    size_t index;
    const char *name = tw_stream_exporter(task, stream, &index);
    const tw_exporter_options *exporter =
        index != SIZE_MAX ? &pipeline->options->exporters[index] : NULL;
    bool is_owed = tw_queue_depth(lane->queue) || (letters && tw_queue_depth(letters->queue));
    if (!exporter && !is_owed && task->admin->is_running) return;
    cJSON *object = tw_json_add_object(task->arena, list, NULL);
    tw_task_add_text(task, object, "name", name);
    tw_task_add_text(task, object, "endpoint",
                     !exporter           ? NULL
                     : exporter->path[0] ? exporter->path
                                         : tw_url_for_log(task->arena, exporter->endpoint).ptr);
    tw_json_add_bool(task->arena, object, "built_in", exporter && exporter->built_in);
    add_state(task, object, streams, lane,
              exporter && task->admin->is_running ? pipeline->exporters[index] : NULL, true);
}

static void add_queues(tw_admin_task *task)
{
    tw_streams streams = tw_streams_list(task);
    cJSON *judges = tw_json_add_array(task->arena, task->result, "judges");
    cJSON *exporters = tw_json_add_array(task->arena, task->result, "exporters");
    const char *traces = tw_stream_name_in(task->arena, task->pipeline->options, "traces");
    size_t waiting = 0, dead = 0;
    for (const tw_stream *stream = streams.items; stream < streams.items + streams.count;
         stream++) {
        if (stream->holds_exports && !stream->holds_letters)
            add_exporter(task, exporters, streams, stream);
        for (size_t i = 0; i < stream->lanes.count; i++) {
            const tw_lane_info *lane = &stream->lanes.items[i];
            if (stream->holds_letters)
                *(lane->lane[0] ? &waiting : &dead) += tw_queue_depth(lane->queue);
            else if (strcmp(stream->name, traces) == 0)
                add_judge(task, judges, streams, lane);
        }
    }
    cJSON *letters = tw_json_add_object(task->arena, task->result, "dead_letters");
    tw_task_add_count(task, letters, "awaiting_replay", waiting);
    tw_task_add_count(task, letters, "dead", dead);
}

typedef struct {
    tw_str agent;
    size_t failed, fine;
} tally;

typedef struct {
    tw_arena *arena;
    tw_id_map places;
    tally *items;
    size_t count;
} tallies;

static void count_mark(void *context, tw_str mark, tw_str run)
{
    (void)run;
    tallies *self = context;
    tw_str agent = tw_str_skip(mark, 1);
    size_t place = tw_id_map_add(&self->places, self->arena, tw_str_hash(agent, 0), self->count);
    if (place == self->count)
        TW_PUSH(self->arena, self->items, self->count)->agent = tw_str_copy(self->arena, agent);
    ++*(mark.ptr[0] == TW_MARK_FAILED ? &self->items[place].failed : &self->items[place].fine);
}

static int by_agent(const void *left, const void *right)
{
    return tw_str_compare(((const tally *)left)->agent, ((const tally *)right)->agent);
}

static bool add_precision(tw_admin_task *task, tw_error *err)
{
    tallies self = {.arena = task->arena};
    if (!tw_marks_each(task->store, false, count_mark, &self, err)) return false;
    if (self.count) qsort(self.items, self.count, sizeof *self.items, by_agent);
    cJSON *list = tw_json_add_array(task->arena, task->result, "precision");
    for (size_t i = 0; i < self.count; i++) {
        const tally *one = &self.items[i];
        cJSON *object = tw_json_add_object(task->arena, list, NULL);
        tw_json_add_text(task->arena, object, "agent", one->agent);
        tw_task_add_count(task, object, "failed", one->failed);
        tw_task_add_count(task, object, "fine", one->fine);
        tw_json_add_real(task->arena, object, "precision",
                         (double)one->failed / (double)(one->failed + one->fine));
    }
    return true;
}

bool tw_admin_status(tw_admin_task *task, tw_error *err)
{
    tw_series series = read_series(task, TW_LAST_DAY);
    tw_json_add_bool(task->arena, task->result, "running", task->admin->is_running);
    tw_task_add_text(task, task->result, "version", TW_VERSION);
    tw_task_add_time(task, task->result, "started_at", series.started_at);
    add_store(task);
    add_link(task);
    tw_task_add_count(task, task->result, "kept", tw_cards_count(task->store));
    add_activity(task, tw_json_add_object(task->arena, task->result, "totals"), series.totals);
    add_queues(task);
    return add_precision(task, err);
}
