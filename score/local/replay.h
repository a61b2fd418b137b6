/* Labelled runs played through a fresh history, as the judge would meet them. */
#pragma once

#include "score/local/correction.h"

typedef struct {
    tw_reading reading;
    tw_str agent, task;
    bool failed;
} tw_labelled_run;

/* The runs of one domain, in the order they arrive. */
typedef struct {
    const tw_labelled_run **runs;
    size_t count;
} tw_labelled_set;

/* An example for each run, in order. No label has any effect on a standing. */
tw_example *tw_replay(tw_arena *arena, tw_labelled_set set);

enum { TW_REPLAY_STREAMS = 10 };

/* The set in a new order, thinned so that TW_QUALITY_FAILING_SHARE of it failed, or as close as
 * leaves a run of each label. */
tw_labelled_set tw_replay_stream(tw_arena *arena, tw_labelled_set set, uint64_t seed);
