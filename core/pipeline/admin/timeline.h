/* The recent past of a running pipeline, in memory. It has no timer: whatever is about to change a
 * figure first brings the timeline up to the present. Safe from any thread. */
#pragma once

#include "core/pipeline/pipeline.h"

typedef struct tw_timeline tw_timeline;

typedef struct {
    uint64_t spans, decided, kept, judge_tokens;
} tw_activity;

typedef struct {
    uint64_t open_traces, queued_traces, queued_exports, dead_letters, disk_bytes;
} tw_levels;

typedef struct {
    tw_wall at;
    tw_activity activity; /* during the step */
    tw_levels levels;     /* at its end */
} tw_point;

typedef struct {
    tw_wall started_at;
    tw_activity totals;
    int64_t step_ms;
    tw_point *points; /* oldest first, up to the step under way */
    size_t count;
} tw_series;

typedef enum { TW_LAST_HOUR, TW_LAST_DAY } tw_timeline_range;

/* Once the pipeline's consumers are open. It lives in the pipeline's arena. */
tw_timeline *tw_timeline_open(tw_pipeline *pipeline);
void tw_timeline_add(tw_timeline *timeline, tw_activity activity);
tw_series tw_timeline_read(tw_timeline *timeline, tw_timeline_range range, tw_arena *arena);
