/* The `budget`: how much may be kept, and what gives way when more is wanted. Any thread. */
#pragma once

#include "score/decision.h"
#include "score/policy/policies.h"

/* 0 is no limit, and for `burst_bytes` the default. */
typedef struct {
    int64_t bytes_per_second, burst_bytes;
    double share;
} tw_budget_options;

typedef struct tw_budget tw_budget;

/* Lives as long as `arena`. NULL, which every function here accepts, when nothing is limited.
 * `policies` may be NULL. */
tw_budget *tw_budget_new(tw_arena *arena, const tw_budget_options *options,
                         const tw_policies *policies);

typedef struct {
    /* Either may be NULL, but not both. */
    const tw_trace *trace;
    const tw_run *run;
    bool is_part; /* of a trace too large to hold, whose other spans may have errors */
    const tw_policies *policies; /* that voted, if a reload may have replaced the first */
    bool is_provisional; /* without room it is not kept, and is left to be asked about again */
} tw_budget_case;

/* Call it for every decision, drops too. It may turn a keep into an `over_budget` drop. */
void tw_budget_apply(tw_budget *budget, tw_budget_case subject, tw_decision *decision, tw_mono now);
/* For late spans of a kept trace, which are never shed. */
void tw_budget_charge(tw_budget *budget, size_t bytes, tw_mono now);
