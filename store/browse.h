/* Looking at queues without taking anything from them. */
#pragma once

#include "store/queue.h"

typedef struct {
    tw_queue *queue;
    const char *stream, *lane;
    uint64_t last_sequence;
    int64_t max_messages, max_age_ms;
} tw_lane_info;

typedef struct {
    tw_lane_info *items;
    size_t count;
} tw_lanes;

/* Every queue that is stored or has been opened. */
tw_lanes tw_lanes_list(tw_store *store, tw_arena *arena);

typedef struct {
    tw_message message; /* without its payload; it may be moved or discarded */
    size_t bytes;
    tw_wall stored_at;
} tw_browsed;

/* `browsed` lasts for the call. False stops the walk. */
typedef bool tw_browsed_fn(void *context, const tw_browsed *browsed);
/* Walks the messages of some lanes of one stream in order, from the one after sequence `after`. */
TW_MUST_USE bool tw_lanes_browse(tw_lanes lanes, uint64_t after, tw_browsed_fn *each, void *context,
                                 tw_error *err);

/* When a message of `queue` that held the kept trace was acknowledged; 0 if none was. */
tw_wall tw_kept_acknowledged(const tw_queue *queue, uint64_t number);
