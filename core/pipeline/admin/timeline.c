#include "core/pipeline/admin/timeline.h"

#include "core/pipeline/consumer.h"

static const struct {
    int64_t step_ms, steps;
} ranges[] = {[TW_LAST_HOUR] = {10000, 360}, [TW_LAST_DAY] = {300000, 288}};

struct tw_timeline {
    tw_pipeline *pipeline;
    pthread_mutex_t lock;
    tw_wall started_at;
    int64_t offset_ms; /* from monotonic time to the calendar as of the start */
    int64_t now_ms;
    tw_activity totals;
    tw_point *rings[TW_COUNT(ranges)];
};

tw_timeline *tw_timeline_open(tw_pipeline *pipeline)
{
    tw_timeline *self = TW_NEW(&pipeline->arena, tw_timeline, 1);
    tw_wall now = tw_wall_now();
    *self = (tw_timeline){pipeline, PTHREAD_MUTEX_INITIALIZER, now, now.unix_ms - tw_mono_now().ms,
                          .now_ms = now.unix_ms};
    for (size_t i = 0; i < TW_COUNT(ranges); i++)
        self->rings[i] = TW_NEW(&pipeline->arena, tw_point, (size_t)ranges[i].steps);
    return self;
}

/* Returns how many dead letters they have. Consumers of one kind share their last lane. */
static size_t add_depths(tw_consumer **consumers, size_t count, uint64_t *queued)
{
    size_t letters = count ? tw_queue_depth(tw_consumer_queues(consumers[0])->dead) : 0;
    for (size_t i = 0; i < count; i++) {
        *queued += tw_queue_depth(tw_consumer_queues(consumers[i])->work);
        letters += tw_queue_depth(tw_consumer_queues(consumers[i])->waiting);
    }
    return letters;
}

static tw_levels measure(const tw_pipeline *pipeline)
{
    tw_store_usage usage = tw_store_measure(pipeline->store);
    tw_levels levels = {usage.open_traces, .disk_bytes = usage.used_bytes};
    levels.dead_letters =
        add_depths(pipeline->judges, tw_scorer_judge_count(pipeline->scorer), &levels.queued_traces)
        + add_depths(pipeline->exporters, pipeline->options->exporter_count,
                     &levels.queued_exports);
    return levels;
}

static tw_point *point_at(const tw_timeline *self, size_t range, int64_t step)
{
    return &self->rings[range][step % ranges[range].steps];
}

/* Nothing has happened since the last call, so the present levels held in every step between. */
static void advance(tw_timeline *self)
{
    int64_t now_ms = tw_mono_now().ms + self->offset_ms;
    for (size_t i = 0; i < TW_COUNT(ranges); i++) {
        int64_t last = self->now_ms / ranges[i].step_ms, present = now_ms / ranges[i].step_ms;
        if (last == present) continue;
        tw_levels levels = point_at(self, i, last)->levels = measure(self->pipeline);
        for (int64_t step = TW_MAX(last, present - ranges[i].steps) + 1; step <= present; step++)
            *point_at(self, i, step) = (tw_point){.levels = levels};
    }
    self->now_ms = now_ms;
}

static void add(tw_activity *sum, tw_activity more)
{
    sum->spans += more.spans;
    sum->decided += more.decided;
    sum->kept += more.kept;
    sum->judge_tokens += more.judge_tokens;
}

void tw_timeline_add(tw_timeline *self, tw_activity activity)
{
    pthread_mutex_lock(&self->lock);
    advance(self);
    add(&self->totals, activity);
    for (size_t i = 0; i < TW_COUNT(ranges); i++)
        add(&point_at(self, i, self->now_ms / ranges[i].step_ms)->activity, activity);
    pthread_mutex_unlock(&self->lock);
}

tw_series tw_timeline_read(tw_timeline *self, tw_timeline_range range, tw_arena *arena)
{
    int64_t step_ms = ranges[range].step_ms;
    pthread_mutex_lock(&self->lock);
    advance(self);
    tw_series series = {self->started_at, self->totals, .step_ms = step_ms};
    int64_t present = self->now_ms / step_ms;
    point_at(self, range, present)->levels = measure(self->pipeline);
    int64_t first = TW_MAX(self->started_at.unix_ms / step_ms, present - ranges[range].steps + 1);
    for (int64_t step = first; step <= present; step++) {
        tw_point *point = TW_PUSH(arena, series.points, series.count);
        *point = *point_at(self, range, step);
        point->at.unix_ms = step * step_ms;
    }
    pthread_mutex_unlock(&self->lock);
    return series;
}
