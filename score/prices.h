/* The `prices` block, and what a run cost. */
#pragma once

#include "core/base/settings.h"
#include "core/trace/run.h"

typedef struct tw_prices tw_prices;

/* Lives as long as `problems->arena`. NULL, which tw_run_cost accepts, when there are no prices. */
const tw_prices *tw_prices_compile(const cJSON *block, tw_problems *problems);

typedef struct {
    double usd;
    bool is_short; /* some tokens had neither a price nor a stated cost */
} tw_cost;

/* What the trace states, and for each model call that states nothing, its tokens at their price. */
tw_cost tw_run_cost(const tw_prices *prices, const tw_run *run);
