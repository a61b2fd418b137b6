/* Which operation a trace is, and what it took. For the `outlier` policy and for metrics. */
#pragma once

#include "core/trace/trace.h"
#include "score/prices.h"

/* The `traffic` section, and `prices`. */
typedef struct {
    const char *attribute; /* names the operation; NULL or "" for the root span's name */
    bool metrics, usage;
    const tw_prices *prices;
} tw_measure_options;

/* Text is borrowed from the trace, as it was sent. */
typedef struct {
    tw_str service, operation, model;
    uint64_t kind; /* a hash of those three */
    bool has_error;
    double seconds;
    /* Zero without a run. */
    int64_t input_tokens, output_tokens, cached_input_tokens;
    tw_cost cost;
} tw_measures;

/* `trace` has at least one span. `run` may be NULL. */
tw_measures tw_measure(const tw_measure_options *options, const tw_trace *trace, const tw_run *run);
