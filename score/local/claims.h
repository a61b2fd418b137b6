/* Whether the numbers and names in an answer come from anywhere. Pure. */
#pragma once

#include "core/trace/run.h"

typedef struct {
    /* Of the numbers and names that the user did not give, the share that the agent had no source
     * for. It is 1 only when that leaves the answer with nothing to stand on. */
    double unsupported;
    tw_str example; /* the first of them */
} tw_claims;

/* Looks at the first few dozen in `answer`. A run that gathered nothing makes no claims. */
tw_claims tw_claims_check(const tw_run *run, tw_str answer);
