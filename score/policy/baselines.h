/* What is usual for each kind of trace: a bounded table of ageing histograms. Any thread. */
#pragma once

#include "core/base/clock.h"
#include "score/state.h"

typedef struct tw_baselines tw_baselines;

/* Lives as long as `arena`. */
tw_baselines *tw_baselines_new(tw_arena *arena);

/* Values are told apart to within 5%, from 1 to about 7e10. A new key may take the place of one
 * that has few samples, or none that are recent. */
void tw_baselines_add(tw_baselines *baselines, uint64_t key, double value, tw_wall now);

typedef struct {
    uint64_t samples; /* ever added */
    double value;     /* the top of the bucket that holds the quantile; 0 with no samples */
} tw_baseline;

tw_baseline tw_baselines_quantile(tw_baselines *baselines, uint64_t key, double quantile);

/* Saves what has changed since the last call. Loading ignores keys that are not its own. */
void tw_baselines_save(tw_baselines *baselines, tw_state_sink *sink, void *context);
void tw_baselines_load(tw_baselines *baselines, tw_str key, tw_str value);
